"""The Python package's blocks, on each array library that is here, against NumPy in float64."""

import importlib
import os
import sys
import threading

import numpy as np
import pytest
from arrays import LIBRARIES, assert_close, codes, get, joined, noise, visibilities
from arrays import put_fixture as put_fixture
from conftest import judge, python_package

ryle = python_package()


def test_integers_correlate_exactly_where_they_lie(put):
    x = codes(5, 2, 3, 200)
    given = put(x)
    got = ryle.correlate(given)
    assert type(got) is type(given)
    assert got.__dlpack_device__() == given.__dlpack_device__()
    np.testing.assert_array_equal(get(got), visibilities(joined(x)))


def test_one_call_after_another_is_its_own(put):
    """A GPU's block is kept from one call to the next."""
    x, y = codes(2, 5, 2, 3, 200)
    first, second = ryle.correlate(put(x)), ryle.correlate(put(y))
    other = ryle.correlate(put(y), conjugation="lo")
    np.testing.assert_array_equal(get(first), visibilities(joined(x)))
    np.testing.assert_array_equal(get(second), visibilities(joined(y)))
    np.testing.assert_array_equal(get(other), visibilities(joined(y)).conj().swapaxes(2, 3))


def test_a_view_is_read_in_place(put, monkeypatch):
    x = noise(70, 9, 4)
    view = put(x)[:64, ::2].swapaxes(0, 2)
    block = ryle.Correlator(view, axes="channel,receiver,time")
    monkeypatch.setattr(block._place, "assign", None)  # which makes every copy
    assert_close(block.run(view), visibilities(x[:64, ::2].transpose(1, 2, 0)[:, None]), 1e-5)


def test_what_the_library_cannot_read_in_place_is_copied(put):
    x = noise(4, 65)
    block = ryle.Correlator(put(x[:, :64]))
    for given, values in [
        (put(x)[:, 1:], x[:, 1:]),
        (put(x)[:, 3:20], x[:, 3:20]),
        (put(x[:, :64].astype(complex)), x[:, :64]),
        (put(x[:, :64]).conj(), x[:, :64].conj()),  # PyTorch's is lazy
    ]:
        assert_close(block.run(given), visibilities(values[:, None, None]), 1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x[::-1],
        lambda x: np.broadcast_to(x[:1], x.shape),
        lambda x: x.astype(">c8"),
        lambda x: x.real,
        lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
        np.asfortranarray,
    ],
)
def test_odd_numpy_arrays(change):
    x = change(noise(4, 50))
    assert_close(ryle.correlate(x), visibilities(x[:, None, None]), 1e-5)


def test_slices_of_a_file_that_is_larger_than_memory(tmp_path):
    x = codes(3, 100)
    mapped = np.memmap(tmp_path / "sparse", np.int8, "w+", shape=(3, 1 << 37, 2))
    (tmp_path / "sparse").unlink()  # it takes no room, but a copy of the folder would
    mapped[:, :100] = x
    block = ryle.Correlator(mapped[:, :64])
    sums = block.run(mapped[:, 64:100], out=block.run(mapped[:, :64]), add=True)
    np.testing.assert_array_equal(sums, visibilities(joined(x)[:, None, None]))


def test_packed_and_blocked_samples(put):
    x = codes(3, 2, 4, 64) >> 4
    expected = visibilities(joined(x))
    packed = (x[..., 0] << 4 | x[..., 1] & 15).view(np.uint8)
    np.testing.assert_array_equal(
        get(ryle.correlate(put(packed), type="ci4", order="msb-first")), expected
    )
    blocked = x.reshape(3, 2, 4, 4, 16, 2).transpose(2, 3, 0, 1, 4, 5).copy()
    got = ryle.correlate(put(blocked), axes="channel,time,receiver,pol,time,part")
    np.testing.assert_array_equal(get(got), expected)


def test_one_bit_samples():
    bits = codes(3, 128)[..., 0] > 0
    got = ryle.correlate(np.packbits(bits, axis=1), type="i1", order="msb-first", products="matrix")
    np.testing.assert_array_equal(got[0], (2 * bits - 1) @ (2 * bits - 1).T)


def test_sums_grow_in_the_callers_array(put):
    x = codes(5, 2, 3, 200)
    block = ryle.Correlator(put(x), sum_type="ci32", products="parallel", conjugation="lo")
    sums = block.run(put(x))
    assert block.run(put(x), out=sums, add=True) is sums
    np.testing.assert_array_equal(
        joined(get(sums)), 2 * np.einsum("cbpp->cbp", visibilities(joined(x))).conj()
    )
    assert block.read_counters() == {"overflowed": False}
    sums[...] = 2**31 - 1
    block.run(put(x), out=sums, add=True)
    assert block.read_counters()["overflowed"]


def test_beams(put):
    x, weights = noise(6, 2, 3, 40), noise(3, 2, 5, 6, seed=3)
    expected = np.einsum("cpbr,rpct->cbpt", weights.astype(complex), x)
    block = ryle.Beamformer(put(x), put(weights))
    assert_close(block.run(put(x)), expected, 2e-3)
    assert_close(block.run(put(x[..., :7])), expected[..., :7], 2e-3)
    block.set_weights(2 * weights)
    assert_close(block.run(put(x)), 2 * expected, 2e-3)
    powers = abs(np.einsum("br,rpct->cbpt", weights[0, 0].astype(complex), x)) ** 2
    got = ryle.beamform(put(x), weights[0, 0].tolist(), detection="i", integration=10)
    assert_close(got, powers.reshape(3, 5, 2, 4, 10).sum(axis=(2, 4))[:, :, None], 2e-3)


def test_saturation_is_counted():
    x = np.full((1, 64), 100, np.complex64)
    beams = ryle.Beamformer(x, [[1], [2]], output_type="ci8")
    assert beams.run(x)[0, :, 0, 0].tolist() == [[100, 0], [127, 0]]
    assert beams.read_counters()["clipped"].tolist() == [0, 64]
    spectra = ryle.Filter(x, 16, taps=1, output_type="ci8", measure_power=True)
    assert spectra.run(x)[0, 0, 8, 0].tolist() == [127, 0]
    counters = spectra.read_counters()
    assert (counters["spectra"], counters["clipped"].tolist()) == (4, [[4]])
    np.testing.assert_allclose(counters["power"], [[64 * 100**2]], rtol=1e-5)
    assert spectra.read_counters()["spectra"] == 0


@pytest.mark.parametrize("size", [1e-30, 1e-9, 1e6, 1e30])
def test_beams_of_any_floats_are_right_in_each_channel(put, size):
    x, weights = noise(4, 2, 3, 64), noise(5, 4, seed=2)
    gains, band = np.array([1, 1e-6, 1e5, 0.1]), np.array([1e-1, 1, 1e2])
    x = (x * size * gains[:, None, None, None] * band[:, None]).astype("c8")
    weights = weights / gains
    expected = np.einsum("br,rpct->cbpt", weights, x.astype(complex))
    block = ryle.Beamformer(put(np.ones_like(x)), weights, output_axes="pol,time,channel,receiver")
    got = get(block.run(put(x))).transpose(2, 3, 0, 1)
    shorter = get(block.run(put(x[..., :9]))).transpose(2, 3, 0, 1)
    for channel in range(3):
        assert_close(got[channel], expected[channel], 2e-3)
        assert_close(shorter[channel], expected[channel, ..., :9], 2e-3)
    powers = ryle.beamform(put(x), weights, detection="i", integration=64, scale=1 / size)
    wanted = (abs(expected / size) ** 2).sum((2, 3))
    np.testing.assert_allclose(get(powers)[..., 0, 0], wanted, rtol=2e-3)
    rounded = ryle.beamform(put(x[:, :, 1:2]), weights, output_type="ci8", scale=4 / size)
    assert abs(joined(get(rounded)) - 4 / size * expected[1:2]).max() < 0.8


@pytest.mark.parametrize("size", [1e-12, 1e9])
def test_weights_of_any_size_serve_for_integers(put, size):
    x, weights = codes(4, 1, 1, 64), noise(2, 4) * np.array([[size], [1]])
    got = get(ryle.beamform(put(x), weights))[0, :, 0]
    for beam, row in zip(got, weights, strict=True):
        assert_close(beam, row @ joined(x)[:, 0, 0], 2e-3)
    rounded = ryle.beamform(put(x), weights[:1], output_type="ci8", scale=0.1 / size)
    assert abs(joined(get(rounded))[0, 0, 0] - 0.1 / size * got[0]).max() < 0.8


def test_units_are_converted_or_refused():
    u = judge("astropy.units")
    t = np.arange(1000) * 1e-5
    tone = np.exp(2j * np.pi * 3e3 * t)
    assert abs(ryle.nudft(tone, t * u.s, [3] * u.kHz)) == pytest.approx(1000)
    assert abs(ryle.nudft(tone, 1e3 * t * u.ms, [3 * u.kHz])) == pytest.approx(1000)
    assert abs(ryle.nudft(tone, t * u.s, grid=[(9, 0 * u.Hz, 1 * u.kHz)])).argmax() == 3
    bank = ryle.Filter(tone, 4, rate=100 * u.kHz, frequency=1 * u.GHz)
    assert bank.frequencies.tolist() == [1e9 - 5e4, 1e9 - 2.5e4, 1e9, 1e9 + 2.5e4]
    powers = np.stack([t, t]).astype("f4")
    plain = ryle.fold(powers, 1e-3, sample_seconds=1e-5, bins=8, delays=[0, 2e-4])
    given = ryle.fold(powers, 1 * u.ms, sample_seconds=1e-5 * u.s, bins=8, delays=[0, 0.2] * u.ms)
    np.testing.assert_array_equal(given.sums, plain.sums)
    for call in (
        lambda: ryle.nudft(tone, t * u.s, [3] * u.m),
        lambda: ryle.nudft(tone, t * u.ms, [3]),
        lambda: ryle.correlate(tone * u.V),
        lambda: ryle.beamform(tone, [[1]] * u.deg),
        lambda: ryle.Filter(tone, 4, rate=1 * u.m),
    ):
        with pytest.raises(TypeError, match=r"is in|unit"):
            call()


@pytest.mark.parametrize("fraction", [0.5, -0.23, 0])
def test_interpolation_delays_a_tone_anywhere_in_the_band(put, fraction):
    tones, n = np.linspace(-0.44, 0.44, 9)[:, None], np.arange(400)
    x = np.exp(2j * np.pi * tones * n).astype("c8")
    bank = ryle.Filter(put(x), 0, rate=1e6, frequency=1.23e6, max_delay=4, interpolate=True)
    bank.set_delays(np.full((9, 1, 1), (3 + fraction) / 1e6))
    got = get(bank.run(put(x)))[:, 0, 0]
    times = n[: got.shape[1]] + bank.centre
    expected = np.exp(2j * np.pi * (tones * times - (tones + 1.23) * (3 + fraction)))
    assert abs(got - expected)[:, 4:].max() < (0.02 if fraction else 1e-6)


@pytest.mark.parametrize("sideband", ["upper", "lower"])
@pytest.mark.parametrize("real", [False, True])
def test_fringes_of_several_channels_are_stopped_before_the_fir(put, real, sideband):
    n, rate, sky, drift = 1 << 14, 1e4, 86e9, 3e-9  # 258 Hz, in channels of 78 or 156
    signal, sign = noise(n).astype(complex), 1 if sideband == "upper" else -1
    if real:
        signal = np.fft.ifft(np.fft.fft(signal) * (abs(np.fft.fftfreq(n) - 0.25) < 0.2))
    edge = sky - sign * rate / 4 * real
    x = np.stack([signal, signal * np.exp(sign * 2j * np.pi * edge * drift * np.arange(n) / rate)])
    x = put((x.real if real else x).astype("f4" if real else "c8"))
    coherence = {}
    for rotation in ("as-needed", "after"):
        options = {"sideband": sideband, "max_delay": 1, "rotation": rotation}
        bank = ryle.Filter(x, 64, rate=rate, frequency=sky, **options)
        bank.set_delays([[[0, 0]], [[0, drift]]])
        a, b = get(bank.run(x))[:, 0, 12:52]
        coherence[rotation] = (a * b.conj()).sum(1) / (abs(a) ** 2).sum(1)
    assert abs(coherence["as-needed"] - 1).max() < 1e-3 and abs(coherence["after"]).max() < 0.3


def test_beams_in_another_order(put):
    x, weights = noise(6, 2, 3, 40), noise(5, 6, seed=3)
    block = ryle.Beamformer(put(x), weights, output_axes="time,receiver,pol,channel")
    expected = np.einsum("br,rpct->tbpc", weights.astype(complex), x)
    assert_close(block.run(put(x[..., :9])), expected[:9], 2e-3)


def test_the_incoherent_sum(put):
    x, weights, factors = noise(6, 2, 3, 40), noise(5, 6, seed=3), abs(noise(3, 6, 2, seed=4))

    def intensity(samples):
        return (abs(samples.astype(complex)) ** 2).reshape(12, 3, 1, 4, 10).sum(axis=(0, 4))

    block = ryle.Beamformer(put(x), weights, incoherent=True, integration=10)
    beams, total = result = block.run(put(x))
    assert_close(beams, np.einsum("br,rpct->cbpt", weights.astype(complex), x), 2e-3)
    assert_close(total, intensity(x), 1e-5)
    assert [array.shape[-1] for array in block.run(put(x[..., :11]))] == [11, 2]
    for given, applied in [(factors, factors), (factors[0, :, 0], factors[:1, :, :1])]:
        block.set_incoherent_weights(put(given))
        block.run(put(x), out=result)
        assert_close(total, intensity(x * applied.transpose(1, 2, 0)[..., None]), 1e-5)

    options = {"detection": "iquv", "integration": 40, "incoherent_weights": [0, 1, 0, 0, 0, 0]}
    _, stokes = ryle.beamform(put(x), weights, incoherent=True, **options)
    (xx, yy), xy = (abs(x[1]) ** 2).sum(-1), (x[1, 0].conj() * x[1, 1]).sum(-1)
    expected = np.stack([xx + yy, xx - yy, 2 * xy.real, 2 * xy.imag], 1)[..., None]
    assert_close(stokes, expected, 1e-5)


def test_one_tap_is_a_fourier_transform(put):
    x = noise(3, 640)
    expected = np.fft.fftshift(np.fft.fft(x.astype(complex).reshape(3, 1, 10, 64)), -1) / 8
    assert_close(ryle.channelize(put(x), 64, taps=1), expected.swapaxes(2, 3), 1e-5)


def test_the_callers_filter_weights(put):
    x, weights = noise(2, 160), noise(3, 16, seed=5).real
    frames = np.lib.stride_tricks.sliding_window_view(x.reshape(2, 10, 16), 3, axis=1)
    expected = np.fft.fft((frames * weights.T.astype(float)).sum(-1)).swapaxes(1, 2)[:, None]
    assert_close(ryle.channelize(put(x), 16, weights=weights, unshifted=True), expected, 1e-5)
    block = ryle.Filter(put(x), 16, weights=weights.ravel().tolist(), mirrored=True)
    assert_close(block.run(put(x)), np.fft.fftshift(expected, 2)[:, :, ::-1], 1e-5)
    np.testing.assert_array_equal(block.weights, weights.ravel())
    real = ryle.channelize(put(x.real), 8, weights=weights)
    expected = np.fft.fft((frames.real * weights.T.astype(float)).sum(-1)).swapaxes(1, 2)
    assert_close(real, expected[:, None, :8], 1e-5)


def test_a_windows_weights():
    expected = np.hanning(64) * np.sinc((np.arange(64) - 31.5) / 16)
    got = ryle.Filter(noise(64), 16, taps=4, window="hann").weights
    assert_close(got, expected / np.linalg.norm(expected), 1e-6)


def test_dc_is_removed_and_the_band_flattened(put):
    x = noise(1 << 17)
    coarse = ryle.Filter(x, 4, taps=4)
    wide = coarse.run(x)
    fine = ryle.Filter(put(wide), 8)
    fine.set_gains(bandpass=fine.bandpass(coarse), dc=3 - 1j)
    powers = (abs(get(fine.run(put(wide + (3 - 1j))))) ** 2).reshape(4, 8, -1).mean(axis=(0, 2))
    assert fine.bandpass(coarse).max() > 1.15
    np.testing.assert_allclose(powers, 2, rtol=0.04)  # 5 sigma


def test_parts_of_an_array_dither_as_the_whole(put):
    x, options = put(10 * noise(3, 256)), {"taps": 1, "output_type": "ci8", "dither": True}
    whole = get(ryle.channelize(x, 16, **options))
    np.testing.assert_array_equal(
        get(ryle.channelize(x[2:], 16, first_receiver=2, **options)), whole[2:]
    )
    assert (get(ryle.channelize(x[2:], 16, **options)) != whole[2:]).any()


def test_fp8_spectra_go_on_as_bytes(put):
    x = noise(3, 1024)
    spectra = ryle.channelize(put(x), 8, output_type="ce4m3")
    got = ryle.correlate(spectra, type="ce4m3", axes="receiver,pol,channel,time,part")
    assert_close(got, visibilities(ryle.channelize(x, 8)), 0.03)


def test_a_stream_may_be_cut_anywhere(put):
    x = put(noise(2, 3000))
    block = ryle.Filter(x[:, :500], 32, taps=4)
    cuts = [0, 500, 501, 501, 777, 3000]
    pieces = [get(block.run(x[:, cuts[i] : cuts[i + 1]])) for i in range(5)] + [get(block.flush())]
    assert_close(ryle.channelize(x, 32, taps=4), np.concatenate(pieces, -1), 1e-5)


def test_delays_gains_and_frequencies():
    tone = np.exp(2j * np.pi * 3 / 16 * np.arange(1024))
    x = np.stack([tone, tone])
    block = ryle.Filter(
        x, 16, rate=16e6, frequency=1e8, max_delay=2, output_axes="time,channel,receiver,pol"
    )
    np.testing.assert_allclose(block.frequencies, 1e8 + 1e6 * np.arange(-8, 8))
    block.set_delays([[[0]], [[1e-9]]])
    block.set_gains([[[1]], [[2j]]])
    first, second = block.run(x)[5, 11, :, 0]
    assert second / first == pytest.approx(2j * np.exp(-2j * np.pi * 103e6 * 1e-9), rel=1e-4)


def test_a_dispersed_pulse_is_gathered(put):
    offsets, centre, dm = np.fft.fftfreq(1 << 14), 400.0, 5.0  # in MHz
    medium = np.exp(2j * np.pi * 1e6 / 2.41e-4 * dm * offsets**2 / (centre**2 * (centre + offsets)))
    x = put(np.roll(np.fft.ifft(medium), 9000).astype("c8"))
    block = ryle.Dedisperser(x, [0, dm], rate=1e6, frequency=400e6, detection="i")
    powers = np.concatenate([get(block.run(x)), get(block.flush())], -1)[:, 0, 0, 0]
    assert powers[0].max() < 0.01
    assert powers[1, 9000 - block.first_sample] > 0.99
    assert block.frequencies.tolist() == [400e6]
    voltages = get(ryle.dedisperse(x, dm, rate=1e6, frequency=400e6))
    assert voltages.shape[:3] == (1, 1, 1)
    assert abs(voltages).max() > 0.99


def test_folding(put):
    x = abs(noise(2, 3, 1000))
    bins = (np.arange(1000) / 97.31 % 1 * 16).astype(int)
    expected = np.stack([x[..., bins == b].sum(-1, float) for b in range(16)], -1)[None]
    got = ryle.fold(put(x), 0.09731, sample_seconds=1e-3, bins=16)
    assert_close(got.sums, expected, 1e-6)
    assert_close(got.means, expected / np.bincount(bins), 1e-6)


def test_whole_numbers_fold_and_real_values_transform(put):
    x = codes(2, 30)[..., 0].view(np.uint8)
    got = ryle.fold(put(x), 1e3, sample_seconds=1, bins=1)
    np.testing.assert_array_equal(get(got.sums).ravel(), x.sum(-1))
    assert_close(
        ryle.nudft(put(x / 7), np.arange(30), grid=[(30, 0, 1 / 30)]), np.fft.fft(x / 7), 1e-5
    )


def test_a_phase_model_and_single_pulses():
    x = np.float32(np.arange(64) % 16 == 0)
    block = ryle.Folder(x, 16, sample_seconds=1, bins=4, subintegration_turns=1)
    block.set_phase([0.51, 1 / 16])
    sums = np.concatenate([block.run(x).sums, block.flush().sums])
    assert sums[:4].tolist() == [[0, 0, 1, 0]] * 4


def test_the_fourier_transform(put):
    rng = np.random.default_rng(4)
    x, points, frequencies = noise(2, 30), rng.normal(size=(30, 2)), rng.normal(size=(20, 2))
    expected = x @ np.exp(-2j * np.pi * points @ frequencies.T)
    assert_close(ryle.nudft(put(x), put(points), frequencies.tolist()), expected, 1e-5)
    image = noise(4, 5)
    phases = np.exp(2j * np.pi * points[..., None] * [np.arange(5) - 2, 0.5 * np.arange(5)])
    expected = np.einsum("uv,pu,pv->p", image, phases[:, 0, :4], phases[:, 1])
    got = ryle.nudft(put(image), points, grid=[(4, -2, 1), (5, 0, 0.5)], direction="adjoint")
    assert_close(got, expected, 1e-5)


X = noise(4, 64)
ONE = np.ones((1, 1, 1, 1), "c8")
READ_ONLY = np.frombuffer(bytes(80), "c8").reshape(1, 10, 1, 1)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: ryle.correlate(X.tolist()), TypeError, "not a list"),
        (lambda: ryle.correlate(np.ones((2, 9), int)), TypeError, "int64"),
        (lambda: ryle.correlate(np.array(["a"])), TypeError, "not numbers"),
        (lambda: ryle.correlate(X[:, :0]), ValueError, "no samples"),
        (lambda: ryle.correlate(X, axes="antenna,time"), ValueError, "'antenna'; use one of"),
        (lambda: ryle.correlate(X, axes="time"), ValueError, "name each axis"),
        (lambda: ryle.correlate(X, axes="pol,time"), ValueError, "polarizations is 4"),
        (lambda: ryle.correlate(X, variant="none"), ValueError, "none"),
        (lambda: ryle.correlate(np.ones((2, 3), "i1"), type="ci8"), ValueError, "whole samples"),
        (lambda: ryle.Correlator(X).run(X[:3]), ValueError, r"made for complex64 of shape \(4, 64"),
        (lambda: ryle.Correlator(X[:, :9]).run(X), ValueError, "use 1 to 9"),
        (lambda: ryle.Correlator(X).run(X, add=True), ValueError, "add needs out"),
        (lambda: ryle.Correlator(X).run(X, out=X), ValueError, r"shape \(1, 10, 1, 1\)"),
        (lambda: ryle.Correlator(X).run(X, out=READ_ONLY), ValueError, "writable"),
        (lambda: ryle.channelize(X, 8, taps=99), ValueError, "taps is 99"),
        (lambda: ryle.channelize(X, 8.5), TypeError, "channels is 8.5"),
        (lambda: ryle.channelize(X, 64), ValueError, "too few for one output, which takes 1024"),
        (lambda: ryle.beamform(X, X), ValueError, "the 4 receivers"),
        (lambda: ryle.beamform(X, noise(3, 2, 4)), ValueError, "does not broadcast"),
        (lambda: ryle.fold(X, 1, sample_seconds=1, bins=4), TypeError, "needs powers"),
        (
            lambda: ryle.correlate(np.ma.array(X, mask=X.real > 0)),
            TypeError,
            "mask would be ignored",
        ),
        (lambda: ryle.correlate(X.astype(np.clongdouble)), TypeError, "double precision"),
        (lambda: ryle.correlate(X, type="ci8"), ValueError, "converts nothing"),
        (
            lambda: ryle.correlate(X.astype(">c8"), order="big-endian"),
            ValueError,
            "says so already",
        ),
        (lambda: ryle.correlate(X, axes=("receiver", "time")), TypeError, "must be text"),
        (lambda: ryle.Correlator(ONE).run(ONE, out=ONE), ValueError, "in place"),
        (lambda: ryle.channelize(X, 2, kaiser_beta=0), ValueError, "kaiser_beta cannot be 0"),
        (lambda: ryle.channelize(X, 2, window=np.ones(32)), ValueError, "use one of kaiser"),
        (lambda: ryle.channelize(X, 4, weights=np.ones(9)), ValueError, "hold 4 values for each"),
        (lambda: ryle.channelize(X, 4, weights=np.ones(8), taps=3), ValueError, "of 3 taps"),
        (lambda: ryle.channelize(X, 4, weights=X[0]), TypeError, "weights holds complex64"),
        (lambda: ryle.beamform(X, X[:, :4], scale=0), ValueError, "scale cannot be 0"),
        (lambda: ryle.beamform(X, X[:, :4], integration=4), ValueError, "not summed"),
        (lambda: ryle.beamform(X, X[:, :4], incoherent_weights=[1]), ValueError, "incoherent=True"),
        (lambda: ryle.nudft(X, 5e9 + np.arange(64), [3]), ValueError, "origin"),
        (lambda: ryle.nudft(X, np.full(64, np.nan), grid=[(2, 0, 1)]), ValueError, "finite"),
        (lambda: ryle.nudft(X, np.arange(64), grid=(2, 0, 1)), ValueError, "for each dimension"),
        (lambda: ryle.nudft(X, [1, 2], [1]), ValueError, r"must end in \(2,\)"),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


def test_other_threads_run_during_a_call(tmp_path):
    """Opening a pipe waits for its writer, which is a thread that needs the GIL."""
    os.mkfifo(tmp_path / "pipe")
    calling = threading.Event()

    def write():
        calling.wait()
        (tmp_path / "pipe").write_bytes(bytes(range(64)))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # so that only a release of the GIL lets the writer go on
    try:
        threading.Thread(target=write, daemon=True).start()
        calling.set()
        assert ryle.read(tmp_path / "pipe", type="i8").ravel().tolist() == list(range(64))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("name", ["cupy", "torch:cuda"])
def test_work_goes_to_the_current_stream(name):
    """A graph that captures the stream holds the work only if it went there, and never waited."""
    if name not in LIBRARIES:
        pytest.skip(f"it needs a GPU and {name}")
    library = importlib.import_module(name.partition(":")[0])
    x = codes(5, 2, 3, 200)
    given = library.asarray(x) if name == "cupy" else library.tensor(x, device="cuda")
    block = ryle.Correlator(given)
    sums = block.run(given)
    if name == "cupy":
        library.cuda.Device().synchronize()
        with library.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            block.run(given, out=sums, add=True)
            replay = stream.end_capture().launch
    else:
        graph = library.cuda.CUDAGraph()
        with library.cuda.graph(graph):
            block.run(given, out=sums, add=True)
        replay = graph.replay
    for _ in range(3):
        replay()
    np.testing.assert_array_equal(get(sums), 4 * visibilities(joined(x)))
