"""GPUs that are not there: the environment in which Ryle meets the stand-in driver of stand_in/."""

import os

from conftest import BUILD, ROOT, missing

VENV = ROOT / os.environ.get("VENV", ".venv")


def environment(gpus, **more):
    """`gpus` are keys of stand_in/driver.c, as in "p100,t4"."""
    folders = [str(BUILD / "tests" / "stand-in"), os.environ.get("LD_LIBRARY_PATH", "")]
    return {"STAND_IN_GPUS": gpus, "LD_LIBRARY_PATH": ":".join(filter(None, folders)), **more}


def on_card(ryle, gpus, *arguments, env=(), **options):
    """Runs the command, and fails if the stand-in refused anything."""
    done = ryle(*arguments, env=environment(gpus, **dict(env)), **options | {"check": False})
    if "found no NVRTC" in done.stderr and "NVRTC 1" not in done.stderr:
        missing("there is no NVRTC; `scripts/setup ci` installs it, and RYLE_NVRTC names it")
    assert "stand-in:" not in done.stderr, f"{arguments}\n{done.stderr}"
    if options.get("check", True):
        assert done.returncode == options.get("status", 0), f"{arguments}\n{done.stderr}"
    return done


def oldest_nvrtc():
    for path in VENV.glob("nvrtc-oldest/nvidia/*/lib/libnvrtc.so.12"):
        return path
    return missing("there is no NVRTC 12.1; `scripts/setup ci` installs it")
