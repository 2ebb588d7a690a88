"""The trained model, as users hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from napari_hsi.core.cube import is_table
from napari_hsi.core.errors import DataError
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.table import as_table
from napari_hsi.core.typing import Array, Floats, PathLike
from napari_hsi.predict.fitted import Fitted, Scorer
from napari_hsi.predict.model_file import read_model, write_model
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import labels_of, on_table
from napari_hsi.predict.verdicts import cube_verdicts, table_verdicts
from napari_hsi.spectra.scaling import Channel


@dataclass(frozen=True, eq=False, repr=False)
class Model(Fitted, ShownInNotebooks):
    """A fitted recipe. Its methods take a cube, and are then lazy, or a table.

    They share these options:

    mask
        A (y, x) mask to use on a cube instead of the recipe's.
    batch
        With channel scaling, the day whose stored statistics apply. By default a table's own
        column says; a day that training did not see gets the pooled statistics.
    mixed_batch
        With channel scaling, scale a table's days by their own statistics. This is right only
        when each day holds the classes in about the proportions of training.
    """

    @property
    def wavelengths(self) -> Floats | None:
        """The wavelengths of the training data."""
        return self.preparation.axis.wavelengths

    @property
    def needed_wavelengths(self) -> Floats:
        """The bands that the classifier's input depends on. The mask may need others."""
        return self.preparation.axis.positions[self.preparation.spectra(0)[0]]

    def predict(
        self, data: xr.DataArray, *, mask: Any = None, batch: Any = None, mixed_batch: bool = False
    ) -> xr.DataArray:
        """Return a class map (0 is background or no data), or a label for each sample.

        A regression model gives values, and NaN where a class map has 0.
        """
        self._check_options(data, mask, batch, mixed_batch)
        if not is_table(data):
            return CubeMaps(self, data, mask=mask, batch=batch).prediction()
        method = Scorer.values if self.is_regression else Scorer.codes
        found = on_table(self, method, as_table(data), batch=batch, mixed_batch=mixed_batch)
        labels = found if self.is_regression else labels_of(self.classes, found)
        return _per_sample(data, labels, "prediction")

    def probabilities(
        self, data: xr.DataArray, *, mask: Any = None, batch: Any = None, mixed_batch: bool = False
    ) -> xr.DataArray:
        """Return probabilities as (class, y, x) or (sample, class); NaN where there is no class."""
        if self.is_regression:
            raise DataError("This model predicts a measured value, so it has no probabilities.")
        self._check_options(data, mask, batch, mixed_batch)
        if not is_table(data):
            return CubeMaps(self, data, mask=mask, batch=batch).probabilities()
        table = as_table(data)
        found = on_table(self, Scorer.probabilities, table, batch=batch, mixed_batch=mixed_batch)
        return _per_sample(data, found, "probability", **{"class": list(self.legend.names)})

    def unfamiliarity(
        self, data: xr.DataArray, *, mask: Any = None, batch: Any = None
    ) -> xr.DataArray:
        """Return how unlike the training material each spectrum is; above 1 is unfamiliar."""
        self._check_options(data, mask, batch)
        if not is_table(data):
            return CubeMaps(self, data, mask=mask, batch=batch).unfamiliarity()
        found = on_table(self, Scorer.unfamiliarity, as_table(data), batch=batch)
        return _per_sample(data, found, "unfamiliarity")

    def mask(self, cube: xr.DataArray) -> xr.DataArray | None:
        """Return the recipe's lazy mask on a cube, or None if it has none."""
        return CubeMaps(self, cube).mask

    def verdicts(
        self,
        data: xr.DataArray,
        *,
        mask: Any = None,
        batch: Any = None,
        mixed_batch: bool = False,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Compute a row for each object of a cube, or each sample of a table.

        It holds the class's name and the probabilities; of a pixel model, the shares of pixels.
        """
        self._check_options(data, mask, batch, mixed_batch)
        if is_table(data):
            return table_verdicts(self, as_table(data), batch=batch, mixed_batch=mixed_batch)
        return cube_verdicts(CubeMaps(self, data, mask=mask, batch=batch), progress=progress)

    def save(self, path: PathLike) -> Path:
        """Write the model as a zip of JSON and plain arrays."""
        return write_model(self, path)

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

    def __repr__(self) -> str:
        target = "a measured value" if self.is_regression else ", ".join(self.legend.names)
        lines = [
            f"Model of {target}",
            f"Input: {self.preparation.axis}, {self.kind or 'values of unknown kind'}",
            f"Recipe: {self.recipe.describe()}",
        ]
        return "\n".join([*lines, *self.notes])


def load_model(path: PathLike, *, trusted: Sequence[str] = ()) -> Model:
    """Open a saved model, and check that it still gives the results that it was saved with.

    ``trusted`` names the types that you trust in a model of your own scikit-learn estimator.
    """
    fitted = read_model(path, trusted)
    return Model(**{spec.name: getattr(fitted, spec.name) for spec in fields(fitted)})


def _per_sample(table: xr.DataArray, values: Array, name: str, **last: Any) -> xr.DataArray:
    coords = {key: c.variable for key, c in table.coords.items() if c.dims == ("sample",)}
    return xr.DataArray(values, coords | last, ("sample", *last), name)
