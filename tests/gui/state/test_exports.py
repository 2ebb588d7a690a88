import numpy as np
import pytest
from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.gui.state import model_exports
from napari_hsi.gui.state.dock_state import DockState


@pytest.fixture
def state(trays):
    made = DockState()
    made.edit_recipe(classifier="lda")
    made.sources.add([tray.path for tray in trays[:2]])
    finish(made.tasks)
    made.paint(made.current, hsi.open_map(trays[0].truth_path).values)
    finish(made.tasks)
    return made


def test_the_saved_map_is_the_one_on_the_canvas(state, tmp_path):
    def saved():
        finish(state.tasks)
        model_exports.save_map(state, tmp_path / "map.tif")
        model_exports.save_figure(state, tmp_path / "map.svg")
        finish(state.tasks)
        values = hsi.open_map(tmp_path / "map.tif").values
        np.testing.assert_array_equal(values, state.learning.prediction.value.overlay.pixels)
        return values, "preview" in (tmp_path / "map.svg").read_text("utf-8")

    assert saved()[1]
    state.learning.train()
    trained, is_preview = saved()
    assert not is_preview
    state.paint(state.current, np.minimum(state.labels, 2))
    newer, is_preview = saved()
    assert is_preview
    assert (newer != trained).any()
    state.save_now()


def test_two_windows_on_one_project_lose_nothing(state):
    folder, second, said = state.save_now(), DockState(), []
    second.open_project(folder)
    finish(second.tasks)
    second.said.connect(lambda text, is_problem: said.append(text))
    first_id, second_id = (entry.id for entry in state.project.entries)
    state.paint(first_id, np.full((60, 80), 1))
    state.save_now()
    second.paint(second_id, np.full((60, 80), 2))
    with pytest.raises(hsi.HsiError, match="another window"):
        second.save_now()
    finish(second.tasks)
    second.tasks.deliver()
    assert "autosaved copy" in said[-1]
    state.paint(first_id, np.full((60, 80), 3))
    for window, index, value in [(state, 0, 3), (second, 1, 2)]:
        project = hsi.open_project(window.save_now())
        assert (project.labels(project.entries[index]) == value).all()
    assert state.folder == folder != second.folder
