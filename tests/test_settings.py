"""One table of settings serves every caller, and a message names a setting as its caller does."""

import re

import numpy as np
import pytest
from conftest import BUILD


@pytest.fixture(autouse=True)
def recording(ryle):
    np.random.default_rng(1).integers(-9, 9, 1 << 14, np.int8).tofile(ryle.folder / "a.cs8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("correlate --taps 4", "--taps needs --channels"),
        ("correlate --channels 8 --taps 40", "--taps is 40"),
        ("convert --channels 8 --kurtosis 1", "--kurtosis is 1"),
        ("fold --period 1ms --taps 4", "--taps needs --filter-channels"),
        ("correlate --integrate 1s --integrate-spectra 4", "--integrate or --integrate-spectra,"),
        ("correlate --integrate 1s", "--integrate needs the sample rate"),
        ("fold --period 1ms --tile 1", "--tile needs --antennas"),
    ],
)
def test_the_command_names_options(ryle, words, message):
    assert message in ryle(*words.split(), "a.cs8", "-o", "x.npy", status=2).stderr


def test_other_text_in_backticks_stays(ryle):
    assert "`date`.cs8" in ryle("inspect", "`date`.cs8", status=1).stderr


def test_the_help_gives_defaults(ryle):
    text = re.sub(r"\s+", " ", ryle("correlate", "--help").stdout)
    assert "--taps N 1 to 32; 1 is a plain FFT (default: 16)" in text


def test_no_message_of_the_libraries_names_an_option():
    options = r"(^|[ (])--(?!vdev)[a-z]{2}"  # that one is DPDK's own
    for library in BUILD.glob("lib/libryle*.so"):
        texts = library.read_bytes().decode("latin-1").split("\0")
        sentences = [text for text in texts if text.isprintable() and text.count(" ") > 1]
        assert not [text for text in sentences if re.search(options, text)]
