import numpy as np
import pandas as pd
import pytest
from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.gui.state.dock_state import DockState


@pytest.fixture
def leaves(tmp_path):
    """A CSV of two kinds of leaf from six plants."""
    random = np.random.default_rng(0)
    kind = np.tile(["sound", "rust"], 24)
    spectra = random.normal(0.4, 0.02, (48, 20)) + np.outer(
        kind == "rust", np.linspace(0, 0.05, 20)
    )
    frame = pd.DataFrame(spectra.round(4), columns=range(500, 700, 10))
    frame.insert(0, "Type", kind)
    frame.insert(0, "batch", np.repeat(range(6), 8))
    frame.to_csv(tmp_path / "leaves.csv", index=False)
    return tmp_path / "leaves.csv"


def test_a_dropped_table_is_plotted_trained_scored_and_kept(window, leaves):
    window.drop(leaves)
    state, data = window.state, window.page("Data")
    assert "48 samples" in data.rows.facts.text()
    table = hsi.open_table(leaves, label="Type", group="batch")
    window.click_row(data.rows.rows, 3)
    rust, _, row = state.curves.plot.value.curves
    np.testing.assert_allclose(rust.values, table[1::2].mean("sample"), rtol=1e-5)
    np.testing.assert_array_equal(row.values, table[3])

    page = window.use_classifier("lda")
    window.click(page.all_samples)
    assert state.project.recipe.all_samples
    window.choose(page.group, "column batch")
    window.click(page.main)
    expected = hsi.train("lda", table).probabilities(table)
    np.testing.assert_array_equal(state.project.model.probabilities(table), expected)
    check = window.page("Check")
    window.click(check.main)
    assert check.verdict.sentence.text() == hsi.evaluate("lda", table).summary()
    window.click_cell(check.matrix, 0, 0)
    assert "row 2, 4" in window.message

    folder = state.save_now()
    leaves.unlink()
    project = hsi.open_project(folder)
    assert project.table().identical(table)
    assert not project.model_is_stale


def test_a_workbook_with_two_sheets_of_spectra_asks_and_a_locked_one_is_scored(leaves, tmp_path):
    frame, book = pd.read_csv(leaves), tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        frame[:32].to_excel(writer, sheet_name="spring", index=False)
        frame[32:].to_excel(writer, sheet_name="autumn", index=False)
    state = DockState()
    for sheet in ("spring", "autumn"):
        state.sources.tables.ask = lambda question, answers, sheet=sheet: sheet
        state.sources.add([book], locked=sheet == "autumn")
        finish(state.tasks)
    assert (len(state.project.table()), len(state.project.locked_table())) == (32, 16)
    state.sources.tables.toggle_lock()
    assert set(state.project.table()["table"].values) == {"book, spring", "book, autumn"}
    state.sources.tables.remove()
    assert len(list((state.save_now() / "tables").glob("*.npz"))) == 1


def test_a_table_without_spectra_is_the_lab_sheet_of_the_cubes(trays, tmp_path):
    (tmp_path / "lab.csv").write_text("cube,day\ntray_01,4\ntray_02,8\ntray_03,8\n")
    state, said = DockState(), []
    state.said.connect(lambda text, _: said.append(text))
    state.sources.add([tmp_path / "lab.csv"])
    finish(state.tasks)
    assert "lab.csv" in said[-1]
    assert "ENVI" not in said[-1]
    state.sources.add([tmp_path / "lab.csv", trays[0].path.parent])
    finish(state.tasks)
    assert [entry.fields["day"] for entry in state.project.entries] == ["4", "8", "8"]


def test_the_labels_are_no_groups_and_a_new_project_begins_on_data(window, leaves):
    window.drop(leaves)
    page = window.page("Train")
    assert page.source.currentText() == "column Type"
    assert page.group.findText("column Type") == -1
    notice, canvas = window.panel.canvas.notice.label, window.viewer.window._qt_viewer
    assert notice.text().startswith("leaves: 48 samples")
    assert (notice.isVisible(), canvas.show_welcome_screen) == (True, False)
    window.state.open_project(None)
    window.settle()
    assert window.panel.pages["Data"].is_open
    assert (notice.isVisible(), canvas.show_welcome_screen) == (False, True)
