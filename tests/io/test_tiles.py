import pickle
import shutil
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.errors import HsiError
from napari_hsi.core.sampling import sample_spectra
from napari_hsi.io import tiles
from napari_hsi.io.chunking import choose_chunks
from napari_hsi.io.unpacked import decoded_once

VALUES = np.random.default_rng(0).random((6, 40, 30), np.float32)


class Counted(tiles.TiledSource):
    def __init__(self, unit, path=Path(__file__)):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tiles, "SMALLEST_TILE_BYTES", 1)
            super().__init__(path, VALUES.shape, VALUES.dtype, unit)
        self.boxes = []

    @contextmanager
    def opened(self):
        yield lambda box: self.boxes.append(box) or VALUES[box].copy()


@given(
    st.tuples(*(st.integers(1, size + 2) for size in VALUES.shape)),
    st.lists(st.integers(0, 5), min_size=1, max_size=8).map(np.array),
    st.integers(0, 29),
    st.integers(1, 9),
)
def test_any_window_of_any_tiling(unit, bands, start, step):
    source, rows, cols = Counted(unit), slice(start, 40, step), slice(29 - start, 30, step)
    np.testing.assert_array_equal(source.read(bands, rows, cols), VALUES[bands][:, rows, cols])
    ys, xs = np.array([39, start, 0]), np.array([start, 29, 0])
    np.testing.assert_array_equal(source.gather(bands, ys, xs), VALUES[bands][:, ys, xs].T)


def test_only_the_bands_asked_for_are_decoded_and_only_once():
    source = Counted((1, 10, 30))
    cube = make_cube(source, Axis.make(6), chunks=choose_chunks(source, 3))
    cube[2].compute()
    assert [box[0] for box in source.boxes] == [slice(2, 3)] * 4
    cube.compute()
    sample_spectra(cube, 100)
    assert len(source.boxes) == 24


def test_a_file_with_a_piece_for_each_band_is_decoded_once_outside_the_cache(monkeypatch):
    monkeypatch.setattr(tiles, "BLOCK_BYTES", VALUES.nbytes // 4)
    monkeypatch.setattr(tiles, "cache", tiles._Cache(VALUES.nbytes // 3))
    packed = Counted((1, 40, 30))
    source = decoded_once(packed)
    ys, xs = np.array([39, 0]), np.array([3, 29])
    np.testing.assert_array_equal(source.gather(np.array([4]), ys, xs), VALUES[4:5, ys, xs].T)
    assert len(packed.boxes) == 1
    for row in range(40):
        window = source.read(np.arange(6), slice(row, row + 1), slice(0, 30))
        np.testing.assert_array_equal(window, VALUES[:, row : row + 1])
    assert (len(packed.boxes), tiles.cache.size) == (6, 0)
    np.testing.assert_array_equal(
        make_cube(pickle.loads(pickle.dumps(source)), Axis.make(6)), VALUES
    )


def test_a_full_temporary_folder_is_named(monkeypatch):
    monkeypatch.setattr(tiles, "BLOCK_BYTES", 1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(HsiError, match="28,800 free bytes"):
        make_cube(decoded_once(Counted((2, 15, 7))), Axis.make(6)).compute()


def test_a_changed_file_is_not_served_from_the_cache(tmp_path):
    (path := tmp_path / "file").write_text("a")
    source, window = Counted((6, 40, 30), path), (np.arange(6), slice(0, 1), slice(0, 1))
    source.read(*window)
    path.write_text("longer")
    with pytest.raises(HsiError, match="has changed"):
        source.read(*window)
