import h5py
import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.io.arrays.hdf5_chunks import box_reader

VALUES = np.random.default_rng(0).integers(0, 900, (7, 23, 18))


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">i2", "<f4", ">f8"])
@pytest.mark.parametrize(
    "filters",
    [
        {"compression": "gzip"},
        {"compression": "gzip", "shuffle": True},
        {"compression": "gzip", "fletcher32": True},
        {"compression": "lzf"},
    ],
)
def test_boxes_equal_those_of_h5py(tmp_path, dtype, filters):
    with h5py.File(tmp_path / "cube.h5", "w") as file:
        data = file.create_dataset(
            "a", VALUES.shape, dtype, chunks=(3, 8, 5), fillvalue=7, **filters
        )
        data[:, :14] = VALUES[:, :14]  # the last row of chunks is never written
        for box in [np.s_[0:7, 0:23, 0:18], np.s_[2:4, 7:20, 4:5], np.s_[3:7, 9:20, 11:17]]:
            np.testing.assert_array_equal(box_reader(data)(box), data[box])


def test_a_damaged_chunk_is_a_clear_error(tmp_path):
    with h5py.File(path := tmp_path / "cube.h5", "w") as file:
        data = file.create_dataset("a", data=VALUES, chunks=(3, 8, 5), compression="gzip")
        data.id.write_direct_chunk((0, 0, 0), b"not deflated")
    with pytest.raises(hsi.HsiError, match="Cannot read"):
        hsi.open_cube(path).compute()
