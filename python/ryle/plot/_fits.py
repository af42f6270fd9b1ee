"""Images in FITS, and profiles or spectra in PSRFITS."""

from pathlib import Path

import numpy as np
from astropy.io import fits

from ._data import Axis, Mean, Plane, Source, Values, Waterfall, megahertz, turns


class Image(Source):
    holds = "pixels"

    def image(self) -> Plane:
        values, header = fits.getdata(self.path, header=True)
        if values.ndim != 2 or "CDELT1" not in header:
            raise ValueError(f"{self.path} is no image with two axes and their steps")
        unit = np.pi / 180 if header.get("CUNIT1") == "deg" else 1
        east, north = (
            (np.arange(header[f"NAXIS{i}"]) + 1 - header[f"CRPIX{i}"]) * header[f"CDELT{i}"] * unit
            for i in (1, 2)
        )
        return Plane(np.array(values), Axis("m (north)", north), Axis("l (east)", east))


def intensity(row: fits.FITS_record, header: fits.Header) -> Values:
    """One sub-integration, as [channel][bin or time]."""
    products, channels = header["NPOL"], header["NCHAN"]
    if header["NBIN"] > 1:
        codes = row["DATA"].reshape(products, channels, -1)
    else:
        codes = row["DATA"].reshape(-1, products, channels).transpose(1, 2, 0)
    # 8-bit search mode keeps the input's own units apart from the standard's levels.
    keys = ("ORIG_SCL", "ORIG_OFF") if "ORIG_SCL" in row.array.names else ("DAT_SCL", "DAT_OFFS")
    scale, offset = (np.reshape(row[key], (products, channels, 1)) for key in keys)
    values = (codes * scale + offset)[: 2 if header["POL_TYPE"].startswith("AABB") else 1].sum(0)
    return np.where(np.reshape(row["DAT_WTS"], (channels, 1)) > 0, values, np.nan)


class Psrfits(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.rows, self.header = fits.getdata(path, "SUBINT", header=True)
        self.folded = self.header["NBIN"] > 1
        self.holds = "profiles" if self.folded else "spectra"
        self.channels = megahertz(np.array(self.rows["DAT_FREQ"][0], float, ndmin=1))

    def powers(self) -> Plane:
        if self.folded:
            return super().powers()
        length = self.header["NSBLK"]
        times = self.header.get("NSTOT") or length * len(self.rows)
        waterfall = Waterfall(times, self.header["NCHAN"])
        for start, row in zip(range(0, times, length), self.rows, strict=False):
            powers = intensity(row, self.header).T[: times - start]
            waterfall.add_times(start + np.arange(len(powers)), powers)
        return waterfall.plane("Time (s)", self.header["TBIN"], self.channels)

    def profiles(self) -> Plane:
        if not self.folded:
            return super().profiles()
        mean = Mean(self.header["NCHAN"], self.header["NBIN"])
        for row in self.rows:
            mean.add(np.arange(self.header["NCHAN"]), intensity(row, self.header))
        return Plane(mean.result(), self.channels, turns(self.header["NBIN"]))


def open_fits(path: Path) -> Source:
    return Psrfits(path) if fits.getheader(path).get("FITSTYPE") == "PSRFITS" else Image(path)
