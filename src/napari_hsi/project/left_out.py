"""Samples that the user has left out. One of a cube is tied to its place, not to its number."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.table import columns_of, notes_of
from napari_hsi.core.typing import Indices
from napari_hsi.project.entries import Window


@dataclass(frozen=True)
class LeftOut:
    """One row of a table, or one object or pixel of a cube."""

    source: str
    """The id of its cube or table."""
    place: tuple[float, ...]
    """Its row in the table, or the y and x of its centre."""
    name: str
    reason: str

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "LeftOut":
        """Read one from a project's file."""
        place = tuple(map(float, stored["place"]))
        if len(place) not in (1, 2) or not np.isfinite(place).all():
            raise ValueError(f"{place} is no place of a sample")
        return cls(str(stored["source"]), place, str(stored["name"]), str(stored["reason"]))

    def in_cut(self, cube_id: str, cut_id: str, window: Window) -> "LeftOut":
        """Return it as a sample of a cut of a cube, if it lies in that window of that cube."""
        if self.source != cube_id:
            return self
        (y, x), ((top, bottom), (left, right)) = self.place, window
        is_inside = top <= y < bottom and left <= x < right
        return replace(self, source=cut_id, place=(y - top, x - left)) if is_inside else self


@dataclass(frozen=True, eq=False)
class Places:
    """Where each row of a project's training table came from."""

    sources: np.ndarray
    places: np.ndarray
    """(row, 1 or 2), as in ``LeftOut``."""
    reach: np.ndarray
    """How far a centre may move under another mask."""

    @classmethod
    def in_tables(cls, lengths: Mapping[str, int]) -> "Places":
        """Those of these tables, by id, one after another."""
        rows = np.concatenate([np.arange(count) for count in lengths.values()])
        sources = np.repeat(np.array(list(lengths)), list(lengths.values()))
        return cls(sources, rows[:, None], np.zeros(len(rows)))

    @classmethod
    def in_cubes(cls, table: xr.DataArray, ids: Mapping[str, str]) -> "Places":
        """Those of a table that was extracted from cubes with these ids, by name."""
        columns = columns_of(table)
        names, codes = np.unique(columns["cube"].astype(str), return_inverse=True)
        sources = np.array([ids.get(name, "") for name in names])[codes]
        areas = columns.get("area", np.zeros(len(table))).astype(float)
        return cls(sources, np.column_stack([columns["y"], columns["x"]]), np.sqrt(areas) / 3)

    def row_of(self, sample: LeftOut) -> int | None:
        """Return the row that lies where a sample did, if one does."""
        rows: Indices = np.flatnonzero(self.sources == sample.source)
        gaps = np.linalg.norm(self.places[rows] - sample.place, axis=1)
        near = gaps <= self.reach[rows]
        return int(rows[near][gaps[near].argmin()]) if near.any() else None

    def marked(self, table: xr.DataArray, samples: Sequence[LeftOut]) -> xr.DataArray:
        """Return the table with these samples left out, and a note on any that are gone."""
        from napari_hsi.extraction.relabelling import leave_out

        notes = notes_of(table)
        for sample in samples:
            if (row := self.row_of(sample)) is not None:
                table = leave_out(table, row, sample.reason)
            else:
                notes.append(f"You left out {sample.name}, but no sample lies there any more.")
        return table.assign_attrs(notes=json.dumps(notes))
