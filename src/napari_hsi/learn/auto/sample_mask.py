"""A mask for a model that has seen only the sample, and would give the background a class too."""

from dataclasses import replace

from napari_hsi.learn.dataset import Dataset
from napari_hsi.predict.model import Model


def with_sample_mask(model: Model, samples: Dataset, *, wanted: bool) -> Model:
    """Give a model the mask auto, if it has none and all labels lay within that; or advise it."""
    mask = samples.extraction.fitting_mask
    if mask is None or model.recipe.mask is not None or samples.history.steps:
        return model
    if not wanted:
        note = "The recipe has no mask, so its maps include the background. Add the mask auto."
        return replace(model, notes=(*model.notes, note))
    note = (
        "Only the sample was labelled, so auto added the mask auto. "
        "To map the background too, label some of it."
    )
    preparation = replace(model.preparation, recipe=model.recipe.replace(mask=mask))
    return replace(model, preparation=preparation, notes=(note, *model.notes))
