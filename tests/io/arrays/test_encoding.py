"""No data and signs in named arrays, compared with what xarray and GDAL decode."""

import h5py
import numpy as np
import pytest
import rasterio
import xarray as xr
import zarr

from napari_hsi.core.sampling import read_pixels
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.maps import open_map

pytestmark = [
    pytest.mark.filterwarnings("ignore::xarray.SerializationWarning"),
    pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning"),
]

VALUES = np.random.default_rng(0).integers(-6, 9, (7, 9, 11), np.int16)
DIMS = ("band", "y", "x")
ATTRIBUTES = {
    "both": {"_FillValue": -1, "missing_value": 3},
    "a list": {"missing_value": [-2, 4, 5]},
    "a list and one": {"_FillValue": -1, "missing_value": [-2, 4]},
    "packed": {"_FillValue": -1, "missing_value": 3, "scale_factor": 0.5, "add_offset": 2.0},
    "unsigned": {"_Unsigned": "true"},
    "unsigned fill": {"_Unsigned": "true", "_FillValue": -1, "scale_factor": 0.5},
    "signed": {"_Unsigned": "false", "missing_value": 3},
}


def write(path, values, attrs):
    """Write the stored numbers as they are, which xarray's own encoding would not."""
    if path.suffix == ".zarr":
        version = int(path.stem)
        attrs, dims = dict(attrs), list(DIMS[-values.ndim :])
        options = {"dimension_names": dims}
        if version == 2:
            options = {"fill_value": attrs.pop("_FillValue", None)}
            attrs["_ARRAY_DIMENSIONS"] = dims
        group = zarr.create_group(path, zarr_format=version)
        group.create_array("scan", data=values, attributes=attrs, **options)
        return path
    typed = {
        key: np.array(value, values.dtype) if isinstance(value, int | list) else value
        for key, value in attrs.items()
    }
    if path.stem == "3":
        from scipy.io import netcdf_file

        with netcdf_file(path, "w") as file:
            for dim, size in zip(DIMS[-values.ndim :], values.shape, strict=True):
                file.createDimension(dim, size)
            variable = file.createVariable("scan", values.dtype, DIMS[-values.ndim :])
            variable[:] = values
            for key, value in typed.items():
                setattr(variable, key, value)
    else:
        import h5netcdf

        with h5netcdf.File(path, "w") as file:
            file.dimensions = dict(zip(DIMS[-values.ndim :], values.shape, strict=True))
            options = {"compression": "gzip"} if path.stem == "packed" else {}
            options["fillvalue"] = typed.pop("_FillValue", None)
            dims = DIMS[-values.ndim :]
            file.create_variable("scan", dims, data=values, **options).attrs.update(typed)
    return path


def as_xarray_reads(path):
    options = {"engine": "zarr", "consolidated": False} if path.is_dir() else {}
    with xr.open_dataset(path, **options) as dataset:
        return dataset["scan"].values


@pytest.mark.parametrize("marks", ATTRIBUTES)
@pytest.mark.parametrize("name", ["3.nc", "4.nc", "packed.nc", "2.zarr", "3.zarr"])
def test_cubes_and_maps(tmp_path, name, marks):
    path = write(tmp_path / name, VALUES, ATTRIBUTES[marks])
    cube, expected = open_cube(path), as_xarray_reads(path)
    assert not np.array_equal(expected, VALUES)
    np.testing.assert_array_equal(cube, expected)
    ys, xs = np.indices(VALUES.shape[1:]).reshape(2, -1)
    np.testing.assert_array_equal(read_pixels(cube, ys, xs), expected[:, ys, xs].T)
    (tmp_path / "map").mkdir()
    image = open_map(write(tmp_path / "map" / name, VALUES[0], ATTRIBUTES[marks]))
    np.testing.assert_array_equal(
        image, expected[0] if image.dtype.kind == "f" else np.nan_to_num(expected[0])
    )


def test_plain_hdf5(tmp_path):
    values = VALUES.astype("i8") + 2**60
    with h5py.File(path := tmp_path / "scan.h5", "w") as file:
        data = file.create_dataset("scan", data=values.transpose(1, 2, 0), fillvalue=2**60 + 2)
        data.attrs.update({"_FillValue": 2**60 + 1, "missing_value": [2**60 + 3], "nodata": "none"})
    np.testing.assert_array_equal(np.isnan(open_cube(path)), np.isin(VALUES, [1, 2, 3]))


def test_chunks_of_zarr_that_were_never_written(tmp_path):
    shape, path = (9, 11, 7), tmp_path / "scan.zarr"
    array = zarr.create_array(path, shape=shape, chunks=(3, 11, 7), dtype="i2", fill_value=-9999)
    array[:3] = 5
    assert np.isnan(open_cube(path).values).all(axis=(0, 2)).tolist() == [False] * 3 + [True] * 6


@pytest.mark.parametrize(
    ("values", "attrs"),
    [
        (VALUES, {"_FillValue": -1, "valid_range": [-3, 6]}),
        (VALUES, {"_FillValue": -1, "valid_min": -3, "valid_max": 6}),
        (np.where(VALUES == 2, 9.969209968386869e36, VALUES).astype("f4"), {}),
    ],
)
def test_what_only_gdal_calls_no_data(tmp_path, values, attrs):
    path = write(tmp_path / "3.nc", values, attrs)
    with rasterio.Env(GDAL_NETCDF_BOTTOMUP="NO"), rasterio.open(path) as dataset:
        expected = dataset.read(masked=True).astype("f4").filled(np.nan)
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(open_cube(path), expected)


def test_a_valid_range_of_unpacked_values_does_not_blank_the_stored_ones(tmp_path):
    attrs = {"scale_factor": 0.5, "valid_min": 0.0, "valid_max": 1.0}
    np.testing.assert_array_equal(open_cube(write(tmp_path / "4.nc", VALUES, attrs)), VALUES / 2)
