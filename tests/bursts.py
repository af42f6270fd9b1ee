"""Filterbanks with bursts in them, and the exact search for those, in NumPy alone."""

import numpy as np
from pulsars import write_sigproc

BOXCARS = sorted({2**k for k in range(13)} | {3 * 2**k for k in range(11)})


class Sky:
    """Noise of unit variance in `channels` channels from 1,500 down to 1,200 MHz, 1 ms apart."""

    seconds = 1e-3

    def __init__(self, channels, times, seed):
        self.random = np.random.default_rng(seed)
        self.step = 300 / channels
        self.megahertz = 1500 - self.step * np.arange(channels)
        self.values = self.random.standard_normal((channels, times), np.float32)

    def delays(self, dm, offset=0.0):
        """In samples, after the highest channel."""
        return dm * ((self.megahertz + offset) ** -2 - 1500.0**-2) / 2.41e-4 / self.seconds

    def shape(self, time, dm, width):
        """Each channel's first sample, and its part of a flat pulse that is smeared within it."""
        smear = (self.delays(dm, -self.step / 2) - self.delays(dm, self.step / 2))[:, None] + 1e-3
        begin = (time + self.delays(dm))[:, None] - (width + smear) / 2
        first = np.floor(begin).astype(int)
        x = first + np.arange(int(width + smear.max()) + 3) - begin

        def ramp(x):
            return np.maximum(x, 0) ** 2

        below = ramp(x) - ramp(x - width) - ramp(x - smear) + ramp(x - width - smear)
        return first[:, 0], np.diff(below / (2 * width * smear))

    def add(self, time, dm, width, snr, channels=slice(None)):
        """`time` is its middle, in samples. Without noise, `exact` would give `snr`."""
        first, rows = self.shape(time, dm, width)
        count = len(first)
        rows[np.setdiff1d(np.arange(count), np.arange(count)[channels])] = 0
        starts = first - np.round(self.delays(dm)).astype(int)
        profile = np.zeros(np.ptp(starts) + rows.shape[1])
        for start, row in zip(starts - starts.min(), rows, strict=True):
            profile[start : start + len(row)] += row
        rows *= snr / best_boxcar(np.pad(profile, 2048) / np.sqrt(count))
        for channel, (start, row) in enumerate(zip(first, rows, strict=True)):
            self.values[channel, start : start + len(row)] += row

    def exact(self, time, dm, width):
        """The S/N of the best boxcar near a burst, at its true DM."""
        reach = int(width + np.ptp(self.delays(dm)[-2:]) + 4)
        starts = int(time) - reach + np.round(self.delays(dm)).astype(int)
        rows = [row[at : at + 2 * reach] for at, row in zip(starts, self.values, strict=True)]
        return best_boxcar(np.sum(rows, axis=0, dtype=float) / np.sqrt(len(rows)))

    def write(self, path, bits=8):
        """Each channel has its own level and gain."""
        phases = np.arange(len(self.values), dtype=np.float32)[:, None]
        powers = (12 + 4 * np.sin(phases)) * self.values + 110 + 20 * np.cos(phases / 9)
        if bits == 8:
            powers = np.clip(powers + 0.5, 0, 255).astype(np.uint8)
        header = {"nchans": len(powers), "nbits": bits, "nifs": 1, "tstart": 60000.0}
        header |= {"fch1": 1500.0, "foff": -self.step, "tsamp": self.seconds}
        write_sigproc(path, powers.T.tobytes(), data_type=1, **header)


def best_boxcar(series):
    sums = np.concatenate([[0], np.cumsum(series)])
    return max((sums[w:] - sums[:-w]).max() / np.sqrt(w) for w in BOXCARS if w < len(sums))


def matches(sky, candidate, time, dm, width):
    """Whether the two tracks are close at the top of the band and at its bottom."""
    sweep, smear = sky.delays(1)[-1], np.ptp(sky.delays(dm)[-2:])
    early = candidate["time"] / sky.seconds - time
    late = early + (candidate["dm"] - dm) * sweep
    return max(abs(early), abs(late)) < 1.5 * (width + smear) + 3
