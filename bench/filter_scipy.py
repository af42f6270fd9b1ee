"""Times Ryle's CPU filter beside SciPy's FFT with a NumPy FIR, with equal threads.

    python bench/filter_scipy.py [--threads N] [--channels N...]

Both take complex 8-bit samples through 16 taps, in single precision. Ryle is timed twice: on that
same job, and on the whole one, with delays, a bandpass, and fp16 output in the correlator's layout.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import scipy.fft  # type: ignore[import-untyped]
from numpy.typing import NDArray

TAPS, TIMES, RUNS = 16, 2**20, 5
PIECE = 2**16  # samples at a time, so that the baseline's arrays stay in the cache
SAME_JOB = ":terms=0:gains=none:out=cf32:out-layout=receiver,pol,time,channel"
Floats = NDArray[np.float32]
Fir = Callable[[Floats, Floats], Floats]


def fir_by_einsum(rows: Floats, weights: Floats) -> Floats:
    windows = np.lib.stride_tricks.sliding_window_view(rows, TAPS, axis=0)
    folded: Floats = np.einsum("snt,tn->sn", windows, weights)
    return folded


def fir_by_taps(rows: Floats, weights: Floats) -> Floats:
    spectra = len(rows) - TAPS + 1
    folded: Floats = rows[:spectra] * weights[0]
    for tap in range(1, TAPS):
        folded += rows[tap : tap + spectra] * weights[tap]
    return folded


def baseline_rate(fir: Fir, inputs: int, channels: int, threads: int) -> float:
    """In Gsample/s. NumPy and SciPy release the GIL, so each thread takes whole inputs."""
    random = np.random.default_rng(0)
    spectra, step = TIMES // channels, max(PIECE // channels, 1)
    samples = random.integers(-127, 128, (inputs, spectra + TAPS - 1, 2 * channels), np.int8)
    weights = random.random((TAPS, channels), np.float32).repeat(2, axis=1)
    output = np.zeros((inputs, spectra, channels), np.complex64)

    def filter_input(index: int) -> None:
        for first in range(0, spectra, step):
            rows = samples[index, first : first + step + TAPS - 1].astype(np.float32)
            folded = np.ascontiguousarray(fir(rows, weights)).view(np.complex64)
            output[index, first : first + step] = scipy.fft.fft(folded, overwrite_x=True)

    seconds = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(RUNS):
            start = time.perf_counter()
            list(pool.map(filter_input, range(inputs)))
            seconds.append(time.perf_counter() - start)
    return inputs * TIMES / statistics.median(seconds) / 1e9


def ryle_rate(ryle: Path, settings: str, threads: int) -> float:
    command = [str(ryle), "bench", f"cpu-filter-256:{settings}", "--json"]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    done = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE)
    return float(json.loads(done.stdout)[0]["rate"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--channels", type=int, nargs="+", default=[64, 256, 1024])
    parser.add_argument("--ryle", type=Path, default=Path(__file__).parents[1] / "build/bin/ryle")
    options = parser.parse_args()
    receivers = max(8, options.threads)
    print(f"{options.threads} threads, {2 * receivers} inputs, Gsample/s")
    print("channels  einsum  tap loop  Ryle, same job  Ryle, whole job  (ratio to the faster)")
    for channels in options.channels:
        einsum, loop = (
            baseline_rate(fir, 2 * receivers, channels, options.threads)
            for fir in (fir_by_einsum, fir_by_taps)
        )
        row = f"{channels:8} {einsum:7.3f} {loop:9.3f}"
        for job in (SAME_JOB, ""):
            settings = f"receivers={receivers}:channels={channels}{job}"
            rate = ryle_rate(options.ryle, settings, options.threads)
            row += f" {rate:9.3f} ({rate / max(einsum, loop):.1f})"
        print(row)


if __name__ == "__main__":
    main()
