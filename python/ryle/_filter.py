"""The polyphase filter bank."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._block import Streaming, arguments_of
from ._buffers import Output, on_host, shape_of
from ._names import TIME, Order, Sideband, Window, number
from ._places import Array, Result
from ._samples import Samples, parse_axes


class Filter(Streaming):
    """Splits each channel of a stream of arrays like `samples` into `channels`.

    Spectrum s belongs to the time of sample s * step + centre, and the first takes `latency`
    samples.
    """

    _native: _native.Filter

    def __init__(
        self,
        samples: Array,
        channels: int,
        *,
        taps: int = 16,
        window: Window = "kaiser",
        kaiser_beta: float | None = None,
        cutoff: float = 1.0,
        first_kept: int = 0,
        kept: int | None = None,
        sideband: Sideband = "upper",
        rate: float | None = None,
        frequency: float | None = None,
        channel_spacing: float | None = None,
        max_delay: int = 0,
        output_type: str = "cf32",
        output_axes: str = "receiver,pol,channel,time",
        scale: float = 1.0,
        dither: bool = False,
        seed: int = 0,
        axes: str | None = None,
        type: str | None = None,
        encoding: str | None = None,
        order: Order | Sequence[Order] = (),
        variant: str | None = None,
    ) -> None:
        super().__init__(samples)
        self._input = given = Samples(self._place, samples, axes, type, encoding, order)
        self._whole_times = given.times
        named = parse_axes("output_axes", output_axes)
        if sorted(named) != list(range(4)):
            raise ValueError(
                f"output_axes is {output_axes!r}; name receiver, pol, channel and time once each"
            )
        config = {
            "channels": channels,
            "taps": taps,
            "window": number("window", window, Window),
            "kaiser_beta": kaiser_beta,
            "cutoff": cutoff,
            "first_kept": first_kept,
            "kept": kept,
            "sideband": number("sideband", sideband, Sideband),
            "rate": rate,
            "frequency": frequency,
            "channel_spacing": channel_spacing,
            "max_delay": max_delay,
            "output_type": output_type,
            "output_layout": output_axes,
            "scale": scale,
            "dither": bool(dither),
            "seed": seed,
            "variant": variant,
        }
        self._native = _native.Filter(self._device, given.config | config)
        facts = self._native.facts
        self._learn(facts)
        self.step: int = facts["step"]
        self.latency: int = facts["latency"]
        self.centre: float = facts["centre"]
        self._inputs = (given.receivers, given.polarizations)
        self._channels: int = facts["output_channels"]
        lengths = (*self._inputs, self._channels, facts["output_times"])
        self._outputs = [Output(self._place, tuple(lengths[axis] for axis in named), output_type)]
        self._output_axis = named.index(TIME)

    def run(self, samples: Array) -> Result:
        """Takes the stream's next samples, and gives the spectra that they complete."""
        return self._run(samples)[0]

    def flush(self) -> Result:
        """Ends the stream, and gives the spectra that max_delay held back."""
        return self._flush()[0]

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """The sky frequency at the centre of each output channel, in Hz. It needs `rate`."""
        hertz = np.empty(self._channels)
        self._native.frequencies(hertz.ctypes.data)
        return hertz

    def set_delays(self, coefficients: ArrayLike, *, start: int = 0, epoch: int = 0) -> None:
        """From sample `start`, delays each input by a polynomial in the seconds since `epoch`.

        The coefficients are [receiver][pol][term], and give seconds.
        """
        shape = shape_of(coefficients)
        if len(shape) != 3:
            raise ValueError(f"coefficients has shape {shape}; it must be [receiver][pol][term]")
        table = on_host("coefficients", coefficients, (*self._inputs, shape[2]), "float64")
        delays = {"from": start, "epoch": epoch, "terms": shape[2], "coefficients": table}
        self._native.set_delays(self._place.stream(), delays)

    def set_gains(self, gains: ArrayLike, *, start: int = 0) -> None:
        """From sample `start`, multiplies by complex gains, [receiver][pol][output channel]."""
        table = on_host("gains", gains, (*self._inputs, self._channels), "complex64")
        self._native.set_gains(self._place.stream(), {"from": start, "gains": table})

    def clipped(self) -> NDArray[np.int64]:
        """Waits, and counts the parts that saturated in each input since it was last asked."""
        counts = np.zeros(self._inputs, np.int64)
        self._native.read_clipped(self._place.stream(), counts.ctypes.data)
        return counts


@arguments_of(Filter)
def channelize(samples: Array, *arguments: Any, **options: Any) -> Result:
    """Gives the spectra of one array, as Filter does."""
    block = Filter(samples, *arguments, **options)
    return block._whole(samples)[0]
