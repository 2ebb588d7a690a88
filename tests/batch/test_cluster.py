"""A real scheduler and worker processes on loopback."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from support.data import leaf_scene, write_envi

import napari_hsi as hsi


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_an_active_client_gives_the_local_results(cluster, model, scans):
    objects = model.recipe.replace(unit="object")
    local = hsi.extract(scans, "leaf", objects)
    cube = hsi.open_scan(scans / "day1" / "tray0.hdr")
    expected = model.predict(cube).values
    with Client(cluster):
        with get_task_stream() as stream:
            assert hsi.extract(scans, "leaf", objects).identical(local)
        assert sum("on_a_worker" in str(task["key"]) for task in stream.data) == 6
        np.testing.assert_array_equal(model.predict(cube), expected)
        remote = hsi.measure(scans, model=model, out=scans.parent / "traits.csv")
    pd.testing.assert_frame_equal(remote, hsi.measure(scans, model=model))


def test_a_worker_that_dies_changes_no_map(cluster, model, tmp_path):
    for number in range(40):
        write_envi(
            tmp_path / "scans" / f"tray{number:02}.hdr", leaf_scene(number, effect=0.01)[0].values
        )
    local = hsi.classify(model, tmp_path / "scans", tmp_path / "local")
    with Client(cluster, set_as_default=False) as client:
        before = client.run(os.getpid)

        def kill_one(result):
            if result.name == "tray04":
                os.kill(next(iter(before.values())), getattr(signal, "SIGKILL", signal.SIGTERM))

        address = cluster.scheduler_address
        remote = hsi.classify(
            model, tmp_path / "scans", tmp_path / "remote", scheduler=address, on_result=kill_one
        )
        assert client.run(os.getpid) != before
    assert not remote.failures
    pd.testing.assert_frame_equal(remote.objects, local.objects)
    for ours, theirs in zip(remote.cubes, local.cubes, strict=True):
        np.testing.assert_array_equal(hsi.open_map(ours.map_path), hsi.open_map(theirs.map_path))
