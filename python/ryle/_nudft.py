"""The non-uniform discrete Fourier transform."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._block import Block, arguments_of
from ._buffers import COMPLEX64, Input, on_device, shape_of
from ._names import Direction, number
from ._outputs import Output
from ._places import Array, Result
from ._units import in_unit, unit_of


def in_matching_units(points: Any, frequencies: Any, grid: Any) -> tuple[Any, Any, Any]:
    """Plain numbers whose products are turns."""
    name, theirs = ("frequencies", frequencies) if frequencies is not None else ("grid", grid)
    unit, other = unit_of(points), unit_of(theirs)
    if unit is None and other is None:
        return points, frequencies, grid
    if unit is None or other is None:
        raise TypeError(f"give both points and {name} a unit, or neither")
    axes = [(count, *in_unit(name, list(rest), unit**-1)) for count, *rest in grid]
    return in_unit("points", points, unit), in_unit(name, frequencies, unit**-1), axes


class Nudft(Block):
    """Sums values times exp(-2 pi i point . frequency) over points, for arrays like `values`.

    The adjoint sums over frequencies, with the other sign. Coordinates are [count][dimension], or
    [count] in one dimension. `grid` replaces the frequencies by a (count, first, step) for each
    dimension, and gives their values an axis for each. Axes before the summed ones are a batch.
    No output is off by more than `error_bound` times the sum of its inputs' magnitudes.
    """

    _native: _native.Nudft

    def __init__(
        self,
        values: Array,
        points: Array | ArrayLike,
        frequencies: Array | ArrayLike | None = None,
        *,
        grid: Sequence[tuple[int, float, float]] = (),
        direction: Direction = "forward",
        precision: str = "cf32",
        variant: str | None = None,
    ) -> None:
        super().__init__(values)
        self._input = given = Input(self._place, values, None, only=COMPLEX64)
        points, frequencies, grid = in_matching_units(points, frequencies, grid)
        if len(grid) and shape_of(grid)[1:] != (3,):
            raise ValueError(f"grid is {grid}; give a (count, first, step) for each dimension")
        axes = [(operator.index(count), float(first), float(step)) for count, first, step in grid]
        if (frequencies is None) == (not axes):
            raise ValueError("give either frequencies or a grid")
        self._points = self._coordinates("points", points)
        count, dimensions = self._points.shape
        self._frequencies = None if axes else self._coordinates("frequencies", frequencies)
        listed, spanned = (0, len(axes)) if self._frequencies is None else self._frequencies.shape
        if spanned != dimensions:
            raise ValueError(f"points have {dimensions} dimensions, but frequencies have {spanned}")
        self._check_turns(axes)
        sides = [(count,), tuple(axis[0] for axis in axes) or (listed,)]
        summed, made = sides[::-1] if number("direction", direction, Direction) else sides
        batch = given.shape[: -len(summed)]
        if batch + summed != given.shape:
            raise ValueError(f"the input has shape {given.shape}; it must end in {summed}")
        config = {
            "direction": number("direction", direction, Direction),
            "dimensions": dimensions,
            "points": count,
            "frequencies": listed,
            "batch": math.prod(batch),
            "precision": precision,
            "variant": variant,
        }
        self.error_bound: float = self._create(_native.Nudft, config, axes)["error_bound"]
        self._output = Output(self._place, batch + made, "cf32")
        self._addresses = [
            0 if array is None else self._place.address(array)
            for array in (self._points, self._frequencies)
        ]

    def _coordinates(self, name: str, given: object) -> Result:
        shape = shape_of(given)
        if len(shape) not in (1, 2) or 0 in shape:
            raise ValueError(f"{name} has shape {shape}; it must be [count][dimension]")
        return on_device(self._place, name, given, shape, "float64").reshape(shape[0], -1)

    def _check_turns(self, grid: list[tuple[int, float, float]]) -> None:
        """The library cannot see the coordinates, and past its limit gives only NaN."""
        reach = [max(abs(first), abs(first + (count - 1) * step)) for count, first, step in grid]
        if self._frequencies is not None:
            reach = [self._place.peak(column) for column in self._frequencies.T]
        turns = sum(self._place.peak(self._points[:, i]) * f for i, f in enumerate(reach))
        if not turns <= _native.NUDFT_MAX_TURNS:
            raise ValueError(
                f"points times frequencies reach {turns:.3g} turns; they must be finite, and "
                f"within {_native.NUDFT_MAX_TURNS}, so move the points' origin to their middle"
            )

    def run(self, values: Array, *, out: Array | None = None, add: bool = False) -> Result:
        """Gives the transform, in `out` if that is given. `add` adds it to what that holds."""
        _kept, address, _ = self._input.take(values)
        result, output, _ = self._output.take(out, add, address)
        points, frequencies = self._addresses
        self._native.run(self._place.stream(), points, frequencies, address, output, bool(add))
        return result


@arguments_of(Nudft)
def nudft(values: Array, *arguments: Any, **options: Any) -> Result:
    """Transforms one array, as Nudft does."""
    block = Nudft(values, *arguments, **options)
    return block._finished(block.run(values))
