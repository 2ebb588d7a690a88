"""Checking that two cubes or tables can be fused, and what is then known of them together."""

import json
import os
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import as_cube, inputs_of, is_table, name_of
from napari_hsi.core.empty_bands import weak_bands
from napari_hsi.core.errors import DataError, WavelengthError
from napari_hsi.core.kinds import LEVELLING, LEVELLINGS, kind_of, with_kind
from napari_hsi.core.paths import expanded
from napari_hsi.core.table import as_table
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.fusion.join import Join

_OF_ONE_SENSOR = (
    *("exposure", "sensor_gain", "saturation", "usual_scale", "first_column", "inferred_unit"),
    *("weak_bands", "references", "count_scale"),
)


def matched(
    first: Any, second: Any, join_at: float | None
) -> tuple[xr.DataArray, xr.DataArray, Join]:
    """Return both, opened and in order, and where their spectra join."""
    first, second = (
        open_scan(given) if isinstance(given, str | os.PathLike) else given
        for given in (first, second)
    )
    if is_table(first) != is_table(second):
        raise DataError("Fuse two cubes or two tables, not one of each.")
    first, second = map(as_table if is_table(first) else as_cube, (first, second))
    names = name_of(first, "the first"), name_of(second, "the second")
    for data, name in zip((first, second), names, strict=True):
        if "steps" in data.attrs:
            raise DataError(f"Steps have been applied to {name}. Fuse first, then apply them.")
        if not Axis.of(data).good.any():
            raise WavelengthError(f"There is no good band in {name}.")
    if len({kind_of(first), kind_of(second)} - {None}) > 1:
        raise DataError(
            f"Cannot fuse {kind_of(first)} ({names[0]}) with {kind_of(second)} ({names[1]}). "
            "Calibrate both, or say what the values are on opening them (kind= or scale=)."
        )
    return first, second, Join.of(Axis.of(first), Axis.of(second), join_at)


def joint_attributes(
    first: xr.DataArray, second: xr.DataArray, join: Join, level: bool, others: list[Any]
) -> dict[Any, Any]:
    """Return the first's attributes, as far as they hold for both. ``others`` may be files."""
    attrs = {key: value for key, value in first.attrs.items() if key not in _OF_ONE_SENSOR}
    if kind_of(first) is None:
        attrs = with_kind(attrs, None)
    elif kind_of(first) == "counts" and "count_scale" in first.attrs:
        attrs["kind_stated"] = 1  # once interpolated, nothing else tells them from reflectance
    if join.overlap() is not None:
        attrs[LEVELLING] = LEVELLINGS[bool(level)]
    files = [expanded(f).absolute() for f in others if isinstance(f, str | os.PathLike)]
    inputs = [*inputs_of(first), *inputs_of(second), *map(str, files)]
    attrs["inputs"] = json.dumps(list(dict.fromkeys(inputs)))
    if used := [data.attrs["references"] for data in (first, second) if "references" in data.attrs]:
        attrs["references"] = "; ".join(used)
    weak = [weak_bands(data)[kept] for data, kept in zip((first, second), join.kept, strict=True)]
    if len(numbers := np.flatnonzero(np.concatenate(weak if join.first_leads else weak[::-1])) + 1):
        attrs["weak_bands"] = json.dumps(numbers.tolist())
    return attrs
