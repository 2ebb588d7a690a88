"""Recipes and steps as scikit-learn estimators, for pipelines, searches and cross-validation.

``X`` is a (sample, band) array, a DataFrame of bands or a table. A table brings its wavelengths,
its bad bands and its other columns, such as the groups.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import is_table
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.legend import Legend
from napari_hsi.core.settings import Settings
from napari_hsi.core.table import as_table, make_table, with_label_columns
from napari_hsi.core.typing import AnyArray, Array, Floats, Wavelengths
from napari_hsi.io.tables.band_headers import band_headers, find_bands
from napari_hsi.io.wavelength_lists import parse_wavelengths
from napari_hsi.learn.groups import regrouped
from napari_hsi.learn.training import train
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import Recipe, RecipeLike, as_recipe
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.steps import Step, bind_all, fit_steps

__all__ = ["RecipeClassifier", "RecipeRegressor", "StepTransformer"]

StepLike = Step | str | Mapping[str, Any]


class _OnSpectra(BaseEstimator):
    """Turns ``X`` into a table, on the bands that ``fit`` saw."""

    wavelengths: Wavelengths | None

    def _checks(self, X: Any) -> dict[str, Any]:
        """Return the options of ``validate_data``. A table may have NaN in its bad bands."""
        allow_nan = _is_table(X) or self.__sklearn_tags__().input_tags.allow_nan
        finite = "allow-nan" if allow_nan else True
        return {"dtype": [np.float64, np.float32], "ensure_all_finite": finite}

    def _first_table(self, X: Any, values: Floats) -> xr.DataArray:
        count = values.shape[1]
        axis = Axis.of(X) if _is_table(X) else _axis_of_headers(X) or Axis.make(count)
        if self.wavelengths is not None:
            axis = replace(axis, wavelengths=parse_wavelengths(self.wavelengths, count))
        self._axis = axis
        table = self._table(X, values)
        # Arrays that come later must count as having been through the same steps.
        self._attrs = table.attrs
        return table

    def _next_table(self, X: Any) -> xr.DataArray:
        check_is_fitted(self)
        table = self._table(X, validate_data(self, X, reset=False, **self._checks(X)))
        return table if _is_table(X) else table.assign_attrs(self._attrs)

    def _table(self, X: Any, values: Floats) -> xr.DataArray:
        if not _is_table(X):
            return make_table(values, self._axis, {})
        if self.wavelengths is not None or self._axis.wavelengths is None:
            X = X.drop_vars("wavelength", errors="ignore").assign_coords(self._axis.coords())
        return as_table(X)


class _RecipeEstimator(_OnSpectra):
    def __init__(
        self, recipe: RecipeLike = None, *, wavelengths: Wavelengths | None = None
    ) -> None:
        self.recipe = recipe
        self.wavelengths = wavelengths

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also those inside the recipe, as in ``recipe__classifier__C=10``."""
        inside = {key: params.pop(key) for key in list(params) if key.startswith("recipe__")}
        super().set_params(**params)
        if hasattr(self.recipe, "set_params"):
            return super().set_params(**inside)
        # Sorted, so that a classifier is chosen before its parameters are set.
        for key, value in sorted(inside.items()):
            self.recipe = _with_setting(as_recipe(self.recipe), key.split("__")[1:], value)
        return self

    def _train(self, table: xr.DataArray, groups: AnyArray | None, *, regression: bool) -> None:
        recipe = as_recipe(self.recipe)
        if isinstance(recipe.classifier, Auto):
            recipe = recipe.replace(classifier=replace(recipe.classifier, regression=regression))
        if recipe.classifier.is_regression != regression:
            other = "RecipeClassifier" if regression else "RecipeRegressor"
            raise RecipeError(f"For {recipe.classifier.describe()}, use {other}.")
        self.model_ = train(recipe, regrouped(table, groups))

    def _labelled(self, X: Any, y: Any, **checks: Any) -> tuple[xr.DataArray, Array]:
        values, y = validate_data(self, X, y, ensure_min_samples=2, **self._checks(X), **checks)
        table = self._first_table(X, values).copy(deep=False)
        table.attrs.pop("legend", None)
        return table, y


class RecipeClassifier(ClassifierMixin, _RecipeEstimator):
    """A recipe as a scikit-learn classifier.

    Parameters
    ----------
    recipe
        A `Recipe`, or the name of a preset or classifier; by default ``auto``. Its settings can
        be searched, as in ``{"recipe__classifier__C": [1, 10]}``.
    wavelengths
        Of the columns of ``X``, in nm. By default they are a table's own, or a DataFrame's headers.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The classes, in sorted order.
    model_ : Model
        The trained model, which can be saved and can map cubes.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> from sklearn.model_selection import GroupKFold, cross_val_predict
    >>> table = hsi.open_table("sample_data/spectra.csv")
    >>> X, y, trays = table.values, table["label"].values, table["tray"].values
    >>> recipe = hsi.Recipe(pixel_steps=["snv"], classifier="lda")
    >>> classifier = hsi.estimators.RecipeClassifier(recipe, wavelengths=table["wavelength"])
    >>> cross_val_predict(classifier, X, y, groups=trays, cv=GroupKFold(2)).shape
    (160,)
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def fit(self, X: AnyArray, y: AnyArray, groups: AnyArray | None = None) -> Self:
        """Train the recipe. Its own search and calibration hold out whole ``groups``."""
        table, labels = self._labelled(X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        names = {code: str(name) for code, name in enumerate(self.classes_, start=1)}
        table = Legend.make(names, names).attach(table.assign_coords(label=("sample", codes + 1)))
        self._train(table, groups, regression=False)
        return self

    def predict(self, X: AnyArray) -> Array:
        """Return the class of each row."""
        table = self._next_table(X)
        codes = self.model_.predict(table).values
        if len(lost := np.flatnonzero(codes < 1)):
            raise DataError(
                f"{len(lost):,} rows get no class, such as row {lost[0] + 1}: they lack values, or "
                "the recipe leaves them as unfamiliar. Drop them, or use model_.predict."
            )
        return self.classes_[codes - 1]

    def predict_proba(self, X: AnyArray) -> Floats:
        """Return the probability of each of ``classes_``; NaN for a row that lacks values."""
        table = self._next_table(X)
        probabilities = np.zeros((len(table), len(self.classes_)))
        probabilities[:, self.model_.classes - 1] = self.model_.probabilities(table).values
        return probabilities / probabilities.sum(axis=1, keepdims=True)


class RecipeRegressor(RegressorMixin, _RecipeEstimator):
    """A recipe as a scikit-learn regressor.

    Parameters
    ----------
    recipe
        A `Recipe`, or the name of a preset or regressor; by default ``auto-regression``. Its
        settings can be searched, as in ``{"recipe__classifier__n_components": [4, 8]}``.
    wavelengths
        Of the columns of ``X``, in nm. By default they are a table's own, or a DataFrame's headers.

    Attributes
    ----------
    model_ : Model
        The trained model, which can be saved and can map cubes.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv")
    >>> y = table.hsi.index("NDVI").values
    >>> hsi.estimators.RecipeRegressor("pls").fit(table, y).score(table, y) > 0.8
    True
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def fit(self, X: AnyArray, y: AnyArray, groups: AnyArray | None = None) -> Self:
        """Train the recipe. Its own search holds out whole ``groups``."""
        table, values = self._labelled(X, y, y_numeric=True, multi_output=True)
        columns = np.reshape(np.asarray(values, float), (len(table), -1)).T
        names = ["label"] if len(columns) == 1 else [f"y{n + 1}" for n in range(len(columns))]
        table = table.assign_coords({n: ("sample", c) for n, c in zip(names, columns, strict=True)})
        self._train(with_label_columns(table, names), groups, regression=True)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: AnyArray) -> Floats:
        """Return the value, or values, of each row; NaN for one that lacks values."""
        table = self._next_table(X)
        return self.model_.predict(table).values.astype(float)


class StepTransformer(TransformerMixin, _OnSpectra):
    """Preprocessing steps as a scikit-learn transformer.

    The output's columns are the good bands after the steps, in order of wavelength.

    Parameters
    ----------
    steps
        A step or a list of steps, each a settings object of ``hsi.steps``, a dict or a name.
    wavelengths
        Of the columns of ``X``, in nm. By default they are a table's own, or a DataFrame's headers.

    Attributes
    ----------
    steps_ : tuple
        The steps, with what they have learned, such as the reference of MSC.
    wavelengths_ : numpy.ndarray or None
        The wavelengths of the output.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> from sklearn.decomposition import PCA
    >>> from sklearn.pipeline import make_pipeline
    >>> table = hsi.open_table("sample_data/spectra.csv")
    >>> steps = hsi.estimators.StepTransformer([hsi.steps.SavitzkyGolay(window=7), "msc"])
    >>> make_pipeline(steps, PCA(2)).fit_transform(table).shape
    (160, 2)
    """

    def __init__(
        self, steps: StepLike | Sequence[StepLike] = (), *, wavelengths: Wavelengths | None = None
    ) -> None:
        self.steps = steps
        self.wavelengths = wavelengths

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: AnyArray, y: AnyArray | None = None) -> Self:
        """Fit the steps that learn from the data."""
        table = self._first_table(
            X, validate_data(self, X, ensure_min_features=2, **self._checks(X))
        )
        listed: Any = self.steps if isinstance(self.steps, list | tuple) else [self.steps]
        steps, targets = Recipe(pixel_steps=listed).steps, None if y is None else np.asarray(y)
        self.steps_ = fit_steps(steps, table.values, Axis.of(table), targets)
        axis = bind_all(self.steps_, Axis.of(table))[1]
        self._output_axis = axis
        self.wavelengths_ = axis[axis.good].wavelengths
        return self

    def transform(self, X: AnyArray) -> Floats:
        """Apply the steps to each row."""
        table = self._next_table(X)
        return apply_steps(table, self.steps_).values[:, self._output_axis.good]

    def get_feature_names_out(self, input_features: AnyArray | None = None) -> Array:
        """Return a header for each column of the output: its wavelength or its band's number."""
        check_is_fitted(self)
        return np.array(band_headers(self._output_axis[self._output_axis.good]), object)


def _is_table(X: Any) -> bool:
    return is_table(X) and X.dims == ("sample", "wavelength")


def _axis_of_headers(X: Any) -> Axis | None:
    if isinstance(X, pd.DataFrame):
        with suppress(DataError):
            bands = find_bands([str(name) for name in X.columns], "X")
            if len(bands.indices) == X.shape[1]:
                return bands.axis("X")
    return None


def _with_setting(settings: Any, path: list[str], value: Any) -> Any:
    """Return a copy with another value at a path such as ["pixel_steps", "0", "window"]."""
    if not path:
        return value
    name, *rest = path
    if isinstance(settings, tuple) and name.isdigit() and int(name) < len(settings):
        index = int(name)
        changed = _with_setting(settings[index], rest, value)
        return (*settings[:index], changed, *settings[index + 1 :])
    if not isinstance(settings, Settings) or name not in vars(settings):
        raise RecipeError(f"The recipe has no setting {name!r} in {settings!r:.200}.")
    return replace(settings, **{name: _with_setting(getattr(settings, name), rest, value)})
