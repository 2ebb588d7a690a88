"""What a reader finds in a file, before it becomes a cube or a map."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.axis import MAX_BANDS
from napari_hsi.core.errors import FileError, HsiError
from napari_hsi.core.source import ComputedSource, Source, strips
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.io.record import Record

MAX_SIDE = 10_000_000
MAX_VALUES = 10**12
TIFF_SUFFIXES = (".tif", ".tiff", ".btf")
ARRAY_SUFFIXES = (".nc", ".nc4", ".cdf", ".h5", ".hdf5", ".he5", ".zarr", ".mat", ".npy")


@dataclass
class Stored:
    """Stored numbers and what the file says of them, with bands in the file's order."""

    source: Source
    files: list[Path]
    wavelengths: Floats | None = None
    fwhm: Floats | None = None
    unit: str = ""
    good: Array | None = None
    nodata: float | None = None
    gain: Floats | float = 1.0
    offset: Floats | float = 0.0
    grid: dict[str, Any] | None = None
    attrs: dict[str, Any] = field(default_factory=dict)
    record: Record | None = None
    palette: Array | None = None
    """The red, green and blue of each value."""
    usual_scale: float | None = None
    """The stored number that means 100% when this camera's maker saves reflectance."""
    turned: Callable[[], Source] | None = None
    """Gives the values with the bands at the other end, where the file does not say which."""

    def values(self) -> Source:
        """Return the source with no-data, gain and offset applied, if there are any."""
        nodata = _as_stored(self.nodata, self.source.dtype)
        if nodata is None and not self.is_scaled:
            return self.source
        gain, offset = (self._per_band(*pair) for pair in [("gain", 1), ("offset", 0)])
        return Scaled(self.source, nodata, gain, offset)

    @property
    def is_scaled(self) -> bool:
        """Whether the values differ from the stored numbers."""
        return bool(np.any(self.gain != 1) or np.any(self.offset != 0))

    def _per_band(self, name: str, neutral: int) -> Floats | None:
        values, bands = np.ravel(getattr(self, name)), self.source.shape[0]
        if len(values) not in (1, bands):
            raise FileError(f"{self.files[0]} has {len(values)} {name} values for {bands} bands.")
        if not (np.abs(values) <= np.finfo(np.float32).max).all():
            raise FileError(f"{self.files[0]} has a {name} that is too large or not a number.")
        return None if (values == neutral).all() else np.resize(values, bands).astype(np.float32)


@dataclass(eq=False)
class Scaled(ComputedSource):
    """Stored numbers times a gain plus an offset, as float32 with NaN for no data."""

    parent: Source
    nodata: np.generic | None
    gain: Floats | None
    offset: Floats | None

    def __post_init__(self) -> None:
        self.shape, self.dtype = self.parent.shape, np.dtype(np.float32)
        self.pixel_major = self.parent.pixel_major

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        stored = self.parent.read(bands, rows, cols)
        for part, _ in strips(rows, result[:, 0].size):
            with np.errstate(over="ignore"):
                result[:, part] = stored[:, part]
            self._scale(result[:, part], stored[:, part], bands[:, None, None])

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        if self.nodata is not None and not np.can_cast(self.parent.dtype, np.float32):
            # In float32, the neighbours of the no-data value could not be told from it.
            return super().gather(bands, ys, xs)
        values = self.parent.gather(bands, ys, xs)
        return self._scale(values, values, bands)

    def _scale(self, values: Floats, stored: Array, bands: Indices) -> Floats:
        if self.nodata is not None:
            np.copyto(values, np.nan, where=stored == self.nodata)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.gain is not None:
                # One number for all bands multiplies several times faster.
                values *= self.gain[bands] if np.ptp(self.gain) else self.gain[0]
            if self.offset is not None:
                values += self.offset[bands]
        return values


def check_layout(path: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuse a (band, y, x) array that is empty, past the limits or not of real numbers."""
    if dtype.kind not in "biuf":
        raise FileError(f"{path} holds values of type {dtype}; only real numbers can be read.")
    limits = {"bands": MAX_BANDS, "lines": MAX_SIDE, "samples": MAX_SIDE}
    for size, (name, limit) in zip(shape, limits.items(), strict=True):
        if not 0 < size <= limit:
            raise FileError(f"{path} has {size:,} {name}; from 1 to {limit:,} can be read.")
    if (count := math.prod(shape)) > MAX_VALUES:
        raise FileError(f"{path} has {count:,} values; the limit is {MAX_VALUES:,}. Split it.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into a ``FileError``."""
    try:
        yield
    except HsiError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())[:200]
        raise FileError(
            f"Cannot read {path}: {cause.rstrip('.') or type(error).__name__}. "
            "Check that the file is whole."
        ) from error


def _as_stored(nodata: float | None, dtype: np.dtype[Any]) -> np.generic | None:
    """Return the no-data value in the file's type, or None if no stored number can equal it."""
    if nodata is None or np.isnan(nodata) or dtype.kind == "b":
        return None
    if dtype.kind == "f":
        # The lowest float32, printed with few digits, lies just outside the type.
        top = float(np.finfo(dtype).max)
        return dtype.type(nodata if np.isinf(nodata) else min(max(nodata, -top), top))
    limits = np.iinfo(dtype)
    return dtype.type(nodata) if limits.min <= nodata <= limits.max and nodata % 1 == 0 else None
