"""Every variant of the correlator, its reference included, against NumPy."""

from ctypes import c_bool, c_char_p, c_int, c_int64, c_void_p

import libryle
import numpy as np
import pytest
from libryle import call, struct

Config = struct(
    (c_int, "type encoding order sum_type"),
    (c_int64, "receivers polarizations channels times"),
    (c_void_p, "layout"),
    (c_int, "products conjugation"),
    (c_int64, "flag_times flag_channels"),
    (c_char_p, "variant"),
)
Args = struct(
    (c_void_p, "samples visibilities"),
    (c_int64, "first_time times"),
    (c_void_p, "flags counts"),
    (c_bool, "add"),
)
Counters = struct((c_bool, "overflowed"))
libryle.library.ryle_correlator_variant.restype = c_bool

TRIANGLE, MATRIX, PARALLEL = range(3)
SUMS = {"ci32": np.int32, "ci64": np.int64, "cf32": np.float32, "cf64": np.float64}
OFFSET, MSB_FIRST = 2, 1


def noise(shape, bits, seed=1):
    """Full-range integers, as [channel][receiver][pol][time][part]."""
    return np.random.default_rng(seed).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (*shape, 2))


def blocked(x, block):
    channels, receivers, pols, times, _ = x.shape
    return x.reshape(channels, receivers, pols, times // block, block, 2).transpose(
        0, 3, 1, 2, 4, 5
    )


def time_major(x):
    return x.transpose(3, 0, 1, 2, 4)


def outer(a, b):
    return np.einsum("crpt,csqt->crspq", a, b)


def products(x):
    """[channel][r][s][p][q][part] of x[r, p] conj(x[s, q]), in the arithmetic of x's type."""
    a, b = x[..., 0], x[..., 1]
    return np.stack([outer(a, a) + outer(b, b), outer(b, a) - outer(a, b)], axis=-1)


def arrange(full, kind=TRIANGLE, conjugation=0):
    if kind == MATRIX:
        return full.transpose((0, 2, 4, 1, 3, 5) if conjugation else (0, 1, 3, 2, 4, 5))
    hi, lo = np.tril_indices(full.shape[1])
    triangle = full[:, hi, lo] if conjugation else full[:, lo, hi]
    return triangle if kind == TRIANGLE else np.einsum("cbppk->cbpk", triangle)


def correlate(device, x, stored, initial, *, args=None, counts=None, **config):
    """Yields the visibilities, counts and overflow flag of each variant that takes the problem."""
    config |= dict(zip(("channels", "receivers", "polarizations", "times"), x.shape, strict=False))
    config |= {name: libryle.type_named(config[name]) for name in ("type", "sum_type")}
    ran = 0
    with libryle.Device(device) as on:
        given = {k: on.upload(v) if np.ndim(v) else v for k, v in (args or {}).items()}
        samples = on.upload(stored)
        for variant in on.variants("correlator"):
            try:
                block = on.create("correlator", Config(variant=variant, **config))
            except libryle.Declined:
                continue
            outputs = {"visibilities": initial} | ({} if counts is None else {"counts": counts})
            memory = {name: on.upload(array) for name, array in outputs.items()}
            call("correlator_run", block, None, Args(samples=samples, **memory, **given))
            counters = Counters()
            call("correlator_read_counters", block, None, counters)
            got = {
                name: on.download(memory[name], array.nbytes).view(array.dtype).reshape(array.shape)
                for name, array in outputs.items()
            }
            ran += 1
            yield got | {"overflowed": counters.overflowed, "variant": variant}
    assert ran


def assert_exact(device, x, stored, expected, **config):
    poison = np.full(expected.shape, -1, SUMS[config["sum_type"]])
    for got in correlate(device, x, stored, poison, **config):
        np.testing.assert_array_equal(got["visibilities"], expected, err_msg=got["variant"])
        assert not got["overflowed"]


@pytest.mark.parametrize("conjugation", [0, 1])
@pytest.mark.parametrize(
    ("kind", "pols", "sum_type"),
    [(TRIANGLE, 2, "ci32"), (TRIANGLE, 1, "cf64"), (MATRIX, 2, "ci64"), (PARALLEL, 2, "ci32")],
)
def test_8_bit_products_are_exact(device, kind, pols, sum_type, conjugation):
    x = noise((2, 133, pols, 48), 8)
    expected = arrange(products(x), kind, conjugation)
    config = {"type": "ci8", "sum_type": sum_type, "products": kind, "conjugation": conjugation}
    assert_exact(device, x, blocked(x, 16).astype(np.int8), expected, **config)


def test_4_bit_samples_as_chime_packs_them(device):
    x = noise((3, 20, 2, 100), 4)
    packed = time_major((x + 8) * [16, 1]).sum(-1).astype(np.uint8)
    config = {"type": "ci4", "encoding": OFFSET, "order": MSB_FIRST, "sum_type": "ci32"}
    layout = libryle.layout_named("time-major")
    assert_exact(device, x, packed, arrange(products(x)), layout=layout, **config)


@pytest.mark.parametrize(("bits", "times"), [(8, 70_000), (16, 4_400_000)])
def test_long_sums_of_the_lowest_value_are_exact(device, bits, times):
    x = np.full((1, 1, 1, times, 2), -(2 ** (bits - 1)))
    x[..., -1, :] = 1, 0  # an odd sum, which a double cannot hold past 2^53
    expected = arrange(products(x))
    assert expected.max() > (2**31 if bits == 8 else 2**53)
    assert_exact(device, x, x.astype(f"i{bits // 8}"), expected, type=f"ci{bits}", sum_type="ci64")


def test_flagged_samples_are_left_out_and_counted(device):
    x = noise((4, 9, 2, 1200), 8).astype(np.float64) / 8
    flags = np.random.default_rng(2).random((2, 9, 2, 600)) < 0.3
    valid = ~flags.repeat(2, axis=0).repeat(2, axis=-1)
    valid[..., :5] = valid[..., 1195:] = False
    stored = blocked(np.where(valid[..., None], x, np.nan), 8).astype(np.float16)
    expected = arrange(products(x * valid[..., None]))
    counts = arrange(outer(valid[::2].astype(int), valid[::2].astype(int)))
    args = {"flags": flags.astype(np.uint8), "first_time": 5, "times": 1190, "add": True}
    config = {"type": "cf16", "sum_type": "cf32", "flag_times": 2, "flag_channels": 2}
    initial = np.full(expected.shape, 1000, np.float32)
    for got in correlate(device, x, stored, initial, args=args, counts=counts * 0 + 7, **config):
        np.testing.assert_array_equal(got["counts"], counts + 7, err_msg=got["variant"])
        np.testing.assert_allclose(got["visibilities"], expected + 1000, 0, 5e-5 * expected.max())


@pytest.mark.parametrize("excess", [0, 1])
def test_the_overflow_flag_is_set_by_the_first_sum_too_large(device, excess):
    x = noise((1, 3, 2, 32), 8)
    sums = arrange(products(x))
    initial = np.zeros(sums.shape, np.int32)
    initial[0, -1, 1, 1, 0] = 2**31 - 1 - sums[0, -1, 1, 1, 0] + excess
    stored = blocked(x, 16).astype(np.int8)
    for got in correlate(
        device, x, stored, initial, args={"add": True}, type="ci8", sum_type="ci32"
    ):
        assert got["overflowed"] == bool(excess), got["variant"]
