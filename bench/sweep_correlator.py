"""Times the correlator from 2 to 600 receivers in three layouts, and prints a table of TOPS.

Save it as docs/correlator.csv, which bench/plot_correlator.py draws.
"""

import json
import subprocess
from pathlib import Path

RYLE = Path(__file__).parents[1] / "build/bin/ryle"
LAYOUTS = ("blocked", "time-major", "receiver-major")
# With both sides of the steps at which the tiles change.
RECEIVERS = (
    2,
    3,
    4,
    7,
    12,
    21,
    22,
    32,
    33,
    48,
    49,
    64,
    65,
    79,
    80,
    81,
    96,
    97,
    112,
    128,
    129,
    144,
    145,
    176,
    208,
    209,
    272,
    273,
    384,
    512,
    600,
)


def case(receivers: int, layout: str) -> str:
    """Each has about 1.6 GB of samples, far more than a cache holds."""
    channels = 4 * round(32768 / receivers)
    return f"corr-i8-64:receivers={receivers}:channels={channels}:layout={layout}"


def main() -> None:
    cases = [case(receivers, layout) for receivers in RECEIVERS for layout in LAYOUTS]
    command = [str(RYLE), "bench", *cases, "--device", "cuda", "--json", "--timings", "5"]
    rows = iter(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))
    print("receivers", *LAYOUTS, "ceiling", sep=",")
    for receivers in RECEIVERS:
        three = [next(rows) for _ in LAYOUTS]
        rates = [*(row["rate"] for row in three), three[0]["ceiling"]]
        print(receivers, *(f"{rate:.4g}" for rate in rates), sep=",")


if __name__ == "__main__":
    main()
