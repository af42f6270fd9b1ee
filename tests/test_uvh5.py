"""UVH5 files and tracking, as pyuvdata and astropy judge them."""

import os

import numpy as np
import pytest
from conftest import judge
from voltages import (
    ON_SKY,
    START,
    correlate,
    correlated,
    earth_orientation,
    integrate,
    leads_by_astropy,
    noise,
    norms,
    read_strictly,
    receive,
    save,
    write_antennas,
)

RA, DEC = 170.0, 20.0  # 38 degrees from the zenith
POSITIONS = np.array([[0, 0, 0], [31, 12, 0.5], [-17, 40, -1], [8, -25, 2]])
LONG = np.array([[0, 0, 0], [48e3, 14e3, -196], [-10e3, 49e3, -190]])
FACTS = ("--rate", "4MHz", "--frequency", "150MHz", "--start", START, *ON_SKY)


def observe(ryle, *options):
    ryle("correlate", *options, "-o", "out.uvh5", "--force")
    return read_strictly(ryle.folder / "out.uvh5")


def test_pyuvdata_reads_tart(ryle, shared_data):
    folder = shared_data / "tart"
    options = """--type i1 --msb-first --offset 6176 --axes receiver=24,time=1048576
        --rate 16.368MHz --frequency 1575.42MHz --start 2026-06-12T11:20:40
        --site=-18.8971446,47.5551677,1280 --channels 128"""
    tables = ("--antennas", folder / "antennas.csv", "--gains", folder / "gains.csv")
    data = observe(ryle, folder / "mg-tana-raw.hdf", *options.split(), *tables)
    assert data.data_array.shape == (300, 128, 1) and np.all(data.nsample_array == 1)
    assert data.freq_array[64] == pytest.approx(1575.42e6, abs=1e-3)
    table = np.loadtxt(folder / "antennas.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    np.testing.assert_allclose(data.telescope.get_enu_antpos(), table, atol=1e-6)
    assert ryle("--version").stdout.split()[1] in data.history and "--channels 128" in data.history


@pytest.mark.parametrize("sideband", ["upper", "lower"])
@pytest.mark.parametrize("kind", ["complex", "real"])
@pytest.mark.parametrize("phased_by", ["pyuvdata", "ryle"])
def test_phases_are_flat_towards_a_polarised_source(ryle, sideband, kind, phased_by):
    write_antennas(ryle.folder, POSITIONS)
    lower, turn = sideband == "lower", np.exp(0.7j)  # by which y leads x on the sky
    signal = noise(1, 2**15, 1, real=kind == "real")
    leads = leads_by_astropy(POSITIONS, RA, DEC, START, 0.004)[0]
    x = receive(signal, leads, 4e6, 150e6, lower)
    y = receive(signal, leads + np.angle(turn) / (2 * np.pi * 150e6), 4e6, 150e6, lower)
    raw, _ = save(ryle.folder / "x", np.concatenate([x, 0.5 * y], 2))
    options = (*raw, *FACTS, "--sideband", sideband, "--channels", 16, "--integrate", "3ms")

    if phased_by == "ryle":
        data = observe(ryle, *options, f"--phase-centre={RA},{DEC}", *earth_orientation(START))
    else:
        data = observe(ryle, *options)
        assert np.std(np.angle(data.data_array[..., 0])) > 1
        data.phase(ra=np.radians(RA), dec=np.radians(DEC), cat_name="source")

    # The edge channels of each kind of input hold two frequencies at once.
    inner = data.data_array[:, 1:-1]
    assert data.get_pols() == ["xx", "yy", "xy", "yx"]
    expected = np.array([1, 0.25, 0.5 * turn, 0.5 / turn])
    assert np.degrees(np.max(np.abs(np.angle(inner / expected)))) < 2
    ratios = abs(inner / inner[..., :1])
    np.testing.assert_allclose(ratios, np.broadcast_to(abs(expected), ratios.shape), rtol=0.01)


@pytest.mark.parametrize("channels", [(), ("--channels", 4)])
@pytest.mark.parametrize("sideband", ["upper", "lower"])
def test_phases_are_flat_for_channelised_input(ryle, sideband, channels):
    write_antennas(ryle.folder, POSITIONS)
    leads = leads_by_astropy(POSITIONS, RA, DEC, START, 0.004)[0]
    lower = sideband == "lower"
    centres = 150e6 + (np.arange(6) - 2.5) * (-2e5 if lower else 2e5)
    x = [receive(noise(k, 4096, 1), leads, 2e5, f, lower) for k, f in enumerate(centres)]
    raw, _ = save(ryle.folder / "x", np.concatenate(x, 3))
    data = observe(ryle, *raw, *FACTS, "--rate", 2e5, "--sideband", sideband, *channels)
    data.phase(ra=np.radians(RA), dec=np.radians(DEC), cat_name="source")
    inner = np.arange(data.Nfreqs) % 4 > 0 if channels else ...
    assert np.degrees(np.max(np.abs(np.angle(data.data_array[:, inner, 0])))) < 1


def test_times_are_midpoints_and_the_last_integration_is_kept(ryle):
    write_antennas(ryle.folder, POSITIONS[:3])
    raw, _ = save(ryle.folder / "x", correlated(2, 8 * (250 + 15)))
    data = observe(ryle, *raw, *FACTS, "--rate", 800, "--channels", 8, "--average", 2)
    seconds = (np.unique(data.time_array) - judge("astropy.time").Time(START).jd) * 86400
    first_spectrum = (16 * 8 - 1) / 2 / 800
    np.testing.assert_allclose(seconds, first_spectrum + np.array([0.495, 1.495, 2.245]), atol=5e-5)
    np.testing.assert_array_equal(data.integration_time, 1)
    np.testing.assert_array_equal(data.nsample_array[::6, 0, 0], [1, 1, 0.5])
    np.testing.assert_allclose(data.freq_array - 150e6, [-350, -150, 50, 250], atol=1e-6)
    np.testing.assert_array_equal(data.channel_width, 200)


def test_times_start_where_the_delayed_inputs_overlap(ryle):
    write_antennas(ryle.folder, POSITIONS[:3], [0, -1, 0.5])
    raw, _ = save(ryle.folder / "x", correlated(2, 350))
    data = observe(ryle, *raw, *FACTS, "--rate", 100, "--block", 32)
    seconds = (np.unique(data.time_array) - judge("astropy.time").Time(START).jd) * 86400
    np.testing.assert_allclose(seconds, [1.495, 2.495], atol=5e-5)
    np.testing.assert_array_equal(data.nsample_array, 1)


@pytest.mark.parametrize("feeds", ["rl", "yx"])
def test_values_are_conjugated_means_under_the_feeds_names(ryle, feeds):
    write_antennas(ryle.folder, POSITIONS[:3])
    raw, x = save(ryle.folder / "x", correlated(3, 1000, channels=2))
    names = ("--feeds", feeds, "--telescope", "Töne & Co", "--target", os.fsdecode(b"M\xe987"))
    data = observe(ryle, *raw, *FACTS, *names)
    assert data.telescope.name == "Töne & Co"
    assert data.phase_center_catalog[0]["cat_name"] == "M?87"
    for p, q in np.ndindex(2, 2):
        expected = integrate(x)[0, :, 4, p, q].conj() / 1000
        np.testing.assert_allclose(data.get_data(2, 3, feeds[p] + feeds[q])[0], expected, atol=1e-5)


def test_the_feeds_are_the_recordings_by_default(ryle):
    ryle("simulate", "--receivers", 3, "--pols", 2, "--write-antennas", "a.csv", "-o", "x.dada")
    recording = ryle.folder / "x.dada"
    recording.write_bytes(recording.read_bytes().replace(b"# end of header", b"BASIS Circular ", 1))
    ryle("correlate", "x.dada", "--antennas", "a.csv", "--site", "52,0,0", "-o", "v.uvh5")
    data = judge("pyuvdata").UVData.from_file(ryle.folder / "v.uvh5")
    assert data.get_pols() == ["rr", "ll", "rl", "lr"] and data.extra_keywords == {"FEEDS": "lr"}


def test_rows_span_many_chunks(ryle):
    write_antennas(ryle.folder, POSITIONS)
    raw, x = save(ryle.folder / "x", 20 * correlated(4, 600, 4, 2, 600), "i8")
    data = observe(ryle, *raw, *FACTS, "--rate", 1000, "--integrate", "20ms")
    expected = integrate(x, 20)[:, :, 7, 0, 1].conj() / 20
    np.testing.assert_allclose(data.get_data(2, 4, "xy"), expected, rtol=1e-6)


def moving_source(start, rate, times):
    """A source as the long baselines record it while the Earth turns."""
    seconds = np.arange(times) / rate
    knots = np.linspace(0, seconds[-1], 9)
    fit = np.polynomial.chebyshev.chebfit(
        2 * knots / knots[-1] - 1, leads_by_astropy(LONG, RA, DEC, start, knots), 6
    )
    leads = np.polynomial.chebyshev.chebval(2 * seconds / knots[-1] - 1, fit).T
    baseband = np.fft.fftfreq(times, 1 / rate)[:, None]
    spectra = noise(5, times, 1) * np.exp(2j * np.pi * baseband * leads.mean(0))
    slope = np.fft.ifft(2j * np.pi * baseband * spectra, axis=0)
    envelope = np.fft.ifft(spectra, axis=0) + (leads - leads.mean(0)) * slope
    return (envelope * np.exp(2j * np.pi * 150e6 * leads))[..., None, None]


@pytest.mark.parametrize(
    ("minute", "rate", "times"),
    [(0, 1e6, 2**17), (20, 1e6, 2**17), (40, 8e6, 2**17), (59, 1e6, 2**17), (0, 64, 3600 * 64)],
)
def test_a_source_stays_coherent_on_50_km_baselines(ryle, minute, rate, times):
    start = f"2024-03-01T02:{minute:02}:00"
    write_antennas(ryle.folder, LONG)
    raw, _ = save(ryle.folder / "x", moving_source(start, rate, times))
    facts = (*FACTS, "--rate", rate, "--start", start, f"--phase-centre={RA},{DEC}")
    channels = 32 if rate > 1000 else 2
    bank = ("--channels", channels, "--taps", 16 if rate > 1000 else 2)
    options = (*raw, *facts, *bank, "--integrate", times / rate / 4, *earth_orientation(start))
    sums = correlate(ryle, *options)[:, 1:]  # channel 0 holds both edges of the band
    coherence = sums / norms(sums)
    assert abs(coherence).min() > 0.99
    assert np.degrees(abs(np.angle(coherence))).max() < 2

    data = observe(ryle, *options)
    ours = data.uvw_array.copy()
    data.set_uvws_from_antenna_positions(update_vis=True)
    np.testing.assert_allclose(ours, data.uvw_array, atol=0.2)


@pytest.mark.parametrize(
    ("feeds", "angles"),
    [("yx", [[45, 135], [90, 0], [0, 90]]), ("lr", [[45, 45], [90, 0], [0, 0]])],
)
def test_mounts_diameters_and_feed_angles_come_from_the_table(ryle, feeds, angles):
    (ryle.folder / "antennas.csv").write_text(
        "name,east,north,up,Mount,Diameter (m),feed_angle,feed_angle_y\n"
        "a,0,0,0,ALT-AZ,25,45,\nb,9,0,0,Equatorial,20 ft,90,0\nc,0,9,0,tripod,,,\n"
    )
    raw, _ = save(ryle.folder / "x", correlated(1, 4000))
    said = ryle("correlate", *raw, *FACTS, "--feeds", feeds, "-o", "out.uvh5").stderr
    assert 'line 4: the mount "tripod" counts as unknown' in said
    telescope = read_strictly(ryle.folder / "out.uvh5").telescope
    assert list(telescope.antenna_numbers) == [1, 2, 3]
    assert list(telescope.mount_type) == ["alt-az", "equatorial", "other"]
    np.testing.assert_allclose(telescope.antenna_diameters, [25, 6.096, 0])
    assert telescope.feed_array.tolist() == [list(feeds[::-1])] * 3
    np.testing.assert_allclose(np.degrees(telescope.feed_angle), angles)


def test_a_casa_table_gives_its_diameters_and_mounts(ryle):
    rows = "0 0 0 13.5 m0 ALT-AZ\n9 0 0 15 m1 ALT-AZ\n0 9 0 12 m2 X-Y\n"
    (ryle.folder / "antennas.csv").write_text("# coordsys=LOC\n" + rows)
    raw, _ = save(ryle.folder / "x", correlated(1, 4000))
    telescope = observe(ryle, *raw, *FACTS).telescope
    assert list(telescope.antenna_names) == ["m0", "m1", "m2"]
    assert list(telescope.mount_type) == ["alt-az", "alt-az", "x-y"]
    assert list(telescope.antenna_diameters) == [13.5, 15, 12]
