"""Where a model is unsure."""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import AnyArray, Floats
from napari_hsi.qa.areas import image_data
from napari_hsi.regions.cleanup import EIGHT_WAYS

DOUBTFUL = 0.5
"""Above this doubt, the likeliest class leads the next by less than half the probability."""


@checked
def doubt(probabilities: xr.DataArray) -> xr.DataArray:
    """Return how unsure a model is of each pixel or sample.

    Parameters
    ----------
    probabilities
        As from `Model.probabilities`.

    Returns
    -------
    xarray.DataArray
        1 minus the margin between the two likeliest classes: 0 is sure, and 1 is a tie. It is lazy
        if the probabilities are.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> model = hsi.train("lda", table)
    >>> hsi.overlays.doubt(model.probabilities(cube)).dims
    ('y', 'x')
    """
    if "class" not in getattr(probabilities, "dims", ()) or probabilities.sizes["class"] < 2:
        raise DataError("Doubt needs the probabilities of two or more classes, as a model gives.")
    layers = probabilities.transpose("class", ...)
    if isinstance(layers.data, da.Array):
        meta = np.empty((0,) * (layers.ndim - 1), layers.dtype)
        values = layers.data.rechunk({0: -1}).map_blocks(doubt_of, drop_axis=0, meta=meta)
    else:
        values = doubt_of(layers.values)
    return layers.isel({"class": 0}, drop=True).copy(deep=False, data=values).rename("doubt")


def doubt_of(layers: Floats) -> Floats:
    """Return 1 less the lead of the likeliest class, given a layer for each class."""
    first, second = np.maximum(layers[0], layers[1]), np.minimum(layers[0], layers[1])
    for layer in layers[2:]:
        np.maximum(second, np.minimum(first, layer), out=second)
        np.maximum(first, layer, out=first)
    return 1 - (first - second)


@checked
def doubtful_regions(
    doubt_image: AnyArray, *, threshold: float = DOUBTFUL, min_size: int = 4, count: int = 100
) -> pd.DataFrame:
    """Find the connected regions of which a model is unsure, the greatest summed doubt first.

    Parameters
    ----------
    doubt_image
        A result of `doubt`, which is computed now. With ``threshold=1``, give
        ``model.unfamiliarity`` instead.
    threshold
        Pixels above this make up the regions.
    min_size
        The fewest pixels in a region.
    count
        The most regions to return.

    Returns
    -------
    pandas.DataFrame
        The columns are ``y`` and ``x`` of a region's worst pixel, ``pixels``, the mean ``doubt``,
        and a box of ``top``, ``bottom``, ``left`` and ``right`` to slice with.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_hsi as hsi
    >>> doubt = np.zeros((20, 20))
    >>> doubt[5:8, 10:13] = 0.9
    >>> hsi.overlays.doubtful_regions(doubt)["pixels"].tolist()
    [9]
    """
    from scipy import ndimage

    values = compute(image_data(doubt_image))
    above = values > threshold
    regions = ndimage.label(above, EIGHT_WAYS)[0]
    owner = regions[above] - 1
    pixels, totals = np.bincount(owner), np.bincount(owner, values[above])
    order = np.argsort(-totals, kind="stable")
    boxes, rows = ndimage.find_objects(regions), []
    for region in order[pixels[order] >= min_size][:count]:
        down, across = box = boxes[region]
        inside = np.where(regions[box] == region + 1, values[box], -np.inf)
        y, x = np.unravel_index(inside.argmax(), inside.shape)
        worst = (down.start + y, across.start + x, pixels[region], totals[region] / pixels[region])
        rows.append((*worst, down.start, down.stop, across.start, across.stop))
    columns = ["y", "x", "pixels", "doubt", "top", "bottom", "left", "right"]
    return pd.DataFrame(rows, columns=columns)
