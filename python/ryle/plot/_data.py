"""What the pictures show, and what a file must offer for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]
MOST_ROWS = 2048  # of a waterfall; more times are averaged
PIECE_VALUES = 1 << 22  # read at once, so that memory does not grow with the file


@dataclass
class Axis:
    label: str
    values: Values  # at the centres of cells
    width: float = 1  # of a cell, if there is only one


@dataclass
class Plane:
    values: Values  # [row][column]
    rows: Axis
    columns: Axis
    names: list[str] | None = None  # of the rows


def counted(label: str, count: int) -> Axis:
    return Axis(label, np.arange(count))


def megahertz(values: Values) -> Axis:
    return Axis("Frequency (MHz)", values)


def pieces(rows: int, row_values: int) -> Iterator[slice]:
    step = max(1, PIECE_VALUES // max(1, row_values))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


class Mean:
    """Averages rows into groups. What is not finite is left out, and an empty mean is NaN."""

    def __init__(self, groups: int, columns: int, dtype: type = float) -> None:
        self.sums: Values = np.zeros((groups, columns), dtype)
        self.counts = np.zeros((groups, columns), int)

    def add(self, groups: Values, rows: Values) -> None:
        good = np.isfinite(rows)
        np.add.at(self.sums, groups, np.where(good, rows, 0).astype(self.sums.dtype))
        np.add.at(self.counts, groups, good.astype(int))

    def result(self) -> Values:
        return np.where(self.counts > 0, self.sums / np.maximum(self.counts, 1), np.nan)


def mean_row(rows: Values) -> Values:
    mean = Mean(1, rows.shape[1])
    mean.add(np.zeros(len(rows), int), rows)
    return np.asarray(mean.result()[0])


class Waterfall(Mean):
    """Powers against time and frequency, in at most MOST_ROWS rows."""

    def __init__(self, times: int, channels: int) -> None:
        self.step = -(-times // MOST_ROWS)
        super().__init__(-(-times // self.step), channels)

    def add_times(self, times: Values, powers: Values) -> None:
        self.add(times // self.step, powers)

    def plane(self, label: str, interval: float, channels: Axis) -> Plane:
        width = interval * self.step
        times = Axis(label, width * (np.arange(len(self.sums)) + 0.5), width)
        return Plane(self.result(), times, channels)


class Source:
    """A file. Each format overrides what it holds."""

    holds = ""

    def __init__(self, path: Path) -> None:
        self.path = path

    def lack(self, what: str) -> NoReturn:
        raise ValueError(f"{self.path} holds {self.holds}, which give no {what}")

    def powers(self) -> Plane:
        self.lack("spectrum or waterfall")

    def spectra(self) -> Plane:
        """[antenna][channel], or one row without a name."""
        plane = self.powers()
        return Plane(mean_row(plane.values)[None], counted("", 1), plane.columns)

    def visibilities(self, reference: str | None) -> Plane:
        """[baseline][channel], for the baselines of one antenna."""
        self.lack("baseline phases")

    def image(self) -> Plane:
        self.lack("image")

    def profiles(self) -> Plane:
        """[channel or sub-integration][bin]."""
        self.lack("pulse profile")


def antenna_index(names: list[str], reference: str | None) -> int:
    if len(names) < 2:
        raise ValueError("one antenna makes no baseline")
    if reference is not None and reference not in names:
        raise ValueError(f"there is no antenna {reference!r}; the first are {', '.join(names[:5])}")
    return 0 if reference is None else names.index(reference)


def turns(bins: int) -> Axis:
    return Axis("Pulse phase (turns)", (np.arange(bins) + 0.5) / bins)
