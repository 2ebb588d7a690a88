"""Writing a table of traits: as text, as a workbook that explains it, or as polygons."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.ownership import check_output
from napari_hsi.core.typing import PathLike
from napari_hsi.io.tables.files import check_sheets, frame_columns
from napari_hsi.io.tables.sheet_rows import sheet_rows, write_sheet_rows
from napari_hsi.io.tables.writers import columns_from, delimited_rows, write_delimited_rows
from napari_hsi.traits.columns import GIVEN, explained
from napari_hsi.traits.measuring import OUTLINE, Traits

POLYGONS = ".geojson"
SUFFIXES = (".csv", ".tsv", ".xlsx", POLYGONS)
_SHEETS = ("traits", "columns")


def check_trait_file(path: Path, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before the work, a file that traits cannot or must not be written to."""
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f"Cannot save traits as {path.name}. Use {', '.join(SUFFIXES)}.")
    check_output(path, inputs)
    check_sheets(path, _SHEETS)


def save_traits(table: pd.DataFrame, path: Path, traits: Traits) -> Path:
    """Write the table in the format that the extension names."""
    cells = {str(name): column.tolist() for name, column in table.items()}
    file = TraitFile(path, list(cells), traits)
    return file.write([file.rows(cells)])


class TraitFile:
    """A file with these columns, whose rows can be spelled a few at a time."""

    def __init__(self, path: Path, names: Sequence[str], traits: Traits) -> None:
        self.path, self._suffix = path, path.suffix.lower()
        self.names = [name for name in names if not (traits.outlines and name == OUTLINE)]
        self.meanings = explained(self.names, traits)
        self._measured = set(self.meanings["column"][self.meanings["meaning"] != GIVEN])
        self._separator = "\t" if self._suffix == ".tsv" else ","

    def rows(self, cells: Mapping[str, list[Any]]) -> str:
        """Spell some rows, which are given by column."""
        plain = {name: cells[name] for name in self.names}
        if self._suffix == POLYGONS:
            from napari_hsi.io.outlines.tracing import feature_rows

            return feature_rows(pd.DataFrame(plain), pd.Series(cells[OUTLINE]).fillna(""))
        columns = columns_from(plain, self._measured)  # no trait is known to more digits
        if self._suffix == ".xlsx":
            return sheet_rows(columns)
        return "".join(delimited_rows(columns, self._separator))

    def write(self, parts: Iterable[str]) -> Path:
        """Write what ``rows`` gave. The parts may be gone through twice."""
        check_trait_file(self.path)
        with atomic_path(self.path) as draft:
            if self._suffix == POLYGONS:
                from napari_hsi.io.outlines.tracing import write_feature_rows

                write_feature_rows(draft, parts)
            elif self._suffix == ".xlsx":
                others = {_SHEETS[1]: frame_columns(self.meanings)}
                write_sheet_rows(draft, _SHEETS[0], self.names, parts, others)
            else:
                are_ascii = all(map(str.isascii, parts))
                write_delimited_rows(draft, self.names, parts, self._separator, are_ascii=are_ascii)
        return self.path
