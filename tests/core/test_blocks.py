import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.sources import SQUARES, VALUES, lazy_cube_of

from napari_hsi.core.blocks import map_blocks, map_spectra


@given(st.slices(3), st.slices(12), st.slices(9) | st.integers(0, 8))
def test_any_slice_of_a_masked_map(layers, rows, cols):
    cube, bands = lazy_cube_of(chunks=SQUARES), np.array([0, 2, 5])
    mask = map_spectra(lambda spectra: spectra[:, 0] > 0.5, cube, bands, dtype=bool)
    lazy = map_spectra(np.sqrt, cube, bands, mask=mask, layers=3)
    expected = np.where(VALUES[0] > 0.5, np.sqrt(VALUES[bands]), np.nan)
    np.testing.assert_array_equal(lazy[layers, rows, cols], expected[layers, rows, cols])


def test_a_slice_of_a_map_computes_only_that_slice():
    seen = []

    def note(block):
        seen.append(block.window)
        return np.zeros(block.shape)

    map_blocks(note, lazy_cube_of(), dtype=float)[1:3, 2:6].compute()
    assert seen == [(slice(1, 3), slice(2, 6))]


def test_a_map_keeps_the_mask_that_it_was_given():
    mask = VALUES[0] > 0.5
    lazy = map_spectra(lambda rows: rows[:, 0], lazy_cube_of(), np.array([1]), mask=mask)
    expected = np.where(mask, VALUES[1], np.nan)
    mask[:] = False
    np.testing.assert_array_equal(lazy, expected)
