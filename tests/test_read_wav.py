"""WAV and RF64, as SDR programs write them, and formats that are only named."""

import bz2
import gzip
import lzma
import wave

import numpy as np
import pytest
from conftest import judge
from reading import assert_same
from recordings import auxi, dada, interleave, noise, wav, wav_chunk

SAMPLES = noise(9, (3000,))
PAYLOAD = interleave(SAMPLES, "<i2")


@pytest.mark.parametrize(
    ("dtype", "bias"), [("u1", 128), ("i2", 0), ("i4", 0), ("f4", 0), ("f8", 0)]
)
def test_what_scipy_writes(read, dtype, bias):
    pairs = np.stack([SAMPLES.real, SAMPLES.imag], -1) + bias
    judge("scipy.io.wavfile").write(read.ryle.folder / "x", 2400000, pairs.astype(dtype))
    content = (read.ryle.folder / "x").read_bytes()
    expected = SAMPLES + (0.5 + 0.5j if bias else 0)
    read.check(expected, content, format="wav", rate=2.4e6, leftover_bytes=0)


def test_24_bits_in_four_channels_and_real_receivers(read):
    values = np.random.default_rng(1).integers(-(2**23), 2**23, (500, 4))
    with wave.open(str(read.ryle.folder / "x"), "wb") as file:
        file.setparams((4, 3, 96000, 0, "NONE", ""))
        file.writeframes(values.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes())
    content = (read.ryle.folder / "x").read_bytes()
    read.check(values[:, ::2] + 1j * values[:, 1::2], content, receivers=2)
    read.check(values, content, "--type", "f32", receivers=4)
    read.check(values[:, ::2] + 1j * values[:, 1::2], content, "--axes", "pol=2", receivers=1)
    read.refuses(["4 channels"], "recording", "--type", "ci16")
    read.check(SAMPLES.real[:2999], wav(interleave(SAMPLES.real[:2999], "<i2"), 1))


XML = '<?xml version="1.0"?><Definition RadioCenterFreq="1420405752" UTCSeconds="1709294402"/>'


@pytest.mark.parametrize("rf64", [False, True])
@pytest.mark.parametrize(
    "chunk", [auxi(1420405752, 2), wav_chunk(b"auxi", XML.encode("utf-16-le"))], ids=["", "xml"]
)
def test_the_frequency_and_the_start_come_from_auxi(read, chunk, rf64):
    content = wav(PAYLOAD, before=chunk, after=wav_chunk(b"note", b"odd"), rf64=rf64)
    facts = {"frequency": 1420405752, "start": "2024-03-01T12:00:02", "leftover_bytes": 0}
    read.check(SAMPLES, content, **facts)
    read.check(SAMPLES, content, "--type", "ci16")


@pytest.mark.parametrize("size", [0, 400, 2**31 - 1, 2**32 - 1])
def test_a_size_that_was_never_set_or_has_overflowed(read, size):
    read.check(SAMPLES, wav(PAYLOAD, size=size), leftover_bytes=0)


def test_cut_short_or_followed_by_junk(read):
    read.check(SAMPLES[:-1], wav(PAYLOAD)[:-3])
    read.check(SAMPLES, wav(PAYLOAD) + b"\xff" * 50, leftover_bytes=50)
    read.refuses(["WAV header"], read.file("x", wav(PAYLOAD)[:30]))
    read.refuses(["U-Law"], read.file("x", wav(PAYLOAD, bits=8, code=7)))


def test_a_run_has_a_gap_only_where_its_dates_are_seconds_apart(read):
    first, second, late, tuned = (
        read.file(str(i), wav(PAYLOAD, before=auxi(*facts)))
        for i, facts in enumerate([(10**8, 0), (10**8, 0, 40), (10**8, 3, 40), (10**9, 1)])
    )
    assert_same(read.samples(first, second), np.tile(SAMPLES, 2))
    assert read.info(first, second, late)["times"] == 3006000
    read.refuses(["order of time"], late, first)
    read.refuses(["frequency changes"], first, tuned)
    read.refuses(["differ"], first, read.file("mono", wav(PAYLOAD, 1)))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (gzip.compress(dada(PAYLOAD)), "gzip"),
        (bz2.compress(PAYLOAD), "bzip2"),
        (lzma.compress(PAYLOAD), "xz"),
        (b"\x66\x66\xed\xfe" + PAYLOAD, "Mark 6"),
        (b"\xde\xc0\xde\x5c" + PAYLOAD, "LWA"),
        (b"MATLAB 5.0 MAT-file" + PAYLOAD, "MATLAB"),
        (b"fLaC" + PAYLOAD, "FLAC"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_known_format_is_named_and_never_taken_for_raw_samples(read, content, name):
    for options in [[], ["--type", "cu8"]]:
        read.refuses([name], read.file("x.vdif", content), *options)
        assert "raw samples" not in read.warnings
    assert read.info("x.vdif", "--format", "raw", "--type", "u8")["times"] == len(content)
