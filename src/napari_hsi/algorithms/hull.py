"""The upper convex hull of a spectrum, by Andrew's monotone chain."""

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Floats


@jit(error_model="numpy")
def divide_by_hull(positions: Floats, rows: Floats) -> Floats:
    """Divide each row by its hull. Rows with a NaN, and bands where it is not above 0, are NaN."""
    result = np.full_like(rows, np.nan)
    corners = np.empty(len(positions), np.int64)
    for number in range(len(rows)):
        row, count = rows[number], 0
        if not np.isfinite(row.sum()):
            continue
        for band in range(len(row)):
            while count > 1:
                a, b = corners[count - 2], corners[count - 1]
                above = (row[b] - row[a]) * (positions[band] - positions[a])
                if above > (row[band] - row[a]) * (positions[b] - positions[a]):
                    break
                count -= 1
            corners[count] = band
            count += 1
        for corner in range(count):
            a, b = corners[corner], corners[min(corner + 1, count - 1)]
            width = positions[b] - positions[a]
            slope = (row[b] - row[a]) / width if width > 0 else 0.0
            for band in range(a, max(b, a + 1)):
                hull = row[a] + slope * (positions[band] - positions[a])
                if hull > 0:
                    result[number, band] = row[band] / hull
    return result
