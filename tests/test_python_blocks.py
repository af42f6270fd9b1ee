"""The Python package's blocks, on each array library that is here, against NumPy in float64."""

import importlib.util
import os
import sys
import threading

import numpy as np
import pytest
from conftest import gpu_expected, python_package

ryle = python_package()
LIBRARIES = ["numpy"] + [
    name
    for name in ["torch:cpu", *(["cupy", "torch:cuda"] if gpu_expected() else [])]
    if importlib.util.find_spec(name.partition(":")[0])
]


@pytest.fixture(params=LIBRARIES)
def put(request):
    """Copies a NumPy array to the library under test."""
    name, _, device = request.param.partition(":")
    library = importlib.import_module(name)
    if device:
        return lambda values: library.tensor(np.array(values), device=device)
    return library.array


def get(array):
    return array.cpu().numpy() if hasattr(array, "cpu") else getattr(array, "get", array.copy)()


def noise(*shape, seed=1):
    return np.random.default_rng(seed).normal(size=(*shape, 2)).astype("f4").view("c8")[..., 0]


def codes(*shape):
    return np.random.default_rng(2).integers(-128, 128, (*shape, 2), np.int8)


def joined(parts):
    return parts[..., 0] + 1j * parts[..., 1].astype(float)


def visibilities(x):
    hi, lo = np.tril_indices(len(x))
    x = x.astype(complex)
    return np.einsum("bpct,bqct->cbpq", x[lo], x[hi].conj())


def assert_close(got, expected, error):
    assert tuple(got.shape) == expected.shape
    assert abs(get(got) - expected).max() <= error * abs(expected).max()


def test_integers_correlate_exactly_where_they_lie(put):
    x = codes(5, 2, 3, 200)
    given = put(x)
    got = ryle.correlate(given)
    assert type(got) is type(given)
    assert got.__dlpack_device__() == given.__dlpack_device__()
    np.testing.assert_array_equal(get(got), visibilities(joined(x)))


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
    assert not block.overflowed()
    sums[...] = 2**31 - 1
    block.run(put(x), out=sums, add=True)
    assert block.overflowed()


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
    assert beams.clipped().tolist() == [0, 64]
    spectra = ryle.Filter(x, 16, taps=1, output_type="ci8")
    assert spectra.run(x)[0, 0, 8, 0].tolist() == [127, 0]
    assert spectra.clipped().tolist() == [[4]]


def test_one_tap_is_a_fourier_transform(put):
    x = noise(3, 640)
    expected = np.fft.fftshift(np.fft.fft(x.astype(complex).reshape(3, 1, 10, 64)), -1) / 8
    assert_close(ryle.channelize(put(x), 64, taps=1), expected.swapaxes(2, 3), 1e-5)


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
        (lambda: ryle.channelize(X, 64), ValueError, "too few"),
        (lambda: ryle.beamform(X, X), ValueError, "the 4 receivers"),
        (lambda: ryle.beamform(X, noise(3, 2, 4)), ValueError, "does not broadcast"),
        (lambda: ryle.fold(X, 1, sample_seconds=1, bins=4), TypeError, "needs powers"),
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
