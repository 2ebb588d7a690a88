"""Folders whose time of change stands still, as on a FAT stick under Windows."""

import os
import time

import numpy as np
import xarray as xr

from napari_hsi.io import folders
from napari_hsi.io.folders import list_folder
from napari_hsi.io.maps import open_map
from napari_hsi.io.save import save_cube


def stop_the_clock_of(folder):
    os.utime(folder, (1e9, 1e9))


def test_what_was_just_saved_opens(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_LISTING_SECONDS", np.inf)
    stop_the_clock_of(tmp_path)
    image = xr.DataArray(np.eye(3, dtype=np.float32), dims=("y", "x"))
    saved = save_cube(image, tmp_path / "image.hdr")
    stop_the_clock_of(tmp_path)
    np.testing.assert_array_equal(open_map(saved), image)


def test_another_programs_file_is_soon_seen(tmp_path, monkeypatch):
    stop_the_clock_of(tmp_path)
    assert list_folder(tmp_path).names == []
    (tmp_path / "scan.raw").touch()
    stop_the_clock_of(tmp_path)
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 3)
    assert list_folder(tmp_path).names == ["scan.raw"]


def test_a_listing_that_has_expired_is_kept_while_the_names_are_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_LISTING_SECONDS", 0)
    (tmp_path / "scan.raw").touch()
    first = list_folder(tmp_path)
    stop_the_clock_of(tmp_path)
    assert list_folder(tmp_path) is first
