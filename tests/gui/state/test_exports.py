import numpy as np
import pytest
from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.gui.state.workbench import Workbench


@pytest.fixture
def bench(trays):
    made = Workbench()
    made.edit_recipe(classifier="lda")
    made.sources.add([tray.path for tray in trays[:2]])
    finish(made.tasks)
    made.paint(made.current, hsi.open_map(trays[0].truth_path).values)
    finish(made.tasks)
    return made


def test_the_saved_map_is_the_one_on_the_canvas(bench, tmp_path):
    def saved():
        finish(bench.tasks)
        bench.learning.save_map(tmp_path / "map.tif")
        bench.learning.save_figure(tmp_path / "map.svg")
        finish(bench.tasks)
        values = hsi.open_map(tmp_path / "map.tif").values
        np.testing.assert_array_equal(values, bench.learning.prediction.value.overlay.pixels)
        return values, "preview" in (tmp_path / "map.svg").read_text("utf-8")

    assert saved()[1]
    bench.learning.train()
    trained, is_preview = saved()
    assert not is_preview
    bench.paint(bench.current, np.minimum(bench.labels, 2))
    newer, is_preview = saved()
    assert is_preview
    assert (newer != trained).any()
    bench.save_now()


def test_two_windows_on_one_project_lose_nothing(bench):
    folder, second, said = bench.save_now(), Workbench(), []
    second.open_project(folder)
    finish(second.tasks)
    second.said.connect(lambda text, is_problem: said.append(text))
    first_id, second_id = (entry.id for entry in bench.project.entries)
    bench.paint(first_id, np.full((60, 80), 1))
    bench.save_now()
    second.paint(second_id, np.full((60, 80), 2))
    with pytest.raises(hsi.HsiError, match="another window"):
        second.save_now()
    finish(second.tasks)
    second.tasks.deliver()
    assert "autosaved copy" in said[-1]
    bench.paint(first_id, np.full((60, 80), 3))
    for window, place, value in [(bench, 0, 3), (second, 1, 2)]:
        project = hsi.open_project(window.save_now())
        assert (project.labels(project.entries[place]) == value).all()
    assert bench.folder == folder != second.folder
