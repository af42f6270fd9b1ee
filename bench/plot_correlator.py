"""Draws docs/correlator.svg, TOPS against receivers, from the table in docs/performance.md."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
# For each column: its label, colour and line.
CURVES = {
    "ceiling": ("ceiling", "#808080", ":"),
    "Ryle": ("Ryle", "#c8401e", "-o"),
    "`--variant mma-sm80`": ("Ryle with mma.sync", "#c8401e", "--o"),
    "TCC, retuned": ("TCC, retuned", "#2864a8", "--s"),
    "TCC": ("TCC", "#2864a8", "-s"),
}


def cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("|")[1:-1]]


def main() -> None:
    section = (DOCS / "performance.md").read_text().partition("## Correlator")[2].partition("##")[0]
    heads, _, *table = (cells(line) for line in section.splitlines() if line.startswith("|"))
    rows = [row for row in table if re.fullmatch(r"corr-i8-\d+", row[0])]
    receivers = [int(row[0].rpartition("-")[2]) for row in rows]
    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    for head, (label, colour, line) in CURVES.items():
        tops = [int(row[heads.index(head)].split()[0].replace(",", "")) for row in rows]
        axes.plot(receivers, tops, line, color=colour, label=label, markersize=4)
    axes.set(xlabel="dual-polarisation receivers", ylabel="TOPS", xticks=receivers, ylim=(0, None))
    axes.set_title("Correlating 8-bit samples on an H100")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ryle"}):
        figure.savefig(DOCS / "correlator.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
