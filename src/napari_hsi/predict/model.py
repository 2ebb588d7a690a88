"""The trained model, as users hold it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import is_table
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import Kind
from napari_hsi.core.legend import Legend
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import as_table
from napari_hsi.core.typing import AnyArray, Array, Batch, Floats, Indices, PathLike
from napari_hsi.predict import insight, values
from napari_hsi.predict.latent import Latent
from napari_hsi.predict.matching import match_bands
from napari_hsi.predict.model_file import read_model, write_model
from napari_hsi.predict.novelty import Novelty
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.predictor import Predictor
from napari_hsi.predict.preparation import Preparation
from napari_hsi.predict.rule import DecisionRule
from napari_hsi.predict.scorer import Scorer
from napari_hsi.predict.target import Classes, Target
from napari_hsi.predict.verdicts import cube_verdicts, table_verdicts
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.history import History, describe
from napari_hsi.spectra.scaling import Channel
from napari_hsi.spectra.steps import BandPick
from napari_hsi.spectra.transform import Chain

KEPT_SCORERS = 16
"""Merging the matrices takes milliseconds, which a batch of small cubes would feel."""


@dataclass(frozen=True, eq=False, repr=False)
class Model(ShownInNotebooks):
    """A fitted recipe, as `train` and `load_model` return it.

    Its methods take a cube, and are then lazy, or a table. They apply the recipe's steps
    themselves, so give them unprocessed spectra.
    """

    preparation: Preparation
    predictor: Predictor
    novelty: Novelty
    rule: DecisionRule
    target: Target
    kind: Kind | None
    level: tuple[float, float] | None
    """The range of brightness of the unprocessed training spectra, if training saw them."""
    examples: Floats
    """A few training spectra, whose scores a model file checks on loading."""
    example_stage: int
    notes: tuple[str, ...] = ()
    """What training chose or left out."""
    latents: tuple[Latent, ...] = ()
    """The components of each measured value, of PLS-DA, or of each class of SIMCA."""
    errors: tuple[Floats, ...] = ()
    """The sizes of each measured value's held-out errors, for its intervals."""
    curves: tuple[pd.DataFrame, ...] = ()
    """For each target, the held-out score of each number of components, if that was chosen."""
    levelling: str | None = None
    """Whether two cameras that overlap were "levelled" or "not levelled" for training."""

    @property
    def recipe(self) -> Recipe:
        """The recipe as it was fitted, with nothing left to search."""
        return self.preparation.recipe

    @property
    def is_regression(self) -> bool:
        """Whether the model predicts measured values rather than a class."""
        return self.target.is_regression

    @property
    def legend(self) -> Legend:
        """The value, name and colour of each class in a map."""
        return self.target.legend

    @property
    def classes(self) -> Array:
        """The labels as they were given in training; empty for regression."""
        return self.target.classes if isinstance(self.target, Classes) else np.array([])

    @property
    def wavelengths(self) -> Floats | None:
        """The wavelengths of the training data."""
        return self.preparation.axis.wavelengths

    @property
    def needed_wavelengths(self) -> Floats:
        """The bands that the classifier's input depends on. The mask may need others."""
        return self.preparation.axis.positions[self.preparation.spectra(0)[0]]

    @checked
    def predict(
        self,
        data: xr.DataArray,
        *,
        mask: AnyArray | None = None,
        batch: Batch | None = None,
        mixed_batch: bool = False,
    ) -> xr.DataArray:
        """Predict the class, or the value, of each pixel or sample.

        Parameters
        ----------
        data
            A cube or a table.
        mask
            A (y, x) mask to use on a cube instead of the recipe's.
        batch
            With channel scaling, the day whose stored statistics apply. By default a table's own
            column says; a day that training did not see gets the pooled statistics.
        mixed_batch
            With channel scaling, scale a table's days by their own statistics. This is right only
            when each day holds the classes in about the proportions of training.

        Returns
        -------
        xarray.DataArray
            Of a table, a label for each sample. Of a cube, a class map in which 0 is background or
            no data. A regression model gives values, and NaN where a class map has 0.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> model = hsi.train("lda", table)
        >>> model.predict(cube).dims
        ('y', 'x')
        """
        self._check_options(data, mask, batch, mixed_batch)
        if not is_table(data):
            return CubeMaps(self, data, mask=mask, batch=batch).prediction()
        table = as_table(data)
        found = on_table(self, Scorer.answers, table, batch=batch, mixed_batch=mixed_batch)
        return _per_sample(data, self.target.labels(found), "prediction", **self.target.layers)

    @checked
    def probabilities(
        self,
        data: xr.DataArray,
        *,
        mask: AnyArray | None = None,
        batch: Batch | None = None,
        mixed_batch: bool = False,
    ) -> xr.DataArray:
        """Return the probability of each class.

        Parameters
        ----------
        data, mask, batch, mixed_batch
            As for `predict`.

        Returns
        -------
        xarray.DataArray
            (class, y, x) or (sample, class), with NaN where there is no class.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> model = hsi.train("lda", table)
        >>> model.probabilities(table).shape
        (160, 5)
        """
        if self.is_regression:
            raise DataError("This model predicts a measured value, so it has no probabilities.")
        self._check_options(data, mask, batch, mixed_batch)
        if not is_table(data):
            return CubeMaps(self, data, mask=mask, batch=batch).probabilities()
        table = as_table(data)
        found = on_table(self, Scorer.probabilities, table, batch=batch, mixed_batch=mixed_batch)
        return _per_sample(data, found, "probability", **{"class": list(self.legend.names)})

    @checked
    def unfamiliarity(
        self, data: xr.DataArray, *, mask: AnyArray | None = None, batch: Batch | None = None
    ) -> xr.DataArray:
        """Return how unlike the training material each spectrum is.

        Parameters
        ----------
        data, mask, batch
            As for `predict`.

        Returns
        -------
        xarray.DataArray
            A distance for each pixel or sample. Above 1 is unfamiliar.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> model = hsi.train("lda", table)
        >>> float(model.unfamiliarity(table).median()) < 1
        True
        """
        self._check_options(data, mask, batch)
        if not is_table(data):
            return CubeMaps(self, data, mask=mask, batch=batch).unfamiliarity()
        found = on_table(self, Scorer.unfamiliarity, as_table(data), batch=batch)
        return _per_sample(data, found, "unfamiliarity")

    intervals = values.intervals
    implausible = values.implausible
    for_target = values.for_target
    per_pixel = values.per_pixel
    coefficients = insight.coefficients
    vip = insight.vip
    loadings = insight.loadings
    scores = insight.component_scores
    diagnostics = insight.diagnostics

    @checked
    def mask(self, cube: xr.DataArray) -> xr.DataArray | None:
        """Apply the recipe's mask to a cube.

        Parameters
        ----------
        cube
            An unprocessed cube.

        Returns
        -------
        xarray.DataArray or None
            The lazy (y, x) mask, or None if the recipe has none.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> model = hsi.train(hsi.Recipe(mask="index", classifier="lda"), table)
        >>> model.mask(cube).dtype
        dtype('bool')
        """
        return CubeMaps(self, cube).mask

    @checked
    def verdicts(
        self,
        data: xr.DataArray,
        *,
        mask: AnyArray | None = None,
        batch: Batch | None = None,
        mixed_batch: bool = False,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Compute a row of results for each object of a cube, or each sample of a table.

        Parameters
        ----------
        data, mask, batch, mixed_batch
            As for `predict`.
        progress
            Called with (done, total, what) as the job goes on.

        Returns
        -------
        pandas.DataFrame
            The class's name and the probabilities or, of a pixel model on a cube, the share of each
            object's pixels in each class.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> model = hsi.train("lda", table)
        >>> len(model.verdicts(table))
        160
        """
        self._check_options(data, mask, batch, mixed_batch)
        if is_table(data):
            return table_verdicts(self, as_table(data), batch=batch, mixed_batch=mixed_batch)
        return cube_verdicts(CubeMaps(self, data, mask=mask, batch=batch), progress=progress)

    @checked
    def with_background(self, classes: str | int | Sequence[str | int]) -> "Model":
        """Mark classes as background: they are mapped, but left out of shares, areas and objects.

        Parameters
        ----------
        classes
            Their names or values. Any other class is then no background.

        Returns
        -------
        Model
            It predicts the same, and its file keeps the marks.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> model = hsi.train("lda", hsi.open_table("sample_data/spectra.csv", group="tray"))
        >>> model.with_background("host").legend.without_background().names
        ('dodder A', 'dodder B', 'dodder C', 'dodder D')
        """
        if not isinstance(self.target, Classes):
            raise DataError("This model predicts a measured value, so it has no class to mark.")
        legend = self.legend.with_background(classes)
        return replace(self, target=replace(self.target, legend=legend))

    @checked
    def save(self, path: PathLike) -> Path:
        """Write the model as a zip of JSON and plain arrays.

        Parameters
        ----------
        path
            The file to write, usually ending in .hsi.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> model = hsi.train("lda", table)
        >>> model.save("model.hsi").name
        'model.hsi'
        """
        return write_model(self, path)

    def stage_of(self, history: History) -> int:
        """Return how many of the model's steps the data have been through, or refuse them."""
        steps, axis = self.recipe.steps, self.preparation.axis
        if not history.steps:
            return 0
        stage = len(history.steps)
        if history.steps != steps[:stage]:
            # Cropping that was the first thing done to the data is not in their record.
            leading = next((n for n, s in enumerate(steps) if not isinstance(s, BandPick)), 0)
            axis, stage = self.preparation.axis_at(leading), stage + leading
            if history.steps != steps[leading:stage]:
                raise DataError(
                    f"The data have been through {describe(history.steps)}, but the model's steps "
                    f"are {describe(steps)}. Give it unprocessed data; it applies the steps itself."
                )
        if history.original_axis.good.sum() != axis.good.sum():
            raise DataError(
                f"The data's steps ran on {history.original_axis.good.sum()} good bands and the "
                f"model's on {axis.good.sum()}. Give it unprocessed data."
            )
        return stage

    def spectra(self, axis: Axis, stage: int) -> tuple[Indices, Chain]:
        """Return the bands of ``axis`` to read, and the transform to the bands that are scaled."""
        needed, steps = self.preparation.spectra(stage)
        matching = match_bands(self.preparation.axis_at(stage), needed, axis)
        return Chain((matching, steps)).restricted(np.arange(len(self.preparation.bands)))

    def scorer(self, axis: Axis, stage: int, scale: Floats | None) -> "Scorer":
        """Bind the model to data on ``axis``."""
        key = (axis, stage, None if scale is None else scale.tobytes())
        if (scorer := self._scorers.get(key)) is None:
            inputs, spectra = self.spectra(axis, stage)
            features, width = self.preparation.features(scale)
            used, chain = Chain((spectra, features)).restricted(np.arange(width))
            scorer = Scorer(self, inputs[used], chain)
            if len(self._scorers) < KEPT_SCORERS:
                self._scorers[key] = scorer
        return scorer

    @cached_property
    def _scorers(self) -> dict[Hashable, "Scorer"]:
        return {}

    def _check_options(
        self, data: xr.DataArray, mask: Any, batch: Any, mixed_batch: bool = False
    ) -> None:
        """Refuse an option that would have no effect."""
        if (batch is not None or mixed_batch) and not isinstance(self.recipe.scaling, Channel):
            raise DataError("This model does not scale by batch. Leave out batch and mixed_batch.")
        if is_table(data) and mask is not None:
            raise DataError("A mask is for a cube. Of a table, select the rows instead.")
        if mixed_batch and not is_table(data):
            raise DataError("mixed_batch needs a table of the whole batch, not one cube.")

    def summary(self) -> str:
        """Return what the model predicts, from what and how."""
        return (
            f"Model of {self.target.describe()}\n"
            f"Input: {self.preparation.axis}, {self.kind or 'values of unknown kind'}\n"
            f"Recipe: {self.recipe.describe()}"
        )


@checked
def load_model(path: PathLike, *, trusted: Sequence[str] = ()) -> Model:
    """Open a saved model, and check that it still gives the results that it was saved with.

    Parameters
    ----------
    path
        A file that `Model.save` wrote.
    trusted
        The types that you trust, in a model of your own scikit-learn estimator.

    Returns
    -------
    Model
        The model, ready to predict.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> model = hsi.train("lda", table)
    >>> path = model.save("model.hsi")
    >>> hsi.load_model(path).recipe == model.recipe
    True
    """
    return read_model(path, trusted, Model)


def _per_sample(table: xr.DataArray, values: Array, name: str, **last: Any) -> xr.DataArray:
    coords = {key: c.variable for key, c in table.coords.items() if c.dims == ("sample",)}
    return xr.DataArray(values, coords | last, ("sample", *last), name)
