"""A fitted scikit-learn transformer on a cube."""

from functools import partial
from typing import Any, Protocol

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.blocks import map_spectra
from napari_hsi.core.cube import as_cube, image_like
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Floats


class Transformer(Protocol):
    """A fitted scikit-learn transformer."""

    def transform(self, X: Any) -> Any:
        """Return a row of features for each row."""


@checked
def transform(cube: xr.DataArray, transformer: Transformer) -> xr.DataArray:
    """Apply a fitted scikit-learn transformer to each pixel.

    Parameters
    ----------
    transformer
        Fitted to spectra with the cube's bands.

    Returns
    -------
    xarray.DataArray
        A lazy (component, y, x) image. Pixels with a missing value in any band are NaN.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> from sklearn.decomposition import PCA
    >>> cube.hsi.transform(PCA(2).fit(table)).shape
    (2, 48, 64)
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
    result = np.full((len(rows), width), np.nan, np.float32)
    complete = np.isfinite(rows).all(axis=1)
    if complete.any():
        result[complete] = transformer.transform(rows[complete])
    return result
