import json

import numpy as np
import pytest
from support import almonds

import napari_hsi as hsi
from napari_hsi.project import cubes
from napari_hsi.project.folder import PROJECT_FILE, save_project
from napari_hsi.project.project import Project


def test_from_thumbnails_to_exported_objects(window, tmp_path):
    from support.window import drag_line

    [scan] = hsi.samples.simulate_spears(
        tmp_path / "s", batches=1, count=1, spears=4, height=48, width=64
    )
    page, cube = window.page("Objects"), hsi.open_scan(scan.path)
    assert "Add a cube" in page.note.text()
    assert not page.main.isEnabled()
    window.drop(scan.path)
    window.click(page.main)
    assert window.state.project.recipe.mask.name == "auto"
    window.click(page.compare)
    names = [page.thumbnails.item(n).text() for n in range(page.thumbnails.count())]
    window.click_row(page.thumbnails, names.index("brightness, Otsu"))
    np.testing.assert_array_equal(window.pixels("mask"), cube.hsi.mask("brightness"))

    drag_line(page.plot, page.threshold, 0.15)
    window.settle()
    mask = window.state.project.recipe.mask
    assert mask.threshold == pytest.approx(0.15, abs=0.01)
    window.unfold(page.cleaning)
    cleanup = page.cleanup.slots["cleanup"]
    window.choose(cleanup.kinds, "on")
    window.type(cleanup.settings.widgets["erode"].native, "1")
    np.testing.assert_array_equal(window.pixels("mask"), cube.hsi.mask(mask, cleanup={"erode": 1}))

    window.unfold(page.listing)
    window.click(page.apart)
    numbers = window.pixels("objects")
    assert len(page.table.rows.frame) == numbers.max() == 4
    window.stroke(np.argwhere(numbers == 3).mean(axis=0))
    assert page.table.currentIndex().row() == 2
    assert window.spectra.key.item(0).text() == "object 3"
    window.click_row(page.table, 0)
    centre = np.argwhere(numbers == 1).mean(axis=0)
    np.testing.assert_allclose(window.viewer.scene.camera.center[-2:], centre, atol=0.51)
    window.answer("save_file", tmp_path / "objects.csv")
    window.export("Spectra", "Of each object")
    means = [cube.values[:, numbers == n].mean(axis=1) for n in range(1, 5)]
    np.testing.assert_allclose(hsi.open_table(tmp_path / "objects.csv"), means, atol=1e-5)

    window.add_class("sound")
    window.click(window.page("Train").labelling.tools["object"])
    window.stroke(centre)
    np.testing.assert_array_equal(window.state.labels, numbers == 1)

    window.add_class("cloth")
    window.click(window.page("Train").labelling.tools["paint"])
    window.stroke((0, 0), (0, 30))
    window.unfold(window.page("Objects").examples)
    window.choose(page.background, "cloth")
    for button in (page.lvq, page.angle):
        window.click(button)
        assert (window.pixels("mask") == (numbers > 0)).mean() > 0.9
    assert window.state.project.recipe.mask.name == "spectral-angle"


def test_the_mask_is_pink_and_a_far_threshold_stays_in_reach(window, trays):
    window.drop(trays[0].path)
    page = window.page("Objects")
    window.click(page.compare)
    window.click_row(page.thumbnails, 1)
    np.testing.assert_allclose(window.layer("mask").get_color(1) * 255, (255, 79, 216, 255), atol=1)
    window.state.masking.set_threshold(3)
    window.settle()
    low, high = page.plot.getViewBox().viewRange()[0]
    assert low < 0.5 < page.threshold.value() == 3 < high


def test_missing_wavelengths_are_asked_for_in_the_words_of_the_window(window):
    window.state.sources.add_array(np.ones((9, 6, 7), np.float32), "bare", bands_last=False)
    window.settle()
    window.state.edit_recipe(mask="index")
    note = window.page("Objects").note.text()
    assert "on the Data page" in note
    assert "--wavelengths" not in note


def captions(window):
    """Return the text on each disc, in reading order."""
    layer = window.viewer.layers["numbers"]
    under = almonds.discs()[tuple(layer.data.astype(int).T)]
    assert layer.visible
    return [str(text) for text in layer.text.values[np.argsort(under)]]


def test_numbers_and_lab_values_are_drawn_and_stay_on_their_objects(window, tmp_path):
    sheet = almonds.write_trays(tmp_path / "scans", 2)
    window.drop(tmp_path / "scans")
    window.state.edit(recipe=almonds.RECIPE)
    page = window.page("Objects")
    assert captions(window) == [str(n) for n in range(1, 13)]

    data = window.page("Data")
    assert not window.viewer.layers["numbers"].visible
    for name, rows in {"short.csv": sheet[:-1], "lab.csv": sheet}.items():
        assert not window.state.project.object_columns
        rows.to_csv(tmp_path / name, index=False)
        window.answer("open_file", tmp_path / name)
        window.click(data.from_sheet)
        assert ("tray_2 has 12 objects, but the sheet lists 11" in window.message) == (
            len(rows) < 24
        )
    values = [f"{value:g}" for value in sheet["moisture"][:12]]
    assert captions(window) == [f"{n}\n{value}" for n, value in enumerate(values, 1)]

    window.page("Objects")
    window.choose(page.order, "down the columns")
    assert captions(window)[:2] == [f"1\n{values[0]}", f"4\n{values[1]}"]
    window.unfold(page.listing)
    assert page.table.rows.frame["moisture"][1] == values[4]
    window.state.edit_recipe(mask={"name": "brightness", "threshold": almonds.level(2, 1)})
    window.settle()
    assert [text.split()[1] for text in captions(window)] == values[1:]
    assert "lost or merged the lab sheet's object 1," in page.note.text()


def test_numbers_that_would_cover_each_other_wait_for_a_zoom(window):
    from support.window import pause

    spots = np.tile(np.pad(np.ones((5, 5), np.float32), 2), (3, 60, 60))
    window.state.sources.add_array(0.02 + spots / 2, "seeds", bands_last=False)
    window.settle()
    window.state.edit_recipe(mask=almonds.MASK)
    window.page("Objects")
    layer, camera = window.viewer.layers["numbers"], window.viewer.scene.camera
    assert 0 < len(layer.data) <= 500
    camera.zoom, camera.center = 12, (0, 13, 13)
    pause(0.6)
    assert {"1", "2", "3", "61", "62"} <= set(layer.text.values)


def test_the_dock_ties_an_older_projects_values_to_pixels(window, tmp_path):
    almonds.write_trays(tmp_path / "scans", 1)
    project = cubes.add_cubes(Project(recipe=almonds.RECIPE), hsi.find_cubes(tmp_path / "scans"))
    save_project(project, tmp_path / "p")
    stored = json.loads((tmp_path / "p" / PROJECT_FILE).read_text()) | {"version": 1}
    stored["cubes"][0]["object_fields"] = {"oil": {"1": "top"}}
    (tmp_path / "p" / PROJECT_FILE).write_text(json.dumps(stored))
    window.drop(tmp_path / "p")
    window.page("Objects")
    assert captions(window)[:4] == ["1", "2", "3\ntop", "4"]
    assert hsi.open_project(window.state.save_now()).entries[0].numbered_by is None
