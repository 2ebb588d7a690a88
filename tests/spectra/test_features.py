import numpy as np
from scipy.signal import argrelmax, argrelmin
from support.data import WAVELENGTHS, leaf_spectra

from napari_hsi.spectra.features import Differences, Extrema, Signs

ROWS = leaf_spectra(np.arange(20) % 3).astype(float)
JOINED = np.ones(60, bool)


def test_differences_skip_gaps_and_signs_round():
    joined = np.arange(60) != 10
    transform, width = Differences().bind(WAVELENGTHS, joined)
    assert width == 59
    np.testing.assert_allclose(transform(ROWS), np.diff(ROWS)[:, joined])
    signs, _ = Signs().bind(WAVELENGTHS[:4], JOINED[:3])
    assert signs(np.array([[0, 0.01, 0.0104, 0]])).tolist() == [[1, 0, -1]]


def test_extrema_equal_scipy():
    transform, width = Extrema(count=3).bind(WAVELENGTHS, JOINED)
    for row, found in zip(ROWS, transform(ROWS), strict=True):
        minima, maxima = WAVELENGTHS[argrelmin(row)], WAVELENGTHS[argrelmax(row)]
        spacing = np.diff(np.sort([*minima, *maxima])).mean()
        np.testing.assert_allclose(
            found, [*minima[:3], *maxima[:3], len(minima), len(maxima), spacing]
        )
    assert transform(WAVELENGTHS[None]).tolist() == [[0] * width]
