"""Lists what compiled programs rely on, as the compiler's debugging information describes it."""

import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

LIBRARIES = ["libryle", "libryle-io"]


@dataclass
class Entry:
    tag: str
    attributes: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    @property
    def name(self):
        return self.attributes.get("name", "")


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def debugging_entries(include, functions):
    """By offset: every type in the headers, and for each function a pointer to it."""
    source = "#include <ryle/io.h>\n"
    source += "".join(f"__typeof__({name}) *to_{name};\n" for name in functions)
    with tempfile.TemporaryDirectory() as folder:
        unit = Path(folder) / "all.o"
        options = ["-std=c11", "-g", "-fno-eliminate-unused-debug-types", "-I", include]
        output("cc", *options, "-c", "-o", unit, "-x", "c", "-", input=source)
        dump = output("readelf", "--debug-dump=info", unit)
    entries, parents = {}, []
    for line in dump.splitlines():
        if found := re.match(r" <(\d+)><(\w+)>: .*\(DW_TAG_(\w+)\)", line):
            entry = entries[int(found[2], 16)] = Entry(found[3])
            parents[int(found[1]) :] = [entry]
            if len(parents) > 1:
                parents[-2].children.append(entry)
        elif found := re.match(r" +<\w+> +DW_AT_(\w+) *: (?:.*: )?(.*)", line):
            entry.attributes[found[1]] = found[2].strip()
    return entries


class Types:
    def __init__(self, entries):
        self.entries = entries

    def of(self, entry):
        reference = entry.attributes.get("type")
        return self.entries[int(reference.strip("<>"), 16)] if reference else Entry("void")

    def spell(self, entry):
        if entry.name:
            return entry.name
        if entry.tag in ("void", "unspecified_parameters"):
            return "void" if entry.tag == "void" else "..."
        inner = self.spell(self.of(entry))
        if entry.tag == "subroutine_type":
            return f"{inner}({', '.join(self.spell(child) for child in entry.children)})"
        if entry.tag == "array_type":
            bounds = [child.attributes for child in entry.children]
            counts = [int(b.get("count") or str(int(b["upper_bound"], 0) + 1), 0) for b in bounds]
            return inner + "".join(f"[{count}]" for count in counts)
        return (
            inner + {"pointer_type": "*", "const_type": " const", "formal_parameter": ""}[entry.tag]
        )

    def facts_of_typedef(self, entry):
        defined = self.of(entry)
        if defined.tag in ("structure_type", "union_type"):
            if defined.children:
                yield f"struct {entry.name}", str(int(defined.attributes["byte_size"], 0))
            for member in defined.children:
                offset = int(member.attributes.get("data_member_location", "0"), 0)
                yield (
                    f"member {entry.name}.{member.name}",
                    f"{offset} {self.spell(self.of(member))}",
                )
        elif defined.tag != "enumeration_type":
            yield f"typedef {entry.name}", self.spell(defined)


def interface(include, libraries):
    """Gives each fact's value by its name. Structs have sizes, and members offsets, in bytes."""
    declared = "".join(header.read_text() for header in include.glob("ryle/*.h"))
    homes = {
        line.split()[-1]: library
        for library in LIBRARIES
        for line in output("nm", "-D", "--defined-only", libraries / f"{library}.so").splitlines()
        if f"{line.split()[-1]}(" in declared
    }
    types, facts = Types(debugging_entries(include, homes)), {}
    for entry in types.entries.values():
        if entry.tag == "typedef" and entry.name.startswith("ryle_"):
            facts.update(types.facts_of_typedef(entry))
        elif entry.tag == "enumerator" and entry.name.startswith("RYLE_"):
            facts[f"constant {entry.name}"] = str(int(entry.attributes["const_value"], 0))
        elif entry.tag == "variable" and (name := entry.name.removeprefix("to_")) in homes:
            facts[f"function {name}"] = f"{homes[name]} {types.spell(types.of(types.of(entry)))}"
    return facts
