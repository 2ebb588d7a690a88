import numpy as np
from support.drawings import GRID, LABELS, cube_on, geojson, write_gis

import napari_hsi as hsi
from napari_hsi.gui.widgets import dialogs

PLOTS = [
    ({"plot": "P9", "crop": "oat", "note": None}, (10, 10, 40, 30)),
    ({"plot": "P10", "crop": "rye"}, (50, 40, 80, 60)),
    ({"plot": "P11", "crop": "rye"}, (200, 0, 220, 10)),
]


def test_a_geopackage_gives_regions_and_labels(window, tmp_path, monkeypatch):
    path = write_gis(tmp_path / "a.gpkg", geojson(GRID, boxes=PLOTS), layer="plots")
    write_gis(path, geojson(GRID), layer="other")
    window.drop(hsi.save_cube(cube_on(GRID), tmp_path / "field.tif"))
    window.answer("open_file", path)
    monkeypatch.setattr(dialogs, "ask_choice", lambda _, q, a: "plots" if "plots" in a else "crop")
    page = window.page("Objects")
    window.unfold(page.drawn)
    window.unfold(page.listing)
    window.click(page.regions.from_file)
    np.testing.assert_array_equal(window.pixels("mask"), LABELS > 0)
    assert window.viewer.layers["numbers"].text.values.tolist() == ["P9", "P10"]
    assert page.table.rows.frame["crop"].tolist() == ["oat", "rye", "rye"]
    window.click_row(page.table, 2)

    window.type(page.regions.margin, "1")
    assert "a unit" in window.message
    window.type(page.regions.margin, "1 m")
    window.answer("save_file", tmp_path / "plots.csv")
    window.export("Spectra", "Of each object")
    table = hsi.open_table(tmp_path / "plots.csv")
    assert table["name"].values.tolist() == ["P9", "P10", "P11"]
    assert table["area"].values.tolist() == [26 * 16, 26 * 16, 0]
    window.click(page.regions.remove)
    assert window.state.entry.regions is None

    window.menu(window.page("Train").labelling.other, "Import a label file")
    np.testing.assert_array_equal(window.state.labels, LABELS)
    assert window.state.project.legend.names == ("oat", "rye")


def test_a_shapes_layer_gives_regions_and_labels(window, tmp_path):
    cube = cube_on().assign_attrs(pixel_size_mm=(0.5, 0.25))
    window.drop(hsi.save_cube(cube, tmp_path / "tray.tif"))
    page = window.page("Objects")
    window.unfold(page.drawn)
    window.click(page.regions.from_shapes)
    assert "Draw on a new Shapes layer" in window.message

    corners = [[[9.5, 9.5], [29.5, 39.5]], [[44.5, 59.5], [10, 10]], [[0, 0], [9, 9]]]
    layer = window.viewer.add_shapes(
        [np.multiply(points, (2, 1)) for points in corners],
        shape_type=["rectangle", "ellipse", "line"],
        features={"name": ["box", "disc", "ruler"]},
    )
    window.click(page.regions.from_shapes)
    disc = np.hypot(*(np.indices((60, 80)) - [[[44.5]], [[59.5]]])) < 10
    regions = window.state.masking.found.value.regions
    np.testing.assert_array_equal(regions.image(), (LABELS == 1) + 2 * disc)
    assert regions.names.tolist() == ["box", "disc"]

    window.add_class("leaf")
    window.menu(window.page("Train").labelling.other, "Give the selected Shapes")
    np.testing.assert_array_equal(window.state.labels, (LABELS == 1) | disc)
    assert layer in window.viewer.layers
