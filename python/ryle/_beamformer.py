"""The beamformer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._block import Block, arguments_of
from ._buffers import Output, along, on_device, shape_of
from ._names import Detection, Order, number
from ._places import Array, Result, Shape
from ._samples import Samples


class Beamformer(Block):
    """Sums weight times sample over receivers, with no conjugate, for arrays like `samples`.

    Weights are [beam][receiver], [channel][beam][receiver] or [channel][pol][beam][receiver].
    Beams are [channel][beam][pol][time], or [channel][beam][parameter][sum] if detected.
    """

    def __init__(
        self,
        samples: Array,
        weights: Array | ArrayLike,
        *,
        detection: Detection = "voltages",
        integration: int = 1,
        precision: str = "cf16",
        output_type: str | None = None,
        scale: float = 1.0,
        axes: str | None = None,
        type: str | None = None,
        encoding: str | None = None,
        order: Order | Sequence[Order] = (),
        variant: str | None = None,
    ) -> None:
        super().__init__(samples)
        self._input = given = Samples(self._place, samples, axes, type, encoding, order)
        self._whole_times = given.times
        shape = shape_of(weights)
        if not 2 <= len(shape) <= 4 or shape[-1] != given.receivers:
            raise ValueError(
                f"weights has shape {shape}; it needs 2 to 4 axes, "
                f"and the last two are the beams and the {given.receivers} receivers"
            )
        self._beams, same_weights = shape[-2], len(shape) < 4
        pols = () if same_weights else (given.polarizations,)
        self._weight_shape: Shape = (given.channels, *pols, *shape[-2:])
        config = {
            "beams": self._beams,
            "same_weights": same_weights,
            "detection": number("detection", detection, Detection),
            "integration": integration,
            "precision": precision,
            "output_type": output_type or ("cf32" if detection == "voltages" else None),
            "scale": scale,
            "variant": variant,
        }
        self._native = _native.Beamformer(self._device, given.config | config)
        self._learn(self._native.facts)
        self._step = 1 if detection == "voltages" else max(integration, 1)
        products = {"i": 1, "iquv": 4}.get(detection, given.polarizations)
        shape = (given.channels, self._beams, products, -(-given.times // self._step))
        self._output = Output(self._place, shape, self._native.facts["output_type"])
        self.set_weights(weights)

    def set_weights(self, weights: Array | ArrayLike) -> None:
        """Replaces the weights, for the calls that follow."""
        copy = on_device(self._place, "weights", weights, self._weight_shape, "complex64")
        self._native.set_weights(self._place.stream(), self._place.address(copy))

    def run(self, samples: Array, *, out: Array | None = None) -> Result:
        """Gives the beams. `out` is shaped for the first array, even if this one is shorter."""
        _kept, address, length = self._input.take(samples)
        result, output = self._output.take(out)
        times = self._times(length)
        self._native.run(self._place.stream(), address, times, output)
        whole = times == self._whole_times
        return result if whole else result[along(3, 0, -(-times // self._step))]

    def clipped(self) -> NDArray[np.int64]:
        """Waits, and counts the parts that saturated in each beam since it was last asked."""
        counts = np.zeros(self._beams, np.int64)
        self._native.read_clipped(self._place.stream(), counts.ctypes.data)
        return counts


@arguments_of(Beamformer)
def beamform(samples: Array, *arguments: Any, **options: Any) -> Result:
    """Gives the beams of one array, as Beamformer does."""
    block = Beamformer(samples, *arguments, **options)
    return block._finished(block.run(samples))
