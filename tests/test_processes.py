"""Ryle's threads, in processes that fork and on machines that are busy."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from cards import environment, on_card
from conftest import BUILD, python_package

FORKING = """
import multiprocessing, numpy as np, ryle
x = np.random.default_rng(1).normal(size=(4, 1 << 17)).astype(np.float32).view(np.complex64)
def work(_):
    return ryle.correlate(ryle.channelize(x, 64)).tobytes()
first = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(work, range(2)).get(60) == [first] * 2
assert work(0) == first
"""

FORKING_WITH_A_DEVICE = f"""
import os, sys
from ctypes import *
ryle, device, name = CDLL("{BUILD}/lib/libryle.so"), c_void_p(), sys.argv[1].encode()
ryle.ryle_error.restype = c_char_p
assert not ryle.ryle_device_open(name, byref(device))
if os.fork():
    sys.exit(os.wait()[1] or ryle.ryle_stream_finish(device, None))
print(ryle.ryle_stream_finish(device, None), ryle.ryle_error(), flush=True)
print(ryle.ryle_device_open(name, byref(device)), ryle.ryle_error(), flush=True)
os._exit(0)
"""


def python(script, *arguments, **env):
    env = {key: value for key, value in os.environ.items() if "OMP_" not in key} | env
    env["PYTHONPATH"] = str(Path(python_package().__file__).parent.parent)
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def test_a_forked_child_computes_what_its_parent_did():
    assert python(FORKING, OMP_NUM_THREADS="3").returncode == 0


def test_a_forked_child_is_told_why_it_has_no_gpu(ryle):
    on_card(ryle, "t4", "devices", "--device", "cuda")
    assert python(FORKING_WITH_A_DEVICE, "cuda", **environment("t4")).stdout.count("spawn") == 2


def test_a_forked_child_is_told_why_it_has_no_opencl(opencl):
    assert python(FORKING_WITH_A_DEVICE, "opencl").stdout.count("spawn") == 2


@pytest.mark.parametrize(
    ("given", "spins"),
    [({}, 2000), ({"OMP_WAIT_POLICY": "active"}, 30 * 10**9), ({"GOMP_SPINCOUNT": "7"}, 7)],
)
def test_waiting_threads_soon_sleep_unless_the_user_chose(ryle, given, spins):
    script = (
        f"import os, ryle; os.system('printenv GOMP_SPINCOUNT'); os.system('{ryle.path} --help')"
    )
    done = python(script, OMP_DISPLAY_ENV="verbose", **given)
    if "GOMP_SPINCOUNT" not in done.stderr:
        pytest.skip("Ryle was built without GCC's OpenMP")
    assert re.findall(r"GOMP_SPINCOUNT = '(\d+)'", done.stderr) == [str(spins)] * 2
    assert done.stdout.partition("Usage")[0].strip() == given.get("GOMP_SPINCOUNT", "")
