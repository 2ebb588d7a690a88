"""A mask for a model that has seen nothing but leaves, and would call the background one too."""

from dataclasses import replace

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.learn.samples import Samples
from napari_hsi.predict.model import Model
from napari_hsi.regions.masks import IndexMask
from napari_hsi.spectra.indices import index_function

PLAINLY_LEAF = 0.5
"""The NDVI that 99% of every class must exceed."""
MASK = IndexMask("NDVI", 0.3)


def with_leaf_mask(model: Model, samples: Samples) -> Model:
    """Give a pixel model with no mask a lenient one, if each of its classes is living leaf."""
    recipe, axis = model.recipe, model.preparation.axis
    raw_pixels = "extraction" in samples.table.attrs and not samples.history.steps
    if recipe.mask is not None or not recipe.per_pixel or not raw_pixels or model.kind == "counts":
        return model
    try:
        bands, ndvi = index_function(axis, MASK.index)
    except DataError:
        return model
    if not np.isin(axis.positions[bands], model.needed_wavelengths).all():
        return model  # it must still work on a camera that has the model's bands alone
    values = pd.Series(ndvi(samples.table.values[np.ix_(samples.rows, bands)].astype(np.float32)))
    classes = np.zeros(len(samples)) if samples.is_regression else samples.targets
    if values.fillna(0).groupby(classes).quantile(0.01).min() <= PLAINLY_LEAF:
        return model
    note = (
        f"Only living leaf was labelled, so auto added the mask NDVI > {MASK.threshold}. "
        "To map other material too, label some of it."
    )
    preparation = replace(model.preparation, recipe=recipe.replace(mask=MASK))
    return replace(model, preparation=preparation, notes=(note, *model.notes))
