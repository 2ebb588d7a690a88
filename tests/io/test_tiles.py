from contextlib import contextmanager
from pathlib import Path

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


def test_memory_is_bounded_when_each_band_is_one_piece(monkeypatch):
    monkeypatch.setattr(tiles, "BLOCK_BYTES", VALUES.nbytes // 4)
    monkeypatch.setattr(tiles, "cache", tiles._Cache(VALUES.nbytes // 3))
    source = Counted((1, 40, 30))
    assert choose_chunks(source, None) == ((10,) * 4, (30,))
    for row in range(40):
        source.read(np.arange(6), slice(row, row + 1), slice(0, 30))
        assert tiles.cache.size <= VALUES.nbytes // 3
    assert len(source.boxes) == 24


def test_a_changed_file_is_not_served_from_the_cache(tmp_path):
    (path := tmp_path / "file").write_text("a")
    source, window = Counted((6, 40, 30), path), (np.arange(6), slice(0, 1), slice(0, 1))
    source.read(*window)
    path.write_text("longer")
    with pytest.raises(HsiError, match="has changed"):
        source.read(*window)
