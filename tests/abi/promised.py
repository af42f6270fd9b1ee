"""Compares the libraries with promised.txt. Run with a build folder, it adds to that file."""

import math
import re
import sys
from pathlib import Path

from listing import interface

PROMISED = Path(__file__).resolve().with_suffix(".txt")
INCLUDE = PROMISED.parents[2] / "include"
HEADING = """\
# What compiled programs rely on. No line may go or change, except that a struct whose first member
# is `size` may grow at its end. `make abi` adds what is new. Sizes and offsets are in bytes.
"""


def promises():
    return dict(line.split(": ") for line in PROMISED.read_text().splitlines() if line[0] != "#")


def width(type, facts):
    base, *lengths = re.split(r"[][]+", type.removesuffix("]"))
    wide = base.endswith(("*", "64_t")) or base in ("double", "size_t", "ryle_stream")
    plain = 8 if wide else 1 if base in ("bool", "_Bool", "char", "uint8_t") else 4
    return int(facts.get(f"struct {base}", plain)) * math.prod(map(int, lengths))


def padded_growth(old, new):
    """An older library refuses a struct whose further bytes are not zero, as padding may not be."""
    for key, size in old.items():
        kind, name = key.split()
        if kind == "struct":
            added = [new[m].split(" ", 1)[1] for m in new.keys() - old.keys() if f" {name}." in m]
            if int(size) + sum(width(type, new) for type in added) < int(new.get(key, 0)):
                yield f"{key} has grown by members that leave padding"


def breaks(old, new):
    def can_grow(struct):
        return old.get(f"member {struct}.size") == "0 size_t"

    found = list(padded_growth(old, new))
    for key, value in old.items():
        kind, name = key.split()
        grown = kind == "struct" and can_grow(name) and int(new.get(key, 0)) > int(value)
        if new.get(key) != value and not grown:
            found.append(f"{key} was {value}, and is now {new.get(key, 'gone')}")
    for key, value in new.items():
        kind, name = key.split()
        old_size = int(old.get(f"struct {name.partition('.')[0]}", 0))
        # Older programs leave anything in their padding, which would be read as this member.
        if kind == "member" and key not in old and int(value.split()[0]) < old_size:
            found.append(f"{key} is new, but lies in the {old_size} bytes that its struct had")
    return found


def accept(build):
    old, new = promises(), interface(INCLUDE, Path(build) / "lib")
    if found := breaks(old, new):
        sys.exit("\n".join(["These would break programs that are already compiled:", *found]))
    # Members keep their order, under their struct.
    keys = sorted(new, key=lambda key: key.split()[1].partition(".")[0])
    PROMISED.write_text(HEADING + "".join(f"{key}: {new[key]}\n" for key in keys))
    print(f"{len(new.keys() - old.keys())} added to {PROMISED.name}")


if __name__ == "__main__":
    accept(sys.argv[1])
