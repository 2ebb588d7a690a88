"""Whose files a batch replaces, and which results it keeps."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from support.data import leaf_scene, write_envi

import napari_hsi as hsi

CUBE, LABELS = leaf_scene()


@pytest.fixture(scope="module")
def other(model):
    return hsi.train(model.recipe, hsi.extract(*leaf_scene(5), model.recipe))


def files_in(out, table="areas.csv"):
    return pd.read_csv(out / table).drop_duplicates("cube").set_index("cube")["file"].to_dict()


def test_a_map_replaces_no_photo_mask_or_corrected_map(model, other, scans, tmp_path):
    out = tmp_path / "out"
    hsi.classify(model, scans / "day1" / "tray2.hdr", out)
    tifffile.imwrite(out / "tray0.tif", np.full((24, 36, 3), 200, "u1"), photometric="rgb")
    hsi.save_cube(CUBE[0] > 0.1, out / "tray1.tif")
    hsi.save_cube(CUBE[0].copy(data=LABELS[::-1, ::-1]), out / "tray2.tif")
    before = {path: path.read_bytes() for path in out.glob("*.tif")}
    result = hsi.classify(other, scans / "day1", out)
    assert ["would replace" in cause for cause in result.failures.values()] == [True] * 3
    assert {path: path.read_bytes() for path in out.glob("*.tif")} == before


@pytest.mark.parametrize("name", ["areas.csv", "objects.csv", "report.html", "run.json"])
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_summary_replaces_no_file_of_the_users(model, scans, tmp_path, name, after_a_run):
    (out := tmp_path / "out").mkdir()
    if after_a_run:
        hsi.classify(model, scans / "day1", out)
    (out / name).write_text("mine")
    with pytest.raises(hsi.HsiError, match=f"would replace .*{name}"):
        hsi.classify(model, scans, out)
    assert (out / name).read_text() == "mine"
    assert len(list(out.rglob("*.tif"))) == 3 * after_a_run


def test_a_table_that_this_model_does_not_have_is_removed_only_if_ours(model, scans, tmp_path):
    recipe, out = model.recipe.replace(mask=None, cleanup=None), tmp_path / "out"
    unmasked = hsi.train(recipe, hsi.extract(CUBE, LABELS, recipe))
    hsi.classify(model, scans, out)
    hsi.classify(unmasked, scans, out)
    assert not (out / "objects.csv").exists()
    (out / "objects.csv").write_text("mine")
    hsi.classify(unmasked, scans, out)
    assert (out / "objects.csv").read_text() == "mine"


def test_a_copy_of_the_results_is_still_ours(model, other, scans, tmp_path):
    hsi.classify(model, scans, tmp_path / "out")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copyfile)
    assert not hsi.classify(other, scans, copy).failures
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert all(cube.resumed for cube in hsi.classify(model, scans, moved).cubes)


def test_results_from_before_files_were_sealed_are_ours(model, other, scans, tmp_path, monkeypatch):
    out = tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr("napari_hsi.core.files.seal", lambda *_: None)
        hsi.classify(model, scans, out)
    record = json.loads((out / "run.json").read_text())
    del record["outputs"]
    (out / "run.json").write_text(json.dumps(record))
    assert not hsi.classify(other, scans, out).failures


@pytest.mark.parametrize("archived", ["*", "tray?.raw", "tray?.*"])
def test_results_outlast_the_archiving_of_their_scans(model, scans, tmp_path, archived):
    out = tmp_path / "out"
    first = hsi.classify(model, scans / "day1", out, pattern="day{day}/{tray}")
    for file in list((scans / "day1").glob(archived)):
        file.unlink()
    result = hsi.classify(model, scans, out, pattern="day{day}/{tray}")
    assert not result.failures
    assert len(files_in(out)) == len(list(out.rglob("*.tif"))) == 6
    pd.testing.assert_frame_equal(result.objects[: len(first.objects)], first.objects)


@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copyfile])
def test_a_scan_that_has_moved_is_not_counted_twice(model, scans, tmp_path, copy):
    out = tmp_path / "out"
    hsi.classify(model, scans, out)
    names = files_in(out)
    shutil.copytree(scans, tmp_path / "archive", copy_function=copy)
    shutil.rmtree(scans)
    hsi.classify(model, tmp_path / "archive", out)
    moved = {
        name: file.replace(str(scans), str(tmp_path / "archive")) for name, file in names.items()
    }
    assert files_in(out) == moved


def test_the_rows_of_another_model_are_kept_apart(model, other, scans, tmp_path):
    out = tmp_path / "out"
    hsi.classify(model, scans / "day1", out)
    before = (out / "objects.csv").read_text()
    shutil.rmtree(scans / "day1")
    assert "outdated.csv" in hsi.classify(other, scans, out).notes[-1]
    assert (out / "objects.outdated.csv").read_text() == before
    assert len(files_in(out)) == 3
    hsi.classify(model, scans, out)
    assert len(files_in(out)) == 6
    assert not list(out.glob("*.outdated.csv"))


def test_two_runs_at_once_lose_nothing(model, scans, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda day: hsi.classify(model, day, tmp_path / "out"), scans.iterdir()))
    assert len(set(files_in(tmp_path / "out").values())) == 6


def test_a_zarr_cube_that_was_rewritten_is_classified_again(model, tmp_path):
    path = hsi.save_cube(CUBE, tmp_path / "a.zarr")
    hsi.classify(model, path, tmp_path / "out")
    zarr.open_array(path / "cube", mode="r+")[:] = CUBE.values[:, :, ::-1]
    (cube,) = hsi.classify(model, path, tmp_path / "out").cubes
    np.testing.assert_array_equal(hsi.open_map(cube.map_path), LABELS[:, ::-1])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_names_that_are_not_unicode_stop_no_batch(model, tmp_path):
    for name in (b"bl\xe9", b"bl\xe8", b"cut\xff"):
        header = write_envi(tmp_path / "scans" / f"{os.fsdecode(name)}.hdr", CUBE.values)
    header.with_suffix(".raw").write_text("cut")
    for _ in range(2):
        result = hsi.classify(model, tmp_path / "scans", tmp_path / "out", pattern="{crop}")
    assert list(result.failures) == ["cut%FF"]
    assert [cube.resumed for cube in result.cubes] == [True, True, False]
    assert set(pd.read_csv(tmp_path / "out" / "areas.csv")["crop"]) == {"bl%E8", "bl%E9", "cut%FF"}


def test_a_scan_that_takes_anothers_name_costs_no_result(model, tmp_path):
    out, maps = tmp_path / "out", []
    for day in range(3):
        (tmp_path / "card").mkdir(exist_ok=True)
        write_envi(tmp_path / "card" / "tray.hdr", np.roll(CUBE.values, day, axis=2))
        result = hsi.classify(model, tmp_path / "card", out)
        maps.append(hsi.open_map(out / "tray.tif").values)
    assert "taken the place" in result.notes[0]
    hsi.classify(model, tmp_path / "card", out)
    for name, values in zip(["tray.outdated", "tray.outdated (2)", "tray"], maps, strict=True):
        np.testing.assert_array_equal(hsi.open_map(out / f"{name}.tif"), values)
    assert list(files_in(out)) == ["tray"]
    assert list(files_in(out, "areas.outdated.csv")) == ["tray.outdated", "tray.outdated (2)"]


def test_a_plain_copy_of_the_results_keeps_its_cubes(model, scans, tmp_path):
    hsi.classify(model, scans / "day1", tmp_path / "out")
    shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copyfile)
    hsi.classify(model, scans / "day2", tmp_path / "copy")
    assert len(files_in(tmp_path / "copy")) == 6


def test_a_scan_and_its_calibrated_copy_are_named(tmp_path):
    first, _ = hsi.samples.simulate_trays(tmp_path / "s", 2, height=30, width=40, bands=20)
    model = hsi.train("lda", hsi.extract(tmp_path / "s", None, "lda"))
    assert not hsi.classify(model, tmp_path / "s", tmp_path / "out").notes
    hsi.save_cube(hsi.open_scan(first.path), tmp_path / "s" / "copy.tif")
    _on_the_background, note = hsi.classify(model, tmp_path / "s", tmp_path / "out").notes
    assert "copy" in note
    assert "tray_01" in note
