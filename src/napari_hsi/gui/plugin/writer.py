"""The writer: a layer is saved as the cube or map behind it, in its place on the ground."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import DataError, FileError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.lazy import DIMS
from napari_hsi.gui.placement import KEY, Origin
from napari_hsi.io.save import SUFFIXES, save_cube


def write_layer(path: str, data: Any, options: dict[str, Any]) -> list[str]:
    """Save an Image or Labels layer. A colour picture is its cube, unless it is saved as PNG.

    napari offers us every such layer. One that is not ours goes where it would go without us.
    """
    pixels = data[0] if options.get("multiscale") else data
    kind, origin = "image" if "rgb" in options else "labels", _origin(pixels, options)
    if origin is None and (writer := _other_writer(path, kind)) is not None:
        takes_several = sum(limit.max() for limit in writer.layer_type_constraints()) > 1
        layer = ([(data, options, kind)],) if takes_several else (data, options)
        written = writer.exec(args=(path, *layer))
        return [written] if isinstance(written, str) else written or []
    try:
        return [str(_write(Path(path), pixels, origin, colour=bool(options.get("rgb"))))]
    except DataError as error:
        # napari takes a ValueError for the lack of a writer, and hides its message.
        raise FileError(str(error)) from error


def _origin(pixels: Any, options: dict[str, Any]) -> Origin | None:
    """Return what is behind a layer of ours.

    napari hands the metadata on to what it makes of a layer, such as a channel or its labels.
    """
    origin = options.get("metadata", {}).get(KEY)
    if not isinstance(origin, Origin):
        return None
    if options.get("rgb"):
        return origin
    is_flat = origin.source.ndim == len(pixels.shape) == 2
    is_alike = (origin.source.dtype.kind == "f") == ("rgb" in options)
    return origin if is_flat and is_alike else None


def _other_writer(path: str, kind: str) -> Any:
    """Choose as napari does: the first of the writers with the longest matching extension."""
    from npe2 import PluginManager

    name = Path(path).name.lower()
    fitting = [
        (len(extension) if Path(path).suffix else 0, writer)
        for writer in PluginManager.instance().iter_compatible_writers([kind])
        if writer.plugin_name != KEY
        for extension in writer.filename_extensions
        if name.endswith(extension.lower()) or not Path(path).suffix
    ]
    if not fitting and not name.endswith(SUFFIXES):
        # The dialog passes any name to the writer of the chosen filter, by default the first.
        return _other_writer("", kind) if path else None
    return max(fitting, key=lambda pair: pair[0])[1] if fitting else None


def _write(path: Path, pixels: Any, origin: Origin | None, *, colour: bool) -> Path:
    if colour and path.suffix.lower() == ".png":
        from PIL import Image

        with atomic_path(path, inputs=inputs_of(origin.source) if origin else ()) as draft:
            Image.fromarray(np.asarray(pixels)).save(draft)
        return path
    if origin is None:
        image = _plain(pixels, colour=colour)
    elif origin.source.shape[-2:] != pixels.shape[:2]:
        raise DataError("This layer is only a first look so far. Save it once it is complete.")
    elif origin.editable:
        painted = np.asarray(pixels)
        stored = painted.astype(origin.source.dtype)
        image = origin.source.copy(data=stored if np.array_equal(stored, painted) else painted)
    else:
        image = origin.source
    return save_cube(image, path)


def _plain(pixels: Any, *, colour: bool) -> xr.DataArray:
    if isinstance(pixels, xr.DataArray) and {"y", "x"} <= set(pixels.dims):
        return pixels
    dims = {2: DIMS[1:], 3: ("y", "x", "colour") if colour else DIMS}.get(np.ndim(pixels))
    return xr.DataArray(pixels.data if isinstance(pixels, xr.DataArray) else pixels, dims=dims)
