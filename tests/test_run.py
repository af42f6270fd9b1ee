"""Observation files: several products from one pass over one input."""

import json
import re
import resource
import shlex
import signal
import subprocess

import numpy as np
import packets as p
import pytest
from conftest import judge
from voltages import write_antennas

RAW = {"type": "ci8", "axes": "time,receiver=3,pol=2", "rate": "1MHz", "frequency": "1GHz"}
TOP = "".join(f"{key}: {value}\n" for key, value in RAW.items())
FACTS = [f"--{key}={value}" for key, value in RAW.items()]


@pytest.fixture(autouse=True)
def files(ryle):
    codes = np.random.default_rng(1).integers(-20, 21, (2, 8192 * 12), np.int8)
    for name, half in zip(("a.0.bin", "a.1.bin"), codes, strict=True):
        half.tofile(ryle.folder / name)
    write_antennas(ryle.folder, np.eye(3))


def run(ryle, text, /, *options, **more):
    (ryle.folder / "night.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return ryle("run", "night.yaml", *options, **more)


def assert_same_as_alone(ryle, output, words, device="cpu"):
    ryle(*words.split(), "a.0.bin", "a.1.bin", *FACTS, "--device", device, "-o", f"alone-{output}")
    alone = np.load(ryle.folder / f"alone-{output}")
    assert np.nanstd(alone) > 0
    # A GPU's folder adds atomically, in an order that differs from run to run.
    rounding = 1e-6 if device == "cuda" and words.startswith("fold") else 0
    np.testing.assert_allclose(np.load(ryle.folder / output), alone, rtol=rounding)


def test_keys_at_the_top_hold_where_a_product_has_a_use_for_them(ryle, device):
    text = f"""input: a.*.bin\n{TOP}
antennas: antennas.csv
channels: 16
taps: 4
integrate: 2048us
products:
  - {{command: correlate, output: 0.npy}}
  - {{command: correlate, integrate-spectra: 100, taps: 2, kurtosis: 64, output: 1.npy}}
  - {{command: convert, channels: ~, output: 2.npy}}
  - &beam
    command: beamform
    az-el: [30, 60]
    output: 3.npy
  - {{<<: *beam, stokes: iquv, output: 4.npy}}
  - {{command: dedisperse, dm: 1, antennas: null, output: 5.npy}}
  - {{command: fold, period: 8ms, integrate: ~, output: 6.npy, no-png: yes}}
"""
    result = json.loads(run(ryle, text, "--device", device, "--json").stdout)
    array, bank = "--antennas antennas.csv", "--channels 16 --taps 4 --integrate 2048us"
    singles = [
        f"correlate {array} {bank}",
        f"correlate {array} --channels 16 --taps 2 --integrate-spectra 100 --kurtosis 64",
        f"convert {array}",
        f"beamform {array} {bank} --az-el 30,60",
        f"beamform {array} {bank} --az-el 30,60 --stokes iquv",
        "dedisperse --channels 16 --integrate 2048us --dm 1",
        f"fold {array} --channels 16 --period 8ms --no-png",
    ]
    for index, words in enumerate(singles):
        assert_same_as_alone(ryle, f"{index}.npy", words, device)
        product = result["products"][index]
        assert (product["command"], product["output"]) == (words.split()[0], f"{index}.npy")


CLEAN = f"""input: [a.0.bin, a.1.bin]
{TOP}channels: 8
remove-dc: true
products:
  - command: correlate
    output: x.npy
"""


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "  \r\n"),
        CLEAN.encode("utf-16"),
        f"---\n# tonight\n{CLEAN}\n---\n",
        CLEAN.replace("remove-dc: true", "--Remove_DC: Yes").replace("corr", "Corr"),
        CLEAN.replace("time,receiver=3,pol=2", "[time, receiver=3, pol=2]"),
        CLEAN.replace("time,receiver=3,pol=2", ">\n  time, receiver=3,\n  pol=2"),
        CLEAN.replace("1MHz", "'1 MHz'").replace("  - command", "    command"),
        CLEAN.replace("[a.0.bin, a.1.bin]", "\n- ~/a.0.bin\n- ./a.[1].bin"),
    ],
    ids=range(8),
)
def test_a_file_as_people_save_it(ryle, text):
    run(ryle, text, "--device", "cpu", env={"HOME": ryle.folder})
    assert_same_as_alone(ryle, "x.npy", "correlate --channels 8 --remove-dc")


def test_paths_count_from_the_files_folder(ryle):
    folder = ryle.folder / "run [1]"
    folder.mkdir()
    text = CLEAN.replace("[a.0.bin, a.1.bin]", "../a.*.bin") + "antennas: ../antennas.csv"
    (folder / "night.yaml").write_text(text)
    ryle("run", "run [1]/night.yaml")
    assert "exists already" in ryle("run", "run [1]/night.yaml", status=1).stderr
    assert ryle.json("run", "run [1]/night.yaml", "--force")["products"][0]["spectra"] > 2000
    assert {path.name for path in folder.iterdir()} == {"night.yaml", "x.npy"}


# Opening this input would fail, so these mistakes must be found before that.
SOUND = """input: udp://:0
antennas: antennas.csv
channels: 8
products:
  - command: correlate
    output: x.npy
  - {command: beamform, output: y.fil}
"""


@pytest.mark.parametrize(
    ("before", "after", "line", "cause"),
    [
        ("channels", "chanels", 3, "did you mean `channels`"),
        ("channels: 8", "channels: many", 3, '"many" is not a whole number'),
        ("channels: 8", "channels:", 3, "needs a value"),
        ("channels: 8", "channels:8", 3, "space after each colon"),
        ("channels: 8", "taps: 8", 3, "`taps` needs `channels`"),
        ("channels: 8", "channels: 8\nchannels: 9", 4, "in line 3 already"),
        ("channels: 8", "period: 1s", 3, "no option of any of the products"),
        ("channels: 8", "remove-dc: maybe", 3, "true or false"),
        ("channels: 8", "channels: 8 # 45\xb0", 3, "UTF-8"),
        ("channels: 8", "channels: 8\n---", 4, "second document"),
        ("antennas.csv", "absent.csv", 2, "absent.csv"),
        ("antennas.csv", "a.0.bin", 2, "a.0.bin"),
        ("antennas: antennas.csv", "", 7, "beams need `antennas`"),
        ("input: udp://:0", "", 2, "no `input`"),
        ("udp://:0", "b.*.bin", 1, "no file matches b.*.bin"),
        ("products", "product", 5, "only `products`"),
        ("correlate", "image", 5, "must be one of"),
        ("command: correlate", "integrate: 1s", 5, "needs one `command`"),
        ("    output: x.npy", "", 5, "needs an `output`"),
        ("    output", "\toutput", 6, "tabs"),
        ("x.npy", "x.npy\n    rate: 1MHz", 7, "move it to the top"),
        ("x.npy", "x.npy\n    command: convert", 7, "starts with a dash"),
        ("x.npy", "x.npy\n    tile: 1", 7, "no option of correlate"),
        ("x.npy", "x.vis", 6, ".uvh5"),
        ("x.npy", "x.uvh5", 5, "needs `site`"),
        ("x.npy", "night.yaml", 6, "is an input"),
        ("y.fil", "y.beam", 7, "tells no format"),
        ("beamform", "convert", 7, "y.fil cannot hold voltages"),
        ("beamform", "fold, period: 1s", 7, "y.fil cannot hold profiles"),
        ("beamform, output: y.fil", "dedisperse, dm: 1, output: y.txt", 7, "tells no format"),
        ("y.fil", "./x.npy", 7, "two outputs"),
        ("y.fil", "y.fil, az-el: 10,20", 7, "needs quotes"),
        ("y.fil", "y.fil, tile: 1, beams: antennas.csv", 7, "`beams` or `tile`, not both"),
        ("{command", "&loop {<<: *loop, command", 7, "anchors"),
    ],
)
def test_a_mistake_gives_its_line_and_cause(ryle, before, after, line, cause):
    done = run(ryle, SOUND.replace(before, after).encode("latin-1"), check=False)
    assert done.returncode in (1, 2) and done.stderr.count("\n") == 1
    assert f"night.yaml, line {line}: " in done.stderr and cause in done.stderr
    assert not list(ryle.folder.glob("[xy].*"))


@pytest.mark.parametrize(
    ("product", "line", "cause"),
    [
        ("convert\n    output: y.npy\n    taps: 40", 13, "`taps` is 40"),
        ("correlate\n    average: 3\n    output: y.npy", 12, "`average` is 3"),
        ("dedisperse\n    dm: 0\n    output: y.fil", 13, "`start`"),
    ],
)
def test_a_product_that_cannot_start_keeps_all_from_starting(ryle, product, line, cause):
    message = run(ryle, f"{CLEAN}  - command: {product}", status=2).stderr
    assert f"night.yaml, line {line}: " in message and cause in message
    assert not list(ryle.folder.glob("[xy].*"))


def test_a_product_that_fills_its_disk_does_not_end_the_others(ryle):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200000, 200000))

    text = CLEAN.replace(
        "products:", "block: 1024\nproducts:\n  - {command: convert, output: y.npy}"
    )
    done = run(ryle, text, "--device", "cpu", "--json", status=1, preexec_fn=limit)
    failed, finished = json.loads(done.stdout)["products"]
    assert "y.npy" in failed["error"] and "error" not in finished
    assert "line 10: " in done.stderr and "1 of 2 products failed" in done.stderr
    assert len(np.load(ryle.folder / "y.npy.part")) > 100 and not (ryle.folder / "y.npy").exists()
    assert_same_as_alone(ryle, "x.npy", "correlate --channels 8 --remove-dc --block 1024")


TART = {
    "type": "i1",
    "msb-first": True,
    "offset": 6176,
    "axes": "receiver=24,time=1048576",
    "rate": "16.368MHz",
    "start": "2026-06-12T11:20:40",
}


def as_words(options):
    return [f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items()]


def contents(path):
    if path.suffix != ".uvh5":
        return [np.load(path) if path.suffix == ".npy" else np.fromfile(path, np.uint8)]
    with judge("h5py").File(path) as file:
        names = ("Data/visdata", "Data/nsamples", "Header/time_array", "Header/freq_array")
        return [file[name][()] for name in names]


@pytest.mark.parametrize("live", [False, True], ids=["file", "udp"])
def test_three_products_of_the_tart_recording(ryle, shared_data, device, live):
    tart = shared_data / "tart"
    recording = [tart / "mg-tana-raw.hdf", *as_words(TART)]
    array = {"frequency": "1575.42MHz", "site": "-18.8971446,47.5551677,1280", "channels": 128}
    array |= {"antennas": str(tart / "antennas.csv"), "device": device, "block": 65536}
    gains = {"gains": str(tart / "gains.csv")}
    field = {"az-el": "55,48", "tile": 0.2, "spacing": 0.03}
    products = [
        ("correlate", "sky.uvh5", gains),
        ("beamform", "beams.npy", gains | field | {"integrate": "16ms"}),
        ("convert", "spectra.dada", {"keep": "56:72"}),
    ]
    port = p.free_port()
    source = {"input": str(recording[0])} | TART
    if live:
        source = {"input": f"udp://:{port}", "rate": TART["rate"], "metrics": "live.prom"}
        source["time-grid"] = "start"
    listed = [{"command": command, "output": name} | own for command, name, own in products]
    (ryle.folder / "night.yaml").write_text(json.dumps(source | array | {"products": listed}))
    if live:
        with p.Receiver(ryle, "run", "night.yaml") as receiver:
            sent = ryle.json("send", *recording, "--to", source["input"], "--speed", 0.05)
            result = receiver.finish(after=sent["sent"])["products"]
        assert not p.troubles(result[0])
        recording += ["--duration", f"{result[0]['input_samples']}samples"]
        assert result[0]["input_samples"] > 1000000
    else:
        result = ryle.json("run", "night.yaml")["products"]

    for command, name, own in products:
        ryle(command, *recording, *as_words(array | own), "-o", f"alone-{name}")
        pairs = zip(*(contents(ryle.folder / n) for n in (name, f"alone-{name}")), strict=True)
        for together, alone in pairs:
            # A filter that is shared may cut its blocks elsewhere, and so regroup sums of floats.
            rounding = 2e-6 * abs(alone).max() if alone.dtype == np.complex64 else 0
            np.testing.assert_allclose(together, alone, rtol=0, atol=rounding)
    peak = ryle.json("image", "sky.uvh5", "--device", device)["peaks"][0]
    assert (peak["l"], peak["m"]) == pytest.approx((0.635, 0.370), abs=0.01)  # PRN 28
    beam = result[1]["beams"][result[1]["brightest"]]
    assert (beam["l"], beam["m"]) == pytest.approx((0.635, 0.370), abs=0.02)


def test_a_uvh5_file_tells_the_command_that_makes_it(ryle):
    sky = "antennas: antennas.csv\nsite: [52, 0, 0]\nstart: 2026-01-01\n"
    run(ryle, sky + CLEAN + "  - {command: correlate, telescope: our array, output: x.uvh5}")
    with judge("h5py").File(ryle.folder / "x.uvh5") as file:
        history = file["Header/history"][()].decode()
    ryle(*shlex.split(re.search("ryle (correlate .*)", history)[1]), "-o", "again.uvh5")
    first, again = (contents(ryle.folder / name) for name in ("x.uvh5", "again.uvh5"))
    assert "'our array'" in history and all(map(np.array_equal, first, again))


def test_sigusr1_reloads_the_tables_of_every_product(ryle):
    text = f"""input: "-"\n{TOP}
antennas: antennas.csv
gains: gains.csv
beams: beams.csv
block: 2048
integrate: 2048us
roll: 2048us
device: cpu
products:
  - {{command: correlate, output: sums.npy}}
  - {{command: dedisperse, dm: 0, output: beam.npy}}
"""
    period = (ryle.folder / "a.0.bin").read_bytes()[: 2048 * 12]

    def outputs(number):
        return [ryle.folder / f"{name}.{number:06}.npy" for name in ("sums", "beam")]

    def write_tables(amplitude, elevation):
        (ryle.folder / "gains.csv").write_text(f"receiver,amplitude,phase_rad\n1,{amplitude},1\n")
        (ryle.folder / "beams.csv").write_text(f"az,el\n90,{elevation}\n")

    steady = []
    for tables in [(2, 60), (1, 90)]:
        write_tables(*tables)
        run(ryle, text, "--force", input=period * 4, text=False)
        steady.insert(0, [np.load(path) for path in outputs(1)])
    for path in ryle.folder.glob("*.npy"):
        path.unlink()
    command = [ryle.path, "run", "night.yaml"]
    with subprocess.Popen(command, cwd=ryle.folder, stdin=subprocess.PIPE) as job:
        job.stdin.write(period * 16)
        job.stdin.flush()
        p.wait_for(lambda: all(path.exists() for path in outputs(1)))
        write_tables(2, 60)
        job.send_signal(signal.SIGUSR1)
        job.stdin.write(period * 16)
    assert job.returncode == 0
    for number, expected in [(1, steady[0]), (28, steady[1])]:
        for path, values in zip(outputs(number), expected, strict=True):
            np.testing.assert_allclose(np.load(path), values, rtol=1e-5)
    assert not any(map(np.allclose, *steady))
