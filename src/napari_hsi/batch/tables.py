"""Classifying tables of spectra into files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from napari_hsi.batch.names import about_source, result_names
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.files import locked, refuse_overwriting
from napari_hsi.core.ownership import STATE_FOLDER, chosen_names
from napari_hsi.io.tables.files import open_table, save_table
from napari_hsi.predict.model import Model

_SUFFIX = ".verdicts.csv"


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
    if not paths:
        return
    state, sources = out / STATE_FOLDER, [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    checkpoints = Checkpoints(state / "tables")
    with locked(state / "run"):
        notes = dict(checkpoints.all())
        earlier = {name: notes[name] for name in notes if (out / f"{name}{_SUFFIX}").exists()}
        for path, name in zip(sources, result_names(sources, earlier), strict=True):
            table, target = open_table(path, **reading), out / f"{name}{_SUFFIX}"
            refuse_overwriting(target, paths)
            if resample:
                table = table.hsi.resample(model.preparation.axis.require_wavelengths("Resampling"))
            verdicts = model.verdicts(table, mixed_batch=mixed_batch)
            with chosen_names(state=state):
                save_table(verdicts, target)
            checkpoints.write(name, "", {}, about_source(path, [str(path)]))
            yield target
