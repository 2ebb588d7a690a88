import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support.data import leaf_scene, write_envi

import napari_hsi as hsi
from napari_hsi.batch import watching
from napari_hsi.io import arrivals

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
