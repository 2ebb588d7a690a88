"""A small lazy cube, in blocks of either shape."""

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.source import ArraySource

VALUES = np.random.default_rng(0).random((7, 12, 9), np.float32)
STRIPS, SQUARES = ((5, 5, 2), (9,)), ((5, 7), (4, 5))


def lazy_cube_of(values=VALUES, chunks=STRIPS):
    return make_cube(ArraySource(values), Axis.make(7, np.arange(400, 470, 10)), chunks=chunks)
