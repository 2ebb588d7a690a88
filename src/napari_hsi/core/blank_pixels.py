"""Pixels that are zero in every band have no data, as outside the footprint of a mosaic."""

from dataclasses import dataclass

import numpy as np

from napari_hsi.core.source import Source
from napari_hsi.core.typing import Array, Floats, Indices

FEWEST_BANDS = 3
PROBES = 8
"""How many other bands are read to confirm a blank, so that one band of a mosaic stays quick."""


def without_blanks(source: Source) -> Source:
    """Return the source with NaN in its blank pixels."""
    if isinstance(source, WithoutBlanks) or source.shape[0] < FEWEST_BANDS:
        return source
    return WithoutBlanks(source)


@dataclass(eq=False)
class WithoutBlanks(Source):
    """Windows without a blank pass through uncopied. Whole numbers with one become float32."""

    parent: Source

    def __post_init__(self) -> None:
        self.shape, self.dtype = self.parent.shape, self.parent.dtype
        self.pixel_major = self.parent.pixel_major

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        window = self.parent.read(bands, rows, cols)
        ys, xs = self._blanks_in(window, rows, cols)
        if len(ys):
            window = window.astype(np.result_type(window.dtype, np.float32))
            window[:, ys, xs] = np.nan
        return window

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        self.parent.fill(result, bands, rows, cols)
        result[:, *self._blanks_in(result, rows, cols)] = np.nan

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        spectra = self.parent.gather(bands, ys, xs)
        found = np.flatnonzero(spectra[:, len(bands) // 2] == 0)
        if len(found):
            found = found[_are_empty(spectra[found])]
            spectra[found[self._confirmed(len(bands), ys[found], xs[found])]] = np.nan
        return spectra

    def _blanks_in(self, window: Array, rows: slice, cols: slice) -> tuple[Indices, Indices]:
        zero = window[len(window) // 2] == 0
        if not zero.any():
            return np.empty(0, int), np.empty(0, int)
        ys, xs = np.nonzero(zero & _are_empty(window.transpose(1, 2, 0)))
        indices = rows.start + ys * (rows.step or 1), cols.start + xs * (cols.step or 1)
        blank = self._confirmed(len(window), *indices)
        return ys[blank], xs[blank]

    def _confirmed(self, bands_seen: int, ys: Indices, xs: Indices) -> Array:
        if bands_seen == self.shape[0] or not len(ys):
            return np.ones(len(ys), bool)
        probes = np.unique(np.linspace(0, self.shape[0] - 1, PROBES).astype(int))
        return _are_empty(self.parent.gather(probes, ys, xs))


def _are_empty(spectra: Array) -> Array:
    """Mark spectra with nothing but zeros and, in bands that hold no data, NaN."""
    return np.asarray(~((spectra > 0) | (spectra < 0)).any(axis=-1))
