"""Voltages for the pipeline's tests, and float64 references for what it makes of them.

Arrays are [time][receiver][pol][channel].
"""

import warnings

import numpy as np
from conftest import judge

C = 299792458.0
SITE = (52.9, 6.87, 50.0)
START = "2024-03-01T02:00:00"
ON_SKY = ("--site", ",".join(map(str, SITE)), "--antennas", "antennas.csv")


def noise(seed, *shape, real=False):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(shape)
    return x if real else x + 1j * rng.standard_normal(shape)


def correlated(seed, times, receivers=3, pols=2, channels=1, real=False):
    """Every input holds one signal, with its own factor, and noise."""
    shape = (receivers, pols, channels)
    common = noise(seed, times, 1, 1, channels, real=real) * noise(seed + 1, *shape, real=real)
    return 0.5 * common + noise(seed + 2, times, *shape, real=real)


def save(path, x, kind="f32"):
    """Writes raw samples. Gives the arguments that read them, and the values as stored."""
    dtype = {"f32": np.float32, "i8": np.int8, "i16": np.int16}[kind]
    parts = np.stack([x.real, x.imag], -1) if np.iscomplexobj(x) else x
    if kind != "f32":
        parts = np.clip(np.round(parts), np.iinfo(dtype).min, np.iinfo(dtype).max)
    parts = parts.astype(dtype)
    parts.tofile(path)
    stored = parts.astype(float)
    if np.iscomplexobj(x):
        kind, stored = "c" + kind, stored[..., 0] + 1j * stored[..., 1]
    axes = "time,receiver={},pol={},channel={}".format(*x.shape[1:])
    return (path, "--format", "raw", "--type", kind, "--axes", axes), stored


def write_antennas(folder, positions, delays=None):
    rows = [[f"A{i}", *position] for i, position in enumerate(positions)]
    header = ["name", "east", "north", "up"]
    if delays is not None:
        header.append("delay_s")
        rows = [[*row, delay] for row, delay in zip(rows, delays, strict=True)]
    text = "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])
    (folder / "antennas.csv").write_text(text)


def channelise(x, channels, taps=16):
    """The default filter bank on upper-sideband samples."""
    step = channels if np.iscomplexobj(x) else 2 * channels
    n = np.arange(taps * step) - (taps * step - 1) / 2
    weights = np.kaiser(len(n), 9.0695) * np.sinc(n / step) if taps > 1 else np.ones(step)
    weights = (weights / np.linalg.norm(weights)).reshape(taps, step)
    rows = np.moveaxis(x[: len(x) // step * step].reshape(-1, step, *x.shape[1:]), 1, -1)
    count = len(rows) - taps + 1
    bins = np.fft.fft(sum(rows[tap : tap + count] * weights[tap] for tap in range(taps)))
    bins = np.fft.fftshift(bins, -1) if np.iscomplexobj(x) else bins[..., :channels]
    return bins.reshape(*bins.shape[:3], -1)


def pairs(receivers):
    """The indices lo and hi of the baselines, in the correlator's order."""
    hi, lo = np.tril_indices(receivers)
    return lo, hi


def integrate(x, length=None):
    """[integration][channel][baseline][pol][pol]."""
    lo, hi = pairs(x.shape[1])
    parts = [x[first : first + (length or len(x))] for first in range(0, len(x), length or len(x))]
    return np.stack([np.einsum("tbpc,tbqc->cbpq", p[:, lo], p[:, hi].conj()) for p in parts])


def norms(sums):
    """For each sum, the geometric mean of its two autocorrelations."""
    lo, hi = pairs(int((2 * sums.shape[2]) ** 0.5))
    power = np.einsum("icbpp->icbp", sums[:, :, lo == hi]).real.astype(float)
    return np.sqrt(power[:, :, lo, :, None] * power[:, :, hi, None, :])


def error(sums, expected):
    assert sums.shape == expected.shape
    return np.max(np.abs(sums - expected) / norms(expected))


def correlate(ryle, *arguments, **options):
    ryle("correlate", *arguments, "-o", "sums.npy", "--force", **options)
    return np.load(ryle.folder / "sums.npy")


def receive(signal, leads, rate, frequency, lower=False):
    """What antennas record of `signal` [time][pol] if it reaches them `leads` seconds early.

    The band is centred on `frequency`. A real signal gives real samples.
    """
    sign = -1 if lower else 1
    if np.iscomplexobj(signal):
        forward, inverse = np.fft.fft, np.fft.ifft
        sky = frequency + sign * np.fft.fftfreq(len(signal), 1 / rate)
    else:
        forward, inverse = np.fft.rfft, np.fft.irfft
        sky = frequency + sign * (np.fft.rfftfreq(len(signal), 1 / rate) - rate / 4)
    phases = np.exp(sign * 2j * np.pi * np.outer(sky, leads))
    return inverse(forward(signal, axis=0)[:, None] * phases[..., None], axis=0)[..., None]


def leads_by_astropy(positions, ra, dec, start, seconds):
    """[time][receiver]: how much earlier than the site each position gets a source's signal."""
    units, coordinates = judge("astropy.units"), judge("astropy.coordinates")
    site = coordinates.EarthLocation.from_geodetic(SITE[1], SITE[0], SITE[2])
    times = judge("astropy.time").Time(start) + np.atleast_1d(seconds) * units.s
    seen = coordinates.SkyCoord(ra, dec, unit="deg").transform_to(
        coordinates.AltAz(obstime=times, location=site)
    )
    az, alt = seen.az.rad, seen.alt.rad
    towards = np.stack([np.sin(az) * np.cos(alt), np.cos(az) * np.cos(alt), np.sin(alt)], -1)
    return towards @ np.transpose(positions) / C


def earth_orientation(start):
    """The options that give the command astropy's values."""
    time = judge("astropy.time").Time(start)
    x, y = judge("astropy.utils.iers").earth_orientation_table.get().pm_xy(time)
    polar = f"{x.to_value('arcsec')},{y.to_value('arcsec')}"
    return f"--ut1-utc={float(time.delta_ut1_utc)}", f"--polar-motion={polar}"


def read_strictly(path):
    """Reads UVH5 or a Measurement Set with every check of pyuvdata, and no warning allowed."""
    pyuvdata = judge("pyuvdata")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        data = pyuvdata.UVData.from_file(str(path), strict_uvw_antpos_check=True, fix_autos=False)
        data.check(
            strict_uvw_antpos_check=True,
            check_autos=True,
            check_freq_spacing=True,
            check_pol_spacing=True,
        )
    return data
