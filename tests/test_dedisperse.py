"""ryle dedisperse, on pulses that NumPy dispersed; and the block's selftests and benchmarks."""

import numpy as np
import pytest
from filterbanks import read_filterbank
from pulsars import START, delay, dispersed_pulse, save, seconds_after_start

BANDS = {"150MHz": (150e6, 195312.5, 10.0), "1.4GHz": (1400e6, 8e6, 30.0)}


@pytest.mark.parametrize("real", [False, True], ids=["complex", "real"])
@pytest.mark.parametrize("lower", [False, True], ids=["upper", "lower"])
@pytest.mark.parametrize("band", BANDS)
def test_one_sample_pulses_come_back_at_their_times(ryle, tmp_path, device, band, lower, real):
    centre, width, dm = BANDS[band]
    # Each is smeared over several blocks, and the stream has many segments.
    arrivals = [20000, 32768, 49151, 77777, 100001]
    x = sum(dispersed_pulse(1 << 17, width, centre, dm, n / width, lower, real) for n in arrivals)
    source = save(tmp_path, x, width * (1 + real), centre, lower)
    options = ["--dm", dm, "--block", 512, "--device", device]
    result = ryle.json("dedisperse", *source, *options, "-o", "out.npy")
    power = np.load(tmp_path / "out.npy").ravel()
    found = np.sort(np.argsort(power)[-len(arrivals) :])
    times = seconds_after_start(result["start"]) + (found + 0.5) * result["integration_seconds"]
    np.testing.assert_allclose(times * width, arrivals, rtol=0, atol=1e-3)
    assert power[found].sum() > 0.995 * power.sum()
    assert result["fft_length"] < len(x) / 2


def test_a_negated_chirp_would_not_pass(ryle, tmp_path):
    centre, width, dm = BANDS["150MHz"]
    source = save(tmp_path, dispersed_pulse(1 << 15, width, centre, -dm, 0.08), width, centre)
    ryle("dedisperse", *source, "--dm", dm, "--device", "cpu", "-o", "out.npy")
    assert np.load(tmp_path / "out.npy").max() < 0.01


@pytest.mark.parametrize(("lower", "real"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("align", [False, True])
def test_channels_get_the_pulse_when_it_reaches_their_centres(
    ryle, tmp_path, device, lower, real, align
):
    centre, width, dm, seconds, parts = 150e6, 195312.5, 10.0, 0.1, 4
    sense = -1 if lower else 1
    centres = centre + sense * width * np.array([-1, 0, 1])
    x = [
        dispersed_pulse(1 << 16, width, f, dm, seconds + delay(dm, f, centre), lower, real)
        for f in centres
    ]
    source = save(tmp_path, np.stack(x, 1)[:, None, None], width * (1 + real), centre, lower)
    options = ["--dm", f"0,{dm}", "--channels", parts, "--integrate-spectra", 3, "--block", 3000]
    options += ["--device", device, *["--align"] * align]
    result = ryle.json("dedisperse", *source, *options, "-o", "out.npy")
    smeared, power = np.load(tmp_path / "out.npy")[:, :, 0, 0].swapaxes(0, 1)
    frequencies = centre + sense * width / parts * (np.arange(3 * parts) - (3 * parts - 1) / 2)
    assert [result["first_frequency"], result["last_frequency"]] == list(frequencies[[0, -1]])
    expected = seconds + delay(dm, np.full(12, frequencies.max()) if align else frequencies, centre)
    where = (expected - seconds_after_start(result["start"])) / result["integration_seconds"]
    assert np.all(abs(power.argmax(0) + 0.5 - where) <= 0.51)
    assert np.all(power.max(0) > 0.4 * power.sum(0)) and np.all(smeared.max(0) < 0.1 * power.sum(0))


def test_a_tone_keeps_its_phase_in_its_channel_from_segment_to_segment(ryle, tmp_path, device):
    x = np.exp(2j * np.pi * (1 / 6 + 1 / 96) * np.arange(20000)).astype(np.complex64)
    source = save(tmp_path, x, 1e6, 400e6)
    options = ["--dm", 0, "--channels", 9, "--fft-length", 1728, "--voltages", "--device", device]
    ryle("dedisperse", *source, *options, "-o", "out.npy")
    y = np.load(tmp_path / "out.npy")[:1500, 0, 0, 0]
    turns = 9 * (1 / 6 + 1 / 96 - 2 / 9)  # a sample, from the centre of channel 4 + 2
    np.testing.assert_allclose(y[1:, 6] / y[:-1, 6], np.exp(2j * np.pi * turns), atol=1e-4)
    np.testing.assert_allclose(abs(y), np.tile(3.0 * (np.arange(9) == 6), (1500, 1)), atol=1e-4)


@pytest.mark.parametrize("stokes", ["i", "iquv", "coherency"])
def test_products_are_those_of_the_voltages(ryle, tmp_path, device, stokes):
    x = np.random.default_rng(1).normal(size=(5003, 2, 2, 3, 2)).astype("f4").view("c8")[..., 0]
    options = ["--dm", 0, "--stokes", stokes, "--integrate", "10us", "--device", device]
    options += ["--precision", "cf32"]
    ryle("dedisperse", *save(tmp_path, x, 1e6, 1e9, lower=True), *options, "-o", "out.npy")
    a, b = x[:5000, :, 0].conj(), x[:5000, :, 1].conj()
    aa, bb, ab = abs(a) ** 2, abs(b) ** 2, a.conj() * b
    products = {
        "i": [aa + bb],
        "iquv": [aa + bb, aa - bb, 2 * ab.real, 2 * ab.imag],
        "coherency": [aa, bb, ab.real, ab.imag],
    }[stokes]
    expected = np.stack(products, 2).reshape(500, 10, 2, -1, 3).sum(1)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy")[:, 0], expected, atol=2e-4)


@pytest.mark.parametrize("align", [False, True])
def test_missing_samples_become_the_mean(ryle, tmp_path, device, align):
    band = ["--rate", 1e6, "--frequency", 400e6, "--start", START]
    ryle("simulate", "--receivers", 1, "--samples", 100000, *band, "-o", "whole.vdif")
    content = bytearray((tmp_path / "whole.vdif").read_bytes())
    frame = 8 * int.from_bytes(content[8:11], "little")
    lost = len(content) // frame // 2
    content[lost * frame + 3] |= 0x80  # invalid
    (tmp_path / "gap.vdif").write_bytes(content)
    options = [*band, "--dm", 3, "--channels", 2, "--integrate-spectra", 4, "--block", 4000]
    options += ["--device", device, *["--align"] * align]
    ryle("dedisperse", "whole.vdif", *options, "-o", "whole.npy")
    result = ryle.json("dedisperse", "gap.vdif", *options, "-o", "gap.npy")
    whole, gap = (np.load(tmp_path / f"{name}.npy")[:, 0, 0, 0] for name in ["whole", "gap"])
    seconds = seconds_after_start(result["start"]) + (np.arange(len(gap)) + 0.5) * 8e-6
    late = np.array([delay(3, 399.75e6, 400.25e6) * align, 0])
    first, end = np.array([lost, lost + 1]) * (frame - 32) / 2 / 1e6
    distance = np.maximum(first - seconds[:, None] - late, seconds[:, None] + late - end)
    smeared = delay(3, 399.5e6, 399.75e6)
    within = distance < -smeared
    assert within.sum() > 500 and gap[within] == pytest.approx(whole.mean(), rel=0.05)
    assert np.median(abs(gap / whole - 1)[(distance > smeared) & (distance < 2 * smeared)]) < 0.03
    assert result["flagged"] == pytest.approx(np.mean(distance < 0), rel=0.15)
    assert np.median(abs(gap / whole - 1)) < 1e-3


def test_beams_are_dedispersed_as_if_they_had_been_saved(ryle, tmp_path, device):
    sky = ["--source", "0.3,0", "--pulsar", "2ms,1", "--input-channels", 4, "--rate", "200kHz"]
    ryle("simulate", *sky, "--receivers", 6, "--write-antennas", "a.csv", "-o", "sky.dada")
    beam = ["--antennas", "a.csv", "--az-el", "90,72.54", "--device", device]
    ryle("beamform", "sky.dada", *beam, "--bits", 32, "-o", "beam.dada")
    ryle("dedisperse", "beam.dada", "--dm", 1, "--device", "cpu", "-o", "saved.npy")
    result = ryle.json(
        "dedisperse", "sky.dada", *beam, "--dm", 1, "--precision", "cf32", "-o", "direct.npy"
    )
    saved, direct = np.load(tmp_path / "saved.npy"), np.load(tmp_path / "direct.npy")
    np.testing.assert_allclose(direct, saved, atol=1e-4 * saved.max())
    assert {stage["device"][:4] for stage in result["stages"].values()} == {device}
    assert set(result["stages"]) == {"filter", "beamformer", "dedisperser"}


def test_a_beams_header_and_report_are_those_of_ryle_beamform(ryle, tmp_path):
    sky = ["--receivers", 3, "--samples", 4096, "--write-antennas", "a.csv"]
    ryle("simulate", *sky, "-o", "sky.dada")
    beam = ["sky.dada", "--antennas", "a.csv", "--site", "52,5", "--az-el", "90,70"]
    formed = ryle.json("beamform", *beam, "--integrate-spectra", 4, "-o", "x.fil")
    own = ryle.json("dedisperse", *beam, "--integrate-spectra", 4, "--dm", 0, "-o", "y.fil")
    for key in (own.keys() & formed.keys()) - {"output", "stages", "beams"}:
        assert own[key] == formed[key], key
    assert own["beams"][0].items() <= formed["beams"][0].items()
    first, second = (read_filterbank(tmp_path / name)[0] for name in ("x.fil", "y.fil"))
    assert (second["src_raj"], second["src_dej"]) == (first["src_raj"], first["src_dej"]) != (0, 0)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("-o x.fil", 2, "--dm"),
        ("--dm -1 -o x.fil", 2, "0 or more"),
        ("--dm 1 --overlap 10 -o x.fil", 2, "smears a channel over 130"),
        ("--dm 1 --fft-length 128 -o x.fil", 2, "need at least"),
        ("--dm 1 --channels 3 --fft-length 4096 -o x.fil", 2, "multiple of 6"),
        ("--dm 1e9 -o x.fil", 2, "make more channels"),
        ("--dm 1000 -o x.fil", 1, "the input has 9000 samples"),
        ("--dm 1 --stokes iquv -o x.fil", 2, "two polarisations"),
        ("--dm 1 --voltages -o x.fil", 2, "cannot hold voltages"),
        ("--dm 1 --voltages -o x.dada", 2, "use .npy"),
        ("--dm 1,1 -o x.fil", 2, "two DMs"),
        ("--dm 1 -o x.txt", 2, "tells no format"),
        ("--dm 1 --integrate 1ns -o x.fil", 2, "shorter than one sample"),
    ],
)
def test_impossible_requests_are_refused(ryle, tmp_path, options, status, message):
    source = save(tmp_path, np.ones(9000, np.complex64), 1e6, 400e6)
    done = ryle("dedisperse", *source, *options.split(), "--device", "cpu", status=status)
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


def test_the_selftests_and_the_benchmark_pass(ryle):
    problems = [
        "dedisperser:length=3375:pols=2:inputs=2:align=1:type=ci4:layout=time-major",
        "dedisperser:length=16384:type=i8:channels=4:pols=2:detection=coherency:integration=300",
        "dedisperser:length=1024:signal=dispersed",
    ]
    assert all(
        row["passed"] for row in ryle.json("selftest", *problems, "folder", "--device", "cpu")
    )
    assert ryle.json("selftest", "dedisperser", "--quick", "--device", "cpu")[0]["passed"]
    case = "cpu-dedisp-16384:length=2048:samples=100000:pols=2"
    assert ryle.json("bench", case, "--timings", 1)[0]["checked"]
