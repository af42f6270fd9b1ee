"""Builds recordings byte by byte, from the formats' specifications, faults included."""

import io
import json
import struct
import tarfile

import numpy as np


def noise(seed, shape):
    """Complex 8-bit samples over the whole range."""
    parts = np.random.default_rng(seed).integers(-128, 128, (*shape, 2))
    return parts[..., 0] + 1j * parts[..., 1]


def interleave(samples, dtype="i1"):
    if np.iscomplexobj(samples):
        samples = np.stack([samples.real, samples.imag], -1)
    return samples.astype(dtype).tobytes()


def pack(codes, bits, msb_first=False):
    shifts = np.arange(bits)[::-1] if msb_first else np.arange(bits)
    stream = np.asarray(codes).reshape(-1, 1) >> shifts & 1
    return np.packbits(stream.astype("u1"), bitorder="big" if msb_first else "little").tobytes()


def vdif_frame(payload, second, number, thread=0, **fields):
    """By default 8-bit real samples of one channel, in EDV 0, counted from 2020-01-01."""
    f = {"bits": 8, "complex": 0, "log2_channels": 0, "epoch": 40, "invalid": 0, "legacy": 0}
    f |= {"extension": (0, 0, 0, 0), "station": b"Ef", **fields}
    extension = () if f["legacy"] else f["extension"]
    words = (
        f["invalid"] << 31 | f["legacy"] << 30 | second,
        f["epoch"] << 24 | number,
        1 << 29 | f["log2_channels"] << 24 | (16 + 4 * len(extension) + len(payload)) // 8,
        f["complex"] << 31
        | f["bits"] - 1 << 26
        | thread << 16
        | int.from_bytes(f["station"], "big"),
        *extension,
    )
    return struct.pack(f"<{len(words)}I", *words) + payload


def mark5b_frame(payload, day, second, number):
    return struct.pack("<4I", 0xABADDEED, number, int(f"{day:03}{second:05}", 16), 0) + payload


def mark4_frame(words, fan_out, time, roll=0):
    """`words` is [20000][track] of bits. A channel's tracks are its signs, then its magnitudes if
    `words` has an axis [..., 2] for those. `time` is as "4167073812475", from the year's digit."""
    bits = np.array(words, "u1")
    depth = 2 if bits.ndim == 3 else 1
    bits = bits.reshape(20000, -1)
    for track in range(bits.shape[1]):
        rest, magnitude = divmod(track, depth)
        channel, sample = divmod(rest, fan_out)
        role = 2 << 24 | sample << 22 | (magnitude == 1) << 21 | channel << 16 | roll << 9
        header = crc = (role << 84 | 0xFFFFFFFF << 52 | int(time, 16)) << 12
        while crc >> 12:
            crc ^= 0x180F << crc.bit_length() - 13
        bits[:160, track] = [int(bit) for bit in f"{header | crc:0160b}"]
    return np.packbits(bits, bitorder="little").tobytes()


DADA = {
    "HEADER": "DADA",
    "HDR_SIZE": 4096,
    "UTC_START": "2024-03-01-12:00:00",
    "OBS_OFFSET": 0,
    "FREQ": 1400,
    "BW": 4,
    "TSAMP": 1,
    "NBIT": 8,
    "NDIM": 2,
    "NPOL": 2,
    "NCHAN": 4,
    "ORDER": "TPF",
}


def dada(payload, size=4096, **keys):
    """A key that is None is left out."""
    keys = DADA | {"HDR_SIZE": size} | keys
    text = "".join(f"{key} {value}\n" for key, value in keys.items() if value is not None)
    return text.encode("latin-1").ljust(size, b"\0") + payload


def mwax(samples, times, tables=b"", **keys):
    """`samples` is [time][tile][pol], and each block has `times` of them."""
    blocks = samples.reshape(-1, times, *samples.shape[1:]).transpose(0, 2, 3, 1)
    inputs = samples[0].size
    ours = {"NINPUTS": inputs, "NTIMESAMPLES": times, "SAMPLE_RATE": len(samples) // 8}
    ours |= {"SECS_PER_SUBOBS": 8, "COARSE_CHANNEL": 100, "MODE": "MWAX_VCS"}
    absent = dict.fromkeys(["HEADER", "FREQ", "BW", "TSAMP", "NDIM", "NCHAN", "ORDER"])
    return dada(
        tables.ljust(2 * inputs * times, b"\7") + interleave(blocks), **absent | ours | keys
    )


GUPPI = {
    "BACKEND": "'GUPPI   '",
    "OBSFREQ": 1400,
    "OBSBW": 4,
    "TBIN": 1e-6,
    "OBSNCHAN": 4,
    "NPOL": 4,
    "NBITS": 8,
    "OVERLAP": 0,
    "PKTFMT": "'1SFA    '",
    "PKTSIZE": 64,
    "PKTIDX": 0,
    "STT_IMJD": 60370,
    "STT_SMJD": 43200,
    "STT_OFFS": 0,
}


def guppi_block(payload, **keys):
    """A key that is None is left out."""
    keys = GUPPI | {"BLOCSIZE": len(payload)} | keys
    cards = [f"{key:8}= {value:>20}" for key, value in keys.items() if value is not None]
    header = "".join(card.ljust(80) for card in [*cards, "END"]).encode("latin-1")
    padded = str(keys.get("DIRECTIO", 0)).strip("' ") != "0"
    return header + bytes(-len(header) % 512 * padded) + payload


def sigmf_meta(captures=({},), **keys):
    """Keys get "core:" in front, and one that is None is left out."""

    def core(fields):
        return {f"core:{key}": value for key, value in fields.items() if value is not None}

    first = {"sample_start": 0, "frequency": 1.4e9, "datetime": "2024-03-01T12:00:00Z"}
    document = {
        "global": core({"datatype": "ci8", "sample_rate": 1e6, "version": "1.0.0"} | keys),
        "captures": [core(one if i else first | one) for i, one in enumerate(captures)],
        "annotations": [],
    }
    return json.dumps(document).encode()


def sigmf_archive(meta, data, mode="w"):
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode=mode, format=tarfile.PAX_FORMAT) as archive:
        for name, content in [("x/x.sigmf-data", data), ("x/x.sigmf-meta", meta)]:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return result.getvalue()


def wav_chunk(name, content, size=None):
    size = len(content) if size is None else size
    return name + struct.pack("<I", size) + content + bytes(len(content) % 2)


def wav(payload, channels=2, bits=16, code=1, before=b"", after=b"", size=None, rf64=False):
    """At 1 MHz. `code` is 1 for integers and 3 for floats; other chunks lie round the samples."""
    step = channels * bits // 8
    form = wav_chunk(
        b"fmt ", struct.pack("<2H2I2H", code, channels, 10**6, step * 10**6, step, bits)
    )
    body = form + before + wav_chunk(b"data", payload, 2**32 - 1 if rf64 else size) + after
    if not rf64:
        return wav_chunk(b"RIFF", b"WAVE" + body)
    sizes = struct.pack("<3QI", len(body) + 40, len(payload), len(payload) // step, 0)
    return wav_chunk(b"RF64", b"WAVE" + wav_chunk(b"ds64", sizes) + body, 2**32 - 1)


def auxi(hertz, second=0, millisecond=0):
    """The chunk in which SDR programs keep the frequency and the start, here on 2024-03-01."""
    start = struct.pack("<8H", 2024, 3, 5, 1, 12, 0, second, millisecond)
    return wav_chunk(b"auxi", start + bytes(16) + struct.pack("<I", hertz) + bytes(128))


def npy(array):
    result = io.BytesIO()
    np.save(result, array)
    return result.getvalue()
