"""The rows that each cube adds to a batch's tables, and the files that are made of them."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import pandas as pd

from napari_hsi.batch.results import CubeResult
from napari_hsi.batch.spool import Spool, Text
from napari_hsi.core.cube import stem_of
from napari_hsi.core.files import printable
from napari_hsi.core.table import OWN_COLUMNS
from napari_hsi.io.name_fields import are_numbers, as_number

Part = Literal["areas", "objects"]
Cells = dict[str, list[Any]]

_COUNTS = {"value", "pixels", "object", "area"}
_LAST = ["warning", "problem"]
_CUBES_AT_A_TIME = 250


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """A cube's result, and the fields that stand beside it in the tables."""

    cube: CubeResult
    fields: Mapping[str, Any]
    n_objects: int
    likeness: int | None
    """Equal for cubes with the very same areas and objects, as a scan and its copy have."""
    order: str
    """Sorts as `find_cubes` lists: a folder's own files before the folders in it."""

    @classmethod
    def of(cls, cube: CubeResult, fields: Mapping[str, Any]) -> "Entry":
        """Work out once what every summary would otherwise have to read again."""
        pixels, objects = cube.areas.get("pixels", []), dict(cube.objects)
        places, likeness = objects.get("y", []), None
        # Given regions and whole images lie in the same place in every scan.
        is_whole = cube.shape is not None and objects.get("area") == [math.prod(cube.shape)]
        if sum(map(bool, pixels)) > 1 or (places and cube.regions is None and not is_whole):
            likeness = hash(repr((cube.shape, pixels, places, objects.get("x"))))
        *folders, name = cube.source.parts or [""]
        is_file = stem_of(name) != name
        order = "\0".join([*folders, "", name] if is_file else [*folders, name, ""])
        return cls(cube, fields, len(objects.get("object", ())), likeness, order)


@dataclass(frozen=True)
class Header:
    """The columns of the table of areas or of objects. There are none if no cube has any."""

    part: Part
    names: tuple[str, ...]
    fields: dict[str, str]
    """The column of each field, which differs from its name if a result has that."""
    numbers: frozenset[str] = frozenset()
    """The fields whose texts are all numbers, such as the day."""

    @classmethod
    def of(cls, entries: Sequence[Entry], part: Part) -> "Header":
        """Return the columns that any of these cubes has."""
        each = dict.fromkeys(tuple(getattr(entry.cube, part)) for entry in entries)
        if not (measured := dict.fromkeys(chain.from_iterable(each))):
            return cls(part, (), {})
        keys = dict.fromkeys(chain.from_iterable(entry.fields for entry in entries))
        fields = {key: f"{key}_" if key in measured or key in _LAST else key for key in keys}
        names = dict.fromkeys(name for name in (*fields.values(), *measured) if name not in _LAST)
        own = keys.keys() - OWN_COLUMNS
        numbers = (k for k in own if are_numbers(k, (e.fields.get(k, "") for e in entries)))
        return cls(part, (*names, *_LAST), fields, frozenset(numbers))

    def cells(self, entry: Entry) -> Cells:
        """Return a cube's rows, by column. A cube that has none gets one, which says why."""
        cube, columns = entry.cube, dict(getattr(entry.cube, self.part))
        shared = {name: entry.fields.get(key, "") for key, name in self.fields.items()}
        shared |= {self.fields[key]: as_number(shared[self.fields[key]]) for key in self.numbers}
        shared |= {"cube": cube.name, "warning": cube.warning, "problem": ""}
        if not (count := max(map(len, columns.values()), default=0)):
            columns, shared["problem"] = {}, cube.error or "no plant or object was found"
        for name in self.names:
            if name not in columns:
                cell = shared.get(name, float("nan"))
                columns[name] = [printable(cell) if isinstance(cell, str) else cell] * max(count, 1)
        return {name: columns[name] for name in self.names}

    def table(self, entries: Sequence[Entry], only: Collection[str] | None = None) -> pd.DataFrame:
        """Return the rows of all these cubes, with every column or ``only`` some."""
        if not self.names:
            return pd.DataFrame()
        table: Cells = {name: [] for name in self.names if only is None or name in only}
        for own in map(self.cells, entries):
            for name, cells in table.items():
                cells += own[name]
        frame = pd.DataFrame(table)
        # Beside an empty cell, a count would otherwise be 303.0.
        counts = _COUNTS.intersection(table).difference(self.fields.values())
        counts |= {self.fields[key] for key in self.numbers}.intersection(table)
        numbers = (name for name in counts if frame[name].dtype.kind in "iuf")
        return frame.astype({n: "Int64" for n in numbers if (frame[n].dropna() % 1 == 0).all()})

    def pages(self, entries: Sequence[Entry], only: Collection[str]) -> Iterator[pd.DataFrame]:
        """Yield the table in parts, each of which takes little time."""
        for start in range(0, len(entries), _CUBES_AT_A_TIME):
            yield self.table(entries[start : start + _CUBES_AT_A_TIME], only)


class Spelled:
    """The text that each cube adds to a file. It is made once, so writing the file only copies.

    The file is not appended to, since a kill could then leave half a row.
    """

    def __init__(self) -> None:
        self._spool = Spool()
        self._texts: dict[Entry, Text] = {}
        self._layout: object = None

    def update(
        self, entries: Sequence[Entry], layout: object, spell: Callable[[Entry], str]
    ) -> None:
        """Spell the cubes that are new, or all of them if the ``layout`` is."""
        known = self._texts if layout == self._layout else {}
        self._texts = {one: known.get(one) or self._spool.text(spell(one)) for one in entries}
        self._layout = layout

    def __iter__(self) -> Iterator[str]:
        return map(str, self._texts.values())
