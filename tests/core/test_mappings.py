import gc

import numpy as np
import pytest
from support.data import write_envi

import napari_hsi as hsi
from napari_hsi.core import mappings

VALUES = np.arange(24, dtype="u2").reshape(2, 3, 4)


def test_many_open_cubes_keep_few_files_mapped(tmp_path):
    path = write_envi(tmp_path / "scan.hdr", VALUES)
    cubes = [hsi.open_cube(path) for _ in range(2 * mappings.MOST_KEPT)]
    for cube in cubes * 2:
        np.testing.assert_array_equal(cube, VALUES)
    assert len(mappings._kept) == mappings.MOST_KEPT
    del cubes, cube
    gc.collect()
    assert not mappings._kept


def test_a_file_that_was_replaced_is_not_read_as_the_old_one(tmp_path):
    cube = hsi.open_cube(write_envi(tmp_path / "scan.hdr", VALUES))
    copy = hsi.open_cube(hsi.save_cube(cube, tmp_path / "copy.hdr"))
    np.testing.assert_array_equal(copy, VALUES)
    hsi.save_cube(cube[:, :2], tmp_path / "copy.hdr")
    with pytest.raises(hsi.HsiError, match="has changed"):
        copy.compute()
