"""The Indian Pines scene, which comes with the tensorly package."""

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import image_like, make_cube
from napari_hsi.core.errors import require
from napari_hsi.core.legend import Legend
from napari_hsi.core.source import ArraySource

CREDIT = (
    "Baumgardner, Biehl and Landgrebe 2015, 220 Band AVIRIS Hyperspectral Image Data Set: "
    "June 12, 1992 Indian Pine Test Site 3, doi:10.4231/R7RX991C, CC BY 3.0"
)
CLASS_NAMES = (
    *("Alfalfa", "Corn-notill", "Corn-mintill", "Corn", "Grass-pasture", "Grass-trees"),
    *("Grass-pasture-mowed", "Hay-windrowed", "Oats", "Soybean-notill", "Soybean-mintill"),
    *("Soybean-clean", "Wheat", "Woods", "Buildings-Grass-Trees-Drives", "Stone-Steel-Towers"),
)


@checked
def indian_pines() -> tuple[xr.DataArray, xr.DataArray]:
    """Return a real AVIRIS scene of farmland, and its labels: 16 surveyed classes, 0 unlabelled.

    The lazy cube has 145 x 145 pixels and 200 bands of sensor values, not reflectance. The data
    are by Baumgardner, Biehl and Landgrebe (2015), doi:10.4231/R7RX991C, under CC BY 3.0.

    Returns
    -------
    tuple of xarray.DataArray
        The lazy cube, and its (y, x) labels.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube, labels = hsi.samples.indian_pines()
    >>> cube.shape, int(labels.max())
    ((200, 145, 145), 16)
    """
    # The wavelengths are only in tensorly's code, so its data files alone would not do.
    scene = require("tensorly.datasets", extra="samples").load_indian_pines()
    classes, wavelengths = scene.ticks
    counts = np.ascontiguousarray(np.asarray(scene.tensor).transpose(2, 0, 1), np.uint16)
    attrs = {"kind": "counts", "credit": CREDIT}
    cube = make_cube(ArraySource(counts), Axis.make(len(counts), wavelengths), attrs=attrs)
    counts.flags.writeable = False
    names = dict(enumerate(CLASS_NAMES, start=1))
    labels = image_like(cube, classes.astype(np.uint8), "labels").assign_attrs(credit=CREDIT)
    return cube, Legend.make(names, names).attach(labels)
