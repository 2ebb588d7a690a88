"""Writing a table of traits: as text, as a workbook that explains it, or as polygons."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.ownership import check_output
from napari_hsi.core.typing import PathLike
from napari_hsi.io.tables.files import check_sheets, frame_columns
from napari_hsi.io.tables.writers import write_delimited, write_workbook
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
    check_trait_file(path)
    suffix, plain = path.suffix.lower(), table.drop(columns=OUTLINE) if traits.outlines else table
    meanings = explained(plain.columns, traits)
    measured = meanings["column"][meanings["meaning"] != GIVEN]
    # No trait is known to more than seven digits.
    plain = plain.astype({name: np.float32 for name in measured if plain[name].dtype == float})
    with atomic_path(path) as draft:
        if suffix == POLYGONS:
            from napari_hsi.io.outlines.tracing import write_features

            write_features(draft, table.drop(columns=OUTLINE), table[OUTLINE].fillna(""))
        elif suffix == ".xlsx":
            write_workbook(
                draft, dict(zip(_SHEETS, map(frame_columns, (plain, meanings)), strict=True))
            )
        else:
            write_delimited(draft, frame_columns(plain), "\t" if suffix == ".tsv" else ",")
    return path
