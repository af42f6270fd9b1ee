"""Times cases of `ryle bench` on a GPU, and a baseline for each in the same way."""

import argparse
import json
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

import cupy  # type: ignore[import-not-found]

RUNS = 21


def median_ms(run: Callable[[], None]) -> float:
    for _ in range(3):
        run()
    events = [cupy.cuda.Event() for _ in range(RUNS + 1)]
    events[0].record()
    for event in events[1:]:
        run()
        event.record()
    events[-1].synchronize()
    return float(statistics.median(map(cupy.cuda.get_elapsed_time, events, events[1:])))


def compare(name: str, cases: list[str], baseline_rate: Callable[[dict[str, str]], float]) -> None:
    """A baseline gets the settings of a case, and gives its rate in the case's unit."""
    parser = argparse.ArgumentParser(description=f"Times cases of `ryle bench` beside {name}.")
    parser.add_argument("cases", nargs="*", default=cases)
    parser.add_argument("--ryle", type=Path, default=Path(__file__).parents[1] / "build/bin/ryle")
    options = parser.parse_args()
    command = [str(options.ryle), "bench", *options.cases, "--device", "cuda", "--json"]
    rows = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(f"{rows[0]['unit']:24} {'Ryle':>8} {name:>8}  ratio")
    for row in rows:
        rate = baseline_rate(dict(each.split("=") for each in row["problem"].split(":") if each))
        print(f"{row['case']:24} {row['rate']:8.2f} {rate:8.2f}  {row['rate'] / rate:5.3f}")
