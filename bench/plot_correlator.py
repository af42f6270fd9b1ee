"""Draws docs/correlator.svg, TOPS against receivers, from docs/correlator.csv."""

import csv
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
# For each column: its colour and line.
CURVES = {
    "ceiling": ("#808080", ":"),
    "blocked": ("#c8401e", "-o"),
    "time-major": ("#2864a8", "-s"),
    "receiver-major": ("#2e8540", "-^"),
}
RECEIVER_TICKS = (2, 4, 8, 16, 32, 64, 128, 256, 600)
TOPS_TICKS = (30, 100, 300, 1000, 2000)


def main() -> None:
    rows = list(csv.DictReader((DOCS / "correlator.csv").read_text().splitlines()))
    receivers = [int(row["receivers"]) for row in rows]
    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    for head, (colour, line) in CURVES.items():
        tops = [float(row[head]) for row in rows]
        axes.loglog(receivers, tops, line, color=colour, label=head, markersize=3, linewidth=1)
    axes.set(xlabel="dual-polarisation receivers", ylabel="TOPS")
    axes.set_xticks(RECEIVER_TICKS, map(str, RECEIVER_TICKS))
    axes.set_yticks(TOPS_TICKS, map(str, TOPS_TICKS))
    axes.minorticks_off()
    axes.set_title("Correlating 8-bit samples on an H200")
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ryle"}):
        figure.savefig(DOCS / "correlator.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
