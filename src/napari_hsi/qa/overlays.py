"""Where a model is wrong, unsure or has changed, as images to lay over a cube."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import AnyArray, Flags, Floats, Indices
from napari_hsi.qa.areas import class_values, full_legend, image_data, value_counts
from napari_hsi.qa.painting import drawn, placed
from napari_hsi.regions.cleanup import EIGHT_WAYS

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

__all__ = [
    "cell_samples",
    "cell_spectra",
    "change_counts",
    "changed",
    "doubt",
    "doubtful_regions",
    "error_map",
    "held_out_map",
    "worst_samples",
]

DOUBTFUL = 0.5
"""Above this doubt, the likeliest class leads the next by less than half the probability."""
ERRORS = Legend((1, 2, 3), ("right", "wrong", "not scored"), ("#cfe3ff", "#e8112d", "#999999"))
"""No class starts with one of these colours."""
NO_CLASS_NAME = "(no class)"

_MEAN_SAMPLE = 20_000


@checked
def held_out_map(
    evaluation: "Evaluation",
    cube_name: str | None,
    shape: xr.DataArray | Sequence[int],
    *,
    objects: AnyArray | None = None,
) -> xr.DataArray:
    """Map what was predicted for each sample of one cube while it was held out.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.
    cube_name
        As in the table's ``cube`` column; None will do for a table of one cube.
    shape
        The cube itself, or its (height, width).
    objects
        For a table of objects, the image of their numbers. Without it each is a dot at its centre.

    Returns
    -------
    xarray.DataArray
        A (y, x) map. Pixels that were no sample are 0, or NaN for regression.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> pixels = hsi.extract("sample_data/tray_0[12].hdr", max_per_class=50)
    >>> result = hsi.evaluate("lda", pixels)
    >>> hsi.overlays.held_out_map(result, "tray_01", cube).shape
    (48, 64)
    """
    if evaluation.target.is_regression:
        return drawn(evaluation, evaluation.predicted, cube_name, shape, objects, "held out")
    legend = evaluation.legend
    values = np.array([*legend.values, 0], legend.dtype)[evaluation.predicted]
    return legend.attach(drawn(evaluation, values, cube_name, shape, objects, "held out"))


@checked
def error_map(
    evaluation: "Evaluation",
    cube_name: str | None,
    shape: xr.DataArray | Sequence[int],
    *,
    objects: AnyArray | None = None,
) -> xr.DataArray:
    """Map which held-out samples of one cube were predicted wrongly.

    Parameters
    ----------
    evaluation, cube_name, shape, objects
        As for `held_out_map`.

    Returns
    -------
    xarray.DataArray
        A (y, x) map: 1 is right, 2 wrong and 3 not scored. For regression it holds the predicted
        minus the measured value.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> pixels = hsi.extract("sample_data/tray_0[12].hdr", max_per_class=50)
    >>> result = hsi.evaluate("lda", pixels)
    >>> hsi.overlays.error_map(result, "tray_01", cube).shape
    (48, 64)
    """
    if evaluation.target.is_regression:
        errors = evaluation.predicted - evaluation.truth
        return drawn(evaluation, errors, cube_name, shape, objects, "errors")
    outcome = np.where(evaluation.scored, 1 + (evaluation.predicted != evaluation.truth), 3)
    image = drawn(evaluation, outcome.astype(np.uint8), cube_name, shape, objects, "errors")
    return ERRORS.attach(image)


@checked
def cell_samples(evaluation: "Evaluation", true: str | int, predicted: str | int) -> pd.DataFrame:
    """Return the samples of one cell of the confusion matrix, the most confident first.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.
    true, predicted
        The names of the two classes.

    Returns
    -------
    pandas.DataFrame
        Rows of ``evaluation.predictions``, so a table from `extract` gives each one's ``cube``,
        ``y`` and ``x``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> set(hsi.overlays.cell_samples(result, "host", "host")["predicted"])
    {'host'}
    """
    cell = evaluation.predictions[_in_cell(evaluation, true, predicted)]
    return cell.sort_values("probability", ascending=False, kind="stable")


@checked
def worst_samples(evaluation: "Evaluation", count: int = 20) -> pd.DataFrame:
    """Return the most confident mistakes, or for regression the largest errors.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.
    count
        The most rows to return.

    Returns
    -------
    pandas.DataFrame
        Rows of ``evaluation.predictions``, so a table from `extract` gives each one's ``cube``,
        ``y`` and ``x``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> len(hsi.overlays.worst_samples(result, 3))
    3
    """
    return evaluation.mistakes().head(count)


@dataclass(frozen=True, eq=False)
class CellSpectra:
    """Spectra of one cell of the confusion matrix. Bad bands are NaN."""

    wavelengths: Floats
    """Band numbers, where the table has no wavelengths."""
    spectra: Floats
    true_mean: Floats
    predicted_mean: Floats | None
    """None for samples that got no class."""


@checked
def cell_spectra(
    evaluation: "Evaluation", true: str | int, predicted: str | int, *, count: int = 50
) -> CellSpectra:
    """Return some spectra of one cell of the confusion matrix, and the means of its classes.

    Parameters
    ----------
    evaluation
        A result of `evaluate`.
    true, predicted
        The names of the two classes.
    count
        The most spectra to return.

    Returns
    -------
    CellSpectra
        The ``wavelengths``, the ``spectra``, the ``true_mean`` and the ``predicted_mean``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table)
    >>> hsi.overlays.cell_spectra(result, "host", "host", count=4).spectra.shape
    (4, 93)
    """
    samples, axis = evaluation.samples, Axis.of(evaluation.samples.table)

    def spectra(rows: Indices, most: int) -> Floats:
        spread = np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)
        return np.where(axis.good, samples.table.values[rows[spread]], np.nan)

    def mean(name: Any) -> Floats:
        members = samples.rows[samples.targets == _index(evaluation, name)]
        return spectra(members, _MEAN_SAMPLE).mean(axis=0)

    rows = samples.rows[evaluation.indices[_in_cell(evaluation, true, predicted)]]
    other = None if predicted == NO_CLASS_NAME else mean(predicted)
    return CellSpectra(axis.positions, spectra(rows, count), mean(true), other)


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


@checked
def changed(before: AnyArray, after: AnyArray) -> xr.DataArray:
    """Map the pixels whose class has changed, lazily.

    Parameters
    ----------
    before, after
        Two (y, x) maps of one cube. If both have a legend, classes are matched by name.

    Returns
    -------
    xarray.DataArray
        The new class wherever it differs from the old, and 0 elsewhere. Pixels that lost their
        class get the extra class "(no class)". For maps of values it is ``after - before``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> hsi.overlays.changed([[1, 1, 2]], [[1, 2, 2]]).values.tolist()
    [[0, 2, 0]]
    """
    old, new = _same_size(before, after)
    if old.dtype.kind == "f":
        return placed(after, new - old, "change")
    was, legend = Legend.of(before), _legend(after)
    lost = min(set(range(1, len(legend.values) + 2)) - set(legend.values))
    same: Any = old == new
    if was is not None and Legend.of(after) is not None and was.name_of != legend.name_of:
        value_of = dict(zip(legend.names, legend.values, strict=True))
        same = (old == 0) & (new == 0)
        for value, name in was.name_of.items():
            same = same | (old == value) & (new == value_of.get(name, -1))
    legend = Legend(
        (*legend.values, lost), (*legend.names, NO_CLASS_NAME), (*legend.colors, "#999999")
    )
    values = np.where(same, 0, np.where(new == 0, lost, new.astype(legend.dtype)))
    return legend.attach(placed(after, values.astype(legend.dtype), "change"))


@checked
def change_counts(before: AnyArray, after: AnyArray) -> pd.DataFrame:
    """Count the pixels that went from each class to each other.

    Parameters
    ----------
    before, after
        Two (y, x) maps of one cube. If both have a legend, classes are matched by name.

    Returns
    -------
    pandas.DataFrame
        The number of pixels by their class before (rows) and after (columns).

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> int(hsi.overlays.change_counts([[1, 1, 2]], [[1, 2, 2]]).loc["1", "2"])
    1
    """
    indices, names = [], []
    for image, data in zip((before, after), _same_size(before, after), strict=True):
        values = class_values(data)
        legend = full_legend(image, value_counts(values))
        lookup = np.full(max(legend.values, default=0) + 1, len(legend.values), np.int32)
        lookup[list(legend.values)] = np.arange(len(legend.values))
        indices.append(lookup[values.ravel()])
        names.append([*legend.names, NO_CLASS_NAME])
    height, width = map(len, names)
    counts = np.bincount(indices[0] * width + indices[1], minlength=height * width)
    index, columns = pd.Index(names[0], name="before"), pd.Index(names[1], name="after")
    return pd.DataFrame(counts.reshape(height, width), index, columns)


def _same_size(before: Any, after: Any) -> tuple[Any, Any]:
    old, new = image_data(before), image_data(after)
    if old.shape != new.shape:
        raise DataError(f"The maps differ in size: {old.shape} before and {new.shape} after.")
    if (old.dtype.kind == "f") != (new.dtype.kind == "f"):
        raise DataError("One map holds classes and the other values, so they cannot be compared.")
    return old, new


def _legend(class_map: Any) -> Legend:
    return Legend.of(class_map) or full_legend(class_map, value_counts(class_values(class_map)))


def _index(evaluation: "Evaluation", name: Any) -> int:
    if evaluation.target.is_regression:
        raise DataError("A regression has no confusion matrix. Use worst_samples instead.")
    names = evaluation.legend.names
    if str(name) not in names:
        raise DataError(f"There is no class {str(name)!r}. {choices(str(name), names)}")
    return names.index(str(name))


def _in_cell(evaluation: "Evaluation", true: Any, predicted: Any) -> Flags:
    row = evaluation.truth == _index(evaluation, true)
    column = -1 if predicted == NO_CLASS_NAME else _index(evaluation, predicted)
    return evaluation.scored & row & (evaluation.predicted == column)
