"""Jobs that start at different moments give the same times, and can wait for one."""

import numpy as np
import packets as p
import pytest
from conftest import Ryle, judge
from filterbanks import read_filterbank
from voltages import ON_SKY, START, noise, read_strictly, save, write_antennas

POSITIONS = [[0, 0, 0], [30, 4, 0]]
LIVE = [*p.CUSTOM, "--epoch", START, "--rate", 64000]


def test_two_live_jobs_that_start_apart_give_the_same_times(ryle):
    """The second hears its first packet 1.4 s into the stream, which is half a spectrum off."""
    packets, ports = p.stream(p.codes(3000, 2), 64 * 77), [p.free_port(), p.free_port()]
    job = [*LIVE, "--frequency", "150MHz", *ON_SKY, "--channels", 1024, "--taps", 4]
    job += ["--integrate", "160ms", "--roll", "640ms", "-o", "v.uvh5"]
    early, late = Ryle(ryle.folder / "early"), Ryle(ryle.folder / "late")
    for each in (early, late):
        each.folder.mkdir()
        write_antennas(each.folder, POSITIONS)
    with p.Receiver(early, "correlate", f"udp://127.0.0.1:{ports[0]}", *job) as first:
        p.transmit(packets[:2800], ports[0])
        with p.Receiver(late, "correlate", f"udp://127.0.0.1:{ports[1]}", *job) as second:
            p.transmit(packets[2800:], ports[0])
            p.transmit(packets[2800:], ports[1])
            assert not p.troubles(second.finish(after=3200))
        assert not p.troubles(first.finish(after=6000))
    a, b = ([read_strictly(x) for x in sorted(each.folder.glob("v.*"))] for each in (early, late))
    assert [each.Ntimes for each in a] == [4, 4, 4, 4, 3] and [x.Ntimes for x in b] == [3, 4, 3]
    for ours, theirs in zip(a[2:], b, strict=True):
        np.testing.assert_array_equal(ours.time_array[-theirs.Nblts :], theirs.time_array)
    np.testing.assert_allclose(b[1].data_array, a[3].data_array, atol=0.1)  # of about 10,000
    assert b[0].nsample_array[0, 0, 0] == pytest.approx(0.6)  # spectra 94 to 99
    start = judge("astropy.time").Time(START)
    seconds = (a[0].time_array[::3] - start.jd1 - start.jd2) * 86400
    assert seconds == pytest.approx([0.08, 0.24, 0.4, 0.56], abs=5e-5)


def test_a_live_job_waits_for_its_time(ryle):
    values, port = p.codes(600, 2), p.free_port()
    job = [*LIVE, "--wait-until", f"{START}.5005", "--duration", "50ms", "-o", "x.npy"]
    with p.Receiver(ryle, "convert", f"udp://127.0.0.1:{port}", *job) as receiver:
        p.transmit(p.stream(values, 0), port)
        receiver.finish()
    np.testing.assert_array_equal(np.load(ryle.folder / "x.npy"), p.as_samples(values)[32032:35232])


def test_beams_of_recordings_meet_on_the_grid(ryle, device):
    """Neither the rate nor the lengths divide a second."""
    write_antennas(ryle.folder, POSITIONS)
    raw, _ = save(ryle.folder / "x", noise(1, 40000, 2, 1, 1))
    job = [*raw, "--rate", 195312.5, "--frequency", "150MHz", "--start", f"{START}.123", *ON_SKY]
    job += ["--channels", 32, "--integrate-spectra", 7, "--roll", "50ms", "--device", device]
    job += ["--time-grid", "absolute"]
    ryle("beamform", *job, "-o", "a.fil")
    ryle("beamform", *job, "--wait-until", f"{START}.16007", "-o", "b.fil")
    a, b = ([read_filterbank(x) for x in sorted(ryle.folder.glob(f"{n}.*.fil"))] for n in "ab")
    assert len(b) >= 3
    for (ours, powers), (theirs, others) in zip(a[::-1], b[:0:-1], strict=False):
        assert ours["tstart"] == theirs["tstart"]
        np.testing.assert_allclose(others, powers, rtol=1e-3)


@pytest.mark.parametrize("option", [("--time-grid", "absolute"), ("--wait-until", START)])
def test_an_input_without_a_clock_is_refused(ryle, option):
    raw, _ = save(ryle.folder / "x", noise(1, 400, 2, 1, 1))
    assert option[0] in ryle("correlate", *raw, *option, "-o", "x.npy", status=2).stderr
