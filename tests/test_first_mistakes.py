"""What a newcomer with SDRs types works, or gets a message that says what to type."""

import numpy as np
import pytest
from voltages import ON_SKY, START, noise, write_antennas

SDRS = ("0.cu8", "1.cu8")


@pytest.fixture(autouse=True)
def files(ryle):
    for seed, name in enumerate([*SDRS, "0.bin"]):
        codes = np.round(127.5 + 15 * noise(seed, 8192, real=True))
        codes.astype(np.uint8).tofile(ryle.folder / name)
    (ryle.folder / "x.uvh5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(99))
    np.full(8, np.nan, np.float32).tofile(ryle.folder / "nan.cf32")
    write_antennas(ryle.folder, np.eye(2, 3))


@pytest.mark.parametrize(
    ("name", "dtype", "zero"),
    [("a.cu8", "u1", 127.5), ("a.cs8", "i1", 0), ("a.CS16", "<i2", 0), ("a.cfile", "<f4", 0)],
)
def test_an_extension_tells_the_type(ryle, name, dtype, zero):
    codes = np.arange(1, 101, dtype=dtype)
    codes.tofile(ryle.folder / name)
    assert not ryle("convert", name, "-o", "a.npy").stderr
    samples = np.load(ryle.folder / "a.npy").ravel()
    np.testing.assert_array_equal(samples.view(np.float32), codes - zero)
    assert ryle.json("inspect", name, "--type", "i4")["type"] == "i4"


def test_a_header_overrules_the_extension(ryle):
    samples = noise(1, 100).astype(np.complex64)
    with (ryle.folder / "a.cs8").open("wb") as file:
        np.save(file, samples)
    ryle("convert", "a.cs8", "-o", "a.npy")
    np.testing.assert_array_equal(np.load(ryle.folder / "a.npy").ravel(), samples)


TO_UVH5 = ("--channels", 8, "--device", "cpu", "-o", "v.uvh5")
FACTS = (*ON_SKY, "--start", START, "--rate", "2.4MHz")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("inspect", "0.bin"), 2, "cu8 from rtl_sdr"),
        (("inspect", "0.cu8", "nan.cf32", "--side-by-side"), 2, "--type"),
        (("inspect", "x.uvh5"), 2, "ryle image"),
        (("inspect", "0.bin", "--type", "complex64"), 2, "calls that cf32"),
        (("inspect", "0.bin", "--type", "ci8"), 0, "their type is cu8"),
        (("inspect", "nan.cf32"), 0, "not finite"),
        (("inspect", "0.cu8", "--rate", 2.4), 0, "write 2.4MHz"),
        (("inspect", "0.cu8", "--frequency", 1420), 0, "write 1420MHz"),
        (("correlate", *SDRS, "-o", "v.npy"), 0, "--side-by-side"),
        (("correlate", *SDRS, *ON_SKY, *TO_UVH5), 1, "1 receiver; --side-by-side"),
        (("correlate", *SDRS, "--side-by-side", *TO_UVH5), 2, "--antennas and --site"),
        (
            ("correlate", *SDRS, "--side-by-side", *ON_SKY, *TO_UVH5),
            2,
            "--rate, --frequency and --start supply them",
        ),
        (
            ("correlate", *SDRS, "--side-by-side", *FACTS, "--frequency", 433.92, *TO_UVH5),
            2,
            "the frequency on the sky",
        ),
        (("lags", *SDRS, "--side-by-side", "-o", "lags.npy"), 2, ".csv"),
    ],
)
def test_a_mistake_is_named(ryle, words, status, message):
    assert message in ryle(*words, status=status).stderr


def test_a_run_of_one_receiver_can_be_meant(ryle):
    assert not ryle("correlate", *SDRS, "--runs", 1, "--device", "cpu", "-o", "v.npy").stderr
