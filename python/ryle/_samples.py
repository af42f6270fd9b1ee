"""Turns an array and the names of its axes into the sizes, type and layout of a config."""

import math
from collections.abc import Sequence
from typing import Any

from . import _native
from ._buffers import READABLE, Input
from ._names import CHANNEL, PART, POL, RECEIVER, TIME, Axis, Order, number, order_bits
from ._places import Array, Place

DEFAULT_AXES = {
    1: "time",
    2: "receiver,time",
    3: "receiver,channel,time",
    4: "receiver,pol,channel,time",
}


def parse_axes(option: str, text: str) -> list[int]:
    return [number(f"an axis in {option}", name.strip(), Axis) for name in text.split(",")]


def default_axes(place: Place, array: Array, type: str | None) -> str:
    _, _, code, bits, shape, _ = place.inspect("the input", array)[1]
    own = READABLE.get((code, bits), ("", ""))[1]
    paired = shape[-1:] == (2,) and own[:1] != "c" and type in (None, "c" + own)
    if len(shape) - paired not in DEFAULT_AXES:
        raise ValueError(f"the input has shape {shape}; name its axes, as in axes='receiver,time'")
    return DEFAULT_AXES[len(shape) - paired] + (",part" if paired else "")


class Samples(Input):
    def __init__(
        self,
        place: Place,
        array: Array,
        axes: str | None,
        type: str | None,
        encoding: str | None,
        order: Order | Sequence[Order],
    ) -> None:
        axes = axes or default_axes(place, array, type)
        named = parse_axes("axes", axes)
        if len(named) != len(array.shape) or TIME not in named:
            raise ValueError(
                f"axes is {axes!r}; it must name each axis of shape {tuple(array.shape)}, "
                "and one as time"
            )
        super().__init__(place, array, named.index(TIME), compact=False)
        if PART in named and self.type.startswith("c"):
            raise ValueError("axes has a part, but the array is complex already")
        type = type or ("c" if PART in named else "") + self.type
        layout = self.lay_out(named, type.lower())
        self.receivers, self.polarizations, self.channels, self.times = (
            math.prod(length for axis, length, _ in layout if axis == wanted)
            for wanted in (RECEIVER, POL, CHANNEL, TIME)
        )
        self.config: dict[str, Any] = {
            "type": type,
            "encoding": encoding,
            "order": order_bits(order),
            "layout": layout,
            "receivers": self.receivers,
            "polarizations": self.polarizations,
            "channels": self.channels,
            "input_channels": self.channels,
            "times": self.times,
        }

    def lay_out(self, named: list[int], type: str) -> list[tuple[int, int, int]]:
        """Counts in real values. If elements are not samples, the last axis is packed."""
        value_bits = _native.type_bits(type)
        values = 2 if type.startswith("c") and PART not in named else 1
        lengths, steps = list(self.shape), [stride * self.bits for stride in self.strides]
        spare = 0
        if values * value_bits != self.bits:
            lengths[-1], spare = divmod(lengths[-1] * self.bits, values * value_bits)
            spare += self.strides[-1] > 1
            steps[-1] = values * value_bits
        if spare or any(step % value_bits for step in steps):
            raise ValueError(
                f"the input is {self.wanted}; its last axis must be contiguous, "
                f"and hold whole samples of {type}"
            )
        return [
            (a, n, step // value_bits) for a, n, step in zip(named, lengths, steps, strict=True)
        ]
