"""What a model of measured values can do besides predicting them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from napari_hsi.algorithms.intervals import check_level
from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.typing import AnyArray, Batch
from napari_hsi.predict.insight import by_target
from napari_hsi.predict.intervals import half_width, widening
from napari_hsi.predict.stacked import parts_of
from napari_hsi.predict.target import Values
from napari_hsi.recipes.classifier import members_of

if TYPE_CHECKING:
    from napari_hsi.predict.model import Model
else:
    Model = Any  # these are its methods, so it imports them


@checked
def intervals(
    model: Model,
    data: xr.DataArray,
    level: float = 0.9,
    *,
    mask: AnyArray | None = None,
    batch: Batch | None = None,
) -> tuple[xr.DataArray, xr.DataArray]:
    """Return an interval around each predicted value.

    Its width comes from the errors on held-out groups, and grows with unfamiliarity. This is
    normalised conformal prediction (Papadopoulos, Gammerman and Vovk 2008).

    Parameters
    ----------
    data
        A table or a cube.
    level
        The share of new samples whose true value is to lie within their interval.
    mask, batch
        As for ``predict``.

    Returns
    -------
    tuple of xarray.DataArray
        The low and the high ends, each shaped as the prediction is.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> low, high = hsi.train("pls", kernels).intervals(kernels, level=0.9)
    >>> bool((low < high).all())
    True
    """
    check_level(level)
    if len(model.errors) != model.target.n_outputs or not all(map(len, model.errors)):
        raise DataError(
            "This model has no intervals. They need a regression that was calibrated on "
            "held-out samples, by version 0.2 or later."
        )
    value = model.predict(data, mask=mask, batch=batch)
    widths = xr.DataArray([half_width(own, level) for own in model.errors], dims="target")
    reach = widening(model.unfamiliarity(data, mask=mask, batch=batch))
    reach = reach * by_target(model, widths.astype(np.float32))
    return (value - reach).rename("low"), (value + reach).rename("high")


@checked
def implausible(model: Model, predicted: xr.DataArray) -> xr.DataArray:
    """Mark the predicted values that lie far outside those that the model was trained on.

    Parameters
    ----------
    predicted
        What ``predict`` gave, for a table or a cube.

    Returns
    -------
    xarray.DataArray
        True past half of the training range beyond its ends, and clearly below 0 if no
        training value was.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> model = hsi.train("pls", kernels)
    >>> int(model.implausible(model.predict(kernels)).sum())
    0
    """
    if not isinstance(model.target, Values) or not isinstance(predicted, xr.DataArray):
        raise DataError("Only the values that a regression has predicted can be implausible.")
    if "wavelength" in predicted.dims:
        raise DataError("These are spectra. Give what model.predict makes of them.")
    limits = xr.DataArray(model.target.plausible_ranges, dims=("target", "end"))
    low, high = by_target(model, limits).transpose("end", ...)
    return ((predicted < low) | (predicted > high)).rename("implausible")


@checked
def for_target(model: Model, name: str) -> Model:
    """Return the model of one of several measured values.

    Parameters
    ----------
    name
        Its column's name.

    Returns
    -------
    Model
        It predicts that value alone.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> model = hsi.train("pls", kernels)
    >>> model.for_target(model.target.names[0]).predict(kernels).dims
    ('sample',)
    """
    names = model.target.names if isinstance(model.target, Values) else ()
    if name not in names:
        raise DataError(f"The model does not predict {name!r}. {choices(str(name), names)}")
    one = slice(index := names.index(name), index + 1)
    classifier = members_of(model.recipe.classifier, len(names))[index]
    return replace(
        model,
        preparation=replace(model.preparation, recipe=model.recipe.replace(classifier=classifier)),
        predictor=parts_of(model.predictor)[index],
        rule=replace(model.rule, slopes=model.rule.slopes[one], offsets=model.rule.offsets[one]),
        target=model.target.parts(np.empty((0, len(names))))[index][0],
        latents=model.latents[one],
        errors=model.errors[one],
        curves=model.curves[one],
    )


@checked
def per_pixel(model: Model) -> Model:
    """Return a model of objects' mean spectra as one that maps each pixel.

    A single pixel is noisier than a mean, so its value is less sure than the score says.

    Returns
    -------
    Model
        With the same mask, steps and coefficients.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> kernels = hsi.samples.kernel_table()
    >>> hsi.train("pls", kernels).per_pixel().recipe.per_pixel
    True
    """
    recipe = model.recipe.replace(unit="pixel")
    return replace(model, preparation=replace(model.preparation, recipe=recipe))
