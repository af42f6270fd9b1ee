"""The command's .npy files. They have no header, so their axes count indices."""

import math
from pathlib import Path

import numpy as np

from ._data import Mean, Plane, Source, Waterfall, antenna_index, counted, pieces, turns


class Npy(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.data = data = np.load(path, mmap_mode="r")
        self.holds = f"{data.dtype} values of shape {data.shape}"
        if not data.size:
            self.lack("picture")
        self.real = data.dtype.kind == "f"
        self.receivers = 0  # unless it is [integration][channel][baseline][pol][pol]
        if data.dtype.kind == "c" and data.ndim == 5 and data.shape[3] == data.shape[4] <= 2:
            receivers = math.isqrt(2 * data.shape[2])
            self.receivers = receivers * (receivers * (receivers + 1) == 2 * data.shape[2])

    def powers(self) -> Plane:
        data = self.data
        if not self.receivers and not (self.real and data.ndim in (4, 5)):
            return super().powers()
        channels = data.shape[1 if self.receivers else -1]
        waterfall = Waterfall(len(data), channels)
        autos = [i * (i + 3) // 2 for i in range(self.receivers)]
        for piece in pieces(len(data), data[0].size):
            if self.receivers:
                powers = np.einsum("tcbpp->tc", data[piece][:, :, autos]).real / len(autos)
            else:  # the first beam's or DM's first product
                powers = data[piece].reshape(piece.stop - piece.start, -1)[:, :channels]
            waterfall.add_times(np.arange(piece.start, piece.stop), powers)
        label = "Integration" if self.receivers else "Sample"
        return waterfall.plane(label, 1, counted("Channel", channels))

    def spectra(self) -> Plane:
        if not self.receivers:
            return super().spectra()
        data, receivers = self.data, np.arange(self.receivers)
        mean = Mean(self.receivers, data.shape[1])
        for piece in pieces(len(data), data[0].size):
            autos = data[piece][:, :, receivers * (receivers + 3) // 2]
            powers = np.einsum("tcbpp->tbc", autos).real
            mean.add(np.tile(receivers, len(powers)), powers.reshape(-1, data.shape[1]))
        rows, columns = counted("Antenna", self.receivers), counted("Channel", data.shape[1])
        return Plane(mean.result(), rows, columns, [str(i) for i in receivers])

    def visibilities(self, reference: str | None) -> Plane:
        if not self.receivers:
            return super().visibilities(reference)
        names = [str(i) for i in range(self.receivers)]
        own, others = antenna_index(names, reference), np.arange(self.receivers)
        lo, hi = np.minimum(others, own), np.maximum(others, own)
        sums = self.data[:, :, hi * (hi + 1) // 2 + lo, 0, 0].sum(axis=0).T
        sums[own + 1 :] = sums[own + 1 :].conj()  # the file conjugates the higher receiver
        sums[own] = np.nan
        return Plane(sums, counted("Antenna", len(names)), counted("Channel", sums.shape[1]), names)

    def image(self) -> Plane:
        if not self.real or self.data.ndim != 2:
            return super().image()
        rows, columns = self.data.shape
        return Plane(
            self.data, counted("m (pixels north)", rows), counted("l (pixels east)", columns)
        )

    def profiles(self) -> Plane:
        if not self.real or self.data.ndim != 5:
            return super().profiles()
        channels, bins = self.data.shape[3:]
        mean = Mean(channels, bins)
        for subintegration in self.data:
            mean.add(np.arange(channels), subintegration[0, 0])
        return Plane(mean.result(), counted("Channel", channels), turns(bins))
