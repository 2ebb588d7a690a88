import json
import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from support.almonds import CENTRES, RECIPE, assert_on_their_discs, discs, level, write_trays
from support.drawings import geojson

import napari_hsi as hsi
from napari_hsi.project import cubes
from napari_hsi.project.folder import save_project
from napari_hsi.project.project import Project
from napari_hsi.project.regions import read_regions
from napari_hsi.project.script import as_python
from napari_hsi.project.sheets import fields_from_sheet


@pytest.fixture
def project(tmp_path):
    """One tray with a box around each disc, last disc first, and one box outside."""
    write_trays(tmp_path / "scans", 1)
    places = [*enumerate(CENTRES, 1), (13, (500, 500))][::-1]
    boxes = [({"plot": f"P{n}"}, (x - 12, y - 12, x + 12, y + 12)) for n, (y, x) in places]
    (path := tmp_path / "a.geojson").write_text(json.dumps(geojson(boxes=boxes)))
    made = cubes.add_cubes(Project(recipe=RECIPE), hsi.find_cubes(tmp_path / "scans"))
    [entry] = made.entries
    made = made.with_entries([replace(entry, regions=read_regions(path, entry.open()))])
    sheet = pd.DataFrame([(f"p{n}", level(1, n)) for n in range(1, 13)], columns=["Plot", "oil"])
    return replace(fields_from_sheet(made, sheet)[0], label_column="oil")


def test_regions_and_their_values_are_saved_cut_and_scripted(project, tmp_path, monkeypatch):
    save_project(project, tmp_path / "p")
    again = hsi.open_project(tmp_path / "p")
    assert again.stamp == project.stamp
    assert_on_their_discs(table := again.table(), 12)
    assert table["name"].values[:2].tolist() == ["P13", "P12"]
    halves = [((0, 120), (0, 65)), ((40, 120), (65, 130))]
    assert_on_their_discs(cubes.cut_into_trays(again, again.entries[0], halves).table(), 10)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.py").write_text(as_python(again, tmp_path / "p", again.entries[0]), "utf-8")
    assert_on_their_discs(runpy.run_path("s.py")["table"], 12)


def test_a_margin_is_other_training_data(project):
    [entry] = project.entries
    shrunk = project.with_entries([replace(entry, regions=replace(entry.regions, margin="9 px"))])
    assert shrunk.stamp != project.stamp
    assert set(shrunk.table()["area"].values) == {0, 36}


def test_an_image_of_numbers_is_traced_exactly(project, tmp_path):
    tifffile.imwrite(tmp_path / "n.tif", (10 * discs()).astype("u2"))
    cube = project.entries[0].open()
    regions = read_regions(tmp_path / "n.tif", cube).on(cube)
    np.testing.assert_array_equal(regions.image(), discs())
    assert regions.names[-1] == "120"
