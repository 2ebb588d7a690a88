import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.data import leaf_scene, write_envi

import napari_hsi as hsi
from napari_hsi.batch import cards, rows, watching
from napari_hsi.io import arrivals, changes
from napari_hsi.io.folders import hold_listing
from napari_hsi.io.tables.lab_sheets import read_sheet

REFLECTANCE = leaf_scene()[0].values


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.02)
    for module in (watching, arrivals):
        monkeypatch.setattr(module, "QUIET_SECONDS", 0.15)


def write_scan(folder, name, gain=1):
    return write_envi(
        folder / f"{name}.hdr", np.minimum(100 + 3000 * gain * REFLECTANCE, 4095).astype("u2")
    )


def write_references(folder, name):
    for role, level in {"DARKREF": 100, "WHITEREF": 3100}.items():
        write_envi(folder / f"{role}_{name}.hdr", np.full((61, 2, 36), level, "u2"))


def wait_until(condition):
    limit = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.01)


@contextmanager
def watched(job):
    """Yield the results so far. At the end, the last of them is what the job returned."""
    seen, stop = [], threading.Event()

    def progress(*_):
        if stop.is_set():
            raise hsi.CancelledError

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job, watch=True, on_result=seen.append, progress=progress)
        try:
            yield seen
        finally:
            stop.set()
            seen.append(running.result())


def test_a_capture_is_done_once_it_and_its_references_are_whole(model, tmp_path):
    folder, out = tmp_path / "camera", tmp_path / "maps"
    write_scan(folder, "old"), write_references(folder, "old")
    job = partial(hsi.classify, model, folder, out, pattern="tray_{number}")
    with watched(job) as seen:
        wait_until(lambda: seen)
        data = write_scan(folder, "tray_1").with_suffix(".raw")
        whole = data.read_bytes()
        data.write_bytes(whole[:1000])
        wait_until(lambda: seen[-1].is_waiting and "1,000 bytes" in seen[-1].error)
        data.write_bytes(whole)
        wait_until(lambda: "no white reference" in seen[-1].error)
        wait_until(
            lambda: (
                (out / "run.json").exists()
                and "white reference yet" in (out / "run.json").read_text()
            )
        )
        write_references(folder, "tray_1")
        wait_until(lambda: seen[-1].error is None)
        capture = folder / "tray_2" / "capture"
        write_references(capture, "tray_2"), write_scan(capture, "tray_2", gain=3.5)
        wait_until(lambda: pd.read_csv(out / "areas.csv")["cube"].nunique() == 3)
    *results, batch = seen
    done = [cube for cube in results if not cube.is_waiting]
    assert [cube.name for cube in done] == ["old", "tray_1", "tray_2"]
    assert "saturated" in done[2].warning
    assert batch.areas["number"].fillna(0).unique().tolist() == [0, 1, 2]
    assert all(cube.resumed for cube in job().cubes)


def test_measuring_goes_on_where_it_was_stopped(tmp_path):
    folder, out = tmp_path / "camera", tmp_path / "traits.csv"
    folder.mkdir()
    for count, name in enumerate("ab", 1):
        with watched(partial(hsi.measure, folder, out=out)) as seen:
            write_references(folder, name), write_scan(folder, name)
            wait_until(lambda: sum(not cube.is_waiting for cube in seen) == count)  # noqa: B023
        assert len(seen[-1]) == len(pd.read_csv(out)) == 6 * count
    assert [cube.resumed for cube in seen[:-1] if not cube.is_waiting] == [True, False]
    with pytest.raises(hsi.DataError, match="Only folders"):
        hsi.measure(folder / "a.hdr", out=out, watch=True)


@pytest.mark.parametrize("table", ["traits.csv", "traits.xlsx"])
def test_a_watch_spells_each_cube_once_and_ends_as_a_batch_does(table, tmp_path, monkeypatch):
    folder, spelled, cells = tmp_path / "camera", [], rows.Header.cells
    monkeypatch.setattr(cards, "LIVE_CARDS", 1)
    monkeypatch.setattr(rows.Header, "pages", lambda self, *given: [self.table(given[0][:0])])
    monkeypatch.setattr(rows.Header, "cells", lambda *given: spelled.append(1) or cells(*given))
    folder.mkdir()
    live, whole = tmp_path / "live" / table, tmp_path / "whole" / table
    report = live.with_suffix(".html")
    with watched(partial(hsi.measure, folder, out=live)):
        for count, name in enumerate(["b", "=é", "a"], 1):
            write_references(folder, name), write_scan(folder, name, gain=1 - count / 10)
            told = f"of {6 * count} objects"
            wait_until(lambda: report.exists() and told in report.read_text("utf-8"))  # noqa: B023
        assert len(spelled) == 3
        assert report.read_text("utf-8").count("<article") <= 2
    result = hsi.measure(folder, out=whole)
    assert report.read_bytes() == whole.with_suffix(".html").read_bytes()
    assert len(list((live.parent / ".napari-hsi" / "written").iterdir())) == 2
    if table.endswith(".csv"):
        assert live.read_bytes() == whole.read_bytes()
    else:
        found = pd.read_excel(live, engine="openpyxl")
        pd.testing.assert_frame_equal(found, pd.read_excel(whole, engine="openpyxl"))
        assert read_sheet(live, worksheet="traits").shape == found.shape
        assert found["cube"].tolist() == result["cube"].tolist()
        np.testing.assert_allclose(found["NDVI_mean"], result["NDVI_mean"], rtol=1e-6)


def test_a_file_that_has_its_size_before_its_counts_is_waited_for(tmp_path):
    write_references(folder := tmp_path / "camera", "a")
    whole = (data := write_scan(folder, "a").with_suffix(".raw")).read_bytes()
    data.write_bytes(whole[:1000].ljust(len(whole), b"\0"))
    with watched(partial(hsi.measure, folder, out=tmp_path / "traits.csv")) as seen:
        wait_until(lambda: seen)
        data.write_bytes(whole)
        wait_until(lambda: not seen[-1].is_waiting)
    assert [cube.is_waiting for cube in seen[:-1]] == [True, False]


def test_changes_are_found_where_the_system_tells_of_none(tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "_RECENT", 2)
    files = [tmp_path / f"day{number}" / "scan.raw" for number in range(9)]
    for file in files:
        file.parent.mkdir(), file.touch(), os.utime(file, (1001, 1001))
    if os.name == "posix":
        (tmp_path / "day0" / "up").symlink_to(tmp_path)
    seen, found = changes.Changes([tmp_path]), set()
    assert (seen.look(), seen.tick) == (set(), 1)
    for file in (written := [files[0], files[1].with_name("new.raw")]):
        file.write_bytes(b"1")
    wait_until(lambda: found.update(seen.look()) or len(found) > 1)
    assert found == set(map(str, written))


def test_a_scan_that_still_waits_at_the_end_has_a_row_that_says_why(model, tmp_path):
    folder = tmp_path / "camera"
    write_scan(folder, "a"), write_references(folder, "a"), write_scan(folder / "later", "b")
    with watched(partial(hsi.classify, model, folder, tmp_path / "maps")) as seen:
        wait_until(lambda: {cube.name for cube in seen} == {"a", "b"})
    assert seen[-1].failures == {"b": "It has no white reference yet."}
    areas = pd.read_csv(tmp_path / "maps" / "areas.csv")
    assert areas["problem"].dropna().tolist() == ["It has no white reference yet."]


@pytest.mark.parametrize("out", [None, "traits.csv"])
def test_counts_stay_out_of_a_table_of_reflectances(out, tmp_path):
    folder = tmp_path / "camera"
    write_scan(folder, "a"), write_references(folder, "a"), write_scan(folder / "later", "b")
    found = hsi.measure(
        folder, None, {"r": "R800 / R650"}, unit="image", out=out and tmp_path / out
    )
    assert found["r_mean"].notna().tolist() == [True, False]
    assert "holds counts, but other scans of this table hold reflectance" in found["problem"][1]
    assert hsi.measure(folder, unit="image")["area"].notna().all()


def test_labels_are_found_beside_the_scan_in_a_capture_folder(tmp_path):
    capture = tmp_path / "day1" / "capture"
    write_scan(capture, "scan"), write_references(capture, "scan")
    labels = np.zeros(REFLECTANCE.shape[1:], "u1")
    labels[2, :3], labels[5, :4] = 1, 2
    Image.fromarray(labels).save(capture / "scan_labels.png")
    assert len(hsi.extract(tmp_path, None, "lda")) == 7


def test_a_held_listing_hides_no_scan_from_a_new_watch(tmp_path):
    (folder := tmp_path / "camera").mkdir()
    hold_listing(folder)
    write_references(folder, "a"), write_scan(folder, "a")
    with watched(partial(hsi.measure, folder, out=tmp_path / "traits.csv")) as seen:
        wait_until(lambda: seen)
    assert seen[-1]["cube"].unique().tolist() == ["a"]
