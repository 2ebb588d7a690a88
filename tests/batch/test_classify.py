import errno
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.data import leaf_scene, write_envi

import napari_hsi as hsi
from napari_hsi.batch import work
from napari_hsi.core import workers

CUBE, LABELS = leaf_scene()
NAMES = [f"day{day}/tray{number}" for day in (1, 2) for number in range(3)]


def redone(result):
    return [cube.name for cube in result.cubes if not cube.resumed]


def test_maps_tables_record_and_report(model, scans, tmp_path):
    out = tmp_path / "out"
    result = hsi.classify(model.save(tmp_path / "m.hsi"), scans, out, pattern="day{day}/{tray}")
    assert [cube.name for cube in result.cubes] == NAMES
    for name in NAMES:
        np.testing.assert_array_equal(hsi.open_map(out / f"{name}.tif"), LABELS)
    areas, objects = pd.read_csv(out / "areas.csv"), pd.read_csv(out / "objects.csv")
    assert areas["pixels"].tolist() == [128] * 18
    assert objects.groupby("day").size().to_dict() == {1: 18, 2: 18}
    assert objects["verdict"][0] == "'=host"
    record = json.loads((out / "run.json").read_text())
    assert (
        record["model"]["sha256"] == hashlib.sha256((tmp_path / "m.hsi").read_bytes()).hexdigest()
    )
    assert hsi.Recipe.from_dict(record["recipe"]) == model.recipe
    assert len(record["cubes"]["day1/tray0"]["inputs"]) == 6
    assert "day2/tray1" in result.report.read_text("utf-8")


def test_only_what_changed_is_done_again(model, scans, tmp_path):
    out = tmp_path / "out"
    first = hsi.classify(model, scans, out)
    again = hsi.classify(model, scans, out)
    assert redone(again) == []
    pd.testing.assert_frame_equal(again.objects, first.objects)
    os.utime(scans / "day1" / "WHITEREF_tray1.raw", (0, 0))
    (out / "day2" / "tray0.tif").unlink()
    assert redone(hsi.classify(model, scans, out)) == ["day1/tray1", "day2/tray0"]
    other = hsi.train(model.recipe, hsi.extract(*leaf_scene(5), model.recipe))
    assert redone(hsi.classify(other, scans, out)) == NAMES


def test_separate_runs_do_not_overwrite_each_other(model, scans, tmp_path):
    first, second = (hsi.classify(model, scans / day, tmp_path / "out") for day in ("day1", "day2"))
    assert len({cube.map_path for cube in first.cubes + second.cubes}) == 6
    assert redone(hsi.classify(model, scans, tmp_path / "out")) == []


def test_a_bad_file_is_named_and_its_old_map_is_set_aside(model, scans, tmp_path):
    out = tmp_path / "out"
    hsi.classify(model, scans, out)
    (scans / "day1" / "tray0.raw").write_bytes(b"cut")
    write_envi(scans / "empty.hdr", CUBE.values[:, :2])
    result = hsi.classify(model, scans, out)
    assert list(result.failures) == ["day1/tray0"]
    assert "3 bytes" in result.failures["day1/tray0"]
    assert sorted(path.name for path in (out / "day1").glob("tray0*")) == ["tray0.outdated.tif"]
    assert result.suspicious[0].name == "empty"
    assert set(result.objects["cube"][result.objects["problem"] != ""]) == {"empty", "day1/tray0"}


def test_tables_keep_fields_counts_and_warnings_apart(model, scans, tmp_path):
    (scans / "day1" / "tray0.raw").write_bytes(b"cut")
    write_envi(scans / "day3" / "bare.hdr", CUBE.values[:, :2])
    write_envi(scans / "stray.hdr", CUBE.values)
    result = hsi.classify(model, scans, tmp_path / "out", pattern="day{value}/{class}")
    areas = pd.read_csv(tmp_path / "out" / "areas.csv", dtype=str, keep_default_na=False)
    rows = areas.drop_duplicates("cube").set_index("cube")
    columns = ["value_", "class_", "value", "pixels"]
    assert rows.loc["day1/tray0", columns].tolist() == ["1", "tray0", "", ""]
    assert rows.loc["day1/tray1", columns].tolist() == ["1", "tray1", "1", "128"]
    assert rows.index[rows["warning"] != ""].tolist() == ["bare"]
    assert rows.index[rows["problem"] != ""].tolist() == ["day1/tray0"]
    assert "does not fit the pattern" in result.report.read_text("utf-8")


def test_a_failure_makes_no_table_that_the_model_does_not_have(model, scans, tmp_path):
    unmasked = model.recipe.replace(mask=None, cleanup=None)
    (scans / "day1" / "tray0.raw").write_bytes(b"cut")
    hsi.classify(hsi.train(unmasked, hsi.extract(CUBE, LABELS, unmasked)), scans, tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").glob("*.csv")] == ["areas.csv"]


def test_a_map_that_is_open_elsewhere_stops_no_other_cube(model, scans, tmp_path, monkeypatch):
    hsi.classify(model, scans, tmp_path / "out")
    held, replace = tmp_path / "out" / "day1" / "tray0.tif", Path.replace

    def as_on_windows(path, target):
        if held in (path, target):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    result = hsi.classify(model, scans, tmp_path / "out", probabilities=True)
    assert list(result.failures) == ["day1/tray0"]
    assert "tray0.tif is still that of an earlier run" in result.failures["day1/tray0"]


def test_a_map_never_replaces_a_cube(model, tmp_path):
    before = hsi.save_cube(CUBE, tmp_path / "scan.tif").read_bytes()
    assert "replace" in hsi.classify(model, tmp_path / "scan.tif", tmp_path).failures["scan"]
    assert (tmp_path / "scan.tif").read_bytes() == before


def test_a_full_disk_stops_the_run_and_leaves_finished_maps(model, scans, tmp_path, monkeypatch):
    def fills_up(data, path, progress):
        if path.parent.name == "day2":
            raise OSError(errno.ENOSPC, "No space left on device")
        return hsi.save_cube(data, path)

    with monkeypatch.context() as patch:
        patch.setattr(work, "save_cube", fills_up)
        with pytest.raises(hsi.HsiError, match=r"disk.*is full"):
            hsi.classify(model, scans, tmp_path / "out")
    assert redone(hsi.classify(model, scans, tmp_path / "out")) == NAMES[3:]


def test_probabilities_and_resampling(model, tmp_path):
    write_envi(tmp_path / "other.hdr", CUBE.values, wavelengths=CUBE.wavelength.values + 2)
    assert "resample" in hsi.classify(model, tmp_path, tmp_path / "out").failures["other"]
    result = hsi.classify(model, tmp_path, tmp_path / "out", resample=True, probabilities=True)
    assert len(result.cubes) == 1
    assert (hsi.open_map(result.cubes[0].map_path) == LABELS).mean() > 0.95
    assert hsi.open_map(tmp_path / "out" / "other.probabilities.tif").shape == (3, 24, 36)


def test_a_killed_run_resumes(model, tmp_path):
    for number in range(60):
        write_envi(tmp_path / "scans" / f"tray{number:02}.hdr", CUBE.values)
    saved, out = model.save(tmp_path / "m.hsi"), tmp_path / "out"
    script = (
        "import os, sys, napari_hsi as hsi;"
        "die = lambda cube: cube.name == 'tray05' and os._exit(9);"
        "hsi.classify(*sys.argv[1:], workers=2, on_result=die)"
    )
    killed = subprocess.run([sys.executable, "-c", script, saved, tmp_path / "scans", out])
    assert killed.returncode == 9
    result = hsi.classify(saved, tmp_path / "scans", out)
    assert 0 < len(redone(result)) < 60
    for cube in result.cubes:
        np.testing.assert_array_equal(hsi.open_map(cube.map_path), LABELS)


def test_many_cubes_go_to_processes_with_the_same_result(model, scans, tmp_path, monkeypatch):
    threaded = hsi.classify(model, scans, tmp_path / "threads")
    monkeypatch.setattr(workers, "MANY", 3)
    here = os.getpid()

    def opener(path):
        assert os.getpid() != here
        return hsi.open_scan(path)

    result = hsi.classify(model, scans, tmp_path / "processes", opener=opener, workers=2)
    assert not result.failures
    pd.testing.assert_frame_equal(result.objects, threaded.objects)
    with pytest.raises(hsi.HsiError, match="worker died"):
        hsi.classify(model, scans, tmp_path / "dead", opener=lambda _: os._exit(1), workers=2)


def test_one_more_scan_joins_the_earlier_ones_that_are_current(model, scans, tmp_path):
    out, last = tmp_path / "out", scans / "day2" / "tray2.hdr"
    first = hsi.classify(model, scans, out, pattern="day{day}/{tray}")
    one = hsi.classify(model, scans / "day1" / "tray1.hdr", out, pattern="day{day}/{tray}")
    pd.testing.assert_frame_equal(one.objects, first.objects)
    write_envi(scans / "new.hdr", CUBE.values)
    os.utime(last, (0, 0))
    (out / "day2" / "tray1.tif").unlink()
    result = hsi.classify(model, scans / "new.hdr", out)
    for name in ("areas.csv", "objects.csv"):
        rows = pd.read_csv(out / name, dtype=str, keep_default_na=False).drop_duplicates("cube")
        assert rows["cube"].tolist() == [*NAMES[:4], "new"]
        assert rows["day"].tolist() == ["1", "1", "1", "2", ""]
    assert redone(result) == ["new"]
    assert "day2/tray2" in result.notes[-1]
    assert "day1/tray0" in result.report.read_text("utf-8")
    other = hsi.train(model.recipe, hsi.extract(*leaf_scene(5), model.recipe))
    assert set(hsi.classify(other, last, out).areas["cube"]) == {"day2/tray2"}
