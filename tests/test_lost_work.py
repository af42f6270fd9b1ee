"""What a job has done stays readable, whatever ends it."""

import resource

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
