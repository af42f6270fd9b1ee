"""ryle ultrasound on UFF and MATLAB files, and its NIfTI files in nibabel."""

import numpy as np
import pytest
from conftest import judge
from echoing import (
    FIRST,
    FREQUENCY,
    GRID,
    LINE,
    LINEAR,
    RATE,
    SPEED,
    TIMES,
    X,
    Z,
    assert_close,
    echoes,
    image,
    pulse,
)

POINT = np.array([0.5e-3, 0, 7.5e-3])
FRAMES = np.stack([1000 * echoes(POINT - [0, 0, n * 2e-5])[0] for n in range(5)])


def imaged(ryle, path, *options):
    ryle(
        "ultrasound",
        path,
        *options,
        "--mode",
        "complex",
        "--device",
        "cpu",
        "--force",
        "-o",
        "f.npy",
    )
    return np.load(ryle.folder / "f.npy")


def save_matlab(path, **variables):
    judge("hdf5storage").savemat(str(path), variables, format="7.3", store_python_metadata=False)


def write_uff(path, waves, data, probe=None, name="channel_data", **facts):
    """A wave is (distance, azimuth, delay), and the data are [frame][wave][element][sample]."""
    uff = judge("pyuff_ustb")
    sequence = [
        uff.Wave(
            wavefront=uff.Wavefront.plane if np.isinf(distance) else uff.Wavefront.spherical,
            source=uff.Point(distance=distance, azimuth=azimuth, elevation=0.0),
            delay=delay,
            apodization=None,
        )
        for distance, azimuth, delay in waves
    ]
    facts = {"modulation_frequency": 0.0, "pulse": uff.Pulse(center_frequency=FREQUENCY), **facts}
    uff.ChannelData(
        sampling_frequency=RATE,
        initial_time=FIRST,
        sound_speed=float(SPEED),
        sequence=sequence if len(sequence) > 1 else sequence[0],
        probe=probe
        or uff.LinearArray(N=16, pitch=0.3e-3, element_width=0.3e-3, element_height=5e-3),
        data=data.T,
        **facts,
    ).write(str(path), name, ignore_missing_compulsory_fields=True)


def uff_echoes(waves, elements=LINE):
    """As USTB defines it, a wave passes the origin `delay` before time zero."""
    paths = []
    for distance, azimuth, delay in waves:
        direction = np.array([np.sin(azimuth), 0, np.cos(azimuth)])
        path = direction @ POINT
        if np.isfinite(distance):
            source = distance * direction
            path = np.sign(POINT[2] - source[2]) * np.linalg.norm(POINT - source)
            path += -distance if source[2] < -1e-3 else distance
        paths.append(path - SPEED * delay + np.linalg.norm(POINT - elements, axis=1))
    return pulse(TIMES - np.array(paths)[..., None] / SPEED)


SEQUENCES = {
    "one plane wave": [(np.inf, 0.1, 0.0)],
    "plane waves": [
        (np.inf, angle, -0.3e-6 * n) for n, angle in enumerate(np.linspace(-0.2, 0.2, 11))
    ],
    "diverging waves": [(5e-3, np.pi - 0.3, 0.2e-6), (4e-3, np.pi + 0.2, 0.0)],
    "single elements": [(1.05e-3, np.pi / 2, 0.68e-6), (2.25e-3, -np.pi / 2, 1.46e-6)],
    "a focus and a plane wave": [(20e-3, 0.07, 0.1e-6), (np.inf, 0.0, 0.0)],
}


@pytest.mark.parametrize("is_iq", [False, True])
@pytest.mark.parametrize("waves", SEQUENCES.values(), ids=SEQUENCES)
def test_a_uff_file_needs_no_options_and_its_echoes_add_in_phase(ryle, waves, is_iq):
    data = np.stack([uff_echoes(waves), 2 * uff_echoes(waves)])
    data = data * np.exp(-2j * np.pi * 4.6e6 * TIMES) if is_iq else data.real
    write_uff(ryle.folder / "in.uff", waves, data, modulation_frequency=4.6e6 * is_iq)
    images = imaged(ryle, "in.uff", *GRID)
    assert np.unravel_index(abs(images).argmax(), images.shape) == (1, 6, 10)
    assert images[:, 6, 10] == pytest.approx(16 * len(waves) * np.array([1, 2]), rel=5e-3)


def test_a_uff_file_gives_its_convex_probe_and_its_frame_rate(ryle):
    uff, waves = judge("pyuff_ustb"), SEQUENCES["diverging waves"]
    probe = uff.CurvilinearArray(
        N=16, pitch=0.3e-3, radius=6e-3, element_width=0.3e-3, element_height=5e-3
    )
    data = np.stack([uff_echoes(waves, probe.xyz) * np.exp(0.5j * n) for n in range(3)]).real
    write_uff(ryle.folder / "in.uff", waves, data, probe, PRF=2000.0)
    images = imaged(ryle, "in.uff", *GRID, "--f-number", 0.8, "--also", "velocity=v.npy")
    rays = POINT - probe.xyz
    heard = abs(np.arctan2(rays[:, 0], rays[:, 2]) - probe.theta) < np.arctan(1 / 1.6)
    assert 0 < heard.sum() < 16 and images[0, 6, 10] == pytest.approx(2 * heard.sum(), rel=5e-3)
    speed = SPEED * 1000 / (4 * np.pi * FREQUENCY) * 0.5
    assert np.load(ryle.folder / "v.npy")[0, 6, 10] == pytest.approx(speed, rel=1e-2)


@pytest.mark.parametrize("kind", ["f8", "i2", "u2", "c8", "struct", "axes", "hdf5"])
def test_a_matlab_array_gives_the_images_of_the_same_npy_array(ryle, kind):
    data = FRAMES.astype(kind) if kind == "c8" else np.round(FRAMES.real)
    data = (data + 32768 * (kind == "u2")).astype(kind) if kind[1].isdigit() else data
    options = (*LINEAR, "--select-frames", "1:", "--ensemble", 3)
    expected = image(ryle, data, *options)
    if kind == "struct":
        save_matlab(ryle.folder / "in.mat", scan={"RF": data.T, "noise": 0 * data.T})
        options += ("--variable", "scan.RF")
    elif kind == "axes":
        save_matlab(ryle.folder / "in.mat", RF=data.transpose(1, 0, 2))
        options += ("--axes", "element,frame,sample")
    elif kind == "hdf5":
        with judge("h5py").File(ryle.folder / "in.mat", "w") as file:
            file.create_dataset("rf", data=data, compression="lzf")
    else:
        save_matlab(ryle.folder / "in.mat", RF=data.T, note="a disk", gains=np.ones((4, 4)))
    assert_close(imaged(ryle, "in.mat", *options), expected, 1e-6)


def test_musts_parameters_replace_options_and_options_replace_them(ryle):
    data, delays = (
        echoes(POINT, angles=((7, 0),))[0].real,
        LINE[:, 0] * np.sin(np.radians(7)) / SPEED,
    )
    param = {
        "fs": RATE,
        "fc": FREQUENCY,
        "c": 1540.0,
        "t0": FIRST,
        "pitch": 0.3e-3,
        "radius": np.inf,
    }
    save_matlab(ryle.folder / "in.mat", RF=data.T, param=param | {"TXdelay": delays - delays.min()})
    expected = image(ryle, data, *LINEAR, "--angles", 7)
    assert imaged(ryle, "in.mat", *GRID)[0, 6, 10] == pytest.approx(expected[0, 6, 10], rel=0.03)
    changes = ("--angles", -3, "--sound-speed", 1500, "--first-sample", "6.1us")
    assert_close(
        imaged(ryle, "in.mat", *GRID, *changes), image(ryle, data, *LINEAR, *changes), 1e-6
    )


def test_nibabel_reads_the_maps_at_their_places(ryle):
    np.save(ryle.folder / "in.npy", FRAMES.real[:4])
    options = (*LINEAR, "--y", "-0.5mm,0.5mm", "--ensemble", 2, "--frame-rate", "500Hz")
    outputs = [
        f"{mode}={mode}.{end}"
        for mode in ("power", "velocity", "complex")
        for end in ("npy", "nii")
    ]
    ryle(
        "ultrasound",
        "in.npy",
        *options,
        "-o",
        "bmode.nii",
        *(f"--also={each}" for each in [*outputs, "bmode=bmode.npy"]),
    )
    for mode, seconds in {"bmode": 2e-3, "complex": 2e-3, "power": 4e-3, "velocity": 4e-3}.items():
        file = judge("nibabel").load(ryle.folder / f"{mode}.nii")
        assert (np.load(ryle.folder / f"{mode}.npy") == np.asarray(file.dataobj).T).all()
        assert file.header.get_xyzt_units() == ("mm", "sec")
        assert file.header.get_zooms() == pytest.approx((0.25, 0.25, 0.25, seconds))
        for affine in file.get_qform(), file.get_sform():
            assert affine @ [3, 0, 5, 1] == pytest.approx([1e3 * X[3], -0.5, 1e3 * Z[5], 1])


@pytest.mark.parametrize(
    ("words", "message", "status"),
    [
        ("old.mat", "save it with -v7.3", 1),
        ("two.mat", "--variable names one of a, b", 2),
        ("two.mat --variable c", "it has no c, but it has a, b", 2),
        ("cell.mat", "out of a cell", 1),
        ("cut.mat", "cut short", 1),
        ("turned.mat", "--axes frame,element,sample", 2),
        ("two.uff", "one of first, second", 2),
        ("narrow.uff", "describes 16 elements, but its data have 8", 1),
    ],
)
def test_mistakes_are_named(ryle, words, message, status):
    data, folder, waves = FRAMES.real, ryle.folder, SEQUENCES["one plane wave"]
    judge("scipy.io").savemat(folder / "old.mat", {"RF": data.T})
    save_matlab(folder / "two.mat", a=data.T, b=data.T)
    save_matlab(folder / "cell.mat", RcvData=[data.T])
    save_matlab(folder / "turned.mat", RF=data)
    (folder / "cut.mat").write_bytes((folder / "two.mat").read_bytes()[:-2000])
    for name in ("first", "second"):
        write_uff(folder / "two.uff", waves, data[:, None], name=name)
    write_uff(folder / "narrow.uff", waves, data[:, None, :8])
    options = GRID if words.endswith("uff") else LINEAR
    done = ryle("ultrasound", *words.split(), *options, "-o", "o.npy", status=status)
    assert message in done.stderr and not (folder / "o.npy").exists()
