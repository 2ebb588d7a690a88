"""The writer: a layer is saved as the cube or map behind it, in its place on the ground."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.lazy import DIMS
from napari_hsi.gui.placement import KEY, Origin
from napari_hsi.io.save import save_cube


def write_layer(path: str, data: Any, options: dict[str, Any]) -> list[str]:
    """Save an Image or Labels layer. A colour picture is its cube, unless it is saved as PNG."""
    pixels = data[0] if options.get("multiscale") else data
    origin = options.get("metadata", {}).get(KEY)
    if options.get("rgb") and Path(path).suffix.lower() == ".png":
        from PIL import Image

        with atomic_path(path, inputs=inputs_of(origin.source) if origin else ()) as draft:
            Image.fromarray(np.asarray(pixels)).save(draft)
        return [path]
    size = pixels.shape[:2] if options.get("rgb") else pixels.shape[-2:]
    if not isinstance(origin, Origin):
        image = _plain(pixels, colour=bool(options.get("rgb")))
    elif origin.source.shape[-2:] != size:
        raise DataError("This layer is only a first look so far. Save it once it is complete.")
    elif origin.editable:
        image = origin.source.copy(data=np.asarray(pixels).astype(origin.source.dtype))
    else:
        image = origin.source
    return [str(save_cube(image, path))]


def _plain(pixels: Any, *, colour: bool) -> xr.DataArray:
    if isinstance(pixels, xr.DataArray) and {"y", "x"} <= set(pixels.dims):
        return pixels
    dims = {2: DIMS[1:], 3: ("y", "x", "colour") if colour else DIMS}.get(np.ndim(pixels))
    return xr.DataArray(pixels.data if isinstance(pixels, xr.DataArray) else pixels, dims=dims)
