import runpy

import numpy as np

import napari_hsi as hsi


def test_strokes_become_a_preview_then_a_model_and_a_script(window, trays, tmp_path, monkeypatch):
    from qtpy.QtWidgets import QApplication

    window.drop(trays[0].path.parent)
    page, cube = window.page("Train"), hsi.open_scan(trays[0].path)
    assert "two classes" in page.note.text()
    assert not page.main.isEnabled()
    truth = hsi.open_map(trays[0].truth_path).values
    for name, where in {"<i>leaf</i>": truth == 1, "cloth": truth == 0}.items():
        window.add_class(name)
        window.layer("paint").brush_size = 1
        for pixel in np.argwhere(where)[:: where.sum() // 8]:
            window.stroke(pixel, wait=False)
    window.settle()
    assert window.layer("map").name == "map (preview)"
    assert "preview" in page.note.text()
    assert (window.pixels("map")[truth == 0] == 2).mean() > 0.9
    assert window.viewer.layers.selection.active is window.layer("paint")

    assert page.preset.currentText().startswith("Automatic")
    window.click(page.main)
    model = hsi.train("auto", hsi.extract(cube, window.pixels("paint")))
    np.testing.assert_array_equal(window.pixels("map"), model.predict(cube))
    assert window.layer("map").name == "map"
    assert list(window.layer("map").features["class"]) == ["", "<i>leaf</i>", "cloth"]

    assert page.note.text().startswith("Trained. The model gives each pixel one of 2 classes, by ")
    assert not window.layer("paint").visible
    window.click(page.labels)
    assert window.layer("paint").visible
    window.click(page.labels)

    window.export("Copy", "The training")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "copied.py").write_text(QApplication.clipboard().text(), encoding="utf-8")
    runpy.run_path("copied.py")
    np.testing.assert_array_equal(hsi.open_map("tray_01_map.tif"), window.pixels("map"))

    window.click(page.live)
    window.click(page.labelling.tools["paint"])
    assert page.labels.isChecked()
    window.stroke((1, 1), (1, 9))
    assert window.layer("map").name == "map (out of date)"
    assert "out of date" in page.note.text()


def test_imported_labels_merged_with_context_saved_and_loaded(window, trays, tmp_path):
    from qtpy.QtCore import Qt

    window.drop(trays[0].path.parent)
    window.choose(window.page("Objects").method.slots["mask"].kinds, "index")
    page = window.use_classifier("lda")
    window.choose(page.recipe.slots["context"].kinds, "on")
    window.type(page.recipe.slots["decision"].settings.widgets["positive"].native, "dodder")
    window.click(page.labelling.beside)
    classes = page.labelling.classes
    window.click_row(classes.list, 1)
    window.click_row(classes.list, 4, Qt.KeyboardModifier.ShiftModifier)
    window.answer("ask_text", "dodder")
    window.menu(classes.more, "Merge")
    window.click(page.main)

    recipe = hsi.Recipe(mask="index", classifier="lda", context={}, decision={"positive": "dodder"})
    table = hsi.extract(trays[0].path.parent, None, recipe)
    model = hsi.train(recipe, hsi.merge_classes(table, {"dodder": [2, 3, 4, 5]}))
    cube = hsi.open_scan(trays[0].path)
    np.testing.assert_array_equal(window.pixels("map"), model.predict(cube))
    saved = {"Model": "m.hsi", "Recipe": "r.toml", "Map": "map.tif"}
    for entry, name in saved.items():
        window.export(entry, to=tmp_path / name)
    assert hsi.Recipe.load(tmp_path / "r.toml") == recipe
    np.testing.assert_array_equal(hsi.open_map(tmp_path / "map.tif"), model.predict(cube))

    window.menu(window.panel.header.project, "New")
    window.drop(trays[2].path)
    window.use_classifier("svm")
    own = window.state.project.recipe
    window.answer("open_file", tmp_path / "m.hsi")
    window.menu(page.files, "A model")
    cube = hsi.open_scan(trays[2].path)
    np.testing.assert_array_equal(window.pixels("map"), model.predict(cube))
    window.page("Objects")
    np.testing.assert_array_equal(window.pixels("mask"), model.mask(cube))
    window.page("Train")
    assert [page.legend.item(n).text() for n in range(2)] == ["host", "dodder"]
    assert "Back to my own recipe" in window.message
    assert hsi.open_project(window.state.save_now()).earlier_recipe == own
    window.drop(
        hsi.samples.simulate_tray(tmp_path / "swir", height=20, width=20, camera="swir").path
    )
    assert "nm" in page.note.text()
    assert not window.pixels("map").any()
    window.menu(page.files, "Back to my own recipe")
    assert window.state.project.recipe == own


def test_classes_from_file_names_and_values_from_a_sheet(window, tmp_path):
    paths = hsi.samples.simulate_seedlings(
        tmp_path / "s", sets=2, days=(4, 8), count=1, height=16, width=16
    )
    window.drop(tmp_path / "s")
    data, pattern = window.page("Data"), "{crop}_{set}_{day}_{treatment}_{n}"
    window.answer("ask_text", pattern)
    window.click(data.from_names)
    sugar = [10.5 + number for number in range(len(paths))]
    rows = [
        f"{path.name};{value}".replace(".5", ",5") for path, value in zip(paths, sugar, strict=True)
    ]
    (tmp_path / "lab.csv").write_text("\n".join(["file;sugar", *rows]))
    window.answer("open_file", tmp_path / "lab.csv")
    window.click(data.from_sheet)
    page, cube = window.page("Train"), hsi.open_cube(paths[0])
    window.choose(page.source, "column treatment")
    window.choose(page.group, "column set")
    window.choose(page.preset, "stem-rust")
    window.click(page.main)
    table = hsi.extract(paths, None, "stem-rust", pattern=pattern, label="treatment", group="set")
    np.testing.assert_array_equal(
        window.pixels("map"), hsi.train("stem-rust", table).predict(cube, batch=4)
    )

    window.choose(page.source, "column sugar")
    window.choose(page.preset, "auto-regression")
    window.choose(window.use_classifier("pls").recipe.slots["unit"].kinds, "image")
    window.click(page.main)
    recipe = window.state.project.recipe
    table = hsi.extract(paths, sugar, recipe, pattern=pattern, group="set")
    assert type(window.layer("map")).__name__ == "Image"
    np.testing.assert_allclose(window.pixels("map"), hsi.train(recipe, table).predict(cube))


def test_a_preset_replaces_the_mask_of_another_preset_but_not_the_users(window, trays):
    window.drop(trays[0].path)
    page, state = window.page("Train"), window.state
    for name in ("asparagus", "cuscuta"):
        window.choose(page.preset, name)
        assert state.project.recipe == hsi.Recipe.load(name)
    own = {"name": "index", "index": "NDVI", "threshold": 0.4}
    state.edit(recipe=hsi.Recipe(mask=own))
    window.choose(page.preset, "cuscuta")
    assert state.project.recipe == hsi.Recipe.load("cuscuta").replace(mask=own)
    assert "Your mask is kept" in window.message


def test_labels_on_locked_cubes_alone_are_named_as_the_reason_not_to_train(window, trays):
    window.drop(trays[0].path)
    window.state.sources.add([trays[1].path], labels=True, locked=True)
    page = window.page("Train")
    assert "Nothing is trained on locked cubes" in page.note.text()
    assert not page.main.isEnabled()


def test_polygon_fill_background_and_undoing_a_delete_move_no_button(window, trays):
    from qtpy.QtCore import QPoint, Qt
    from qtpy.QtTest import QTest

    window.drop(trays[0].path)
    window.add_class("cloth")
    page, state = window.page("Train"), window.state
    tools, edit = page.labelling.tools, page.labelling.classes.more

    def places():
        return [w.mapTo(window.panel, QPoint()) for w in (page.main, page.preset, tools["fill"])]

    before = places()
    window.click(tools["polygon"])
    for corner in ((10, 10), (10, 40), (40, 40), (40, 10)):
        window.stroke(corner)
    QTest.mouseDClick(window._canvas.native, Qt.MouseButton.LeftButton, pos=window._point(40, 10))
    window.settle()
    assert window.pixels("paint")[12:39, 12:39].all()
    window.menu(edit, "Background")
    window.add_class("leaf")
    window.click(tools["fill"])
    window.stroke((50, 70))
    painted = window.pixels("paint").copy()
    assert (painted[25, 35], painted[2, 2]) == (1, 2)

    window.answer("confirm", True)
    window.click_row(page.labelling.classes.list, 0)
    window.menu(edit, "Delete")
    assert (window.layer("paint").selected_label, window.layer("paint").mode) == (2, "pan_zoom")
    window.menu(edit, "Undo the last delete")
    np.testing.assert_array_equal(window.pixels("paint"), painted)
    assert (state.project.legend.names, state.project.legend.background) == (
        ("cloth", "leaf"),
        (1,),
    )
    state.complain("A long message. " * 50)
    window.settle()
    assert places() == before
