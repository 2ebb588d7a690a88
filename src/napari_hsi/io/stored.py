"""What a reader finds in a file, before it becomes a cube or a map."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.axis import MAX_BANDS
from napari_hsi.core.errors import FileError, HsiError
from napari_hsi.core.source import ComputedSource, Source, Subset, strips
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.io.nodata import FIRST, NoData, layer_of, zeros_are_values
from napari_hsi.io.record import Record

MAX_SIDE = 10_000_000
MAX_VALUES = 10**12
FEWEST_BANDS = 5
"""With fewer bands than this, an image may be a picture with transparency."""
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
    camera: Array | None = None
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
    by_lines: Callable[[], Source] | None = None
    """Gives them with the bands in the middle, as in a line-scan camera's own order."""
    missing: NoData = field(default_factory=NoData)
    """What else is no data, besides ``nodata``."""

    def values(self) -> Source:
        """Return the source with no-data, gain and offset applied, if there are any."""
        nodata = self.all_nodata()
        if not nodata and not self.is_scaled:
            return self.source
        gain, offset = (self._per_band(*pair) for pair in [("gain", 1), ("offset", 0)])
        return Scaled(self.source, nodata, gain, offset)

    def all_nodata(self) -> NoData:
        """Return every mark of no data, in the file's type."""
        values = [(self.nodata, None), *self.missing.values]
        return replace(self.missing, values=values).in_type(self.source.dtype)

    def mask_by(self, alphas: list[int]) -> None:
        """Turn alpha bands into masks. One masks all bands; of several, each the band before."""
        if not alphas:
            return
        count = self.source.shape[0]
        for alpha in alphas:
            band = None if len(alphas) == 1 else alpha - 1
            self.missing.masks.append((layer_of(self.source, alpha), band))
        kept = np.delete(np.arange(count), alphas)
        self.source, self.turned, self.by_lines = Subset.of_bands(self.source, kept), None, None
        self.missing = self.missing.of_bands(kept.tolist())
        for name in ("fwhm", "good", "gain", "offset"):
            if np.size(listed := getattr(self, name)) == count:
                setattr(self, name, listed[kept])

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
    nodata: NoData
    gain: Floats | None
    offset: Floats | None

    def __post_init__(self) -> None:
        self.shape, self.dtype = self.parent.shape, np.dtype(np.float32)
        self.pixel_major = self.parent.pixel_major

    @cached_property
    def _marks(self) -> NoData:
        """Where zero is also a value, only a pixel that is zero throughout has no data."""
        others = [mark for mark in self.nodata.values if mark != (0, None)]
        in_doubt = len(others) < len(self.nodata.values) and self.shape[0] >= FEWEST_BANDS
        if in_doubt and self.offset is None and zeros_are_values(self.parent):
            return replace(self.nodata, values=others)
        return self.nodata

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        stored = self.parent.read(bands, rows, cols)
        for part, _ in strips(rows, result[:, 0].size):
            with np.errstate(over="ignore"):
                result[:, part] = stored[:, part]
            self._marks.erase_values(result[:, part], stored[:, part], bands, np.nan)
            self._scale(result[:, part], bands[:, None, None])
        self.nodata.erase_masked(result, lambda mask: mask.read(FIRST, rows, cols), bands, np.nan)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        nodata = self._marks
        if (nodata.values or nodata.valid_range) and not np.can_cast(self.parent.dtype, np.float32):
            # In float32, the neighbours of the no-data value could not be told from it.
            return super().gather(bands, ys, xs)
        values = self.parent.gather(bands, ys, xs)
        nodata.erase_values(values.T, values.T, bands, np.nan)
        nodata.erase_masked(values.T, lambda mask: mask.gather(FIRST, ys, xs).T, bands, np.nan)
        return self._scale(values, bands)

    def _scale(self, values: Floats, bands: Indices) -> Floats:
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
