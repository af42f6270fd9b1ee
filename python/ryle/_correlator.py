"""The correlator."""

from collections.abc import Sequence
from typing import Any

from . import _native
from ._block import Block, arguments_of
from ._buffers import Output
from ._names import Conjugation, Order, Products, number
from ._places import Array, Result
from ._samples import Samples


class Correlator(Block):
    """Sums x[lo] conj(x[hi]) over time, for arrays like `samples`.

    Visibilities are [channel][baseline][pol][pol], where receivers lo <= hi make baseline
    hi (hi + 1) / 2 + lo. "matrix" gives [channel][input][input], and "parallel" gives
    [channel][baseline][pol]. They are complex128 for whole-numbered samples, and else complex64.
    """

    def __init__(
        self,
        samples: Array,
        *,
        products: Products = "triangle",
        conjugation: Conjugation = "hi",
        sum_type: str | None = None,
        axes: str | None = None,
        type: str | None = None,
        encoding: str | None = None,
        order: Order | Sequence[Order] = (),
        variant: str | None = None,
    ) -> None:
        super().__init__(samples)
        self._input = given = Samples(self._place, samples, axes, type, encoding, order)
        self._whole_times = given.times
        config = {
            "products": number("products", products, Products),
            "conjugation": number("conjugation", conjugation, Conjugation),
            "sum_type": sum_type,
            "variant": variant,
        }
        self._native = _native.Correlator(self._device, given.config | config)
        self._learn(self._native.facts)
        pols, baselines = given.polarizations, given.receivers * (given.receivers + 1) // 2
        shape = {
            "triangle": (baselines, pols, pols),
            "matrix": (given.receivers * pols,) * 2,
            "parallel": (baselines, pols),
        }[products]
        self._output = Output(self._place, (given.channels, *shape), self._native.facts["sum_type"])

    def run(self, samples: Array, *, out: Array | None = None, add: bool = False) -> Result:
        """Gives the visibilities, in `out` if that is given. `add` adds them to what it holds."""
        _kept, address, length = self._input.take(samples)
        result, output = self._output.take(out, add)
        self._native.run(self._place.stream(), address, self._times(length), output, bool(add))
        return result

    def overflowed(self) -> bool:
        """Waits, and tells whether adding has wrapped an integer sum since it was last asked."""
        return self._native.overflowed(self._place.stream())


@arguments_of(Correlator)
def correlate(samples: Array, **options: Any) -> Result:
    """Gives the visibilities of one array, as Correlator does."""
    block = Correlator(samples, **options)
    return block._finished(block.run(samples))
