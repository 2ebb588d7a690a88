import shutil

import numpy as np
import pandas as pd
import pytest
from support.cameras import two_folders
from support.command import run
from support.data import leaf_table

import napari_hsi as hsi

PAIR = ("vnir/tray1_VNIR.hdr", "swir/tray1_SWIR.hdr")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return two_folders(tmp_path_factory.mktemp("rig"))[0].parent


@pytest.fixture(autouse=True)
def in_a_copy(rig, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(rig, tmp_path / "work"))


def test_one_pair_gives_what_the_api_gives(capsys):
    for _ in range(2):
        assert run("fuse", *PAIR, "--out", "both.hdr", "--save-alignment", "rig.toml") == 0
    assert "mirrored left to right" in capsys.readouterr().out
    saved, fused = hsi.open_cube("both.hdr"), hsi.fuse(*PAIR)
    np.testing.assert_array_equal(saved, fused)
    assert hsi.Alignment.of(saved) == hsi.Alignment.load("rig.toml") == hsi.Alignment.of(fused)
    assert hsi.open_map("both_checkerboard.png").shape == (80, 100)
    assert run("info", "both.hdr") == 0
    assert "remaining error" in capsys.readouterr().out


def test_the_help_offers_one_way_to_name_the_second_camera(capsys):
    assert run("fuse", "--help") == 0
    assert "--fuse-with" not in capsys.readouterr().out.partition("Arguments:")[2]


def test_points_come_from_a_file(capsys):
    spots = [(y, x, y, 49.25 - x / 2) for y in (10, 70) for x in (10, 90)]
    pd.DataFrame(spots, columns=["first_y", "first_x", "second_y", "second_x"]).to_csv("p.csv")
    assert run("fuse", *PAIR, "--points", "p.csv", "--checkerboard", "board.png") == 0
    assert "1 x 2 of the first's" in capsys.readouterr().out


def test_folders_go_on_past_a_pair_that_does_not_match(capsys):
    shutil.copy("swir/tray1_SWIR.raw", "swir/tray2_SWIR.raw")
    assert run("fuse", *PAIR, "--save-alignment", "rig.toml") == 0
    assert run("fuse", "vnir", "swir", "--alignment", "rig.toml", "--out", "fused") == 1
    assert "Error: tray2_VNIR: The scenes" in capsys.readouterr().err
    assert [path.name for path in hsi.find_cubes("fused")] == ["tray1_VNIR.tif", "tray3_VNIR.tif"]


def test_the_other_commands_pair_folders(capsys):
    both, recipe = ("vnir", "--fuse-with", "swir"), ("-r", "cuscuta", "--classifier", "lda")
    assert run("extract", *both, *recipe, "--out", "pixels.csv") == 0
    assert run("train", "pixels.csv", *recipe, "--out", "model.hsi") == 0
    assert run("classify", "model.hsi", *both, "--out", "maps") == 0
    assert run("compare", *both, *recipe, "--cameras", "--out", "scores.csv") == 0
    scores = pd.read_csv("scores.csv", index_col=0)
    assert list(scores.index[:3]) == ["VNIR", "SWIR", "both"]
    assert scores["samples"].nunique() == 1
    assert run("classify", "model.hsi", "vnir", "--out", "alone") == 1
    assert "--fuse-with" in capsys.readouterr().err


@pytest.mark.parametrize(("trained", "other"), [((), ("--no-level",)), (("--no-level",), ())])
def test_a_model_refuses_scans_that_were_levelled_otherwise(trained, other, capsys):
    both = "vnir", "--fuse-with", "swir"
    assert run("extract", *both, *trained, "-r", "lda", "--out", "pixels.csv") == 0
    assert run("train", "pixels.csv", "-r", "lda", "--out", "model.hsi") == 0
    assert run("classify", "model.hsi", *both, *trained, "--out", "maps") == 0
    assert run("classify", "model.hsi", *both, *other, "--out", "wrong") == 1
    assert "Fuse both alike: with --no-level" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", [".hdr", ".tif", ".nc", ".zarr"])
def test_saved_cubes_and_their_objects_remember_the_levelling(suffix):
    tables = []
    for level in (True, False):
        pair = hsi.open_pair("vnir/tray1_VNIR.hdr", fuse_with="swir", level=level)
        cube = hsi.open_cube(hsi.save_cube(pair, f"{level}{suffix}"))
        objects = np.arange(cube[0].size).reshape(cube.shape[1:]) * 6 // cube[0].size + 1
        table = hsi.object_means(cube, objects)
        tables.append(table.assign_coords(label=("sample", list("ababab"))))
    with pytest.raises(hsi.DataError, match=r"were levelled, but .* were not levelled"):
        hsi.train("lda", tables[0]).predict(tables[1])
    with pytest.raises(hsi.DataError, match=r"were not levelled, but .* were levelled"):
        hsi.join_tables(tables)


def test_tables_are_joined_by_sample():
    table = leaf_table(12).assign_coords(name=("sample", list("abcdefghijkl")))
    hsi.save_table(table[:, :45], "vis.csv")
    hsi.save_table(table[::-1, 40:], "nir.xlsx")
    assert run("fuse", "vis.csv", "nir.xlsx", "--out", "both.csv") == 0
    np.testing.assert_allclose(hsi.open_table("both.csv"), table, rtol=1e-5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("fuse", *PAIR, "--out", PAIR[1]), "input"),
        (("fuse", "vnir", "swir"), "give --out"),
        (("fuse", "vnir", "swir", "--out", "a.tif"), "is a folder"),
        (("fuse", PAIR[0], "nowhere.hdr"), "no file or folder"),
        (("fuse", *PAIR, "--join-at", "1200"), "from 950 to 995"),
        (("extract", "vnir", "--alignment", "rig.toml"), "--fuse-with"),
    ],
)
def test_mistakes_are_named(capsys, words, cause):
    assert run(*words) == 1
    assert cause in capsys.readouterr().err
