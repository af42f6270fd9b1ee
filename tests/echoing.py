"""A small linear probe and its echoes in NumPy, for the tests of ultrasound."""

import numpy as np

SPEED, RATE, FREQUENCY, FIRST = 1540, 20e6, 5e6, 6e-6
TIMES = FIRST + np.arange(200) / RATE
LINE = (np.arange(16) - 7.5)[:, None] * [0.3e-3, 0, 0]
TIMING = ("--rate", RATE, "--frequency", FREQUENCY, "--first-sample", "6us")
GRID = ("--x", "-2mm,2mm", "--z", "6mm,9mm", "--step", "0.25mm")
LINEAR = (*TIMING, "--pitch", "0.3mm", *GRID)
X, Z = np.linspace(-2e-3, 2e-3, 17), np.linspace(6e-3, 9e-3, 13)


def arrivals(point, elements=LINE, angles=((0, 0),), from_origin=False):
    """When an echo reaches each element, [wave][element]."""
    sines = np.sin(np.radians(angles))
    directions = np.column_stack([sines, np.sqrt(1 - (sines**2).sum(1))])
    head_start = 0 if from_origin else (directions @ elements.T).min(1)
    outward = directions @ point - head_start
    return (outward[:, None] + np.linalg.norm(point - elements, axis=1)) / SPEED


def pulse(late):
    return np.exp(-0.5 * (late / 0.35e-6) ** 2 + 2j * np.pi * FREQUENCY * late)


def echoes(point, **scan):
    """The analytic signal of one scatterer, [wave][element][sample]."""
    return pulse(TIMES - arrivals(np.array(point), **scan)[..., None])


def image(ryle, data, *options, mode="complex", device="cpu"):
    np.save(ryle.folder / "in.npy", data)
    ryle(
        "ultrasound",
        "in.npy",
        *options,
        "--mode",
        mode,
        "--device",
        device,
        "--force",
        "-o",
        "o.npy",
    )
    return np.load(ryle.folder / "o.npy")


def assert_close(got, expected, share=2e-3):
    assert got.shape == expected.shape
    assert abs(got - expected).max() <= share * abs(expected).max()
