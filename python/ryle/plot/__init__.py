"""Pictures of the ryle command's output files. `python -m ryle.plot` draws them from the shell.

Each function draws on `axes`, or on a new figure of pyplot's, and gives that figure.
"""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

try:
    import matplotlib.pyplot as plt
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("ryle.plot needs matplotlib: install ryle with [plot]") from error
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._data import Axis, Plane, Source, Values, mean_row
from ._npy import Npy
from ._sigproc import Sigproc

__all__ = ["image", "phases", "profile", "spectrum", "waterfall"]

_Path: TypeAlias = str | os.PathLike[str]
_MOST_LINES = 10  # the colours that matplotlib tells apart


def _open(path: _Path) -> Source:
    """Formats are told by content. h5py and astropy are needed only for their own."""
    with open(path, "rb") as file:
        start = file.read(16)
    if start.startswith(b"\x89HDF"):
        from ._uvh5 import Uvh5

        return Uvh5(Path(path))
    if start.startswith(b"SIMPLE"):
        from ._fits import open_fits

        return open_fits(Path(path))
    if start.startswith(b"\x93NUMPY"):
        return Npy(Path(path))
    if start.endswith(b"HEADER_START"):
        return Sigproc(Path(path))
    raise ValueError(
        f"{path} is not UVH5, FITS, PSRFITS, sigproc or .npy; "
        "ryle correlate --channels N makes spectra of a recording"
    )


def _begin(path: _Path, axes: Axes | None, across: str, up: str) -> tuple[Figure, Axes]:
    axes = axes or plt.figure(layout="constrained").add_subplot()
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(os.fsencode(Path(path).name).decode(errors="replace"), parse_math=False)
    axes.ticklabel_format(useOffset=False)
    return axes.figure.figure, axes


def _edges(axis: Axis) -> tuple[float, float]:
    centres = axis.values
    half = (np.diff(centres).mean() if len(centres) > 1 else axis.width) / 2
    return centres[0] - half, centres[-1] + half


def _shade(axes: Axes, plane: Plane, values: Values, label: str, **style: Any) -> None:
    across, up = _edges(plane.columns), _edges(plane.rows)
    style = {"aspect": "auto", "origin": "lower"} | style
    shown = axes.imshow(values, extent=(*across, *up), **style)
    axes.set(xlim=sorted(across), ylim=sorted(up))
    axes.figure.colorbar(shown, ax=axes, label=label)


def _decibels(powers: Values) -> Values:
    return np.asarray(10 * np.log10(np.where(powers > 0, powers, np.nan)))


def _draw_antennas(axes: Axes, plane: Plane, rows: Values, style: str) -> None:
    for name, row in zip(plane.names or [], rows, strict=True):
        if not np.isnan(row).all():
            label = " " + name.replace("$", r"\$")  # a leading underscore would hide it
            axes.plot(plane.columns.values, row, style, label=label)
    axes.legend(title="Antenna")


def spectrum(path: _Path, *, axes: Axes | None = None) -> Figure:
    """Power against frequency, averaged over time, and over the antennas if they are many."""
    plane = _open(path).spectra()
    figure, axes = _begin(path, axes, plane.columns.label, "Power (dB)")
    style = ".-" if len(plane.columns.values) <= 64 else "-"
    if 1 < len(plane.values) <= _MOST_LINES:
        _draw_antennas(axes, plane, _decibels(plane.values), style)
    else:
        axes.plot(plane.columns.values, _decibels(mean_row(plane.values)), style)
    return figure


def waterfall(path: _Path, *, axes: Axes | None = None) -> Figure:
    """Power against frequency and time."""
    plane = _open(path).powers()
    figure, axes = _begin(path, axes, plane.columns.label, plane.rows.label)
    _shade(axes, plane, _decibels(plane.values), "Power (dB)")
    return figure


def phases(path: _Path, *, reference: str | None = None, axes: Axes | None = None) -> Figure:
    """The phase by which each antenna leads the one named `reference`, by default the first.

    It is that of the first polarisation's visibility, summed over time.
    """
    plane = _open(path).visibilities(reference)
    degrees, label = np.angle(plane.values, deg=True), "Phase (degrees)"
    if len(degrees) > _MOST_LINES + 1:
        figure, axes = _begin(path, axes, plane.columns.label, plane.rows.label)
        _shade(
            axes,
            plane,
            degrees,
            label,
            cmap="twilight",
            vmin=-180,
            vmax=180,
            interpolation="nearest",
        )
        return figure
    figure, axes = _begin(path, axes, plane.columns.label, label)
    _draw_antennas(axes, plane, degrees, ".")
    axes.set(ylim=(-190, 190), yticks=range(-180, 181, 90))
    return figure


def image(path: _Path, *, axes: Axes | None = None) -> Figure:
    """The sky as seen from below, with east to the left."""
    plane = _open(path).image()
    figure, axes = _begin(path, axes, plane.columns.label, plane.rows.label)
    _shade(axes, plane, plane.values, "Brightness", aspect="equal", cmap="inferno")
    axes.invert_xaxis()
    return figure


def profile(path: _Path, *, axes: Axes | None = None) -> Figure:
    """Total intensity against pulse phase, averaged over time and channels."""
    plane = _open(path).profiles()
    figure, axes = _begin(path, axes, plane.columns.label, "Intensity")
    axes.plot(plane.columns.values, mean_row(plane.values))
    axes.set_xlim(0, 1)
    return figure
