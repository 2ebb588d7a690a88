import os

import pytest
from support.envi_cases import Envi

from napari_hsi.core.errors import HsiError
from napari_hsi.io.finding import find_cubes


def test_recycle_bins_are_skipped(tmp_path):
    kept = [Envi().write(tmp_path / name)[0] for name in ("day 1", "recycled")]
    for name in ("$Recycle.Bin/S-1-5-21", "RECYCLER", "System Volume Information", "#recycle"):
        deleted, _ = Envi().write(tmp_path / name)
    assert find_cubes(tmp_path) == find_cubes(tmp_path / "**" / "*.hdr") == kept
    assert find_cubes(tmp_path / "*") == kept
    assert find_cubes(deleted.parent) == find_cubes(deleted.parent / "*.hdr") == [deleted]


def test_a_folder_that_cannot_be_read_is_skipped_unless_it_is_named(tmp_path, monkeypatch):
    kept, _ = Envi().write(tmp_path / "day 1")
    Envi().write(locked := tmp_path / "capture")

    def refusing(call):
        def refuse(path, *args, **options):
            inside = str(path).startswith(f"{locked}{os.sep}")
            if inside or (call.__name__ == "listdir" and path == locked):
                raise PermissionError(13, "Access is denied")
            return call(path, *args, **options)

        return refuse

    monkeypatch.setattr(os, "listdir", refusing(os.listdir))
    monkeypatch.setattr(os, "stat", refusing(os.stat))
    assert find_cubes(tmp_path) == find_cubes(tmp_path / "*") == [kept]
    with pytest.raises(HsiError, match="Access is denied"):
        find_cubes(locked)
