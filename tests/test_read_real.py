"""Real recordings, and files that the baseband package writes."""

import json

import numpy as np
import pytest
from conftest import judge
from reading import assert_same


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sample.vdif", []),
        ("sample_vlbi.vdif", []),
        ("sample_arochime.vdif", ["--rate", 390625]),
        ("sample.m5b", ["--axes", "channel=8", "--rate", "32MHz", "--near", "2014-01-01"]),
        ("sample.dada", []),
        ("sample_mkbf.dada", []),
        ("sample_puppi.raw", []),
    ],
)
def test_real_recording(read, shared_data, name, options):
    path = shared_data / "voltage" / name
    expected = json.loads(path.with_name(name + ".expected.json").read_text())
    samples = read.samples(path, *options)
    assert np.squeeze(samples).shape == tuple(n for n in expected["shape"] if n > 1)
    streams = samples.reshape(len(samples), -1).astype(complex)

    def numbers(key):
        return np.array(expected[key]) @ [1, 1j] if expected["complex"] else expected[key]

    first = numbers("first16")
    np.testing.assert_allclose(streams[:16].T[: len(first)], first, rtol=1e-6)
    np.testing.assert_allclose(streams.sum(0), numbers("sum"), rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose((abs(streams) ** 2).sum(0), expected["sum_abs2"], rtol=1e-6)

    info = read.info(path, *options)
    assert info["rate"] == pytest.approx(expected["sample_rate_hz"], rel=1e-12)
    decimals = len(expected["start_time"].partition(".")[2])
    error = np.datetime64(info["start"][:29]) - np.datetime64(expected["start_time"])
    assert abs(error / np.timedelta64(1, "s")) <= 0.5 * 10**-decimals


@pytest.mark.parametrize("name", ["sample_vegas.raw", "sample_blc.raw"])
def test_real_headers_without_data(read, shared_data, name):
    read.refuses([name, "hardly any data"], shared_data / "voltage" / name)


def compare_with_baseband(read, format_name, rng, header, options=(), read_options=None):
    """Writes 5 frames of noise, and reads them with both programs."""
    module, time = judge("baseband." + format_name), judge("astropy.time")
    path = read.ryle.folder / "recording"
    with module.open(str(path), "ws", squeeze=False, **header) as writer:
        shape = (5 * writer.samples_per_frame, *writer.sample_shape)
        data = rng.normal(size=(*shape, 2)) @ [1, 1j] * (2 if format_name in "vdif mark5b" else 40)
        writer.write(data if writer.complex_data else data.real)
    with module.open(str(path), "rs", squeeze=False, **read_options or {}) as reader:
        expected, start, rate = reader.read(), reader.start_time, reader.sample_rate
    assert_same(read.samples(path, *options), expected)
    info = read.info(path, *options)
    assert info["format"] == format_name
    assert info["rate"] == pytest.approx(rate.to_value("Hz"), rel=1e-12)
    assert abs((time.Time(info["start"]) - start).sec) < 1e-9
    return info


def random_start(rng, frames_per_second):
    seconds = int(rng.integers(0, 7e8)), int(rng.integers(frames_per_second)) / frames_per_second
    time = judge("astropy.time")
    return time.Time("2001-01-01") + time.TimeDelta(*seconds, format="sec")


@pytest.mark.parametrize("seed", range(17))
def test_vdif_from_baseband(read, seed):
    rng, hertz = np.random.default_rng(seed), judge("astropy.units").Hz
    edv, bits = [False, 0, 1, 3][seed % 4], 2 ** (seed // 4)
    channels, is_complex = 1 if edv == 3 else int(2 ** rng.integers(6)), bool(rng.integers(2))
    if seed == 16:  # ALMA's
        edv, bits, is_complex = 2, 2, False
    payload = {2: 8000, 3: 5000}.get(edv, 512)
    times = payload * 8 // (bits * channels * (1 + is_complex))
    rate = 2000 * times
    header = {"edv": edv, "bps": bits, "nchan": channels, "complex_data": is_complex}
    header |= {"nthread": int(rng.integers(1, 6)), "samples_per_frame": times}
    header |= {"sample_rate": rate * hertz, "time": random_start(rng, 2000)}
    options = [] if edv in (1, 3) else ["--rate", rate]
    compare_with_baseband(read, "vdif", rng, header, options, {"sample_rate": rate * hertz})


@pytest.mark.parametrize("seed", range(4))
def test_mark5b_from_baseband(read, seed):
    rng, hertz = np.random.default_rng(seed), judge("astropy.units").Hz
    bits, channels, start = 1 + seed % 2, int(2 ** rng.integers(5)), random_start(rng, 400)
    rate = 400 * 80000 // (bits * channels)
    shape = {"bps": bits, "nchan": channels, "sample_rate": rate * hertz}
    options = ["--type", f"i{bits}", "--axes", f"channel={channels}", "--rate", rate]
    options += ["--near", start.isot[:7] + "-01"]
    header, read_options = shape | {"time": start}, shape | {"ref_time": start}
    compare_with_baseband(read, "mark5b", rng, header, options, read_options)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("format_name", ["dada", "guppi"])
def test_dada_and_guppi_from_baseband(read, format_name, seed):
    rng, units = np.random.default_rng(seed), judge("astropy.units")
    channels, upper = [1, 2, 16, 8][seed // 2], bool(rng.integers(2))
    header = {"bps": 8, "sample_shape": (1 + seed % 2, channels), "samples_per_frame": 1024}
    header |= {"sample_rate": 2 * units.MHz, "time": random_start(rng, 1000), "sideband": upper}
    if format_name == "dada":
        header |= {"complex_data": bool(rng.integers(2))}
    else:
        header |= {"pktsize": 256, "channels_first": bool(rng.integers(2))}
    info = compare_with_baseband(read, format_name, rng, header)
    assert info["sideband"] == ("upper" if upper else "lower")
