"""Reads sigproc filterbank files."""

import struct

import numpy as np


def read_filterbank(path):
    """The header, and the data as [time][IF][channel]."""
    content, header, at = path.read_bytes(), {}, 0

    def take(code):
        nonlocal at
        at += struct.calcsize(code)
        return struct.unpack(code, content[at - struct.calcsize(code) : at])[0]

    def text():
        return take(f"{take('<i')}s").decode()

    assert text() == "HEADER_START"
    while (key := text()) != "HEADER_END":
        whole = key.startswith("n") or key.endswith(("_id", "_type", "ibeam"))
        header[key] = (
            text() if key in {"source_name", "rawdatafile"} else take("<i" if whole else "<d")
        )
    data = np.frombuffer(content, {8: np.uint8, 32: np.float32}[header["nbits"]], offset=at)
    return header, data.reshape(-1, header["nifs"], header["nchans"])
