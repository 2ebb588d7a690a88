import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.project import classes, cubes
from napari_hsi.project.autosave import Autosaver, check_free
from napari_hsi.project.folder import PROJECT_FILE, save_project
from napari_hsi.spectra.opening import Opening


def trained(project):
    model = hsi.train(project.recipe, project.table())
    return replace(project, model=model, trained_on=project.stamp)


def test_everything_comes_back(project, scans, tmp_path):
    opening = Opening(white=str(scans[1].white), pixel_size_mm=(0.49, 0.16))
    first = replace(project.entries[0], opening=opening, fields={"day": "4 <b>"}, whole_class=2)
    project = trained(
        replace(project.with_entries([first]), merges={"a": ("dodder A", "dodder B")})
    )
    save_project(project, tmp_path / "p")
    again = hsi.open_project(tmp_path / "p")
    for name in ("entries", "legend", "recipe", "merges", "stamp"):
        assert getattr(again, name) == getattr(project, name)
    assert not again.model_is_stale
    np.testing.assert_array_equal(again.table(), project.table())
    np.testing.assert_array_equal(again.labels(first), hsi.open_map(scans[0].truth_path))


def test_a_background_class_needs_no_training_and_outlasts_edits(project, tmp_path):
    project = classes.mark_background(trained(project), 1, True)
    assert project.model.legend.background == (1,)
    assert not project.model_is_stale
    project, _ = classes.add_class(classes.rename_class(project, 1, "pot"), "soil")
    save_project(classes.recolor_class(project, 1, "#123456"), tmp_path / "p")
    again = hsi.open_project(tmp_path / "p")
    assert again.legend.background == again.model.legend.background == (1,)
    assert trained(again).model.legend.background == (1,)
    assert classes.mark_background(again, 1, False).legend.background == ()


@pytest.mark.parametrize("moved", ["study", "study/project"])
def test_opens_after_a_move_with_or_without_its_scans(project, scans, tmp_path, moved):
    first = replace(project.entries[0], opening=Opening(white=str(scans[1].white)))
    project = trained(project.with_entries([first]))
    expected = project.table()
    save_project(project, tmp_path / "study" / "project")
    (tmp_path / "far").mkdir()
    shutil.move(tmp_path / moved, tmp_path / "far" / "away")
    again = hsi.open_project(next((tmp_path / "far").rglob(PROJECT_FILE)))
    np.testing.assert_array_equal(again.table(), expected)
    assert not again.model_is_stale


def test_scans_that_moved_alone_are_found_again(project, tmp_path):
    first, file = project.entries[0], tmp_path / "study" / "bands.txt"
    np.savetxt(file, first.open()["wavelength"])
    project = project.with_entries([replace(first, opening=Opening(wavelengths=str(file)))])
    expected = project.table()
    shutil.move(tmp_path / "study", tmp_path / "disk")
    found = cubes.find_again(project, hsi.find_cubes(tmp_path / "disk"))
    np.testing.assert_array_equal(found.table(), expected)


def test_a_killed_process_leaves_whole_strokes_and_never_imports_qt(project, tmp_path):
    save_project(project, tmp_path / "p")
    painter = """
import sys, numpy as np, napari_hsi as hsi
from pathlib import Path
from napari_hsi.project.folder import save_project
folder = Path(sys.argv[1])
project = hsi.open_project(folder)
project.table()
assert not {"qtpy", "napari"} & set(sys.modules)
for stroke in range(10**6):
    project = project.with_paint(project.entries[0].id, np.full((40, 48), 1 + stroke % 5))
    save_project(project, folder)
    print(stroke, flush=True)
"""
    command = [sys.executable, "-c", painter, tmp_path / "p"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert [process.stdout.readline() for _ in range(5)][-1] == "4\n"
        process.kill()
    again = hsi.open_project(tmp_path / "p")
    labels = again.labels(again.entries[0])
    assert labels.min() == labels.max() > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.update(version=3), "version 3"),
        (lambda stored: stored["cubes"][0].update(anchors={"1": "3,4"}), "damaged"),
        (lambda stored: stored.pop("cubes"), "damaged"),
        (lambda stored: stored["cubes"][0].update(id="../../scan"), "damaged"),
        (lambda stored: stored["recipe"].update(mask="nope"), "damaged"),
    ],
)
def test_a_damaged_or_newer_project_is_named(project, tmp_path, change, message):
    save_project(project, tmp_path / "p")
    file = tmp_path / "p" / PROJECT_FILE
    stored = json.loads(file.read_text())
    change(stored)
    file.write_text(json.dumps(stored))
    with pytest.raises(hsi.HsiError, match=message):
        hsi.open_project(file)


def test_a_folder_of_scans_is_no_project_and_cannot_become_one(scans):
    with pytest.raises(hsi.HsiError, match="not a project"):
        hsi.open_project(scans[0].path.parent)
    with pytest.raises(hsi.HsiError, match="not empty"):
        check_free(scans[0].path.parent)


def test_a_failed_save_is_reported_and_the_next_one_catches_up(project, tmp_path):
    (tmp_path / "file").touch()
    reports = []
    saver = Autosaver(reports.append)
    saver.save(project, tmp_path / "file" / "p")
    with pytest.raises(hsi.HsiError, match="Cannot write"):
        saver.wait()
    saver.save(project, tmp_path / "p")
    saver.wait()
    assert [report is None for report in reports] == [False, True]
    np.testing.assert_array_equal(hsi.open_project(tmp_path / "p").table(), project.table())
