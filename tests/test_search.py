"""ryle search on filterbanks: what it finds, what it does not, and what it writes."""

import csv
import math
import os
import subprocess

import numpy as np
import pytest
from bursts import Sky, matches
from conftest import judge
from pulsars import write_sigproc


@pytest.fixture
def search(ryle, device):
    def run(sky, *options, bits=8):
        sky.write(ryle.folder / "sky.fil", bits)
        return ryle.json("search", "sky.fil", "--device", device, *options)

    return run


def test_the_real_burst_is_found_once_and_written_in_each_form(ryle, shared_data, device):
    burst = shared_data / "reference" / "28.fil"
    (ryle.folder / "x_02.png").write_text("of an earlier search")
    options = ["-o", "x.csv", "--cand", "x.cand", "--force", "--device", device]
    result = ryle.json("search", burst, *options)
    (found,) = result["candidates"]
    assert found["dm"] == pytest.approx(475, abs=3) and found["snr"] > 15
    assert found["time"] == pytest.approx(2.0289, abs=0.003) and found["beam"] == 0
    with (ryle.folder / "x.csv").open() as file:
        (row,) = csv.DictReader(file)
    for key in ("snr", "dm", "time", "width"):
        assert float(row[key]) == pytest.approx(found[key], rel=1e-3)
    assert row["utc"].startswith("2019-07-18T14:53:17.39")
    assert (float(row["ra"]), float(row["dec"])) == pytest.approx((186.6568, 13.9645), abs=1e-4)
    snr, sample, time, log_width, _, dm, members, first, last = np.loadtxt(ryle.folder / "x.cand")
    assert (snr, time, dm) == pytest.approx((found["snr"], found["time"], found["dm"]), rel=1e-5)
    assert first <= sample == 1602 <= last and (2**log_width, members) == (2, found["members"])
    assert result["pictures"] == ["x_01.png"] == [p.name for p in ryle.folder.glob("*.png")]
    pixels = judge("matplotlib.image").imread(ryle.folder / "x_01.png")
    assert np.argmax(pixels[270:650, 130:1050, :3].sum((0, 2))) == pytest.approx(460, abs=10)


def test_search_mode_psrfits_is_searched(ryle, shared_data):
    result = ryle.json("search", shared_data / "reference" / "small.fits", "--dm", "0:5")
    assert result["channels"] == 336 and result["integrations"] == result["input_samples"] > 0


def test_bursts_at_a_ratio_of_10_are_found_and_keep_it(search):
    """All widths and DMs. Every tenth burst lies across the edge of a gulp."""
    sky, bursts, time = Sky(48, 3 * 2**18, 1), [], 0
    for index, width in enumerate(np.r_[np.geomspace(1, 200, 104), 400, 800, 1600, 4000]):
        dm = sky.random.uniform(0, 2000)
        time += max(2100, 16 * width)
        if index % 10 == 0 or width > 1000:
            time = math.ceil(time / 32768) * 32768 - sky.delays(dm)[-1] * sky.random.uniform()
        bursts.append((time + sky.random.uniform(), dm, width))
        sky.add(*bursts[-1], 10)
    result = search(sky)
    assert result["gulp"] == 32768
    found = [[c["snr"] for c in result["candidates"] if matches(sky, c, *b)] for b in bursts]
    kept = [snrs[0] / sky.exact(*burst) for snrs, burst in zip(found, bursts, strict=True) if snrs]
    assert len(kept) >= 0.98 * len(bursts) and 0.95 <= np.mean(kept) < 1.02
    assert len(result["candidates"]) == len(kept)


@pytest.mark.parametrize("gap", [None, np.nan, 0.0, -9.0])
def test_noise_gives_the_candidates_that_the_threshold_predicts(search, gap):
    """With 2% lost: as NaN, or in a file that cannot mark it as each channel's mean or as a low."""
    sky = Sky(64, 2**16, 2)
    if gap is not None:
        sky.values.reshape(64, -1, 64)[:, sky.random.random(2**10) < 0.02] = gap
    options = ["--threshold", 4.5, "--dm", "0:300:4", "--widest", 1, "--keep-broadband"]
    result = search(sky, *options, bits=32)
    expected = 76 * 2**16 * math.erfc(4.5 / math.sqrt(2)) / 2
    assert result["false_alarms"] == pytest.approx(expected, rel=0.2)
    assert expected / 2 < len(result["candidates"]) < 2 * expected
    result = search(sky, "--threshold", 4.7, bits=32)
    assert result["false_alarms"] / 2 < len(result["candidates"]) < 2 * result["false_alarms"]
    assert result["flagged"] == pytest.approx(0 if gap is None else 0.02, abs=0.01)


@pytest.mark.parametrize(
    ("dm", "width", "snr", "channels"),
    [(500, 2, 300, slice(None)), (60, 12, 300, slice(None)), (900, 3, 40, slice(40, 64))],
)
def test_a_bright_burst_is_one_candidate_and_is_not_masked(search, dm, width, snr, channels):
    sky = Sky(128, 12000, 3)
    sky.add(4000, dm, width, snr, channels)
    (found,) = search(sky, "--gulp", 2048, bits=32)["candidates"]
    assert found["dm"] == pytest.approx(dm, abs=8) and found["snr"] > 0.75 * snr


def test_interference_makes_no_candidate_and_hides_no_burst(search):
    sky = Sky(128, 24000, 4)
    times = np.arange(24000)
    sky.add(9000, 400, 3, 14)
    for start, width, level in [(2000, 1, 9), (5000, 30, 3), (9200, 4, 40), (15000, 16, 0.35)]:
        sky.values[:, start : start + width] += level
    sky.values[20:23] += 6 * (times % 400 < 50)
    sky.values[70, 12000:12040] += 50
    sky.values[90] = 1
    sky.values += times / 24000 + 0.2 * np.sin(times / 900)
    result = search(sky, "--mask", "1200MHz:1210MHz", bits=32)
    (found,) = result["candidates"]
    assert matches(sky, found, 9000, 400, 3) and found["snr"] > 11
    assert result["in_masked_channels"] == pytest.approx(8 / 128, abs=1 / 128)


def test_an_undispersed_pulse_is_a_candidate_only_on_request(search):
    sky = Sky(64, 8000, 5)
    sky.add(3000, 0, 16, 14)
    for options in [(), ("--dm", "20:500")]:
        result = search(sky, *options)
        assert (result["candidates"], result["undispersed"]) == ([], 1)
    (found,) = search(sky, "--keep-broadband", "--dm", 0)["candidates"]
    assert (found["dm"], found["width_samples"]) == (0, 16)


def test_a_step_of_gain_and_channels_that_start_late_make_no_candidate(search):
    sky = Sky(64, 30000, 6)
    sky.values[:40, :9000] = np.nan
    sky.values[:, 17000:] = 1.5 * sky.values[:, 17000:] + 4
    sky.add(26000, 300, 4, 20)
    (found,) = search(sky, "--gulp", 4096, bits=32)["candidates"]
    assert matches(sky, found, 26000, 300, 4)


def test_the_pulses_of_a_real_time_series_are_its_candidates(ryle, shared_data):
    series = shared_data / "reference" / "GBT_J1807-0847.tim"
    times = np.sort([c["time"] for c in ryle.json("search", series)["candidates"]])
    turns = (times - times[0]) / 0.163713
    assert len(set(np.round(turns))) > 100 and np.abs(turns - np.round(turns)).max() < 0.06


def test_memory_does_not_grow_with_the_input(ryle):
    def peak(times):
        data = np.random.default_rng(7).bytes(2**16 * 16) * (times // 2**16)
        header = {"nchans": 16, "nbits": 8, "fch1": 1500.0, "foff": -1.0, "tsamp": 1e-3}
        write_sigproc(ryle.folder / "long.fil", data, **header)
        words = [ryle.path, "search", "long.fil", "--device", "cpu", "--threshold", "4"]
        with subprocess.Popen(words, cwd=ryle.folder, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak(2**21) < peak(2**19) + 4096


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--dm 50:10", "must rise"),
        ("--dm 10:", "FIRST:LAST"),
        ("--dm 5000:6000", "the input has only 2 s"),
        ("--threshold 1", "--threshold is 1"),
        ("--loss 10", "--loss is 10"),
        ("--widest 5000", "--widest is 5000"),
        ("--gulp 1000", "multiple of 128"),
        ("--mask 1200:1250", "give both ends a unit"),
        ("--mask 1GHz:2GHz", "--mask leaves no channel"),
        ("--integrate 1ms", "is for voltages"),
        ("--pictures 3", "-o NAME.csv"),
        ("-o x.fil", "cannot hold candidates; use .csv or .cand"),
    ],
)
def test_mistakes_are_named(ryle, words, message):
    Sky(16, 2000, 8).write(ryle.folder / "sky.fil")
    assert message in ryle("search", "sky.fil", *words.split(), status=2).stderr
    assert [path.name for path in ryle.folder.iterdir()] == ["sky.fil"]


@pytest.mark.parametrize(
    ("times", "gain", "message"), [(100, 1, "needs 128"), (999, 0, "constant")]
)
def test_an_input_that_cannot_be_searched_is_no_empty_list(ryle, times, gain, message):
    sky = Sky(16, times, 9)
    sky.values *= gain
    sky.write(ryle.folder / "sky.fil")
    assert message in ryle("search", "sky.fil", "-o", "x.csv", status=1).stderr
    assert not (ryle.folder / "x.csv").exists()


def test_each_variant_passes_the_selftest_and_the_benchmark_checks_its_sums(ryle, device):
    rows = ryle.json("selftest", "cleaner", "searcher", "--device", device)
    assert len(rows) >= 2 and all(row["ok"] and row["passed"] >= 4 for row in rows)
    case = "search-4096:channels=100:times=512:dms=50:beams=2"
    (row,) = ryle.json("bench", case, "--device", device, "--timings", 1)
    assert row["checked"] and row["rate"] * row["ms"] * 1e9 == pytest.approx(2 * 100 * 512 * 50)
