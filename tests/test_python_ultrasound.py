"""ryle.Ultrasound on the arrays of each library, against sums made in NumPy."""

import tracemalloc

import numpy as np
import pytest
from arrays import assert_close, get, noise, put_fixture  # noqa: F401
from conftest import python_package
from echoing import (
    FIRST,
    FREQUENCY,
    LINE,
    RATE,
    SPEED,
    TIMES,
    X,
    Z,
    arrivals,
    echoes,
    pulse,
)

ryle = python_package()

TIMING = {"rate": RATE, "frequency": FREQUENCY, "first_sample_time": FIRST}
LINEAR = {**TIMING, "pitch": 0.3e-3, "x": (-2e-3, 2e-3), "z": (6e-3, 9e-3), "step": 0.25e-3}
POINT = np.array([0.6e-3, 0, 7.4e-3])


@pytest.mark.parametrize("kind", ["f4", "f8", "i2", "c8", "parts", "strided"])
def test_images_are_the_delayed_sum_and_stay_in_their_library(put, kind):
    angles = ((-8, 0), (5, 0))
    expected = np.zeros((1, len(Z), len(X)), complex)
    for row, column in np.ndindex(len(Z), len(X)):
        late = arrivals(np.array([X[column], 0, Z[row]]), angles=angles) - arrivals(
            POINT, angles=angles
        )
        expected[0, row, column] = 2e4 * pulse(late).sum()
    data = 2e4 * echoes(POINT, angles=angles)[None]
    iq = data * np.exp(-2j * np.pi * FREQUENCY * TIMES)
    if kind == "strided":
        samples = put(np.repeat(data.real, 2, -1).astype("f4"))[..., ::2]
    elif kind == "parts":
        samples = put(np.stack([iq.real, iq.imag], -1).astype("i2"))
    else:
        samples = put((iq if kind == "c8" else data.real).astype(kind))
    images = ryle.ultrasound(
        samples, **LINEAR, angles=np.radians([-8, 5]), f_number=0, parts=kind == "parts"
    )
    assert type(images) is type(samples)
    assert_close(images, expected, 2e-3)


def test_the_filter_and_the_maps_follow_their_formulas(put):
    samples = put(noise(12, 16, 200) + 100 * noise(12, 1, 1, seed=2) * noise(16, 200, seed=3))
    whole = get(ryle.ultrasound(samples, **LINEAR)).astype(complex)
    u, s, v = np.linalg.svd(whole.reshape(12, -1), full_matrices=False)
    blood = ((u[:, 1:] * s[1:]) @ v[1:]).reshape(whole.shape)
    imager = ryle.Ultrasound(samples, **LINEAR, clutter="svd:1")
    assert imager.x == pytest.approx(X) and imager.z == pytest.approx(Z)
    out = put(np.zeros(whole.shape, "c8"))
    assert imager.run(samples, out=out) is out
    assert_close(out, blood, 1e-3)
    assert_close(imager.bmode(out), abs(blood), 1e-3)
    assert_close(imager.power(out), (abs(blood) ** 2).mean(0), 1e-3)
    phase = np.angle((get(out)[1:] * get(out)[:-1].conj()).sum(0))
    assert_close(
        imager.velocity(out, 2e3, smoothing=1), SPEED * 2e3 / (4 * np.pi * FREQUENCY) * phase, 1e-3
    )
    assert_close(ryle.ultrasound(samples, **LINEAR, clutter=0), whole - whole.mean(0), 1e-4)


def test_a_contiguous_array_is_not_copied():
    samples = np.zeros((64, 16, 200), "i2")
    imager = ryle.Ultrasound(samples, **LINEAR)
    out = imager.run(samples)
    tracemalloc.start()
    imager.run(samples, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 10 < samples.nbytes


def test_a_sector_of_a_diverging_wave_given_in_each_way(put):
    source = np.array([0, 0, -4e-3])
    paths = np.linalg.norm(LINE - source, axis=1)
    point = 7.5e-3 * np.array([np.sin(0.2), 0, np.cos(0.2)])
    echo = np.linalg.norm(point - source) - paths.min() + np.linalg.norm(point - LINE, axis=1)
    samples = put(pulse(TIMES - echo[:, None] / SPEED).real.astype("f4"))
    grid = {"positions": LINE, "sector": (-0.4, 0.4, 0.1), "z": (6e-3, 9e-3, 0.5e-3)}
    for wave in {"focus": -4e-3}, {"sources": source}, {"delays": (paths - paths.min()) / SPEED}:
        images = get(ryle.ultrasound(samples, **TIMING, **grid, **wave))
        assert abs(images).argmax() == 3 * 9 + 6 and abs(images).max() == pytest.approx(
            16, rel=3e-3
        )


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((200, 16), {}, "may not be the samples"),
        ((3, 16, 200, 2), {}, "parts=True"),
        ((1, 2, 16, 200), {}, "give their angles"),
        ((1, 2, 16, 200), {"angles": [0]}, r"need \(2,\)"),
        ((1, 2, 16, 200), {"angles": [-5, 5]}, "out of the medium"),
        ((16, 200), {"clutter": "svd"}, "svd:N"),
        ((16, 200), {"clutter": "svd:1"}, "leaves nothing"),
        ((16, 200), {"demodulation": 5e6}, "are real"),
        ((16, 200), {"z": (9e-3, 6e-3)}, "must rise"),
        ((16, 200), {"sector": (-0.5, 0.5)}, "in place of"),
        ((16, 200), {"positions": LINE}, "leave out"),
        ((16, 200), {}, "NaN"),
    ],
)
def test_mistakes_are_named(shape, options, message):
    with pytest.raises(ValueError, match=message):
        ryle.ultrasound(np.full(shape, np.nan, "f4"), **LINEAR | options)
