"""How samples are held out and scored: the options that every kind of validation takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import xarray as xr

from napari_hsi.core.settings import Settings
from napari_hsi.core.typing import AnyArray
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.groups import Groups, find_groups
from napari_hsi.learn.splits import Split, Splitter, folds_of_splitter, make_folds
from napari_hsi.predict.on_tables import batches_of
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.scaling import Channel
from napari_hsi_options import ValidationOptions

Cubes: TypeAlias = xr.DataArray | Sequence[xr.DataArray] | Mapping[str, xr.DataArray]
Folds: TypeAlias = int | Splitter
GroupLike: TypeAlias = str | AnyArray | None
"""A column's name, or a value for each row."""


@dataclass(frozen=True)
class Validation(ValidationOptions, Settings):
    """The shared options, with those that only Python can give."""

    group: str | None = None
    """The column to hold out by; by default, the largest natural groups."""
    splitter: Any = field(default=None, compare=False)
    cubes: Any = field(default=None, compare=False)
    """The cubes that the table came from, which spatial context is scored on."""

    @classmethod
    def of(
        cls, folds: Folds = ValidationOptions.folds, group: GroupLike = None, **more: Any
    ) -> Self:
        """Gather a function's arguments. The table holds any ``group`` as its column "group"."""
        more["splitter" if hasattr(folds, "split") and not isinstance(folds, str) else "folds"] = (
            folds
        )
        return cls.from_dict(more | {"group": None if group is None else "group"})

    def split(
        self, samples: Dataset, seed: int, *, buffer: int = 0, groups: Groups | None = None
    ) -> Split:
        """Return the folds. Pixels within ``buffer`` of a held-out one are not trained on."""
        groups = groups or find_groups(samples, self.group)
        if self.splitter is not None:
            return folds_of_splitter(samples, self.splitter, groups)
        return make_folds(samples, folds=self.folds, groups=groups, buffer=buffer, seed=seed)

    @staticmethod
    def idle_for(recipe: Recipe) -> list[str]:
        """Return the options that have no effect on this recipe."""
        return [] if recipe.batch_column else ["mixed_batch"]

    def notes(self, recipe: Recipe, samples: Dataset) -> list[str]:
        """Say how held-out batches were scaled, if the table names any."""
        scaling = recipe.scaling
        if not isinstance(scaling, Channel) or "" in batches_of(
            samples.table, scaling, samples.rows
        ):
            return []
        which = "its own statistics" if self.mixed_batch else "the statistics stored from training"
        return [f"Each held-out {scaling.by} was scaled with {which}."]
