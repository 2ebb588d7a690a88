import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tifffile
from support.command import run
from support.drawings import GRID, LABELS, cube_on, geojson, write_gis

import napari_hsi as hsi

PLOTS = [
    ({"plot": 100103, "crop": "wheat", "label": "dry", "kg": 3.5}, (0, 0, 20, 10)),
    ({"plot": 100101, "crop": "wheat", "label": "wet", "kg": None}, (20, 0, 40, 10)),
    ({"plot": 100102, "crop": "oat", "label": "dry", "kg": 4}, (30, 4, 50, 14)),
    ({"plot": 7, "crop": "oat", "label": "wet", "kg": 1}, (200, 0, 220, 10)),
]
MEAN_COLUMNS = [10.5, 30.5, 40.5, np.nan]


@pytest.fixture
def plots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_gis(tmp_path / "plots.shp", geojson(GRID, boxes=PLOTS))


@pytest.mark.parametrize("chunks", [None, {"y": 7, "x": 16}])
def test_plots_that_touch_overlap_or_lie_outside_each_get_their_own_row(plots, chunks):
    cube = cube_on(GRID).chunk(chunks) if chunks else cube_on(GRID)
    table = hsi.object_means(cube, hsi.open_regions(plots, cube))
    np.testing.assert_allclose(table[:, 0], MEAN_COLUMNS)
    assert table["name"].values.tolist() == ["100103", "100101", "100102", "7"]
    assert table["area"].values.tolist() == [200, 200, 200, 0]
    assert table["label_"].values.tolist() == ["dry", "wet", "dry", "wet"]
    np.testing.assert_array_equal(table["kg"], [3.5, np.nan, 4, 1])


@pytest.mark.parametrize("margin", ["1 m", "100cm", "2 px", "1,0 m"])
def test_a_margin_comes_off_every_side_but_not_at_the_cubes_edge(plots, margin):
    cube = cube_on(GRID)
    assert hsi.open_regions(plots, cube, margin=margin).areas.tolist() == [96, 96, 96, 0]
    assert hsi.open_regions(plots, cube[:, :, 10:], margin=margin).areas[0] == 8 * 6
    tifffile.imwrite("a.tif", LABELS)
    for found in (
        hsi.open_labels("a.tif", cube, margin=margin),
        hsi.open_regions(LABELS, cube, margin=margin).image(),
    ):
        assert np.bincount(np.ravel(found))[1:].tolist() == [26 * 16] * 2


@pytest.mark.parametrize(
    ("grid", "margin", "message"),
    [
        (GRID, 0.3, 'a unit, as in "0.3 px"'),
        (None, "0.3 m", "size of a pixel of leaf is not known"),
        (None, -1, "A margin is a length"),
        (None, "40 px", "leaves nothing"),
    ],
)
def test_a_margin_that_is_unclear_or_too_wide_is_refused(grid, margin, message):
    with pytest.raises(hsi.HsiError, match=message):
        hsi.open_regions(geojson(grid), cube_on(grid), margin=margin)


def test_an_image_may_have_long_numbers(tmp_path):
    np.save(tmp_path / "a.npy", LABELS.astype(int) * 100_000)
    assert hsi.open_regions(tmp_path / "a.npy", cube_on()).numbers.tolist() == [100_000, 200_000]


def test_extract_takes_labels_and_groups_from_the_polygons_or_a_sheet(plots):
    cube = cube_on(GRID)
    table = hsi.extract(cube, regions=plots, label="label", group="Crop")
    assert table["label"].values.tolist() == ["dry", "wet", "dry", "wet"]
    assert table["group"].values.tolist() == ["wheat", "wheat", "oat", "oat"]
    sheet = pd.DataFrame(
        {"row": [1, 2, 3], "Plot no": [100101, 100102, 100103], "n": [0.1, 0.2, 0.3]}
    )
    table = hsi.extract([cube, cube * 1.0], regions=plots, sheet=sheet, label="n")
    np.testing.assert_array_equal(table["label"], [0.3, 0.1, 0.2, np.nan] * 2)
    assert "Regions that are not in the sheet: 7." in table.attrs["notes"]


def test_polygons_of_one_class_that_touch_are_two_objects(plots):
    table = hsi.extract(cube_on(GRID), plots, hsi.Recipe(unit="object"), field="crop")
    assert sorted(table["area"].values) == [140, 200, 200]


def test_the_command_shrinks_plots_and_sees_a_changed_file(plots, tmp_path):
    hsi.save_cube(cube_on(GRID), "field.tif")
    options = "--regions", plots, "--field", "crop", "--margin", "1 m", "--label", "kg"
    assert run("extract", "field.tif", *options, "-o", "a.csv") == 0
    table = hsi.open_table("a.csv")
    np.testing.assert_allclose(table[:, 0], MEAN_COLUMNS)
    assert table["name"].values.tolist() == ["wheat", "wheat", "oat", "oat"]
    assert table["area"].values.tolist() == [96, 96, 96, 0]

    def first_crop():
        return hsi.extract("field.tif", regions=plots, resume="kept")["crop"].values[0]

    assert first_crop() == first_crop() == "wheat"
    names = plots.with_suffix(".dbf")
    names.write_bytes(names.read_bytes().replace(b"wheat", b"spelt"))
    assert first_crop() == "spelt"


@pytest.mark.parametrize("mask", [None, {"name": "brightness", "threshold": 1}])
def test_memory_follows_the_polygons_on_a_mosaic(tmp_path, mask):
    cube, recipe = cube_on(shape=(12_000, 12_000)), hsi.Recipe(mask=mask, classifier="lda")
    corners = np.indices((4, 5)).reshape(2, -1).T * 2300 + 7
    boxes = [({"class": "ab"[n % 2]}, (x, y, x + 25, y + 20)) for n, (y, x) in enumerate(corners)]
    (path := tmp_path / "a.geojson").write_text(json.dumps(geojson(boxes=boxes)))
    hsi.extract(cube[:, :99, :99], path, recipe)  # imports
    tracemalloc.start()
    try:
        labels = hsi.open_labels(path, cube)
        pixels, means = (
            hsi.extract(cube, labels, recipe),
            hsi.extract(cube, None, recipe, regions=path),
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 12_000**2 / (1 if mask else 4)
    np.testing.assert_array_equal(pixels[:, 0], pixels["x"] + 1)
    np.testing.assert_allclose(means[:, 0], corners[:, 1] + 13)
    assert len(pixels) == 10_000
    assert labels[7:28, 2306:2308].values.sum(axis=0).tolist() == [0, 40]
