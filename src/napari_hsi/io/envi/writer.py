"""Writing cubes and maps as ENVI files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import FileError, HsiError
from napari_hsi.core.files import atomic_paths
from napari_hsi.core.grid import crs_of, transform_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.ownership import check_output, chosen_names
from napari_hsi.core.progress import Progress
from napari_hsi.io.classes import color_table, is_class_map, stored_classes
from napari_hsi.io.envi.files import DATA_SUFFIXES, data_files_of, header_of, is_header_name
from napari_hsi.io.envi.header import read_header
from napari_hsi.io.envi.reader import DATA_TYPES, INTERLEAVES
from napari_hsi.io.folders import list_folder
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.streaming import as_layers, storable, write_raw

_CODES = {np.dtype(name): code for code, name in DATA_TYPES.items()}
_LOOKALIKES = str.maketrans({",": ";", "{": "(", "}": ")", "=": ":"})


def write_envi(data: xr.DataArray, path: Path, record: Record, progress: Progress) -> Path:
    """Write a header and a data file, given the name of either, and return that one."""
    header, file = _pair(path)
    suffix = file.suffix[1:].lower()
    interleave = suffix if suffix in INTERLEAVES else "bil" if record.content == "cube" else "bsq"
    fields = _band_fields(data, record) | _grid_fields(data, record)
    named, other = (header, file) if is_header_name(path) else (file, header)
    if not named.exists() and not _is_our_header(other):
        with chosen_names(remedy="Use another name."):
            check_output(other, inputs_of(data))
    with atomic_paths([header, file], inputs=inputs_of(data)) as (text, raw):
        if is_class_map(data):
            classes, legend = stored_classes(data, progress)
            data = data.copy(data=classes)
            fields |= {} if legend is None else _class_fields(legend, int(classes.max()))
        values = as_layers(data)
        dtype = np.dtype("i2") if values.dtype == np.int8 else storable(values.dtype)
        write_raw(values, raw, dtype.newbyteorder("<"), INTERLEAVES[interleave], progress)
        layout = dict(zip(("bands", "lines", "samples"), values.shape, strict=True)) | {
            "header offset": 0,
            "file type": "ENVI Standard",
            "data type": _CODES[dtype],
            "interleave": interleave,
            "byte order": 0,
        }
        # Ours comes last, because GDAL reads nothing after a very long line.
        rows = (layout | fields | {KEY: record.to_text()}).items()
        text.write_text("ENVI\n" + "".join(f"{k} = {v}\n" for k, v in rows), encoding="utf-8")
    return named


def _is_our_header(path: Path) -> bool:
    try:
        return is_header_name(path) and KEY in read_header(path).fields
    except HsiError:
        return False


def _pair(path: Path) -> tuple[Path, Path]:
    """Return the header and data file to write, leaving any other cube's files alone."""
    if there := path.parent.is_dir():
        # Readers ignore case, so cube.hdr beside cube.HDR would take over its data.
        path = path.with_name(list_folder(path.parent).find(path.name) or path.name)
    if not is_header_name(path):
        header = (header_of(path) if there else None) or path.with_suffix(".hdr")
        if header.exists() and any(other != path for other in data_files_of(header)):
            header = path.with_name(f"{path.name}.hdr")
        return header, path
    named = Path(path.stem).suffix.lower() in DATA_SUFFIXES
    file = path.with_suffix("" if named else ".img")
    old = data_files_of(path) if path.exists() else []
    old = [p for p in old if p.suffix.lower() in DATA_SUFFIXES or p.name == path.stem]
    if len(old) == 1:
        return path, old[0]
    rival = header_of(file) if file.exists() else None
    if old or rival not in (None, path):
        raise FileError(f"{path} would be confused with {rival or old[0]}. Use another name.")
    return path, file


def _band_fields(data: xr.DataArray, record: Record) -> dict[str, Any]:
    if record.content != "cube":
        names = next(iter(record.layers.values()), [record.name or "values"])
        return {"band names": _braced(map(_plain, names))}
    axis, fields = Axis.of(data), {}
    if axis.wavelengths is not None:
        fields = {"wavelength units": "Nanometers", "wavelength": _braced(axis.wavelengths)}
    if axis.fwhm is not None:
        fields["fwhm"] = _braced(axis.fwhm)
    if not axis.good.all():
        fields["bbl"] = _braced(axis.good.astype(int))
    return fields


def _grid_fields(data: xr.DataArray, record: Record) -> dict[str, str]:
    if (transform := transform_of(data)) is not None:
        from napari_hsi.io.envi.grid import grid_fields

        return {key: f"{{{text}}}" for key, text in grid_fields(transform, crs_of(data)).items()}
    if "pixel_size_mm" in record.attrs:
        height, width = record.attrs["pixel_size_mm"]
        return {"pixel size": _braced([width / 1000, height / 1000, "units=Meters"])}
    return {}


def _class_fields(legend: Legend, highest: int) -> dict[str, Any]:
    count, names = max([highest, *legend.values]) + 1, {0: "Unclassified"} | legend.name_of
    return {
        "file type": "ENVI Classification",
        "classes": count,
        "class names": _braced(_plain(names.get(value, "unused")) for value in range(count)),
        "class lookup": _braced(color_table(legend, count).flat),
    }


def _plain(name: object) -> str:
    """ENVI lists have no escapes. The exact name is in our own field."""
    return re.sub(r"[\s\x00-\x1f]+", " ", str(name).translate(_LOOKALIKES)).strip("; ")[:200] or "-"


def _braced(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return "{" + ",\n ".join(", ".join(texts[i : i + 9]) for i in range(0, len(texts), 9)) + "}"
