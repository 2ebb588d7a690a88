"""Which held-out samples a model got wrong: as maps, rows and spectra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import AnyArray, Flags, Floats, Indices
from napari_hsi.predict.rule import NO_CLASS_NAME
from napari_hsi.qa.painting import drawn

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

ERRORS = Legend((1, 2, 3), ("right", "wrong", "not scored"), ("#cfe3ff", "#e8112d", "#999999"))
"""No class starts with one of these colours."""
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
        A (y, x) map. Pixels that were no sample are 0, or NaN for regression. Several measured
        values give (target, y, x).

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
