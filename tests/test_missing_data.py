"""What is lost or flagged never passes for signal, and a little loss costs a little."""

import numpy as np
import pytest
from cards import oldest_nvrtc, on_card
from conftest import Ryle, judge
from filterbanks import read_filterbank
from voltages import ON_SKY, START, channelise, noise, save, write_antennas

RECEIVERS, PERIOD, BINS = 4, 0.02, 100
BAND = ("--frequency", "150MHz")
ARRAY = ("--antennas", "../a.csv", "--site", "52,0,0")
LOSSES = ("all", "one")


def frames_of(path, receivers):
    """A VDIF file as [time][receiver][word]."""
    words = np.fromfile(path, "<u4")
    return words.reshape(-1, receivers, 2 * int(words[2] & 0xFFFFFF))


@pytest.fixture(scope="module")
def sky(tmp_path_factory):
    """Folders with x.vdif: clean, and without 1% of the frames of all receivers or of one."""
    top = tmp_path_factory.mktemp("sky")
    sources = ("--source", "0,0,0.05", "--source", "0,0,0.05", "--pulsar", f"{PERIOD},0.3,0.05")
    array = ("--receivers", RECEIVERS, "--write-antennas", "a.csv", "--rate", "1MHz")
    Ryle(top)("simulate", *sources, *array, "--duration", "1.2s", "-o", "x.vdif")
    frames = frames_of(top / "x.vdif", RECEIVERS)
    inner = np.arange(20, len(frames) - 20)
    lost = np.random.default_rng(1).choice(inner, len(frames) // 100, replace=False)
    for name, receivers in {"clean": [], "all": range(RECEIVERS), "one": [2]}.items():
        kept = np.ones(frames.shape[:2], bool)
        kept[np.ix_(lost, np.array(receivers, int))] = False
        (top / name).mkdir()
        frames[kept].tofile(top / name / "x.vdif")
    return {name: Ryle(top / name) for name in ("clean", *LOSSES)}


def search_mode(path):
    """[time][channel], as PRESTO reads it."""
    rows = judge("astropy.io.fits").getdata(path, "SUBINT")[:-1]
    data = rows["DATA"].reshape(len(rows), -1, rows["DAT_WTS"].shape[1])
    scaled = data * rows["DAT_SCL"][:, None] + rows["DAT_OFFS"][:, None]
    return (scaled * rows["DAT_WTS"][:, None]).reshape(-1, data.shape[2])


def profile_of(path, report):
    """Of the last receiver's Stokes I, by the weights that the file has."""
    if path.suffix == ".ar":
        rows = judge("astropy.io.fits").getdata(path, "SUBINT")
        data = rows["DATA"].reshape(-1, BINS) * rows["DAT_SCL"].reshape(-1, 1)
        return rows["DAT_WTS"].ravel() @ (data + rows["DAT_OFFS"].reshape(-1, 1))
    if "bins" in report:
        return np.load(path).reshape(-1, BINS).sum(0)
    readers = {".npy": np.load, ".sf": search_mode, ".fil": lambda fil: read_filterbank(fil)[1]}
    data = readers[path.suffix](path).astype(float)
    series = data.reshape(len(data), -1).sum(1)
    turns = np.arange(len(series)) * report["integration_seconds"] / PERIOD
    bins = (turns % 1 * BINS).astype(int)
    return np.bincount(bins, series) / np.bincount(bins)


def pulse_snr(profile, clean):
    """Within the 9 bins round the clean profile's peak, over the noise of those far from it."""
    peak = np.convolve(np.r_[clean[-4:], clean, clean[:4]], np.ones(9), "valid").argmax()
    profile = np.roll(profile, 4 - peak)
    off = profile[20:-12]
    return (profile[:9] - off.mean()).sum() / (3 * off.std())


BEAM = (*ARRAY, "--channels", 16, "--integrate-spectra", 5)
ALONE = ("--select-receivers", "2:3", "--dm", 0.3, "--channels", 16, "--integrate-spectra", 5)
FOLD = ("--period", PERIOD, "--bins", BINS, "--dm", 0.3, "--no-png")
PULSE_JOBS = {
    "beamform.fil": ("beamform", *BEAM),
    "beamform-8-bits.fil": ("beamform", *BEAM, "--bits", 8),
    "beamform.sf": ("beamform", *BEAM, "--stokes", "i"),
    "beamform.npy": ("beamform", *BEAM),
    "beamform-long-filter.npy": ("beamform", *ARRAY, "--channels", 1024, "--taps", 32),
    "dedisperse.fil": ("dedisperse", *ALONE),
    "dedisperse.sf": ("dedisperse", *ALONE),
    "dedisperse-beam.npy": ("dedisperse", *BEAM, "--dm", 0.3),
    "fold.npy": ("fold", "--select-receivers", "2:3", *FOLD),
    "fold-beam.ar": ("fold", *ARRAY, "--channels", 4, *FOLD),
}


@pytest.mark.parametrize("output", PULSE_JOBS)
def test_one_percent_lost_costs_a_pulse_under_three(sky, device, output):
    command, *options = PULSE_JOBS[output]
    profiles = {}
    for name, ryle in sky.items():
        arguments = ("x.vdif", *BAND, *options, "--device", device, "-o", output, "--force")
        report = ryle.json(command, *arguments)
        profiles[name] = profile_of(ryle.folder / output, report)
        share = {"clean": 0, "all": 0.01, "one": 0.01 / (RECEIVERS if ARRAY[0] in options else 1)}
        assert report["flagged"] == pytest.approx(share[name], rel=0.3)
    snr = {name: pulse_snr(profile, profiles["clean"]) for name, profile in profiles.items()}
    assert snr["clean"] > 6 and min(snr["all"], snr["one"]) > 0.97 * snr["clean"], snr


@pytest.mark.parametrize(
    ("output", "channels"), [("x.uvh5", 64), ("x.npy", 64), ("long-filter.npy", 4096)]
)
def test_one_percent_lost_costs_visibilities_under_three(sky, device, output, channels):
    snr = {}
    for name, ryle in sky.items():
        options = ("--channels", channels, "--integrate", "0.2s", "--device", device)
        ryle("correlate", "x.vdif", *BAND, *ARRAY, *options, "-o", output, "--force")
        if output.endswith("uvh5"):
            with judge("h5py").File(ryle.folder / output) as file:
                crossed = (file["Header/ant_1_array"][:] == 2) & (
                    file["Header/ant_2_array"][:] == 3
                )
                values = file["Data/visdata"][:][crossed]
        else:
            values = np.load(ryle.folder / output)[:, :, 4]
        snr[name] = values[:5].real.mean() / values[:5].imag.std()
    assert min(snr["all"], snr["one"]) > 0.97 * snr["clean"], snr


@pytest.mark.parametrize(
    "output", ["c.vdif", "c.guppi", "c.dada", "c.raw", "c.npy", "c.pcap", "beam.dada", "beam.npy"]
)
def test_one_percent_lost_costs_voltages_under_three(sky, output):
    """What a copy has in common with the clean one is the share of any signal that it keeps."""
    voltages = {}
    for name, ryle in sky.items():
        job = ("send",) if output == "c.pcap" else ("convert",)
        if output in {"c.guppi", "c.dada"}:
            job += ("--output-type", "ci8", "--scale", 35)
        if output.startswith("beam"):
            job = ("beamform", *ARRAY, *["--voltages"] * output.endswith("npy"))
        ryle(*job, "x.vdif", *BAND, "--duration", "1.16s", "-o", output, "--force")
        raw = ("--type", "cu8", "--axes", f"time,receiver={RECEIVERS}") * (output == "c.raw")
        ryle("convert", output, *raw, "-o", "back.npy", "--force")
        voltages[name] = np.load(ryle.folder / "back.npy").ravel()
        if output in {"c.vdif", "c.pcap"} or (output == "c.guppi" and name != "one"):
            share = {"clean": 0, "all": 0.01, "one": 0.01 / RECEIVERS}[name]
            assert ryle.json("inspect", output)["missing_samples"] == pytest.approx(
                share * len(voltages[name]), rel=0.1
            )
    for name in LOSSES:
        a, b = voltages["clean"], voltages[name]
        assert 0.97 < abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b) < 0.9999


def test_one_percent_lost_costs_lags_under_three(sky):
    snr = {}
    for name, ryle in sky.items():
        report = ryle.json("lags", "x.vdif", "--max-lag", "1000samples", "--compare", 1 << 19)
        snr[name] = np.mean([row["snr"] for row in report["lags"][1:]])
    assert min(snr["all"], snr["one"]) > 0.97 * snr["clean"], snr


def test_gaps_within_the_smearing_lower_the_weight_and_not_the_level(ryle, device):
    x = noise(1, 1 << 19, 1, 2, 1)
    lost = np.arange(len(x)) % 5000 < np.where(np.arange(len(x)) < len(x) // 2, 250, 1500)
    x[lost, 0, 1] = np.nan
    raw, _ = save(ryle.folder / "x", x)
    options = (
        "--rate",
        "1MHz",
        *BAND,
        "--dm",
        "0,10",
        "--integrate-spectra",
        10000,
        "--block",
        30000,
    )
    report = ryle.json(
        "dedisperse", *raw, *options, "--stokes", "iquv", "--device", device, "-o", "y.npy"
    )
    stokes = np.load(ryle.folder / "y.npy")[:, :, 0, :, 0] / 10000 / 4
    np.testing.assert_allclose(stokes, np.broadcast_to([1, 0, 0, 0], stokes.shape), atol=0.04)
    assert report["flagged"] == pytest.approx(lost.mean(), rel=0.03)


def zenith_beam(ryle, x, *options):
    write_antennas(ryle.folder, np.outer(np.arange(x.shape[1]), [3, 0, 0]))
    raw, x = save(ryle.folder / "x", x)
    facts = ("--rate", "1MHz", *BAND, "--start", START, *ON_SKY)
    report = ryle.json("beamform", *raw, *facts, *options, "-o", "y.npy", "--force")
    return np.load(ryle.folder / "y.npy")[:, 0], report


@pytest.mark.parametrize(("length", "block"), [(50, 1024), (5000, 1024)])
def test_a_sum_is_the_mean_of_what_is_there_unless_that_is_under_half(ryle, device, length, block):
    x = noise(2, 20 * length, 2, 1, 2)
    absent = np.zeros((20, length), bool)
    absent[3, 7], absent[5, : length // 2], absent[9, 3 : length // 2 + 4], absent[12] = [True] * 4
    x[absent.ravel(), :, :, 1] = np.nan
    options = ("--integrate-spectra", length, "--block", block, "--incoherent", "sum.npy")
    got, report = zenith_beam(ryle, x, *options, "--device", device)
    kept = absent.mean(1) <= 0.5
    for values, powers in (
        (got, abs(x.sum(1)) ** 2),
        (np.load(ryle.folder / "sum.npy")[:, 0], (abs(x) ** 2).sum(1)),
    ):
        means = np.nanmean(powers.reshape(20, length, 1, 2)[kept], 1)
        np.testing.assert_allclose(values[kept], length * means, rtol=2e-3)
        np.testing.assert_allclose(values[~kept, 0, 1], length * means.mean(), rtol=0.1)
    assert report["flagged"] == pytest.approx(np.where(kept, absent.mean(1), 1).mean() / 2, 1e-3)


def test_a_beam_keeps_its_noise_level_whichever_antenna_drops_out(ryle, device):
    powers = np.array([9, 4, 1, 1])
    x = noise(3, 5 * 20000, 4, 2, 1) * np.sqrt(powers / 2)[:, None, None]
    for receiver in range(4):
        x[(receiver + 1) * 20000 :, receiver, receiver % 2][:20000] = np.nan
    options = ("--stokes", "iquv", "--integrate-spectra", 20000, "--block", 8192)
    got, report = zenith_beam(ryle, x, *options, "--device", device)
    np.testing.assert_allclose(got[..., 0] / (2 * 20000 * 15), [[1, 0, 0, 0]] * 5, atol=0.025)
    assert report["flagged"] == pytest.approx(1 / 5 / 2, rel=0.03)


@pytest.mark.parametrize("precision", ["copy", "cf16", "ci8"])
def test_a_long_filter_bank_rescales_the_spectra_that_a_gap_only_touches(ryle, device, precision):
    channels, delay = 1024, 3000
    x = noise(4, 96 * channels, 2, 1, 1)
    present = np.ones(x.shape)
    present[8 * 4096 : 9 * 4096, 0] = present[15 * 4096 : 17 * 4096, 1] = 0
    raw, _ = save(ryle.folder / "x", np.where(present, x, np.nan))
    (ryle.folder / "d.csv").write_text(f"receiver,delay_s\n0,0\n1,{delay / 1e6}\n")
    options = (
        *raw,
        "--rate",
        "1MHz",
        "--channels",
        channels,
        "--delays",
        "d.csv",
        "--block",
        20000,
    )

    def aligned(values):
        return np.concatenate([values[:-delay, :1], values[delay:, 1:]], 1)

    n = np.arange(16 * channels) - (16 * channels - 1) / 2
    energy = (np.kaiser(len(n), 9.0695) * np.sinc(n / channels)) ** 2
    windows = np.lib.stride_tricks.sliding_window_view(aligned(present)[:, :, 0, 0], len(n), 0)
    share = windows[::channels] @ energy / energy.sum()
    spectra = abs(channelise(aligned(x * present), channels))[:, :, 0] / np.sqrt(share)[..., None]
    ryle("convert", *options, "--device", device, "-o", "y.npy")
    got = abs(np.load(ryle.folder / "y.npy"))[:, :, 0]
    kept = got.any(-1)
    assert not kept[share < 0.5].any() and kept[share > 0.9].mean() > 0.97
    assert kept.mean() == pytest.approx(share.mean(), abs=0.01)
    np.testing.assert_allclose(got[kept], spectra[kept], rtol=0.01, atol=1e-3)
    if precision != "copy":
        more = ("--precision", precision, "--counts", "n.npy", "--integrate-spectra", 1)
        ryle("correlate", *options, *more, "--device", device, "-o", "v.npy")
        np.testing.assert_array_equal(np.load(ryle.folder / "n.npy")[:, 0, [0, 2], 0, 0], kept)
        powers = np.load(ryle.folder / "v.npy")[:, :, [0, 2], 0, 0].real.sum(1)
        np.testing.assert_allclose(powers, (got**2).sum(-1), rtol=0.01)


@pytest.mark.parametrize(
    ("dtype", "words"),
    [("<f4", "cf32"), (">f4", "cf32 --big-endian"), ("<f2", "cf16"), (">f2", "f16 --big-endian")],
)
def test_only_the_samples_that_are_not_finite_are_missing(ryle, device, dtype, words):
    parts = noise(5, 3000, 2, 2 if words[0] == "c" else 1, real=True).astype(dtype)
    parts[10, 0, -1], parts[11, 0, 0], parts[2999, 1, -1] = np.nan, np.inf, -np.inf
    parts.tofile(ryle.folder / "x.raw")
    options = ("--type", *words.split(), "--axes", "time,receiver=2", "--device", device)
    done = ryle("correlate", "x.raw", *options, "--counts", "n.npy", "-o", "v.npy")
    assert "3 samples are not finite" in done.stderr
    assert np.load(ryle.folder / "n.npy").ravel().tolist() == [2998, 2997, 2999]
    power = (parts.astype(float) ** 2).sum(-1)
    expected = np.where(np.isfinite(power), power, 0).sum(0)
    np.testing.assert_allclose(np.load(ryle.folder / "v.npy").ravel()[[0, 2]], expected, rtol=2e-3)


def test_channels_with_holes_between_them_are_never_labelled_as_adjoining(ryle):
    ryle("simulate", "--receivers", 3, "--input-channels", 4, "--samples", 4096, "-o", "x.dada")
    bank = ("x.dada", "--channels", 8, "--keep", "2:6")
    for name in ("y.dada", "y.guppi"):
        done = ryle("convert", *bank, "--output-type", "ci8", "-o", name, status=2)
        assert "not evenly spaced" in done.stderr
    assert "adjoin" in ryle("correlate", *bank, "--average", 8, "-o", "y.npy", status=2).stderr
    assert [path.name for path in ryle.folder.iterdir()] == ["x.dada"]
    assert ryle.json("correlate", *bank, "--average", 4, "-o", "y.npy")["channels"] == 4
    ryle("convert", "x.dada", "--channels", 8, "--keep", "3:4", "-o", "y.dada")
    assert ryle.json("inspect", "y.dada")["channel_width"] == pytest.approx(2e6)


def test_the_passes_compile_for_an_old_card_with_the_oldest_compiler(ryle):
    ryle("simulate", "--receivers", 2, "--write-antennas", "a.csv", "-o", "x.vdif")
    frames = frames_of(ryle.folder / "x.vdif", 2)
    np.delete(frames, 9, 0).tofile(ryle.folder / "y.vdif")
    options = ("--antennas", "a.csv", "--channels", 1024, "--integrate", "20ms", "--block", 8192)
    job = ("beamform", "y.vdif", *BAND, *options, "--device", "cuda", "-o", "y.npy")
    assert "ran on cuda" in on_card(ryle, "t4", *job, env={"RYLE_NVRTC": oldest_nvrtc()}).stdout
