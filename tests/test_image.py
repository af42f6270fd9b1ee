"""ryle image against a Fourier sum in NumPy, and ryle simulate against the geometry of the sky."""

import shlex

import numpy as np
import pytest
from conftest import ROOT, judge
from recordings import dada
from voltages import (
    ON_SKY,
    SITE,
    START,
    C,
    leads_by_astropy,
    noise,
    read_strictly,
    receive,
    save,
    write_antennas,
)

POSITIONS = np.random.default_rng(1).uniform(-8, 8, (16, 3)) * [1, 1, 0.1]
FREQUENCY = 150e6
TARGET = (200.0, 60.0)  # high in the sky at START


def observe(ryle, leads, *options, positions=POSITIONS):
    """Writes x.uvh5 of a source whose signal reaches the antennas `leads` seconds early."""
    write_antennas(ryle.folder, positions)
    raw, _ = save(ryle.folder / "x.raw", receive(noise(2, 4096, 1), leads, 1e6, FREQUENCY))
    facts = ("--rate", "1MHz", "--frequency", FREQUENCY, "--start", START, *ON_SKY)
    ryle("correlate", *raw, *facts, "--channels", 8, *options, "--device", "cpu", "-o", "x.uvh5")


def leads_from(east, north, positions=POSITIONS):
    return positions @ [east, north, np.sqrt(1 - east**2 - north**2)] / C


@pytest.mark.parametrize("positions", [POSITIONS, POSITIONS * [1, 1, 0]], ids=["hilly", "flat"])
def test_pixels_are_the_fourier_sum_and_the_peak_is_the_source(ryle, device, positions):
    observe(ryle, leads_from(0.4, -0.25, positions), positions=positions)
    peak = ryle.json("image", "x.uvh5", "--size", 64, "--device", device, "-o", "x.npy")["peaks"][0]
    assert (peak["l"], peak["m"]) == pytest.approx((0.4, -0.25), abs=0.003)
    assert peak["value"] == pytest.approx(2, rel=0.05)
    assert peak["azimuth"] == pytest.approx(np.degrees(np.arctan2(0.4, -0.25)), abs=0.5)

    with judge("h5py").File(ryle.folder / "x.uvh5") as file:
        cross = file["Header/ant_1_array"][()] != file["Header/ant_2_array"][()]
        uvw, values = file["Header/uvw_array"][cross], file["Data/visdata"][()][cross, :, 0]
        waves = file["Header/freq_array"][()] / C
    east, north = np.meshgrid(*[(np.arange(64) - 32) / 32] * 2)
    with np.errstate(invalid="ignore"):
        towards = np.stack([east, north, np.sqrt(1 - east**2 - north**2)], -1)
        fringes = np.exp(-2j * np.pi * (towards @ uvw.T)[..., None] * waves)
    expected = (values * fringes).real.mean((2, 3))
    np.testing.assert_allclose(np.load(ryle.folder / "x.npy"), expected, atol=2e-4)


@pytest.mark.parametrize("azimuth", [0, 12, 90, 180, 200, 270])
def test_a_transmitter_on_the_horizon_is_one_peak(ryle, azimuth):
    positions = POSITIONS[:8] * [0.3, 0.3, 0]
    towards = np.array([np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth)), 0])
    observe(ryle, positions @ towards / C, positions=positions)
    peaks = ryle.json("image", "x.uvh5", "--device", "cpu")["peaks"]
    distances = [np.hypot(peak["l"] - towards[0], peak["m"] - towards[1]) for peak in peaks]
    assert distances[0] < 0.012 and min(distances[1:]) > 0.3


@pytest.mark.parametrize("phased", [False, True])
def test_astropy_finds_the_source_in_the_fits_file(ryle, phased):
    leads = leads_by_astropy(POSITIONS, *TARGET, START, 0)[0]
    observe(ryle, leads, *(("--phase-centre", "190,52") if phased else ()))
    peak = ryle.json("image", "x.uvh5", "--size", 512, "--field", 0.5, "-o", "x.fits")["peaks"][0]
    if phased:
        assert (peak["ra"], peak["dec"]) == pytest.approx(TARGET, abs=0.05)
    with judge("astropy.io.fits").open(ryle.folder / "x.fits") as file:
        file.verify("exception")
        row, column = np.unravel_index(np.nanargmax(file[0].data), (512, 512))
        found = judge("astropy.wcs").WCS(file[0].header, fix=False).pixel_to_world(column, row)
    target = judge("astropy.coordinates").SkyCoord(*TARGET, unit="deg")
    assert found.separation(target).rad < 1 / 512  # a pixel


def test_with_an_opencl_device_the_cpu_makes_the_image(ryle, opencl):
    observe(ryle, leads_from(0.4, -0.25))
    assert ryle.json("image", "x.uvh5", *opencl) == ryle.json("image", "x.uvh5", "--device", "cpu")


def test_the_png_has_east_to_the_left_and_north_up(ryle):
    brightness = []
    for east, north in [(0.5, 0.5), (-0.5, -0.5)]:
        (ryle.folder / "x.uvh5").unlink(missing_ok=True)
        observe(ryle, leads_from(east, north))
        ryle("image", "x.uvh5", "--peaks", 0, "--force", "-o", "x.png")
        with judge("PIL.Image").open(ryle.folder / "x.png") as picture:
            brightness.append(np.asarray(picture.convert("L"), float))
    change = brightness[0] - brightness[1]
    bright, dark = (np.argwhere(side > 0.9 * side.max()).mean(0) for side in (change, -change))
    assert np.all(bright < dark - 50)


def test_text_from_a_header_stays_text_in_fits(ryle):
    fits = judge("astropy.io.fits")
    write_antennas(ryle.folder, POSITIONS[:2])
    samples = np.random.default_rng(3).bytes(4096)
    (ryle.folder / "x.dada").write_bytes(
        dada(samples, NANT=2, ORDER="TAPF", TELESCOPE="It's\x1b[2J/&=\xe9")
    )
    ryle("correlate", "x.dada", *ON_SKY, "--device", "cpu", "-o", "x.uvh5")
    ryle("image", "x.uvh5", "-o", "x.fits")
    with fits.open(ryle.folder / "x.fits") as file:
        file.verify("exception")
        name = file[0].header["TELESCOP"]
    assert name.startswith("It's") and "[2J/&=" in name and name.isprintable()


def test_a_file_that_pyuvdata_phased_and_compressed(ryle):
    observe(ryle, leads_by_astropy(POSITIONS, *TARGET, START, 0)[0])
    data = read_strictly(ryle.folder / "x.uvh5")
    data.phase(lon=np.radians(190), lat=np.radians(52), cat_name="beside")
    data.write_uvh5(ryle.folder / "theirs.uvh5")
    peak = ryle.json("image", "theirs.uvh5", "--field", 0.5)["peaks"][0]
    assert (peak["ra"], peak["dec"]) == pytest.approx(TARGET, abs=0.05)


@pytest.mark.parametrize(
    ("options", "words", "status"),
    [
        ("x.raw", "x.raw", 1),
        ("cut.uvh5", "cut.uvh5", 1),
        ("x.uvh5 --size 9000", "8192", 2),
        ("x.uvh5 --select-channels 4:9", "channels", 2),
        ("x.uvh5 --pol yy", "polarisation", 2),
    ],
)
def test_mistakes_are_named(ryle, options, words, status):
    observe(ryle, leads_from(0, 0))
    (ryle.folder / "cut.uvh5").write_bytes((ryle.folder / "x.uvh5").read_bytes()[:5000])
    stderr = ryle("image", *options.split(), "-o", "x.png", status=status).stderr
    assert words in stderr and stderr.count("\n") == 1
    assert not (ryle.folder / "x.png").exists()


@pytest.mark.parametrize("sideband", ["upper", "lower"])
@pytest.mark.parametrize("sidereal", [False, True])
def test_simulated_voltages_have_the_phases_of_the_geometry(ryle, sideband, sidereal):
    write_antennas(ryle.folder, POSITIONS)
    source = ("--source-radec", "200,60") if sidereal else ("--source", "0.4,-0.25")
    leads = (
        leads_by_astropy(POSITIONS, *TARGET, START, 0)[0] if sidereal else leads_from(0.4, -0.25)
    )
    band = ("--rate", "100kHz", "--frequency", FREQUENCY, "--sideband", sideband, "--start", START)
    ryle("simulate", *source, *band, *ON_SKY, "--noise", 0, "--type", "cf32", "-o", "x.npy")
    x = np.load(ryle.folder / "x.npy")[:, :, 0, 0]
    products = (x * x[:, :1].conj()).mean(0)
    expected = np.exp(2j * np.pi * FREQUENCY * (leads - leads[0]))
    assert products[0].real == pytest.approx(1, rel=0.05)
    expected = expected.conj() if sideband == "lower" else expected
    np.testing.assert_allclose(products / products[0], expected, atol=0.005)


def test_the_printed_command_leads_to_the_sources(ryle):
    sky = ("--source", "0.3,0.2", "--source", "-0.5,0.1,0.5", "--site", ",".join(map(str, SITE)))
    made = ryle.json("simulate", *sky, "--type", "i2", "--write-antennas", "a.csv", "-o", "x.vdif")
    ryle(*shlex.split(made["correlate"])[1:])
    peaks = ryle.json("image", "visibilities.uvh5")["peaks"][:2]
    found = [(peak["l"], peak["m"]) for peak in peaks]
    np.testing.assert_allclose(found, [(0.3, 0.2), (-0.5, 0.1)], atol=0.015)


def test_the_demo_finds_its_three_sources(ryle, monkeypatch):
    monkeypatch.setenv("RYLE", str(ryle.path))
    monkeypatch.setattr(ryle, "path", ROOT / "scripts" / "demo")
    printed = ryle(ryle.folder).stdout
    rows = printed.partition("elevation\n")[2].splitlines()[:3]
    found = [[float(word) for word in row.split()[1:3]] for row in rows]
    np.testing.assert_allclose(found, [(0.3, 0.2), (-0.5, 0.1), (0.1, -0.6)], atol=0.005)
    assert (ryle.folder / "sky.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_drift_scan_is_sharp_on_the_sky_or_on_the_ground(ryle):
    seconds = np.arange(7200) + 0.5
    knots = np.linspace(0, 7200, 13)
    fit = np.polyfit(knots / 7200, leads_by_astropy(POSITIONS, *TARGET, START, knots), 5)
    leads = np.vander(seconds / 7200, 6) @ fit
    star = noise(3, 7200, 1) * np.exp(2j * np.pi * FREQUENCY * leads)
    mast = noise(4, 7200, 1) * np.exp(2j * np.pi * FREQUENCY * leads_from(-0.5, -0.6))
    write_antennas(ryle.folder, POSITIONS)
    facts = ("--rate", 1, "--frequency", FREQUENCY, "--start", START, *ON_SKY, "--integrate", 60)
    halfway = leads_by_astropy(C * np.eye(3)[:2], *TARGET, START, 3600)[0]
    for x, options, place in [(star, (), halfway), (mast, ("--ground",), (-0.5, -0.6))]:
        raw, _ = save(ryle.folder / "x.raw", x[..., None, None])
        ryle("correlate", *raw, *facts, "-o", "x.uvh5", "--force")
        peak = ryle.json("image", "x.uvh5", "--size", 96, *options)["peaks"][0]
        assert (peak["l"], peak["m"]) == pytest.approx(tuple(place), abs=0.004)
        assert peak["value"] == pytest.approx(np.mean(abs(x) ** 2), rel=0.03)
