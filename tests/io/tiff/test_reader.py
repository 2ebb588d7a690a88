import pickle

import numpy as np
import pytest
import rasterio
import tifffile
from affine import Affine

from napari_hsi.core.errors import HsiError
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.lazy import source_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.source import MappedSource
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.finding import find_cubes, is_cube_file
from napari_hsi.io.maps import open_map

VALUES = np.random.default_rng(0).integers(1, 10_000, (7, 37, 41), np.uint16)
WAVELENGTHS = 450.0 + 4 * np.arange(7)
LISTED = "{" + ", ".join(map(str, WAVELENGTHS)) + "}"
CUBERT = [(42112, "s", 0, f'<GDALMetadata><Item name="wavelength">{LISTED}</Item></GDALMetadata>')]
STORAGE = {
    "plain": {},
    "big-endian": {"byteorder": ">"},
    "lzw": {"compression": "lzw", "predictor": True, "rowsperstrip": 5},
    "tiled": {"tile": (16, 16)},
    "tiled zlib": {"tile": (16, 32), "compression": "zlib"},
}


def write(folder, form, storage=(), tags=(), name="band_{}.tif"):
    options = {"photometric": "minisblack", "metadata": None, "extratags": tags} | dict(storage)
    path = folder / "scan.tif"
    if form == "channels":
        tifffile.imwrite(path, VALUES.transpose(1, 2, 0), planarconfig="contig", **options)
    elif form == "planes":
        tifffile.imwrite(path, VALUES, planarconfig="separate", **options)
    elif form == "pages":
        with tifffile.TiffWriter(path, byteorder=options.pop("byteorder", None)) as tiff:
            for band in VALUES:
                tiff.write(band, **options)
            tiff.write(np.zeros((4, 4, 3), "u1"), subfiletype=1)
    else:
        (path := folder / "scan").mkdir()
        for number, band in enumerate(VALUES):
            tifffile.imwrite(path / name.format(number + 7, WAVELENGTHS[number]), band, **options)
    return path


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("form", ["channels", "planes", "pages", "files"])
def test_every_form_and_storage(tmp_path, form, storage):
    path = write(tmp_path, form, STORAGE[storage])
    cube = open_cube(path, chunks={"y": 20, "x": 30})
    assert (cube.dtype, kind_of(cube), cube.attrs["snapshot"]) == (np.uint16, "counts", 1)
    assert "wavelength" not in cube.coords
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cube)), VALUES)
    np.testing.assert_array_equal(cube[[5, 1], 3:30:4, 17:], VALUES[[5, 1], 3:30:4, 17:])
    ys, xs = np.array([36, 0, 17]), np.array([0, 40, 17])
    np.testing.assert_array_equal(read_pixels(cube, ys, xs), VALUES[:, ys, xs].T)
    assert is_cube_file(path)
    assert find_cubes(tmp_path) == [path]


@pytest.mark.parametrize("form", ["channels", "pages", "files"])
def test_cubert_files_are_reflectance(tmp_path, form):
    cube = open_cube(write(tmp_path, form, tags=CUBERT))
    np.testing.assert_allclose(cube, VALUES / 10_000, rtol=1e-6)
    np.testing.assert_array_equal(cube["wavelength"], WAVELENGTHS)
    assert kind_of(cube) == "reflectance"


@pytest.mark.parametrize("name", ["leaf_{1}nm.tif", "leaf2_{0}_{1:.0f}.TIFF"])
def test_wavelengths_in_the_names_of_band_files(tmp_path, name):
    cube = open_cube(write(tmp_path, "files", name=name))
    np.testing.assert_array_equal(cube["wavelength"], WAVELENGTHS)


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"truncate": True}])
def test_a_stack_in_one_run_is_mapped(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "scan.tif", VALUES, **options)
    cube = open_cube(path)
    assert isinstance(source_of(cube), MappedSource)
    np.testing.assert_array_equal(cube, VALUES)
    assert is_cube_file(path)
    (cut := tmp_path / "cut.tif").write_bytes(path.read_bytes()[:10_000])
    assert is_cube_file(cut)
    with pytest.raises(HsiError, match="cut short"):
        open_cube(cut)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("label", ["{:g}", "{} nm", "leaf_{:g}.tif\nExposure 20", "z = {} um"])
def test_the_slice_labels_of_imagej(tmp_path, label, compression):
    metadata = {"Labels": [label.format(nm) for nm in WAVELENGTHS]}
    path = tmp_path / "scan.tif"
    tifffile.imwrite(path, VALUES, imagej=True, metadata=metadata, compression=compression)
    np.testing.assert_array_equal(cube := open_cube(path), VALUES)
    assert ("wavelength" in cube.coords) == ("um" not in label)
    if "um" not in label:
        np.testing.assert_array_equal(cube["wavelength"], WAVELENGTHS)


@pytest.mark.parametrize("form", ["names", "plural"])
def test_other_places_of_wavelengths(tmp_path, form):
    path = tmp_path / "scan.tif"
    with rasterio.open(path, "w", "GTiff", 41, 37, 7, None, Affine.scale(2), "uint16") as out:
        out.write(VALUES)
        if form == "names":
            out.descriptions = list(map(str, WAVELENGTHS))
        else:
            out.update_tags(Wavelengths=WAVELENGTHS.tolist())
    np.testing.assert_array_equal(open_cube(path)["wavelength"], WAVELENGTHS)


def test_the_count_of_wavelengths_tells_where_the_bands_are(tmp_path):
    tifffile.imwrite(path := tmp_path / "scan.tif", VALUES.transpose(1, 2, 0))
    np.testing.assert_array_equal(open_cube(path, wavelengths=WAVELENGTHS), VALUES)
    with pytest.raises(HsiError, match="37"):
        open_cube(path, wavelengths=[400, 500])


@pytest.mark.parametrize("described", [False, True])
def test_a_geotiff_that_gdal_wrote(tmp_path, described):
    path, transform = tmp_path / "field.tif", Affine(2, 0, 500_000, 0, -2, 4_000_000)
    options = {"nodata": VALUES[0, 0, 0], "compress": "deflate"}
    with rasterio.open(
        path, "w", "GTiff", 41, 37, 7, "EPSG:32633", transform, "uint16", **options
    ) as out:
        out.write(VALUES)
        out.scales, out.offsets = [0.0001] * 7, [0.5] * 7
        for band, nm in enumerate(WAVELENGTHS, 1):
            if described:
                out.set_band_description(band, f"band {band} ({nm} Nanometers)")
            else:
                out.update_tags(band, wavelength=nm / 1000, wavelength_units="Micrometers")
                out.update_tags(band, fwhm=0.004, bbl=int(band != 2))
        out.build_overviews([2])
    cube = open_cube(path)
    expected = np.where(VALUES[0, 0, 0] == VALUES, np.nan, VALUES / 10_000 + 0.5)
    np.testing.assert_allclose(cube, expected, rtol=1e-6)
    np.testing.assert_array_equal(cube["wavelength"], WAVELENGTHS)
    assert (cube.rio.crs.to_epsg(), cube.rio.transform()) == (32633, transform)
    assert not {"snapshot", "kind"} & set(cube.attrs)
    if not described:
        assert (cube["fwhm"].values[0], cube["good_band"].values.sum()) == (4, 6)


@pytest.mark.parametrize("form", ["channels", "pages"])
@pytest.mark.parametrize("storage", ["plain", "lzw"])
@pytest.mark.parametrize("share", [0, 0.001, 0.3, 0.72])
def test_a_cut_file_is_listed_and_refused(tmp_path, form, storage, share):
    path = write(tmp_path, form, STORAGE[storage])
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert find_cubes(tmp_path) == [path]
    with pytest.raises(HsiError, match=r"scan\.tif"):
        open_cube(path)


def test_a_file_cut_between_pages_does_not_lose_bands_quietly(tmp_path):
    path = write(tmp_path, "pages")
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[6].offset
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(HsiError, match="cut short"):
        open_cube(path)


def test_a_tiff_that_claims_more_pixels_than_it_has(tmp_path):
    with tifffile.TiffFile(path := write(tmp_path, "channels"), mode="r+b") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(200)
    with pytest.raises(HsiError, match="cut short"):
        open_cube(path)


def test_a_band_file_of_another_size_is_named(tmp_path):
    folder = write(tmp_path, "files")
    tifffile.imwrite(folder / "band_9.tif", VALUES[0, :5])
    with pytest.raises(HsiError, match="band_9"):
        open_cube(folder)


def test_pictures_and_label_images_are_not_cubes(tmp_path):
    for name, shape in {"grey": (9, 9), "rgb": (9, 9, 3), "rgba": (9, 9, 4)}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", np.zeros(shape, "u2"))
        assert not is_cube_file(tmp_path / f"{name}.tif")
    for number in range(6):
        tifffile.imwrite(tmp_path / f"leaf_{number}.tif", np.zeros((9, 9), "u1"))
    assert find_cubes(tmp_path) == []


def test_a_palette_becomes_a_legend_and_no_data_background(tmp_path):
    path, values = tmp_path / "classes.tif", np.array([[0, 2], [255, 2]], "u1")
    with rasterio.open(path, "w", "GTiff", 2, 2, 1, None, Affine.scale(2), "uint8", 255) as out:
        out.write(values, 1)
        out.write_colormap(1, {2: (1, 128, 255)})
    found = open_map(path)
    assert found.values.tolist() == [[0, 2], [0, 2]]
    assert Legend.of(found).color_of == {2: "#0180ff"}
    with pytest.raises(HsiError, match="7 bands"):
        open_map(write(tmp_path, "planes"))
