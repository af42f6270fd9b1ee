"""Turns an array and the names of its axes into the sizes, type and layout of a config."""

import math
from collections.abc import Sequence
from typing import Any

from . import _native
from ._buffers import READABLE, Input, divide_up, dtype_of
from ._flags import Flags, arrange
from ._names import BIG_ENDIAN, CHANNEL, PART, POL, RECEIVER, TIME, Axis, Order, number, order_bits
from ._places import Array, Place, Shape

DEFAULT_AXES = {
    1: "time",
    2: "receiver,time",
    3: "receiver,channel,time",
    4: "receiver,pol,channel,time",
}


def parse_axes(option: str, text: str) -> list[int]:
    if not isinstance(text, str):
        raise TypeError(f"{option} is {text!r}; it must be text, as in 'receiver,time'")
    return [number(f"an axis in {option}", name.strip(), Axis) for name in text.split(",")]


def parse_output_axes(text: str) -> list[int]:
    named = parse_axes("output_axes", text)
    if sorted(named) != [RECEIVER, POL, CHANNEL, TIME]:
        raise ValueError(f"output_axes is {text!r}; name receiver, pol, channel and time once each")
    return named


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
        super().__init__(place, array, named.index(TIME))
        if PART in named and self.type.startswith("c"):
            raise ValueError("axes has a part, but the array is complex already")
        type = type or ("c" if PART in named else "") + self.type
        if not isinstance(type, str):
            raise TypeError(f"type is {type!r}; it must be text, as in 'ci8'")
        type = type.lower()
        if "int" not in self.dtype and type.removeprefix("c") != self.type.removeprefix("c"):
            raise ValueError(
                f"type is {type}, but the input is {self.wanted}; type converts nothing, "
                "and only tells what an array of integers holds"
            )
        if order_bits(order) & BIG_ENDIAN and ">" in dtype_of(array):
            raise ValueError("order is big-endian, but the dtype says so already; leave it out")
        layout = self.lay_out(named, type)
        self.axes = named
        self.is_complex = type.startswith("c")
        # Of flags: an axis that repeats stands in its last place.
        self.flag_axes = [a for i, a in enumerate(named) if a not in (PART, *named[i + 1 :])]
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

    def flag_lengths(self, flag_times: int, flag_channels: int = 1) -> Shape:
        channels, times = divide_up(self.channels, flag_channels), divide_up(self.times, flag_times)
        return self.receivers, self.polarizations, int(channels), int(times)

    def flags(self, flag_times: int, flag_channels: int) -> Flags:
        shape, strides = arrange(self.flag_axes, self.flag_lengths(flag_times, flag_channels))
        return Flags(self.place, shape, strides, self.flag_axes.index(TIME), flag_times)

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
