"""The size of a pixel after what users do with xarray: right, or unknown."""

import numpy as np
import pytest
import rioxarray  # noqa: F401 (registers .rio)
import xarray as xr

import napari_hsi as hsi
from napari_hsi.core.grid import pixel_size_mm


@pytest.fixture
def cube(tmp_path):
    np.save(tmp_path / "cube.npy", np.ones((20, 30, 6), "f4"))
    return hsi.open_cube(tmp_path / "cube.npy", pixel_size_mm=(0.5, 0.2))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda c: c[:, 3::2, ::-3], (1, 0.6)),
        (lambda c: c.coarsen(y=2, x=3).mean(), (1, 0.6)),
        (lambda c: xr.concat([c, c], "y"), (0.5, 0.2)),
        (lambda c: c.assign_coords(y=c.y * 500, x=c.x * 0.2), (0.5, 0.2)),
        (lambda c: c.assign_coords(y=c.y * 500)[:, :9], None),
        (lambda c: c.assign_coords(x=c.x * 0.2)[:, :, :9], None),
    ],
)
def test_cubes_their_maps_and_saved_maps(cube, change, expected, tmp_path):
    changed = change(cube)
    image = changed.hsi.index("B1 + B2")
    for data in (changed, image, hsi.open_map(hsi.save_cube(image, tmp_path / "map.tif"))):
        assert pixel_size_mm(data) == (expected and pytest.approx(expected))


def test_web_mercator_gives_the_size_on_the_ground(cube):
    placed = cube.assign_coords(x=5e5 + cube.x * 0.5, y=5e6 - cube.y * 0.5).rio.write_crs(32633)
    for data in (placed, placed.rio.reproject(3857)):
        assert pixel_size_mm(data) == pytest.approx((500, 500), rel=0.01)


@pytest.mark.parametrize("size", [0, -1, "wide", (1, 2, 3), np.nan])
def test_a_size_that_is_none(cube, size):
    with pytest.raises(hsi.HsiError, match="A pixel size is"):
        hsi.open_cube(cube.attrs["source"], pixel_size_mm=size)
