"""Dispersed pulses made without Ryle's chirp, and the pulsar tools that judge its files."""

import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
from conftest import ROOT, missing

DISPERSION = 1e12 / 2.41e-4
START, START_MJD = "2026-03-04T05:06:07", (61103, 18367)


def delay(dm, frequency, reference):
    return DISPERSION * dm * (frequency**-2.0 - reference**-2.0)


def dispersed_pulse(length, width, centre, dm, seconds, lower=False, real=False):
    """One channel, in which a one-sample pulse reaches the centre at `seconds`.

    The phase is the group delay, integrated numerically over frequency.
    """
    offsets = (np.arange(length) - length // 2) * width / length
    middles = centre + offsets + width / length / 2
    late = seconds + delay(dm, middles, centre)
    turns = -np.concatenate([[0], np.cumsum(late[:-1] * width / length % 1)])
    spectrum = np.exp(2j * np.pi * turns)
    if lower:
        spectrum = np.roll(spectrum[::-1].conj(), 1)
    if real:
        return np.fft.irfft(np.append(spectrum, 0)).astype(np.float32)
    return np.fft.ifft(np.fft.ifftshift(spectrum)).astype(np.complex64)


def save(folder, samples, rate, frequency, lower=False):
    """Saves [time][receiver][pol][channel], and gives the arguments that read it."""
    np.save(folder / "in.npy", samples)
    sideband = "lower" if lower else "upper"
    options = f"--rate {rate!r} --frequency {frequency!r} --sideband {sideband} --start {START}"
    return ["in.npy", *options.split()]


def seconds_after_start(text):
    assert text[:17] == START[:17]
    return float(text[17:]) - float(START[17:])


def write_sigproc(path, data, **header):
    def text(word):
        return struct.pack("<i", len(word)) + word.encode()

    def value(x):
        return (
            text(x) if isinstance(x, str) else struct.pack("<i" if isinstance(x, int) else "<d", x)
        )

    pairs = b"".join(text(key) + value(x) for key, x in header.items())
    path.write_bytes(text("HEADER_START") + pairs + text("HEADER_END") + data)


def pulsar_tools(folder, script):
    """Runs Python where PSRCHIVE and sigpyproc are, and gives the script's `result`."""
    python = ROOT / Path(os.environ.get("VENV", ".venv")) / "psrchive" / "bin" / "python"
    if not python.exists():
        missing("PSRCHIVE and sigpyproc are not installed; `scripts/setup ci` installs them")
    program = f"{script}\nimport json\nprint(json.dumps(result, default=lambda x: x.tolist()))"
    done = subprocess.run(
        [python, "-I", "-c", program],
        cwd=folder,
        env=os.environ | pulsar_environment() | {"TMPDIR": str(folder)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def pulsar_environment():
    """What puts PSRCHIVE's programs and tempo2 to work."""
    prefix = (ROOT / Path(os.environ.get("VENV", ".venv")) / "psrchive").resolve()
    if not (prefix / "bin" / "tempo2").exists():
        missing("PSRCHIVE and tempo2 are not installed; `scripts/setup ci` installs them")
    return {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PSRCHIVE": str(prefix),
        "TEMPO2": str(prefix / "share" / "tempo2"),
    }


def tool(folder, *words):
    """Runs one of those programs, and gives the finished process."""
    env = os.environ | pulsar_environment() | {"TMPDIR": str(folder), "HOME": str(folder)}
    if words[0] != "tempo2":  # PSRCHIVE's tempo2 would spend seconds on room that it never uses
        short = folder / "bin" / "tempo2"
        short.parent.mkdir(exist_ok=True)
        short.write_text(f'#!/bin/sh\nexec "{env["PSRCHIVE"]}/bin/tempo2" "$@" -nobs 1000\n')
        short.chmod(0o755)
        env["PATH"] = f"{short.parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        [str(word) for word in words],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done
