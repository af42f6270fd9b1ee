"""tempo2's predictors, judged by tempo2's own library."""

import ctypes
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD
from pulsars import pulsar_environment, tool

PAR = """PSRJ J0900-3144
RAJ 09:00:43.953
DECJ -31:44:30.89
F0 641.9282
F1 -4e-15
PEPOCH 56000
DM 10.39
BINARY ELL1
PB 0.3
A1 1.5
TASC 58909.1
EPS1 0
EPS2 0
TZRMJD 56000.5
TZRFRQ 1400
TZRSITE pks
EPHEM DE421
CLK TT(TAI)
"""


class Time(ctypes.Structure):
    _fields_ = [("seconds", ctypes.c_int64), ("fraction", ctypes.c_double)]


class Long(ctypes.c_longdouble):
    """ctypes would round a plain one to a double."""

    @classmethod
    def of(cls, text):
        return cls.from_buffer_copy(np.longdouble(text).tobytes())

    def exact(self):
        return Fraction(*np.frombuffer(self, np.longdouble)[0].as_integer_ratio())


def tempo2_phase(path, mjd, megahertz):
    library = ctypes.CDLL(Path(pulsar_environment()["PSRCHIVE"]) / "lib" / "libtempo2pred.so")
    library.T2Predictor_GetPhase.restype = Long
    predictor = ctypes.create_string_buffer(64)
    library.T2Predictor_Init(predictor)
    assert library.T2Predictor_Read(predictor, bytes(path)) == 0
    turns = library.T2Predictor_GetPhase(predictor, Long.of(mjd), Long.of(str(megahertz)))
    library.T2Predictor_Destroy(predictor)
    return turns.exact()


def ryle_phase(path, mjd, megahertz):
    library = ctypes.CDLL(BUILD / "lib" / "libryle-io.so")
    polyco, time = ctypes.c_void_p(), Time()
    phase = np.array((32, 0, 0, 0), "i8,i8,f8,f8")
    assert library.ryle_polyco_read(bytes(path), ctypes.byref(polyco)) == 0
    assert library.ryle_time_parse(mjd.encode(), ctypes.byref(time)) == 0
    hertz, result = ctypes.c_double(1e6 * megahertz), ctypes.c_void_p(phase.ctypes.data)
    assert library.ryle_polyco_phase_at(polyco, time, hertz, result) == 0
    library.ryle_polyco_free(polyco)
    return int(phase["f1"]) + Fraction(float(phase["f2"]))


@pytest.fixture(scope="module")
def predictor(tmp_path_factory):
    """Three segments, with so many terms in frequency that they run over several lines."""
    folder = tmp_path_factory.mktemp("predictor")
    (folder / "psr.par").write_text(PAR)
    request = "pks 58909.48 58909.53 300 500 10 6 1800"
    tool(folder, "tempo2", "-f", "psr.par", "-pred", request, "-npsr", 1, "-nobs", 2000)
    return folder / "t2pred.dat"


def test_phases_are_those_of_tempo2s_library(predictor, tmp_path):
    saved = tmp_path / "saved.dat"
    saved.write_bytes(
        ("\ufeff# by tempo2\n" + predictor.read_text()).replace("\n", "\r\n").encode()
    )
    rng = np.random.default_rng(0)
    for day, megahertz in rng.uniform([0.48, 300], [0.53, 500], (40, 2)):
        mjd = f"{58909 + day:.11f}"
        ours = ryle_phase(predictor, mjd, megahertz)
        assert ours > 1e11 and abs(ours - tempo2_phase(predictor, mjd, megahertz)) < 1e-6
        assert ryle_phase(saved, mjd, megahertz) == ours
