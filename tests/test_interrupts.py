"""A signal that cuts a job short shows in its status and costs no earlier result, and no output
takes the place of an input, of another output or of part of an older series."""

import os
import signal
import subprocess

import numpy as np
import pytest
from packets import wait_for
from voltages import write_antennas

RAW = "--type ci8 --axes time,receiver=2 --rate 1MHz --frequency 1GHz --start 2026-01-01"
JOB = f"{RAW} --block 4096 --device cpu"
OLD = b"a complete result"


@pytest.fixture(autouse=True)
def files(ryle):
    """endless.bin is noise, and then a hole that would take hours to read."""
    noise = np.random.default_rng(1).integers(-20, 21, 80000, np.int8)
    for name in ("short.bin", "endless.bin"):
        noise.tofile(ryle.folder / name)
    os.truncate(ryle.folder / "endless.bin", 1 << 40)
    write_antennas(ryle.folder, np.eye(2, 3))


def interrupt(ryle, words, once, number=signal.SIGTERM):
    """Gives the status and the messages of a job that gets a signal once a file is there."""
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([ryle.path, *words.split()], cwd=ryle.folder, **pipes) as job:
        try:
            wait_for(lambda: job.poll() is not None or once())
            job.send_signal(number)
            messages = job.communicate(timeout=60)[1]
        finally:
            job.kill()
    return job.returncode, messages


def holds_data(path):
    return lambda: path.exists() and path.stat().st_size > 4096


@pytest.mark.parametrize(
    ("words", "number"),
    [
        (f"correlate endless.bin {JOB} --integrate 1ms", signal.SIGINT),
        (f"convert endless.bin {JOB}", signal.SIGTERM),
        (f"beamform endless.bin {JOB} --antennas antennas.csv", signal.SIGHUP),
        (f"dedisperse endless.bin {JOB} --dm 0", signal.SIGTERM),
        (f"fold endless.bin {JOB} --period 1ms --bins 64 --turns 1 --no-png", signal.SIGTERM),
        ("simulate --receivers 2 --source 0,0 --duration 1h", signal.SIGINT),
    ],
    ids=lambda value: str(value).split()[0],
)
def test_an_interrupted_job_fails_and_replaces_nothing(ryle, words, number):
    output, part = ryle.folder / "x.npy", ryle.folder / "x.npy.part"
    output.write_bytes(OLD)
    status, messages = interrupt(ryle, f"{words} -o x.npy --force", holds_data(part), number)
    assert status == -number and "x.npy.part" in messages
    assert output.read_bytes() == OLD and len(np.load(part, mmap_mode="r")) > 0


def test_what_was_done_gets_a_name_that_is_free(ryle):
    words = f"convert endless.bin {JOB} -o x.npy"
    assert interrupt(ryle, words, holds_data(ryle.folder / "x.npy.part"))[0] == -signal.SIGTERM
    codes = np.fromfile(ryle.folder / "short.bin", np.int8)
    samples = np.load(ryle.folder / "x.npy", mmap_mode="r")[:256]
    np.testing.assert_array_equal(samples.view(np.float32).ravel(), codes[:1024])


def series(ryle):
    return {path.name: path.read_bytes() for path in ryle.folder.glob("x.*")}


def test_a_series_replaces_all_of_an_older_one(ryle):
    words = f"convert short.bin {JOB} -o x.npy --force".split()
    ryle(*words, "--roll", "10ms")
    alone = series(ryle)
    ryle(*words, "--roll", "4ms")
    assert len(series(ryle)) > len(alone) == 2
    (ryle.folder / "x_2.000004.npy").write_bytes(OLD)  # of another job
    ryle(*words, "--roll", "10ms")
    assert series(ryle) == alone and (ryle.folder / "x_2.000004.npy").exists()


def test_a_series_that_is_refused_or_interrupted_leaves_the_older_one(ryle):
    words = f"{JOB} -o x.npy --force --roll"
    ryle("convert", "short.bin", *words.split(), "4ms")
    older = series(ryle)
    ryle("convert", "short.bin", *words.split(), "4ms", "--channels", 8, "--taps", 99, status=2)
    assert series(ryle) == older
    begun = (ryle.folder / f"x.{len(older):06}.npy").exists
    assert interrupt(ryle, f"convert endless.bin {words} 100ms", begun)[0] == -signal.SIGTERM
    after = series(ryle)
    assert {name: data for name, data in after.items() if not name.endswith(".part")} == older
    assert len(np.load(ryle.folder / "x.000000.npy.part")) >= 100000 - 4096


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("correlate --counts ./x.npy -o x.npy", "two outputs"),
        ("correlate --counts here/x.npy -o x.npy", "two outputs"),
        ("correlate --counts table.npy -o x.npy", "is an input"),
        ("beamform --tile 0.5 --spacing 0.45 --incoherent here/x_1.fil -o x.fil", "two outputs"),
        ("beamform --write-beams x.000001.npy --roll 1ms -o x.npy", "two outputs"),
        ("beamform --write-beams here/antennas.csv -o x.npy", "is an input"),
        ("fold --period 1ms --png x.png --write-beams ./x.png -o x.npy", "two outputs"),
        ("fold --period 1ms --write-beams x.png -o x.npy", "two outputs"),
    ],
)
def test_no_output_takes_the_place_of_another_file_of_the_job(ryle, words, message):
    (ryle.folder / "here").symlink_to(".")
    os.link(ryle.folder / "antennas.csv", ryle.folder / "table.npy")
    before = set(ryle.folder.iterdir())
    given = (*words.split(), "short.bin", *JOB.split(), "--antennas", "antennas.csv", "--force")
    assert message in ryle(*given, status=2).stderr
    assert set(ryle.folder.iterdir()) == before
