"""Signal processing for antenna arrays, on NumPy, CuPy and PyTorch arrays.

Each function does one job on one array, and the class beside it serves many arrays. The work is
done where the array lies, and on a GPU it goes to the array library's current stream.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._beamformer import Beamformer, beamform
from ._correlator import Correlator, correlate
from ._dedisperser import Dedisperser, dedisperse
from ._filter import Filter, channelize
from ._flagger import Flagger, flag
from ._folder import Folder, Profiles, fold
from ._leveller import Leveller, level
from ._nudft import Nudft, nudft
from ._reader import Reader, read
from ._ultrasound import Ultrasound, ultrasound

__version__: str = _native.version()
__all__ = [
    "Beamformer",
    "Correlator",
    "Dedisperser",
    "Filter",
    "Flagger",
    "Folder",
    "Leveller",
    "Nudft",
    "Profiles",
    "Reader",
    "Ultrasound",
    "beamform",
    "channelize",
    "correlate",
    "dedisperse",
    "flag",
    "fold",
    "level",
    "nudft",
    "read",
    "ultrasound",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if TYPE_CHECKING:
    from . import plot as plot
else:

    def __getattr__(name: str) -> ModuleType:
        """ryle.plot is imported on first use, because matplotlib is optional and slow to load."""
        if name != "plot":
            raise AttributeError(f"module 'ryle' has no attribute {name!r}")
        return importlib.import_module(".plot", __name__)
