"""Times `ryle.correlate` on a complex64 array on the GPU, and one line of PyTorch beside it.

Both are timed by the wall clock, from the call until the result is there.
"""

import statistics
import time
from collections.abc import Callable

import torch  # type: ignore[import-not-found]

import ryle

RECEIVERS, POLS, CHANNELS, TIMES = 64, 2, 256, 8192
RUNS = 21


def median_ms(run: Callable[[], object]) -> float:
    timings = []
    for _ in range(RUNS):
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        timings.append(1e3 * (time.perf_counter() - start))
    return statistics.median(timings)


def main() -> None:
    torch.manual_seed(0)
    samples = torch.randn(RECEIVERS, POLS, CHANNELS, TIMES, dtype=torch.complex64, device="cuda")
    x = samples.flatten(0, 1).transpose(0, 1)
    exact = x[-1].cdouble() @ x[-1].cdouble().mH
    got = ryle.correlate(samples, products="matrix")[-1]
    error = ((got - exact).abs().max() / exact.abs().max()).item()
    theirs = median_ms(lambda: x @ x.mH)
    ours = median_ms(lambda: ryle.correlate(samples))
    whole = median_ms(lambda: ryle.correlate(samples, products="matrix"))
    print(f"PyTorch {theirs:.2f} ms; Ryle {ours:.2f} ms, or {whole:.2f} ms for the whole matrix")
    print(f"largest error {error:.1e} of the power")


if __name__ == "__main__":
    main()
