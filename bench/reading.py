"""Times reading each format from the page cache against cat, and compares peak memory.

Run `make` first. The exit status is 1 if a format takes more than twice as long as cat, or if a
file ten times as long takes more than 1 MiB more memory.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
recordings = importlib.import_module("recordings")

MEBIBYTE = 2**20
NOISE = np.random.default_rng(0).bytes(MEBIBYTE)
Writer = Callable[[int], Iterator[bytes]]


def raw(mebibytes: int) -> Iterator[bytes]:
    yield from [NOISE] * mebibytes


def npy(mebibytes: int) -> Iterator[bytes]:
    header = f"{{'descr': '<c8', 'fortran_order': False, 'shape': ({mebibytes * 2**14}, 8)}}"
    yield b"\x93NUMPY\x01\x00\x76\x00" + header.encode().ljust(117) + b"\n"
    yield from raw(mebibytes)


def vdif(threads: int, payload: int) -> Writer:
    def frames(mebibytes: int) -> Iterator[bytes]:
        edv1 = (1 << 24 | 4 * payload, 0xACABFEED, 0, 0)  # 2000 frames a second
        for index in range(mebibytes * MEBIBYTE // payload // threads):
            for thread in range(threads):
                second, number = divmod(index, 2000)
                yield recordings.vdif_frame(
                    NOISE[:payload], second, number, thread, bits=2, extension=edv1
                )

    return frames


def mark5b(mebibytes: int) -> Iterator[bytes]:
    for index in range(mebibytes * MEBIBYTE // 10000):
        yield recordings.mark5b_frame(NOISE[:10000], 1, *divmod(index, 1600))


def dada(mebibytes: int) -> Iterator[bytes]:
    yield recordings.dada(b"")
    yield from raw(mebibytes)


def guppi(mebibytes: int) -> Iterator[bytes]:
    block = 32 * MEBIBYTE
    for index in range(mebibytes // 32):
        keys = {"OBSNCHAN": 64, "PKTSIZE": 8192, "PKTIDX": index * block // 8192, "DIRECTIO": 1}
        yield recordings.guppi_block(b"", BLOCSIZE=block, **keys)
        yield from raw(32)


CASES: dict[str, Writer] = {
    "raw.bin": raw,
    "array.npy": npy,
    "8-threads.vdif": vdif(8, 8000),
    "small-frames.vdif": vdif(2, 1024),
    "scan.m5b": mark5b,
    "scan.dada": dada,
    "guppi.raw": guppi,
    "capture.sigmf-data": raw,
}


def write(path: Path, parts: Iterator[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())  # so that writing back does not disturb the timing


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def peak_kibibytes(command: list[str], mebibytes: int) -> int:
    read, peak = map(int, subprocess.check_output(command).split())
    assert 0.99 < read / (mebibytes * MEBIBYTE) <= 1, f"{command} read {read} bytes"
    return peak


def measure(path: Path, writer: Writer, command: list[str], mebibytes: int) -> bool:
    peaks = []
    for size in (mebibytes // 10, mebibytes):
        write(path, writer(size))
        peaks.append(peak_kibibytes(command, size))
    pairs = [(seconds(["cat", str(path)]), seconds(command)) for _ in range(9)]
    cat, ours = (statistics.median(column) for column in zip(*pairs, strict=True))
    path.unlink()
    print(
        f"{path.name:20}{cat:8.3f}{ours:8.3f}{ours / cat:7.2f}"
        f"{mebibytes * MEBIBYTE / ours / 1e9:7.1f}{peaks[0]:11}{peaks[1]:11}",
        flush=True,
    )
    return ours <= 2 * cat and peaks[1] <= peaks[0] + 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--size", type=int, default=1280, help="MiB; a multiple of 320")
    parser.add_argument("--buffer", type=int, default=2**23, help="samples that one read fills")
    options = parser.parse_args()
    program = [str(options.build / "bench" / "read-file"), str(options.buffer)]
    print(
        f"{'':20}{'cat s':>8}{'ryle s':>8}{'ratio':>7}{'GB/s':>7}{'KiB, 1/10':>11}{'KiB, all':>11}"
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "capture.sigmf-meta").write_bytes(recordings.sigmf_meta())
        met = [
            measure(folder / case, writer, [*program, str(folder / case)], options.size)
            for case, writer in CASES.items()
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
