"""Coherent dedispersion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._block import Streaming, arguments_of
from ._buffers import Output
from ._names import Detection, Order, Sideband, number
from ._places import Array, Result
from ._samples import Samples


class Dedisperser(Streaming):
    """Removes dispersion from a stream of arrays like `samples`.

    The result is [receiver][product][channel][time], after an axis of DMs if `dm` is a list. Output
    t belongs to the time of sample first_sample + t * step, and the first takes `latency` samples.
    """

    _native: _native.Dedisperser

    def __init__(
        self,
        samples: Array,
        dm: ArrayLike,
        *,
        rate: float,
        frequency: float,
        channel_spacing: float | None = None,
        sideband: Sideband = "upper",
        channels: int = 1,
        align: bool = False,
        detection: Detection = "voltages",
        integration: int = 1,
        fft_length: int | None = None,
        overlap: int | None = None,
        precision: str = "cf32",
        axes: str | None = None,
        type: str | None = None,
        encoding: str | None = None,
        order: Order | Sequence[Order] = (),
        variant: str | None = None,
    ) -> None:
        super().__init__(samples)
        self._input = given = Samples(self._place, samples, axes, type, encoding, order)
        self._whole_times = given.times
        dms = np.array(dm, np.float64)
        if dms.ndim > 1 or not dms.size:
            raise ValueError(f"dm has shape {dms.shape}; give one DM, or a list of them")
        config = {
            "dms": dms.reshape(-1),
            "dm_count": dms.size,
            "rate": rate,
            "frequency": frequency,
            "channel_spacing": channel_spacing,
            "sideband": number("sideband", sideband, Sideband),
            "channels": channels,
            "align": bool(align),
            "detection": number("detection", detection, Detection),
            "integration": integration,
            "fft_length": fft_length,
            "overlap": overlap,
            "precision": precision,
            "variant": variant,
        }
        self._native = _native.Dedisperser(self._device, given.config | config)
        facts = self._native.facts
        self._learn(facts)
        self.step: int = facts["step"]
        self.latency: int = facts["latency"]
        self.first_sample: int = facts["first_sample"]
        self._channels: int = facts["output_channels"]
        shape = (
            *dms.shape,
            given.receivers,
            facts["products"],
            self._channels,
            facts["output_times"],
        )
        self._outputs = [Output(self._place, shape, "cf32" if detection == "voltages" else "f32")]
        self._output_axis = len(shape) - 1

    def run(self, samples: Array) -> Result:
        """Takes the stream's next samples, and gives the output of the segments they complete."""
        return self._run(samples)[0]

    def flush(self) -> Result:
        """Ends the stream, and gives the remaining outputs whose samples have all come."""
        return self._flush()[0]

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """The sky frequency at the centre of each output channel, in Hz."""
        hertz = np.empty(self._channels)
        self._native.frequencies(hertz.ctypes.data)
        return hertz


@arguments_of(Dedisperser)
def dedisperse(samples: Array, *arguments: Any, **options: Any) -> Result:
    """Dedisperses one array, as Dedisperser does. The smeared ends are left out."""
    block = Dedisperser(samples, *arguments, **options)
    return block._whole(samples)[0]
