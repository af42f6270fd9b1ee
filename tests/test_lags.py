"""ryle lags, on SDRs that start seconds apart."""

import json

import numpy as np
import pytest
from voltages import correlate, noise, norms, save

RATE = 100000


def delayed(signal, samples):
    shifted = np.fft.fft(signal) * np.exp(-2j * np.pi * np.fft.fftfreq(len(signal)) * samples)
    return np.fft.ifft(shifted) if np.iscomplexobj(signal) else np.fft.ifft(shifted).real


def record(folder, lags, strength, times=400000):
    """RTL-SDR files, each with a DC offset, a spur that all share, and noise."""
    signal = noise(1, 2**20)
    spur = 1.5 * np.exp(2j * np.pi * 0.1234 * np.arange(times))
    for i, lag in enumerate(lags):
        x = noise(10 + i, times) + spur + noise(20 + i, 1)
        if lag is not None:
            x += strength * delayed(signal, lag)[:times]
        codes = np.round(127.5 + 15 * np.stack([x.real, x.imag], -1))
        codes.clip(0, 255).astype(np.uint8).tofile(folder / f"sdr{i}.cu8")
    names = [f"sdr{i}.cu8" for i in range(len(lags))]
    return *names, "--side-by-side", "--type", "cu8", "--rate", RATE


def test_the_table_of_lags_makes_sdrs_coherent(ryle, device):
    lags = [0, 213456.3, -98765.75, 0.4]
    sdrs = record(ryle.folder, lags, strength=1)
    found = ryle.json("lags", *sdrs, "--compare", "32Ki", "-o", "delays.csv")["lags"]
    assert all(lag["found"] and lag["confidence"] > 0.9999 for lag in found)
    np.testing.assert_allclose([lag["samples"] for lag in found], lags, atol=0.03)
    np.testing.assert_allclose([lag["delay"] * RATE for lag in found], lags, atol=0.03)

    bank = ("--remove-dc", "--channels", 16, "--integrate", "1s", "--device", device)
    sums = correlate(ryle, *sdrs, "--delays", "delays.csv", *bank)
    away_from_spur = [k for k in range(1, 16) if k != 10]
    coherence = (sums / norms(sums))[0, away_from_spur][:, [1, 3, 4, 6, 7, 8]]
    np.testing.assert_allclose(coherence, 0.5, atol=0.06)


def test_a_faint_signal_is_found_and_a_deaf_receiver_is_not(ryle):
    sdrs = record(ryle.folder, [0, -54321, None], strength=0.2)
    done = ryle("lags", *sdrs, "-o", "delays.csv")
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    assert float(rows[1][1]) == pytest.approx(-54321, abs=0.2)
    assert rows[2][-2:] == ["not", "found"] and "receiver 2" in done.stderr


def test_no_table_is_written_if_the_lag_is_out_of_reach(ryle):
    sdrs = record(ryle.folder, [0, 30000], strength=1, times=100000)
    done = ryle("lags", *sdrs, "--max-lag", "0.2s", "-o", "delays.csv", status=1)
    assert "--max-lag" in done.stderr and not (ryle.folder / "delays.csv").exists()
    ryle("lags", *sdrs, "--max-lag", "29000samples", status=1)
    ryle("lags", *sdrs, "--max-lag", "31000samples")


def test_real_samples_and_another_reference(ryle):
    signal = noise(2, 2**15, real=True)
    x = np.stack([delayed(signal, lag) for lag in (0, 100.5, -3000.25)], 1)
    raw, _ = save(ryle.folder / "x", (x + noise(3, *x.shape, real=True))[:20000, :, None, None])
    found = ryle.json("lags", *raw, "--reference", 1)["lags"]
    np.testing.assert_allclose([lag["samples"] for lag in found], [-100.5, 0, -3100.75], atol=0.1)


@pytest.mark.parametrize("real", [False, True])
def test_confidence_does_not_flatter_noise(ryle, real):
    raw, _ = save(ryle.folder / "x", noise(4, 2750, 201, 1, 1, real=real))
    done = ryle("lags", *raw, "--compare", 1024, "--json", status=1)
    confidence = np.array([lag["confidence"] for lag in json.loads(done.stdout)["lags"][1:]])
    assert np.mean(confidence > 0.9) < 0.15


@pytest.mark.parametrize("kind", ["noise", "spikes", "keyed carrier"])
def test_unrelated_bursts_give_no_lag_and_hide_none(ryle, kind):
    x, t = noise(5, 1 << 17, 3), np.arange(1 << 17)
    x[:, [0, 2]] += np.stack([signal := noise(6, len(t)), np.roll(signal, 777)], 1)
    for r, period in enumerate((20011, 15401, 17783)):
        on = (t + 5000) % period < (1 if kind == "spikes" else 100)
        x[:, r] += on * {"noise": 30 * noise(7 + r, len(t)), "spikes": 300}.get(kind, 30 * 1j**t)
    raw, _ = save(ryle.folder / "x", x[..., None, None])
    _, unrelated, related = ryle.json("lags", *raw, "--compare", "32Ki")["lags"]
    assert not unrelated["found"]
    assert related["found"] and related["samples"] == pytest.approx(777, abs=0.2)


def test_a_single_burst_that_both_receivers_hear_gives_their_lag(ryle):
    x, burst = noise(5, 1 << 15, 2, 1, 1), 30 * noise(6, 200)
    x[9000:9200, 0, 0, 0] += burst
    x[9300:9500, 1, 0, 0] += burst
    lag = ryle.json("lags", *save(ryle.folder / "x", x)[0])["lags"][1]
    assert lag["found"] and lag["samples"] == pytest.approx(300, abs=0.1)


def test_files_that_are_read_as_one_run_get_a_hint(ryle):
    for name in "ab":
        (ryle.folder / name).write_bytes(bytes(4096))
    assert "--side-by-side" in ryle("lags", "a", "b", "--type", "cu8", status=2).stderr
