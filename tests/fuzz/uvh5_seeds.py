"""Writes UVH5 files of each form as the lists of arrays that uvh5.c takes: uvh5_seeds.py FOLDER."""

import re
import struct
import sys
from pathlib import Path

BYTES, DOUBLES, FLOATS, COMPLEX, TEXT, VARIABLE_TEXT, LZF_FLOATS = range(7)  # as in uvh5.c
SOURCE = Path(__file__).with_name("uvh5.c").read_text()
NAMES = [name.split("/")[-1] for name in re.findall(r'"((?:Data|Header)/[\w/]+)"', SOURCE)]


def reals(shape, *values):
    return DOUBLES, shape, struct.pack(f"<{len(values)}d", *values)


def small(*values):
    return BYTES, (len(values),), struct.pack(f"{len(values)}b", *values)


def data(*shape):
    ones = b"\3\0\0\x80\x3f" + bytes([7 << 5, 48 - 4 - 9, 3])  # 12 floats: one, and a long copy
    return {
        "visdata": (COMPLEX, shape, b"\1\2\3"),
        "flags": (BYTES, shape, b"\0\0\1"),
        "nsamples": (LZF_FLOATS, shape, ones),
    }


PLAIN = data(2, 3, 2) | {
    "freq_array": reals((3,), 1e8, 2e8, 3e8),
    "channel_width": reals((), 1e6),
    "polarization_array": small(-5, -6),
    "uvw_array": reals((2, 3), 1, 2),
    "time_array": reals((2,), 2460000.5, 2460000.6),
    "integration_time": small(1),
    "ant_1_array": small(0, 0),
    "ant_2_array": small(1, 0),
    "antenna_numbers": small(0, 1),
    "antenna_names": (VARIABLE_TEXT, (2,), b"A"),
    **dict.fromkeys(["latitude", "longitude", "altitude"], small(50)),
}
MOVING = {f"phase_center_{key}": small(1, 0) for key in ["app_ra", "app_dec", "frame_pa"]}
WINDOWS = {
    "freq_array": reals((6,), 1e8, 2e8, 3e8),
    "polarization_array": small(0),
    "spw_array": small(0, 1),
    "flex_spw_id_array": small(0, 0, 0, 1, 1, 1),
    "flex_spw_polarization_array": small(-5, -6),
}
FORMS = [
    {"cat_type": (TEXT, (), b"sidereal"), "cat_lon": small(1), "cat_lat": small(1)},
    {"cat_type": (TEXT, (), b"ephem"), "phase_center_id_array": small(0, 1)} | MOVING,
    {"source": (TEXT, (), b'{"cat_id": 0, "cat_type": "driftscan", "cat_lon": 1}')} | MOVING,
    {"phase_type": (TEXT, (), b"phased"), "phase_center_ra": small(1)} | data(2, 1, 2, 3),
    {"phase_type": (VARIABLE_TEXT, (), b"drift")} | data(2, 6, 1) | WINDOWS,
]


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for i, form in enumerate(FORMS):
        arrays = (
            bytes([NAMES.index(name), kind, len(shape), *shape, len(pattern)]) + pattern
            for name, (kind, shape, pattern) in (PLAIN | form).items()
        )
        (folder / f"seed-{i}").write_bytes(b"".join(arrays))


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "uvh5")
