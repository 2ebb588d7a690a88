import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from support.almonds import RECIPE, assert_on_their_discs, discs, level, write_trays
from support.small_scans import GREEN, envi

import napari_hsi as hsi
from napari_hsi.project import cubes
from napari_hsi.project.folder import PROJECT_FILE, save_project
from napari_hsi.project.left_out import LeftOut
from napari_hsi.project.object_values import Placed, anchored, numbered_objects
from napari_hsi.project.project import Project
from napari_hsi.project.sheets import fields_from_sheet

LOSES_THE_FIRST_TWO = {"name": "brightness", "threshold": level(3.5, 2)}


@pytest.fixture
def sheet(tmp_path):
    return write_trays(tmp_path / "scans")


@pytest.fixture
def bare(sheet, tmp_path):
    project = Project(recipe=RECIPE, label_column="moisture")
    return cubes.add_cubes(project, hsi.find_cubes(tmp_path / "scans"))


def changed(project, **slots):
    return replace(project, recipe=project.recipe.replace(**slots))


def in_first_format(project, folder, cells_of):
    """Save a project as version 0.1.0 did, with the cells of each cube by the old numbers."""
    save_project(project, folder)
    stored = json.loads((folder / PROJECT_FILE).read_text()) | {"version": 1}
    for tray, cube in enumerate(stored["cubes"], 1):
        del cube["anchors"], cube["numbered_by"]
        cube["object_fields"] = {"moisture": cells_of(tray)}
    (folder / PROJECT_FILE).write_text(json.dumps(stored))
    return hsi.open_project(folder)


def by_top_edges(tray):
    order = dict.fromkeys(discs()[discs() > 0].tolist())
    return {old: f"{level(tray, n):.2f}" for old, n in enumerate(order, 1) if n != 6}


@pytest.mark.parametrize(
    ("slots", "count"),
    [
        ({}, 36),
        ({"unit": {"name": "object", "order": "columns"}}, 36),
        ({"cleanup": {"erode": 4}}, 36),
        ({"mask": LOSES_THE_FIRST_TWO}, 30),
    ],
)
def test_no_later_mask_moves_a_value(bare, sheet, tmp_path, slots, count):
    save_project(changed(fields_from_sheet(bare, sheet)[0], **slots), tmp_path / "p")
    table = hsi.open_project(tmp_path / "p").table()
    assert_on_their_discs(table, count)
    assert ("In tray_1, the mask has lost or merged" in table.attrs["notes"]) == (count < 36)
    assert table["day"].values[-1] == "day 3"


def test_merged_objects_have_neither_value(bare, sheet):
    entry, numbers = fields_from_sheet(bare, sheet)[0].entries[0], discs()
    placed = Placed.on(entry, np.where(numbers == 4, 3, numbers))
    assert set(placed.cells["moisture"]) == {1, 2, *range(5, 13)}
    assert "object 3, 4," in placed.note


def test_sheets_that_met_other_masks_each_keep_their_objects(bare, sheet):
    first = fields_from_sheet(bare, sheet)[0]
    later = sheet[sheet["Object"] > 2].assign(Object=lambda s: s["Object"] - 2)
    later = later.rename(columns={"moisture": "oil"})
    both = fields_from_sheet(changed(first, mask=LOSES_THE_FIRST_TWO), later)[0]
    both = replace(both, recipe=RECIPE)
    assert_on_their_discs(both.table(), 36)
    assert_on_their_discs(replace(both, label_column="oil").table(), 30)


def test_the_same_sheet_on_other_objects_is_other_training_data(bare, sheet):
    columns = changed(bare, unit={"name": "object", "order": "columns"})
    stamps = {replace(fields_from_sheet(p, sheet)[0], recipe=RECIPE).stamp for p in (bare, columns)}
    assert len(stamps) == 2


def test_values_go_with_their_objects_into_trays(bare, sheet):
    project = fields_from_sheet(bare, sheet)[0]
    windows = [((0, 120), (0, 65)), ((40, 120), (65, 130))]
    assert_on_their_discs(cubes.cut_into_trays(project, project.entries[0], windows).table(), 34)


def test_an_object_that_was_left_out_stays_so_in_its_tray(bare, sheet):
    project = fields_from_sheet(bare, sheet)[0]
    entry, last = project.entries[0], project.table()[11]
    place = float(last["y"]), float(last["x"])
    project = replace(project, left_out=(LeftOut(entry.id, place, "object 12", "cracked"),))
    table = cubes.cut_into_trays(project, entry, [((40, 120), (65, 130))]).table()
    (out,) = table[table["left_out"] == "cracked"]
    np.testing.assert_allclose(out, last)


def test_a_sheet_needs_a_mask_and_the_right_count(bare, sheet):
    with pytest.raises(hsi.HsiError, match="Objects come from a mask"):
        fields_from_sheet(changed(bare, mask=None), sheet)
    with pytest.raises(hsi.HsiError, match="tray_3 has 12 objects, but the sheet lists 11"):
        fields_from_sheet(bare, sheet[:-1])


def test_values_of_the_first_format_stay_on_their_objects(bare, tmp_path):
    old = in_first_format(bare, tmp_path / "p", by_top_edges)
    assert_on_their_discs(old.table(), 33)
    assert_on_their_discs(changed(old, mask=LOSES_THE_FIRST_TWO).table(), 27)

    old = replace(old, trained_on=old.stamp)
    tied = old.with_anchors(anchored(entry, old.recipe) for entry in old.entries)
    assert tied.trained_on == tied.stamp
    assert not any(entry.numbered_by for entry in tied.entries)
    assert_on_their_discs(tied.table(), 33)


def test_they_stay_through_a_new_mask_and_a_save_while_the_scans_are_away(bare, tmp_path):
    old = in_first_format(bare, tmp_path / "p", by_top_edges)
    shutil.move(tmp_path / "scans", tmp_path / "disk")
    save_project(changed(old, mask=LOSES_THE_FIRST_TWO), tmp_path / "p")
    found = cubes.find_again(hsi.open_project(tmp_path / "p"), hsi.find_cubes(tmp_path / "disk"))
    assert_on_their_discs(found.table(), 27)


def test_a_white_tile_that_the_first_release_counted_shifts_nothing(tmp_path):
    numbers = discs()
    values = np.where(numbers, 0.6, 0.03) * np.linspace(0.8, 1.2, len(GREEN))[:, None, None]
    values[:, :5] = 0.95
    path = envi(
        tmp_path / "a.raw", values + np.random.default_rng(0).normal(0, 0.004, values.shape), "f4"
    )
    project = cubes.add_cubes(Project(recipe=RECIPE.replace(mask="k-means")), [path])
    order = dict.fromkeys(numbers[numbers > 0].tolist())
    old = in_first_format(project, tmp_path / "p", lambda _: dict(enumerate(order, 2)))
    entry = anchored(old.entries[0], old.recipe)
    assert Placed.on(entry, numbers).cells["moisture"] == {n: str(n) for n in range(1, 13)}
    assert numbered_objects(entry, old.recipe).max() >= 12
