"""The arrays that a block takes and gives, checked before their addresses reach the library."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._places import Array, Form, Place, Result, Shape

ALIGNMENT = 16

# DLPack's code and bits: the dtype that the library reads, and its sample type.
READABLE = {
    (0, 8): ("int8", "i8"),
    (0, 16): ("int16", "i16"),
    (1, 8): ("uint8", "u8"),
    (2, 16): ("float16", "f16"),
    (2, 32): ("float32", "f32"),
    (2, 64): ("float32", "f32"),
    (4, 16): ("bfloat16", "bf16"),
    (5, 32): ("complex32", "cf16"),
    (5, 64): ("complex64", "cf32"),
    (5, 128): ("complex64", "cf32"),
    (10, 8): ("float8_e4m3fn", "e4m3"),
    (12, 8): ("float8_e5m2", "e5m2"),
}
DOUBLES = {(2, 64), (5, 128)}

# A type of result: its dtype, and the last axis that holds its two parts if that dtype is real.
WRITABLE: dict[str, tuple[str, Shape]] = {
    "ci4": ("uint8", ()),
    "ci8": ("int8", (2,)),
    "ci32": ("int32", (2,)),
    "ci64": ("int64", (2,)),
    "cf16": ("float16", (2,)),
    "cf32": ("complex64", ()),
    "cf64": ("complex128", ()),
    "i64": ("int64", ()),
    "f32": ("float32", ()),
    "f64": ("float64", ()),
}


def compact_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[i + 1 :]) if n > 1 else 0 for i, n in enumerate(shape))


def overlaps(shape: Shape, strides: Shape) -> bool:
    """Whether an array runs backwards, or has an element at two indices."""
    covered = 1
    for stride, length in sorted(zip(strides, shape, strict=True)):
        if length > 1 and stride < covered:
            return True
        covered += (length - 1) * stride
    return False


def describe(array: Result) -> str:
    return f"{array.dtype} of shape {tuple(array.shape)} on {getattr(array, 'device', 'cpu')}"


def along(axis: int, start: int, stop: int) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, stop))


class Input:
    """Arrays like a first one. Those that lie otherwise in memory are copied to lie as it does."""

    def __init__(self, place: Place, array: Array, time_axis: int | None, compact: bool) -> None:
        device_type, device_id, code, bits, shape, strides = place.inspect("the input", array)[1]
        self.wanted = describe(array)
        if (code, bits) not in READABLE:
            raise TypeError(
                f"the input is {self.wanted}; use floats, complex numbers, int8, uint8 or int16"
            )
        if not shape or 0 in shape:
            raise ValueError(f"the input is {self.wanted}, which has no samples")
        self.dtype, self.type = READABLE[code, bits]
        if (code, bits) in DOUBLES:
            bits, compact = bits // 2, True
        if compact or overlaps(shape, strides):
            strides = compact_strides(shape)
        self.place, self.time_axis = place, time_axis
        self.bits, self.shape, self.strides = bits, shape, strides
        self.form: Form = (device_type, device_id, code, bits, shape, strides)
        self.length = 0 if time_axis is None else shape[time_axis]

    def check(self, array: Array, form: Form) -> int:
        """Gives the length of the time axis, which alone may differ."""
        shape, length = list(form[4]), 0
        if self.time_axis is not None and len(shape) == len(self.shape):
            length, shape[self.time_axis] = shape[self.time_axis], self.length
        same_type = READABLE.get(form[2:4]) == (self.dtype, self.type)
        if not same_type or form[:2] != self.form[:2] or tuple(shape) != self.shape:
            raise ValueError(
                f"the input is {describe(array)}, but the block was made for {self.wanted}"
            )
        return length

    def take(self, array: Array) -> tuple[Result, int, int]:
        """Gives what must be kept until the call, its address, and its time axis's length."""
        address, form = self.place.inspect("the input", array)
        if form == self.form and not address % ALIGNMENT:
            return array, address, self.length
        length = self.check(array, form)
        if self.time_axis is not None and not 0 < length <= self.length:
            raise ValueError(f"the input's time axis has length {length}; use 1 to {self.length}")
        copy = self.place.empty_strided(self.shape, self.strides, self.dtype)
        part = ... if self.time_axis is None else along(self.time_axis, 0, length)
        self.place.assign(copy[part], array)
        return copy, self.place.address(copy), length


class Output:
    """Contiguous results of one shape and type."""

    def __init__(self, place: Place, shape: Shape, type: str) -> None:
        if type not in WRITABLE:
            raise ValueError(f"arrays cannot hold results of type {type}")
        self.dtype, parts = WRITABLE[type]
        self.place, self.shape = place, tuple(map(int, shape)) + parts
        kind = place.export(place.empty((1,), self.dtype))[1][:4]
        self.form: Form = (*kind, self.shape, compact_strides(self.shape))

    def take(self, out: Array | None = None, add: bool = False) -> tuple[Result, int]:
        if out is None:
            if add:
                raise ValueError("add needs out, the array to add to")
            made = self.place.empty(self.shape, self.dtype)
            return made, self.place.address(made)
        address, form = self.place.inspect("out", out)
        if form != self.form or address % ALIGNMENT or not self.place.is_writable(out):
            raise ValueError(
                f"out is {describe(out)}; it must be {self.dtype} of shape {self.shape} on "
                f"{self.place.device}: contiguous, writable and aligned to {ALIGNMENT} bytes"
            )
        return out, address


def shape_of(values: Result) -> Shape:
    return tuple(values.shape if hasattr(values, "shape") else np.shape(values))


def check_broadcast(name: str, values: object, shape: Shape) -> None:
    given = shape_of(values)
    pairs = zip(reversed(given), reversed(shape), strict=False)
    if len(given) > len(shape) or any(length not in (1, needed) for length, needed in pairs):
        raise ValueError(f"{name} has shape {given}, which does not broadcast to {shape}")


def on_device(place: Place, name: str, values: object, shape: Shape, dtype: str) -> Result:
    check_broadcast(name, values, shape)
    made = place.empty(shape, dtype)
    place.assign(made, values)
    return made


def on_host(name: str, values: object, shape: Shape, dtype: str) -> NDArray[Any]:
    made: NDArray[Any] = on_device(Place(), name, values, shape, dtype)
    return made
