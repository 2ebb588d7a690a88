import threading

import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.project.project import Project


@pytest.fixture
def trained(window, trays):
    window.state.edit_recipe(mask="index", classifier="lda")
    window.state.sources.add([trays[0].path.parent], labels=True)
    window.settle()
    window.click(window.page("Train").main)
    return window


@pytest.fixture
def gate(monkeypatch):
    """Holds every reading of the training table until it is set, and counts them."""
    event, read = threading.Event(), Project.table
    event.count = 0

    def table(self, **options):
        event.count += 1
        assert event.wait(60)
        return read(self, **options)

    monkeypatch.setattr(Project, "table", table)
    yield event
    event.set()


def test_a_correction_marks_results_stale_and_retraining_shows_the_change(trained, trays):
    window, cube = trained, hsi.open_scan(trays[0].path)
    page, before = window.page("Check"), window.state.project.model.predict(cube)
    window.click(page.main)
    window.unfold(page.correcting)
    window.choose(page.label, window.state.project.legend.names[2])
    window.layer("paint").brush_size = 25
    window.stroke((15, 10), (15, 70), (45, 70), (45, 10))
    assert page.verdict.stale.isVisible()
    assert window.layer("check").name == "errors (out of date)"
    window.click(page.retrain)
    changed = hsi.overlays.changed(before, window.state.project.model.predict(cube)).values
    assert changed.any()
    np.testing.assert_array_equal(window.pixels("check"), changed)
    assert window.layer("check").name == "changed"
    assert not window.layer("paint").visible

    window.click(page.next)
    for layer in (window.layer("check"), window.viewer.layers["place"]):
        window.viewer.layers.remove(layer)
    window.click(page.next)
    window.choose(page.view, "The model's map")
    np.testing.assert_array_equal(window.pixels("check"), window.state.project.model.predict(cube))
    window.menu(window.panel.header.project, "New")
    assert not page.verdict.isVisible()
    assert window.layer("check") is None
    for title in ("Check", "Bands", "Run"):
        assert not window.page(title).main.isEnabled()
        assert "first" in window.page(title).note.text()


def test_misuse_while_scoring_and_searching(trained, gate):
    window, page = trained, trained.page("Check")
    for _ in range(2):
        window.click(page.main, wait=False)
    window.click(window.panel.header.next, wait=False)
    window.state.edit_recipe(scaling="standard")
    window.viewer.window.remove_dock_widget(window.dock)
    gate.set()
    window.open_dock()
    assert gate.count == 1
    assert page.verdict.stale.isVisible()
    score = window.state.checking.need_score()
    errors = hsi.overlays.error_map(score, "tray_02", window.state.opened.shape)
    np.testing.assert_array_equal(window.pixels("check"), errors)

    page = window.page("Bands")
    gate.clear()
    window.click(page.main, wait=False)
    window.viewer.close()
    gate.set()
    assert not window.state.tasks.is_busy()


def test_a_regression_is_plotted_and_a_point_leads_to_its_cube(window, tmp_path):
    paths = hsi.samples.simulate_seedlings(
        tmp_path / "s", sets=2, days=(4, 8), count=1, height=12, width=12
    )
    paths, sugar = sorted(paths), [10.0 + number for number in range(len(paths))]
    rows = [f"{path.name},{value}" for path, value in zip(paths, sugar, strict=True)]
    (tmp_path / "lab.csv").write_text("\n".join(["file,sugar", *rows]))
    window.drop(tmp_path / "s")
    window.answer("open_file", tmp_path / "lab.csv")
    window.click(window.page("Data").from_sheet)
    window.choose(window.page("Train").source, "column sugar")
    window.state.edit_recipe(unit="image", classifier={"name": "pls", "n_components": 2})
    window.click(window.page("Train").main)
    page, recipe = window.page("Check"), window.state.project.recipe
    window.click(page.main)
    score = hsi.evaluate(recipe, hsi.extract(paths, sugar, recipe))
    assert page.verdict.sentence.text() == score.summary()
    sample = score.predictions.sort_values("true").iloc[-2]
    window.click_point(page.scatter, sample["true"], sample["predicted"])
    assert window.state.entry.name == sample["cube"]
    window.choose(page.view, "Errors")
    error = sample["predicted"] - sample["true"]
    np.testing.assert_allclose(window.pixels("check"), error, atol=1e-4)
    window.choose(page.view, "Unfamiliar")
    assert "unlike the training" in page.note.text()

    bands = window.page("Bands")
    window.choose(bands.search.widgets["method"].native, "elbow")
    window.choose(bands.validation, "the search's own")
    window.click(bands.main)
    assert "optimistic" in bands.verdict.sentence.text()
    window.click(window.page("Run").trial)
    window.click_row(window.page("Run").sheet, 0)
    assert window.pixels("check").dtype.kind == "f"


def test_auto_is_searched_once_in_each_fold(trained, monkeypatch):
    from napari_hsi.learn.auto import search

    searches, lda = [], trained.state.project.recipe
    monkeypatch.setattr(search, "choose_recipe", lambda *a, **k: searches.append(a) or (lda, ""))
    trained.state.edit_recipe(classifier="auto")
    page = trained.page("Check")
    trained.click(page.main)
    assert len(searches) == 3
    assert "3 folds, whole cubes held out" in page.verdict.sentence.text()
    trained.unfold(page.comparing)
    trained.choose(page.designs.design, "Tune the model: grid")
    trained.click(page.designs.start)
    assert "first choose a method" in trained.message


def test_regions_painted_without_a_mask_are_each_drawn_in_their_own_place(trained):
    window, labels = trained, np.zeros((60, 80), np.uint8)
    labels[5:15, 5:15], labels[40:50, 60:70] = 1, 2
    for entry in window.state.project.entries:
        window.state.paint(entry.id, labels)
    window.state.edit_recipe(mask=None, unit="object")
    window.click(window.page("Check").main)
    drawn = window.pixels("check")
    assert drawn[10, 10] > 0 < drawn[45, 65]
    assert not drawn[25:35].any()


def test_a_cube_that_a_search_saw_gives_no_external_score_when_locked_later(trained):
    window, state = trained, trained.state
    state.learning.take_up(state.project.recipe.replace(scaling="min-max"), state.project, "F1 1.")
    window.settle()
    state.sources.cut([((0, 60), (0, 80))])
    state.open_project(state.save_now())
    window.settle()
    window.menu(window.page("Data").more, "Lock")
    page = window.page("Check")
    window.unfold(page.holding)
    window.choose(page.scheme, "The locked set")
    window.click(page.main)
    assert "no external score" in page.verdict.sentence.text()
    assert "tray_01 tray 1" in page.verdict.sentence.text()
    assert page.verdict.aside.text().startswith("Optimistic")


def test_only_the_first_search_on_the_labels_is_called_honest(trained):
    window, state = trained, trained.state
    page = window.page("Check")
    window.unfold(page.comparing)
    designs = page.designs
    window.choose(designs.design, "Tune the model: grid")
    designs.ranges.setPlainText("shrinkage = 0.001, 0.01")
    window.click(designs.start)
    assert designs.verdict.sentence.text().startswith("Honest score")
    window.click(designs.use)
    assert not designs.verdict.stale.isVisible()
    assert state.design.notice(state.design.value.recipes) == ""

    window.click(designs.start)
    assert designs.verdict.sentence.text().startswith("Optimistic")
    assert state.design.notice(state.design.value.recipes).startswith("Optimistic")
    window.click(designs.use)
    window.click(page.main)
    assert "no honest score" in page.verdict.sentence.text()


def test_an_overlay_does_not_stay_behind_to_lie_on_another_cube(trained):
    window = trained
    window.click(window.page("Check").main)
    assert window.pixels("check").any()
    window.page("Data")
    window.click(window.panel.header.next)
    assert not window.pixels("check").any()


def test_going_back_to_a_recipe_that_no_search_touched_ends_the_warning(trained):
    state = trained.state

    def search(**found):
        state.learning.take_up(state.project.recipe.replace(**found), state.project, "F1 1.")
        trained.settle()

    search(scaling="min-max")
    state.learning.restore_recipe()
    assert state.project.pick_in_use is None

    search(scaling="min-max")
    state.edit_recipe(seed=1)
    search(pixel_steps=["snv"])
    state.learning.restore_recipe()
    assert state.project.recipe.scaling is not None
    assert state.project.pick_in_use is not None
