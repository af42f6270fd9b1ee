"""Raw and .npy input, and what all formats share: runs, files side by side, selections."""

import numpy as np
import pytest
from reading import assert_same
from recordings import dada, interleave, noise, npy, pack

SAMPLES = noise(1, (48, 3, 2, 4))
AXES = ["--type", "ci8", "--axes", "time,receiver=3,pol=2,channel=4"]


@pytest.mark.parametrize(
    ("axes", "shape", "order"),
    [
        ("time,channel=4,receiver=3,pol=2", (48, 3, 2, 4, 2), (0, 3, 1, 2, 4)),
        ("receiver=3,time=48,pol=2,channel=4", (48, 3, 2, 4, 2), (1, 0, 2, 3, 4)),
        ("part,channel=4,time=48,receiver=3,pol=2", (48, 3, 2, 4, 2), (4, 3, 0, 1, 2)),
        ("time,channel=4,receiver=3,pol=2,time=16", (3, 16, 3, 2, 4, 2), (0, 4, 2, 3, 1, 5)),
        (
            "channel=2,time=48,receiver=3,part,channel=2,pol=2",
            (48, 3, 2, 2, 2, 2),
            (3, 0, 1, 5, 4, 2),
        ),
    ],
)
def test_axes(read, axes, shape, order):
    parts = np.stack([SAMPLES.real, SAMPLES.imag], -1).reshape(shape)
    options = [interleave(parts.transpose(order)), "--type", "ci8", "--axes", axes]
    read.check(SAMPLES, *options)
    selection = ["--skip", "19samples", "--duration", "18samples", "--select-receivers", "1:"]
    read.check(SAMPLES[19:37, 1:, :, 2:], *options, *selection, "--select-channels", "2-3")


@pytest.mark.parametrize("axes", ["receiver=3,time", "receiver,time=48"])
def test_one_length_is_left_to_the_size(read, axes):
    samples = SAMPLES[:, :, 0, 0]
    path = read.file("x", interleave(samples.T))
    assert_same(read.samples(path, "--type", "ci8", "--axes", axes), samples)
    read.refuses(["--axes"], "-", "--type", "ci8", "--axes", axes, pipe=path.read_bytes())


@pytest.mark.parametrize("bits", [1, 2, 4, 10, 12])
@pytest.mark.parametrize("msb_first", [False, True])
def test_rows_and_selections_that_start_inside_a_byte(read, bits, msb_first):
    codes = np.random.default_rng(bits).integers(0, 2**bits, (3, 101, 5))
    options = ["--type", f"i{bits}", "--encoding", "half-offset", *["--msb-first"] * msb_first]
    options = [pack(codes, bits, msb_first), *options, "--axes", "receiver=3,time=101,channel=5"]
    levels = codes.transpose(1, 0, 2) - (2**bits - 1) / 2
    read.check(levels, *options)
    read.check(levels[7:, :, 1:4], *options, "--skip", "7samples", "--select-channels", "1:4")


def test_unsigned_bytes_do_not_wrap(read):
    expected = np.array([-127.5 + 127.5j, -0.5 + 0.5j])
    read.check(expected, bytes([0, 255, 127, 128]), "--type", "cu8")
    read.check(1j * expected.conj(), bytes([0, 255, 127, 128]), "--type", "cu8", "--imag-first")


@pytest.mark.parametrize(("header", "payload"), [(8, 96), (3, 7), (5000, 500)])
def test_offset_and_frames(read, header, payload):
    data = interleave(SAMPLES)
    frames = [b"\xff" * header + data[i : i + payload] for i in range(0, len(data), payload)]
    options = ["--offset", 11, "--frame", f"{header},{payload}"]
    read.check(SAMPLES, b"x" * 11 + b"".join(frames), *AXES, *options)


def test_a_cut_sample_is_counted(read):
    read.check(SAMPLES[:-1], interleave(SAMPLES)[:-5], *AXES, leftover_bytes=43)
    assert "43 bytes" in read.warnings


def test_a_pipe_that_ends_before_the_selection(read):
    read.refuses(["pipe ended"], "-", *AXES, "--skip", "48samples", pipe=interleave(SAMPLES))


def test_a_run_may_be_split_anywhere(read):
    data = interleave(SAMPLES)
    paths = [
        read.file(name, part)
        for name, part in zip("abc", [data[:101], b"", data[101:]], strict=True)
    ]
    assert_same(read.samples(*paths, *AXES), SAMPLES)
    paths = [read.file("a", b"head", data[:480]), read.file("b", b"head", data[480:])]
    assert_same(read.samples(*paths, *AXES, "--offset", 4), SAMPLES)


@pytest.mark.parametrize("axes", ["time,receiver=5", "receiver=5,time"])
def test_large_reads_on_several_threads(read, axes):
    samples = np.random.default_rng(8).integers(-128, 128, (300001, 5), "i1")
    path = read.file("x", b"odd", (samples if axes[0] == "t" else samples.T).tobytes())
    options = ["--type", "i8", "--axes", axes, "--offset", 3]
    assert_same(read.samples(path, *options, env={"OMP_NUM_THREADS": 8}), samples)


def test_more_than_2_to_the_32_samples(read):
    path = read.file("sparse")
    with path.open("r+b") as file:
        file.seek(2**32 + 5)
        file.write(bytes([1, 2, 3]))
    options = ["--type", "i8", "--rate", "1GHz", "--start", "2024-01-01", "--skip", "4.294967301"]
    assert_same(read.samples(path, *options), np.array([1, 2, 3]))
    assert read.info(path, *options)["start"] == "2024-01-01T00:00:04.294967301"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "dtype", ["i1", ">i2", "<i4", ">i8", "<f2", ">f4", "<f8", ">f8", "<c8", ">c16"]
)
def test_npy(read, dtype, order):
    samples = SAMPLES if "c" in dtype else SAMPLES.real
    read.check(samples, npy(np.array(samples, dtype, order=order)), format="npy", channels=4)


def test_npy_axes(read):
    read.check(SAMPLES[:, :, 0, 0], npy(SAMPLES[:, :, 0, 0]), receivers=3, channels=1)
    parts = np.stack([SAMPLES.real, SAMPLES.imag], -1).astype("i2")[:, 0, 0].transpose(1, 0, 2)
    for array in (parts, np.asfortranarray(parts)):
        read.check(SAMPLES[:, 0, 0], npy(array), "--axes", "channel,time,part", channels=4)
    read.check(np.array([-127.5, 127.5]), npy(np.array([0, 255], "u1")))


def test_npy_run_and_cut(read):
    paths = [read.file("a", npy(SAMPLES[:10])), read.file("b", npy(SAMPLES[10:])[:-1])]
    assert_same(read.samples(*paths), SAMPLES[:-1])
    read.refuses(["b:", "shape differs"], paths[0], read.file("b", npy(SAMPLES[:, :2])))


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"", [], ["empty"]),
        (b"some text", [], ["--type"]),
        (b"1", ["--type", "ci8"], ["hardly any data"]),
        (bytes(64), ["--type", "i8", "--offset", 64], ["ends before"]),
        (bytes(64), ["--type", "i8", "--axes", "time,receiver"], ["time", "receiver"]),
        (bytes(64), ["--type", "i8", "--axes", "receiver=16385"], ["16384"]),
        (bytes(64), ["--type", "i8", "--axes", "channel=4194305"], ["4194304"]),
        (bytes(64), ["--type", "i8", "--skip", "1ms"], ["--rate"]),
        (bytes(64), ["--type", "i8", "--skip", "64samples"], ["only 64"]),
        (bytes(64), ["--type", "i8", "--select-receivers", "1"], ["receiver 1"]),
        (bytes(64), ["--format", "flac"], ["flac", "vdif"]),
        (npy(np.zeros((2, 2, 3))), [], ["pol", "--axes"]),
        (npy(np.zeros((0, 2))), [], ["no data"]),
        (npy(np.array(["text"])), [], ["dtype"]),
        (npy(np.zeros(3, "i1,i1")), [], ["fields"]),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\x7f", [], ["limit"]),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_refusals(read, content, options, words):
    read.refuses(words, read.file("x", content), *options)


def test_side_by_side_files_line_up_by_their_starts(read):
    def part(name, receiver, first, end, **keys):
        payload = interleave(SAMPLES[first:end, receiver])
        return read.file(name, dada(payload, OBS_OFFSET=16 * first, **keys))

    paths = [part("a", 0, 0, 48), part("b", 1, 5, 48), part("c", 2, 3, 41)]
    assert_same(read.samples(*paths, "--side-by-side"), SAMPLES[5:41])
    assert "share" in read.warnings
    assert read.info(*paths, "--side-by-side")["start"] == "2024-03-01T12:00:00.000005"
    piped = read.samples(
        *paths[:2], "-", "--side-by-side", "--select-receivers", "1:", pipe=paths[2].read_bytes()
    )
    assert_same(piped, SAMPLES[5:41, 1:])

    runs = [part("a0", 0, 0, 9), part("a1", 0, 9, 48), part("b0", 1, 1, 20), part("b1", 1, 23, 48)]
    expected = SAMPLES[:, :2].copy()
    expected[20:23, 1] = 0
    assert_same(read.samples(*runs, "--runs", 2), expected[1:])

    read.refuses(["--side-by-side"], paths[0], paths[0])
    read.refuses(["share no time"], runs[0], runs[3], "--side-by-side")
    read.refuses(["rate"], paths[0], part("d", 1, 0, 48, TSAMP=2), "--side-by-side")


def test_selected_channels_keep_their_frequencies(read):
    path = read.file("x", dada(interleave(SAMPLES[:, 0]), BW=-4))
    info = read.info(path, "--select-channels", "3")
    assert (info["frequency"], info["channel_width"]) == (1398.5e6, -1e6)


def test_inspect_tells_levels_and_what_it_assumed(read):
    path = read.file("x", interleave(SAMPLES))
    info = read.info(path, *AXES, "--rate", "2MHz")
    assert info["assumed"] == ["channel_width", "sideband"]
    assert info["unknown"] == ["frequency", "start"]
    rms = np.sqrt(np.mean(abs(SAMPLES) ** 2, (0, 3))).ravel()
    np.testing.assert_allclose([level["rms"] for level in info["levels"]], rms)
    means = [complex(*level["mean"]) for level in info["levels"]]
    np.testing.assert_allclose(means, SAMPLES.mean((0, 3)).ravel())
    assert "upper (assumed)" in read.run("inspect", path, *AXES).stdout.decode()
