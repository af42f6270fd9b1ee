"""`ryle simulate` in VDIF, DADA and GUPPI RAW, as `baseband` and our own commands read it."""

import shlex

import numpy as np
import pytest
from conftest import judge
from recordings import dada

START = "2016-12-31T23:59:60.999"  # in a leap second, and just before a new epoch of VDIF
SIGNAL = ["--source", "0.3,-0.2,2,0.5,0.4,0.3", "--seed", 5, "--samples", 4000, "--rate", "2MHz"]
BYTES = np.arange(-128, 128)
VDIF_LEVELS = {  # the values that are stored, and what baseband divides them by
    1: (np.array([-1.0, 1.0]), 1),
    2: (np.array([-3.316505, -1, 1, 3.316505]), 1),
    4: (np.arange(-8, 8), 2.95),
    8: (np.arange(256) - 127.5, 35.5),
}


def simulate(ryle, name, sample_type, *options):
    """Writes a recording, and gives its signal before any rounding: [time][receiver][pol][chan]."""
    common = ["simulate", *SIGNAL, "--start", START, *options]
    ryle(*common, "--type", sample_type, "-o", name)
    ryle(*common, "--type", "cf32" if sample_type[0] == "c" else "f32", "-o", "exact.npy")
    return np.load(ryle.folder / "exact.npy")


def assert_nearest(samples, exact, levels):
    """Each part of each sample is as near to the exact one as any level is."""
    assert samples.shape == exact.shape
    stored, wanted = (
        np.array([x.real, x.imag] if np.iscomplexobj(x) else x) for x in (samples, exact)
    )
    nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, wanted)]
    np.testing.assert_allclose(abs(stored - wanted), abs(nearest - wanted), atol=1e-4)


def read_with_baseband(path, kind, rate=2e6, **options):
    with judge(f"baseband.{kind}").open(path, "rs", squeeze=False, **options) as stream:
        start = judge("astropy.time").Time(START, scale="utc")
        assert abs((stream.start_time - start).sec) < 1e-9
        assert stream.sample_rate.to_value("Hz") == pytest.approx(rate, rel=1e-15)
        return stream.read(), stream.header0


@pytest.mark.parametrize(
    ("sample_type", "pols", "channels"),
    [("i1", 1, 4), ("i2", 2, 8), ("ci2", 1, 2), ("ci4", 2, 1), ("i8", 1, 1), ("ci8", 2, 4)],
)
def test_baseband_reads_vdif(ryle, sample_type, pols, channels):
    levels, divisor = VDIF_LEVELS[int(sample_type[-1])]
    shape = ["--receivers", 3, "--pols", pols, "--input-channels", channels]
    exact = simulate(ryle, "x.vdif", sample_type, *shape, "--rms", levels.max() / 2)
    samples, _ = read_with_baseband(ryle.folder / "x.vdif", "vdif")
    assert_nearest(samples * divisor, exact.reshape(4000, 3, pols * channels), levels)


def test_vdif_of_a_rate_that_no_header_holds(ryle):
    options = ["--receivers", 1, "--rate", 390625, "--samples", 1000, "--input-channels", 4]
    assert "cannot state this rate" in ryle("simulate", *options, "-o", "x.vdif").stderr
    rate = 390625 * judge("astropy.units").Hz
    with judge("baseband.vdif").open(ryle.folder / "x.vdif", "rs", sample_rate=rate) as stream:
        assert stream.read().shape == (1000, 4)
        assert stream.stop_time.isot == "2026-01-01T00:00:00.002560000"


@pytest.mark.parametrize(
    ("sample_type", "receivers", "pols", "channels"),
    [("ci8", 1, 2, 5), ("i8", 1, 1, 1), ("ci8", 3, 2, 2)],
)
def test_baseband_reads_dada(ryle, sample_type, receivers, pols, channels):
    shape = ["--receivers", receivers, "--pols", pols, "--input-channels", channels]
    exact = simulate(ryle, "x.dada", sample_type, *shape, "--rms", 50, "--sideband", "lower")
    samples, header = read_with_baseband(ryle.folder / "x.dada", "dada")
    # baseband ignores NANT, so that receivers follow each other along its time axis.
    assert_nearest(samples, exact.reshape(-1, pols, channels), BYTES)
    assert (header["FREQ"], header["BW"]) == (150, -channels * (2 if sample_type == "ci8" else 1))


@pytest.mark.parametrize("sample_type", ["ci8", "i8"])
def test_dada_for_dspsr_has_the_polarisations_of_a_channel_together(ryle, read, sample_type):
    options = ["--receivers", 3, "--pols", 2, "--input-channels", 5, "--type", sample_type, *SIGNAL]
    for name in ("dada", "dspsr"):
        ryle("simulate", *options, "--output-format", name, "-o", name)
    plain, paired = (np.fromfile(ryle.folder / x, "i1", offset=4096) for x in ("dada", "dspsr"))
    np.testing.assert_array_equal(plain.reshape(4000, 3, 2, 5, -1).swapaxes(2, 3).ravel(), paired)
    np.testing.assert_array_equal(read.samples("dspsr"), read.samples("dada"))


@pytest.mark.parametrize(("receivers", "pols", "channels"), [(1, 2, 4), (3, 1, 1), (24, 2, 16)])
def test_baseband_reads_guppi(ryle, receivers, pols, channels):
    shape = ["--receivers", receivers, "--pols", pols, "--input-channels", channels]
    exact = simulate(ryle, "x.0000.raw", "ci8", *shape, "--rms", 50)
    samples, header = read_with_baseband(ryle.folder / "x.0000.raw", "guppi")
    assert_nearest(samples, exact.transpose(0, 2, 1, 3).reshape(4000, pols, -1), BYTES)
    assert (header["OBSFREQ"], header["OBSBW"], header["NANTS"]) == (150, 2 * channels, receivers)


@pytest.mark.parametrize(("receivers", "backend"), [(1, "RUPPI"), (2, "RYLE")])
def test_guppi_has_what_dspsr_needs_and_lets_it_unpack_only_what_it_can(read, receivers, backend):
    keys = {"SOURCE": "Barnard's\xe9", "TELESCOPE": "PKS", "RA": "06:30:00", "DEC": "-00:30:00"}
    keys |= {"BASIS": "Circular", "RCVR_HAND": -1, "NANT": receivers, "ORDER": "TAPF"}
    read.run("convert", read.file("x", dada(bytes(6400), **keys)), "-o", "x.guppi")
    content = (read.ryle.folder / "x.guppi").read_bytes()
    header = judge("astropy.io.fits").Header.fromstring(content.partition(b"END".ljust(80))[0])
    named = [header[key] for key in ("BACKEND", "TELESCOP", "SRC_NAME", "FD_POLN", "FRONTEND")]
    assert named == [backend, "PKS", "Barnard's?", "CIRC", "unknown"]
    assert content.count(b"BLOCSIZE") == (2 if backend == "RUPPI" else 1)
    info = read.info("x.guppi")
    assert (info["ra"], info["dec"], info["feeds"]) == pytest.approx((97.5, -0.5, "rl"))


@pytest.mark.parametrize(("name", "scale"), [("x.vdif", 35.5), ("x.dada", 1), ("x.guppi", 1)])
def test_the_printed_command_finds_the_same_visibilities_in_each_format(ryle, device, name, scale):
    options = ["--receivers", 3, "--pols", 2, "--input-channels", 4, "--rms", 20]
    x = simulate(ryle, name, "ci8", *options).astype(np.complex128)
    printed = ryle.json("simulate", *SIGNAL, "--start", START, *options, "--force", "-o", name)
    ryle(*shlex.split(printed["correlate"])[1:], "--device", device)
    hi, lo = np.tril_indices(3)
    expected = np.einsum("tbpc,tbqc->cbpq", x[:, lo], x[:, hi].conj())
    # Rounding adds 1/12 to each part's power of 400, and noise of 2e-4 to a sum of 4000 products.
    error = np.load(ryle.folder / "visibilities.npy")[0] * scale**2 - expected
    assert np.abs(error).max() < 2e-3 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("options", "suits"),
    [
        ("--type cf32", True),
        ("--input-channels 4", False),
        ("--input-channels 4 --output-format dspsr", True),
    ],
)
def test_dada_has_the_keys_that_dspsr_needs_only_in_its_order(ryle, options, suits):
    ryle(
        "simulate", "--receivers", 1, "--pols", 2, "--samples", 16, *options.split(), "-o", "x.dada"
    )
    text = (ryle.folder / "x.dada").read_bytes()[:4096].split(b"#")[0].decode()
    header = dict(line.split() for line in text.splitlines())
    needed = "TELESCOPE SOURCE FREQ BW NPOL NBIT TSAMP UTC_START OBS_OFFSET"
    assert (header.keys() >= set(needed.split())) == suits
    assert (header["INSTRUMENT"] == "dspsr") == (header["NBIT"] == "32")
