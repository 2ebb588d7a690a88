import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.core.progress import silent
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.project import history
from napari_hsi.project.first_look import FirstLook
from napari_hsi.project.scoring import Holdout


@pytest.fixture
def state(trays):
    made = DockState()
    made.edit_recipe(mask="index", classifier="lda")
    made.sources.add([tray.path for tray in trays], labels=True)
    finish(made.tasks)
    return made


def do(state, *actions):
    for action in actions:
        action()
        finish(state.tasks)


def reopened(state, folder=None):
    other = DockState()
    other.tasks.failed.connect(lambda text: pytest.fail(text))
    other.open_project(folder or state.save_now())
    finish(other.tasks)
    return other


def test_scores_and_models_outlive_the_window_and_one_can_be_gone_back_to(state, trays, tmp_path):
    do(state, state.learning.train, state.checking.evaluate)
    first, score = state.project, state.checking.need_score()
    state.edit_recipe(bands={"name": "keep-bands", "wavelengths": [450, 460]})
    do(state, state.checking.evaluate, state.learning.train, state.checking.evaluate)
    both = {"first": first.recipe, "second": state.project.recipe}
    gap = hsi.compare(both, first.table()).differences.loc["second"]
    state.save_now()
    state.save_as(tmp_path / "named")
    moved = shutil.move(state.save_now(), tmp_path / "moved")

    later = reopened(state, tmp_path / moved)
    one, two = later.project.history
    assert later.checking.score.value.headline == state.checking.score.value.headline
    assert not later.checking.score.is_stale
    said = history.compared(two, one)
    assert said.startswith("Model 2 is worse than model 1")
    assert f"{gap['difference']:+.3g} (95% interval {gap['low']:+.3g}" in said
    assert "Only in 2: Spectra were" in said

    later.paint(later.current, np.minimum(later.labels, 2))
    do(later, later.learning.train, lambda: later.history.go_back(1))
    assert later.project.recipe == first.recipe
    expected = first.model.predict(hsi.open_scan(trays[0].path))
    np.testing.assert_array_equal(later.learning.prediction.value.overlay.pixels, expected)
    assert "did not learn from your latest labels" in later.learning.status
    assert later.checking.score.is_stale
    back = later.checking.need_score()
    pd.testing.assert_frame_equal(back.predictions, score.predictions)
    np.testing.assert_array_equal(back.samples.table, score.samples.table)
    assert [record.brief for record in later.project.history][2] == ""  # kept, though not scored

    do(later, later.checking.evaluate)
    assert "no fair test" in history.compared(later.project.history[-1], two)
    later.history.remove(2)
    assert not (later.save_now() / "history" / two.model.name).exists()


def test_a_large_score_is_kept_without_its_spectra_which_are_read_again(state, monkeypatch):
    monkeypatch.setattr(history, "MOST_KEPT_VALUES", 10)
    do(state, state.checking.evaluate)
    table = state.checking.need_score().samples.table
    np.testing.assert_array_equal(reopened(state).checking.need_score().samples.table, table)
    assert state.project.history[0].score.stored.stat().st_size < table.nbytes / 4

    state.paint(state.current, np.minimum(state.labels, 2))
    checking = reopened(state).checking
    checking.choose_cell("host", "host")
    with pytest.raises(hsi.HsiError, match="Score again"):
        checking.savable()


def test_a_runs_results_outlive_the_window(state, tmp_path):
    state.running.choose(out=tmp_path / "maps")
    do(state, state.learning.train, state.checking.evaluate, state.running.start)
    held_out = f"From {len(state.checking.need_score().predictions):,} held-out predictions"
    assert held_out in (tmp_path / "maps" / "report.html").read_text("utf-8")
    run, running = state.running.run, reopened(state).running
    assert (running.run.ranked, running.run.describe()) == (run.ranked, run.describe())
    pd.testing.assert_frame_equal(running.run.result.areas, run.result.areas, check_dtype=False)
    assert (running.out, running.is_stale) == (tmp_path / "maps", False)
    state.edit_recipe(scaling="min-max")
    assert state.checking.is_of_model  # both are older than the recipe
    do(state, state.learning.train)
    assert not state.checking.is_of_model
    assert reopened(state).running.why_stale == "made with an earlier model"


def test_the_provisional_sentence_gives_the_total_of_its_matrix(state, monkeypatch):
    monkeypatch.setattr("napari_hsi.project.first_look.PIXELS_PER_CLASS", 50)
    state.edit_recipe(classifier="tree")
    score = FirstLook(state.project, silent).score(Holdout())
    total = score.evaluation.confusion.to_numpy().sum()
    assert f"stand for the {total:,} in the matrix" in score.headline


def test_a_provisional_map_and_score_come_first_and_are_never_kept(state):
    state.learning.set_live(False)
    state.edit_recipe(classifier="tree")
    scores, go_on = [], threading.Event()
    state.checking.score.changed.connect(lambda: scores.append(state.checking.score.value))
    do(state, state.checking.evaluate)
    assert [score.headline.startswith("Provisional") for score in scores] == [True, False]
    expected = hsi.evaluate(state.project.recipe, state.project.table()).summary()
    assert [record.headline for record in state.project.history] == [expected]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("napari_hsi.learn.training.train", lambda *_, **__: go_on.wait(60))
        state.learning.train()
        while state.learning.caption != "map (provisional)":
            assert state.tasks.is_busy("model")
            state.tasks.deliver()
            go_on.wait(0.002)
        assert "provisional" in state.learning.status
        state.tasks.cancel_key("model")
        go_on.set()
    assert state.project.model is state.learning.prediction.value is None
    do(state, state.learning.train)
    assert state.learning.caption == "map"
    assert state.project.history[0].model is not None
