"""What ryle.plot draws of the command's files lies where the input put it."""

import importlib

import numpy as np
import pytest
from conftest import Ryle, judge, python_package

judge("matplotlib").use("agg")
plot = python_package().plot
LEADS = np.array([0, 30, -100])  # degrees


@pytest.fixture(autouse=True)
def close_figures():
    yield
    judge("matplotlib.pyplot").close("all")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A tone at 100.25 MHz that starts after 16 of 32 ms; a source; a pulsar at 0.3 turns."""
    judge("h5py"), judge("astropy")
    folder = tmp_path_factory.mktemp("plot")
    ryle, rng, time = Ryle(folder), np.random.default_rng(1), np.arange(32_000)
    noise = rng.normal(size=(len(time), 2)) @ [1, 1j]
    signal = noise + 9 * np.exp(0.5j * np.pi * time) * (time >= 16_000)
    np.save(folder / "tone.npy", signal[:, None] * np.exp(1j * np.radians(LEADS)))
    np.save(folder / "pulses.npy", noise * (1 + 9 * (abs(time % 2000 - 600) < 30)))
    (folder / "a.csv").write_text("name,east,north,up\nA,0,0,0\n$B$,5,0,0\n_C,0,5,0\n")
    facts = ["--rate", "1MHz", "--frequency", "100MHz", "--start", "2026-01-01", "--device", "cpu"]
    tone = ["tone.npy", "--axes", "time,receiver", *facts, "--channels", 8, "--integrate", "4ms"]
    tone += ["--antennas", "a.csv", "--site", "52,0,0"]
    pulses = ["pulses.npy", "--axes", "time", *facts, "--dm", 0]
    for name in ["v.uvh5", "v.npy"]:
        ryle("correlate", *tone, "-o", name)
    for name in ["b.fil", "b.npy"]:
        ryle("beamform", *tone, "-o", name)
    ryle("dedisperse", *pulses, "--channels", 4, "-o", "search.fits")
    for name in ["p.fits", "p.npy"]:
        ryle("fold", *pulses, "--period", "2ms", "--bins", 32, "--no-png", "-o", name)
    ryle(
        "simulate",
        "--source",
        "0.3,-0.5",
        "--duration",
        "2ms",
        "--write-antennas",
        "s.csv",
        "-o",
        "s.dada",
    )
    ryle(
        "correlate",
        "s.dada",
        "--antennas",
        "s.csv",
        "--site",
        "52,0,0",
        "--device",
        "cpu",
        "-o",
        "s.uvh5",
    )
    for name in ["i.fits", "i.npy"]:
        ryle("image", "s.uvh5", "--device", "cpu", "-o", name)
    return folder


def drawn(figure):
    figure.canvas.draw()
    axes = figure.axes[0]
    assert axes.get_xlabel()
    assert axes.get_ylabel()
    return axes


def peak_of_line(axes):
    across, up = axes.lines[0].get_data()
    return across[np.nanargmax(up)]


def pixels(axes):
    """The values of a shaded picture, with each one's coordinates."""
    values = axes.images[0].get_array()
    left, right, bottom, top = axes.images[0].get_extent()
    rows, columns = np.indices(values.shape) + 0.5
    across = left + (right - left) * columns / values.shape[1]
    return values, across, bottom + (top - bottom) * rows / values.shape[0]


@pytest.mark.parametrize(
    ("name", "frequency", "onset"),
    [("v.uvh5", 100.25, 0.016), ("b.fil", 100.25, 0.016), ("v.npy", 6, 4), ("b.npy", 6, 4)],
)
def test_spectra_and_waterfalls_show_a_tone(files, name, frequency, onset):
    assert peak_of_line(drawn(plot.spectrum(files / name))) == pytest.approx(frequency)
    values, across, up = pixels(drawn(plot.waterfall(files / name)))
    bright = values > values.max() - 3
    np.testing.assert_allclose(across[bright], frequency)
    assert up[bright].min() - up.min() == pytest.approx(onset)


@pytest.mark.parametrize("name", ["v.uvh5", "v.npy"])
def test_few_antennas_get_a_spectrum_each(files, name):
    axes = drawn(plot.spectrum(files / name))
    assert len(axes.lines) == len(axes.get_legend().get_texts()) == 3
    sums = np.load(files / "v.npy")[:, :, 2, 0, 0].real
    shape = axes.lines[1].get_ydata() - 10 * np.log10(sums.mean(axis=0))
    assert np.ptp(shape) < 0.2
    assert len(drawn(plot.spectrum(files / "s.uvh5")).lines) == 1


def test_one_integration_spans_its_own_time(files):
    assert drawn(plot.waterfall(files / "s.uvh5")).get_ylim() == pytest.approx((0, 0.002))


def test_a_long_waterfall_is_averaged(files):
    values, _, up = pixels(drawn(plot.waterfall(files / "search.fits")))
    assert 1024 < len(values) <= 2048
    assert up.max() == pytest.approx(0.032, rel=0.1)
    assert (values.mean(axis=1) > np.ma.median(values) + 12).mean() == pytest.approx(0.03, abs=0.01)


@pytest.mark.parametrize(("name", "reference"), [("v.uvh5", "$B$"), ("v.npy", "1")])
def test_phases_are_leads_over_the_reference(files, name, reference):
    axes = drawn(plot.phases(files / name, reference=reference))
    got = [line.get_ydata() for line in axes.lines]
    np.testing.assert_allclose(got, np.repeat([[-30], [-130]], 8, axis=1), atol=0.1)
    assert len(axes.get_legend().get_texts()) == 2


def test_many_antennas_phases_are_shaded(files):
    assert pixels(drawn(plot.phases(files / "s.uvh5")))[0].count() == 23


def test_an_image_has_east_to_the_left(files):
    axes = drawn(plot.image(files / "i.fits"))
    values, east, north = pixels(axes)
    peak = values.argmax()
    assert (east.flat[peak], north.flat[peak]) == pytest.approx((0.3, -0.5), abs=0.01)
    assert axes.xaxis_inverted()
    np.testing.assert_array_equal(pixels(drawn(plot.image(files / "i.npy")))[0], values[:, ::-1])


@pytest.mark.parametrize("name", ["p.fits", "p.npy"])
def test_a_profile_peaks_at_the_pulse(files, name):
    assert peak_of_line(drawn(plot.profile(files / name))) == pytest.approx(0.3, abs=1 / 32)


def test_the_shell_names_mistakes_and_keeps_files(files, monkeypatch):
    def shell(*words):
        monkeypatch.setattr("sys.argv", ["plot", *words])
        importlib.import_module("ryle.plot.__main__").main()

    monkeypatch.chdir(files)
    shell("spectrum", "b.fil")
    assert (files / "b-spectrum.png").exists()
    (files / "cut.fil").write_bytes((files / "b.fil").read_bytes()[:50])
    for words, message in [
        (["spectrum", "b.fil"], "--force"),
        (["spectrum", "cut.fil"], "damaged"),
        (["profile", "v.uvh5"], "holds visibilities, which give no pulse profile"),
        (["image", "a.csv"], "is not UVH5"),
        (["phases", "v.uvh5", "--reference", "Z"], "no antenna 'Z'"),
    ]:
        with pytest.raises(SystemExit, match=message):
            shell(*words)
