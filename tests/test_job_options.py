"""Every job takes the flagger and the filter bank's options."""

import numpy as np
import pytest
from voltages import noise

RAW = ("x.bin", "--type", "cf32", "--rate", "1MHz", "--frequency", "1GHz")
CHANNELS, SPECTRA = 16, 4096
JOBS = {
    "convert": ("convert", "--channels", CHANNELS),
    "dedisperse": ("dedisperse", "--filter-channels", CHANNELS, "--dm", 0),
    "fold": ("fold", "--filter-channels", CHANNELS, "--period", "1ms", "--bins", 8, "--no-png"),
}


def mean_powers(ryle, device, job, *options):
    """Of each channel, in rising frequency, and the job's report."""
    result = ryle.json(*JOBS[job], *RAW, *options, "--device", device, "-o", "x.npy", "--force")
    values = np.load(ryle.folder / "x.npy")
    powers = abs(values) ** 2 if job == "convert" else values
    powers = np.moveaxis(powers, -2 if job == "fold" else -1, 0).reshape(result["channels"], -1)
    rising = result["first_frequency"] < result["last_frequency"]
    return powers.mean(1)[:: 1 if rising else -1], result


def tone(channel):
    return np.exp(2j * np.pi * (channel / CHANNELS - 0.5) * np.arange(CHANNELS * SPECTRA))


@pytest.mark.parametrize("job", JOBS)
def test_kurtosis_removes_bursts_of_interference(ryle, device, job):
    bursts = np.arange(CHANNELS * SPECTRA) % (CHANNELS * 1024) // CHANNELS // 8 == 12
    samples = noise(1, CHANNELS * SPECTRA) + 30 * tone(5) * bursts
    samples.astype(np.complex64).tofile(ryle.folder / "x.bin")
    spoilt, _ = mean_powers(ryle, device, job)
    clean, result = mean_powers(ryle, device, job, "--kurtosis", 64)
    assert spoilt[5] > 20 * np.nanmedian(spoilt) and "flagger" in result["stages"]
    assert clean[5] == pytest.approx(np.nanmedian(spoilt), rel=0.15)


@pytest.mark.parametrize("job", JOBS)
def test_the_filter_banks_shape_can_be_chosen(ryle, device, job):
    samples = tone(5.25)
    samples.astype(np.complex64).tofile(ryle.folder / "x.bin")
    powers, _ = mean_powers(ryle, device, job, "--taps", 1, "--keep", "2:9")
    expected = abs(np.fft.fftshift(np.fft.fft(samples[:CHANNELS])))[2:9] ** 2
    np.testing.assert_allclose(powers / powers[3], expected / expected[3], rtol=0.01)
