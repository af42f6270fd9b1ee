"""Visibilities in UVH5."""

from collections.abc import Iterator

import h5py
import numpy as np

from ._data import Mean, Plane, Source, Values, Waterfall, antenna_index, counted, megahertz, pieces

PARALLEL_HANDS = (1, -1, -2, -5, -6)  # Stokes I, RR, LL, XX and YY


def read_rows(file: h5py.File, wanted: Values) -> Iterator[tuple[Values, Values]]:
    """Gives the indices of rows, and [row][channel][parallel hand] with NaN where flagged."""
    data, flags = file["Data/visdata"], file["Data/flags"]
    hands = np.isin(file["Header/polarization_array"][()], PARALLEL_HANDS)
    for piece in pieces(len(data), data.size // len(data)):
        if (kept := wanted[piece]).any():
            values = np.where(flags[piece][kept], np.nan, data[piece][kept])
            yield piece.start + np.flatnonzero(kept), values[..., hands]


def read_antennas(header: h5py.Group) -> tuple[list[str], Values, Values]:
    """Gives the names, and for each row the indices of its two antennas among them."""
    names = [name.decode(errors="replace") for name in header["antenna_names"][()]]
    numbers = header["antenna_numbers"][()]
    index = np.zeros(numbers.max() + 1, int)
    index[numbers] = np.arange(len(numbers))
    return names, index[header["ant_1_array"][()]], index[header["ant_2_array"][()]]


class Uvh5(Source):
    holds = "visibilities"

    def powers(self) -> Plane:
        with h5py.File(self.path) as file:
            header = file["Header"]
            days, times = np.unique(header["time_array"][()], return_inverse=True)
            channels = megahertz(header["freq_array"][()] / 1e6)
            waterfall = Waterfall(len(days), len(channels.values))
            autos = header["ant_1_array"][()] == header["ant_2_array"][()]
            for rows, values in read_rows(file, autos):
                waterfall.add_times(times[rows], values.real.sum(axis=-1))
            return waterfall.plane("Time (s)", header["integration_time"][0], channels)

    def spectra(self) -> Plane:
        with h5py.File(self.path) as file:
            names, first, second = read_antennas(file["Header"])
            channels = megahertz(file["Header/freq_array"][()] / 1e6)
            mean = Mean(len(names), len(channels.values))
            for rows, values in read_rows(file, first == second):
                mean.add(first[rows], values.real.sum(axis=-1))
        return Plane(mean.result(), counted("Antenna", len(names)), channels, names)

    def image(self) -> Plane:
        raise ValueError(f"{self.path} holds visibilities; ryle image makes an image of them")

    def visibilities(self, reference: str | None) -> Plane:
        with h5py.File(self.path) as file:
            names, first, second = read_antennas(file["Header"])
            own = antenna_index(names, reference)
            channels = megahertz(file["Header/freq_array"][()] / 1e6)
            mean = Mean(len(names), len(channels.values), complex)
            for rows, values in read_rows(file, (first == own) != (second == own)):
                # UVH5 conjugates a baseline's first antenna.
                turned = np.where(first[rows, None] == own, values[..., 0], values[..., 0].conj())
                mean.add(first[rows] + second[rows] - own, turned)
        return Plane(mean.result(), counted("Antenna", len(names)), channels, names)
