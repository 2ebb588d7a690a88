import numpy as np
import pandas as pd
import pytest
from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.project.history import as_frame
from napari_hsi.project.labels import label_rows
from napari_hsi.project.left_out import LeftOut
from napari_hsi.spectra.opening import Opening


def write(path, count, seed, bias=0):
    """Simulated spectra from one instrument, whose slope gives their moisture."""
    random = np.random.default_rng(seed)
    moisture = random.uniform(5, 15, count)
    spectra = random.normal(0.3, 0.002, (count, 12)) + np.outer(moisture, np.linspace(0, 0.02, 12))
    frame = pd.DataFrame(spectra, columns=range(900, 1020, 10))
    frame.assign(moisture=moisture + bias, group=path.stem).to_csv(path, index=False)
    return path


def do(state, *actions):
    for action in actions:
        action()
        finish(state.tasks)


@pytest.fixture
def state(tmp_path):
    made = DockState()
    do(made, lambda: made.sources.tables.add([write(tmp_path / "old.csv", 20, 0)]))
    made.edit_recipe(classifier="ridge")
    return made


@pytest.fixture
def updated(state, tmp_path):
    new = write(tmp_path / "new.csv", 6, 1, bias=3)
    do(state, state.learning.train, lambda: state.updating.with_table(new))
    return state.project.model


def test_the_rows_of_a_single_group_are_held_out_each_alone(state):
    do(state, state.checking.evaluate)
    assert "no groups" in state.checking.score.value.headline
    assert state.project.history[0].brief == f"R² {state.checking.need_score().scores['r2']:.2f}"


def test_only_a_locked_set_gives_the_score_of_an_updated_model(state, updated, tmp_path):
    checking = state.checking
    do(state, checking.evaluate)
    assert "not of the one in use" in checking.caveat
    assert not checking.is_of_model

    test = write(tmp_path / "test.csv", 8, 2, bias=3)
    checking.scheme = "locked"
    do(state, lambda: state.sources.tables.add([test], locked=True), checking.evaluate)
    table = hsi.open_table(test, label="moisture")
    rmse = float(np.sqrt(np.mean((updated.predict(table).values - table["label"].values) ** 2)))
    assert rmse < 1  # a new model of the old table would be 3 off
    score = checking.need_score()
    assert score.scores[score.main_score] == pytest.approx(rmse, rel=1e-4)
    assert not checking.caveat

    later = DockState()
    do(later, lambda: later.open_project(state.save_now()))
    assert later.checking.is_of_model
    assert later.learning.status.startswith("Updated.")
    do(state, state.updating.undo)
    assert checking.score.is_stale


def test_an_updated_model_that_training_replaces_can_be_gone_back_to(state, updated):
    do(state, state.learning.train)
    later = DockState()
    do(later, lambda: later.open_project(state.save_now()))
    assert [record.is_loaded for record in later.project.history] == [False, True]
    assert as_frame(later.project)["recipe"][0].startswith("Updated. Ridge")
    do(later, lambda: later.history.go_back(2))
    table = later.project.table()
    np.testing.assert_array_equal(later.project.model.predict(table), updated.predict(table))
    assert later.project.model_is_loaded
    do(later, later.learning.train)
    assert sum(record.is_loaded for record in later.project.history) == 1


def test_left_out_rows_follow_their_spectra_when_the_table_is_read_again(state):
    table, tables = state.table, state.sources.tables
    state.edit(left_out=tuple(LeftOut(table.id, (n,), f"row {n + 1}", "wet") for n in (0, 4)))
    project, _ = label_rows(state.project, table, np.ones(20, bool), "all")
    assert len(project.left_out_in_use) == 2
    do(state, lambda: tables.read_again(Opening(scale=100)))
    assert [one.name for one in state.project.left_out_in_use] == ["row 1", "row 5"]
    pd.read_csv(table.path)[2:].to_csv(table.path, index=False)
    do(state, tables.read_again)
    assert [(one.name, one.place) for one in state.project.left_out_in_use] == [("row 3", (2,))]
