import errno
import os

import numpy as np
import pytest
import tifffile

import napari_hsi as hsi
from napari_hsi.core import scratch


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(scratch, "MOST_BYTES_IN_MEMORY", 100)


def test_a_large_array_lies_in_a_file():
    assert scratch.scratch_array((5, 5), "f4").base is None
    assert isinstance(scratch.scratch_array((5, 6), "f4").base, np.memmap)


def test_a_batch_writes_the_same_map_through_the_file(tmp_path):
    hsi.samples.simulate_trays(tmp_path / "trays", 1, height=40, width=50)
    model = hsi.train("lda", hsi.extract(tmp_path / "trays", None, "lda"))
    hsi.classify(model, scan := tmp_path / "trays" / "tray_01.hdr", tmp_path / "maps")
    saved = tifffile.imread(tmp_path / "maps" / "tray_01.tif")
    np.testing.assert_array_equal(saved, model.predict(hsi.open_scan(scan)))


def test_a_full_disk_is_named(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full, raising=False)
    with pytest.raises(hsi.FileError, match=r"No space left.*TMPDIR"):
        scratch.scratch_array((50, 50), "f4")
