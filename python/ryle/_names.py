"""The names of the C API's enumerations, in the order of their values."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

Axis: TypeAlias = Literal["receiver", "pol", "channel", "time", "part"]
Sideband: TypeAlias = Literal["upper", "lower"]
Detection: TypeAlias = Literal["voltages", "i", "iquv", "coherency"]
Window: TypeAlias = Literal["kaiser", "hann", "hamming", "blackman"]
Products: TypeAlias = Literal["triangle", "matrix", "parallel"]
Conjugation: TypeAlias = Literal["hi", "lo"]
Direction: TypeAlias = Literal["forward", "adjoint"]
Order: TypeAlias = Literal["msb-first", "big-endian", "imag-first"]

RECEIVER, POL, CHANNEL, TIME, PART = range(5)
IMAG_FIRST = 4


def number(option: str, name: str, names: object) -> int:
    if name not in get_args(names):
        raise ValueError(f"{option} is {name!r}; use one of {', '.join(get_args(names))}")
    return get_args(names).index(name)


def order_bits(order: Order | Sequence[Order]) -> int:
    names = {order} if isinstance(order, str) else set(order)
    return sum(1 << number("order", name, Order) for name in names)
