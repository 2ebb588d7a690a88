"""Keeping each cube's rows between two runs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr
from dask.tokenize import tokenize

from napari_hsi import __version__
from napari_hsi.core.axis import Axis
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import HsiError
from napari_hsi.core.files import atomic_path, fingerprint
from napari_hsi.core.table import columns_of, make_table
from napari_hsi.io.references import find_references


def opening_token(opener: Callable[[Path], xr.DataArray], path: Path) -> str:
    """Return text that changes when the file would be opened in another way."""
    try:
        references = str(find_references(path))
    except HsiError as error:
        references = str(error)
    return f"{__version__} {path} {references} {tokenize(opener)}"


def keep_rows(checkpoints: Checkpoints, name: str, settings: str, rows: xr.DataArray) -> None:
    """Store a cube's rows as plain arrays."""
    columns, path = columns_of(rows), checkpoints.path(name, ".npz")
    # What is text is the same in every row, or there are few rows.
    texts = {
        key: v.tolist()[: 1 if (v == v[0]).all() else None]
        for key, v in columns.items()
        if v.dtype.kind in "OU"
    }
    with atomic_path(path) as draft:
        np.savez(
            draft, rows.values, *(values for key, values in columns.items() if key not in texts)
        )
    content = {
        "axis": Axis.of(rows).to_dict(),
        "attrs": rows.attrs,
        "columns": list(columns),
        "texts": texts,
    }
    checkpoints.write(
        name, settings, {file: fingerprint(file) for file in [*inputs_of(rows), str(path)]}, content
    )


def read_rows(checkpoints: Checkpoints, name: str, settings: str) -> xr.DataArray | None:
    """Return the stored rows, or None if they have to be extracted again."""
    if (content := checkpoints.read(name, settings)) is None:
        return None
    with np.load(checkpoints.path(name, ".npz"), allow_pickle=False) as stored:
        arrays = iter(stored.values())
        spectra, texts = next(arrays), content["texts"]
        columns = {
            key: np.resize(np.array(texts[key], object), len(spectra))
            if key in texts
            else next(arrays)
            for key in content["columns"]
        }
    return make_table(spectra, Axis.from_dict(content["axis"]), columns, content["attrs"])
