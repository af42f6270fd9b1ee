"""ryle search on voltages: coherent trials, beams, lost frames and live input."""

import csv
import shlex

import numpy as np
import packets as p
import pytest

BAND = ["--frequency", "400MHz", "--rate", "4MHz"]


def dispersed_burst(seed, times, time, dm, seconds, power):
    """Unit noise at 4 MHz round 400 MHz, with a burst whose phases integrate the group delay."""
    random = np.random.default_rng(seed)
    noise, burst = random.standard_normal((2, times, 2), np.float32).view(np.complex64)[..., 0]
    burst *= np.sqrt(power) * (np.abs(np.arange(times) / 4e6 - time) < seconds / 2)
    hertz = 400e6 + np.fft.fftshift(np.fft.fftfreq(times, 1 / 4e6))
    turns = np.cumsum(dm * 1e12 / 2.41e-4 * (hertz**-2 - 402e6**-2)) * 4e6 / times
    return noise + np.fft.ifft(np.fft.fft(burst) * np.fft.ifftshift(np.exp(-2j * np.pi * turns)))


def test_coherent_trials_recover_a_burst_that_the_channels_smear(ryle, device):
    dispersed_burst(1, 2**21, 0.1, 200, 64e-6, 2).astype("c8").tofile(ryle.folder / "x.raw")
    words = ["search", "x.raw", "--type", "cf32", *BAND, "--channels", 16, "--dm", "150:250"]
    result = ryle.json(*words, "--integrate", "32us", "--device", device)
    (found,) = result["candidates"]
    assert result["coherent_trials"] == 8 and found["dm"] == pytest.approx(200, abs=0.5)
    late = 200e12 / 2.41e-4 * (result["last_frequency"] ** -2 - 402e6**-2)
    assert found["time"] == pytest.approx(0.1 + late, abs=2e-4) and found["width"] < 4e-4
    smeared = ryle.json(*words, "--integrate", "32us", "--coherent-dms", 0, "--device", device)
    assert smeared["coherent_trials"] == 0 and smeared["candidates"] == []


@pytest.mark.parametrize(
    "band",
    [
        "--rate 4MHz --pols 2",
        "--rate 250kHz --input-channels 16",
        "--rate 8MHz --type i2 --sideband lower",
    ],
)
def test_the_command_that_simulate_prints_finds_its_burst(ryle, band):
    made = ryle.json("simulate", "--burst", "50ms,60,2ms", *BAND[:2], *band.split(), "-o", "x.vdif")
    (found,) = ryle.json(*shlex.split(made["search"])[1:])["candidates"]
    assert found["dm"] == pytest.approx(60, abs=1.5) and 1.4e-3 < found["width"] < 4e-3
    assert found["time"] == pytest.approx(0.05, abs=1e-3)


def test_a_burst_in_several_beams_is_one_candidate_in_the_nearest(ryle, device):
    source = ["--source-radec", "100,50,0.1", "--burst", "30ms,40", "--duration", "120ms"]
    array = ["--receivers", 6, "--write-antennas", "antennas.csv"]
    ryle("simulate", *source, *array, *BAND, "-o", "x.dada")
    (ryle.folder / "beams.csv").write_text("name,ra,dec\nA,100,53\nB,100,50\nC,100,10\n")
    options = ["--antennas", "antennas.csv", "--site", "52,0,0", "--beams", "beams.csv"]
    options += ["--dm", "0:60", "-o", "x.csv", "--cand", "x.cand", "--device", device]
    (found,) = ryle.json("search", "x.dada", *options)["candidates"]
    assert found["beam"] == 1 and found["beams"] >= 2 and found["dm"] == pytest.approx(40, abs=1)
    with (ryle.folder / "x.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (float(row["ra"]), float(row["dec"])) == pytest.approx((100, 50))
    assert np.loadtxt(ryle.folder / "x.cand")[[9, 13]].tolist() == [found["beams"], 2]


def lose_frames(path, share, seed):
    frames = np.fromfile(path, np.uint8)
    frames = frames.reshape(-1, 8 * int(frames[8:12].view("<u4")[0] & 0xFFFFFF))
    lost = np.random.default_rng(seed).random(len(frames)) < share
    lost[[0, -1]] = False
    frames[~lost].tofile(path)


def test_lost_frames_make_no_candidates_and_cost_a_burst_little(ryle, device):
    sky = ["--source", "0,0,0.3", "--burst", "0.3,50,2ms", "--duration", "1.5s"]
    ryle("simulate", *sky, *BAND, "-o", "x.vdif")
    words = ["search", "x.vdif", *BAND, "--dm", "0:60", "--coherent-dms", 50, "--device", device]
    whole = ryle.json(*words)["candidates"]
    clean = (ryle.folder / "x.vdif").read_bytes()
    for share in 0.01, 0.02:
        (ryle.folder / "x.vdif").write_bytes(clean)
        lose_frames(ryle.folder / "x.vdif", share, 2)
        (found,) = ryle.json(*words)["candidates"]
        assert found["snr"] > (1 - 3 * share) * whole[0]["snr"]
    result = ryle.json(*words, "--threshold", 4.2)
    assert result["false_alarms"] / 3 < len(result["candidates"]) < 3 * result["false_alarms"]


def test_a_live_search_reports_a_burst_while_it_runs(ryle):
    sky = ["--source", "0,0,0.5", "--burst", "0.2,50", "--duration", "0.8s"]
    ryle("simulate", *sky, *BAND, "-o", "x.vdif")
    address = f"udp://127.0.0.1:{p.free_port()}"
    options = [*BAND, "--dm", "0:5000", "--coherent-dms", 0, "--buffer", "32MiB", "-o", "x.csv"]
    listing = ryle.folder / "x.csv.part"
    with p.Receiver(ryle, "search", address, *options) as receiver:
        ryle("send", "x.vdif", *BAND, "--gbps", 0.05, "--to", address)
        # The sweep of the highest DM takes 2.6 s, and so never ends.
        p.wait_for(lambda: listing.exists() and listing.read_text().count("\n") == 2)
        (found,) = receiver.finish(after=1)["candidates"]
    assert found["dm"] == pytest.approx(50, abs=3) and found["time"] == pytest.approx(0.2, abs=2e-3)
    assert (ryle.folder / "x.csv").read_text().count("\n") == 2
    assert (ryle.folder / "x_01.png").exists()


def test_a_search_is_a_product_of_an_observation_file(ryle):
    ryle("simulate", "--burst", "30ms,40", *BAND, "-o", "x.dada")
    (ryle.folder / "night.yaml").write_text(
        "input: [x.dada]\nchannels: 64\nproducts:\n"
        "  - {command: correlate, output: x.npy}\n"
        "  - {command: search, dm: '0:60', pictures: 1, output: run.csv}\n"
    )
    ryle("run", "night.yaml")
    ryle("search", "x.dada", "--channels", 64, "--dm", "0:60", "-o", "alone.csv")
    rows = (ryle.folder / "run.csv").read_text()
    assert rows == (ryle.folder / "alone.csv").read_text() and rows.count("\n") == 2
    assert (ryle.folder / "run_01.png").exists()


@pytest.mark.parametrize("name", ["x.sf", "x.fil"])
def test_a_burst_is_found_in_the_files_that_dedisperse_writes(ryle, name):
    ryle(
        "simulate", "--source", "0,0,0.3", "--burst", "50ms,60", "--pols", 2, *BAND, "-o", "x.dada"
    )
    options = ["--dm", 60, "--channels", 64, "--integrate", "128us", "--stokes", "coherency"]
    ryle("dedisperse", "x.dada", *options, "-o", name)
    (found,) = ryle.json("search", name, "--dm", "0:100", "--stokes", "coherency")["candidates"]
    assert found["dm"] == pytest.approx(60, abs=1.5) and found["snr"] > 15
    ryle("dedisperse", "x.dada", *options, "--align", "--force", "-o", "x.sf")
    assert "have been removed" in ryle("search", "x.sf", status=2).stderr
