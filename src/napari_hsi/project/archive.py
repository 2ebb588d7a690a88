"""Tables and results as a zip of JSON and plain arrays. Reading one runs no code from it."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.typing import Array
from napari_hsi.recipes.recipe import Recipe

_OUTLINE = "outline"
_DAMAGE = (OSError, EOFError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


def write_archive(value: object, path: Path, *, compress: bool = False) -> None:
    """Write arrays, DataArrays, DataFrames, recipes, and dataclasses or lists of them."""
    arrays: dict[str, Any] = {}
    outline = json.dumps(_packed(value, arrays)).encode()
    arrays[_OUTLINE] = np.frombuffer(outline, np.uint8)
    with atomic_path(path) as draft, draft.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, **arrays)


def read_archive(path: Path, kinds: Iterable[type] = ()) -> Any:
    """Read what ``write_archive`` wrote. It may hold dataclasses of these ``kinds`` only."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            outline = json.loads(arrays[_OUTLINE].tobytes())
            return _unpacked(outline, arrays, {kind.__name__: kind for kind in kinds})
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise FileError(f"{path} is missing or damaged ({error!s:.200}).") from error


def _packed(value: Any, arrays: dict[str, Array]) -> Any:
    def each(items: Any) -> dict[str, Any]:
        return {str(name): _packed(item, arrays) for name, item in items}

    match value:
        case None | bool() | int() | float() | str():
            return value
        case np.generic():
            return _packed(value.item(), arrays)
        case Path():
            return {"path": str(value)}
        case Recipe():
            return {"recipe": value.to_dict()}
        case tuple():
            return [_packed(item, arrays) for item in value]
        case list():
            return {"list": _packed(tuple(value), arrays)}
        case Mapping():
            return {"dict": each(value.items())}
        case np.ndarray() if value.dtype.kind in "OT":
            codes, cells = pd.factorize(value, use_na_sentinel=False)
            return {"cells": _packed(tuple(cells), arrays), "codes": _packed(codes, arrays)}
        case np.ndarray() if value.size > 1 and not any(value.strides):
            return {"repeated": _packed(value.flat[:1].copy(), arrays), "shape": value.shape}
        case np.ndarray():
            name = next((n for n, known in arrays.items() if known is value), str(len(arrays)))
            arrays[name] = value
            return {"array": name}
        case xr.DataArray():
            coords = {name: (c.dims, c.values, c.attrs) for name, c in value.coords.items()}
            return {"labelled": _packed((value.values, coords, value.dims, value.attrs), arrays)}
        case pd.DataFrame():
            columns = {name: cells.to_numpy() for name, cells in value.items()}
            return {"frame": _packed((columns, value.index.to_numpy(), value.index.name), arrays)}
        case _ if is_dataclass(value):
            parts = ((spec.name, getattr(value, spec.name)) for spec in fields(value))
            return {"kind": type(value).__name__, "fields": each(parts)}
    return None if value is pd.NA else str(value)  # such as a date in a cell


def _unpacked(stored: Any, arrays: Any, kinds: dict[str, type]) -> Any:
    def inner(part: Any) -> Any:
        return _unpacked(part, arrays, kinds)

    match stored:
        case list():
            return tuple(map(inner, stored))
        case {"path": text}:
            return Path(text)
        case {"recipe": slots}:
            return Recipe.from_dict(slots)
        case {"list": items}:
            return list(inner(items))
        case {"dict": items}:
            return {name: inner(item) for name, item in items.items()}
        case {"cells": cells, "codes": codes}:
            return np.array(inner(cells), object)[inner(codes)]
        case {"array": name}:
            return arrays[name]
        case {"repeated": one, "shape": shape}:
            return np.broadcast_to(inner(one)[0], shape)
        case {"frame": parts}:
            columns, index, name = inner(parts)
            return pd.DataFrame(columns, pd.Index(index, name=name))
        case {"labelled": parts}:
            values, coords, dims, attrs = inner(parts)
            return xr.DataArray(values, dims=dims, attrs=attrs).assign_coords(coords)
        case {"kind": kind, "fields": parts}:
            return kinds[kind](**{name: inner(part) for name, part in parts.items()})
    return stored
