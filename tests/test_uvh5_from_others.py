"""UVH5 in the forms that pyuvdata and other correlators write gives the plain form's results."""

import json
import shutil

import numpy as np
import pytest
from conftest import Ryle, judge
from voltages import ON_SKY, START, leads_by_astropy, noise, receive, save, write_antennas

POSITIONS = np.random.default_rng(1).uniform(-8, 8, (8, 3)) * [1, 1, 0.1]
TARGET = (200.0, 60.0)  # high in the sky at START
NEARBY = {"lon": np.radians(190), "lat": np.radians(52)}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A source at TARGET, which is brighter in the second polarisation and in higher channels."""
    ryle = Ryle(tmp_path_factory.mktemp("plain"))
    write_antennas(ryle.folder, POSITIONS)
    leads = leads_by_astropy(POSITIONS, *TARGET, START, 0)[0]
    raw, _ = save(ryle.folder / "x.raw", receive(noise(2, 4096, 2), leads, 1e6, 150e6))
    facts = ("--rate", "1MHz", "--frequency", "150MHz", "--start", START, *ON_SKY)
    options = ("--channels", 8, "--integrate", "1ms", "--device", "cpu")
    ryle("correlate", *raw, *facts, *options, "-o", "x.uvh5")
    with judge("h5py").File(ryle.folder / "x.uvh5", "r+") as file:
        file["Data/visdata"][...] *= np.outer(np.arange(1, 9), np.arange(1, 5)).astype("f4")
        file["Data/flags"][::3, 2, 1] = True
    return ryle.folder / "x.uvh5"


def results(ryle, path):
    """Of one product in some channels, and of all."""
    chosen = ("--pol", "yy", "--select-channels", "1:5")
    ryle("image", path, "--size", 32, *chosen, "--device", "cpu", "--force", "-o", "x.npy")
    ryle("calibrate", path, "--force", "-o", "gains.csv")
    gains = np.genfromtxt(ryle.folder / "gains.csv", delimiter=",", names=True)
    return np.concatenate([np.load(ryle.folder / "x.npy").ravel(), gains["amplitude"]])


def edited(ryle, plain, edit):
    """`edit` maps the file's arrays to those that replace them; None deletes one."""
    path = shutil.copy(plain, ryle.folder / "theirs.uvh5")
    with judge("h5py").File(path, "r+") as file:
        for name, value in edit(file).items():
            file.pop(name, None)
            if value is not None:
                file[name] = value
    return path


def each_data_array(change):
    return lambda file: {f"Data/{name}": change(array[()]) for name, array in file["Data"].items()}


FORMS = {
    "products before channels": each_data_array(lambda x: x.swapaxes(1, 2).copy()),
    "the same with an axis of windows": each_data_array(lambda x: x.swapaxes(1, 2)[:, None].copy()),
    "one integration time": lambda file: {
        "Header/integration_time": file["Header/integration_time"][0]
    },
    "an unknown phase type": lambda _: {
        "Header/phase_center_catalog": None,
        "Header/phase_type": b"unknown",
    },
    "a catalogue in JSON": lambda _: {
        "Header/phase_center_catalog": None,
        "Header/phase_center_catalog/a": json.dumps({"cat_id": 7, "cat_type": "sidereal"}),
        "Header/phase_center_catalog/z": json.dumps({"cat_id": 0, "cat_type": "unphased"}),
        "Header/phase_type": b"phased",
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms(ryle, plain, form):
    np.testing.assert_array_equal(
        results(ryle, edited(ryle, plain, FORMS[form])), results(ryle, plain)
    )


@pytest.mark.parametrize("value", [0, -1e12, np.nan])
def test_nsamples_that_were_not_filled_in(ryle, plain, value):
    def filled(value):
        return lambda file: {"Data/nsamples": np.full(file["Data/flags"].shape, value, "f4")}

    expected = results(ryle, edited(ryle, plain, filled(1)))
    np.testing.assert_array_equal(results(ryle, edited(ryle, plain, filled(value))), expected)
    assert "same weight" in ryle("image", "theirs.uvh5", "--size", 32).stderr


def test_the_ata_s_file_is_imaged(ryle, shared_data):
    path = shared_data / "reference" / "ata_3c286.uvh5"
    done = ryle("image", path, "--size", 64, "--device", "cpu", "--json")
    peak = json.loads(done.stdout)["peaks"][0]
    assert "same weight" in done.stderr
    assert (peak["ra"], peak["dec"]) == pytest.approx((202.78, 30.51), abs=0.3)


def read(path):
    return judge("pyuvdata").UVData.from_file(path, run_check=False)


def test_each_product_in_a_window_of_its_own(ryle, plain):
    data = read(plain)
    data.convert_to_flex_pol()
    data.write_uvh5(ryle.folder / "theirs.uvh5", run_check=False)
    np.testing.assert_allclose(results(ryle, "theirs.uvh5"), results(ryle, plain), 1e-6, 1e-6)


@pytest.mark.parametrize("phased", [False, True])
def test_baselines_of_the_other_sense_give_the_same_gains(ryle, plain, phased):
    data, found = read(plain), []
    if phased:
        data.phase(cat_name="target", lon=np.radians(TARGET[0]), lat=np.radians(TARGET[1]))
    data.data_array *= np.exp(0.3j * (data.ant_1_array - data.ant_2_array))[:, None, None]
    for name in ("one.uvh5", "other.uvh5"):
        data.write_uvh5(ryle.folder / name, run_check=False)
        ryle("calibrate", name, "--force", "-o", "gains.csv")
        found.append(np.genfromtxt(ryle.folder / "gains.csv", delimiter=",", names=True))
        data.flip_conjugation()
    assert abs(found[0]["phase_rad"]).max() > 1
    np.testing.assert_allclose(found[1]["phase_rad"], found[0]["phase_rad"], atol=1e-4)


CENTRES = {
    "driftscan": {"cat_type": "driftscan", "lon": 1.0, "lat": 1.4, "phase_frame": "altaz"},
    "galactic": {"lon": np.radians(125), "lat": np.radians(62), "phase_frame": "galactic"},
    "fast": NEARBY | {"pm_ra": 1e5, "pm_dec": 2e5},
    "ephem": {"cat_type": "ephem"}
    | {key: value + np.array([-0.1, 0.1]) for key, value in NEARBY.items()},
}


@pytest.mark.parametrize("name", CENTRES)
def test_the_source_is_in_its_place_whatever_the_centre_is(ryle, plain, name):
    data, centre = read(plain), CENTRES[name]
    if name == "ephem":
        centre = centre | {"ephem_times": data.time_array[0] + np.array([-0.5, 0.5])}
    data.phase(cat_name=name, **centre)
    data.write_uvh5(ryle.folder / "theirs.uvh5", run_check=False)
    options = ("--field", 0.5, "--device", "cpu", "-o", "x.fits")
    peak = ryle.json("image", "theirs.uvh5", *options)["peaks"][0]
    assert (peak["ra"], peak["dec"]) == pytest.approx(TARGET, abs=0.05)
    with judge("astropy.io.fits").open(ryle.folder / "x.fits") as file:
        row, column = np.unravel_index(np.nanargmax(file[0].data), file[0].data.shape)
        found = judge("astropy.wcs").WCS(file[0].header, fix=False).pixel_to_world(column, row)
    assert found.separation(judge("astropy.coordinates").SkyCoord(*TARGET, unit="deg")).rad < 0.004


def test_a_compression_that_needs_a_plugin_is_named(ryle, plain):
    path = edited(ryle, plain, lambda _: {"Data/visdata": None})
    with judge("h5py").File(path, "r+") as file:
        shape, options = file["Data/flags"].shape, {"allow_unknown_filter": True}
        array = file.create_dataset(
            "Data/visdata", shape, "c8", chunks=shape, compression=32008, **options
        )
        array.id.write_direct_chunk((0, 0, 0), bytes(16))
    assert "HDF5_PLUGIN_PATH" in ryle("image", path, status=1, env={"HDF5_PLUGIN_PATH": "."}).stderr
