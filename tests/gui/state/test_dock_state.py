import shutil

import numpy as np
import pytest
import xarray as xr
from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.gui.state import model_exports
from napari_hsi.gui.state.dock_state import DockState


def results_of(derived):
    seen = []

    def note():
        if derived.is_current and derived.value is not None:
            seen.append(derived.value)

    derived.changed.connect(note)
    return seen


def test_a_large_cube_gets_a_first_look_and_then_the_exact_result(tmp_path):
    scan = hsi.samples.simulate_tray(tmp_path / "scan", height=701, width=499, bands=31)
    state, cube = DockState(), hsi.open_scan(scan.path)
    pictures, masks = results_of(state.picture.overlay), results_of(state.masking.found)
    state.edit_recipe(mask={"name": "index", "threshold": 0.6}, classifier="lda")
    state.sources.add([scan.path])
    finish(state.tasks)
    mask = cube.hsi.mask(state.project.recipe.mask).values
    assert [picture.pixels.shape for picture in pictures] == [(701, 499, 3)] * 2
    np.testing.assert_allclose(pictures[1].pixels, cube.hsi.composite() * 255, atol=0.51)
    np.testing.assert_array_equal(masks[0].mask.pixels[1::2, 1::2], mask[:-1:2, :-1:2])
    np.testing.assert_array_equal(masks[1].mask.pixels, mask)

    maps = results_of(state.learning.prediction)
    state.in_view = region = slice(100, 300), slice(50, 250)
    state.paint(state.current, hsi.open_map(scan.truth_path).values)
    finish(state.tasks)
    first, whole = (shown.overlay.pixels for shown in maps)
    np.testing.assert_array_equal(first[region], whole[region])
    assert np.count_nonzero(first) == np.count_nonzero(whole[region]) > 0
    np.testing.assert_array_equal(whole > 0, mask)

    state.learning.train()
    finish(state.tasks)
    assert [(m.is_preview, m.is_complete) for m in maps[2:]] == [(False, False), (False, True)]
    np.testing.assert_array_equal(maps[-1].overlay.pixels, state.project.model.predict(cube))
    state.save_now()


def test_save_as_carries_a_copied_cube_along(tmp_path):
    state, values = DockState(), np.random.default_rng(0).random((5, 8, 9), np.float32)
    state.sources.add_array(values, "my layer", bands_last=False)
    finish(state.tasks)
    first = state.save_now()
    state.save_as(tmp_path / "named")
    finish(state.tasks)
    state.save_now()
    shutil.rmtree(first)
    np.testing.assert_array_equal(hsi.open_project(tmp_path / "named").cube("my_layer"), values)


def test_a_drag_shows_the_draw_in_progress_and_then_the_last_place(trays):
    state = DockState()
    state.sources.add([trays[0].path])
    finish(state.tasks)
    pictures = results_of(state.picture.overlay)
    for position in range(700, 901, 20):
        state.picture.move_band(0, position)
    finish(state.tasks)
    last = state.opened.cube.hsi.composite((900, 550, 460))
    assert len(pictures) == 2
    np.testing.assert_allclose(pictures[-1].pixels, last * 255, atol=0.51)


def test_a_second_import_of_labels_does_not_cancel_the_first(trays):
    state = DockState()
    state.sources.add([tray.path for tray in trays])
    finish(state.tasks)
    for entry, tray in zip(state.project.entries, trays, strict=True):
        state.sources.import_labels([(entry, tray.truth_path)])
    finish(state.tasks)
    assert len(state.project.labelled()) == 3
    state.save_now()


def test_nothing_learns_from_a_locked_cube(trays):
    state = DockState()
    state.sources.add([trays[0].path], labels=True, locked=True)
    finish(state.tasks)
    assert state.learning.prediction.value is None
    with pytest.raises(hsi.HsiError, match="locked cube"):
        state.masking.learn("spectral-angle", None)
    state.sources.add([trays[1].path], labels=True)
    finish(state.tasks)
    project = hsi.open_project(state.save_now())
    assert set(project.table()["cube"].values) == {"tray_02"}
    assert set(project.locked_table()["cube"].values) == {"tray_01"}
    assert "tray_01" not in model_exports.script(state)


def test_a_layer_of_anyones_data_array_keeps_its_wavelengths_and_no_data():
    values = np.arange(1, 61, dtype=np.int16).reshape(3, 4, 5)
    array = xr.DataArray(values, {"band": [550, 670, 800]}, ("band", "y", "x"), attrs={"nodata": 1})
    state = DockState()
    state.sources.add_array(array, "raster", bands_last=True)
    finish(state.tasks)
    cube = state.project.cube("raster")
    assert cube["wavelength"].values.tolist() == [550, 670, 800]
    np.testing.assert_array_equal(cube, np.where(values == 1, np.nan, values))
    state.save_now()
