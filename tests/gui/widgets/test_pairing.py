import os
import shlex

import numpy as np
import pytest
from qtpy.QtCore import QPointF
from support.cameras import two_folders
from support.command import run
from support.window import drag

import napari_hsi as hsi
from napari_hsi.project.job import BatchJob


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return two_folders(tmp_path_factory.mktemp("rig"))


def paired(window, dropped, second):
    window.drop(dropped)
    page = window.page("Data")
    window.unfold(page.second)
    window.answer("open_folder", second)
    window.click(page.pairing.folder)
    return page.pairing


def test_from_two_folders_to_a_comparison_of_the_cameras(window, folders, tmp_path):
    pairing, state = paired(window, folders[0].parent, folders[1]), window.state
    assert [name[-10:] for name in state.project.names] == [f"tray{n}_VNIR" for n in (1, 2, 3)]
    np.testing.assert_array_equal(
        state.opened.cube, hsi.open_pair(folders[0] / "tray1_VNIR.hdr", folders[1])
    )
    assert "remaining error is 0." in pairing.summary.text()
    window.click(pairing.board)
    np.testing.assert_array_equal(window.pixels("image"), hsi.checkerboard(state.opened.cube))
    window.answer("save_file", tmp_path / "rig.toml")
    window.menu(pairing.more, "Save it")
    assert {e.opening.alignment for e in state.project.entries} == {str(tmp_path / "rig.toml")}
    window.click(pairing.form.widgets["level"].native)
    assert "not levelled" in pairing.summary.text()
    assert hsi.open_project(state.save_now()).entries == state.project.entries

    state.sources.import_labels(state.sources.label_files.value)
    window.settle()
    state.edit(recipe=hsi.Recipe.load("cuscuta").replace(classifier="lda"))
    check = window.page("Check")
    window.unfold(check.comparing)
    window.choose(check.designs.design, "VNIR, SWIR")
    window.click(check.designs.start)
    assert list(state.design.value.result.evaluations) == ["VNIR", "SWIR", "both"]

    model = hsi.train(state.project.recipe, state.project.table()).save(tmp_path / "model.hsi")
    job = BatchJob(folders[0], tmp_path / "maps", state.entry.opening)
    assert "opener=partial(hsi.open_pair, fuse_with=" in job.as_python(model)
    assert "--no-level" in job.as_command(model)
    if os.name != "nt":
        assert run(*shlex.split(job.as_command(model))[1:]) == 0

    window.page("Data")
    window.menu(pairing.more, "Go back")
    assert len(state.opened.cube) == 62


def test_both_cameras_may_lie_in_the_folder_that_is_chosen(window, folders):
    paired(window, folders[0].parent, folders[0].parent)
    assert [entry.path.parent.name for entry in window.state.project.entries] == ["vnir"] * 3


def test_matching_points_are_clicked(window, folders, tmp_path):
    pairing = paired(window, *folders)
    window.menu(pairing.more, "Click matching")
    picker = pairing.picker
    spots = [((y, x), (y, 49.25 - x / 2)) for y, x in [(10, 10), (12, 88), (70, 50), (40, 40)]]
    for pair in spots:
        for view, (y, x) in zip(picker.views, pair, strict=True):
            at = picker.board.mapFromScene(view.mapViewToScene(QPointF(x, y)))
            drag(picker.board.viewport(), [at])
    window.click(picker.undo)
    assert not picker.use.isEnabled()
    window.click(picker.undo)
    np.testing.assert_allclose(picker.pairs, spots[:3], atol=0.4)
    window.answer("save_file", tmp_path / "rig.toml")
    window.click(picker.use)
    matrix = hsi.Alignment.load(window.state.entry.opening.alignment).matrix
    np.testing.assert_allclose(matrix, [[1, 0, 0], [0, -0.5, 49.25]], atol=0.1)
