"""Which row of a lab sheet is about each object of each cube."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.table import is_missing
from napari_hsi.core.typing import Array, Indices
from napari_hsi.core.wording import counted
from napari_hsi.io.tables.cells import spelling, text_array
from napari_hsi.io.tables.name_matching import (
    RepeatedRowError,
    distinct_names,
    loosest_keys,
    match_names,
    matching_column,
)

_OBJECT_COLUMN = re.compile(r"object[_.-]?(?:number|no\.?|nr\.?|id|#)?")
_CUBE_COLUMN = re.compile(r"(?:cube|file|image|scan|tray)[_.-]?(?:name|id|no|path)?")
_COUNT_REMEDY = (
    "Look at the numbers on the Objects page or in the report of classify. Then mend the mask, "
    "or give every object a row, with empty cells where nothing was measured."
)


class ObjectCountError(DataError):
    """A lab sheet does not list the objects that a scan has. The argument says how."""

    def __str__(self) -> str:
        return f"{self.args[0]} {_COUNT_REMEDY}"


@dataclass(frozen=True, eq=False)
class ObjectRows:
    """A lab sheet with a row for each numbered object, or for each named region."""

    keys: Array
    """The number, or the name, in each row."""
    by_name: bool
    columns: dict[str, Array]
    """All but those of the keys and of the cubes' names."""
    of_cube: dict[str, Indices]
    """The rows of each cube that the sheet has."""
    only_in_sheet: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for cube, rows in self.of_cube.items():
            if (repeated := pd.Index(self.keys[rows]).duplicated()).any():
                raise RepeatedRowError(
                    f"The sheet has more than one row for {'region' if self.by_name else 'object'} "
                    f"{some_of(distinct_names(self.keys[rows][repeated]))} of "
                    f"{cube or 'the cube'}. Keep one row for each."
                )

    @classmethod
    def of(
        cls,
        sheet: Mapping[str, Array],
        cubes: Sequence[str],
        *,
        column: str | None = None,
        regions: Array | None = None,
    ) -> "ObjectRows | None":
        """Sort a sheet's rows by cube; None if they are not about objects, or these ``regions``.

        ``column`` is the one that names the cubes.
        """
        key = None if regions is None else _region_column(sheet, cubes, regions)
        by_name = key is not None
        if (key := key or _object_column(sheet)) is None:
            return None
        keys = sheet[key] if by_name else _whole_numbers(sheet[key], key)
        others = {name: values for name, values in sheet.items() if name != key}
        if (column := _cube_column(others, cubes, column)) is None:
            # Regions are the same in every cube, but numbers are not.
            if any(cubes) and (named := [n for n in others if _CUBE_COLUMN.fullmatch(spelling(n))]):
                raise _no_cube_error(cubes, f"its column {named[0]!r} has", others[named[0]])
            if len(cubes) > 1 and not by_name:
                raise _no_cube_error(cubes, "its columns are", np.array(list(sheet)))
            return cls(keys, by_name, others, dict.fromkeys(cubes, np.arange(len(keys))))
        names = others.pop(column)
        if (blank := is_missing(names)).any():
            raise DataError(
                f"A row of the sheet for object {keys[blank][0]} has no name in the column "
                f"{column!r}. Fill it in on every row."
            )
        of_cube, unused = _rows_by_cube(names, cubes, column)
        return cls(keys, by_name, others, of_cube, unused)

    @cached_property
    def cube_columns(self) -> list[str]:
        """The columns that never change within a cube, such as its day."""
        if all(len(rows) == 1 for rows in self.of_cube.values()):
            return []
        codes = {name: pd.factorize(values)[0] for name, values in self.columns.items()}
        return [
            name
            for name, own in codes.items()
            if all((own[rows] == own[rows[0]]).all() for rows in self.of_cube.values())
        ]

    @property
    def object_columns(self) -> dict[str, Array]:
        """The other columns."""
        return {name: v for name, v in self.columns.items() if name not in self.cube_columns}

    def cube_sheet(self) -> pd.DataFrame:
        """Return the ``cube_columns`` as a sheet with a row for each cube."""
        firsts = [rows[0] for rows in self.of_cube.values()]
        cells = {name: self.columns[name][firsts] for name in self.cube_columns}
        return pd.DataFrame(cells | {"cube": list(self.of_cube)})

    def rows_of_table(
        self, columns: Mapping[str, Array], found: Mapping[str, Indices] | None = None
    ) -> Indices:
        """Return the row for each ``cube``, ``object`` and ``name`` of a table, or -1.

        ``found`` has the numbers of all of each cube's objects, if the table lacks some.
        """
        numbers = np.nan_to_num(_numbers(columns["object"])).astype(int)
        indices, problems = np.full(len(numbers), -1), []
        for cube, rows in pd.Series(numbers).groupby(columns["cube"], sort=False).indices.items():
            if len(rows := rows[numbers[rows] != 0]):  # 0 stands for a cube that failed
                names = columns["name"][rows] if "name" in columns else None
                try:
                    indices[rows] = self.rows(cube, numbers[rows], names, (found or {}).get(cube))
                except ObjectCountError as error:
                    problems.append(error)
        if problems:
            raise count_error(problems)
        return indices

    def rows(
        self, cube: str, numbers: Indices, names: Array | None = None, found: Indices | None = None
    ) -> Indices:
        """Return the row of each of these objects, or -1. By default the cube has no others."""
        if (own := self.of_cube.get(cube)) is None:
            return np.full(len(numbers), -1)
        listed = self.keys[own]
        if self.by_name:
            rows = match_names(numbers if names is None else names, listed)[0]
        else:
            _check_same_objects(
                cube or "the cube", listed, np.unique(numbers if found is None else found)
            )
            rows = pd.Index(listed).get_indexer(pd.Index(numbers))
        return np.where(rows < 0, -1, own[rows])


def count_error(problems: Sequence[ObjectCountError]) -> ObjectCountError:
    """Return the one error for all the cubes whose objects the sheet does not list."""
    more = f" So it is with {counted(len(problems) - 5, 'more cube')}." if problems[5:] else ""
    return ObjectCountError(" ".join(problem.args[0] for problem in problems[:5]) + more)


def _check_same_objects(cube: str, listed: Indices, found: Indices) -> None:
    if len(listed) != len(found):
        cause = f"{cube} has {counted(len(found), 'object')}, but the sheet lists {len(listed):,}."
    elif len(lacking := np.setdiff1d(found, listed)):
        extra = np.setdiff1d(listed, found)[0]
        cause = f"The sheet lists object {extra} of {cube}, which has none, and not {lacking[0]}."
    else:
        return
    raise ObjectCountError(cause)


def _object_column(sheet: Mapping[str, Array]) -> str | None:
    """A column of words, such as apple and pear, does not number anything."""
    called = (name for name in sheet if _OBJECT_COLUMN.fullmatch(spelling(name)))
    numbered = [name for name in called if np.isfinite(_numbers(sheet[name])).any()]
    return min(numbered, key=len, default=None)


def _region_column(sheet: Mapping[str, Array], cubes: Sequence[str], regions: Array) -> str | None:
    column = _cube_column(sheet, cubes, None)
    if column is not None and pd.Index(sheet[column]).is_unique and len(cubes) > 1:
        return None  # a row for each cube
    return _cube_column({n: v for n, v in sheet.items() if n != column}, regions.tolist(), None)


def _cube_column(sheet: Mapping[str, Array], names: Sequence[str], given: str | None) -> str | None:
    """Return the column that holds these names, if one does."""
    keys = set(loosest_keys(np.array(names, object))) - {""}
    if not sheet or not keys:
        return None
    column = matching_column(sheet, keys, given)
    return column if keys.intersection(loosest_keys(sheet[column])) else None


def _rows_by_cube(
    names: Array, cubes: Sequence[str], column: str
) -> tuple[dict[str, Indices], tuple[str, ...]]:
    """Return each cube's rows, and the names that are of no cube."""
    codes, spellings = pd.factorize(names)
    # Each spelling looks for its cube, so that Tray 1 and tray1 may stand in one column.
    owners, _ = match_names(np.asarray(spellings), text_array(list(cubes)))
    rows = pd.Series(codes).groupby(owners[codes]).indices
    of_cube = {cube: np.asarray(rows[n]) for n, cube in enumerate(cubes) if n in rows}
    if not of_cube:
        raise _no_cube_error(cubes, f"its column {column!r} has", names)
    return of_cube, distinct_names(np.asarray(spellings)[owners < 0])


def _no_cube_error(cubes: Sequence[str], where: str, found: Array) -> DataError:
    return DataError(
        f"The sheet has a row for each object, but names none of the cubes ({some_of(cubes)}): "
        f"{where} {some_of(distinct_names(found))}. Give it a column with each cube's name."
    )


def _numbers(cells: Array) -> Array:
    return pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float)


def _whole_numbers(cells: Array, column: str) -> Indices:
    numbers = _numbers(cells)
    if (odd := ~np.isfinite(numbers) | (numbers != np.floor(numbers))).any():
        found = "an empty cell" if is_missing(cells[odd])[0] else repr(str(cells[odd][0]))
        raise DataError(f"The sheet's column {column!r} must hold object numbers, not {found}.")
    return numbers.astype(int)
