"""Trays of discs in ragged rows, whose brightness tells which is which."""

import numpy as np
import pandas as pd

import napari_hsi as hsi
from support.small_scans import NM, envi

TOPS = [3, 1, -2, 0, 2, -3, 0, 3, -1, 2, 3, -2]
CENTRES = [(22 + 36 * (n // 4) + up, 20 + 30 * (n % 4)) for n, up in enumerate(TOPS)]
MASK = {"name": "brightness", "threshold": 0.1}
RECIPE = hsi.Recipe(mask=MASK, unit="object", classifier={"name": "pls", "n_components": 1})


def discs(shape=(120, 130), centres=CENTRES, radius=9):
    """Return an image that numbers the discs in the order given."""
    y, x = np.indices(shape)
    return sum(n * (np.hypot(y - a, x - b) <= radius) for n, (a, b) in enumerate(centres, 1))


def level(tray, number):
    return 0.2 + 0.04 * number + 0.01 * tray


def write_trays(folder, count=3):
    """Write ``tray_1.hdr`` and so on, and return the sheet with each disc's mean as moisture."""
    numbers, slope = discs(), np.linspace(0.5, 1.5, len(NM))[:, None, None]
    for tray in range(1, count + 1):
        values = np.where(numbers, level(tray, numbers), 0.03) * slope
        envi(folder / f"tray_{tray}.raw", values, "f4", description="reflectance")
    rows = [
        (f"tray_{tray}", n, round(level(tray, n), 2), f"day {tray}")
        for tray in range(1, count + 1)
        for n in range(1, 13)
    ]
    return pd.DataFrame(rows, columns=["Scan", "Object", "moisture", "day"])


def assert_on_their_discs(table, count, column="label"):
    values = table[column].values.astype(float)
    known = np.isfinite(values)
    assert known.sum() == count
    np.testing.assert_allclose(table.values.mean(axis=1)[known], values[known], atol=1e-4)
