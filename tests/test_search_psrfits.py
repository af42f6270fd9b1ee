"""Search-mode PSRFITS as observatories write it, here made by astropy, folded by Ryle."""

import numpy as np
import pytest
from conftest import judge
from pulsars import save

ROWS, ROW_TIMES, CHANNELS, STEP = 5, 24, 3, 1e-3
TIMES = ROWS * ROW_TIMES


def pack(codes, bits):
    """Each row's codes, with earlier ones in a byte's higher bits."""
    codes = codes.reshape(len(codes), -1)
    if bits > 8:
        return codes, {16: "I", 32: "E"}[bits]
    weights = 2 ** (bits * np.arange(8 // bits)[::-1])
    return ((codes.reshape(len(codes), -1, 8 // bits) % 2**bits) @ weights).astype("u1"), "B"


def write(path, codes, bits, places=None, weights=None, primary=None, **keys):
    """Of codes [row][time][pol][channel]. Gives the values that they stand for."""
    fits = judge("astropy.io.fits")
    rows, _, pols, _ = codes.shape
    scales, offsets = np.random.default_rng(1).uniform(1, 3, (2, rows, pols * CHANNELS))
    places = np.arange(rows) if places is None else np.array(places)
    data, letter = pack(codes, bits)
    cells = {
        "OFFS_SUB": ("D", (places[:, None] + 0.5) * ROW_TIMES * STEP),
        "DAT_FREQ": ("E", np.tile(1400.1 - 0.3 * np.arange(CHANNELS), (rows, 1))),
        "DAT_WTS": ("E", np.ones((rows, CHANNELS)) if weights is None else weights),
        "DAT_OFFS": ("E", offsets),
        "DAT_SCL": ("E", scales),
        "DATA": (letter, data),
    }
    table = fits.BinTableHDU.from_columns(
        [fits.Column(name, f"{x.shape[1]}{code}", array=x) for name, (code, x) in cells.items()],
        name="SUBINT",
    )
    table.header.update(NCHAN=CHANNELS, NPOL=pols, NBITS=bits, NSBLK=ROW_TIMES, TBIN=STEP)
    table.header.update({"POL_TYPE": "AA+BB", "NSUBOFFS": "*", **keys})
    first = fits.PrimaryHDU()
    first.header.update(OBS_MODE="SEARCH", STT_IMJD=60000, STT_SMJD=3600, STT_OFFS=0.25)
    first.header.update(primary or {})
    fits.HDUList([first, table]).writeto(path)
    shape = (rows, 1, pols, CHANNELS)
    values = (codes - keys.get("ZERO_OFF", 0)) * scales.reshape(shape) + offsets.reshape(shape)
    return values.reshape(-1, pols, CHANNELS)


def samples(ryle, *arguments, times=TIMES):
    """A period as long as the input gives its samples back, as [time][product][channel]."""
    options = ["--period", times * STEP * (1 - 1e-9), "--bins", times, "--dm", 0, "--block", 17]
    result = ryle.json("fold", *arguments, *options, "--no-png", "--force", "-o", "out.npy")
    return np.load(ryle.folder / "out.npy")[0, 0].transpose(2, 0, 1), result


def random_codes(bits, pols=1, rows=ROWS):
    return np.random.default_rng(bits).integers(
        0, 2 ** min(bits, 15), (rows, ROW_TIMES, pols, CHANNELS)
    )


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16, 32])
def test_every_width_gives_its_values(ryle, tmp_path, bits):
    expected = write(tmp_path / "a.sf", random_codes(bits), bits, ZERO_OFF=0.5)
    got, result = samples(ryle, "a.sf")
    np.testing.assert_allclose(got, expected, atol=1e-6, rtol=1e-6)
    assert result["start"] == "2023-02-25T01:00:00.25"
    assert result["last_frequency"] == pytest.approx(1399.5e6, abs=100)


def test_polarisations_and_signs(ryle, tmp_path):
    two = write(tmp_path / "two.sf", random_codes(4, 2) - 8, 4, POL_TYPE="AABB", SIGNINT=1)
    np.testing.assert_allclose(samples(ryle, "two.sf")[0], two.sum(1, keepdims=True), atol=1e-5)
    codes = random_codes(8, 4) - np.array([0, 0, 128, 128])[:, None]
    four = write(tmp_path / "four.sf", codes, 8, POL_TYPE="AABBCRCI", primary={"BACKEND": "GUPPI"})
    np.testing.assert_allclose(samples(ryle, "four.sf")[0], four, atol=1e-4)


def test_a_run_with_a_dropped_row_a_dead_channel_and_a_cut_end(ryle, tmp_path):
    weights = np.array([[1, 0.5, 1], [1, 1, 0], [1, 1, 1]])
    first = write(tmp_path / "a.sf", random_codes(8, rows=3), 8, [2, 3, 5], weights)
    second = write(tmp_path / "b.sf", random_codes(8, rows=30), 8, range(6, 36))
    whole = (tmp_path / "b.sf").read_bytes()
    (tmp_path / "b.sf").write_bytes(whole[: 3 * 2880 + 100])
    kept = 2880 // (8 + 4 * 4 * CHANNELS + ROW_TIMES * CHANNELS) * ROW_TIMES
    first[ROW_TIMES : 2 * ROW_TIMES, :, 2] = np.nan
    gap = np.full((ROW_TIMES, 1, CHANNELS), np.nan)
    expected = np.concatenate([first[: 2 * ROW_TIMES], gap, first[2 * ROW_TIMES :], second[:kept]])
    got, result = samples(ryle, "a.sf", "b.sf", times=len(expected))
    np.testing.assert_allclose(got, expected, rtol=1e-6)
    assert result["start"] == "2023-02-25T01:00:00.298"
    assert result["flagged"] == pytest.approx(np.isnan(expected).mean())


def test_a_real_file_gives_what_your_reads(ryle, tmp_path, shared_data):
    path = shared_data / "reference/small.fits"
    expected = judge("your").Your(str(path)).get_data(0, 789)
    options = ["--period", 789 * 0.00126646875 * (1 - 1e-9), "--bins", 789, "--dm", 0]
    ryle("fold", path, *options, "--no-png", "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy")[0, 0, 0].T, expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"primary": {"OBS_MODE": "PSR"}}, 'OBS_MODE is "PSR"'),
        ({"NBITS": 3}, "NBITS 3"),
        ({"NSBLK": 1 << 30}, "no DATA column that fits"),
        ({"TBIN": "*"}, "TBIN"),
    ],
)
def test_a_header_that_cannot_be_right_is_refused(ryle, tmp_path, changes, message):
    write(tmp_path / "a.sf", random_codes(8), 8, **changes)
    assert message in ryle("fold", "a.sf", "--period", "10ms", status=1).stderr


def dedispersed(ryle, x, *options):
    """Writes voltages as 8-bit PSRFITS, and gives their powers as [time][channel]."""
    source = [*save(ryle.folder, x.astype("c8"), 1e6, 1400e6), "--dm", 0, "--channels", 4]
    source += ["--integrate-spectra", 16, *options]
    ryle("dedisperse", *source, "-o", "out.sf")
    ryle("dedisperse", *source, "-o", "powers.npy")
    return np.load(ryle.folder / "powers.npy")[:, 0, 0, 0]


def noise(times):
    return np.random.default_rng(5).normal(size=2 * times).view(complex)


@pytest.mark.parametrize("level", [1e-4, 1e3])
def test_your_reads_eight_bits_at_any_level_with_a_bright_pulse(ryle, tmp_path, level):
    x = level * noise(1 << 18)
    x[150000:150200] *= 2
    powers = dedispersed(ryle, x)
    got = judge("your").Your(str(tmp_path / "out.sf")).get_data(0, len(powers))
    for k in range(4):
        assert np.corrcoef(got[:, k], powers[:, k])[0, 1] > 0.995
    assert got.sum(1).argmax() == powers.sum(1).argmax()


def test_a_burst_flattens_neither_its_row_nor_the_rest(ryle, tmp_path):
    x = noise(1 << 18)
    x[5000:5500] *= 300
    powers = dedispersed(ryle, x)
    rows = judge("astropy.io.fits").getdata(tmp_path / "out.sf", "SUBINT")
    scales, offsets = (rows[name][:, None] for name in ["DAT_SCL", "DAT_OFFS"])
    got = (rows["DATA"][:, :, 0] * scales + offsets).reshape(-1, 4)
    for part in slice(300, 1024), slice(1024, len(powers)):
        assert np.corrcoef(got[part, 0], powers[part, 0])[0, 1] > 0.95
    assert got.max() < 255.5 and np.all(rows["DAT_WTS"] == 1)
