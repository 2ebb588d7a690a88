from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import napari_hsi as hsi
from napari_hsi.project import classes, cubes
from napari_hsi.project.project import Project
from napari_hsi.project.sheets import fields_from_sheet


def test_the_table_is_the_one_that_extract_gives(project, scans):
    expected = hsi.extract([scan.path for scan in scans], None, project.recipe)
    table = project.table()
    np.testing.assert_array_equal(table, expected)
    for column in ("label", "group"):
        np.testing.assert_array_equal(table[column], expected[column])
    assert hsi.Legend.of(table) == scans[0].legend


def test_only_what_training_sees_changes_the_stamp(project):
    first = project.entries[0]
    assert cubes.set_cell(project, first, "note", "dusty").stamp == project.stamp
    changed = [
        project.with_paint(first.id, np.ones((40, 48))),
        replace(project, recipe=project.recipe.replace(scaling="standard")),
        cubes.remove_cubes(project, [first.id]),
        classes.merge(project, "dodder", ["dodder A", "dodder B"]),
    ]
    assert len({project.stamp, *(other.stamp for other in changed)}) == 5


def test_cutting_trays_keeps_every_stroke_once(project):
    first = project.entries[0]
    cut = cubes.cut_into_trays(project, first, [((0, 15), (0, 48)), ((20, 40), (5, 30))])
    assert cut.names[:3] == ["tray_01 tray 1", "tray_01 tray 2", "tray_01"]
    assert cut.painted_pixels == project.painted_pixels
    np.testing.assert_array_equal(cut.cube("tray_01 tray 2"), first.open()[:, 20:40, 5:30])


def test_imported_classes_match_by_name_and_lie_under_strokes(scans):
    project = cubes.add_cubes(Project(), [scans[0].path])
    project, value = classes.add_class(project, "Dodder B")
    entry, own = project.entries[0], np.zeros((40, 48))
    own[:5] = value
    project = project.with_paint(entry.id, own)
    project = classes.import_labels(project, entry, classes.read_labels(entry, scans[0].truth_path))
    truth, labels = hsi.open_map(scans[0].truth_path).values, project.labels(entry)
    assert (labels[:5] == value).all()
    names = [
        np.array([""] + [n.lower() for n in k.names]) for k in (project.legend, scans[0].legend)
    ]
    np.testing.assert_array_equal(names[0][labels[5:]], names[1][truth[5:]])


def test_a_deleted_class_leaves_every_cube(project):
    without = classes.remove_class(project, 2)
    assert set(without.table()["label"].values) == set(without.legend.values) == {1, 3, 4, 5}


def test_a_sheet_fills_columns_and_names_the_cubes_it_lacks(project):
    sheet = pd.DataFrame({"file": ["TRAY_02.hdr", "tray_01"], "sugar": [12.5, 9.0]})
    project, missing = fields_from_sheet(project, sheet)
    assert [entry.fields.get("sugar") for entry in project.entries] == ["9", "12.5", None]
    assert missing == ["tray_03"]


def test_it_says_what_training_lacks(project):
    with pytest.raises(hsi.HsiError, match="at least two classes"):
        replace(project, paint={}).table()
    with pytest.raises(hsi.HsiError, match="comes from a column"):
        replace(project, recipe=hsi.Recipe.load("auto-regression")).table()
    with pytest.raises(hsi.HsiError, match="already"):
        classes.rename_class(project, 2, "HOST")
