"""Flags in and out of the Python package's blocks, on each array library, against NumPy."""

import numpy as np
import pytest
from arrays import assert_close, codes, get, joined, noise, visibilities
from arrays import put_fixture as put_fixture
from conftest import python_package

ryle = python_package()


def some(*shape, share=0.2):
    return np.random.default_rng(3).random(shape) < share


def test_flagged_samples_are_left_out_and_the_rest_counted(put):
    x, flags = codes(5, 2, 3, 200), some(5, 2, 3, 200)
    sums, counts = ryle.correlate(put(x), flags=put(flags), counts=True)
    np.testing.assert_array_equal(get(sums), visibilities(joined(x) * ~flags))
    np.testing.assert_array_equal(get(counts), visibilities(~flags).real)


def test_coarse_flags_short_arrays_and_adding(put):
    x, flags = codes(3, 2, 5, 100), some(3, 2, 3, 7)
    valid = ~flags.repeat(2, 2).repeat(16, 3)[:, :, :5, :100]
    block = ryle.Correlator(put(x), flag_times=16, flag_channels=2, counts=True)
    total = block.run(put(x), flags=put(7 * flags.astype("u1")))
    block.run(put(x[..., :40, :]), flags=flags[..., :3].tolist(), out=total, add=True)
    block.run(put(x), out=total, add=True)
    valid = np.concatenate([valid, valid[..., :40], np.ones_like(valid)], -1)
    samples = joined(np.concatenate([x, x[..., :40, :], x], -2))
    np.testing.assert_array_equal(get(total[0]), visibilities(samples * valid))
    np.testing.assert_array_equal(get(total[1]), visibilities(valid[:, :, ::2]).real)


def test_flags_have_the_axes_of_their_samples(put):
    x, flags = noise(4, 4, 4, 16), some(4, 4, 4, 16)  # equal lengths would hide a mix-up
    whole = x.reshape(4, 1, 4, 64)
    expected = visibilities(whole * ~flags.reshape(whole.shape))
    blocked, marks = x.transpose(1, 2, 0, 3).copy(), flags.reshape(4, 4, 64).swapaxes(0, 1)
    got = ryle.correlate(put(blocked), axes="channel,time,receiver,time", flags=put(marks))
    assert_close(got, expected, 1e-5)
    dead = np.arange(4)[None] == 2
    got = ryle.correlate(put(x[0, 0].T), axes="time,receiver", flags=dead)
    assert_close(got, visibilities((x[0, 0] * ~dead.T)[:, None, None]), 1e-5)


def test_the_filter_flags_what_a_flagged_sample_touches(put):
    x, flags = noise(2, 2, 3, 640), some(2, 2, 3, 80, share=0.05)
    lost = flags.repeat(8, -1)
    windows = np.lib.stride_tricks.sliding_window_view(lost, 64, -1)[..., ::16, :]
    expected = ryle.channelize(np.where(lost, 0, x), 16, taps=4)
    given = put(np.where(lost, np.nan, x))
    block = ryle.Filter(given[..., :96], 16, taps=4, flag_times=8, output_flags=True)
    spectra, touched = block.run(given, flags=put(flags))  # in pieces, of which the last is short
    assert_close(spectra, expected, 1e-5)
    np.testing.assert_array_equal(get(touched), windows.any(-1), strict=True)
    got = ryle.correlate(spectra, flags=touched, flag_channels=16)
    assert_close(got, visibilities(expected * ~windows.any(-1).repeat(16, 2)), 1e-5)

    options = {"flag_times": 8, "output_flags": True, "output_axes": "time,pol,channel,receiver"}
    _, touched = ryle.channelize(given, 16, taps=4, flags=put(flags), **options)
    np.testing.assert_array_equal(get(touched), windows.any(-1).transpose(3, 1, 2, 0))


def test_the_dedispersers_flags_reach_the_folder(put):
    x, flags = noise(2, 2, 3, 4096), np.zeros((2, 2, 3, 4096), bool)
    flags[1, 0, 2, 2000] = True
    options = {"dm": [0, 0.01], "rate": 1e6, "frequency": 4e8, "detection": "iquv"}
    powers, touched = ryle.dedisperse(put(x), flags=put(flags), output_flags=True, **options)
    assert_close(powers, ryle.dedisperse(x * ~flags, **options), 1e-4)
    block = ryle.Dedisperser(put(x), **options)
    times = block.first_sample + np.arange(powers.shape[-1])
    expected = np.zeros((2, 2, 1, 3, len(times)), bool)
    expected[:, 1, 0, 2] = (times - block.before <= 2000) & (times + 1 + block.after > 2000)
    np.testing.assert_array_equal(get(touched), expected, strict=True)

    profiles = ryle.fold(powers, 97.31, sample_seconds=1, bins=4, flags=touched)
    bins = np.eye(4)[(np.arange(len(times)) / 97.31 % 1 * 4).astype(int)]
    assert_close(profiles.sums, (get(powers) * ~expected)[None] @ bins, 1e-6)
    np.testing.assert_array_equal(get(profiles.counts), ~expected.repeat(4, 2)[None] @ bins)


def test_the_flagger_follows_the_spectral_kurtosis(put, monkeypatch):
    x = noise(3, 2, 4, 1024)
    x[1, 0, 2, 256:512] += 5  # a carrier
    x[2, 1, 0, 900] = 40  # a burst
    powers = abs(x.astype(complex).reshape(3, 2, 4, 4, 256)) ** 2
    kurtosis = 257 / 255 * (256 * (powers**2).sum(-1) / powers.sum(-1) ** 2 - 1)
    block = ryle.Flagger(put(x), sigma=5)
    assert block.scratch_bytes >= 257 * 8  # two limits for each count of valid samples
    expected = (kurtosis < block.lower) | (kurtosis > block.upper)
    assert np.argwhere(expected).tolist() == [[1, 0, 2, 1], [2, 1, 0, 3]]
    flags = block.run(put(x))
    np.testing.assert_array_equal(get(flags), expected, strict=True)
    assert block.read_counters() == {"tested": 96, "failed": 2}
    assert block.run(put(x), out=flags) is flags
    np.testing.assert_array_equal(get(block.run(put(x[..., :512]))), expected[..., :2])

    lost = np.arange(16).reshape(1, 1, 1, 16) == 1
    got = ryle.flag(put(x), sigma=5, flags=lost, flag_times=64, output_flag_times=64)
    np.testing.assert_array_equal(get(got), expected.repeat(4, -1) | lost)

    correlator = ryle.Correlator(put(x), flag_times=block.output_flag_times)
    monkeypatch.setattr(correlator._place, "assign", None)  # so the flags are read in place
    got = correlator.run(put(x), flags=flags)
    assert_close(got, visibilities(x * ~expected.repeat(256, -1)), 1e-5)


@pytest.mark.parametrize("kind", ["i2", "ci2"])
def test_the_leveller_gives_back_the_power_before_rounding(put, kind):
    powers = np.array([0.5, 1, 2, 4])
    x = np.random.default_rng(4).normal(size=(4, 1 << 16)) * np.sqrt(powers)[:, None]
    rounded = np.digitize(x, [-0.9674, 0, 0.9674]).reshape(4, -1, 4)
    packed = (rounded << 2 * np.arange(4)).sum(-1).astype("u1")
    block = ryle.Leveller(put(packed), type=kind)
    got = get(block.run(put(packed)))
    assert got.shape == (4, 1, 1, 128 * block.block_times)
    np.testing.assert_array_equal(np.sign(got.view("f4")).reshape(x.shape), np.sign(x))
    found = np.mean(abs(got) ** 2, (1, 2, 3))
    np.testing.assert_allclose(found / found[1], powers, rtol=0.04)
    half = get(block.run(put(packed[:, :8192])))
    np.testing.assert_array_equal(half, got[..., : 64 * block.block_times])

    lost = some(4, 128)
    kept = ryle.level(put(packed), type=kind, flags=put(lost), flag_times=block.block_times)
    np.testing.assert_array_equal(
        get(kept), got * ~lost.repeat(block.block_times, 1)[:, None, None]
    )


X, FLAGS = noise(4, 64), some(4, 64)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: ryle.correlate(X, flags=1.0 * FLAGS), TypeError, "use bool or uint8"),
        (lambda: ryle.correlate(X, flags=FLAGS.T), ValueError, r"must be \(4, 64\)"),
        (lambda: ryle.correlate(X, flags=FLAGS[0]), ValueError, r"must be \(4, 64\)"),
        (lambda: ryle.correlate(X, flags=FLAGS, flag_times=10), ValueError, r"must be \(4, 7\)"),
        (lambda: ryle.correlate(X, flags=FLAGS, flag_times=0), ValueError, "cannot be 0"),
        (lambda: ryle.Correlator(X).run(X, flags=FLAGS), ValueError, "takes no flags"),
        (lambda: ryle.Correlator(X, flags=FLAGS).run(X), ValueError, "to each run"),
        (lambda: ryle.Filter(X, 2, flags=FLAGS).run(X), ValueError, "to each run"),
        (lambda: ryle.Correlator(X, counts=True).run(X, out=X), TypeError, "a pair"),
        (
            lambda: ryle.Filter(X[:, :20], 2, flag_times=8).run(X, flags=FLAGS[:, :8]),
            ValueError,
            "does not divide",
        ),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
