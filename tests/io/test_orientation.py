import h5py
import numpy as np
import pytest
import tifffile
import xarray as xr
from support import scenes
from support.paths import SALAMI_NM

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture(params=["salami", "seeds", "tray"])
def scene(request):
    if request.param == "seeds":
        return scenes.painted(scenes.grey(0.03), (scenes.GREEN, scenes.SEEDS), counts=True).values
    if request.param == "tray":
        scan = hsi.samples.simulate_tray(
            request.getfixturevalue("tmp_path") / "made", height=100, width=120, bands=60
        )
        return hsi.open_cube(scan.path).values
    path = request.getfixturevalue("real_data") / "salami/multispectral_day01.mat"
    return hsi.open_cube(path, wavelengths=SALAMI_NM).values[:, 60:460:4, 20:500:4]


def saved(values, form):
    values = np.ascontiguousarray(values)
    if form == "npy":
        np.save("a.npy", values)
    elif form == "h5":
        with h5py.File("a.h5", "w") as file:
            file["data"] = values
    else:
        tifffile.imwrite("a.tif", values, compression="zlib" if form == "zlib" else None)
    return f"a.{form}".replace("zlib", "tif")


@pytest.mark.parametrize("given", ["none", "list", "range"])
@pytest.mark.parametrize(
    ("form", "order"),
    [(form, order) for form in ("npy", "h5") for order in ("byx", "ybx", "yxb")]
    + [(form, order) for form in ("tif", "zlib") for order in ("byx", "yxb")],
)
def test_the_bands_are_found_in_any_dimension(scene, form, order, given):
    nm = {"none": None, "list": np.linspace(410, 955, len(scene)), "range": "410-955"}[given]
    path = saved(scene.transpose(["byx".index(axis) for axis in order]), form)
    np.testing.assert_array_equal(np.nan_to_num(hsi.open_cube(path, wavelengths=nm)), scene)


@pytest.mark.parametrize("cut", [np.s_[:, 30:38], np.s_[:, :, 40:48], np.s_[:, 20:32, 30:44]])
def test_a_narrow_strip_keeps_its_usual_order(scene, cut):
    strip = scene[cut]
    for path in (saved(strip.transpose(1, 2, 0), "npy"), saved(strip, "tif")):
        assert hsi.open_cube(path).shape == strip.shape


def test_wavelengths_in_metres_need_no_unit():
    coords = {"wavelength": scenes.NM * 1e-9}
    xr.DataArray(np.ones((6, 7, 40)), coords, ("y", "x", "wavelength"), "r").to_netcdf("a.nc")
    np.testing.assert_allclose(hsi.open_cube("a.nc").wavelength, scenes.NM)
