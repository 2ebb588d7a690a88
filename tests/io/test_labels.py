import json

import numpy as np
import pytest
import rasterio
import tifffile
from affine import Affine
from PIL import Image
from rasterio.warp import transform_geom
from spectral.io import envi
from support import small_scans

import napari_hsi as hsi
from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import make_cube
from napari_hsi.core.errors import DataError, HsiError
from napari_hsi.core.grid import grid_coords, transform_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.source import ArraySource
from napari_hsi.io.labels import open_labels

LABELS = np.zeros((6, 8), np.uint8)
LABELS[1:3, 1:4], LABELS[4:, 5:] = 1, 2
BOXES = {"leaf": (1, 1, 4, 3), "rust": (5, 4, 8, 6)}
NORTH_UP = Affine(2, 0, 500_000, 0, -2, 5_000_000)
ROTATED = Affine(1.6, 1.2, 500_000, 1.2, -1.6, 5_000_000)
UTM = "EPSG:32632"


def cube_on(transform=None):
    grid = transform and grid_coords(6, 8, transform, UTM)
    return make_cube(ArraySource(np.zeros((2, 6, 8))), Axis.make(2), grid=grid)


def write_polygons(path, transform=None, crs=UTM, properties=lambda name: {"Class": name}, **more):
    features = []
    for name, (left, top, right, bottom) in BOXES.items():
        ring = np.array(
            [[left, right, right, left, left], [top, top, bottom, bottom, top], [1] * 5]
        )
        ring = np.reshape(transform or Affine.identity(), (3, 3)) @ ring
        geometry = {"type": "Polygon", "coordinates": [ring[:2].T.tolist()]}
        geometry = transform_geom(UTM, crs, geometry) if crs != UTM else geometry
        features.append({"type": "Feature", "geometry": geometry, "properties": properties(name)})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **more}))
    return path


def write_palette(path):
    image = Image.fromarray(LABELS)
    image.putpalette([0, 0, 0, 0, 255, 0, 255, 0, 0])
    image.save(path)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.tif", lambda path: tifffile.imwrite(path, LABELS.astype(np.float32))),
        ("a.npy", lambda path: np.save(path, LABELS.astype(np.int64))),
        ("a.png", lambda path: Image.fromarray(LABELS).save(path)),
        ("a.png", lambda path: Image.fromarray(LABELS).convert("RGB").save(path)),
        ("a.png", write_palette),
        ("a.bmp", lambda path: Image.fromarray(LABELS).save(path)),
        ("a.bmp", write_palette),
    ],
)
def test_label_images(tmp_path, name, write):
    write(tmp_path / name)
    labels = open_labels(tmp_path / name, cube_on(NORTH_UP), names={1: "leaf", 2: "rust"})
    np.testing.assert_array_equal(labels, LABELS)
    assert labels.dtype == np.uint8
    assert Legend.of(labels).name_of == {1: "leaf", 2: "rust"}
    assert transform_of(labels) == NORTH_UP


def test_envi_classification(tmp_path):
    envi.save_classification(str(tmp_path / "a.hdr"), LABELS, class_names=["none", "leaf", "rust"])
    labels = open_labels(tmp_path / "a.hdr", cube_on())
    np.testing.assert_array_equal(labels, LABELS)
    assert Legend.of(labels).names == ("leaf", "rust")


@pytest.mark.parametrize("background", [(0, 0, 0, 255), (255, 255, 255, 255), (9, 9, 9, 0)])
def test_colours(tmp_path, background):
    path = tmp_path / "a.png"
    Image.fromarray(np.uint8([background, (0, 255, 0, 255), (255, 0, 0, 255)])[LABELS]).save(path)
    labels = open_labels(path, cube_on())
    np.testing.assert_array_equal(labels, LABELS)
    assert Legend.of(labels).colors == ("#00ff00", "#ff0000")
    named = open_labels(path, cube_on(), names={"#FF0000": "rust"})
    np.testing.assert_array_equal(named, LABELS == 2)
    assert Legend.of(named).names == ("rust",)


def test_named_colours_count_in_a_palette_image(tmp_path):
    write_palette(tmp_path / "a.png")
    labels = open_labels(tmp_path / "a.png", cube_on(), names={"#ff0000": "rust"})
    np.testing.assert_array_equal(labels, LABELS == 2)
    assert Legend.of(labels).names == ("rust",)


@pytest.mark.parametrize("options", [{}, {"label": "soil"}, {"names": {"#000000": "soil"}}])
def test_black_strokes_on_an_empty_layer(tmp_path, options):
    path = tmp_path / "a.png"
    Image.fromarray(np.uint8([(0, 0, 0, 0), (0, 0, 0, 255)])[LABELS.clip(0, 1)]).save(path)
    np.testing.assert_array_equal(open_labels(path, cube_on(), **options), LABELS > 0)


def test_a_mask_has_one_class(tmp_path):
    Image.fromarray(LABELS > 0).save(tmp_path / "a.png")
    labels = open_labels(tmp_path / "a.png", cube_on(), label="healthy")
    np.testing.assert_array_equal(labels, LABELS > 0)
    assert Legend.of(labels).name_of == {1: "healthy"}


@pytest.mark.parametrize(
    ("values", "message"),
    [(LABELS.T, r"\(8, 6\).*6 rows and 8 columns"), (LABELS / 2, "0.5"), (LABELS - 2.0, "-2")],
)
def test_other_images_are_refused(tmp_path, values, message):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(DataError, match=message):
        open_labels(tmp_path / "a.npy", cube_on())


@pytest.mark.parametrize("count", [1, 3])
def test_an_image_of_another_place_is_refused(tmp_path, count):
    profile = {"count": count, "dtype": "uint8", "crs": UTM, "transform": NORTH_UP}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 8, 6, **profile) as file:
        file.write(np.stack([LABELS] * count))
    np.testing.assert_array_equal(open_labels(tmp_path / "a.tif", cube_on(NORTH_UP)), LABELS)
    with pytest.raises(DataError, match=r"3\.0 pixels"):
        open_labels(tmp_path / "a.tif", cube_on(Affine(2, 0, 500_006, 0, -2, 5_000_000)))


@pytest.mark.parametrize(
    ("transform", "crs", "declared"),
    [
        (None, UTM, None),
        (NORTH_UP, "EPSG:4326", None),
        (NORTH_UP, "EPSG:4326", "urn:ogc:def:crs:OGC:1.3:CRS84"),
        (NORTH_UP, UTM, None),
        (ROTATED, "EPSG:3857", "urn:ogc:def:crs:EPSG::3857"),
    ],
)
def test_polygons_land_on_their_pixels(tmp_path, transform, crs, declared):
    path = write_polygons(tmp_path / "a.geojson", transform, crs)
    if declared:
        system = {"crs": {"type": "name", "properties": {"name": declared}}}
        path.write_text(json.dumps(json.loads(path.read_text()) | system))
    labels = open_labels(path, cube_on(transform))
    np.testing.assert_array_equal(labels, LABELS)
    assert Legend.of(labels).names == ("leaf", "rust")
    cut = open_labels(path, cube_on(transform)[:, 2:, 1::2])
    np.testing.assert_array_equal(cut, LABELS[2:, 1::2])


def test_the_class_of_a_polygon(tmp_path):
    def properties(name):
        return {"crop": name, "code": {"leaf": 7, "rust": 14.0}[name]}

    path, cube = write_polygons(tmp_path / "a.json", properties=properties), cube_on()
    np.testing.assert_array_equal(open_labels(path, cube, field="code"), LABELS * 7)
    np.testing.assert_array_equal(open_labels(path, cube, label="plant"), LABELS > 0)
    labels = open_labels(path, cube, field="crop", names={1: "Rust"})
    assert Legend.of(labels).name_of == {1: "Rust", 2: "leaf"}
    with pytest.raises(DataError, match=r"field=.*crop, code"):
        open_labels(path, cube)


def test_polygons_that_miss_are_refused(tmp_path):
    with pytest.raises(DataError, match=r"No polygon .* columns and rows"):
        open_labels(write_polygons(tmp_path / "a.geojson", NORTH_UP), cube_on())


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "3",
        "[" * 100_000,
        '{"features": []}',
        '{"type": "Point", "coordinates": [1, 1]}',
        '{"type": "Polygon", "coordinates": [[1, 2]]}',
    ],
    ids=range(6),
)
def test_damaged_geojson_is_named(tmp_path, text):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(HsiError, match=r"a\.geojson"):
        open_labels(tmp_path / "a.geojson", cube_on(), label="leaf")


def write_boxes(path, field, boxes):
    """Write GeoJSON of (value, top, bottom, left, right) in pixels."""
    features = [
        {
            "properties": {field: value},
            "geometry": {"type": "Polygon", "coordinates": [[[c, a], [d, a], [d, b], [c, b]]]},
        }
        for value, a, b, c, d in boxes
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_class_0_is_a_class_of_its_own_in_every_file(tmp_path):
    files = [
        write_boxes(tmp_path / f"{a}.geojson", "class", [(a, 0, 4, 0, 16), (a + 1, 4, 8, 0, 16)])
        for a in (0, 1)
    ]
    cubes = [small_scans.cube(small_scans.LEAF * level) for level in (1, 1.1)]
    labels = open_labels(files[0], cubes[0])
    assert (labels > 0).sum() == 128
    assert Legend.of(labels).name_of == {1: "1", 2: "0"}
    for names, zero in [(None, "0"), ({0: "soil", 2: "2"}, "soil")]:
        table = hsi.extract(cubes, files, "lda", names=names)
        found = [Legend.of(table).name_of[value] for value in table["label"].values[::64]]
        assert found == [zero, "1", "1", "2"]


@pytest.mark.parametrize(
    "names", [["P9", "P10", "P11"], [100103, 100102, 100101], [70000, 3, 2**60], ["007", "7", "0"]]
)
def test_plots_keep_their_names_and_one_outside_keeps_its_row(tmp_path, names):
    scene = small_scans.cube(small_scans.LEAF * np.repeat([1, 2], 8))
    boxes = [(name, 0, 9, left, left + 8) for name, left in zip(names, [0, 8, 40], strict=True)]
    plots = open_labels(write_boxes(tmp_path / "a.geojson", "plot", boxes), scene, field="plot")
    for table in (hsi.object_means(scene, plots), hsi.extract(scene, regions=plots)):
        table = table.set_xindex("name").sel(name=list(map(str, names)))
        np.testing.assert_allclose(table[:, -1] / small_scans.GREEN[-1], [1, 2, np.nan], 1e-5)
        assert table["area"].values.tolist() == [72, 72, 0]
        assert "no pixel of the cube" in table["problem"].values[2]


def test_labels_are_found_by_a_field_and_named_by_colour(tmp_path):
    scan = small_scans.envi(tmp_path / "cube_01.raw", small_scans.LEAF * 10000)
    colours = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255]])[np.arange(12) // 4]
    Image.fromarray(np.repeat(colours[:, None], 16, axis=1)).save(tmp_path / "mask_01.png")
    names = {"#00ff00": "fat", "#0000ff": "meat"}
    assert len(hsi.extract(scan, "mask_{day}.png", pattern="cube_{day}", names=names)) == 128


@pytest.mark.parametrize("dtype", ["i1", "i4", "f4"])
def test_minus_one_is_unlabelled(tmp_path, dtype):
    tifffile.imwrite(
        tmp_path / "a.tif", values := np.where(LABELS, LABELS, np.int8(-1)).astype(dtype)
    )
    np.testing.assert_array_equal(open_labels(tmp_path / "a.tif", cube_on()), LABELS)
    assert len(hsi.extract(cube_on() + 1, values, "lda")) == np.count_nonzero(LABELS)


@pytest.mark.parametrize("mode", ["P", "RGB"])
def test_the_rim_of_a_voc_palette_is_unlabelled(tmp_path, mode):
    values = LABELS.copy()
    values[0] = 255
    image = Image.fromarray(values)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, *[0] * 3 * 252, 224, 224, 192])
    image.convert(mode).save(path := tmp_path / "a.png")
    labels = open_labels(path, cube_on())
    np.testing.assert_array_equal(labels > 0, LABELS > 0)
    np.testing.assert_array_equal(open_labels(path, cube_on(), label="plant"), LABELS > 0)
    assert len(Legend.of(labels).values) == 2
    assert open_labels(path, cube_on(), names={255 if mode == "P" else "#e0e0c0": "rim"})[0].all()


def test_255_is_a_class_in_a_mask_and_in_other_palettes(tmp_path):
    for mode in ("L", "P"):
        Image.fromarray(np.uint8([0, 1, 255])[LABELS]).convert(mode).save(tmp_path / "a.png")
        assert Legend.of(open_labels(tmp_path / "a.png", cube_on())).values == (1, 255)
