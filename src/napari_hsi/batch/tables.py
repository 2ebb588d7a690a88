"""Classifying tables of spectra into files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from napari_hsi.core.files import refuse_overwriting
from napari_hsi.io.tables.files import open_table, save_table
from napari_hsi.learn.extraction.naming import cube_names
from napari_hsi.predict.model import Model


def classify_tables(
    model: Model,
    paths: Sequence[Path],
    out: Path,
    *,
    resample: bool,
    mixed_batch: bool,
    **reading: Any,
) -> Iterator[Path]:
    """Write the verdicts of each table beside its own columns, and yield the files."""
    for path, name in zip(paths, cube_names(paths), strict=True):
        table, target = open_table(path, **reading), out / f"{name}.verdicts.csv"
        refuse_overwriting(target, paths)
        if resample:
            table = table.hsi.resample(model.preparation.axis.require_wavelengths("Resampling"))
        yield save_table(model.verdicts(table, mixed_batch=mixed_batch), target)
