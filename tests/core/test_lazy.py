"""Computing in place must give what dask gives, and leave dask in charge when a user asks."""

import os

import cloudpickle
import dask
import numpy as np
import pytest
import xarray as xr
from dask.callbacks import Callback
from support.data import write_envi
from support.sources import SQUARES, STRIPS, VALUES, lazy_cube_of

import napari_hsi as hsi
from napari_hsi.core.blocks import compute

BY_PIXEL = np.ascontiguousarray(VALUES.transpose(1, 2, 0)).transpose(2, 0, 1)


@pytest.mark.parametrize("values", [VALUES, BY_PIXEL])
@pytest.mark.parametrize("chunks", [STRIPS, SQUARES])
def test_every_way_to_compute_agrees(values, chunks):
    cube = lazy_cube_of(values, chunks)
    for lazy in (cube, cube.hsi.savgol(5, 2), cube.hsi.index("R400 / R450"), cube[1:, 3:, ::2]):
        expected = lazy.compute().values
        np.testing.assert_allclose(lazy.values, expected, rtol=1e-5)
        np.testing.assert_allclose(compute(lazy), expected, rtol=1e-5)
        np.testing.assert_allclose(cloudpickle.loads(cloudpickle.dumps(lazy)), expected, rtol=1e-5)
        assert np.asarray(lazy.data, float).dtype == float
        assert not np.shares_memory(lazy.values, values)


def test_a_cube_that_was_assigned_to_shows_it():
    cube = lazy_cube_of()
    cube[2, 3, 4] = -1
    assert cube.values[2, 3, 4] == compute(cube)[2, 3, 4] == -1


def test_a_chosen_scheduler_and_callbacks_are_used():
    calls = []
    with dask.config.set(scheduler=lambda *args: calls.append("scheduler") or dask.get(*args)):
        np.testing.assert_array_equal(lazy_cube_of().values, VALUES)
    with Callback(start=lambda _: calls.append("callback")):
        np.testing.assert_array_equal(lazy_cube_of().values, VALUES)
    assert calls == ["scheduler", "callback"]


def test_our_arrays_mix_with_others_in_xarray():
    cube = lazy_cube_of()
    both = xr.Dataset({"ours": cube, "doubled": cube * 2}).compute()
    np.testing.assert_array_equal(both["doubled"], 2 * both["ours"])


@pytest.mark.parametrize("cut", [np.s_[:, 1:7:6, 1:6:5], np.s_[:, 3:6:4]])
def test_the_empty_blocks_that_a_stride_leaves_are_passed_over(cut, tmp_path):
    thin, plain = lazy_cube_of(chunks=((5, 5, 2), (4, 5)))[cut], lazy_cube_of().compute()[cut]
    assert 0 in thin.chunks[1]
    for make in (
        lambda cube: cube,
        lambda cube: cube.hsi.savgol(5, 2),
        lambda cube: (2 * cube).hsi.index("R400 / R450"),
        lambda cube: cube.hsi.calibrate(white=plain[:, :1]),
        lambda cube: cube.hsi.mask({"name": "brightness", "threshold": 0.5}, cleanup={"erode": 1}),
    ):
        np.testing.assert_allclose(make(thin), make(plain), atol=1e-5)
        np.testing.assert_allclose(compute(make(thin)), make(plain), atol=1e-5)
    for suffix in (".hdr", ".tif", ".nc", ".zarr"):
        saved = hsi.save_cube(thin, tmp_path / f"thin{suffix}")
        np.testing.assert_array_equal(hsi.open_cube(saved), plain)


def test_what_was_persisted_is_not_read_again(tmp_path):
    smooth = hsi.open_cube(write_envi(tmp_path / "scan.hdr", VALUES)).hsi.savgol(5, 2)
    expected, held = smooth.values, smooth.persist()
    os.utime(tmp_path / "scan.raw", (0, 0))
    np.testing.assert_allclose(held.hsi.index("B2"), expected[1], atol=1e-6)
    np.testing.assert_allclose(held[:, 2:].hsi.index("B2"), expected[1, 2:], atol=1e-6)
