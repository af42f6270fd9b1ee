"""The host's time for one call of a small correlator, from C and from each array library.

Run it with the package on PYTHONPATH. The C figure is that of call.c, which does the same.
"""

import argparse
import importlib
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ryle

CALLS, ROUNDS = 200, 25  # few enough calls that the GPU's queue never fills
SHAPE = (1, 1, 4, 2, 16, 2)
AXES = "channel,time,receiver,pol,time,part"
ROOT = Path(__file__).resolve().parent.parent


def in_c(device: str, build: Path) -> float:
    return float(subprocess.check_output([build / "bench" / "call", device]))


def microseconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    rounds = []
    for _ in range(ROUNDS):
        wait()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        rounds.append(time.perf_counter() - start)
    return 1e6 * float(np.median(rounds)) / CALLS


def report(name: str, device: str) -> None:
    library = importlib.import_module(name)
    where: dict[str, Any] = {"device": device} if name == "torch" else {}
    samples = library.zeros(SHAPE, dtype=library.int8, **where)
    block = ryle.Correlator(samples, axes=AXES, sum_type="ci32")
    sums = block.run(samples)
    given = microseconds(lambda: block.run(samples, out=sums), block.read_counters)
    made = microseconds(lambda: block.run(samples), block.read_counters)
    print(f"{name:6} {given:5.1f} us, or {made:.1f} us with a new result ({block.variant})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("libraries", nargs="+", choices=["numpy", "cupy", "torch"])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    print(f"C      {in_c(options.device, options.build):5.1f} us")
    for each in options.libraries:
        report(each, options.device)
