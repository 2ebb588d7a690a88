"""No data in images, compared with what GDAL masks."""

import pickle

import numpy as np
import pytest
import rasterio
import tifffile
from affine import Affine
from PIL import Image
from rasterio.enums import ColorInterp
from support.envi_cases import Envi, braces
from support.small_scans import LEAF, envi

from napari_hsi.core.errors import HsiError
from napari_hsi.core.sampling import read_pixels
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.maps import open_map

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.integers(1, 20, (6, 37, 41), np.uint16)
INSIDE = RANDOM.random((37, 41)) > 0.3
WAVELENGTHS = 450.0 + 4 * np.arange(6)
STORAGE = {
    "plain": {},
    "planes": {"interleave": "band"},
    "tiled": {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "deflate"},
}


def create(path, values, driver="GTiff", **options):
    count, height, width = values.shape
    grid = ("EPSG:32633", Affine(2, 0, 500_000, 0, -2, 4_000_000))
    return rasterio.open(path, "w", driver, width, height, count, *grid, values.dtype, **options)


def as_gdal_reads(path):
    with rasterio.open(path) as dataset:
        values = dataset.read(masked=True).astype("f4").filled(np.nan)
    assert 0 < np.isnan(values).mean() < 0.9
    return values


def check(cube, expected):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cube)), expected)
    np.testing.assert_array_equal(cube[[4, 1], 3:30:4, 2:], expected[[4, 1], 3:30:4, 2:])
    ys, xs = np.indices(expected.shape[1:]).reshape(2, -1)[:, ::3]
    bands = np.array([5, 0, 2])
    np.testing.assert_array_equal(read_pixels(cube, ys, xs, bands), expected[bands][:, ys, xs].T)


def write_aux(path, *bands):
    listed = (f'<PAMRasterBand band="{n}">{text}</PAMRasterBand>' for n, text in bands)
    path.with_name(f"{path.name}.aux.xml").write_text(f"<PAMDataset>{''.join(listed)}</PAMDataset>")


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("internal", [True, False])
def test_a_mask_in_or_beside_a_tiff(tmp_path, internal, storage):
    path = tmp_path / "field.tif"
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal),
        create(path, VALUES, **STORAGE[storage]) as out,
    ):
        out.write(VALUES)
        out.write_mask(INSIDE)
        out.build_overviews([2])
    assert (tmp_path / "field.tif.msk").exists() != internal
    check(open_cube(path, chunks={"y": 20, "x": 30}), as_gdal_reads(path))
    assert find_cubes(tmp_path) == [path]


def test_a_mask_beside_an_envi_file(tmp_path):
    with create(path := tmp_path / "field.img", VALUES, "ENVI") as out:
        out.write(VALUES)
        out.write_mask(INSIDE)
    assert find_cubes(tmp_path) == [tmp_path / "field.hdr"]
    check(open_cube(tmp_path / "field.hdr"), as_gdal_reads(path))


def test_a_mask_for_each_band_and_one_of_another_file(tmp_path):
    with create(path := tmp_path / "field.tif", VALUES) as out:
        out.write(VALUES)
    with create(tmp_path / "field.tif.msk", masks := 255 * (VALUES % 3 > 0).astype("u1")) as out:
        out.write(masks)
        out.update_tags(**{f"INTERNAL_MASK_FLAGS_{band}": 0 for band in range(1, 7)})
    check(open_cube(path), as_gdal_reads(path))
    tifffile.imwrite(tmp_path / "field.tif.msk", masks[0, :5])
    with pytest.raises(HsiError, match=r"field.tif.msk.*Delete it"):
        open_cube(path)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("index", [1, 6])
def test_an_alpha_band_is_a_mask_and_no_band(tmp_path, index, storage):
    values = np.insert(VALUES, index, INSIDE * VALUES[0], axis=0)
    with create(path := tmp_path / "field.tif", values, **STORAGE[storage]) as out:
        kinds = [ColorInterp.gray, *[ColorInterp.undefined] * 5]
        out.colorinterp = [*kinds[:index], ColorInterp.alpha, *kinds[index:]]
        out.write(values)
        out.scales = np.insert(np.arange(1.0, 7), index, 1)
        for band, nm in zip(np.delete(np.arange(1, 8), index), WAVELENGTHS, strict=True):
            out.update_tags(int(band), wavelength=nm)
    check(
        cube := open_cube(path), np.where(INSIDE, VALUES * np.arange(1, 7)[:, None, None], np.nan)
    )
    np.testing.assert_array_equal(cube["wavelength"], WAVELENGTHS)


def test_an_alpha_band_of_an_envi_file(tmp_path):
    values = np.concatenate([VALUES, INSIDE[None].astype("u2")])
    with create(path := tmp_path / "field.img", values, "ENVI") as out:
        out.write(values)
        out.descriptions = [*(f"{nm} Nanometers" for nm in WAVELENGTHS), "Alpha"]
    write_aux(path, (7, "<ColorInterp>Alpha</ColorInterp>"))
    check(cube := open_cube(path), np.where(INSIDE, VALUES, np.nan))
    np.testing.assert_array_equal(cube["wavelength"], WAVELENGTHS)


def test_a_fourth_band_with_a_wavelength_is_not_alpha(tmp_path):
    with create(path := tmp_path / "field.tif", values := VALUES[:4].astype("u1")) as out:
        out.write(values)
        for band in range(4):
            out.update_tags(band + 1, wavelength=WAVELENGTHS[band])
        assert out.colorinterp[3] == ColorInterp.alpha
    np.testing.assert_array_equal(open_cube(path), values)


@pytest.mark.parametrize("driver", ["GTiff", "ENVI"])
def test_a_value_for_each_band_in_an_aux_file(tmp_path, driver):
    with create(path := tmp_path / "field.img", VALUES, driver) as out:
        out.write(VALUES)
    path = path.rename(path.with_suffix(".tif")) if driver == "GTiff" else path
    write_aux(path, *((band, f"<NoDataValue>{band + 2}</NoDataValue>") for band in (1, 2, 3, 6)))
    check(open_cube(path), as_gdal_reads(path))


def test_a_value_for_each_band_in_an_envi_header(tmp_path):
    header, _ = Envi({"data ignore value": braces(range(1, 7))}, VALUES, wavelengths=None).write(
        tmp_path
    )
    check(open_cube(header), np.where(np.arange(1, 7)[:, None, None] == VALUES, np.nan, VALUES))


def test_a_whole_spectrum_that_means_no_data(tmp_path):
    values = np.where(INSIDE, VALUES, np.arange(1, 7, dtype="u2")[:, None, None])
    with create(path := tmp_path / "field.tif", values) as out:
        out.write(values)
        out.update_tags(NODATA_VALUES="1 2 3 4 5 6")
    check(open_cube(path), as_gdal_reads(path))


@pytest.mark.parametrize("mark", ["value", "mask", "alpha", "first value"])
def test_band_files_each_have_their_own(tmp_path, mark):
    paths = [tmp_path / f"band_{number}.tif" for number in range(6)]
    for number, (path, band) in enumerate(zip(paths, VALUES, strict=True)):
        values = np.stack([band, band % 3 * 257] if mark == "alpha" else [band])
        nodata = number + 1 if mark == "value" or (mark, number) == ("first value", 0) else None
        options = {"alpha": "yes"} if mark == "alpha" else {"nodata": nodata}
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), create(path, values, **options) as out:
            out.write(values)
            if mark == "mask":
                out.write_mask(band % 3 > 0)
    expected = []
    for path in paths:
        with rasterio.open(path) as dataset:
            expected.append(dataset.read(1, masked=True).astype("f4").filled(np.nan))
    assert np.isnan(expected).any()
    check(open_cube(tmp_path), np.array(expected))


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("mark", ["internal", "beside", "alpha"])
def test_maps(tmp_path, mark, dtype):
    values = np.stack([VALUES[0], 255 * INSIDE][: 2 if mark == "alpha" else 1]).astype(dtype)
    options = {"alpha": "yes"} if mark == "alpha" else {}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=mark == "internal"),
        create(path := tmp_path / "map.tif", values, **options) as out,
    ):
        out.write(values)
        if mark != "alpha":
            out.write_mask(INSIDE)
    found = open_map(path)
    assert found.dtype == dtype
    np.testing.assert_array_equal(
        found, np.where(INSIDE, VALUES[0], np.nan if dtype == "f4" else 0)
    )
    assert find_cubes(tmp_path) == []


@pytest.mark.parametrize("mode", ["L", "P", "LA"])
def test_what_is_transparent_in_a_png_map(tmp_path, mode):
    values, path = VALUES[0].astype("u1"), tmp_path / "map.png"
    if mode == "LA":
        Image.fromarray(np.dstack([values, 255 * INSIDE.astype("u1")])).save(path)
    else:
        Image.fromarray(values).convert(mode).save(path, transparency=7)
    np.testing.assert_array_equal(open_map(path), np.nan_to_num(as_gdal_reads(path)[0]))


@pytest.mark.parametrize("mark", ["-3.40282e+38", "-3.402823e+38", "-3.4028235e+38", "-3.4e38"])
def test_the_lowest_float_needs_not_all_its_digits(mark, tmp_path):
    values = LEAF.astype("f4")
    values[:, :3] = np.finfo("f4").min
    header = envi(tmp_path / "a.raw", values, "f4", extra=f"data ignore value = {mark}")
    options = {"planarconfig": "separate", "photometric": "minisblack"}
    tifffile.imwrite(tmp_path / "b.tif", values, extratags=[(42113, "s", 0, mark)], **options)
    for path in (header, tmp_path / "b.tif"):
        np.testing.assert_array_equal(open_cube(path).isnull(), values < 0)


def test_zero_is_a_value_in_clipped_reflectance_but_not_in_a_gap(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.01, LEAF.shape)
    clipped, gap = ((LEAF - 0.05 + noise).clip(0) * 10000).round(), (LEAF * 10000).round()
    clipped[:, :2], gap[25:, :6] = 0, 0
    extra = "data ignore value = 0"
    cube = open_cube(envi(tmp_path / "clipped.raw", clipped, extra=extra))
    assert cube[:, :2].isnull().all()
    np.testing.assert_array_equal(cube[:, 2:], clipped[:, 2:])
    cube = open_cube(envi(tmp_path / "gap.raw", gap, extra=extra))
    np.testing.assert_array_equal(cube.isnull(), gap == 0)
