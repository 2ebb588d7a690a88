import pickle

import h5py
import numpy as np
import pytest
import rioxarray  # noqa: F401 (registers .rio)
import scipy.io
import xarray as xr
import zarr
from affine import Affine

from napari_hsi.core.errors import HsiError
from napari_hsi.core.grid import transform_of
from napari_hsi.core.lazy import source_of
from napari_hsi.core.source import MappedSource
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.finding import find_cubes, is_cube_file
from napari_hsi.io.maps import open_map

VALUES = np.random.default_rng(0).integers(1, 10_000, (7, 9, 11), np.int16)
LAST = VALUES.transpose(1, 2, 0)
WAVELENGTHS = 450.5 + 4 * np.arange(7)
WRITERS = {
    "3.nc": lambda data, path: data.to_netcdf(path, engine="scipy"),
    "4.nc": lambda data, path: data.to_netcdf(path, engine="h5netcdf"),
    "2.zarr": lambda data, path: data.to_zarr(path, zarr_format=2, consolidated=False),
    "3.zarr": lambda data, path: data.to_zarr(path, zarr_format=3, consolidated=False),
}


def check(cube, values=VALUES):
    np.testing.assert_allclose(pickle.loads(pickle.dumps(cube)), values, rtol=1e-6)
    np.testing.assert_allclose(cube["wavelength"], WAVELENGTHS)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("names", "order"),
    [
        (("wavelength", "y", "x"), (2, 0, 1)),
        (("band", "lat", "lon"), (0, 1, 2)),
        (("wl", "line", "sample"), (1, 0, 2)),
        (("bands", "sample", "point"), (1, 2, 0)),
    ],
)
def test_any_dimension_names_and_order(tmp_path, name, names, order):
    data = xr.DataArray(VALUES, {names[0]: WAVELENGTHS}, names, "scan")
    data = data.transpose(*(names[index] for index in order)).expand_dims("time")
    WRITERS[name](data.to_dataset(), tmp_path / name)
    check(cube := open_cube(tmp_path / name, chunks=4))
    assert cube.dtype == np.int16
    assert find_cubes(tmp_path) == [tmp_path / name]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("packed", [True, False])
def test_fill_values_and_packing(tmp_path, name, packed):
    values = np.where(VALUES % 5, VALUES / 1000 + 1, np.nan)
    coords = {"wavelength": ("wavelength", WAVELENGTHS / 1000, {"units": "um"})}
    data = xr.DataArray(values, coords, ("wavelength", "y", "x"), "scan")
    data.encoding = {"_FillValue": -9999}
    if packed:
        data.encoding |= {"dtype": "i2", "scale_factor": 0.001, "add_offset": 1.0}
    WRITERS[name](data.to_dataset(), tmp_path / name)
    check(open_cube(tmp_path / name), values)


@pytest.mark.parametrize("name", WRITERS)
def test_a_slice_that_rioxarray_georeferenced(tmp_path, name):
    transform = Affine(2, 0, 500_000, 0, -2, 4_000_000)
    coords = {"band": np.arange(1, 8), "y": 3_999_999.0 - 2 * np.arange(9)}
    coords["x"] = 500_001.0 + 2 * np.arange(11)
    data = xr.DataArray(VALUES, coords, ("band", "y", "x"), "scan").rio.write_crs(32633)
    WRITERS[name](data.rio.write_transform(transform)[:, 2:, 1:].to_dataset(), tmp_path / name)
    cube = open_cube(tmp_path / name)
    assert "wavelength" not in cube.coords
    assert cube.rio.crs.to_epsg() == 32633
    assert transform_of(cube) == cube.rio.transform() == Affine(2, 0, 500_002, 0, -2, 3_999_996)


@pytest.mark.parametrize("storage", [{}, {"chunks": (4, 5, 3), "compression": "gzip"}])
def test_hdf5_with_groups(tmp_path, storage):
    with h5py.File(path := tmp_path / "site.h5", "w") as file:
        data = file.create_dataset("SITE/Reflectance_Data", data=LAST.astype(">i2"), **storage)
        data.attrs.update({"Scale_Factor": [10000.0], "Data_Ignore_Value": [-9999.0]})
        file["SITE/Metadata/Wavelength"] = WAVELENGTHS
        file["SITE/Metadata/good_wavelengths"] = np.arange(7) > 0
        file["SITE/preview"] = np.zeros((9, 11, 3), "u1")
    check(cube := open_cube(path), VALUES / 10_000)
    assert cube["good_band"].values.sum() == 6
    assert isinstance(source_of(cube).parent.parent, MappedSource) == (not storage)


def test_a_bare_zarr_array_with_wavelengths_in_its_attributes(tmp_path):
    attributes = {"wavelengths": list(WAVELENGTHS)}
    array = zarr.create_array(tmp_path / "s", data=VALUES, chunks=(2, 4, 4), attributes=attributes)
    check(open_cube(tmp_path / "s"))
    array[:] = VALUES + 1
    check(open_cube(tmp_path / "s"), VALUES + 1)


@pytest.mark.parametrize("values", [VALUES, LAST])
def test_matlab_5(tmp_path, values):
    arrays = {"img": values, "wavlength": WAVELENGTHS, "truth": VALUES[0] % 3, "note": "text"}
    scipy.io.savemat(path := tmp_path / "scan.mat", arrays, do_compression=True)
    check(open_cube(path))
    np.testing.assert_array_equal(open_map(path), VALUES[0] % 3)


def test_matlab_73(tmp_path):
    with h5py.File(path := tmp_path / "scan.mat", "w", userblock_size=512) as file:
        for name, values in {"img": LAST, "wl": WAVELENGTHS[None], "truth": VALUES[0]}.items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("rb+") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    check(open_cube(path))
    np.testing.assert_array_equal(open_map(path), VALUES[0])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("values", [VALUES, LAST])
def test_npy(tmp_path, values, order):
    np.save(path := tmp_path / "scan.npy", values.copy(order))
    check(open_cube(path, wavelengths=WAVELENGTHS))
    np.testing.assert_array_equal(open_cube(path), values.transpose(2, 0, 1))


def test_several_arrays_need_a_choice(tmp_path):
    scipy.io.savemat(path := tmp_path / "two.mat", {"before": LAST, "after": LAST + 1})
    with pytest.raises(HsiError, match=r"before, after.*variable="):
        open_cube(path)
    with pytest.raises(HsiError, match="Did you mean 'after'"):
        open_cube(path, variable="aftr")
    np.testing.assert_array_equal(open_cube(path, variable="after"), VALUES + 1)


def test_arrays_that_are_no_cubes(tmp_path):
    np.save(path := tmp_path / "scan.npy", VALUES[0])
    assert not is_cube_file(path)
    for values, message in [(VALUES[0], "3 dimensions"), (VALUES * 1j, "real"), ([{}], "objects")]:
        np.save(path, values)
        with pytest.raises(HsiError, match=message):
            open_cube(path)


@pytest.mark.parametrize("name", ["3.nc", "4.nc", "a.npy", "a.mat"])
def test_a_cut_file_is_listed_and_refused(tmp_path, name):
    path, data = tmp_path / name, xr.DataArray(VALUES, name="scan")
    writers = WRITERS | {
        "a.npy": lambda data, path: np.save(path, VALUES),
        "a.mat": lambda data, path: scipy.io.savemat(path, {"scan": VALUES}),
    }
    writers[name](data, path)
    path.write_bytes(path.read_bytes()[:-300])
    assert find_cubes(tmp_path) == [path]
    with pytest.raises(HsiError, match=name):
        open_cube(path)


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("lost", [1, 30, 100, 700])
def test_a_cut_matlab_file_is_refused_on_opening(tmp_path, compressed, lost):
    arrays = {"scan": LAST, "wavelengths": WAVELENGTHS}
    scipy.io.savemat(path := tmp_path / "a.mat", arrays, do_compression=compressed)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(HsiError, match="cut short"):
        open_cube(path)


@pytest.mark.parametrize("locking", ["xarray", False, True, "best-effort"])
def test_a_file_that_this_process_has_open(tmp_path, locking):
    data = xr.DataArray(VALUES, {"wavelength": WAVELENGTHS}, ("wavelength", "y", "x"), "scan")
    data.to_netcdf(path := tmp_path / "a.nc", engine="h5netcdf", encoding={"scan": {"zlib": True}})
    other = xr.open_dataset(path) if locking == "xarray" else h5py.File(path, "r+", locking=locking)
    with other:
        check(open_cube(path))
        np.testing.assert_array_equal(other["scan"], VALUES)


@pytest.mark.parametrize("code", [None, b"32611"])
def test_the_grid_of_neon(tmp_path, code):
    with h5py.File(path := tmp_path / "site.h5", "w") as file:
        file["SITE/Reflectance/Data"] = LAST
        system = file.create_group("SITE/Reflectance/Metadata/Coordinate_System")
        system["Map_Info"] = b"UTM, 1, 1, 257000, 4112000, 2, 2, 11, North, WGS-84, units=Meters, 0"
        if code:
            system["EPSG Code"] = code
    cube = open_cube(path)
    assert cube.rio.crs.to_epsg() == 32611
    assert transform_of(cube) == Affine(2, 0, 257_000, 0, -2, 4_112_000)


def test_a_huge_chunk_is_refused_when_opening(tmp_path):
    shape = (100, 10_000, 10_000)
    zarr.create_array(tmp_path / "big.zarr", shape=shape, chunks=shape, dtype="f4")
    with pytest.raises(HsiError, match="40,000,000,000 bytes at a time"):
        open_cube(tmp_path / "big.zarr")
    zarr.create_array(tmp_path / "wide.zarr", shape=(10**6, 10**6, 9), dtype="u1")
    with pytest.raises(HsiError, match="9,000,000,000,000 values"):
        open_cube(tmp_path / "wide.zarr")
