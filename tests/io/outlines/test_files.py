"""The same two boxes, as each program saves them."""

import base64
import io
import json
import zipfile

import numpy as np
import pyogrio
import pytest
import rasterio
from affine import Affine
from PIL import Image
from rasterio.crs import CRS
from rasterio.features import rasterize
from roifile import ROI_TYPE, ImagejRoi, roiread, roiwrite
from support.drawings import BOXES, GRID, LABELS, UTM, cube_on, geojson, write_gis

import napari_hsi as hsi


def labelme(path, shapes=None, height=60):
    boxes = [
        {"label": name, "shape_type": "rectangle", "points": [[c, d], [a, b]]}
        for name, (a, b, c, d) in BOXES.items()
    ]
    ruler = {"label": "ruler", "shape_type": "line", "points": [[0, 0], [9, 9]]}
    content = {"shapes": shapes or [*boxes, ruler], "imageHeight": height, "imageWidth": 80}
    path.write_text(json.dumps(content))
    return path


def coco(path, segments=None, names=("other.png", "scans/leaf_rgb.png")):
    (a, b, c, d), (left, top, right, bottom) = BOXES.values()
    segments = segments or [
        {"segmentation": [[a, b, c, b, c, d, a, d]]},
        {"segmentation": [], "bbox": [left, top, right - left, bottom - top]},
    ]
    content = {
        "images": [
            {"id": n, "file_name": s, "height": 60, "width": 80} for n, s in enumerate(names)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(BOXES)],
        "annotations": [
            {"image_id": 0, "category_id": 0, "bbox": [0, 0, 80, 60]},
            *({"image_id": 1, "category_id": n % 2} | own for n, own in enumerate(segments)),
        ],
    }
    path.write_text(json.dumps(content))
    return path


def envi_xml(path, grid=None):
    regions = ""
    for feature in geojson(grid)["features"]:
        points = " ".join(map(str, np.ravel(feature["geometry"]["coordinates"])))
        system = "none" if grid is None else CRS.from_string(UTM).to_wkt(version="WKT1_ESRI")
        regions += (
            f'<Region name="{feature["properties"]["class"]}" color="255,0,16"><GeometryDef>'
            f"<CoordSysStr><![CDATA[{system}]]></CoordSysStr><Polygon><Exterior><LinearRing>"
            f"<Coordinates>\n{points}\n</Coordinates></LinearRing></Exterior></Polygon>"
            "</GeometryDef></Region>"
        )
    path.write_text(f'<?xml version="1.0"?>\n<RegionsOfInterest>{regions}</RegionsOfInterest>')
    return path


def imagej(path):
    (a, b, c, d), (left, top, right, bottom) = BOXES.values()
    polygon = ImagejRoi.frompoints([[a, b], [c, b], [c, d], [a, d]], name="leaf")
    box = ImagejRoi(
        roitype=ROI_TYPE.RECT, name="rust", left=left, top=top, right=right, bottom=bottom
    )
    roiwrite(path, [polygon, box, ImagejRoi(roitype=ROI_TYPE.LINE, name="ruler", x2=9, y2=9)])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/._leaf.roi", b"\0\5\26\7")
    return path


def zipped_shapefile(path):
    write_gis(path.with_name("inner.shp"), geojson(GRID))
    with zipfile.ZipFile(path, "w") as archive:
        for part in path.parent.glob("inner.*"):
            archive.write(part, part.name)
    return path


def qgis_on_a_plain_picture(path):
    return write_gis(path, geojson(Affine.scale(1, -1)), crs=None)


WRITERS = [
    ("a.shp", lambda path: write_gis(path, geojson(GRID)), GRID),
    ("é [1].shp", lambda path: write_gis(path, geojson(GRID, "EPSG:4326"), "EPSG:4326"), GRID),
    ("a.shp", lambda path: write_gis(path, geojson(GRID), None).with_suffix(".dbf"), GRID),
    ("a.gpkg", lambda path: write_gis(path, geojson(GRID, "EPSG:3857"), "EPSG:3857"), GRID),
    ("a.gpkg", lambda path: write_gis(path, geojson(GRID), None), GRID),
    ("a.gpkg", qgis_on_a_plain_picture, None),
    ("a.zip", zipped_shapefile, GRID),
    ("a.xml", lambda path: envi_xml(path, GRID), GRID),
    *(
        (name, write, grid)
        for name, write in [
            ("a.xml", envi_xml),
            ("a.zip", imagej),
            ("a.json", labelme),
            ("a.json", coco),
        ]
        for grid in (None, GRID)
    ),
]


@pytest.mark.parametrize(("name", "write", "grid"), WRITERS)
def test_labels_and_regions(tmp_path, name, write, grid):
    path, cube = write(tmp_path / name), cube_on(grid)
    labels, regions = hsi.open_labels(path, cube), hsi.open_regions(path, cube)
    np.testing.assert_array_equal(labels, LABELS)
    np.testing.assert_array_equal(regions.image(), LABELS)
    assert hsi.Legend.of(labels).names == tuple(regions.names) == tuple(BOXES)
    part = cube.hsi.crop(y=(12, 50), x=(20, 70)).assign_attrs(origin=(12, 20))
    np.testing.assert_array_equal(hsi.open_labels(path, part), LABELS[12:50, 20:70])


@pytest.mark.parametrize(("name", "write", "grid"), WRITERS)
def test_a_file_that_is_cut_short_is_named(tmp_path, name, write, grid):
    write(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(hsi.HsiError) as refusal:
        hsi.open_labels(path, cube_on(grid))
    assert name in str(refusal.value)


def test_a_geopackage_of_several_layers_asks_which(tmp_path):
    path = write_gis(tmp_path / "a.gpkg", geojson(GRID), layer="plots")
    pyogrio.raw.write(path, None, [np.array([1])], ["style"], layer="layer_styles")
    np.testing.assert_array_equal(hsi.open_labels(path, cube_on(GRID)), LABELS)
    write_gis(
        path, {"type": "FeatureCollection", "features": geojson(GRID)["features"][:1]}, layer="one"
    )
    with pytest.raises(hsi.HsiError, match=r"Which layer.*layer=.*plots, one"):
        hsi.open_labels(path, cube_on(GRID))
    np.testing.assert_array_equal(hsi.open_labels(path, cube_on(GRID), layer="one"), LABELS == 1)


def test_a_shapefile_without_its_other_files_says_so(tmp_path):
    names = write_gis(tmp_path / "a.shp", geojson(GRID)).with_suffix(".dbf")
    names.write_bytes(names.read_bytes()[:-20])
    with pytest.raises(hsi.HsiError, match=r"a\.dbf holds"):
        hsi.open_labels(tmp_path / "a.shp", cube_on(GRID))
    names.with_suffix(".shx").unlink()
    with pytest.raises(hsi.HsiError, match=r"no a\.shx"):
        hsi.open_labels(tmp_path / "a.shp", cube_on(GRID))


def test_labelme_circles_masks_groups_and_what_is_ignored(tmp_path):
    patch, stored = np.eye(4, 6, dtype=bool), io.BytesIO()
    Image.fromarray(patch).save(stored, "PNG")
    mask = base64.b64encode(stored.getvalue()).decode()
    shapes = [
        {"label": "a", "group_id": 1, "shape_type": "circle", "points": [[20, 20], [20, 29]]},
        {
            "label": "a",
            "group_id": 1,
            "shape_type": "mask",
            "points": [[50, 40], [55, 43]],
            "mask": mask,
        },
        {"label": "__ignore__", "points": [[0, 0], [80, 0], [80, 15], [0, 15]]},
    ]
    path = labelme(tmp_path / "a.json", shapes)
    expected = np.hypot(*(np.indices((60, 80)) - 19.5)) < 9
    expected[40:44, 50:56] = patch
    assert hsi.open_regions(path, cube_on()).areas[0] == expected.sum()
    expected[:15] = False
    np.testing.assert_array_equal(hsi.open_labels(path, cube_on()), expected)
    np.testing.assert_array_equal(hsi.open_labels(path, cube_on(), label="x"), expected)
    with pytest.raises(hsi.HsiError, match="picture of 120 rows and 80 columns"):
        hsi.open_labels(labelme(path, height=120), cube_on())


def test_coco_masks_and_the_choice_of_picture(tmp_path):
    mask = np.zeros((60, 80), bool)
    mask[10:50, 5:30] = mask[:, 70:72] = mask[3, 40] = True
    mask[20:30, 10:15] = False
    plain = np.diff([0, *np.flatnonzero(np.diff(mask.T.ravel())) + 1, mask.size]).tolist()
    # As pycocotools writes it.
    packed = "f9X1d000000000ROF::FF::FF::FF::FF::d00000000000000000000000000000ab0iNoT1g3lfN"
    for counts in (plain, packed):
        path = coco(tmp_path / "a.json", [{"segmentation": {"size": [60, 80], "counts": counts}}])
        np.testing.assert_array_equal(hsi.open_labels(path, cube_on()), mask)
    assert hsi.open_labels(coco(path, names=("b.png", "leaf_png.rf.0a1b.jpg")), cube_on()).any()
    with pytest.raises(hsi.HsiError, match="no pictures named after the cube 'leaf'"):
        hsi.open_labels(coco(path, names=("leaf_2.png", "leaf_b.png")), cube_on())


def test_an_oval_and_a_selection_with_a_hole(tmp_path):
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=10, top=10, right=30, bottom=30)
    oval.tofile(tmp_path / "disc.roi")
    regions = hsi.open_regions(tmp_path / "disc.roi", cube_on())
    np.testing.assert_array_equal(regions.image(), np.hypot(*(np.indices((60, 80)) - 19.5)) < 10)
    assert regions.names.tolist() == ["disc"]
    path = [[0, a, a, 1, b, a, 1, b, b, 1, a, b, 4] for a, b in [(2, 12), (5, 8)]]
    frame = ImagejRoi(roitype=ROI_TYPE.RECT, left=2, top=2, right=12, bottom=12, shape_roi_size=26)
    frame.multi_coordinates = np.ravel(path).astype("f4")
    frame.tofile(tmp_path / "frame.roi")
    assert hsi.open_regions(tmp_path / "frame.roi", cube_on()).areas.tolist() == [91]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.kml", "<kml/>", "no known format. Labels and regions are read from .*shapefiles"),
        ("a.jpg", "", "is a JPEG"),
        ("a.json", '{"objects": []}', "none of GeoJSON, LabelMe and COCO"),
        ("a.xml", "<annotation/>", "holds annotation, not RegionsOfInterest"),
        (
            "a.xml",
            "<RegionsOfInterest><Region><PixelDef/></Region></RegionsOfInterest>",
            "only polygons",
        ),
        ("a.gpkg", "<OGRVRTDataSource/>", "another kind of file"),
        ("a.roi", "ENVI's older format", "ImageJ"),
    ],
)
def test_other_files_are_told_what_is_read(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(hsi.HsiError, match=message):
        hsi.extract(cube_on(), str(tmp_path / name), "lda")


def test_real_crowns_in_a_shapefile(real_data):
    folder = real_data / "other-programs"
    crowns = hsi.open_regions(folder / "crown.shp", hsi.open_cube(folder / "crowns.tif"))
    assert crowns.fields["taxonID"].tolist() == ["BELE", "ACRU"]
    boxes = pyogrio.read_bounds(folder / "crown.shp")[1].T
    with rasterio.open(folder / "crowns.tif") as image:
        for area, (a, b, c, d) in zip(crowns.areas, boxes, strict=True):
            box = {"type": "Polygon", "coordinates": [[(a, b), (c, b), (c, d), (a, d), (a, b)]]}
            assert area == rasterize([box], image.shape, transform=image.transform).sum() > 0


def test_real_regions_from_envi_and_imagej(real_data):
    folder, cube = real_data / "other-programs", cube_on(shape=(720, 720))
    labels = hsi.open_labels(folder / "envi-regions.xml", cube)
    assert hsi.Legend.of(labels).names == ("1_1", "1_2", "1_3", "1_4", "1_5")
    assert hsi.Legend.of(labels).colors[1] == "#008000"
    assert (labels[328:355, 323:372] == 1).sum() == (labels == 1).sum() == 27 * 49
    spheroids = hsi.open_regions(folder / "EduROIs.zip", cube)
    for roi, name, area in zip(
        roiread(folder / "EduROIs.zip"), spheroids.names, spheroids.areas, strict=True
    ):
        x, y = roi.coordinates().T.astype(float)  # traced along pixels' edges, so areas are exact
        assert (name, area) == (roi.name, abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
