import json

import dask.array as da
import h5py
import numpy as np
import pytest
import rioxarray
import xarray as xr
import zarr
from affine import Affine
from support.paths import SAMPLE_DATA

import napari_hsi as hsi
from napari_hsi.core.lazy import source_of

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
NM = np.arange(450.0, 900, 50)
VALUES = np.random.default_rng(0).integers(100, 9000, (9, 12, 9), np.int16)
"""(y, x, band), as high as it has bands."""
VALUES[..., 6], VALUES[4, 5], VALUES[2, 3] = 0, 0, -9999


def assert_same(found, expected):
    xr.testing.assert_allclose(found, expected, rtol=1e-6)
    assert found.dtype == expected.dtype
    for key in ("kind", "pixel_size_mm", "weak_bands"):
        assert found.attrs.get(key) == expected.attrs.get(key)


@pytest.mark.parametrize(
    "wrap", [np.asarray, np.ndarray.tolist, zarr.array, lambda a: da.from_array(a, (4, 5, 2))]
)
@pytest.mark.parametrize(
    "options", [{}, {"scale": 10000, "pixel_size_mm": 0.5}, {"kind": "radiance"}]
)
def test_an_array_gives_the_cube_of_its_file(wrap, options, tmp_path):
    values = VALUES[:7].astype(int)
    np.save(tmp_path / "a.npy", values)
    expected = hsi.open_cube(tmp_path / "a.npy", wavelengths=NM[::-1], **options)
    assert_same(hsi.as_cube(wrap(values), wavelengths=NM[::-1] / 1000, **options), expected)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "array",
    [
        xr.DataArray(VALUES, {"band": NM}, ("y", "x", "band")),
        xr.DataArray(VALUES.T, {"wl": ("a", NM / 1000, {"units": "um"})}, ("a", "col", "row")),
        xr.DataArray(VALUES.transpose(0, 2, 1), {"Wavelength": ("k", NM)}, ("line", "k", "c")),
        xr.DataArray(VALUES[None], {"band": [f"{nm} nm" for nm in NM]}, ("time", "y", "x", "band")),
        xr.DataArray(VALUES, dims=("y", "x", "z"), attrs={"wavelengths": NM}),
    ],
)
def test_anyones_data_array(array, lazy):
    array = array.assign_attrs(_FillValue=-9999, scale_factor=1e-4)
    cube = hsi.as_cube(array.chunk(3) if lazy else array)
    expected = VALUES.transpose(2, 0, 1) / 10000
    expected[:, 2, 3] = expected[:, 4, 5] = np.nan
    np.testing.assert_allclose(cube, expected, rtol=1e-6)
    np.testing.assert_array_equal(cube["wavelength"], NM)
    assert np.flatnonzero(~cube["good_band"].values).tolist() == [6]


def test_which_end_holds_the_bands():
    assert hsi.as_cube(VALUES[:7], wavelengths=NM[:7]).shape == (7, 12, 9)
    assert hsi.as_cube(VALUES[:7], wavelengths="450-850").shape == (9, 7, 12)
    assert hsi.as_cube(VALUES, wavelengths=NM).shape == (9, 9, 12)
    assert hsi.as_cube(VALUES, wavelengths=NM, bands_first=True).shape == (9, 12, 9)
    with pytest.raises(hsi.WavelengthError, match="3 wavelengths were given for 9 bands"):
        hsi.as_cube(VALUES, wavelengths=NM[:3])


def test_a_masked_array_and_nodata_agree():
    assert_same(hsi.as_cube(np.ma.masked_equal(VALUES, -9999)), hsi.as_cube(VALUES, nodata=-9999))


@pytest.mark.parametrize("options", [{}, {"chunks": {"band": 1}}, {"mask_and_scale": True}])
@pytest.mark.parametrize("name", ["a.tif", "a.hdr"])
def test_rioxarray_gives_what_open_cube_gives(name, options, tmp_path):
    array = xr.DataArray(VALUES, {"wavelength": NM}, ("y", "x", "wavelength"))
    array = array.rio.write_crs(32633).rio.write_transform(Affine(2, 0, 5e5, 0, -2, 4e6))
    hsi.save_cube(hsi.as_cube(array, nodata=-9999, scale=10000), tmp_path / name)
    expected = hsi.open_cube(tmp_path / name)
    with rioxarray.open_rasterio(json.loads(expected.inputs)[-1], **options) as raster:
        cube = hsi.as_cube(raster)
        assert_same(cube, expected)
        assert cube.rio.crs == 32633
        assert cube.rio.transform() == Affine(2, 0, 5e5, 0, -2, 4e6)


def test_real_scans_through_rioxarray(real_data):
    headers = [next((real_data / "resonon-pika-crop").glob("*.hdr")), SAMPLE_DATA / "tray_01.hdr"]
    for expected in map(hsi.open_cube, headers):
        with rioxarray.open_rasterio(json.loads(expected.inputs)[1]) as raster:
            assert_same(hsi.as_cube(raster), expected)


def test_a_scale_that_may_have_outlived_arithmetic_is_refused():
    scaled = xr.DataArray(VALUES, attrs={"scale_factor": 1e-4}) / 10000
    with pytest.raises(hsi.DataError, match="scale=1 "):
        hsi.as_cube(scaled)
    assert float(hsi.as_cube(scaled, scale=1).max()) == pytest.approx(VALUES.max() / 10000)


def test_our_own_cube_stays_as_it_is():
    cube = hsi.open_scan(SAMPLE_DATA / "tray_01.hdr")[3:, 5:].hsi.snv()
    for one in (cube, cube + 1, cube.compute().transpose("y", "x", ...)):
        xr.testing.assert_identical(hsi.as_cube(one), one.transpose(*cube.dims))
    assert source_of(hsi.as_cube(cube)) is not None


def test_large_arrays_are_not_read(nothing_computed, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file, nothing_computed():
        for array in (
            da.ones((4000, 4000, 200)),
            file.create_dataset("a", (4000, 4000, 200), "f4"),
        ):
            assert hsi.as_cube(array, wavelengths="400-1000", scale=2).shape == (200, 4000, 4000)
