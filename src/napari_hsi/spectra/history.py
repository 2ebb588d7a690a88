"""The record of steps that a cube or table has been through, so none is repeated or skipped."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.spectra.steps import BandPick, KeepBands, Step, bind_all


@dataclass(frozen=True)
class History:
    """Steps that were applied, and the axis that the first of them was applied to."""

    steps: tuple[Step, ...]
    original_axis: Axis

    @classmethod
    def of(cls, data: xr.DataArray) -> "History":
        """Read the record. Bands that were sliced away since count as a last step."""
        axis = Axis.of(data)
        if "steps" not in data.attrs:
            return cls((), axis)
        steps, original = _parsed(str(data.attrs["steps"]), str(data.attrs.get("original_axis")))
        if len(bind_all(steps, original)[1]) != len(axis):
            steps += (KeepBands(tuple(axis.positions)),)
        return cls(steps, original)

    def attrs(self) -> dict[str, str]:
        """Return the attributes that hold the record."""
        if not self.steps:
            return {}
        return {
            "steps": json.dumps([step.to_dict() for step in self.steps]),
            "original_axis": json.dumps(self.original_axis.to_dict()),
        }

    def replacing(self, attrs: dict[Any, Any]) -> dict[Any, Any]:
        """Return these attributes with this record in place of their own."""
        return {
            k: v for k, v in attrs.items() if k not in ("steps", "original_axis")
        } | self.attrs()

    def remaining(self, wanted: tuple[Step, ...]) -> tuple[Step, ...]:
        """Return the steps of a recipe that are still to do."""
        unmatched, skipped, position = list(self.steps), [], 0
        for step in wanted:
            later = range(position, len(self.steps))
            found = next((index for index in later if _same(step, self.steps[index])), None)
            if found is None:
                skipped.append(step)
                continue
            if not all(map(self._has_no_effect, skipped)):
                raise self._conflict(wanted)
            unmatched.remove(self.steps[found])
            skipped, position = [], found + 1
        repeated = {type(step) for step in unmatched if not isinstance(step, BandPick)}
        if any(type(step) in repeated for step in skipped):
            raise self._conflict(wanted)
        return tuple(skipped)

    def _has_no_effect(self, step: Step) -> bool:
        axis = self.original_axis
        return (
            isinstance(step, BandPick) and np.isin(axis.good_bands, step.indices(axis)).all().item()
        )

    def _conflict(self, wanted: tuple[Step, ...]) -> RecipeError:
        return RecipeError(
            f"The data have already been through {describe(self.steps)}, which does not lead on "
            f"to the recipe's {describe(wanted)}. Start from the unprocessed data."
        )


def describe(steps: tuple[Step, ...]) -> str:
    """Name the steps, for messages."""
    return ", ".join(step.describe() for step in steps) or "no steps"


@lru_cache(maxsize=16)
def _parsed(steps: str, axis: str) -> tuple[tuple[Step, ...], Axis]:
    try:
        return tuple(map(Step.from_dict, json.loads(steps))), Axis.from_dict(json.loads(axis))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise DataError(f"The record of applied steps is damaged: {error}") from error


def _same(wanted: Step, done: Step) -> bool:
    return wanted in (done, done.unfitted())
