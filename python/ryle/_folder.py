"""Folding at a pulsar's period."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._block import Streaming, arguments_of
from ._buffers import Input, Output, on_host
from ._places import Array, Result


class Profiles(NamedTuple):
    """Both are [sub-integration], the input's axes but time, and [bin]."""

    sums: Result
    counts: Result

    @property
    def means(self) -> Result:
        """An empty bin's is 0."""
        return self.sums / self.counts.clip(1)


class Folder(Streaming):
    """Adds a stream of detected arrays like `samples` to the bins of a pulsar's phase.

    The last axis is time. `delays` are the seconds by which each channel, on the axis before it, is
    late. Sample 0 has phase 0, until set_phase gives a model.
    """

    _native: _native.Folder

    def __init__(
        self,
        samples: Array,
        period: float,
        *,
        sample_seconds: float,
        bins: int,
        delays: ArrayLike | None = None,
        subintegration_times: int | None = None,
        subintegration_turns: int | None = None,
        variant: str | None = None,
    ) -> None:
        super().__init__(samples)
        self._input = given = Input(self._place, samples, len(samples.shape) - 1, compact=True)
        if given.type != "f32":
            raise TypeError(f"the input is {given.wanted}; folding needs powers, as float32")
        self._whole_times = given.length
        channels = math.prod(given.shape[-2:-1])
        config = {
            "receivers": math.prod(given.shape[:-2]),
            "channels": channels,
            "times": given.length,
            "sample_seconds": sample_seconds,
            "bins": bins,
            "period": period,
            "delays": None if delays is None else on_host("delays", delays, (channels,), "float64"),
            "subintegration_times": subintegration_times,
            "subintegration_turns": subintegration_turns,
            "variant": variant,
        }
        self._native = _native.Folder(self._device, config)
        self._learn(self._native.facts)
        shape = (self._native.facts["most_subintegrations"], *given.shape[:-1], bins)
        self._outputs = [Output(self._place, shape, type) for type in ("f64", "i64")]
        self._output_axis = 0

    def run(self, samples: Array) -> Profiles:
        """Takes the stream's next samples, and gives the sub-integrations that they complete."""
        return Profiles(*self._run(samples))

    def flush(self) -> Profiles:
        """Ends the stream, and gives the sub-integrations that were begun."""
        return Profiles(*self._flush())

    def set_phase(self, coefficients: ArrayLike, *, start: int = 0, epoch: float = 0.0) -> None:
        """From sample `start`, the turns are a polynomial in the seconds since sample `epoch`."""
        terms = np.array(coefficients, np.float64).ravel()
        phase = {"from": start, "epoch": epoch, "terms": terms.size, "coefficients": terms}
        self._native.set_phase(phase)


@arguments_of(Folder)
def fold(samples: Array, *arguments: Any, **options: Any) -> Profiles:
    """Folds one array, as Folder does."""
    return Profiles(*Folder(samples, *arguments, **options)._whole(samples))
