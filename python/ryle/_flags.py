"""Flags. They have their samples' axes, and lie in memory as the library wants them."""

from collections.abc import Sequence

import numpy as np

from ._buffers import ALIGNMENT, along, compact_strides, divide_up, dtype_of, shape_of
from ._names import CHANNEL, POL, RECEIVER, TIME
from ._outputs import Output
from ._places import Place, Result, Shape

IN_MEMORY = (CHANNEL, RECEIVER, POL, TIME)
DTYPES = ("bool", "uint8")


def arrange(axes: Sequence[int], lengths: Shape) -> tuple[Shape, Shape]:
    """The shape and strides of flags with these axes. `lengths` is indexed by axis."""
    strides = compact_strides(tuple(lengths[axis] for axis in IN_MEMORY))
    return tuple(lengths[a] for a in axes), tuple(strides[IN_MEMORY.index(a)] for a in axes)


def flag_output(place: Place, axes: Sequence[int], lengths: Shape, step: int = 1) -> Output:
    shape, strides = arrange(axes, lengths)
    return Output(place, shape, "flag", axes.index(TIME), step, strides)


class Flags:
    """The flags that a block takes, each of which covers `step` times."""

    def __init__(
        self, place: Place, shape: Shape, strides: Shape, time_axis: int, step: int
    ) -> None:
        self.place, self.shape, self.strides = place, shape, strides
        self.time_axis, self.step = time_axis, step
        kinds = [place.export(place.empty((1,), dtype))[1][:4] for dtype in DTYPES]
        self.forms = [(*kind, shape, strides) for kind in kinds]

    def check(self, flags: Result, times: int) -> Result:
        """Gives them as an array."""
        flags = flags if hasattr(flags, "shape") else np.asarray(flags)
        if (dtype := dtype_of(flags)).rpartition(".")[2] not in DTYPES:
            raise TypeError(f"flags holds {dtype}; use bool or uint8, true where samples are bad")
        given, needed = shape_of(flags), list(self.shape)
        needed[self.time_axis] = divide_up(times, self.step)
        fits = all(n in (1, wanted) for n, wanted in zip(given, needed, strict=False))
        if not fits or len(given) not in (0, len(needed)):
            raise ValueError(
                f"flags has shape {given}; it must be {tuple(needed)}, with 1 for any axis that is "
                "flagged as a whole, unless flag_times or flag_channels says otherwise"
            )
        return flags

    def take(self, flags: Result, times: int) -> tuple[Result, int]:
        """Gives what must be kept until the call, and its address."""
        count = divide_up(times, self.step)
        if type(flags) is self.place.kind and count == self.shape[self.time_axis]:
            address, form = self.place.export(flags)
            if form in self.forms and not address % ALIGNMENT:
                return flags, address
        copy = self.place.empty_strided(self.shape, self.strides, "bool")
        self.place.assign(copy[along(self.time_axis, 0, count)], self.check(flags, times))
        return copy, self.place.address(copy)

    def cut(self, flags: Result, times: int, piece: int) -> list[Result]:
        """The flags of each `piece` times."""
        flags = self.check(flags, times)
        if not flags.shape or flags.shape[self.time_axis] == 1:
            return [flags] * divide_up(times, piece)
        count, spare = divmod(piece, self.step)
        if spare:
            raise ValueError(
                f"the block was made for {piece} times, which flag_times does not divide; "
                "it cannot take flags for more"
            )
        starts = range(0, flags.shape[self.time_axis], count)
        return [flags[along(self.time_axis, start, start + count)] for start in starts]
