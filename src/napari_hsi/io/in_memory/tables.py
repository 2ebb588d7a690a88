"""A table from an array or a DataFrame."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, described
from napari_hsi.core.kinds import Kind, stated_kind, with_kind
from napari_hsi.core.table import DIMS, columns_of, make_table, with_label_columns
from napari_hsi.core.typing import AnyArray, Array, Wavelengths
from napari_hsi.io.tables.band_headers import band_families, find_bands
from napari_hsi.io.tables.columns import (
    free_name,
    grouped_by,
    labelled_by,
    role_columns,
    with_roles,
)
from napari_hsi.io.wavelength_lists import parse_wavelengths

_Parts = tuple[Any, Axis | None, dict[str, Array], dict[str, Any]]


@checked
def as_table(
    data: AnyArray | pd.DataFrame,
    *,
    label: str | AnyArray | None = None,
    group: str | AnyArray | None = None,
    wavelengths: Wavelengths | None = None,
    kind: Kind | None = None,
    scale: float | None = None,
) -> xr.DataArray:
    """Turn an array or a DataFrame of spectra into a table, as `open_table` does with a file.

    Parameters
    ----------
    data
        An array of shape (sample, band), or a DataFrame with a row for each sample. Its columns
        headed like 550, "550 nm" or "R_550" are the bands, and the others are kept.
    label
        The class or measured value: a column's name, or a value for each row. For several
        measured values, a list of columns' names.
    group
        What validation holds out whole, such as the plant: a column's name, or values.
    wavelengths
        Numbers in nm or micrometres, a range such as "450-850", or a text file.
    kind
        What the values are: "counts", "radiance", "reflectance" or "absorbance".
    scale
        The stored number that means 100% reflectance: 100 for per cent.

    Returns
    -------
    xarray.DataArray
        A (sample, wavelength) table whose other columns are coordinates.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> spectra = [[0.1, 0.2, 0.6], [0.2, 0.3, 0.4]]
    >>> table = hsi.as_table(spectra, wavelengths=[550, 670, 800], label=["leaf", "soil"])
    >>> table["label"].values.tolist()
    ['leaf', 'soil']
    """
    stated = stated_kind(kind, scale)
    # A list of the columns' names is several measured values, and any other a label for each row.
    headers = data.columns if isinstance(data, pd.DataFrame) else getattr(data, "coords", ())
    listed = isinstance(label, list | tuple) and all(isinstance(n, str) for n in label)
    several = list(label) if listed and label and set(label) <= set(headers) else []  # type: ignore[arg-type]
    given = {"label": several[0] if several else label, "group": group}
    names = {role: name if isinstance(name, str) else None for role, name in given.items()}
    if isinstance(data, pd.DataFrame):
        spectra, axis, columns, attrs = _from_frame(data, names, wavelengths is not None)
    elif isinstance(data, xr.DataArray) and set(data.dims) == set(DIMS):
        data = data.transpose(*DIMS)
        spectra, axis, columns, attrs = data, Axis.of(data), columns_of(data), dict(data.attrs)
    elif isinstance(data, xr.DataArray) and data.ndim == 2:
        return as_table(
            _labelled(data),
            label=label,
            group=group,
            wavelengths=wavelengths,
            kind=kind,
            scale=scale,
        )
    else:
        spectra, axis, columns, attrs = data, None, {}, {}
    values = _numbers(spectra)
    axis = axis or Axis.make(values.shape[1])
    if "steps" in attrs and (stated or wavelengths is not None):
        raise DataError(
            "The table has been through steps already, so its kind, scale and wavelengths are "
            "fixed. Give them with the unprocessed data."
        )
    if wavelengths is not None:
        axis = replace(axis, wavelengths=parse_wavelengths(wavelengths, len(axis)))
    if scale is not None:
        values = values / np.float32(scale)
    if stated is not None:
        attrs = with_kind(attrs, stated)
    roles = role_columns(columns, label=names["label"], group=names["group"], where="the table")
    for role, cells in given.items():
        if cells is not None and not isinstance(cells, str):
            roles[role] = _one_for_each_row(cells, role, len(values))
    attrs = labelled_by(attrs, label) | grouped_by(columns, names["group"], "the table")
    table = make_table(values, axis, *with_roles(columns, attrs, roles))
    return with_label_columns(table, several) if several else table


def _from_frame(frame: pd.DataFrame, roles: dict[str, Any], has_wavelengths: bool) -> _Parts:
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    header, axis = [str(name) for name in frame.columns], None
    if has_wavelengths and not band_families(header):
        others = {"label", "group", *roles.values()}
        numeric = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"]
        indices = [at for at in numeric if header[at] not in others]
    else:
        bands = find_bands(header, "the DataFrame")
        indices, axis = bands.indices, None if has_wavelengths else bands.axis("the DataFrame")
    columns: dict[str, Array] = {}
    for at in np.setdiff1d(np.arange(len(header)), indices):
        columns[free_name(header[at], columns)] = _column(frame.iloc[:, at])
    return frame.iloc[:, indices], axis, columns, {}


def _labelled(array: xr.DataArray) -> pd.DataFrame:
    """Return anyone's (sample, band) DataArray, either way round, with its bands as headers."""
    if set(array.dims) == {"y", "x"}:
        raise DataError("This is an image, not spectra. Take those from a cube with hsi.extract.")
    lists = [*(name for name, coord in array.coords.items() if coord.ndim == 1), *array.dims]
    named = [n for start in ("wave", "band") for n in lists if str(n).lower().startswith(start)]
    bands = array[named[0] if named else array.dims[1]]
    array = array.transpose(..., *bands.dims)
    unit = bands.attrs.get("units", "")
    frame = pd.DataFrame(array.values, columns=[f"{at} {unit}".strip() for at in bands.values])
    rows = {str(name): c.values for name, c in array.coords.items() if c.dims == array.dims[:1]}
    return pd.concat([pd.DataFrame(rows), frame], axis=1)


def _column(cells: pd.Series) -> Array:
    """Return numbers with NaN, or text with "", in the empty cells."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object).infer_objects()
    if cells.dtype.kind in "iuf" and cells.hasnans:
        return cells.to_numpy(float, na_value=np.nan)
    return cells.to_numpy(object, na_value="") if cells.dtype.kind == "O" else cells.to_numpy()


def _numbers(spectra: Any) -> Array:
    try:
        if isinstance(spectra, pd.DataFrame):
            spectra = spectra.to_numpy(np.float32, na_value=np.nan)
        values = np.ma.filled(np.ma.asarray(spectra).astype(np.float32, copy=False), np.nan)
    except (TypeError, ValueError):
        values = np.empty(0, np.float32)
    if values.ndim not in (1, 2) or not values.size:
        raise DataError(
            f"A table is made of numbers of shape (sample, band), not {described(spectra)}. "
            "Open a file with hsi.open_table; for an image, use hsi.as_cube."
        )
    return np.atleast_2d(values)


def _one_for_each_row(cells: Any, role: str, count: int) -> Array:
    if np.shape(np.asarray(cells, object)) != (count,):
        raise DataError(
            f"{role} is a column's name or a value for each of the {count:,} rows, "
            f"not {described(cells)}."
        )
    return _column(
        cells
        if isinstance(cells, pd.Series)
        else pd.Series(np.asarray(cells, object)).infer_objects()
    )
