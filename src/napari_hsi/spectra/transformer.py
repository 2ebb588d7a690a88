"""A fitted scikit-learn transformer on a cube."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.blocks import map_spectra
from napari_hsi.core.cube import as_cube, image_like
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats


def transform(cube: xr.DataArray, transformer: Any) -> xr.DataArray:
    """Lazily apply a fitted transformer to each spectrum, giving (component, y, x).

    Pixels with a missing value in any band are NaN.
    """
    cube = as_cube(cube)
    expected = getattr(transformer, "n_features_in_", None)
    if expected != len(cube):
        state = "is not fitted" if expected is None else f"was fitted to {expected} bands"
        raise DataError(f"The transformer {state}; the cube has {len(cube)} bands.")
    width = transformer.transform(np.linspace(0.1, 1, len(cube), dtype=np.float32)[None]).shape[1]
    values = map_spectra(
        partial(_rows, transformer, width), cube, np.arange(len(cube)), layers=width
    )
    return image_like(cube, values, "components", component=np.arange(1, width + 1))


def _rows(transformer: Any, width: int, rows: Floats) -> Floats:
    result, complete = (
        np.full((len(rows), width), np.nan, np.float32),
        np.isfinite(rows).all(axis=1),
    )
    if complete.any():
        result[complete] = transformer.transform(rows[complete])
    return result
