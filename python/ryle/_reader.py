"""Recordings, read as NumPy arrays."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._block import arguments_of
from ._names import IMAG_FIRST, PART, Axis, Order, Sideband, number, order_bits

Path: TypeAlias = str | os.PathLike[str]
FACTS = ("rate", "frequency", "channel_spacing", "sideband", "start", "times")  # RYLE_FACT_ bits


class Reader:
    """Reads files, one after another, as [receiver][pol][channel][time].

    Samples are float32 or complex64, and missing ones are zero. A lower sideband is not conjugated.
    The options are those of ryle_reader_config, and facts that nothing tells are None.
    """

    def __init__(
        self,
        paths: Path | Sequence[Path],
        *,
        format: str | None = None,
        side_by_side: int = 1,
        type: str | None = None,
        encoding: str | None = None,
        order: Order | Sequence[Order] = (),
        axes: str | None = None,
        offset: int = 0,
        frame_header: int = 0,
        frame_payload: int = 0,
        threads: Literal["receiver", "pol", "channel"] = "receiver",
        near_mjd: int | None = None,
        rate: float | None = None,
        frequency: float | None = None,
        channel_spacing: float | None = None,
        sideband: Sideband | None = None,
        start: str | None = None,
        first_receiver: int = 0,
        receivers: int | None = None,
        first_channel: int = 0,
        channels: int | None = None,
        first_time: int = 0,
        times: int | None = None,
        skip: float = 0.0,
        duration: float | None = None,
    ) -> None:
        config = locals() | {  # the arguments have the names of the config's members
            "order": order_bits(order),
            "threads": number("threads", threads, Axis),
            "sideband": None if sideband is None else number("sideband", sideband, Sideband),
        }
        config["given"] = sum(
            1 << i for i, fact in enumerate(FACTS[:5]) if config[fact] is not None
        )
        names = [
            os.fsencode(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)
        ]
        if any(b"\0" in name for name in names):
            raise ValueError("a path holds a null byte")
        self._native: _native.Reader | None = _native.Reader(names, config)
        self._facts = facts = self._native.facts
        facts["times"] = facts["shape.times"]
        known = {f: None if facts["unknown"] >> i & 1 else facts[f] for i, f in enumerate(FACTS)}
        self.format: str = facts["format"]
        self.type: str = facts["sample_format.type"]
        self.receivers: int = facts["shape.receivers"]
        self.polarizations: int = facts["shape.polarizations"]
        self.channels: int = facts["shape.channels"]
        self.times: int | None = known["times"]
        self.rate: float | None = known["rate"]
        self.frequency: float | None = known["frequency"]
        self.channel_spacing: float | None = known["channel_spacing"]
        self.sideband: Sideband = get_args(Sideband)[facts["sideband"]]
        self.start: str | None = known["start"]
        self.telescope: str = facts["telescope"]
        self.source: str = facts["source"]
        self._waiting: NDArray[Any] = np.empty(
            (self.receivers, self.polarizations, self.channels, 0),
            np.complex64 if self.type.startswith("c") else np.float32,
        )
        self._ended = False

    def _arranged(self, values: NDArray[np.float32]) -> NDArray[Any]:
        layout = sorted(self._facts["layout"], key=lambda dimension: dimension[0])
        view = np.lib.stride_tricks.as_strided(
            values, [n for _, n, _ in layout], [values.itemsize * step for _, _, step in layout]
        )
        lengths = [math.prod(n for axis, n, _ in layout if axis == a) for a in range(PART + 1)]
        parts = view.reshape(lengths)[: self.receivers, : self.polarizations, : self.channels]
        if self._facts["sample_format.order"] & IMAG_FIRST:
            parts = parts[..., ::-1]
        scaled = np.multiply(parts, np.float32(self._facts["scale"]), order="C")
        return scaled.view(self._waiting.dtype)[..., 0]

    def _next(self, native: _native.Reader) -> NDArray[Any]:
        values = np.empty(self._facts["values"], np.float32)
        flags = np.empty(self._facts["flag_bytes"], np.uint8)
        first, times, flagged = native.read(values.ctypes.data, flags.ctypes.data)
        self._ended = not times
        if self._ended:
            return self._waiting[..., :0]
        samples = self._arranged(values)[..., first : first + times]
        if flagged:
            rows = flags.reshape(self.channels, self.receivers, self.polarizations, -1)
            covering = np.arange(first, first + times) // self._facts["flag_times"]
            samples[rows.transpose(1, 2, 0, 3)[..., covering] != 0] = 0
        return samples

    def read(self, times: int | None = None) -> NDArray[Any]:
        """Gives the next `times`, or all the rest. There are fewer only at the end."""
        if self._native is None:
            raise ValueError("the reader is closed")
        if times is not None and times < 1:
            raise ValueError(f"times is {times}; it must be 1 or more")
        pieces, held = [self._waiting], self._waiting.shape[-1]
        while not self._ended and (times is None or held < times):
            pieces.append(self._next(self._native))
            held += pieces[-1].shape[-1]
        last = pieces.pop()
        used = last.shape[-1] - (0 if times is None else max(held - times, 0))
        self._waiting = last[..., used:]
        return np.concatenate([*pieces, last[..., :used]], axis=-1)

    def blocks(self, times: int) -> Iterator[NDArray[Any]]:
        """Gives the rest, `times` at a time. The last block may be shorter."""
        while (block := self.read(times)).size:
            yield block

    def close(self) -> None:
        self._native = None

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@arguments_of(Reader)
def read(*arguments: Any, **options: Any) -> NDArray[Any]:
    """Gives all of a recording, as Reader does."""
    with Reader(*arguments, **options) as reader:
        return reader.read()
