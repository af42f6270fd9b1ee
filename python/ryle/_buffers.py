"""The arrays that a block takes, checked before their addresses reach the library."""

import math
from typing import Any, TypeAlias

import numpy as np

from ._places import Array, Form, Place, Result, Shape, refuse_mask, span
from ._units import in_unit

ALIGNMENT = 16

Kind: TypeAlias = tuple[int, int]  # DLPack's code and bits

# The dtype that the library reads, and its sample type.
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
FLOAT32, COMPLEX64 = (2, 32), (5, 64)
SINGLES = {(2, 64): FLOAT32, (5, 128): COMPLEX64}


def divide_up(count: int, step: int) -> int:
    return -(-count // step)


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


def sprawls(shape: Shape, strides: Shape) -> bool:
    """Whether a copy that lay like it might not fit in memory, as with a slice of a mapped file."""
    return span(shape, strides) > max(1 << 30, 4 * math.prod(shape))


def describe(array: Result) -> str:
    return f"{array.dtype} of shape {tuple(array.shape)} on {getattr(array, 'device', 'cpu')}"


def along(axis: int, start: int, stop: int) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, stop))


class Input:
    """Arrays like a first one. Those that lie otherwise in memory are copied to lie as it does."""

    def __init__(
        self, place: Place, array: Array, time_axis: int | None, only: Kind | None = None
    ) -> None:
        """With `only`, the library reads nothing but contiguous arrays of that kind."""
        device_type, device_id, code, bits, shape, strides = place.inspect("the input", array)[1]
        self.wanted = describe(array)
        if (code, bits) not in READABLE:
            raise TypeError(
                f"the input is {self.wanted}; use floats, complex numbers, int8, uint8 or int16"
            )
        if not shape or 0 in shape:
            raise ValueError(f"the input is {self.wanted}, which has no samples")
        self.type = READABLE[code, bits][1]
        only = only or SINGLES.get((code, bits))
        if only or overlaps(shape, strides) or (place.device == "cpu" and sprawls(shape, strides)):
            strides = compact_strides(shape)
        code, bits = only or (code, bits)
        self.dtype = READABLE[code, bits][0]
        self.place, self.time_axis = place, time_axis
        self.bits, self.shape, self.strides = bits, shape, strides
        self.form: Form = (device_type, device_id, code, bits, shape, strides)
        self.length = 0 if time_axis is None else shape[time_axis]
        self.times = self.length  # which differs if the samples are packed or blocked

    def check(self, array: Array, form: Form) -> int:
        """Gives the length of the time axis, which alone may differ."""
        shape, length = list(form[4]), 0
        if self.time_axis is not None and len(shape) == len(self.shape):
            length, shape[self.time_axis] = shape[self.time_axis], self.length
        kind = form[2:4]
        same_type = kind == self.form[2:4] or READABLE.get(kind, ("", ""))[1] == self.type
        if not same_type or form[:2] != self.form[:2] or tuple(shape) != self.shape:
            raise ValueError(
                f"the input is {describe(array)}, but the block was made for {self.wanted}"
            )
        return length

    def times_in(self, length: int) -> int:
        times, spare = divmod(length * self.times, self.length)
        if spare:
            raise ValueError(f"the input's time axis has length {length}, which cuts a sample")
        return times

    def take(self, array: Array) -> tuple[Result, int, int]:
        """Gives what must be kept until the call, its address, and its times."""
        address, form = self.place.inspect("the input", array)
        if form == self.form and not address % ALIGNMENT:
            return array, address, self.times
        length = self.check(array, form)
        if self.time_axis is not None and not 0 < length <= self.length:
            raise ValueError(f"the input's time axis has length {length}; use 1 to {self.length}")
        copy = self.place.empty_strided(self.shape, self.strides, self.dtype)
        part = ... if self.time_axis is None else along(self.time_axis, 0, length)
        self.place.assign(copy[part], array)
        return copy, self.place.address(copy), length and self.times_in(length)


def shape_of(values: Result) -> Shape:
    if isinstance(values, list | tuple) and values and hasattr(values[0], "unit"):
        return (len(values), *shape_of(values[0]))  # NumPy takes no list of quantities
    return tuple(values.shape if hasattr(values, "shape") else np.shape(values))


def dtype_of(values: Result) -> str:
    return str(values.dtype if hasattr(values, "dtype") else np.asarray(values).dtype)


def check_broadcast(name: str, values: object, shape: Shape) -> None:
    given = shape_of(values)
    pairs = zip(reversed(given), reversed(shape), strict=False)
    if len(given) > len(shape) or any(length not in (1, needed) for length, needed in pairs):
        raise ValueError(f"{name} has shape {given}, which does not broadcast to {shape}")


def on_device(place: Place, name: str, values: object, shape: Shape, dtype: str) -> Result:
    """A contiguous copy of a table, such as weights."""
    refuse_mask(name, values)
    values = in_unit(name, values)
    check_broadcast(name, values, shape)
    given = dtype_of(values)
    if given == "object" or ("complex" in given and "complex" not in dtype):
        raise TypeError(f"{name} holds {given}, which does not convert to {dtype}")
    made = place.empty(shape, dtype)
    place.assign(made, values)
    return made


def on_host(name: str, values: object, shape: Shape, dtype: str) -> Any:
    """The same for the tables that the library reads from host memory. None stays None."""
    return None if values is None else on_device(Place(), name, values, shape, dtype)
