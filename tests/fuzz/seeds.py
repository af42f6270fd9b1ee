"""Writes small, sound recordings and tables for the fuzzers to start from: seeds.py FOLDER."""

import io
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import packets as p
import recordings as r

DATA = np.random.default_rng(1).bytes(10000)
PIPE, RUN, SIDE_BY_SIDE, RATE = 1, 2, 4, 8  # as in reader.c
XML = '<Definition RadioCenterFreq="1e8" UTCSeconds="1709294402"/>'.encode("utf-16-le")
TEXTS = [
    "bytes=16,time=0:8:big,receiver=8:2,channel=10:2:4-15",
    "name,east,north,up,delay_ns\nA,0,1.5,0,3\nB,2e1,-1,0,4 us\n",
    '\ufeffAn array\r\nReceiver;Name;X (km);Y (km);Z (km)\r\n0;"A;1";3828,7;442,4;5064,9\r\n',
    "# COFA=6.8,52.9\n# coordsys=LOC\n# x y z diam pad#\n1 2 0 12. P1 A\n3 -4 0 12. P2 B\n",
    "5109000.5 2006000.5 -3239000.5 13.5 D0 ALT-AZ\n",
    "name,lat,lon_w,alt\nA,51:34:22N,-6.8,50\n",
    "# name pol channel amplitude phase_deg\nA x 0 1 90 # a remark\nB y 1 0 0\n",
    "receiver\tpol\tdelay_s\n0\t\t1e-6\n2\ty\t-2e-6\n",
    "2016-12-31T23:59:60.5+00:00",
    "name,ra,dec_deg\nA,12:30:49.4,-0.5\nB,187.7,-00:30:00\n",
    "MJD 61203.47",
    "channel,frequency_MHz,sideband,pol\n0,3016.4,L,x\n1,3.0164 GHz,lower,y\n",
    "name,receiver,start,stop,delay_0_us,delay_1\nA,0,60000,60001,2,1e-9\n"
    "B,1,2023-02-25,2023-02-25T00:02,1,0\nB,1,2023-02-25T00:02,60002,3,0\n",
    "POLYNOMIAL ORDER: 1\nINTERVAL (SECS): 180\nTELESCOPE 0 NAME: A\nTELESCOPE 1 NAME: B\n"
    "SCAN 0 POINTING SRC:S\nSCAN 0 PHS CTR 0 SRC:S\nSCAN 0 POLY 0 MJD: 60000\n"
    "SCAN 0 POLY 0 SEC: 0\nSRC 1 ANT 0 DELAY (us): 1e4\t-0.4\nSRC 1 ANT 1 DELAY (us): 7e3\t0.1\n",
    "B0000 6-May-18 0.00 58245.0 71.0 -0.7 -6.3\n 1467.25 641.9 ao 90 3 327.0\n -3D-7 2.7-8e-5\n",
    "-18:53:49.7,47.555,1280",
    "12h30m49.4s,+12d23m28s",
    "time,channel=3,receiver,channel,part,time=4,pol",
]


def vdif(threads, numbers, **fields):
    frames = [
        r.vdif_frame(DATA[:32], 100 + n // 5, n % 5, thread, **fields)
        for n in numbers
        for thread in threads
    ]
    return [b"".join(frames[:3]), b"".join(frames[3:])]


def guppi(step, **keys):
    return [r.guppi_block(DATA[:256], PKTIDX=i, **keys) for i in (0, step)]


def mark4(tracks, frame):
    return r.mark4_frame(np.zeros((20000, tracks // 2, 2)), 2, f"4167073812{5 * frame:03}")


def mwax(**keys):
    tables = {"IDX_DELAY_TABLE": "0+8", "IDX_PACKET_MAP": "8+2"}
    shifts_and_map = b"\0\0\3\0\1\0\xfe\xff" + DATA[:2]
    return r.mwax(r.noise(1, (16, 1, 2)), 4, shifts_and_map, size=512, **tables, **keys)


def zipped():
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.sigmf-data", DATA[:64])
        archive.writestr("x.sigmf-meta", r.sigmf_meta())
    return result.getvalue()


def recordings():
    """For each format, pairs of files that make a run."""
    edv1 = (1 << 24 | 4, 0xACABFEED, 0, 0)
    captures = [{"global_index": 5}, {"sample_start": 8, "global_index": 20, "header_bytes": 4}]
    dated = [{}, {"sample_start": 8, "datetime": "2024-03-01T12:00:00.0001Z"}]
    return {
        "raw": [[DATA[:300], DATA[:300]]],
        "npy": [
            [r.npy(np.ones((9, 2), "<c16")), r.npy(np.ones((3, 2), "<c16"))],
            [r.npy(np.ones((4, 3, 2, 5), ">i2", order="F"))] * 2,
        ],
        "vdif": [
            vdif([0], range(8)),
            vdif([3, 1], [0, 2, 1, 4, 5], bits=2, log2_channels=2, legacy=1),
            vdif([0, 1], range(4), bits=4, complex=1, extension=edv1),
            vdif([0], range(8), log2_channels=2, extension=(4 << 24 | 2 << 16, 0xACABFEED, 1, 0)),
            [
                a + b
                for a, b in zip(
                    *(vdif([0, 1], range(6), station=s) for s in (b"Ef", b"Wb")), strict=True
                )
            ],
        ],
        "mark5b": [[r.mark5b_frame(DATA, 999, 86399, 0), r.mark5b_frame(DATA[:64], 0, 0, 0)]],
        "mark4": [
            [mark4(8, 0) + mark4(8, 1)[:400], mark4(8, 2)[:200]],
            [mark4(8, 0)[:200] + mark4(8, 50)[:170], mark4(8, 100)[:200]],
            [mark4(64, 0)[:1400], b""],
        ],
        "mwax": [[mwax(), mwax(OBS_OFFSET=8)]],
        "wav": [
            [
                r.wav(DATA[:64], before=r.auxi(10**8, i), after=r.wav_chunk(b"note", b"x"))
                for i in (0, 3)
            ],
            [r.wav(DATA[:60], 4, 24, before=r.wav_chunk(b"auxi", XML), rf64=True), b""],
            [r.wav(DATA[:64], 1, 32, 3, size=8), r.wav(DATA[:64], 1, 32, 3, size=0)],
        ],
        "dada": [
            [r.dada(DATA[:64], 256, FILE_SIZE=64), r.dada(DATA[:64], 256, OBS_OFFSET=96)],
            [r.dada(DATA[:512], 256, INSTRUMENT="MKBF", NPOL=1, NCHAN=1, PICOSECONDS=5), b""],
            [r.dada(DATA[:64], 256, ORDER="TFAP", NANT=2, NBIT=2, MJD_START=60370.5), b""],
        ],
        "guppi": [
            [r.guppi_block(bytes(128) + DATA[:128], PKTIDX=i, NDROP=1, PKTNCHAN=2) for i in (0, 4)],
            guppi(3, OVERLAP=4),
            guppi(32, DIRECTIO=1, NANTS=2, NBITS=4, PIPERBLK=16, SYNCTIME=1700000000, CHAN_BW=2),
            guppi(4, PKTFMT="'SIMPLE'", NPOL=2),
            guppi(2, DATATYPE="'FLOAT'", NBITS=16, NBEAM=2, PKTSTART=1),
            [bytes(512) + b"".join(guppi(4, PKTFMT="'VDIF'"))[512:], b""],
        ],
        "sigmf": [
            [r.sigmf_meta(captures, num_channels=2, trailing_bytes=2, offset=0), DATA[:200]],
            [r.sigmf_meta(dated, datatype="rf64_be", dataset="b"), DATA[:200]],
            [r.sigmf_archive(r.sigmf_meta(), DATA[:64])[:3072], b""],
            [r.sigmf_archive(r.sigmf_meta(), DATA[:64], "w:gz")] * 2,
            [zipped(), b""],
        ],
    }


def packet_streams():
    """In the order of packets.c's formats. Each has a gap and a restart."""
    ticks = [*range(6), *range(50, 68), *range(18)]
    lanes = [(tick, receiver) for tick in ticks for receiver in range(2)]

    def spead(tick, engine):
        items = {1: tick, 2: 32, 3: 16, 0x1600: 64 * tick, 0x4101: engine, 0x4103: 8}
        return p.spead(items, DATA[:16])

    shape = b"".join(length.to_bytes(7, "big") for length in (2, 4, 2, 2))
    descriptor = p.spead({}, p.spead({0x14: 0x4300}, shape, address_of=0x12))

    return [
        [p.vdif(9, tick, thread, DATA[:8]) for tick, thread in lanes],
        [descriptor, *(spead(*lane) for lane in lanes), descriptor],
        [
            struct.pack("<BHBHBBII", 3, 0x180 + board, 0, 64, 2, 1, 1 << 30, tick) + DATA[:8]
            for tick, board in lanes
        ],
        [p.custom(8 * tick, receiver, DATA[:8]) for tick, receiver in lanes],
    ]


def write_packet_seeds(folder):
    def joined(packets):
        return b"".join(struct.pack(">H", len(packet)) + packet for packet in packets)

    for name in ["packets", "capture"]:
        (folder / name).mkdir(parents=True, exist_ok=True)
    arp = struct.pack(">HHBBH16xI", 1, 0x800, 6, 4, 1, 0x0A000002)
    frames = [p.ethernet(p.ip(DATA[:8]), tags=1), p.ethernet(arp, kind=0x0806)]
    (folder / "packets" / "frames").write_bytes(b"\0" + joined(frames))
    for i, packets in enumerate(packet_streams()):
        (folder / "packets" / f"seed-{i}").write_bytes(b"\0" + joined(packets[:2]))
        (folder / "capture" / f"seed-{i}").write_bytes(bytes([i]) + joined(packets))


def sigproc():
    values = {"HEADER_START": b"", "source_name": b"\1\0\0\0x", "unknown": bytes(8)}
    values |= {k: struct.pack("<i", v) for k, v in {"nbits": 4, "nchans": 3, "nifs": 2}.items()}
    reals = {"tstart": 6e4, "tsamp": 1e-3, "fch1": 400, "foff": -1, "src_raj": 123456.7}
    values |= {k: struct.pack("<d", v) for k, v in reals.items()} | {"HEADER_END": DATA[:40]}
    return b"".join(struct.pack("<i", len(k)) + k.encode() + v for k, v in values.items())


def main(folder):
    write_packet_seeds(folder)
    for name, pairs in recordings().items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for i, (first, second) in enumerate(pairs):
            for mode in (0, PIPE, RUN, SIDE_BY_SIDE, RATE, RUN | RATE):
                choices = struct.pack("<6BH", mode, 0, 0, 0, 0, 0, len(first))
                (folder / name / f"seed-{i}-{mode}").write_bytes(choices + first + second)
    (folder / "text").mkdir(exist_ok=True)
    for i, text in enumerate(TEXTS):
        (folder / "text" / f"seed-{i}").write_bytes(text.encode())
    (folder / "text" / "sigproc").write_bytes(sigproc())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
