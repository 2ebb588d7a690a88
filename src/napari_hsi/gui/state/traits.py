"""The traits of the objects in view."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.core.regions import Regions
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.masking import Masking
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.predict.model import Model
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.indices import index_name

if TYPE_CHECKING:
    from napari_hsi.traits.measuring import Traits

_SHOWN_ALREADY = ["object", "name", "area", "area_mm2", "y", "x"]


class Measuring:
    """What the table of objects adds to their numbers. It is worked out only while it is shown."""

    def __init__(self, state: ProjectState, masking: Masking) -> None:
        self._state, self._masking = state, masking
        self.measured = Derived[pd.DataFrame](state.tasks, "traits", "Measuring")
        self.indices: tuple[str, ...] | None = None
        """Names and formulas. None is NDVI, where the cube allows it."""
        self.with_model = False
        self._is_shown = False
        state.changed.connect(self._follow)
        masking.found.changed.connect(self._follow)

    @property
    def model(self) -> Model | None:
        """The model whose results are among the traits."""
        return self._state.project.model if self.with_model else None

    @property
    def table(self) -> pd.DataFrame:
        """The objects with their lab values and, once they are in, their traits."""
        if (captions := self._masking.captions) is None:
            return pd.DataFrame()
        found = self.measured.value
        if found is None or not (self.measured.is_current and self._masking.found.is_current):
            return captions.table
        hidden = _SHOWN_ALREADY + ([] if found["problem"].any() else ["problem"])
        return _beside(captions.table, found.drop(columns=hidden, errors="ignore"))

    def show(self, is_shown: bool) -> None:
        """Say whether anyone is looking at the table."""
        self._is_shown = is_shown
        self._follow()

    def set_indices(self, text: str) -> None:
        """Take names with commas between them, or formulas with semicolons."""
        parts = text.split(",") if all(map(index_name, text.split(","))) else text.split(";")
        indices = tuple(filter(None, map(str.strip, parts))) or None
        _traits(indices, None)  # refuses what is neither a name nor a formula
        self.indices = indices
        self._follow()

    def use_model(self, wanted: bool) -> None:
        """Add the model's class shares or values, or no longer."""
        self.with_model = wanted
        self._follow()

    def export(self, path: Path) -> None:
        """Save the traits as a table, or the objects as polygons that carry them."""
        from napari_hsi.traits.files import POLYGONS, check_trait_file, save_traits

        self._masking.numbers()
        opened, found = self._state.need_cube(), self._masking.found.value
        if found is None or not (regions := found.regions) or self._masking.captions is None:
            raise DataError("The mask keeps no object, so there are no traits to export.")
        check_trait_file(path)
        traits = replace(
            _traits(self.indices, self.model), outlines=path.suffix.lower() == POLYGONS
        )
        lab = self._masking.captions.table.loc[:, :"pixels"].iloc[:, :-1]
        lab = lab.drop(columns=_SHOWN_ALREADY, errors="ignore")

        def write(progress: Progress) -> None:
            table = _beside(lab, _measure(traits, opened.cube, regions, progress))
            table.insert(0, "cube", opened.entry.name, allow_duplicates=True)
            save_traits(table, path, traits)

        self._state.save_file(path, write)

    def _follow(self) -> None:
        opened, found, work = self._state.opened, self._masking.found.value, None
        if (
            self._is_shown
            and opened
            and found
            and found.regions
            and found.regions.shape == opened.shape
        ):
            work = partial(_measure, _traits(self.indices, self.model), opened.cube, found.regions)
        self.measured.follow(opened, (found, self.indices, self.model), work)


def _traits(indices: tuple[str, ...] | None, model: Model | None) -> "Traits":
    from napari_hsi.traits.measuring import Traits, named_indices

    return Traits(Recipe(), named_indices(indices), model=model)


def _measure(
    traits: "Traits", cube: xr.DataArray, objects: Regions, progress: Progress
) -> pd.DataFrame:
    return pd.DataFrame(traits.of(cube, replace(objects, fields={}), progress=progress).columns)


def _beside(given: pd.DataFrame, traits: pd.DataFrame) -> pd.DataFrame:
    renamed = given.rename(columns={name: f"{name}_" for name in given if name in traits})
    return pd.concat([renamed, traits], axis=1)
