"""The manual's pages on measured values and on a new season, followed in a real window."""

from dataclasses import replace

import numpy as np
import pytest
from support.data import leaf_table
from support.kernels import add_kernels, train_on_kernels
from support.window import pause

import napari_hsi as hsi
from napari_hsi.gui.state.running import _read_map

NAMES = ["moisture (%)", "oil (%)"]


def test_from_trays_and_a_sheet_to_a_map_and_the_next_season(window, tmp_path):
    sheet = hsi.samples.simulate_kernels(tmp_path / "kernels", 3)
    table = hsi.extract(sheet.parent, sheet=sheet, label=NAMES)
    train, state = train_on_kernels(window, sheet), window.state
    assert train.source.currentText().endswith("(%), a value")
    assert state.project.model.target.names == tuple(NAMES)

    page = window.page("Check")
    window.click(page.main)
    assert page.verdict.sentence.text() == hsi.evaluate("pls", table).summary()
    window.unfold(page.inspecting)
    charts = page.outliers
    page.reveal(charts.chart)
    pause(0.2)  # a plot takes its range when it is first drawn
    window.click_point(charts.chart.plot, *charts.chart.place_of(30))
    assert (window.message, state.entry.name) == ("This is tray_03, object 7.", "tray_03")
    window.answer("ask_text", "shell")
    window.click(charts.toggle)
    fewer = hsi.leave_out(table, 30, "shell")
    assert page.verdict.sentence.text() == hsi.evaluate("pls", fewer).summary()
    expected = hsi.train("pls", fewer)
    np.testing.assert_allclose(state.project.model.predict(table), expected.predict(table), 1e-4)
    assert charts.about.text().startswith("No outlier among 35")
    for kind in charts.kind.values:
        charts.kind.select(kind)
        charts.refresh()
        assert charts.chart.chart.title == NAMES[0]

    # It is kept in the project, and stays the same kernel when they are numbered otherwise.
    kept = hsi.open_project(state.save_now())
    assert not kept.model_is_stale
    by_columns = kept.recipe.replace(unit={"name": "object", "order": "columns"})
    renumbered = replace(kept, recipe=by_columns).table()
    (out,) = renumbered[renumbered["left_out"] == "shell"]
    assert (out["object"], out[NAMES[1]]) == (8, table[NAMES[1]][30])

    window.page("Train")
    window.choose(train.shown.value, "oil")
    window.click(train.shown.pixels)
    pixels = state.project.model.per_pixel().predict(state.opened.cube).sel(target=NAMES[1])
    np.testing.assert_allclose(window.pixels("map"), pixels, 1e-4)
    model = window.export("Model", to=tmp_path / "model.hsi")
    both = hsi.save_cube(expected.predict(state.opened.cube), tmp_path / "both.tif")
    assert _read_map(both, NAMES[1], None).overlay.title == NAMES[1]
    window.page("Check")
    window.click(charts.back)
    assert "left out" not in page.verdict.sentence.text()

    later = hsi.samples.simulate_kernels(tmp_path / "later", 1, season=2)
    state.open_project(None)
    window.settle()
    add_kernels(window, later)
    window.answer("open_file", model)
    window.menu(window.page("Train").files, "A model")
    window.unfold(train.updating)
    window.menu(train.model_update.start, "With the labelled")
    references = hsi.extract(later.parent, sheet=later, label=NAMES)
    assert hsi.update(expected, references).notes[-1] in train.model_update.outcome.text()
    assert train.preset.currentText() == "From the updated model"
    window.click(train.model_update.undo)
    assert train.preset.currentText() == "From the loaded model"
    assert state.project.model.notes == hsi.load_model(model).notes


@pytest.fixture
def leaves(window, tmp_path):
    table = leaf_table(classes=2).assign_coords(day=("sample", np.arange(120) // 2 % 3))
    window.drop(hsi.save_table(table, tmp_path / "leaves.csv"))
    return table


def test_pls_da_is_scored_for_each_day(window, leaves):
    window.choose(window.page("Train").preset, "PLS-DA")
    page = window.page("Check")
    window.click(page.main)
    window.unfold(page.each)
    window.choose(page.scores_by.column, "day")
    expected = hsi.evaluate("pls-da", leaves).scores_by("day")["f1_macro"]
    np.testing.assert_allclose(page.scores_by.chart.chart.series[0].y, expected)
    assert window.state.checking.savable().result.by == "day"


def test_one_class_needs_no_labels(window, leaves):
    page = window.page("Train")
    window.choose(page.preset, "One class")
    window.choose(page.source, "none")
    window.click(page.main)
    page = window.page("Check")
    window.unfold(page.inspecting)
    assert page.outliers.kind.currentText() == "Acceptance plot"
    assert window.state.project.model.legend.names == ("genuine",)
