"""Measurement Sets, as python-casacore and pyuvdata judge them."""

import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import judge
from voltages import (
    ON_SKY,
    START,
    correlated,
    earth_orientation,
    leads_by_astropy,
    noise,
    read_strictly,
    receive,
    save,
    write_antennas,
)

POSITIONS = np.array([[0, 0, 0], [31, 12, 0.5], [-17, 40, -1]])
FACTS = ("--rate", "4kHz", "--frequency", "150MHz", "--start", START, *ON_SKY)
TRACKED = ("--phase-centre=170,20", "--channels", 8, "--integrate", "0.25s")


@pytest.fixture
def raw(ryle):
    write_antennas(ryle.folder, POSITIONS)
    return save(ryle.folder / "x", correlated(1, 4400))[0]


def column(path, name):
    with judge("casacore.tables").table(str(path), ack=False, lockoptions="usernoread") as table:
        return table.getcol(name)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("pols", "options"),
    [(2, ("--feeds", "yx")), (2, ("--feeds", "lr", "--sideband", "lower")), (1, ("--feeds", "y"))],
)
def test_pyuvdata_reads_the_same_as_from_uvh5(ryle, pols, options):
    write_antennas(ryle.folder, POSITIONS)
    samples = correlated(1, 4400, pols=pols)
    samples[900:2300, 1, 0] = np.nan
    raw, _ = save(ryle.folder / "x", samples)
    for name in ("v.ms", "v.uvh5"):
        ryle("correlate", *raw, *FACTS, *TRACKED, *options, "--telescope", "HERA", "-o", name)
    ours, other = read_strictly(ryle.folder / "v.ms"), judge("pyuvdata").UVData()
    other.read(ryle.folder / "v.uvh5", run_check=False)
    assert list(ours.polarization_array) == list(other.polarization_array)
    assert 0 < ours.flag_array.mean() < 0.5
    for name in ("data_array", "flag_array", "freq_array", "channel_width", "uvw_array"):
        np.testing.assert_allclose(getattr(ours, name), getattr(other, name), rtol=1e-12, atol=1e-9)
    np.testing.assert_allclose(ours.time_array, other.time_array, rtol=0, atol=1e-9)
    np.testing.assert_allclose(ours.nsample_array, 2 * 500 * 0.25 * other.nsample_array, rtol=1e-6)
    assert ours.integration_time[0] == 0.25 > ours.integration_time[-1]
    weights, sigmas = (column(ryle.folder / "v.ms", name) for name in ("WEIGHT", "SIGMA"))
    np.testing.assert_allclose(sigmas[weights > 0] ** -2, weights[weights > 0], rtol=1e-6)
    np.testing.assert_array_equal(weights, column(ryle.folder / "v.ms", "WEIGHT_SPECTRUM")[:, 0])


def test_the_subtables_have_the_antenna_table(ryle, raw):
    (ryle.folder / "antennas.csv").write_text(
        "name,east,north,up,mount,diameter,feed_angle\n"
        "a,0,0,0,altaz,25,45\nb,9,0,0,X-Y,6,0\nü,0,9,0,nasmyth-r,6,-90\n"
    )
    ryle("correlate", *raw, *FACTS, *TRACKED, "--feeds", "yx", "--target", "3C 48", "-o", "v.ms")
    path = ryle.folder / "v.ms"
    assert column(path / "ANTENNA", "NAME") == ["a", "b", "ü"]
    assert column(path / "ANTENNA", "MOUNT") == ["ALT-AZ", "X-Y", "ALT-AZ+NASMYTH-R"]
    assert list(column(path / "ANTENNA", "DISH_DIAMETER")) == [25, 6, 6]
    angles = np.degrees(column(path / "FEED", "RECEPTOR_ANGLE"))
    np.testing.assert_allclose(angles, [[45, 135], [0, 90], [-90, 0]])
    assert column(path / "FEED", "POLARIZATION_TYPE")["array"] == ["X", "Y"] * 3
    assert column(path / "FIELD", "NAME") == ["3C 48"]
    np.testing.assert_allclose(np.degrees(column(path / "FIELD", "PHASE_DIR")), [[[170, 20]]])


def test_channels_with_holes_become_windows(ryle):
    write_antennas(ryle.folder, POSITIONS)
    raw, _ = save(ryle.folder / "x", correlated(1, 1200, channels=3))
    for name in ("v.ms", "v.uvh5"):
        ryle("correlate", *raw, *FACTS, *TRACKED, "--keep", "2:6", "-o", name)
    ours, other = (
        judge("pyuvdata").UVData.from_file(f"{ryle.folder}/{n}") for n in ("v.ms", "v.uvh5")
    )
    assert list(column(ryle.folder / "v.ms/SPECTRAL_WINDOW", "NUM_CHAN")) == [4, 4, 4]
    np.testing.assert_array_equal(ours.freq_array, other.freq_array)
    np.testing.assert_array_equal(ours.data_array, other.data_array)


def test_a_drift_scan_is_phased_to_its_first_zenith(ryle):
    positions = POSITIONS * [10, 10, 30]
    write_antennas(ryle.folder, positions)
    signals = noise(1, 8, 512, 1)
    leads = leads_by_astropy(positions, 190, 50, START, 32 * np.arange(8) + 16)
    samples = [receive(*each, 16, 150e6) for each in zip(signals, leads, strict=True)]
    raw, _ = save(ryle.folder / "x", np.concatenate(samples))
    options = ("--rate", 16, "--channels", 4, "--taps", 1, "--integrate", "32s")
    ryle("correlate", *raw, *FACTS, *options, *earth_orientation(START), "-o", "v.ms")
    data = read_strictly(ryle.folder / "v.ms")
    assert data.Ntimes == 8 and data.phase_center_catalog[0]["cat_name"] == "zenith"
    np.testing.assert_allclose(data.uvw_array[1, 2], positions[1, 2], atol=1e-3)
    data.phase(ra=np.radians(190), dec=np.radians(50), cat_name="source")
    assert np.degrees(np.abs(np.angle(data.data_array)).max()) < 1


def test_delays_from_outside_do_not_pass_for_a_drift_scan(ryle, raw):
    rows = [f"A{i},2024-03-01T01:00:00,2024-03-01T03:00:00,{i}e-6" for i in range(3)]
    (ryle.folder / "model.csv").write_text("\n".join(["name,start,stop,delay_0", *rows]))
    job = ("correlate", *raw, *FACTS, "--delay-model", "model.csv", "-o", "v.ms")
    assert "needs the --phase-centre" in ryle(*job, *TRACKED[1:], status=2).stderr
    ryle(*job, *TRACKED)


def test_the_suns_field_is_where_it_stood(ryle, raw):
    ryle("correlate", *raw, *FACTS, *TRACKED[1:], "--phase-centre", "sun", "-o", "v.ms")
    (field,) = read_strictly(ryle.folder / "v.ms").phase_center_catalog.values()
    assert field["cat_name"] == "Sun"
    coordinates = judge("astropy.coordinates")
    sun = coordinates.get_sun(judge("astropy.time").Time(START))
    place = coordinates.SkyCoord(field["cat_lon"], field["cat_lat"], unit="rad")
    assert place.separation(coordinates.SkyCoord(sun.ra, sun.dec)).arcsec < 40  # aberration


def test_a_source_keeps_its_field_and_a_body_gets_one_for_each_scan(ryle, raw):
    rows = ["cal,170,20", "moon,,", "cal,170,20", "moon,,"]
    rows = [f"{START}.{2 * i + 1},{START}.{2 * i + 2},{row}" for i, row in enumerate(rows)]
    (ryle.folder / "scans.csv").write_text("\n".join(["start,stop,name,ra,dec", *rows]))
    ryle("correlate", *raw, *FACTS, *TRACKED[1:], "--scans", "scans.csv", "-o", "v.ms")
    path = ryle.folder / "v.ms"
    assert list(column(path, "SCAN_NUMBER")[::6]) == [1, 2, 3, 4]
    assert list(column(path, "FIELD_ID")[::6]) == [0, 1, 0, 2]
    assert [name.lower() for name in column(path / "FIELD", "NAME")] == ["cal", "moon", "moon"]
    np.testing.assert_allclose(read_strictly(path).integration_time, 0.1, atol=0.003)


def test_force_replaces_a_measurement_set_and_no_other_folder(ryle, raw):
    job = ("correlate", *raw, *FACTS, *TRACKED, "-o")
    path = ryle.folder / "v.ms"
    path.write_text("a plain file")
    ryle(*job, "v.ms", "--force")
    assert "exists already" in ryle(*job, "v.ms", status=1).stderr
    ryle(*job, "v.ms", "--force", "--duration", "0.5s")
    assert len(column(path, "TIME")) == 2 * 6
    assert [each.name for each in ryle.folder.glob("v.*")] == ["v.ms"]

    (ryle.folder / "photos.ms").mkdir()
    (ryle.folder / "photos.ms" / "table.dat").write_text("mine")
    (path / "FIELD" / "table.csv").write_text("mine")
    (ryle.folder / "$HOME").mkdir()
    before = files_in(ryle.folder)
    for name in ("photos.ms", "v.ms"):
        assert "never removed" in ryle(*job, name, "--force", status=1).stderr
    assert "another name" in ryle(*job, "$HOME/v.ms", status=1).stderr
    assert files_in(ryle.folder) == before and not list(ryle.folder.rglob("*.part"))


def test_sets_roll_over_and_replace_an_older_series(ryle, raw):
    job = ("correlate", *raw, *FACTS, *TRACKED, "-o")
    ryle(*job, "whole.ms")
    ryle(*job, "v.ms", "--roll", "0.25s")
    ryle(*job, "v.ms", "--roll", "0.75s", "--force")
    parts = sorted(ryle.folder.glob("v.*"))
    assert [part.name for part in parts] == ["v.000000.ms", "v.000001.ms"]
    joined = np.concatenate([column(part, "DATA") for part in parts])
    np.testing.assert_array_equal(joined, column(ryle.folder / "whole.ms", "DATA"))


def test_a_full_disk_leaves_what_fitted_and_the_old_set(ryle):
    write_antennas(ryle.folder, POSITIONS)
    raw, _ = save(ryle.folder / "x", correlated(1, 256 * 24))
    options = ("--phase-centre=170,20", "--channels", 256, "--taps", 1, "--integrate-spectra", 1)
    job = ("correlate", *raw, *FACTS, *options, "-o", "v.ms", "--force")
    ryle(*job)
    old, whole = files_in(ryle.folder / "v.ms"), column(ryle.folder / "v.ms", "DATA")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(0.8 * whole.nbytes),) * 2)

    assert "kept in" in ryle(*job, status=1, preexec_fn=limit).stderr
    kept = column(ryle.folder / "v.ms.part", "DATA")
    assert len(whole) / 2 < len(kept) < len(whole) and len(kept) % 6 == 0
    np.testing.assert_array_equal(kept, whole[: len(kept)])
    assert files_in(ryle.folder / "v.ms") == old


@pytest.mark.parametrize(("end", "name"), [(signal.SIGKILL, "v.ms.part"), (signal.SIGINT, "v.ms")])
def test_a_job_that_is_stopped_leaves_a_set(ryle, end, name):
    write_antennas(ryle.folder, POSITIONS)
    raw, _ = save(ryle.folder / "x", correlated(1, 60000))
    options = (*raw[1:], *FACTS, *TRACKED, "--block", 1024)
    ryle("correlate", raw[0], *options, "-o", "whole.ms")
    words = [str(word) for word in (ryle.path, "correlate", "-", *options, "-o", "v.ms")]
    with subprocess.Popen(words, cwd=ryle.folder, stdin=subprocess.PIPE) as job:
        job.stdin.write(raw[0].read_bytes())
        job.stdin.flush()
        tiles, deadline = ryle.folder / "v.ms.part", time.monotonic() + 20
        while time.monotonic() < deadline and not any(
            path.stat().st_size for path in tiles.glob("table.f*_TSM*")
        ):
            time.sleep(0.1)
        time.sleep(1)
        job.send_signal(end)
        job.wait()
    kept, whole = (column(ryle.folder / each, "DATA") for each in (name, "whole.ms"))
    assert len(kept) >= 6
    np.testing.assert_allclose(kept[:18], whole[: len(kept[:18])], rtol=1e-5)
    assert column(ryle.folder / name / "FIELD", "NAME") == ["target"]
