"""Spectra in sigproc filterbanks."""

import struct
from typing import Any, BinaryIO

import numpy as np

from ._data import Plane, Source, Waterfall, megahertz, pieces

TEXTS = {"source_name", "rawdatafile"}
INTEGERS = {
    "telescope_id",
    "machine_id",
    "data_type",
    "nbeams",
    "ibeam",
    "nchans",
    "nifs",
    "nbits",
    "barycentric",
    "pulsarcentric",
    "nsamples",
}
DTYPES = {8: "u1", 16: "<u2", 32: "<f4"}


def read_header(file: BinaryIO) -> dict[str, Any]:
    def take(code: str) -> Any:
        return struct.unpack(code, file.read(struct.calcsize(code)))[0]

    def text() -> str:
        return str(take(f"{min(take('<I'), 4096)}s").decode(errors="replace"))

    header: dict[str, Any] = {"nifs": 1}
    text()
    while (key := text()) != "HEADER_END":
        header[key] = text() if key in TEXTS else take("<i" if key in INTEGERS else "<d")
    return header


class Sigproc(Source):
    holds = "spectra"

    def powers(self) -> Plane:
        with self.path.open("rb") as file:
            try:
                header = read_header(file)
            except struct.error:
                raise ValueError(f"{self.path} has a damaged sigproc header") from None
            start = file.tell()
        if header["nbits"] not in DTYPES:
            raise ValueError(f"{self.path} has {header['nbits']} bits; plots take 8, 16 or 32")
        channels, width = header["nchans"], header["nifs"] * header["nchans"]
        times = (self.path.stat().st_size - start) * 8 // (header["nbits"] * width)
        if not times:
            raise ValueError(f"{self.path} holds no whole spectrum")
        data = np.memmap(self.path, DTYPES[header["nbits"]], "r", start, (times, width))
        waterfall = Waterfall(times, channels)
        for piece in pieces(times, channels):
            waterfall.add_times(np.arange(piece.start, piece.stop), data[piece, :channels])
        frequencies = megahertz(header["fch1"] + header["foff"] * np.arange(channels))
        return waterfall.plane("Time (s)", header["tsamp"], frequencies)
