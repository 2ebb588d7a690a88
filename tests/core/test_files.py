import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import rasterio
import zarr
from support.data import leaf_scene

import napari_hsi as hsi

CUBE, LABELS = leaf_scene()

NO_ROOM = """
import resource, signal, sys, numpy as np, xarray as xr, napari_hsi as hsi
from pathlib import Path
from affine import Affine
from napari_hsi.core.grid import grid_coords
grid = grid_coords(8, 9, Affine(1, 0, 5e5, 0, -1, 4e6), "EPSG:32633")
cube = xr.DataArray(np.ones((5, 8, 9), "f4"), grid, ("wavelength", "y", "x"))
path = hsi.save_cube(cube, sys.argv[1])
hsi.open_cube(path).load()
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
size = path.stat().st_size
for room in range(0, size - 50, size // 25):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    try:
        hsi.save_cube(cube + 1, path)
        sys.exit(f"saved in {room} bytes")
    except hsi.HsiError as error:
        assert "Cannot write" in str(error), error
    assert hsi.open_cube(path).max() == 1 and list(path.parent.iterdir()) == [path]
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("suffix", [".nc", ".tif"])
def test_running_out_of_room_at_any_point_is_an_error_and_keeps_the_old_file(tmp_path, suffix):
    command = [sys.executable, "-B", "-c", NO_ROOM, tmp_path / f"cube{suffix}"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("name", ["map.tif", "map.img"])
def test_a_new_map_does_not_keep_the_old_ones_pyramid(tmp_path, name):
    path = hsi.save_cube(CUBE[0].copy(data=LABELS), tmp_path / name)
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(path, "r+") as file:
        file.build_overviews([2])
    assert (tmp_path / f"{name}.ovr").exists()
    with rasterio.open(hsi.save_cube(CUBE[0].copy(data=0 * LABELS + 7), path)) as file:
        assert (file.read(1, out_shape=(12, 18)) == 7).all()


def test_a_zarr_store_that_is_rewritten_in_place_has_changed(tmp_path):
    cube = hsi.open_cube(path := hsi.save_cube(CUBE, tmp_path / "cube.zarr"))
    zarr.open_array(path / "cube", mode="r+")[:] = 1
    with pytest.raises(hsi.HsiError, match="has changed"):
        cube.load()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("suffix", [".hdr", ".tif", ".nc", ".zarr"])
def test_names_that_are_not_unicode(tmp_path, suffix):
    name = os.fsdecode(b"bl\xe9")
    path = hsi.save_cube(CUBE, tmp_path / name / f"{name}{suffix}")
    np.testing.assert_array_equal(hsi.open_cube(path), CUBE)
    table = pd.DataFrame({"file": [name]})
    assert pd.read_csv(hsi.save_table(table, tmp_path / "table.csv"))["file"][0] == "bl%E9"
    with pytest.raises(hsi.HsiError, match=r"bl%E9.*not Unicode"):
        hsi.save_table(table, tmp_path / "table.arff")
