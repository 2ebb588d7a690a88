"""Which stored values are no data: those that a file lists, and those under its masks."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from napari_hsi.core.sampling import sample_source
from napari_hsi.core.source import ComputedSource, Source, Subset, strips
from napari_hsi.core.typing import Array, Indices

FIRST = np.zeros(1, int)
"""The only layer of a mask."""
HUGE = 1e30


@dataclass
class NoData:
    """The marks of no data. Each is paired with its band, or with None if it is for all."""

    values: list[tuple[Any, int | None]] = field(default_factory=list)
    masks: list[tuple[Source, int | None]] = field(default_factory=list)
    """Images of one layer that are 0 where there is no data."""
    valid_range: tuple[float, float] | None = None

    def __bool__(self) -> bool:
        return bool(self.values or self.masks or self.valid_range)

    def add_values(self, of_band: Mapping[int, float], count: int) -> None:
        """Add the no-data values of some of ``count`` bands."""
        known = {band: value for band, value in of_band.items() if value == value}
        if len(known) == count and len(distinct := set(known.values())) == 1:
            self.values.append((distinct.pop(), None))
        else:
            self.values += [(value, band) for band, value in known.items()]

    def add_mask(self, mask: Source, bands: Sequence[int], count: int) -> None:
        """Add a mask for some of ``count`` bands, with one layer or a layer for each of them."""
        if mask.shape[0] > 1:
            self.masks += [(layer_of(mask, index), band) for index, band in enumerate(bands)]
        else:
            self.masks += [(mask, None)] if len(bands) == count else [(mask, b) for b in bands]

    def of_bands(self, kept: Sequence[int]) -> "NoData":
        """Return the marks of these bands, numbered anew."""
        index: dict[int | None, int | None] = {band: at for at, band in enumerate(kept)}
        index[None] = None
        return NoData(
            [(value, index[band]) for value, band in self.values if band in index],
            [(mask, index[band]) for mask, band in self.masks if band in index],
            self.valid_range,
        )

    def in_type(self, dtype: np.dtype[Any]) -> "NoData":
        """Return the values in the file's type, without those that no stored number can equal."""
        typed = dict.fromkeys((_as_stored(value, dtype), band) for value, band in self.values)
        return replace(self, values=[pair for pair in typed if pair[0] is not None])

    def erase_values(self, result: Array, stored: Array, bands: Indices, blank: float) -> None:
        """Blank ``result`` where ``stored`` has a no-data value. Both have their bands first."""
        indices = _indices(bands, self.values)
        for value, band in self.values:
            for index in indices[band]:
                np.copyto(result[index], blank, where=_is_marked(stored[index], value))
        if self.valid_range:
            low, high = self.valid_range
            np.copyto(result, blank, where=(stored < low) | (stored > high))

    def erase_masked(
        self, result: Array, read: Callable[[Source], Array], bands: Indices, blank: float
    ) -> None:
        """Blank ``result`` under the masks. ``read`` gives the same pixels of a mask."""
        indices = _indices(bands, self.masks)
        for mask, band in self.masks:
            if indices[band] and (outside := read(mask) == 0).any():
                for index in indices[band]:
                    np.copyto(result[index], blank, where=outside)


@dataclass(eq=False)
class SpectrumMask(ComputedSource):
    """A mask that is 0 where every band has its value in ``spectrum``."""

    parent: Source
    spectrum: Array

    def __post_init__(self) -> None:
        self.shape, self.dtype = (1, *self.parent.shape[1:]), np.dtype(bool)
        if self.parent.dtype.kind == "f":
            self.spectrum = self.spectrum.astype(self.parent.dtype)

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        every = np.arange(len(self.spectrum))
        for part, strip in strips(rows, len(every) * result.shape[2]):
            stored = self.parent.read(every, strip, cols)
            result[:, part] = (stored != self.spectrum[:, None, None]).any(axis=0)


def layer_of(source: Source, band: int) -> Source:
    """Return one band of a source."""
    return Subset.of_bands(source, np.array([band]))


def _indices(bands: Indices, marks: list[tuple[Any, int | None]]) -> dict[int | None, list[slice]]:
    """Return where each band lies among ``bands``; None is all of them."""
    indices: dict[int | None, list[slice]] = defaultdict(list, {None: [slice(None)]})
    if any(band is not None for _, band in marks):
        for index, band in enumerate(bands.tolist()):
            indices[band].append(slice(index, index + 1))
    return indices


def _is_marked(stored: Array, value: Any) -> Array:
    """A value near the end of a type's range is written with too few digits to be met exactly."""
    if stored.dtype.kind != "f" or not HUGE < abs(float(value)) < np.inf:
        return stored == value
    return stored <= value * 0.99 if value < 0 else stored >= value * 0.99


def zeros_are_values(source: Source) -> bool:
    """Say whether a sample of a cube's spectra runs down to zero, as clipped reflectance does.

    A gap in a spectrum has ordinary values at its sides.
    """
    spectra = sample_source(source, np.arange(source.shape[0]))
    spectra = spectra[(spectra > 0).any(axis=1)]
    spectra = spectra[:, (spectra > 0).any(axis=0)]
    left, right = spectra[:, :-1], spectra[:, 1:]
    beside = (left + right)[((left == 0) & (right > 0)) | ((left > 0) & (right == 0))]
    return len(beside) >= 4 and bool(np.median(beside) < 0.05 * np.nanquantile(spectra, 0.99))


def _as_stored(value: float | None, dtype: np.dtype[Any]) -> np.generic | None:
    if value is None or value != value or dtype.kind == "b":
        return None
    if dtype.kind == "f":
        # The lowest float32, printed with few digits, lies just outside the type.
        top = float(np.finfo(dtype).max)
        return dtype.type(value if abs(value) == np.inf else min(max(value, -top), top))
    limits = np.iinfo(dtype)
    return dtype.type(value) if limits.min <= value <= limits.max and value % 1 == 0 else None
