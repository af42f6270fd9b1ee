"""Runs the observation files of examples/, on signals and packets that are made without Ryle."""

import re
import shutil
import struct

import numpy as np
import packets as p
import pytest
import voltages
from conftest import ROOT, judge
from filterbanks import read_filterbank
from voltages import leads_by_astropy, noise, read_strictly, receive, save


def copy_example(ryle, name):
    """Gives the antennas' positions."""
    shutil.copytree(ROOT / "examples" / name, ryle.folder, dirs_exist_ok=True)
    return np.loadtxt(ryle.folder / "antennas.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))


def run_live(ryle, packets):
    """Only the address, the size of the buffer and the name of the metrics are changed."""
    path, port = ryle.folder / "observation.yaml", p.free_port()
    text = re.sub(r"udp://:\d+", f"udp://127.0.0.1:{port}", path.read_text())
    path.write_text(re.sub(r"buffer: \w+", "buffer: 64MiB", text).replace("ryle.prom", "live.prom"))
    with p.Receiver(ryle, "run", path) as receiver:
        p.transmit(packets, port)
        assert not p.troubles(receiver.finish(after=len(packets))["products"][0])


@pytest.fixture(autouse=True)
def needs_yaml(ryle):
    (ryle.folder / "empty.yaml").touch()
    ryle("run", "empty.yaml", check=False)


def test_the_small_array_sees_each_source_at_its_centre(ryle):
    """The band is 200 Hz wide, so that a quarter of an hour is a small file."""
    positions, start = copy_example(ryle, "small-array"), "2025-03-10T22:59:50"
    seconds, knots = np.arange(160000) / 200, np.linspace(0, 800, 9)
    calibrator, target = (
        np.vander(seconds / 800, 5)
        @ np.polyfit(knots / 800, leads_by_astropy(positions, *place, start, knots), 4)
        for place in [(202.784583, 30.509167), (187.705833, 12.391111)]
    )
    on_target = (seconds > 145) & (seconds < 535)
    leads = np.where(on_target[:, None], target, calibrator)
    x = np.exp(2j * np.pi * 1.42e9 * leads) * noise(1, len(seconds), 1)
    raw, _ = save(ryle.folder / "x", x[..., None, None])
    ryle(
        "convert",
        *raw,
        "--rate",
        200,
        "--frequency",
        "1420MHz",
        "--start",
        start,
        "-o",
        "night.dada",
    )
    ryle("run", "observation.yaml")
    data = read_strictly(ryle.folder / "night.uvh5")
    names = [entry["cat_name"] for entry in data.phase_center_catalog.values()]
    assert names == ["3C286", "M87", "Moon"]
    assert abs(np.angle(data.data_array[data.phase_center_id_array < 2])).max() < 0.1
    header, powers = read_filterbank(ryle.folder / "m87.fil")
    middle = powers[int(160 / header["tsamp"]) : int(520 / header["tsamp"])]
    assert middle.mean() == pytest.approx(16 * 2 * 3, rel=0.03)


def test_the_meerkat_stream_is_phased_to_its_source(ryle, monkeypatch):
    positions, first = copy_example(ryle, "meerkat"), 1712 * 10**6 * 20 + 4096 * 5
    monkeypatch.setattr(voltages, "SITE", (-30.711, 21.444, 1035))
    leads = leads_by_astropy(positions, 187.277917, 2.0525, "2025-03-10T23:00:20", 0)[0]
    signal = 60 * noise(1, 4096 * 96, 2, real=True)
    signal += 20 * np.cos(2 * np.pi * 300 / 2048 * np.arange(len(signal)))[:, None]
    codes = np.rint(receive(signal, leads, 1712e6, 1284e6)[..., 0]).astype(">i2")
    runs = np.ascontiguousarray(codes.reshape(96, 4096, 8).transpose(0, 2, 1))
    payloads = np.packbits(
        np.unpackbits(runs[..., None].view("u1"), -1)[..., 6:].reshape(96, 8, -1), -1
    )
    run_live(
        ryle,
        [
            struct.pack(">40xQQ16x", first + 4096 * tick, lane) + payload.tobytes()
            for tick, row in enumerate(payloads)
            for lane, payload in enumerate(row)
        ],
    )
    data = read_strictly(ryle.folder / "3c273.000000.uvh5")
    assert data.freq_array[data.data_array[0, :, 0].real.argmax()] == 856e6 + 300 * 856e6 / 1024
    means = data.data_array[:, 1:, :2].mean(1)
    assert abs(means / means[0] - 1).max() < 0.1
    header, powers = read_filterbank(ryle.folder / "3c273.000000.fil")
    assert header["nchans"] == 1024
    assert np.median(powers) == pytest.approx(16 * 2 * 60**2 * 64, rel=0.05)


def test_the_ovro_lwa_stream_gives_its_sums(ryle):
    copy_example(ryle, "ovro-lwa")
    cell = 173_627_000  # of 240,000 spectra since 1970
    parts = np.random.default_rng(1).integers(-7, 8, (96, 192, 64, 2, 2))
    codes = (parts[..., 0] << 4 | parts[..., 1] & 15).astype("u1")
    run_live(
        ryle,
        [
            struct.pack(">Q16xII", 240000 * cell + tick, 2000 + channel, 2 * antenna)
            + row[channel : channel + 96, antenna : antenna + 32].tobytes()
            for tick, row in enumerate(codes)
            for channel in (0, 96)
            for antenna in (0, 32)
        ],
    )
    data, x = read_strictly(ryle.folder / "zenith.000000.uvh5"), parts @ [1, 1j]
    np.testing.assert_allclose(data.freq_array, (2001.5 + 4 * np.arange(48)) * 23925.78125)
    unix = judge("astropy.time").Time(data.time_array[0], format="jd").unix
    assert abs(unix - 240000 * cell / 23925.78125) < 5.1
    expected = (x[:, :, 3, 0].conj() * x[:, :, 40, 1]).reshape(96, 48, 4).mean((0, 2))
    np.testing.assert_allclose(data.get_data(4, 41, "xy")[0], expected, atol=1e-4)
    _, powers = read_filterbank(ryle.folder / "zenith.000000.fil")
    assert powers.mean() == pytest.approx(24 * 64 * 2 * np.mean(abs(x) ** 2), rel=0.03)
