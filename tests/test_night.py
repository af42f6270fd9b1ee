"""A night of three scans, simulated with NumPy and astropy alone, and imaged by WSClean."""

import shutil
import subprocess

import numpy as np
from conftest import judge, missing
from voltages import (
    SITE,
    START,
    C,
    earth_orientation,
    leads_by_astropy,
    noise,
    read_strictly,
    save,
)

FREQUENCY, RATE = 150e6, 8  # so narrow a band keeps hours of voltages small
POSITIONS = np.random.default_rng(3).uniform(-1, 1, (8, 3)) * [400, 400, 3]
BEAM = np.degrees(
    C / FREQUENCY / max(np.linalg.norm(POSITIONS - p, axis=1).max() for p in POSITIONS)
)
# Minutes from and to, the field, its source, and that one's I, Q, U and V as the IAU has them.
SCANS = [
    (1, 21, "cal", (202.8, 30.5), (202.31, 30.83), (10, 1, -2, 0.5)),
    (30, 50, "target", (170.0, 62.0), (171.13, 61.74), (3, -1.2, 0.6, -0.9)),
    (70, 90, "faint", (215.0, 5.0), (215.27, 4.56), (1, 0.2, 0.3, 0.4)),
]


def field_of(seed, count, stokes):
    """[time][north, east]. With V above 0 the field turns from north to east."""
    i, q, u, v = stokes
    white = np.linalg.qr(noise(seed, count, 2))[0] * count**0.5
    return white @ np.linalg.cholesky([[i + q, u + 1j * v], [u - 1j * v, i - q]]).T


def simulate(folder):
    seconds = np.arange(92 * 60 * RATE) / RATE
    samples = 30 * noise(0, len(seconds), len(POSITIONS), 2)  # what is seen while slewing
    rows = ["start,stop,name,ra,dec"]
    for seed, (start, stop, name, centre, source, stokes) in enumerate(SCANS, 1):
        during = (seconds >= 60 * start - 20) & (seconds < 60 * stop + 20)
        knots = np.linspace(60 * start - 20, 60 * stop + 20, 9)
        leads = judge("scipy.interpolate").CubicSpline(
            knots, leads_by_astropy(POSITIONS, *source, START, knots)
        )
        phases = np.exp(2j * np.pi * FREQUENCY * leads(seconds[during]))
        signal = phases[..., None] * field_of(seed, during.sum(), stokes)[:, None]
        samples[during] = signal + samples[during] / 100
        times = np.datetime64(START) + np.array([start, stop], "m8[m]")
        rows.append(",".join(map(str, [*times, name, *centre])))
    samples[(seconds > 35 * 60) & (seconds < 37 * 60), 2] = np.nan
    save(folder / "night.raw", samples[..., None])
    (folder / "scans.csv").write_text("\n".join(rows))
    rows = [f"A{i},{e},{n},{u},equatorial,6" for i, (e, n, u) in enumerate(POSITIONS)]
    (folder / "antennas.csv").write_text("\n".join(["name,east,north,up,mount,diameter", *rows]))


def image(folder, field):
    """Gives I, Q, U and V at the brightest pixel, and the position of that peak."""
    command = f"""wsclean -j 1 -quiet -name field -field {field} -pol iquv -weight natural
        -size 96 96 -scale {BEAM / 8}deg -no-update-model-required night.ms"""
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    fits = judge("astropy.io.fits")
    planes = np.array([fits.getdata(folder / f"field-{pol}-dirty.fits")[0, 0] for pol in "IQUV"])
    y, x = np.unravel_index(np.argmax(planes[0]), planes[0].shape)
    vertex = [
        (before - after) / (before - 2 * peak + after) / 2
        for before, peak, after in (planes[0, y, x - 1 : x + 2], planes[0, y - 1 : y + 2, x])
    ]
    axes = judge("astropy.wcs").WCS(fits.getheader(folder / "field-I-dirty.fits"), fix=False)
    return planes[:, y, x], axes.celestial.pixel_to_world(x + vertex[0], y + vertex[1])


def test_wsclean_finds_each_source_of_a_night(ryle, monkeypatch):
    tables = judge("casacore.tables")
    if not shutil.which("wsclean"):
        missing("WSClean is not installed; `make setup` installs it")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # WSClean refuses more
    simulate(ryle.folder)
    orientation = "\n".join(word[2:].replace("=", ": ") for word in earth_orientation(START))
    (ryle.folder / "night.yaml").write_text(f"""
input: night.raw
type: cf32
axes: time,receiver={len(POSITIONS)},pol=2
rate: {RATE}
frequency: {FREQUENCY}
start: {START}
site: {list(SITE)}
antennas: antennas.csv
channels: 4
{orientation}
products:
  - {{command: correlate, scans: scans.csv, integrate: 30s, output: night.ms}}
""")
    ryle("run", "night.yaml")

    data = read_strictly(ryle.folder / "night.ms")
    assert [entry["cat_name"] for entry in data.phase_center_catalog.values()] == [
        scan[2] for scan in SCANS
    ]
    assert set(data.telescope.mount_type) == {"equatorial"} and data.flag_array.any()
    with tables.table(str(ryle.folder / "night.ms"), ack=False) as main:
        scans, fields, times = (main.getcol(name) for name in ("SCAN_NUMBER", "FIELD_ID", "TIME"))
    minutes = (times - judge("astropy.time").Time(START).mjd * 86400) / 60
    assert set(scans) == {1, 2, 3} and np.all(fields == scans - 1)

    for field, (start, stop, _, _, source, stokes) in enumerate(SCANS):
        inside = minutes[fields == field]
        np.testing.assert_allclose(
            [inside.min(), inside.max()], [start + 0.25, stop - 0.25], atol=0.02
        )
        found, place = image(ryle.folder, field)
        error = place.separation(judge("astropy.coordinates").SkyCoord(*source, unit="deg")).deg
        print(f"field {field}: {error / BEAM:.4f} beams off, {found} for {stokes}")
        assert error < BEAM / 10
        np.testing.assert_allclose(found, stokes, atol=0.02 * stokes[0])
