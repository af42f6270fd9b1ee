#!/usr/bin/env python3
"""Measures what the dedisperser's 16-bit transforms cost in accuracy, beside the 32-bit ones.

    bench/dedisperser_precision.py [--device cuda] [--build build] [--longest 22]

The exact results come from NumPy, in float64. The exit status is 1 if a bound is passed.
"""

import argparse
import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np

DISPERSION = 1e12 / 2.41e-4
CI8, CF16, CF32, STOKES_I = 0x104, 0x10D, 0x10E, 1
MOST_ERROR = {CF16: 2e-3, CF32: 1e-5}
RATE, FREQUENCY = 25e6, 1400e6
TONE = 0.1234567  # turns a sample


def struct(*groups: tuple[type, str]) -> type[ctypes.Structure]:
    fields = [(name, kind) for kind, names in groups for name in names.split()]
    return type("Struct", (ctypes.Structure,), {"_fields_": [("size", c_size_t), *fields]})


Config = struct(
    (c_int, "type encoding order sideband"),
    (c_int64, "receivers polarizations input_channels times"),
    (c_void_p, "layout"),
    (c_int64, "flag_times flag_channels"),
    (c_double, "rate frequency channel_spacing dm"),
    (c_void_p, "dms"),
    (c_int64, "dm_count channels"),
    (c_bool, "align"),
    (c_int64, "fft_length overlap"),
    (c_int, "precision detection"),
    (c_int64, "integration"),
)
Args = struct((c_void_p, "samples"), (c_int64, "first_time times"), (c_void_p, "flags output"))
Info = struct(
    (c_char_p, "variant"),
    (c_int, "precision"),
    (c_int64, "sample_bytes flag_bytes output_bytes output_flag_bytes scratch_bytes products"),
    (c_int64, "output_channels output_times fft_length segment_step step first_sample"),
)


@dataclass
class Result:
    outputs: list[np.ndarray]
    info: ctypes.Structure


class Ryle:
    def __init__(self, build: Path, device: str) -> None:
        self.library = ctypes.CDLL(str(build / "lib" / "libryle.so"))
        self.library.ryle_error.restype = c_char_p
        self.library.ryle_dedisperser_output_count.restype = c_int64
        self.device = c_void_p()
        self.call("device_open", device.encode(), byref(self.device))

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"ryle_{name}")(*arguments):
            raise RuntimeError(self.library.ryle_error().decode())

    def dedisperse(self, streams: list[np.ndarray], **members: float) -> Result:
        """Runs streams of one length, each of int8 pairs, through one dedisperser."""
        config = Config(ctypes.sizeof(Config), CI8, rate=RATE, frequency=FREQUENCY, **members)
        config.times = len(streams[0])
        block, samples, output = c_void_p(), c_void_p(), c_void_p()
        result = Result([], Info(ctypes.sizeof(Info)))
        self.call("dedisperser_create", self.device, byref(config), byref(block))
        self.call("dedisperser_describe", block, byref(result.info))
        self.call("alloc", self.device, c_int64(result.info.sample_bytes), byref(samples))
        self.call("alloc", self.device, c_int64(result.info.output_bytes), byref(output))
        for stream in streams:
            count = self.library.ryle_dedisperser_output_count(block, c_int64(config.times))
            got = np.empty(count, np.float32 if config.detection else np.complex64)
            source, target = c_void_p(stream.ctypes.data), c_void_p(got.ctypes.data)
            self.call("upload", self.device, None, samples, source, c_int64(stream.nbytes))
            args = Args(ctypes.sizeof(Args), samples, output=output)
            self.call("dedisperser_run", block, None, byref(args))
            self.call("download", self.device, None, target, output, c_int64(got.nbytes))
            self.call("dedisperser_reset", block, None)
            self.call("stream_finish", self.device, None)
            result.outputs.append(got)
        self.library.ryle_dedisperser_destroy(block)
        self.library.ryle_free(self.device, samples)
        self.library.ryle_free(self.device, output)
        return result


def chirp(length: int, dm: float) -> np.ndarray:
    f = np.fft.fftfreq(length, 1 / RATE)
    turns = DISPERSION * dm * f**2 / (FREQUENCY**2 * (FREQUENCY + f)) % 1
    return np.asarray(np.exp(-2j * np.pi * turns))


def noise(length: int, seed: int) -> np.ndarray:
    """Complex, with an rms of 1."""
    return np.random.default_rng(seed).normal(0, 0.5**0.5, 2 * length).view(complex)


def to_bytes(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(np.rint(x.view(float)), -127, 127), np.int8).reshape(-1, 2)


def rms(x: np.ndarray) -> float:
    return float(np.sqrt(np.mean(x.real**2 + x.imag**2)))


def measure_length(ryle: Ryle, power: int) -> tuple[str, bool]:
    """One segment, of which the DM smears a tenth."""
    length = 1 << power
    dm = 0.1 * length / RATE / (2 * DISPERSION * RATE / FREQUENCY**3)
    tone = np.exp(2j * np.pi * (TONE * np.arange(length) % 1))
    gaussian, response = noise(length, power), chirp(length, dm)
    streams = [to_bytes(30 * gaussian), to_bytes(120 * tone + gaussian)]
    exact = [
        np.fft.ifft(np.fft.fft(x.astype(float).view(complex)[:, 0]) * response) for x in streams
    ]
    line, good = f"2^{power:<4}", True
    for precision in CF16, CF32:
        got = ryle.dedisperse(streams, dm=dm, fft_length=length, precision=precision)
        valid = slice(got.info.first_sample, got.info.first_sample + got.info.segment_step)
        on_noise = rms(got.outputs[0] - exact[0][valid]) / rms(exact[0][valid])
        error = got.outputs[1] - exact[1][valid]
        beside = rms(error - tone[valid] * np.mean(error * tone[valid].conj()))
        good &= on_noise < MOST_ERROR[precision] and beside < 0.15
        line += f" | {got.info.variant.decode():8} {on_noise:8.2e} {beside:8.2e}"
        line += f" {got.info.scratch_bytes / 2**20:8.2f}"
    return line, good


def measure_timing(ryle: Ryle) -> tuple[str, bool]:
    """Folds a millisecond pulsar, and fits the true pulse's amplitude and time to the profile."""
    length, dm, period, sigma, peak, summed, bins = 1 << 23, 10, 1.5578e-3, 12.7e-6, 0.52, 16, 1024

    def pulse(seconds: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(-0.5 * ((seconds % period - period / 2) / sigma) ** 2))

    emitted = noise(length, 1) * np.sqrt(peak * pulse(np.arange(length) / RATE))
    received = np.fft.ifft(np.fft.fft(emitted) * chirp(length, dm).conj())
    stream = to_bytes(25 * (received + noise(length, 2)))
    centres = (np.arange(bins) + 0.5) / bins * period
    slope = pulse(centres) * (centres - period / 2) / sigma**2
    design = np.stack([np.ones(bins), pulse(centres), slope], axis=1)
    fits = []
    for precision in CF16, CF32:
        got = ryle.dedisperse(
            [stream], dm=dm, precision=precision, detection=STOKES_I, integration=summed
        )
        first = got.info.first_sample + (summed - 1) / 2
        seconds = (first + summed * np.arange(len(got.outputs[0]))) / RATE
        where = (seconds / period % 1 * bins).astype(int)
        profile = np.bincount(where, got.outputs[0]) / np.bincount(where)
        fit = np.linalg.lstsq(design, profile, rcond=None)[0]
        deviation = np.std(profile - design @ fit)
        snr = fit[1] * np.linalg.norm(pulse(centres)) / deviation
        fits.append((got.info, snr, fit[2] / fit[1], deviation / fit[1] / np.linalg.norm(slope)))
    (half, half_snr, half_time, _), (single, snr, time, spread) = fits
    loss, shift = 1 - half_snr / snr, half_time - time
    return (
        f"A pulsar of S/N {snr:.1f}, timed to {1e9 * spread:.0f} ns with {single.fft_length}"
        f" points: against {single.variant.decode()}, {half.variant.decode()} changes"
        f" the S/N by {-100 * loss:+.4f}% and the arrival by {1e9 * shift:+.3f} ns"
    ), abs(loss) < 1e-3 and abs(shift) < 1e-9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--longest", type=int, default=22, help="log2 of the longest transform")
    options = parser.parse_args()
    ryle = Ryle(options.build.resolve(), options.device)
    with ThreadPoolExecutor() as pool:
        timing = pool.submit(measure_timing, ryle)
        powers = range(options.longest, 9, -1)
        lengths = list(pool.map(lambda power: measure_length(ryle, power), powers))
    print(
        "For cf16 and then cf32: the variant; its error on noise, over the output's rms; its error"
    )
    print("away from a tone of amplitude 120, over noise of rms 1; its MiB of device memory.")
    results = [*reversed(lengths), timing.result()]
    for line, good in results:
        print(line, "" if good else " OUT OF BOUNDS")
    return 0 if all(good for _, good in results) else 1


if __name__ == "__main__":
    sys.exit(main())
