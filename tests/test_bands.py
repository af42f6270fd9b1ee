"""Channels that lie anywhere, in either sideband: --bands and --dc-at."""

import numpy as np
import pytest
from pulsars import delay, dispersed_pulse, pulsar_tools
from recordings import pack, vdif_frame
from voltages import (
    ON_SKY,
    START,
    C,
    correlate,
    noise,
    norms,
    read_strictly,
    save,
    write_antennas,
)

CENTRES = np.array([3480e6, 3032e6, 5272e6, 3064e6])
LOWER = np.array([True, False, False, True])
WIDTH = 32e6
KINDS = ["real", "centre", "edge"]


def write_bands(ryle, centres=CENTRES, lower=LOWER, pols=None):
    text = "channel,frequency_MHz,sideband" + (",pol\n" if pols else "\n")
    for k, centre in enumerate(centres):
        pol = f",{pols[k]}" if pols else ""
        text += f"{k},{centre / 1e6},{'lower' if lower[k] else 'upper'}{pol}\n"
    (ryle.folder / "bands.csv").write_text(text)
    return "--bands", "bands.csv"


def describe(kind, width=WIDTH):
    place = ("--dc-at", "edge") if kind == "edge" else ()
    return "--rate", 2 * width if kind == "real" else width, "--start", START, *place


def oscillators(kind, centres=CENTRES, lower=LOWER, width=WIDTH):
    """The sky frequency that each channel has at 0 Hz, and the sign of its sideband."""
    signs = np.where(lower, -1, 1)
    return centres - (kind != "centre") * signs * width / 2, signs


def record(kind, leads, count, width=WIDTH, centres=CENTRES):
    """Noise from the sky, which each receiver gets so many seconds early."""
    zeros, signs = oscillators(kind, centres, width=width)
    baseband = (np.arange(count) / count - (kind == "centre") / 2) * width
    sky = zeros + signs * baseband[:, None]
    spectra = noise(1, count, 1, 4) * np.exp(2j * np.pi * signs * sky[:, None] * leads[:, None])
    if kind == "real":
        return np.fft.irfft(spectra, 2 * count, axis=0, norm="ortho")[:, :, None]
    ordered = np.fft.ifftshift(spectra, 0) if kind == "centre" else spectra
    return np.fft.ifft(ordered, axis=0, norm="ortho")[:, :, None]


@pytest.mark.parametrize("kind", KINDS)
def test_tones_in_uneven_bands_of_both_sidebands_land_at_their_sky_frequencies(ryle, device, kind):
    tones = CENTRES + np.array([5e6, -11e6, 13e6, -2e6])
    zeros, signs = oscillators(kind)
    seconds = np.arange(8192)[:, None] / describe(kind)[1]
    waves = np.exp(2j * np.pi * signs * (tones - zeros) * seconds)
    x = (waves.real if kind == "real" else waves)[:, None, None] * np.ones((2, 1, 1))
    arguments, _ = save(ryle.folder / "in.raw", x + 0.01 * noise(1, *x.shape, real=kind == "real"))
    write_antennas(ryle.folder, [[0, 0, 0], [10, 0, 0]])
    options = (*write_bands(ryle), *describe(kind), *ON_SKY, "--device", device)
    ryle("correlate", *arguments, *options, "--channels", 32, "-o", "x.uvh5")
    data = read_strictly(ryle.folder / "x.uvh5")
    power = abs(data.get_data(*data.get_antpairs()[0])).ravel()
    assert data.freq_array[power > 0.1 * power.max()].tolist() == sorted(tones)
    assert np.bincount(data.flex_spw_id_array).tolist() == [64, 32, 32]


@pytest.mark.parametrize(
    ("kind", "channels"), [("real", 32), ("centre", 32), ("edge", 32), ("edge", 0)]
)
def test_delays_are_removed_at_each_bands_own_frequency(ryle, device, kind, channels):
    late = np.array([0, 1.2345e-7, -3.21e-7])
    arguments, _ = save(ryle.folder / "in.raw", record(kind, -late, 8192))
    write_antennas(ryle.folder, np.zeros((3, 3)), late)
    bank = ("--channels", channels, "--keep", "2:30") if channels else ()
    options = (*write_bands(ryle), *describe(kind), "--antennas", "antennas.csv", *bank)
    sums = correlate(ryle, *arguments, *options, "--device", device)
    assert abs(sums / norms(sums) - 1).max() < 0.03


def test_a_beam_adds_up_in_every_band(ryle, device):
    positions = np.array([[0, 0, 0], [0.7, 0.2, 0], [-0.3, 1.1, 0]])
    leads = positions @ [0.5, 0, 0.75**0.5] / C
    arguments, _ = save(ryle.folder / "in.raw", record("edge", leads, 4096))
    write_antennas(ryle.folder, positions)
    (ryle.folder / "beams.csv").write_text("az,el\n90,60\n")
    options = (*write_bands(ryle), *describe("edge"), *ON_SKY, "--beams", "beams.csv")
    options += ("--channels", 16, "--integrate-spectra", 16, "--device", device)
    ryle("beamform", *arguments, *options, "-o", "beam.npy", "--incoherent", "sum.npy")
    beam, plain = (
        np.load(ryle.folder / name).reshape(-1, 4, 16) for name in ("beam.npy", "sum.npy")
    )
    np.testing.assert_allclose((beam.sum(0) / plain.sum(0))[:, 1:], 3, rtol=0.01)
    done = ryle("beamform", *arguments, *options, "-o", "beam.fil", status=2)
    assert "must be evenly spaced" in done.stderr


def pulses(ryle, real):
    centres, rate = np.array([431e6, 400e6, 440e6, 407e6]), 1e6
    arrivals = 4e-3 + delay(1, centres, 440e6)
    x = [
        dispersed_pulse(1 << 14, rate, centre, 1, seconds, lower, real)
        for centre, seconds, lower in zip(centres, arrivals, LOWER, strict=True)
    ]
    arguments, _ = save(ryle.folder / "in.raw", np.transpose(x)[:, None, None])
    kind = "real" if real else "centre"
    return *arguments, *write_bands(ryle, centres), *describe(kind, rate), "--dm", 1


@pytest.mark.parametrize("real", [False, True])
def test_a_dispersed_pulse_lines_up_across_the_bands(ryle, device, real):
    options = ("--align", "--channels", 2, "--device", device)
    ryle("dedisperse", *pulses(ryle, real), *options, "-o", "x.npy")
    power = np.load(ryle.folder / "x.npy").reshape(-1, 8)
    peak = power.sum(1).argmax()
    assert (power[peak - 1 : peak + 2].sum(0) > 0.8 * power.sum(0)).all()


def test_an_archive_has_each_channels_frequency(ryle):
    options = (*pulses(ryle, False), "--period", "2ms", "--bins", 64)
    ryle("fold", *options, "-o", "x.ar")
    script = """
import psrchive
archive = psrchive.Archive.load("x.ar")
archive.dedisperse()
archive.tscrunch()
peaks = archive.get_data()[0, 0].argmax(1).tolist()
result = [archive.get_frequencies().tolist(), archive.get_bandwidth(), peaks]
"""
    frequencies, bandwidth, peaks = pulsar_tools(ryle.folder, script)
    assert (frequencies, bandwidth) == ([400, 407, 431, 440], 4)
    assert np.ptp(peaks) <= 1


@pytest.mark.parametrize(
    "coding",
    [
        *("ci1", "ci2", "ci2 --msb-first", "ci2 --encoding mark5b", "ci4", "ci8 --imag-first"),
        *("cu8", "ci10", "ci12 --msb-first", "ci16 --big-endian", "i1 --msb-first", "i2", "i8"),
        *("i2 --encoding twos-complement", "ci4 --encoding sign-magnitude", "ce2m1"),
        "ci2 --axes time,part,channel=4,receiver=2",
        "ci2 --axes channel=4,receiver=2,time",
        "cu8 --imag-first --axes time,receiver=2,part,channel=4,time=24",
    ],
)
def test_codes_are_paired_sorted_and_turned_exactly(ryle, coding):
    (ryle.folder / "in.raw").write_bytes(np.random.default_rng(1).bytes(28800))
    axes = () if "--axes" in coding else ("--axes", "time,receiver=2,channel=4")
    reading = ("in.raw", "--type", *coding.split(), *axes, "--skip", "7samples", "--block", 480)
    ryle("convert", *reading, "-o", "plain.npy")
    bands = write_bands(ryle, [9e8, 2e8, 2e8, 9e8], pols="xyxy", lower=[1, 0, 1, 0])
    ryle("convert", *reading, *bands, "--dc-at", "edge", "-o", "turned.npy")
    x = np.load(ryle.folder / "plain.npy")[:, :, 0]
    alternated = x * (-1) ** np.arange(len(x))[:, None, None]
    upper, lower = (alternated, alternated.conj()) if coding[0] == "c" else (x, alternated)
    expected = np.where([1, 0, 1, 0], lower, upper)[:, :, [[2, 0], [1, 3]]]
    np.testing.assert_array_equal(np.load(ryle.folder / "turned.npy"), expected)


@pytest.mark.parametrize("sideband", ["upper", "lower"])
def test_an_edge_needs_no_table(ryle, sideband):
    tone = np.exp(2j * np.pi * 3 / 32 * np.arange(2048))[:, None, None, None]
    arguments, _ = save(ryle.folder / "in.raw", tone)
    options = (*describe("edge"), "--frequency", 3016e6, "--sideband", sideband, "--channels", 32)
    result = ryle.json("correlate", *arguments, *options, "-o", "x.npy")
    found = result["first_frequency"] + 1e6 * abs(np.load(ryle.folder / "x.npy")).argmax()
    assert found == {"upper": 3003e6, "lower": 3029e6}[sideband]
    done = ryle("correlate", *arguments, *options, "--remove-dc", "-o", "y.npy", status=2)
    assert "--dc-at" in done.stderr


def test_a_lost_frame_is_missing_from_its_own_band_and_pol(ryle):
    codes = np.random.default_rng(1).integers(0, 4, (8, 4, 256))
    frames = [
        vdif_frame(pack(codes[number, thread], 2), 0, number, thread, bits=2, complex=1)
        for number in range(8)
        for thread in range(4)
        if (number, thread) != (3, 1)
    ]
    (ryle.folder / "x.vdif").write_bytes(b"".join(frames))
    bands = write_bands(ryle, [9e8, 2e8, 2e8, 9e8], pols="rlrl")
    reading = ("x.vdif", "--threads-are", "channels", "--rate", 12800, *bands)
    facts = ryle.json("inspect", *reading)
    assert (facts["frequencies"], facts["polarizations"], facts["feeds"]) == ([2e8, 9e8], 2, "rl")
    correlate(ryle, *reading, "--counts", "n.npy")
    assert np.load(ryle.folder / "n.npy").ravel().tolist() == [1024, 896, 896, 896] + [1024] * 4


def test_rows_count_the_recordings_channels_and_those_without_one_are_left_out(ryle):
    arguments, x = save(ryle.folder / "in.raw", noise(1, 64, 1, 1, 4))
    (ryle.folder / "b.csv").write_text(
        "Chan;Freq (GHz);SB;Pol\r\n3;1,5;U;R\r\n0;9;U;R\r\n1;2;U;R\r\n"
    )
    options = (*arguments, "--bands", "b.csv", "--select-channels", "1:", *describe("centre"))
    assert "left out" in ryle("convert", *options, "-o", "x.npy").stderr
    np.testing.assert_array_equal(np.load(ryle.folder / "x.npy"), x[..., [3, 1]])
    ryle("convert", *options, "--output-type", "ci8", "-o", "x.dada")
    assert ryle.json("inspect", "x.dada")["frequency"] == 1.75e9


def test_files_and_averages_that_would_hide_the_gaps_are_refused(ryle):
    arguments, _ = save(ryle.folder / "in.raw", noise(1, 256, 1, 1, 4))
    options = (*arguments, *write_bands(ryle), *describe("centre"))
    done = ryle("convert", *options, "--output-type", "ci8", "-o", "x.dada", status=2)
    assert "not evenly spaced" in done.stderr
    for centres in (CENTRES, [1e9, 2e9, 3e9, 4e9]):
        write_bands(ryle, centres)
        done = ryle("correlate", *options, "--average", 2, "-o", "x.npy", status=2)
        assert "adjoin" in done.stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,3016,U,x", "line 2: frequency is 3016 Hz; give its column a unit"),
        ("0,1e9,double,x", "line 2: sideband"),
        ("0,1e9,U,x\n1,1e9,U,l", "line 3: pol"),
        ("0,1e9,U,x\n0,2e9,U,x", "two rows for channel 0"),
        ("0,1e9,U,x\n1,1e9,L,x", "both channel 0 and channel 1"),
        ("0,1e9,U,x\n1,2e9,U,y", "only channel 0 at 1000 MHz"),
        ("1,1e9,U,x\n2,2e9,U,x", "the input has channels 0 to 1"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(ryle, rows, message):
    arguments, _ = save(ryle.folder / "in.raw", noise(1, 16, 1, 1, 2))
    (ryle.folder / "b.csv").write_text(f"channel,frequency,sideband,pol\n{rows}\n")
    assert message in ryle("inspect", *arguments, "--bands", "b.csv", status=1).stderr
