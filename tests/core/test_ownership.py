import os
import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray as xr
from matplotlib.figure import Figure
from support.data import leaf_scene

import napari_hsi as hsi
from napari_hsi.core import ownership
from napari_hsi.core.files import write_text
from napari_hsi.core.ownership import chosen_names

MAP = xr.DataArray(np.array([[0, 1], [2, 2]], "u1"), dims=("y", "x"))


@pytest.mark.parametrize("coarse_times", [False, True])
def test_a_chosen_name_replaces_only_our_unchanged_file(tmp_path, monkeypatch, coarse_times):
    if coarse_times:
        utime = os.utime
        monkeypatch.setattr(
            os, "utime", lambda file, _=None, ns=(0, 0), **__: utime(file, (0, ns[1] // 10**9))
        )
    ours, named, theirs = (tmp_path / name for name in ("ours.txt", "named.txt", "theirs.txt"))
    theirs.write_text("theirs")
    write_text(named, "the user chose this name")
    with chosen_names():
        for text in ("first", "again"):
            assert write_text(ours, text).read_text() == text
        assert (tmp_path / ownership.STATE_FOLDER).exists() == coarse_times
        renamed = shutil.copy2(ours, tmp_path / "kept.txt")
        ours.write_text("edits")
        for path in (theirs, named, ours, renamed):
            before = path.read_text()
            with pytest.raises(hsi.HsiError, match=f"would replace .*{path.name}"):
                write_text(path, "new")
            assert write_text(path, before).read_text() == before
    assert write_text(theirs, "asked for").read_text() == "asked for"


def test_a_change_anywhere_in_a_large_file_makes_it_the_users(tmp_path):
    with chosen_names(state=tmp_path / "state"):
        path = write_text(tmp_path / "large.txt", "a" * (ownership.WHOLE_BYTES + 1))
        assert ownership.is_ours(path)
        with path.open("r+") as file:
            file.seek(100_000)
            file.write("b")
        assert not ownership.is_ours(path)


@pytest.mark.parametrize(
    "name",
    ["a_labels.tif", "A_LABELS.PNG", "a-labels.hdr", "a_labels.img", "labels.nc", "labels/a.tif"],
)
def test_nothing_replaces_labels(tmp_path, name):
    path = hsi.save_cube(MAP, tmp_path / name)
    writers = [lambda: hsi.save_cube(MAP.T[::-1], path), lambda: hsi.Recipe().save(path)]
    if path.suffix == ".PNG":
        writers.append(lambda: hsi.figures.save_figure(Figure(), path))
    for write in writers:
        with pytest.raises(hsi.HsiError, match="file of labels"):
            write()
    np.testing.assert_array_equal(hsi.open_map(path), MAP)


def test_a_table_about_labels_is_no_file_of_labels(tmp_path):
    for number in (1, 2):
        path = hsi.save_table(pd.DataFrame({"a": [number]}), tmp_path / "with_labels.csv")
    assert pd.read_csv(path)["a"].tolist() == [2]


@pytest.mark.parametrize(("given", "other"), [("a.hdr", "a.img"), ("a.img", "a.hdr")])
def test_the_other_file_of_an_envi_pair_is_a_name_that_we_chose(tmp_path, given, other):
    (tmp_path / other).write_text("mine")
    with pytest.raises(hsi.HsiError, match=f"would replace .*{other}"):
        hsi.save_cube(leaf_scene()[0], tmp_path / given)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_simulator_replaces_only_its_own_files(tmp_path):
    size = {"height": 20, "width": 24, "bands": 20}
    for seed in (0, 1):
        scan = hsi.samples.simulate_tray(tmp_path, "tray", seed=seed, **size)
    tifffile.imwrite(scan.truth_path, MAP.values)
    (tmp_path / "real.raw").write_text("mine")
    for name in ("tray", "real"):
        with pytest.raises(hsi.HsiError, match=r"tray_labels.tif|real.raw"):
            hsi.samples.simulate_tray(tmp_path, name, seed=2, **size)
    np.testing.assert_array_equal(tifffile.imread(scan.truth_path), MAP)
    assert [path.read_text() for path in tmp_path.glob("real*")] == ["mine"]
