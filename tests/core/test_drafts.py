import os
import shutil
import threading

import numpy as np
import pytest
import spectral
from support.data import cube_of

import napari_hsi as hsi
from napari_hsi.core import drafts
from napari_hsi.core.files import atomic_path, locked, write_text

# Of one size in bytes, so that one's header would open the other's data.
OLD, NEW = (np.arange(120, dtype="f4").reshape(shape) for shape in [(5, 4, 6), (10, 3, 4)])
NEW = -NEW


def states_during(job, folder, monkeypatch):
    """Return copies of the folder as a kill would leave it, before each change of a name."""
    copies, busy = [], threading.Lock()

    def copying(change):
        def changed(*args, **options):
            if threading.current_thread() is threading.main_thread() and busy.acquire(False):
                copy = folder.with_name(f"killed {len(copies)}")
                copies.append(shutil.copytree(folder, copy, symlinks=True))
                busy.release()
            return change(*args, **options)

        return changed

    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir", "symlink", "link", "mkdir"):
            patch.setattr(os, name, copying(getattr(os, name)))
        job()
    assert len(copies) > 5
    return copies


def version_of(values):
    (found,) = [n for n, known in enumerate([OLD, NEW]) if np.array_equal(values, known)]
    return found


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_an_envi_cube_is_whole_at_every_moment_for_any_program(tmp_path, monkeypatch):
    path = hsi.save_cube(cube_of(OLD), tmp_path / "out" / "cube.hdr")
    seen = []
    for copy in states_during(lambda: hsi.save_cube(cube_of(NEW), path), path.parent, monkeypatch):
        theirs = spectral.open_image(str(copy / "cube.hdr")).open_memmap(interleave="bsq")
        ours = [hsi.open_cube(copy / name) for name in ("cube.hdr", "cube.img")]
        (version,) = set(map(version_of, [theirs, *ours]))
        seen.append(version)
    assert seen == sorted(seen)
    assert set(seen) == {0, 1}


@pytest.mark.parametrize(
    ("name", "links"), [("cube.hdr", True), ("cube.bsq", False), ("cube.zarr", False)]
)
def test_the_next_write_settles_a_killed_one(tmp_path, monkeypatch, name, links):
    if not links:
        monkeypatch.setattr(drafts, "_can_link", lambda *_: False)
    path = hsi.save_cube(cube_of(OLD), tmp_path / "out" / name)
    names = {file.name for file in path.parent.iterdir()}
    for copy in states_during(lambda: hsi.save_cube(cube_of(NEW), path), path.parent, monkeypatch):
        if (copy / "cube.hdr").exists() or (copy / "cube.zarr").exists():
            version_of(hsi.open_cube(copy / name))
        write_text(copy / "other.txt", "")
        assert {file.name for file in copy.iterdir()} == names | {"other.txt"}
        assert not any(file.is_symlink() for file in copy.iterdir())
        version_of(hsi.open_cube(copy / name))


def test_the_drafts_of_the_dead_are_cleared_and_those_of_the_living_kept(tmp_path):
    (tmp_path / ".0123456789ab.partial.zarr" / "c").mkdir(parents=True)
    (tmp_path / ".ba9876543210.partial.tif").write_text("cut")
    (tmp_path / ".mine.partial.tif").write_text("mine")
    with atomic_path(tmp_path / "slow.txt") as draft:
        draft.write_text("slow")
        write_text(tmp_path / "quick.txt", "quick")
    assert sorted(p.read_text() for p in tmp_path.iterdir()) == ["mine", "quick", "slow"]


def test_waiting_for_a_lock_shows_and_can_be_cancelled(tmp_path):
    told = []

    def cancel(done, total, what):
        told.append(what)
        raise hsi.HsiError("cancelled")

    def second():
        with pytest.raises(hsi.HsiError, match="cancelled"), locked(tmp_path / "run", cancel):
            told.append("got in")

    with locked(tmp_path / "run"):
        (thread := threading.Thread(target=second)).start()
        thread.join()
    assert told == ["Waiting for another run"]
    assert not list(tmp_path.iterdir())
