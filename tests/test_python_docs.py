"""Runs the examples of docs/python.md, in order. They hold their own assertions."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

from conftest import BUILD, ROOT, gpu_expected, judge, python_package


def test_the_examples_run(tmp_path, monkeypatch):
    judge("matplotlib").use("agg")
    judge("h5py")
    folders = [str(BUILD / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    monkeypatch.setenv("PYTHONPATH", str(Path(python_package().__file__).parent.parent))
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "python.md").read_text()
    names = {}
    for language, code in re.findall(r"^```([\w ]+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "sh":
            subprocess.run(["sh", "-ec", code], check=True)
        elif language == "python" or (gpu_expected() and importlib.util.find_spec("cupy")):
            exec(code, names)
    assert (tmp_path / "phases.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "waterfall.pdf").read_bytes().startswith(b"%PDF")
