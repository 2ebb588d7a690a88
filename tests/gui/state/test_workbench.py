import shutil

import numpy as np
import pytest
from support.tasks import finish

import napari_hsi as hsi
from napari_hsi.gui.state.workbench import Workbench


def results_of(derived):
    seen = []

    def note():
        if derived.is_current and derived.value is not None:
            seen.append(derived.value)

    derived.changed.connect(note)
    return seen


def test_a_large_cube_gets_a_first_look_and_then_the_exact_result(tmp_path):
    scan = hsi.samples.simulate_tray(tmp_path / "scan", height=701, width=499, bands=31)
    bench, cube = Workbench(), hsi.open_scan(scan.path)
    pictures, masks = results_of(bench.picture.overlay), results_of(bench.masking.found)
    bench.edit_recipe(mask={"name": "index", "threshold": 0.6}, classifier="lda")
    bench.sources.add([scan.path])
    finish(bench.tasks)
    mask = cube.hsi.mask(bench.project.recipe.mask).values
    assert [picture.pixels.shape for picture in pictures] == [(701, 499, 3)] * 2
    np.testing.assert_allclose(pictures[1].pixels, cube.hsi.composite() * 255, atol=0.51)
    np.testing.assert_array_equal(masks[0].mask.pixels[1::2, 1::2], mask[:-1:2, :-1:2])
    np.testing.assert_array_equal(masks[1].mask.pixels, mask)

    maps = results_of(bench.learning.prediction)
    bench.in_view = region = slice(100, 300), slice(50, 250)
    bench.paint(bench.current, hsi.open_map(scan.truth_path).values)
    finish(bench.tasks)
    first, whole = (shown.overlay.pixels for shown in maps)
    np.testing.assert_array_equal(first[region], whole[region])
    assert np.count_nonzero(first) == np.count_nonzero(whole[region]) > 0
    np.testing.assert_array_equal(whole > 0, mask)

    bench.learning.train()
    finish(bench.tasks)
    assert [(m.is_preview, m.is_complete) for m in maps[2:]] == [(False, False), (False, True)]
    np.testing.assert_array_equal(maps[-1].overlay.pixels, bench.project.model.predict(cube))
    bench.save_now()


def test_save_as_carries_a_copied_cube_along(tmp_path):
    bench, values = Workbench(), np.random.default_rng(0).random((5, 8, 9), np.float32)
    bench.sources.add_array(values, "my layer", bands_last=False)
    finish(bench.tasks)
    first = bench.save_now()
    bench.save_as(tmp_path / "named")
    finish(bench.tasks)
    bench.save_now()
    shutil.rmtree(first)
    np.testing.assert_array_equal(hsi.open_project(tmp_path / "named").cube("my_layer"), values)


def test_a_drag_shows_the_draw_in_progress_and_then_the_last_place(trays):
    bench = Workbench()
    bench.sources.add([trays[0].path])
    finish(bench.tasks)
    pictures = results_of(bench.picture.overlay)
    for position in range(700, 901, 20):
        bench.picture.move_band(0, position)
    finish(bench.tasks)
    last = bench.opened.cube.hsi.composite((900, 550, 460))
    assert len(pictures) == 2
    np.testing.assert_allclose(pictures[-1].pixels, last * 255, atol=0.51)


def test_a_second_import_of_labels_does_not_cancel_the_first(trays):
    bench = Workbench()
    bench.sources.add([tray.path for tray in trays])
    finish(bench.tasks)
    for entry, tray in zip(bench.project.entries, trays, strict=True):
        bench.sources.import_labels([(entry, tray.truth_path)])
    finish(bench.tasks)
    assert len(bench.project.labelled()) == 3
    bench.save_now()


def test_nothing_learns_from_a_locked_cube(trays):
    bench = Workbench()
    bench.sources.add([trays[0].path], labels=True, locked=True)
    finish(bench.tasks)
    assert bench.learning.prediction.value is None
    with pytest.raises(hsi.HsiError, match="locked cube"):
        bench.masking.learn("spectral-angle", None)
    bench.sources.add([trays[1].path], labels=True)
    finish(bench.tasks)
    project = hsi.open_project(bench.save_now())
    assert set(project.table()["cube"].values) == {"tray_02"}
    assert set(project.locked_table()["cube"].values) == {"tray_01"}
    assert "tray_01" not in bench.learning.script()
