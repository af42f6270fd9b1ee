"""The arrays that a block gives."""

from collections.abc import Sequence
from typing import Any

from ._buffers import ALIGNMENT, along, compact_strides, describe, divide_up
from ._places import Form, Place, Result, Shape

# A type of result: its dtype, and the last axis that holds its two parts if that dtype is real.
WRITABLE: dict[str, tuple[str, Shape]] = {
    "ci4": ("uint8", ()),
    "ci8": ("int8", (2,)),
    "ci32": ("int32", (2,)),
    "ci64": ("int64", (2,)),
    "ce4m3": ("uint8", (2,)),
    "ce5m2": ("uint8", (2,)),
    "cf16": ("float16", (2,)),
    "cf32": ("complex64", ()),
    "cf64": ("complex128", ()),
    "i64": ("int64", ()),
    "f32": ("float32", ()),
    "f64": ("float64", ()),
    "flag": ("bool", ()),
}


class Output:
    """Results of one shape and type, with an index of `time_axis` for each `step` times."""

    def __init__(
        self,
        place: Place,
        shape: Shape,
        type: str,
        time_axis: int = -1,
        step: int = 1,
        strides: Shape | None = None,
    ) -> None:
        self.dtype, parts = WRITABLE[type.lower()]
        self.place, self.shape = place, tuple(map(int, shape)) + parts
        self.time_axis, self.step, self.strides = time_axis % len(shape), step, strides
        kind = place.export(place.empty((1,), self.dtype))[1][:4]
        self.form: Form = (*kind, self.shape, strides or compact_strides(self.shape))

    def take(self, out: Any = None, add: bool = False, source: int = 0) -> tuple[Result, int, int]:
        """Gives the result, its address, and that of a pair's second array, which here is 0."""
        if out is None:
            if add:
                raise ValueError("add needs out, the array to add to")
            if self.strides:
                made = self.place.empty_strided(self.shape, self.strides, self.dtype)
            else:
                made = self.place.empty(self.shape, self.dtype)
            return made, self.place.address(made), 0
        address, form = self.place.inspect("out", out)
        if form != self.form or address % ALIGNMENT or not self.place.is_writable(out):
            lying = f"with strides {self.strides}" if self.strides else "contiguous"
            raise ValueError(
                f"out is {describe(out)}; it must be {self.dtype} of shape {self.shape} on "
                f"{self.place.device}: {lying}, writable and aligned to {ALIGNMENT} bytes"
            )
        if address == source:
            raise ValueError("out is the input; no block works in place")
        return out, address, 0

    def cut(self, result: Result, times: int) -> Result:
        return result[along(self.time_axis, 0, divide_up(times, self.step))]

    def length(self, result: Result) -> int:
        return int(result.shape[self.time_axis])

    def join(self, results: Sequence[Result]) -> Result:
        return self.place.join(results, self.time_axis)


class Pair:
    """Two outputs of one call, as a tuple."""

    def __init__(self, first: Output, second: Output) -> None:
        self.first, self.second = first, second

    def take(self, out: Any = None, add: bool = False, source: int = 0) -> tuple[Result, int, int]:
        if out is None:
            out = (None, None)
        elif not isinstance(out, tuple | list) or len(out) != 2:
            raise TypeError("out must be a pair of arrays, as this block's result is")
        first, first_address, _ = self.first.take(out[0], add, source)
        second, second_address, _ = self.second.take(out[1], add, source)
        return (first, second), first_address, second_address

    def cut(self, result: Result, times: int) -> Result:
        return self.first.cut(result[0], times), self.second.cut(result[1], times)

    def length(self, result: Result) -> int:
        return self.first.length(result[0])

    def join(self, results: Sequence[Result]) -> Result:
        firsts, seconds = zip(*results, strict=True)
        return self.first.join(firsts), self.second.join(seconds)
