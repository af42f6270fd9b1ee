"""Every format that has room for it names the version that wrote the file."""

from conftest import judge


def test_each_file_names_its_writer(ryle, tmp_path):
    version = ryle("--version").stdout.split()[1]
    array = ["--antennas", "a.csv", "--site", "52,0,0"]
    ryle(
        "simulate",
        "--receivers",
        4,
        "--duration",
        "5ms",
        "--write-antennas",
        "a.csv",
        "-o",
        "x.dada",
    )
    ryle("convert", "x.dada", "--output-format", "guppi", "-o", "x.guppi")
    ryle("correlate", "x.dada", *array, "-o", "x.uvh5")
    for name in ["x.png", "image.fits"]:
        ryle("image", "x.uvh5", "-o", name)
    ryle("beamform", "x.dada", *array, "--channels", 8, "-o", "x.fil")
    ryle("fold", "x.fil", "--period", "1ms", "--dm", 0, "--no-png", "-o", "folded.fits")

    creator, fits = f"Ryle {version}", judge("astropy.io.fits")
    assert judge("PIL.Image").open(tmp_path / "x.png").info["Software"] == creator
    for name in ["image.fits", "folded.fits"]:
        assert fits.getval(tmp_path / name, "CREATOR") == creator
    with judge("h5py").File(tmp_path / "x.uvh5") as file:
        assert creator in file["Header/history"][()].decode()
    cards = (tmp_path / "x.guppi").read_bytes().partition(b"END".ljust(80))[0]
    assert fits.Header.fromstring(cards)["CREATOR"] == creator
    with open(tmp_path / "x.dada", "rb") as file:
        assert judge("baseband.dada").DADAHeader.fromfile(file)["CREATOR"] == f"Ryle_{version}"
    text = b"rawdatafile" + len(creator).to_bytes(4, "little") + creator.encode()
    assert text in (tmp_path / "x.fil").read_bytes().partition(b"HEADER_END")[0]
