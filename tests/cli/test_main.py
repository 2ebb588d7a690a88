"""The commands that take a scan to a map."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.command import run
from support.imports import loaded_by
from support.paths import SAMPLE_DATA

import napari_hsi as hsi
from napari_hsi_cli.main import make_app

QUICK = ("--recipe", "cuscuta", "--classifier", "lda")


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(SAMPLE_DATA, tmp_path / "trays")
    monkeypatch.chdir(tmp_path)


def test_the_command_gives_the_map_of_the_api():
    assert run("train", "trays", *QUICK, "--out", "model.hsi") == 0
    assert run("classify", "model.hsi", "trays/tray_0[12].hdr", "--out", "maps") == 0
    recipe = hsi.Recipe.load("cuscuta").replace(classifier="lda")
    model = hsi.train(recipe, hsi.extract("trays", None, recipe))
    expected = model.predict(hsi.open_cube("trays/tray_02.hdr").hsi.calibrate())
    np.testing.assert_array_equal(hsi.open_map("maps/tray_02.tif"), expected)
    assert hsi.Legend.of(hsi.open_map("maps/tray_02.tif")).names[0] == "host"
    assert sorted(path.name for path in Path("maps").glob("*.tif")) == [
        "tray_01.tif",
        "tray_02.tif",
    ]


def test_a_saved_table_keeps_its_mask_unit_steps_and_names():
    hsi.Recipe.load("cuscuta").replace(unit="object").save("objects.toml")
    assert run("extract", "trays", "-r", "objects.toml", "-o", "objects.csv") == 0
    merge = ("--merge", "dodder=dodder A,dodder B,dodder C,dodder D")
    assert run("train", "objects.csv", "--classifier", "lda", *merge) == 0
    model = hsi.load_model("model.hsi")
    assert model.recipe == hsi.Recipe.load("objects.toml").replace(classifier="lda", scaling=None)
    assert model.legend.names == ("host", "dodder")
    assert run("classify", "model.hsi", "objects.csv", "-o", "out") == 0
    assert set(pd.read_csv("out/objects.verdicts.csv")["verdict"]) == {"host", "dodder"}


def test_one_worksheet_of_several(capsys):
    frame = pd.read_csv("trays/spectra.csv", comment="#")
    with pd.ExcelWriter("months.xlsx") as book:
        frame[:3].to_excel(book, sheet_name="May", index=False)
        frame[:5].to_excel(book, sheet_name="June", index=False)
    assert run("convert", "months.xlsx", "june.csv") == 1
    assert "--worksheet" in capsys.readouterr().err
    assert run("convert", "months.xlsx", "june.csv", "--worksheet", "june") == 0
    assert len(hsi.open_table("june.csv")) == 5


def test_info_and_convert(capsys):
    assert run("convert", "trays/tray_01.hdr", "raw.tif") == 0
    assert run("convert", "trays/tray_01.hdr", "reflectance.nc", "--calibrate") == 0
    assert run("convert", "trays/tray_01.hdr", "ndvi.tif", "--index", "NDVI") == 0
    assert run("convert", "trays/tray_01_labels.tif", "labels.png") == 0
    assert run("convert", "trays/spectra.csv", "spectra.xlsx") == 0
    cube = hsi.open_scan("trays/tray_01.hdr")
    np.testing.assert_array_equal(hsi.open_cube("raw.tif"), hsi.open_cube("trays/tray_01.hdr"))
    np.testing.assert_array_equal(hsi.open_cube("reflectance.nc"), cube)
    np.testing.assert_array_equal(hsi.open_map("ndvi.tif"), cube.hsi.index("NDVI"))
    capsys.readouterr()
    assert run("info", "trays/tray_01.hdr", "labels.png", "spectra.xlsx", "cuscuta") == 0
    said = capsys.readouterr().out
    assert all(
        fact in said for fact in ("93 bands", "WHITEREF_tray_01", "1 host", "tray", "savgol")
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("info", "nothing.hdr"), "no file"),
        (("train", "trays", "-r", "cuscata"), "Did you mean 'cuscuta'"),
        (("train", "trays/spectra.csv", "--label", "kind"), "'kind'"),
        (("train", "trays/spectra.csv", *QUICK, "-o", "trays/spectra.csv"), "replace the input"),
        (("classify", "trays/spectra.csv", "trays", "-o", "maps"), "not a model file"),
        (("convert", "trays/tray_01.hdr", "trays/tray_01.hdr"), "replace the input"),
        (("extract", "trays", "-o", "table.doc"), ".csv"),
        (("convert", "trays/spectra.csv", "ndvi.csv", "--index", "NDVI"), "are for cubes"),
    ],
)
def test_an_error_is_one_line_and_a_failing_status(arguments, words, capsys):
    assert run(*arguments) == 1
    said = capsys.readouterr().err
    assert said.startswith("Error: ")
    assert said.count("\n") == 1
    assert words in said


def test_a_failed_cube_fails_the_run_and_stops_no_other(capsys):
    run("train", "trays", *QUICK)
    Path("trays/tray_03.raw").write_bytes(b"cut")
    assert run("classify", "model.hsi", "trays", "-o", "maps") == 1
    assert "Error: tray_03: " in capsys.readouterr().err
    assert len(list(Path("maps").glob("*.tif"))) == 3


@pytest.mark.parametrize("command", ["train", "select-bands"])
def test_the_lab_sheet_is_never_replaced(command, capsys):
    rows = "".join(f"tray_0{number},{number % 2}\n" for number in range(1, 5))
    Path("lab.csv").write_text(f"cube,bench\n{rows}")
    assert run(command, "trays", *QUICK, "--sheet", "lab.csv", "-o", "lab.csv") == 1
    assert "would replace the input" in capsys.readouterr().err


def test_a_tilde_that_the_shell_left_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "trays"))
    assert run("extract", "trays", "--white=~/WHITEREF_tray_01.hdr", "--out=~/pixels.csv") == 0
    assert run("train", "trays/pixels.csv", "--classifier", "lda", "--out=~/model.hsi") == 0
    assert Path("trays/model.hsi").exists()
    assert not Path("~").exists()


def test_a_console_that_lacks_a_character_stops_nothing():
    hsi.save_cube(hsi.open_map("trays/tray_01_labels.tif"), "葉.tif")
    command = [sys.executable, "-m", "napari_hsi_cli", "info", "葉.tif"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"48 rows" in said


def test_help_shows_an_example_and_loads_no_library(capsys):
    for command in make_app().registered_commands:
        assert run(command.name, "--help") == 0
        usage, text = capsys.readouterr().out.split("\n", 1)
        assert f"napari-hsi {command.name}" in text
        assert not re.search(r"<(str|int|float|path|list)|\.{4}|None", usage + text)
    assert "numpy" not in loaded_by("from napari_hsi_cli.main import make_app; make_app()")


def test_info_loads_no_library_that_it_does_not_use():
    script = """
from contextlib import suppress
from napari_hsi_cli.main import main
with suppress(SystemExit):
    main(["info", "trays/tray_01.hdr"])
import scipy  # which stays within reach
"""
    loaded = loaded_by(script)
    assert "References:" in loaded
    assert not loaded & {"pint", "scipy.sparse", "scipy.fft", "sklearn", "matplotlib", "rich"}
