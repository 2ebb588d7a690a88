from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
import xarray as xr
from affine import Affine
from PIL import Image
from support.data import leaf_scene, write_envi
from support.envi_cases import COUNTS, WAVELENGTHS, Envi
from support.progress import cancel_at

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import image_like, make_cube
from napari_hsi.core.empty_bands import weak_bands, with_bad_bands
from napari_hsi.core.errors import CancelledError, HsiError
from napari_hsi.core.grid import grid_coords, pixel_size_mm, transform_of
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.source import ArraySource
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.labels import open_labels
from napari_hsi.io.maps import open_map
from napari_hsi.io.save import save_cube

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

CUBE_FORMATS = [".hdr", ".bip", ".bsq", ".tif", ".zarr", ".nc"]
MAP_FORMATS = [".img", ".tif", ".zarr", ".nc", ".png"]
NORTH_UP = Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)
ROTATED = Affine(0.4, 0.3, 500_000, 0.3, -0.4, 4_000_000)
AXIS = Axis.make(12, WAVELENGTHS, good=np.arange(12) != 3, fwhm=np.linspace(2, 3, 12))
NAMES = {1: "rust, {early}\nbands = 1", 7: "<b>blåbær & 葉</b> 100%"}


def make(values=COUNTS.astype("u2"), transform=None, **attrs):  # noqa: B008
    grid = transform and grid_coords(6, 5, transform, "EPSG:32633")
    return make_cube(ArraySource(values), AXIS, grid=grid, attrs=attrs, chunks=((4, 2), (3, 2)))


def class_map(top=7, cube=None):
    values = np.array([0, 1, top])[COUNTS[0] % 3]
    image = image_like(make() if cube is None else cube, values, "class")
    return Legend.make([1, top], NAMES).attach(image)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("suffix", CUBE_FORMATS)
def test_a_cube_comes_back_with_all_that_is_known_of_it(tmp_path, suffix):
    attrs = {"kind": "reflectance", "steps": '[{"name": "a=%41&;"}]', "original_axis": "{}"}
    attrs |= {"snapshot": 1, "exposure": 2.5, "pixel_size_mm": (0.5, 0.25)}
    cube = make(np.where(COUNTS % 7, COUNTS / 3, np.nan).astype("f4"), **attrs)
    back = open_cube(
        save_cube(cube.transpose("x", "wavelength", "y"), tmp_path / f"é [1].2{suffix}")
    )
    xr.testing.assert_equal(back, cube)
    assert back.dtype == np.float32
    assert {key: back.attrs[key] for key in attrs} == attrs


@pytest.mark.parametrize("suffix", [".hdr", ".tif", ".zarr", ".nc"])
@pytest.mark.parametrize("dtype", ["i1", ">u2", "i8", "f2", "f8"])
def test_types_and_thin_cubes_without_wavelengths(tmp_path, suffix, dtype):
    for part in (np.s_[:3], np.s_[:1, :1], np.s_[:, :, :1]):
        values = (COUNTS[part] % 100).astype(dtype)
        cube = xr.DataArray(values, dims=("wavelength", "y", "x"))
        back = open_cube(save_cube(cube, tmp_path / f"cube{suffix}"))
        np.testing.assert_array_equal(back, values)
        assert back.dtype.kind == values.dtype.kind
        assert "wavelength" not in back.coords


@pytest.mark.parametrize("suffix", CUBE_FORMATS)
def test_values_are_scaled_once(tmp_path, suffix):
    header, _ = Envi({"reflectance scale factor": 10000}).write(tmp_path)
    back = open_cube(save_cube(open_cube(header), tmp_path / f"copy{suffix}"))
    np.testing.assert_allclose(back, COUNTS / 10000, rtol=1e-6)


def test_counts_that_were_calibrated_by_hand_are_not_saved_as_counts(tmp_path):
    cube = (make() / 4000).assign_attrs(kind="counts")
    assert kind_of(open_cube(save_cube(cube, tmp_path / "cube.hdr"))) is None


def test_the_pixel_size_of_a_thinned_cube(tmp_path):
    cube = make(pixel_size_mm=(0.5, 0.25))[:, ::2]
    assert pixel_size_mm(open_cube(save_cube(cube, tmp_path / "cube.tif"))) == (1, 0.25)


@pytest.mark.parametrize("suffix", [".img", ".tif", ".nc", ".zarr"])
@pytest.mark.parametrize("transform", [NORTH_UP, ROTATED])
def test_the_grid_of_a_slice_survives(tmp_path, suffix, transform):
    cube = make(transform=transform)[:, 2::2, 1::2]
    a, b, c, d, e, f = transform[:6]
    # The new pixels are twice as large, and centred on the old ones.
    expected = (2 * a, 2 * b, c + 0.5 * a + 1.5 * b, 2 * d, 2 * e, f + 0.5 * d + 1.5 * e)
    back = open_cube(path := save_cube(cube, tmp_path / f"cube{suffix}"))
    found = [transform_of(back), back.rio.transform()]
    assert back.rio.crs.to_epsg() == 32633
    if suffix in (".img", ".tif"):
        with rasterio.open(path) as dataset:
            found.append(dataset.transform)
            assert dataset.crs.to_epsg() == 32633
            assert float(dataset.tags(2)["wavelength"]) == WAVELENGTHS[1]
            np.testing.assert_array_equal(dataset.read(), cube)
    for seen in found:
        np.testing.assert_allclose(seen[:6], expected, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(back["wavelength"], WAVELENGTHS)


def test_envi_refuses_a_grid_that_it_cannot_describe(tmp_path):
    with pytest.raises(HsiError, match="sheared"):
        save_cube(make(transform=Affine(1, 0.5, 0, 0, -1, 0)), tmp_path / "cube.hdr")


def test_other_programs_read_our_cubes(tmp_path):
    from spectral import envi

    image = envi.open(str(save_cube(make(), tmp_path / "cube.hdr")))
    np.testing.assert_array_equal(image.open_memmap(interleave="bsq"), COUNTS)
    assert (image.bands.centers, image.metadata["bbl"]) == (list(WAVELENGTHS), list(AXIS.good))
    cube = make(transform=NORTH_UP)
    for name, options in {"a.nc": {}, "a.zarr": {"consolidated": False}}.items():
        path = save_cube(cube, tmp_path / name)
        with xr.open_dataarray(path, decode_coords="all", **options) as back:
            xr.testing.assert_equal(back, cube.drop_vars("band"))
            assert (back.rio.crs, back.rio.transform()) == (cube.rio.crs, NORTH_UP)
    with rasterio.open(tmp_path / "a.nc") as dataset:
        assert (dataset.crs, dataset.transform) == (cube.rio.crs, NORTH_UP)
        np.testing.assert_array_equal(dataset.read(), COUNTS)


@pytest.mark.parametrize("suffix", MAP_FORMATS)
@pytest.mark.parametrize(("top", "transform"), [(7, None), (300, ROTATED)])
def test_class_maps(tmp_path, suffix, top, transform):
    classes = class_map(top, make(transform=transform))
    back = open_map(save_cube(classes, tmp_path / f"map{suffix}"))
    np.testing.assert_array_equal(back, classes)
    assert Legend.of(back) == Legend.of(classes)
    assert transform is None or transform_of(back).almost_equals(transform)


@pytest.mark.parametrize("transform", [None, NORTH_UP])
def test_other_programs_see_the_classes(tmp_path, transform):
    from spectral import envi

    classes = class_map(cube=make(transform=transform))
    for name in ("map.tif", "map.img", "map.png"):
        with rasterio.open(save_cube(classes, tmp_path / name)) as dataset:
            np.testing.assert_array_equal(dataset.read(1), classes)
            assert dataset.colormap(1)[1] == (0x00, 0x9E, 0x73, 255)
            assert name != "map.tif" or dataset.tags(1)["CLASS_7"] == NAMES[7]
    names = envi.open(str(tmp_path / "map.hdr")).metadata["class names"]
    assert (len(names), names[1]) == (8, "rust; (early) bands : 1")


@pytest.mark.parametrize("suffix", MAP_FORMATS)
def test_masks_and_indices(tmp_path, suffix):
    cube, path = make(), tmp_path / f"image{suffix}"
    mask = image_like(cube, cube.data[0] % 4 == 0, "plant")
    back = open_map(save_cube(mask, path))
    xr.testing.assert_equal(back, mask)
    assert (back.dtype, back.name) == (bool, "plant")
    index = image_like(cube, np.where(mask, np.nan, np.sin(COUNTS[0])).astype("f4"), "NDVI")
    step = 2 / 65_534 if suffix == ".png" else 0
    np.testing.assert_allclose(open_map(save_cube(index, path)), index, rtol=0, atol=step)


@pytest.mark.parametrize("suffix", [".img", ".tif", ".zarr", ".nc"])
def test_layers_and_large_numbers(tmp_path, suffix):
    cube, path = make(), tmp_path / f"image{suffix}"
    layers = image_like(cube, cube.data[:2] / 2, "probability", **{"class": list(NAMES.values())})
    xr.testing.assert_equal(open_map(save_cube(layers, path)), layers)
    objects = image_like(cube, COUNTS[0] * 1000 - 1_110_000, "objects")
    xr.testing.assert_equal(open_map(save_cube(objects, path)), objects)


def test_three_layers_of_bytes_are_a_colour_png(tmp_path):
    picture = xr.DataArray(COUNTS[:3].astype("u1"), dims=("channel", "y", "x"))
    with Image.open(save_cube(picture, tmp_path / "picture.png")) as image:
        np.testing.assert_array_equal(image, picture.transpose("y", "x", "channel"))


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (make(), "cube.jpg", "end the name in"),
        (make(), "cube.png", "one layer"),
        (COUNTS, "cube.tif", "NumPy array.*hsi.as_cube"),
        (make().astype(complex), "cube.tif", "real numbers"),
        (xr.DataArray(COUNTS[0], dims=("sample", "wavelength")), "table.tif", "save_table"),
    ],
)
def test_refusals(tmp_path, data, name, message):
    with pytest.raises(HsiError, match=message):
        save_cube(data, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["scan.hdr", "scan.HDR", "scan.raw", "scan.raw.hdr"])
def test_no_input_is_replaced(tmp_path, name):
    cube = open_cube(Envi(names=("{}.hdr", "{}.raw")).write(tmp_path, "scan")[1])
    before = contents(tmp_path)
    with pytest.raises(HsiError, match=r"replace the input|confused"):
        save_cube(cube + 1, tmp_path / name)
    assert contents(tmp_path) == before


def test_a_neighbours_header_is_left_alone(tmp_path):
    header, _ = Envi(names=("{}.hdr", "{}.raw")).write(tmp_path, "scan")
    path = save_cube(make()[:2], tmp_path / "scan.img")
    Envi().check(open_cube(header))
    assert len(open_cube(path)) == 2


@pytest.mark.parametrize("names", ["a", "ab"])
@pytest.mark.parametrize("suffix", [".zarr", ".nc"])
def test_the_cubes_of_another_program_are_not_replaced(tmp_path, suffix, names):
    path = tmp_path / f"scan{suffix}"
    scans = xr.Dataset(dict.fromkeys(names, (("wavelength", "y", "x"), np.ones((5, 6, 8)))))
    if suffix == ".zarr":
        scans.to_zarr(path, consolidated=False)
    else:
        scans.to_netcdf(path, engine="h5netcdf")
    with pytest.raises(HsiError, match="did not write"):
        save_cube(make(), path)
    np.testing.assert_array_equal(open_cube(path, variable="a"), 1)


def test_only_a_zarr_store_is_replaced_by_one(tmp_path):
    Envi().write(tmp_path / "mine.zarr")
    with pytest.raises(HsiError, match="is a folder"):
        save_cube(make(), tmp_path / "mine.zarr")
    cube = open_cube(path := save_cube(make(), tmp_path / "cube.zarr"))
    with pytest.raises(HsiError, match="replace the input"):
        save_cube(cube, path)


@pytest.mark.parametrize("suffix", CUBE_FORMATS)
def test_a_cancelled_write_leaves_the_old_file(tmp_path, suffix):
    path = save_cube(make()[:3], tmp_path / f"cube{suffix}")
    before = contents(tmp_path)
    with pytest.raises(CancelledError):
        save_cube(make(), path, progress=cancel_at(1))
    assert contents(tmp_path) == before


def test_the_old_header_returns_if_its_data_cannot_be_replaced(tmp_path, monkeypatch):
    def locked(self, target):
        raise PermissionError(13, "The file is in use")

    path = save_cube(make()[:3], tmp_path / "cube.hdr")
    before = contents(tmp_path)
    monkeypatch.setattr(type(path), "replace", locked)
    with pytest.raises(HsiError, match="in use"):
        save_cube(make(), path)
    assert contents(tmp_path) == before


def test_scans_and_labels_are_never_replaced_by_a_slip(tmp_path):
    cube, labels = leaf_scene()
    scan = write_envi(tmp_path / "scan.hdr", cube.values)
    painted = save_cube(cube[0].copy(data=labels), tmp_path / "scan_labels.tif")
    for target in (scan, scan.with_suffix(".raw"), painted):
        with pytest.raises(HsiError, match="Use another name"):
            save_cube(cube[0], target)
    for _ in range(2):
        save_cube(cube, tmp_path / "ours.hdr")


@pytest.mark.parametrize("suffix", [".tif", ".hdr", ".nc"])
def test_a_mask_made_from_a_map_sheds_its_class_names(tmp_path, suffix):
    classes = Legend.make([1, 2], {1: "host", 2: "dodder"}).attach(
        xr.DataArray(np.array([[0, 1], [2, 2]], "u1"), dims=("y", "x"))
    )
    saved = open_map(save_cube(classes > 1, tmp_path / f"dodder{suffix}"))
    assert "host" not in saved.attrs.get("legend", "")


@pytest.mark.parametrize("ours", [True, False])
def test_labels_of_any_name_give_way_only_to_labels(tmp_path, ours):
    path, values = tmp_path / "annot.tif", np.arange(120, dtype="u1").reshape(10, 12) // 40
    labels = xr.DataArray(values, dims=("y", "x"), name="labels")
    save_cube(labels, path) if ours else tifffile.imwrite(path, values)
    before = path.read_bytes()
    for computed in (labels / 2, labels > 0, labels.rename("classes")):
        with pytest.raises(HsiError, match="labels"):
            save_cube(computed, path)
    assert path.read_bytes() == before
    save_cube(labels[::-1], path)
    for _ in range(2):
        save_cube(labels.rename("classes"), tmp_path / "map.tif")


def test_gdal_finds_the_names_of_a_maps_classes(tmp_path):
    grid = grid_coords(2, 2, Affine(1, 0, 5e5, 0, -1, 4e6), "EPSG:32611")
    image = xr.DataArray(np.array([[0, 1], [3, 3]], "u1"), grid, ("y", "x"), "classes")
    legend = Legend.make([1, 3], {1: "blé <a> & b", 3: "soil"})
    path = save_cube(legend.attach(image), tmp_path / "map.tif")
    rasterio.shutil.copy(path, tmp_path / "seen.vrt", driver="VRT")
    seen = ElementTree.parse(tmp_path / "seen.vrt")
    assert [one.text for one in seen.iter("Category")] == [None, "blé <a> & b", None, "soil"]
    assert [row[1].text for row in seen.iter("Row")] == list(legend.names)
    assert Legend.of(open_map(path)) == legend


def test_weak_bands_of_a_cut_cube_are_still_known(tmp_path):
    cube = with_bad_bands(make(), np.array([5]), weak=np.array([5]))[2:]
    read = open_cube(save_cube(cube, tmp_path / "cut.tif"))
    assert np.flatnonzero(weak_bands(read)).tolist() == [3]


def test_a_background_class_stays_one_in_saved_labels(tmp_path):
    labels = Legend.of(class_map()).with_background(7).attach(class_map())
    read = open_labels(save_cube(labels, tmp_path / "classes.tif"), make())
    assert Legend.of(read).background == (7,)
