import numpy as np
from support.almonds import MASK
from support.shapes import ellipse
from support.small_scans import NM, cube

import napari_hsi as hsi
from napari_hsi.core.progress import silent
from napari_hsi.project.first_format import first_numbers


def test_kernels_that_touch_get_the_numbers_that_the_first_release_gave_them():
    centres = [(20 + 24 * (n // 4) + n * n % 3, 20 + 20 * (n % 4) + n % 2) for n in range(12)]
    kernels = [ellipse((90, 100), at, (13, 9), (n % 5 - 2) / 5) for n, at in enumerate(centres)]
    scan = cube(np.where(np.any(kernels, axis=0), 0.5, 0.03) * np.ones((len(NM), 1, 1)))
    recipe = hsi.Recipe(mask=MASK, unit={"name": "object", "split_touching": True})
    numbers = first_numbers(scan, recipe, silent)
    assert [numbers[at] for at in centres] == [1, 4, 2, 3, 6, 7, 8, 5, 9, 10, 11, 12]
