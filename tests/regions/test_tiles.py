import numpy as np
import pytest
from affine import Affine
from support.shapes import ellipse, scene

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.grid import grid_coords, transform_of
from napari_hsi.regions.tiles import cut_tiles, cut_trays

PLANT = np.any([ellipse((200, 80), (y, 40), (15, 25)) for y in (20, 52, 110, 170)], axis=0)


def test_trays_lie_between_gaps_and_crumbs_are_no_trays():
    plant = PLANT.copy()
    plant[80, 5:9] = True
    trays = cut_trays(scene(plant).assign_attrs(source="/data/long.hdr"))
    assert [tray.attrs["piece"] for tray in trays] == [f"long tray {n}" for n in (1, 2, 3)]
    assert len({tray.attrs["group"] for tray in trays}) == 3
    rows = np.concatenate([tray["y"] for tray in trays])
    assert len(set(rows)) == len(rows)
    assert PLANT[rows].sum() == PLANT.sum()


def test_tiles_cover_a_tray_lazily_and_share_its_group(nothing_computed):
    cube = scene(PLANT).chunk(y=50)
    with nothing_computed():
        tray = cut_trays(cube, rectangles=[((0, 70), (0, 80)), ((90.2, 130), (-3, 70))])[1]
        tiles = cut_tiles(tray, (25, 30))
    assert [tile.shape[1:] for tile in tiles] == [(h, w) for h in (25, 15) for w in (30, 30, 10)]
    assert tiles[4].attrs["piece"] == "scan tray 2 tile 5"
    assert {tile.attrs["group"] for tile in tiles} == {"scan tray 2"}
    np.testing.assert_array_equal(tiles[4], cube[:, 115:130, 30:60])


@pytest.mark.parametrize("transform", [Affine(2, 0, 500, 0, -2, 900), Affine(2, 1, 500, 1, -2, 9)])
def test_a_tile_of_a_tray_keeps_its_place_on_the_map(transform):
    cube = scene(PLANT).assign_coords(grid_coords(200, 80, transform, "EPSG:32615"))
    tile = cut_tiles(cut_trays(cube, rectangles=[((90, 130), (10, 70))])[0], 20)[4]
    expected = np.reshape(transform, (3, 3)) @ np.reshape(Affine.translation(30, 110), (3, 3))
    for found in (transform_of(tile), tile.rio.transform()):
        np.testing.assert_allclose(np.reshape(found, (3, 3)), expected)


def test_bad_cuts_are_explained():
    cube = scene(PLANT * 0)
    with pytest.raises(DataError, match="no trays"):
        cut_trays(cube)
    with pytest.raises(DataError, match="none of the 200"):
        cut_trays(cube, rectangles=[((300, 400), (0, 10))])
    with pytest.raises(RecipeError, match="top, bottom"):
        cut_trays(cube, rectangles=[(0, 10, 0, 10)])
    with pytest.raises(RecipeError, match="at least 1"):
        cut_tiles(cube, 0)
