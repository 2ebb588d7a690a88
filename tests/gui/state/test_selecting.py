from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.gui.state import keeping, selections
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.project.object_values import numbered_objects

ALL = [(-1e3, -1e3), (1e3, -1e3), (1e3, 1e3), (-1e3, 1e3)]


@pytest.fixture
def state(trays):
    made = DockState()
    made.sources.add([trays[0].path.parent])
    finish(made.tasks)
    made.exploring.set_open(True)
    finish(made.tasks)
    return made


def test_objects_of_all_cubes_become_a_class_that_spares_paint_and_locked_cubes(state, tmp_path):
    first, second, third = state.project.entries
    changed = replace(second, fields={"day": "8"}), replace(third, locked=True)
    state.update(state.project.with_entries(changed))
    state.exploring.choose(unit="object", everything=True)
    finish(state.tasks)
    assert "mask" in state.exploring.points.problem
    state.edit_recipe(mask="index")
    own = np.zeros((60, 80), np.uint8)
    own[:30] = 1
    state.paint(first.id, own)
    state.paint(second.id, own)
    state.exploring.color_by("day")
    finish(state.tasks)
    state.exploring.save_table(tmp_path / "scores.csv")
    state.exploring.save_figure(tmp_path / "scores.png")
    state.selecting.lasso(ALL)
    finish(state.tasks)
    cubes = pd.read_csv(tmp_path / "scores.csv")["cube"]
    assert set(cubes) == {first.name, second.name}
    assert (tmp_path / "scores.png").exists()
    np.testing.assert_array_equal(state.exploring.shown.coloring.values, cubes == second.name)
    with pytest.raises(hsi.HsiError, match="made of pixels"):
        keeping.make_mask(state, keep=True)

    def fill(where, value):
        state.paint(first.id, where * value)

    keeping.make_class(state, "plant", fill, lambda question: True)
    finish(state.tasks)
    plant = [numbered_objects(entry, state.project.recipe) > 0 for entry in (first, second)]
    np.testing.assert_array_equal(state.project.labels(first), 2 * plant[0])
    np.testing.assert_array_equal(state.project.labels(second), np.where(own, 1, 2 * plant[1]))
    assert state.project.labels(third) is None
    assert not state.exploring.shown.coloring.is_blank.any()


def test_a_large_cube_has_a_first_look_in_view_and_then_the_exact_pixels(state, monkeypatch):
    monkeypatch.setattr(selections, "FIRST_LOOK_PIXELS", 300)
    seen, lit, cube = [], state.selecting.lit, state.opened.cube
    lit.changed.connect(lambda: lit.value and seen.append(lit.value))
    state.in_view = slice(10, 40), slice(20, 60)
    state.selecting.find_similar(21, 31)
    finish(state.tasks)
    exact = cube.hsi.similar((21, 31)).values
    np.testing.assert_array_equal(seen[0].pixels[10:40:2, 20:60:2], exact[10:40:2, 20:60:2])
    assert not seen[0].is_complete
    np.testing.assert_array_equal(seen[-1].pixels, exact)
    keeping.make_mask(state, keep=False)
    finish(state.tasks)
    assert (state.masking.found.value.mask.pixels == exact).sum() <= 2


def test_a_touching_patch_masks_its_own_cube_alone(state):
    state.selecting.set_touching(True)
    state.selecting.find_similar(21, 31)
    finish(state.tasks)
    patch = state.selecting.lit.value.pixels
    keeping.make_mask(state, keep=True)
    finish(state.tasks)
    np.testing.assert_array_equal(state.masking.found.value.mask.pixels, patch)
    assert state.project.recipe.mask is None
