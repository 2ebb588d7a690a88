"""Misuse: no traceback, no stale result shown as fresh, no lost stroke."""

import threading

import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.learn import training
from napari_hsi.project.autosave import autosaved


@pytest.fixture
def painted(window, trays):
    window.drop(trays[0].path.parent)
    window.state.edit_recipe(classifier="lda")
    for row, name in [(10, "a"), (40, "b")]:
        window.add_class(name)
        window.stroke((row, 10), (row, 60))
    return window


@pytest.fixture
def slow_training(monkeypatch):
    """Training that waits to be let through."""
    gate, train = threading.Event(), training.train
    gate.calls = 0

    def waiting(*args, **options):
        gate.calls += 1
        gate.wait(60)
        return train(*args, **options)

    monkeypatch.setattr(training, "train", waiting)
    yield gate
    gate.set()


def saved_labels(state):
    state._saver.wait()
    project = hsi.open_project(state.folder)
    return project.labels(project.entries[0])


def test_strokes_survive_renaming_deleting_undo_and_a_new_project(painted, trays, tmp_path):
    window, viewer, before = painted, painted.viewer, painted.pixels("paint").copy()
    files = sorted(trays[0].path.parent.iterdir())
    window.stroke((25, 10), (25, 60))
    window.layer("paint").undo()
    window.settle()
    np.testing.assert_array_equal(saved_labels(window.state), before)

    window.layer("paint").name, window.layer("map").name = "map", "labels"
    window.stroke((50, 10), (50, 60), wait=False)
    before = window.pixels("paint").copy()
    viewer.layers.clear()
    window.settle()
    window.click(window.page("Train").labelling.tools["paint"])
    np.testing.assert_array_equal(window.pixels("paint"), before)
    assert len(viewer.layers) == 3

    window.stroke((55, 10), (55, 60))
    before = window.pixels("paint").copy()
    window.click(window.panel.header.next)
    window.stroke((55, 10), (55, 60))
    window.layer("paint").undo()
    window.click(window.panel.header.previous)
    window.layer("paint").undo()
    window.layer("paint").redo()
    np.testing.assert_array_equal(window.pixels("paint"), before)

    window.menu(window.panel.header.project, "New")
    assert window.layer("paint") is None
    window.drop(autosaved()[0])
    window.page("Train")
    np.testing.assert_array_equal(window.pixels("paint"), before)
    window.answer("save_file", trays[0].path.parent)
    window.menu(window.panel.header.project, "Save as")
    assert "not empty" in window.message
    window.answer("save_file", tmp_path / "mine")
    window.menu(window.panel.header.project, "Save as")
    assert window.state.folder == tmp_path / "mine"
    np.testing.assert_array_equal(saved_labels(window.state), before)
    assert sorted(trays[0].path.parent.iterdir()) == files


def test_double_clicks_switching_and_painting_during_training(painted, trays, slow_training):
    from support.window import wait_until

    window, page = painted, painted.page("Train")
    labels = window.pixels("paint").copy()
    window.click(page.live)
    window.click(page.main, wait=False)
    window.click(page.main, wait=False)
    window.click(window.panel.header.next, wait=False)
    wait_until(lambda: window.state.opened.entry.name == "tray_02")
    window.click(page.labelling.tools["paint"], wait=False)
    window.stroke((5, 5), (5, 30), wait=False)
    slow_training.set()
    window.settle()
    assert slow_training.calls == 1
    assert window.layer("map").name == "map (out of date)"
    recipe = hsi.Recipe(classifier="lda")
    model = hsi.train(recipe, hsi.extract(hsi.open_scan(trays[0].path), labels))
    np.testing.assert_array_equal(window.pixels("map"), model.predict(hsi.open_scan(trays[1].path)))


def test_cancelling_and_closing_the_dock_and_the_viewer_mid_task(painted, slow_training):
    from support.window import close, pause, wait_until

    window, page = painted, painted.page("Train")
    window.click(page.main, wait=False)
    wait_until(window.panel.status.cancel.isVisible)
    window.click(window.panel.status.cancel)
    assert "cancelled" in window.message
    window.click(page.main, wait=False)
    window.dock.destroyOnClose()
    pause(0.05)
    assert "Spectra" not in window.viewer.window.dock_widgets
    window.layer("paint").mode = "paint"
    window.stroke((25, 10), (25, 60), wait=False)
    slow_training.set()
    window.open_dock()
    assert "Spectra" in window.viewer.window.dock_widgets
    assert window.state.project.model_is_stale

    slow_training.clear()
    window.click(page.main, wait=False)
    window.layer("paint").paint((58, 70), 2)
    expected = window.pixels("paint").copy()
    close(window.viewer)
    slow_training.set()
    pause(0.3)
    assert expected[25, 30] == expected[58, 70] == 2
    np.testing.assert_array_equal(saved_labels(window.state), expected)


def test_hidden_layers_take_the_size_of_a_smaller_cube(painted, tmp_path):
    window = painted
    window.page("Data")
    window.menu(window.panel.header.project, "New")
    window.drop(
        hsi.samples.simulate_tray(tmp_path / "small", "small", height=20, width=24, bands=62).path
    )
    np.testing.assert_array_equal(window.viewer.layers.extent.world, [[0, 0], [19, 23]])
    np.testing.assert_allclose(window.viewer.scene.camera.center[-2:], (9.5, 11.5))


def test_a_picked_recipe_is_still_called_optimistic_after_reopening(painted):
    window, state = painted, painted.state
    page = window.page("Check")
    window.click(page.main)
    assert not page.verdict.aside.isVisible()
    state.learning.take_up(
        state.project.recipe.replace(scaling="min-max"), state.project, "F1 0.5."
    )
    window.settle()
    state.open_project(state.save_now())
    window.settle()
    window.click(page.main)
    assert page.verdict.sentence.text() == "Honest score, from the search: F1 0.5."
    assert page.verdict.aside.text().startswith("Optimistic")
    state.edit_recipe(seed=1)
    window.click(page.main)
    assert page.verdict.sentence.text().startswith("There is no honest score since")
    state.edit_recipe(scaling=None)
    window.click(page.main)
    assert not page.verdict.aside.isVisible()
