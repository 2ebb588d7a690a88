"""Files from real cameras, each compared with another library's reading."""

import numpy as np
import pytest
import rasterio
import scipy.io
import xarray as xr

from napari_hsi.core.grid import transform_of
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.envi.library import open_library
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.references import find_references

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def as_gdal_reads(path):
    with rasterio.open(path) as dataset:
        return dataset.read(masked=True).astype("f4").filled(np.nan), dataset.transform


@pytest.mark.parametrize(
    ("folder", "pattern", "bands", "bad"),
    [
        ("corn-kernel", "4*.raw", 580, 0),
        ("headwall-dark", "darkReference", 978, 0),
        ("emit-chip", "*_ex", 285, 41),
        ("resonon-pika-crop", "*.bip", 240, 0),
    ],
)
def test_envi(real_data, folder, pattern, bands, bad):
    (data,) = (real_data / folder).glob(pattern)
    expected, transform = as_gdal_reads(data)
    for path in (data, data.parent):
        cube = open_cube(path)
        np.testing.assert_array_equal(cube, expected)
        assert (len(cube["wavelength"]), (~cube["good_band"].values).sum()) == (bands, bad)
        assert 360 < cube["wavelength"][0] < 400
        assert transform.is_identity or transform_of(cube).almost_equals(transform)


def test_geotiffs(real_data):
    paths = find_cubes(real_data / "neon-tree-crowns")
    assert len(paths) == 54
    for path in paths[::6]:
        expected, transform = as_gdal_reads(path)
        np.testing.assert_array_equal(cube := open_cube(path), expected)
        assert transform.is_identity or transform_of(cube).almost_equals(transform)


def test_netcdf_and_references(real_data):
    folder = real_data / "specim-lines-with-refs"
    with xr.open_dataarray(folder / "capture.nc") as expected:
        cube = open_cube(folder)
        np.testing.assert_array_equal(cube, expected.transpose("wavelength", "sample", "point"))
        np.testing.assert_array_equal(cube["wavelength"], expected["wavelength"])
    assert find_references(folder / "capture.nc") == (folder / "white.nc", folder / "black.nc")
    corn = [path.stem for path in find_references(real_data / "corn-kernel")]
    assert corn == ["white_reference_crop", "dark_reference_crop"]


@pytest.mark.parametrize(
    ("name", "key", "listed"),
    [
        ("a_hsi_img_for_VI_demo.mat", "hsi_img", "wavelengths"),
        ("an_hsi_img_for_class_demo.mat", "hsi_sub", "wavlength"),
    ],
)
def test_matlab(real_data, name, key, listed):
    path = real_data / "gatorsense-demo-cubes" / name
    cube, expected = open_cube(path), scipy.io.loadmat(path, squeeze_me=True)
    order = np.argsort(expected[listed], kind="stable")
    np.testing.assert_array_equal(cube, expected[key].transpose(2, 0, 1)[order])
    np.testing.assert_array_equal(cube["wavelength"], expected[listed][order])


def test_a_resonon_spectrum(real_data):
    (path,) = (real_data / "resonon-pika-crop").glob("*.spec")
    np.testing.assert_array_equal(open_library(path), [np.fromfile(path, "<f4")])


@pytest.mark.parametrize(
    ("name", "data", "shape", "itemsize", "ends"),
    [
        ("Metadata_Ultris_SR5.hdr", "a.cue", (51, 275, 290), 2, [450, 850]),
        ("Metadata_Specim_IQ.hdr", "a.dat", (204, 512, 512), 4, [397.32, 1003.58]),
    ],
)
def test_headers_of_snapshot_cameras(real_data, tmp_path, name, data, shape, itemsize, ends):
    (tmp_path / "a.hdr").write_bytes((real_data / "other-programs" / name).read_bytes())
    with (tmp_path / data).open("wb") as file:
        file.truncate(itemsize * np.prod(shape))
    (found,) = find_cubes(tmp_path)
    cube = open_cube(found)
    assert (cube.shape, cube["wavelength"].values[[0, -1]].tolist()) == (shape, ends)


def test_a_neon_tile_keeps_its_place(real_data):
    cube = open_cube(real_data / "other-programs" / "neon.h5")
    assert cube.rio.crs.to_epsg() == 32611
    assert transform_of(cube).to_gdal() == (257_000, 1, 0, 4_112_000, 0, -1)
