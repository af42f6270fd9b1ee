"""Times one frame of `ryle ultrasound` beside PyMUST, each on one thread and with its set-up.

    OPENBLAS_NUM_THREADS=1 python bench/ultrasound_pymust.py

The frame is RF of 7 plane waves and 128 elements, and the image has 191 x 251 pixels. Ryle's time
is that of the whole command, with its files. Both are CPU time, which other work disturbs less.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pymust  # type: ignore[import-untyped]

RYLE = Path(__file__).resolve().parent.parent / "build" / "bin" / "ryle"
ANGLES = np.radians(np.linspace(-9, 9, 7))
X, Z = np.meshgrid(np.linspace(-19e-3, 19e-3, 191), np.linspace(5e-3, 30e-3, 251))
OPTIONS = "--rate 30.4MHz --frequency 7.6MHz --pitch 0.3mm --angles -9:9:7 --f-number 1"
GRID = "--x -19mm,19mm,0.2mm --z 5mm,30mm,0.1mm"
RUNS = 5


def main() -> None:
    param = pymust.getparam("L11-5v")
    param.fs, param.fnumber = 4 * param.fc, 1
    delays = [pymust.txdelay(param.copy(), angle) for angle in ANGLES]
    x, z = np.array([[-8e-3, 0, 11e-3]]), np.array([[12e-3, 20e-3, 27e-3]])
    traces = [pymust.simus(x, z, np.ones((1, 3)), each, param.copy())[0] for each in delays]
    rf = np.stack([np.pad(each, ((0, 2048), (0, 0)))[:2048] for each in traces]).astype("f4")

    start = time.process_time()
    theirs = np.zeros(X.size, complex)
    for wave, each in zip(rf, delays, strict=True):
        iq = pymust.rf2iq(wave, param.fs, param.fc)
        theirs += pymust.dasmtx(1j * np.array(iq.shape), X, Z, each, param.copy()) @ iq.ravel(
            order="F"
        )
    their_seconds = time.process_time() - start

    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "rf.npy"), np.ascontiguousarray(rf.transpose(0, 2, 1)))
        words = f"ultrasound rf.npy {OPTIONS} {GRID} --device cpu --force -o b.npy".split()
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        before = os.times()
        for _ in range(RUNS):
            subprocess.run(
                [RYLE, *words], cwd=folder, env=one_thread, check=True, capture_output=True
            )
        seconds = (sum(os.times()[2:4]) - sum(before[2:4])) / RUNS
        ours = np.load(Path(folder, "b.npy"))[0]
    likeness = np.corrcoef(ours.ravel(order="F"), abs(theirs))[0, 1]
    print(
        f"PyMUST {their_seconds:.2f} s, Ryle {seconds:.3f} s: {their_seconds / seconds:.0f} times"
    )
    print(f"The images correlate at {likeness:.4f}")


if __name__ == "__main__":
    main()
