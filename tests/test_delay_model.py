"""Delays from outside: DiFX's .im files, and tables of polynomials."""

import numpy as np
import pytest
from conftest import judge
from numpy.polynomial import Polynomial
from voltages import C, correlate, noise, norms, read_strictly, save

RATE, COUNT = 250e3, 1 << 16
CENTRES, SIGNS = np.array([8400e6, 2250e6]), np.array([-1, 1])
MIDNIGHT, MJD = "2024-03-01T00:00:00", 60370
FIRST = 7319.9  # seconds from then to the first sample: two polynomials meet within the input
START = "2024-03-01T02:01:59.9"
STATIONS = {"WB": (52.9, 6.87), "MC": (44.5, 11.65)}  # 1,000 km apart
TARGET = (200.0, 60.0)
ARRAY = ("--antennas", "antennas.csv", "--phase-centre", "200,60")


@pytest.fixture(scope="module")
def early():
    """For each station: how much earlier than the geocentre it gets the wave that passes there at
    so many seconds after midnight."""
    units, coordinates = judge("astropy.units"), judge("astropy.coordinates")
    seconds = np.linspace(7200, 7440, 9)
    times = judge("astropy.time").Time(MIDNIGHT) + seconds * units.s
    towards = coordinates.SkyCoord(*TARGET, unit="deg").cartesian.xyz.value
    places = [coordinates.EarthLocation.from_geodetic(*at[::-1]) for at in STATIONS.values()]
    assert np.linalg.norm((places[0].itrs.data - places[1].itrs.data).xyz.value) > 0.99e6
    metres = [towards @ place.get_gcrs_posvel(times)[0].xyz.value for place in places]
    return [Polynomial.fit(seconds, each / C, 5) for each in metres]


def observe(ryle, early):
    """Each sample is the sky's signal at the moment when its wave passes the geocentre."""
    fine = 32
    spectrum = noise(1, COUNT, 2) * (abs(np.fft.fftfreq(COUNT)) < 0.45)[:, None]
    signal = np.fft.ifft(
        np.insert(spectrum, COUNT // 2, np.zeros(((fine - 1) * COUNT, 2)), 0), axis=0
    )
    seconds, x = np.arange(COUNT) / RATE, []
    for station in early:
        lead = station(FIRST + seconds + station(FIRST + seconds + station(FIRST + seconds)))
        wave = signal[np.rint((seconds + lead) * RATE * fine).astype(int) % len(signal)]
        wave = wave * np.exp(2j * np.pi * (np.outer(lead, CENTRES) % 1))
        x.append(np.where(SIGNS > 0, wave, wave.conj()) / abs(signal).std())
    arguments, _ = save(ryle.folder / "in.raw", np.stack(x, 1)[:, :, None])
    (ryle.folder / "bands.csv").write_text("channel,frequency,sideband\n0,8.4e9,L\n1,2.25e9,U\n")
    rows = "".join(f"{name.title()},{lat},{lon},0\n" for name, (lat, lon) in STATIONS.items())
    (ryle.folder / "antennas.csv").write_text("name,lat,lon,height\n" + rows)
    return *arguments, "--bands", "bands.csv", "--rate", RATE, "--start", START, "--channels", 32


def terms(polynomial, origin):
    coefficients = polynomial(Polynomial([origin, 1])).coef
    return np.pad(coefficients, (0, 6 - len(coefficients)))


def difx(centres, starts=(7200, 7320)):
    """`centres` has, for each source, the polynomials of WB and MC."""
    lines = ["CALC SERVER:        NONE", "POLYNOMIAL ORDER:   5", "INTERVAL (SECS):    120"]
    lines += ["NUM TELESCOPES:     2", "TELESCOPE 0 NAME:   MC", "TELESCOPE 1 NAME:   WB"]
    lines += ["NUM SCANS:          1", "SCAN 0 POINTING SRC:FIELD"]
    lines += [f"SCAN 0 NUM PHS CTRS:{len(centres)}"]
    lines += [f"SCAN 0 PHS CTR {i} SRC:{name}" for i, name in enumerate(centres)]
    lines += [f"SCAN 0 NUM POLY:    {len(starts)}"]
    for i, start in enumerate(starts):
        lines += [f"SCAN 0 POLY {i} MJD:  {MJD}", f"SCAN 0 POLY {i} SEC:  {start}"]
        for source, pair in enumerate([STILL, *centres.values()]):
            for antenna, station in enumerate(pair[::-1]):
                numbers = "".join(f" {1e6 * c:.16e}\t" for c in terms(station, start))
                lines += [f"SRC {source} ANT {antenna} DELAY (us): {numbers}"]
                lines += [f"SRC {source} ANT {antenna} DRY (us): " + " 1.5e-02\t" * 6]
    return "\n".join(lines) + "\n"


STILL = [Polynomial([0.0])] * 2


def row(name, late, start, stop):
    moments = [f"2024-03-01T02:{(t - 7200) // 60:02}:{t % 60:02}" for t in (start, stop)]
    return ",".join([name, *moments, *map(str, terms(late, start))]) + "\n"


HEADER = "name,start,stop," + ",".join(f"delay_{k}" for k in range(6)) + "\n"


def coherence(sums):
    """Of each band, with its phase."""
    total = sums.reshape(1, 2, -1, 3, 1, 1).sum(2)
    return (total / norms(total))[0, :, 1, 0, 0]


def test_a_source_on_1000_km_stays_coherent_with_a_difx_model(ryle, device, early):
    options = (*observe(ryle, early), *ARRAY, "--device", device, "--delay-model", "job.im")
    (ryle.folder / "job.im").write_text(difx({"J1320+60": early}))
    assert coherence(correlate(ryle, *options)).real.min() > 0.995
    ryle("correlate", *options, "-o", "x.uvh5")
    data = read_strictly(ryle.folder / "x.uvh5")
    (centre,) = data.phase_center_catalog.values()
    assert np.degrees([centre["cat_lon"], centre["cat_lat"]]) == pytest.approx(TARGET)
    first, cross, _ = data.data_array.sum((1, 2))
    assert (cross / first).real > 0.99

    (ryle.folder / "job.im").write_text(difx({"OTHER": STILL, "J1320+60": early}))
    assert "--model-source" in ryle("correlate", *options, "-o", "x.npy", status=1).stderr
    assert coherence(correlate(ryle, *options, "--model-source", "J1320+60")).real.min() > 0.995
    assert abs(coherence(correlate(ryle, *options, "--model-source", "OTHER"))).max() < 0.05


def test_each_receiver_of_a_table_has_its_own_spans(ryle, device, early):
    options = (*observe(ryle, early), *ARRAY, "--device", device, "--delay-model", "model.csv")
    rows = [("Mc", -early[1], 7320, 7400), ("Wb", -early[0], 7200, 7440)]
    rows += [("Mc", -early[1], 7300, 7320), ("Ef", STILL[0], 7200, 7201)]
    (ryle.folder / "model.csv").write_text(HEADER + "".join(row(*each) for each in rows))
    assert coherence(correlate(ryle, *options, "--model-has-geometry")).real.min() > 0.995


def test_a_clock_adds_to_the_geometry(ryle, early):
    """The clock of MC gains 1 ns a second. Without it the phase is what Ryle's geometry leaves."""
    clock = Polynomial([3e-6 - 7200e-9, 1e-9])
    plain = correlate(ryle, *observe(ryle, early), *ARRAY, "--integrate", "10ms")
    options = (
        *observe(ryle, [early[0], lambda t: early[1](t) - clock(t)]),
        *ARRAY,
        "--integrate",
        "10ms",
    )
    (ryle.folder / "model.csv").write_text(HEADER + row("Mc", clock, 7200, 7440))
    ratio = (
        correlate(ryle, *options, "--delay-model", "model.csv")[:20, 40:56, 1]
        / plain[:20, 40:56, 1]
    )
    assert np.angle(ratio / ratio.mean()).std() < 0.1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (difx({"A": STILL}, [7200]), "at 2024-03-01T02:02:00.000, 0.1 s into the input"),
        (difx({"A": STILL}, [7320]), "0 s into the input"),
        (difx({"A": STILL}).replace("  WB", "  EF"), "no telescope Wb"),
        (difx({"A": STILL}).rsplit("0\t\nSRC", 1)[0], "ends within a polynomial"),
        (difx({"A": STILL}).replace("ORDER:   5", "ORDER:   4"), "must be 5 numbers"),
        (HEADER + row("Wb", STILL[0], 7200, 7440) * 2, "line 3: its span overlaps that of line 2"),
        (HEADER + row("Wb", STILL[0], 7440, 7200), "line 2: stop must be after start"),
        (HEADER + row("Wb", STILL[0], 7200, 7440) + row("MC", STILL[0], 7200, 7440), "line 3"),
        ("name,start,stop,delay_0,delay_2\nWb,60370,60371,0,0\n", "no column delay1"),
        ("name,start,stop,delay_0_m\nWb,60370,60371,0\n", "no known unit"),
    ],
    ids=range(10),
)
def test_a_model_that_does_not_serve_is_refused_at_once(ryle, text, message):
    arguments, _ = save(ryle.folder / "in.raw", noise(1, 256, 2, 1, 1))
    (ryle.folder / "antennas.csv").write_text("name,lat,lon,height\nWb,52,6,0\nMc,44,11,0\n")
    (ryle.folder / "model").write_text(text)
    options = ("--rate", "1kHz", "--frequency", "1GHz", "--start", START, "--delay-model", "model")
    assert (
        message in ryle("correlate", *arguments, *options, *ARRAY, "-o", "x.npy", status=1).stderr
    )
    assert not list(ryle.folder.glob("x.*"))


def test_visibilities_that_difx_has_phased_are_never_labelled_as_unprojected(ryle):
    (ryle.folder / "job.im").write_text(difx({"A": STILL}))
    options = (*observe(ryle, STILL), "--antennas", "antennas.csv", "--delay-model", "job.im")
    assert "--phase-centre" in ryle("correlate", *options, "-o", "x.uvh5", status=2).stderr
