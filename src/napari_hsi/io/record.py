"""What we note in the files that we write, where their format has no field for it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.empty_bands import weak_bands
from napari_hsi.core.errors import FileError
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.kinds import LEVELLING, kind_of

KEY = "napari_hsi"
TEXTS = (
    *("kind", "references", "steps", "original_axis", "legend", "group", "weak_bands"),
    *("fusion", LEVELLING),
)
_NUMBERS = ("exposure", "sensor_gain", "saturation", "snapshot", "kind_stated", "count_scale")


@dataclass(frozen=True)
class Record:
    """The attributes of a saved cube or map."""

    content: str
    """One of "cube", "map" and "mask"."""
    attrs: dict[str, Any] = field(default_factory=dict)
    name: str | None = None
    layers: dict[str, list[Any]] = field(default_factory=dict)
    """The name and the labels of the leading dimension of a layered map."""
    band: list[int] | None = None
    """Band numbers, where they are all that ties processed bands to the original ones."""
    camera: list[int] | None = None
    """Each band's camera, in a fused cube."""

    @classmethod
    def of(cls, data: xr.DataArray) -> "Record":
        """Describe a cube or map whose last dimensions are (y, x)."""
        attrs = {key: str(data.attrs[key]) for key in TEXTS if key in data.attrs}
        numbers = {key: np.asarray(data.attrs[key]).item() for key in _NUMBERS if key in data.attrs}
        kept: dict[str, Any] = attrs | numbers
        if kind_of(data) is None:
            kept.pop("kind", None)
        if data.dtype == bool:
            kept.pop("legend", None)  # xarray hands a map's attributes on to ``classes == 3``
        if "pixel_size_mm" in data.attrs and (size := pixel_size_mm(data)):
            kept["pixel_size_mm"] = [float(side) for side in size]
        if "origin" in data.attrs:
            kept["origin"] = [int(index) for index in data.attrs["origin"]]
        if "wavelength" in data.dims:
            axis = Axis.of(data)
            numbered = axis.wavelengths is None and "steps" in kept
            if "weak_bands" in kept and not numbered:  # the file's bands count from 1 again
                kept["weak_bands"] = json.dumps((np.flatnonzero(weak_bands(data)) + 1).tolist())
            camera = None if axis.camera is None else axis.camera.tolist()
            return cls("cube", kept, band=axis.band.tolist() if numbered else None, camera=camera)
        layers = {str(dim): data[dim].values.tolist() for dim in data.dims[:-2]}
        name = None if data.name is None else str(data.name)
        return cls("mask" if data.dtype == bool else "map", kept, name, layers)

    @classmethod
    def from_text(cls, text: str | None) -> "Record | None":
        """Rebuild what ``to_text`` gave."""
        if text is None:
            return None
        try:
            found = cls(**json.loads(unquote(text)))
            attrs: dict[str, Any] = {k: str(v) for k, v in found.attrs.items() if k in TEXTS}
            attrs |= {key: float(value) for key, value in found.attrs.items() if key in _NUMBERS}
            if "pixel_size_mm" in found.attrs:
                height, width = map(float, found.attrs["pixel_size_mm"])
                attrs["pixel_size_mm"] = (height, width)
            if "origin" in found.attrs:
                top, left = map(int, found.attrs["origin"])
                attrs["origin"] = (top, left)
            layers = {dim: list(labels) for dim, labels in found.layers.items()}
            if {"y", "x"} & set(layers) or any(np.ndim(v) != 1 for v in layers.values()):
                raise ValueError("layers are a list of labels")
            band, camera = (
                None if numbers is None else np.array(numbers, int).tolist()
                for numbers in (found.band, found.camera)
            )
            name = found.name and str(found.name)
            return cls(str(found.content), attrs, name, layers, band, camera)
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise FileError(f"The file's {KEY} entry is damaged. Save the file again.") from error

    def to_text(self) -> str:
        """Return JSON, escaped so that it means nothing to an ENVI or XML parser."""
        fields = asdict(self)
        if self.camera is None:
            del fields["camera"]  # earlier versions refuse a field that they do not know
        return quote(json.dumps(fields, separators=(",", ":"), default=str), safe='[]:,"')
