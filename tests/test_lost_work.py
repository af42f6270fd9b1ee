"""What a job has done stays readable, whatever ends it."""

import contextlib
import json
import resource
import shutil
import subprocess
import time

import numpy as np
import pytest
from conftest import judge
from filterbanks import read_filterbank
from voltages import ON_SKY, START, correlated, save, write_antennas

FACTS = ("--rate", "20kHz", "--frequency", "150MHz", "--start", START, "--device", "cpu")
BANK = (*ON_SKY, "--channels", 16, "--taps", 2)
JOBS = {
    "v.uvh5": ("correlate", *BANK, "--integrate-spectra", 20),
    "v.npy": ("correlate", *BANK, "--integrate-spectra", 20),
    "b.fil": ("beamform", *BANK),
    "b.npy": ("beamform", *BANK),
    "b.dada": ("beamform", *BANK, "--voltages"),
    "c.npy": ("convert",),
    "c.raw": ("convert",),
    "c.dada": ("convert",),
    "c.vdif": ("convert",),
    "c.guppi": ("convert",),
}


@pytest.fixture
def raw(ryle):
    write_antennas(ryle.folder, np.eye(3))
    return save(ryle.folder / "x", 20 * correlated(1, 120000), "i8")[0]


def contents(read, path, name):
    """The values of a file in the format that `name` tells, with time first."""
    if name.endswith(".uvh5"):
        with judge("h5py").File(path) as file:
            rows, times = file["Header/Nblts"][()], file["Header/Ntimes"][()]
            assert rows == len(file["Header/time_array"]) == len(file["Data/flags"]) == 6 * times
            return file["Data/visdata"][()]
    if name.endswith(".fil"):
        return read_filterbank(path)[1]
    if name.endswith(".raw"):
        return np.fromfile(path, np.int8).reshape(-1, 12)
    return np.load(path) if name.endswith(".npy") else read.samples(path)


@pytest.mark.parametrize("name", JOBS)
def test_a_full_disk_leaves_what_fitted_and_the_old_file(ryle, read, raw, name):
    command, *options = JOBS[name]
    arguments = (command, *raw, *FACTS, *options, "-o", name, "--force")
    ryle(*arguments)
    path, part = ryle.folder / name, ryle.folder / f"{name}.part"
    old, whole = path.read_bytes(), contents(read, path, name)
    most = int(0.8 * len(old)) | 1

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    assert f"kept in {part}" in ryle(*arguments, status=1, preexec_fn=limit).stderr
    kept = contents(read, part, name)
    assert path.read_bytes() == old and len(whole) / 2 < len(kept) < len(whole)
    np.testing.assert_array_equal(kept, whole[: len(kept)])

    earlier = part.read_bytes()
    ryle(*arguments)
    assert part.read_bytes() == earlier and len(list(ryle.folder.glob("*.part"))) == 1


def test_two_outputs_cannot_be_one_file(ryle, raw):
    (ryle.folder / "here").symlink_to(".")
    done = ryle("correlate", *raw, "-o", "v.npy", "--counts", "here/./v.npy", status=2)
    assert "v.npy" in done.stderr and not list(ryle.folder.glob("v.*"))


@pytest.mark.parametrize("name", [name for name in JOBS if name not in ("b.npy", "c.raw")])
def test_a_job_that_is_killed_leaves_all_but_its_last_moments(ryle, read, raw, name):
    command, *options = JOBS[name]
    options = (*raw[1:], *FACTS, *options, "--block", 1024)
    ryle(command, raw[0], *options, "-o", f"whole.{name}")
    whole, part = contents(read, ryle.folder / f"whole.{name}", name), ryle.folder / f"{name}.part"
    words = [str(word) for word in (ryle.path, command, "-", *options, "-o", name)]
    with subprocess.Popen(words, cwd=ryle.folder, stdin=subprocess.PIPE) as job:
        job.stdin.write(raw[0].read_bytes())
        job.stdin.flush()
        copy, deadline, kept = ryle.folder / "copy", time.monotonic() + 60, []
        while len(kept) < 0.8 * len(whole) and time.monotonic() < deadline:
            time.sleep(0.4)
            with contextlib.suppress(OSError, KeyError, ValueError, AssertionError):
                kept = contents(read, shutil.copy(part, copy), name)
        job.kill()
    kept = contents(read, part, name)
    assert len(kept) > 0.8 * len(whole) and not (ryle.folder / name).exists()
    kept = kept[: int(0.8 * len(whole))]  # VDIF's last frames may lack some threads
    np.testing.assert_allclose(kept, whole[: len(kept)], atol=1.01 * (name == "b.dada"), rtol=1e-5)


@pytest.mark.parametrize("name", ["v.uvh5", "b.fil", "c.npy"])
def test_damage_that_ends_the_reading_leaves_what_came_before(ryle, read, raw, name):
    ryle("convert", *raw, *FACTS, "-o", "x.vdif")
    content = np.fromfile(ryle.folder / "x.vdif", "<u4")
    frames = content.reshape(-1, 2 * (content[2] & 0xFFFFFF))
    frames[len(frames) * 5 // 6 :, 0] += 100000  # a gap of more than a day
    command, *options = JOBS[name]
    given = ("-", "--format", "vdif", "--axes", "pol=2", *FACTS[2:], "--block", 1024)
    done = ryle(
        command, *given, *options, "-o", name, input=content.tobytes(), text=False, status=1
    )
    assert b"kept in" in done.stderr and not (ryle.folder / name).exists()
    ryle(command, "x.vdif", *given[1:], *options, "-o", name)
    whole = contents(read, ryle.folder / name, name)
    assert len(contents(read, ryle.folder / f"{name}.part", name)) > 0.8 * len(whole)


def test_no_output_replaces_a_file_that_the_input_only_points_to(ryle):
    data = ryle.folder / "samples.raw"
    data.write_bytes(bytes(range(256)))
    facts = {"core:datatype": "ci8", "core:dataset": data.name, "core:version": "1.0.0"}
    (ryle.folder / "x.sigmf-meta").write_text(json.dumps({"global": facts, "captures": []}))
    (ryle.folder / "link.raw").hardlink_to(data)
    for name in (data.name, "link.raw"):
        done = ryle(
            "convert", "x.sigmf-meta", "--output-type", "ci4", "-o", name, "--force", status=2
        )
        assert "is an input too" in done.stderr and data.read_bytes() == bytes(range(256))
