"""Opening a scan together with its partner from a second camera."""

import os
from typing import Any

import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.cube import inputs_of, name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.fingerprints import fingerprint
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike
from napari_hsi.io.cubes import open_cube
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.fusion.alignment import Alignment
from napari_hsi.spectra.fusion.cubes import fused_cube
from napari_hsi.spectra.fusion.fuse import measured
from napari_hsi.spectra.fusion.inputs import joint_attributes, matched
from napari_hsi.spectra.fusion.names import is_among, partner_of

REMEMBERED = 2000
"""The dock opens a pair again and again, and aligning it takes about a second."""
_FOR_BOTH = ("kind", "scale", "variable", "white_reflectance")
_REFERENCES = ("white", "dark", "white_region", "white_reflectance", "panels")

_measurements: dict[tuple[Any, ...], tuple[Alignment, tuple[float, float]]] = {}


@checked
def open_pair(
    path: PathLike,
    fuse_with: PathLike,
    *,
    alignment: Alignment | PathLike | None = None,
    level: bool = True,
    join_at: float | None = None,
    calibrate: bool = True,
    **options: Any,
) -> xr.DataArray:
    """Open a scan and a second camera's scan of the same name, as one fused cube.

    As ``partial(hsi.open_pair, fuse_with="swir")`` it is an ``opener`` for whole folders.

    Parameters
    ----------
    path
        A scan of the first camera.
    fuse_with
        The second camera's folder or pattern, or the one scan. Names pair if they are the same
        but for case and words such as VNIR and SWIR.
    alignment, level, join_at
        As for ``fuse``.
    calibrate
        Calibrate each scan as ``open_scan`` does.
    **options
        Those of ``open_scan``. ``kind``, ``scale``, ``variable`` and ``white_reflectance`` hold for
        both scans, and the others for the first. ``second_white`` and the like are the second's.

    Returns
    -------
    DataArray
        The lazy cube, on the first scan's grid.

    Examples
    --------
    >>> import tempfile
    >>> import napari_hsi as hsi
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     vnir = hsi.samples.simulate_tray(f"{folder}/vnir")
    ...     swir = hsi.samples.simulate_tray(f"{folder}/swir", camera="swir")
    ...     hsi.open_pair(vnir.path, f"{folder}/swir").shape
    (461, 120, 160)
    """
    first, second = open_both(path, fuse_with, calibrate=calibrate, **options)
    first, second, join = matched(first, second, join_at)
    if not join.first_leads and is_among(path, fuse_with):
        raise DataError(
            f"{name_of(first)} is itself a scan of the second camera. Name the first camera's "
            'scans alone, with their folder or a pattern such as "scans/*VNIR*".'
        )
    attrs = joint_attributes(first, second, join, level, [alignment])
    files = [*inputs_of(first), *inputs_of(second)]
    if isinstance(alignment, str | os.PathLike):
        alignment = Alignment.load(alignment)
    key = (*files, *map(fingerprint, files), repr((alignment, level, join_at, calibrate, options)))
    if (found := _measurements.get(key)) is None:
        found = measured(first, second, join, alignment, None, level)
        if len(_measurements) >= REMEMBERED:
            _measurements.clear()
        # The text of an array does not tell it from another.
        if not any(hasattr(value, "shape") for value in options.values()):
            _measurements[key] = found
    return fused_cube(first, second, join, *found, attrs)


def open_both(
    path: PathLike, fuse_with: PathLike, *, calibrate: bool = True, **options: Any
) -> tuple[xr.DataArray, xr.DataArray]:
    """Open a scan and its partner, each with its own options."""
    ours = {name: value for name, value in options.items() if not name.startswith("second_")}
    theirs = {name: value for name, value in ours.items() if name in _FOR_BOTH}
    theirs |= {name.removeprefix("second_"): options[name] for name in options.keys() - ours}

    def opened(file: PathLike, own: dict[str, Any]) -> xr.DataArray:
        if calibrate:
            return open_scan(file, **own)
        return open_cube(file, **{k: v for k, v in own.items() if k not in _REFERENCES})

    return opened(path, ours), opened(partner_of(expanded(path), fuse_with), theirs)
