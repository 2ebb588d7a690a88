"""Recording what is read from a cube."""

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.source import ArraySource, MappedSource


class RecordingSource(ArraySource):
    def __init__(self, values):
        super().__init__(values)
        self.bands_read, self.values_read = set(), 0

    def read(self, bands, rows, cols):
        return self._noted(bands, super().read(bands, rows, cols))

    def gather(self, bands, ys, xs):
        return self._noted(bands, super().gather(bands, ys, xs))

    def _noted(self, bands, values):
        self.bands_read |= set(np.asarray(bands).tolist())
        self.values_read += values.size
        return values


def recording_cube(values, wavelengths, **attrs):
    """Return a lazy cube of (band, y, x) values, and its source."""
    source = RecordingSource(values)
    return make_cube(source, Axis.make(len(values), wavelengths), attrs=attrs), source


def record_bands_of_files(monkeypatch):
    """Return a set that gains each band that is read from a mapped file from now on."""
    read = set()
    for name in ("read", "gather"):

        def spy(self, bands, *where, original=getattr(MappedSource, name)):  # noqa: B008
            read.update(bands.tolist())
            return original(self, bands, *where)

        monkeypatch.setattr(MappedSource, name, spy)
    return read
