import ast
import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import napari_hsi as hsi
from napari_hsi.project import classes, cubes
from napari_hsi.project.folder import save_project
from napari_hsi.project.project import Project
from napari_hsi.project.script import as_python
from napari_hsi.project.sheets import fields_from_sheet
from napari_hsi.spectra.opening import Opening

ODD = "it's \"odd\"\\n ''' {x}"


def painted(project, tmp_path):
    project = classes.rename_class(project, 1, ODD)
    project = classes.merge(project, f"dodder {ODD}", ["dodder A", "dodder B"])
    first, second, third = project.entries
    first = replace(first, name=ODD, opening=Opening(pixel_size_mm=(0.5, 0.25)), whole_class=1)
    project = project.with_entries([first, replace(third, whole_class=4)])
    project = project.with_paint(third.id, np.zeros((40, 48)))
    return cubes.cut_into_trays(project, second, [((0, 20), (0, 48)), ((20, 40), (4, 44))])


def images_by_day(_, tmp_path):
    paths = hsi.samples.simulate_seedlings(
        tmp_path / "s", sets=2, days=(4, 8), count=1, height=16, width=16
    )
    project = cubes.add_cubes(Project(recipe=hsi.Recipe.load("stem-rust")), paths)
    project, _ = cubes.fields_from_names(project, "{crop}_{set}_{day}_{treatment}_{n}")
    return replace(project, label_column="treatment", group_column="set")


def a_value_for_each_object(_, tmp_path):
    scans = hsi.samples.simulate_spears(
        tmp_path / "s", batches=1, count=3, spears=4, height=48, width=48
    )
    recipe = hsi.Recipe(mask="k-means", unit="object", classifier="pls")
    project = cubes.add_cubes(Project(recipe=recipe), [scan.path for scan in scans])
    values = {1: 7.5, 2: 9.0, 3: None, 4: 12.0}
    rows = [(name, n, value) for name in project.names for n, value in values.items()]
    project, _ = fields_from_sheet(project, pd.DataFrame(rows, columns=["scan", "object", ODD]))
    return replace(project, label_column=ODD)


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("make", [painted, images_by_day, a_value_for_each_object])
def test_the_script_makes_the_projects_map(project, tmp_path, monkeypatch, make, loaded):
    project = make(project, tmp_path)
    model, entry = hsi.train(project.recipe, project.table()), project.entries[0]
    project = replace(project, model=model, trained_on=None if loaded else project.stamp)
    folder = tmp_path / "Ann's project"
    save_project(project, folder)
    script = as_python(project, folder, entry)
    (tmp_path / "copied.py").write_text(script, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    runpy.run_path("copied.py")

    made = hsi.open_map(next(tmp_path.glob("*_map.tif")))
    expected = model.predict(entry.open(), batch=project.batch_of(entry, model.recipe))
    np.testing.assert_array_equal(made, expected)
    assert np.nanmax(made) > 0
    assert hsi.Legend.of(made) == hsi.Legend.of(expected)
    assert ("hsi.train(" in script) != loaded
    names = [node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Attribute)]
    assert {n.attr for n in names if getattr(n.value, "id", "") == "hsi"} <= set(hsi.__all__)
    assert script.count("import ") == 1
