import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.command import run
from support.planted import planted_table

import napari_hsi as hsi
from napari_hsi_cli import main

TABLE = "table.csv", "--label", "label", "--group", "group", "--classifier"
DEFAULTS = {
    "spectra.csv": lambda n: ("extract", f"day{n}", "--recipe", "cuscuta"),
    "spectra.csv.json": lambda n: ("extract", f"day{n}", "--recipe", "cuscuta"),
    "model.hsi": lambda n: ("train", *TABLE, ["lda", "logistic"][n]),
    "tuned.toml": lambda n: (
        *("tune", *TABLE, "logistic", "--method", "grid", "--no-outer"),
        *("--space", f"C={n + 1},{n + 3}"),
    ),
    "figures/confusion-counts.svg": lambda n: (
        *("evaluate", *TABLE, ["lda", "tree"][n], "--figures", "figures"),
    ),
    "tiles/tray_01_tray1.tif": lambda n: (
        *("tiles", "day0/tray_01.hdr", "--no-trays", "--out", "tiles", *["--raw"][:n]),
    ),
    "masks/tray_01_mask_01_k-means.tif": lambda n: (
        *("masks", "day0/tray_01.hdr", "--mask", "k-means", "--out", "masks", *["--raw"][:n]),
    ),
    "out/table.verdicts.csv": lambda n: ("classify", "m.hsi", "table.csv", "--out", "out"),
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in (0, 1):
        hsi.samples.simulate_trays(f"day{day}", 2, height=30, width=36, bands=40, seed=day)
    hsi.save_table(table := planted_table(90), "table.csv")
    hsi.train(hsi.Recipe().replace(classifier="lda"), table).save("m.hsi")


@pytest.mark.parametrize("name", DEFAULTS)
def test_a_name_that_we_chose_replaces_our_file_but_not_the_users(name, capsys):
    assert [run(*DEFAULTS[name](n)) for n in (0, 1)] == [0, 0]
    assert Path(name).exists()
    Path(name).write_text("mine")
    assert run(*DEFAULTS[name](0)) == 1
    assert "would replace" in capsys.readouterr().err
    assert Path(name).read_text() == "mine"


def test_a_name_that_the_user_gives_is_replaced():
    Path("spectra.csv").write_text("mine")
    assert run("extract", "day0", "--recipe", "cuscuta", "--out", "spectra.csv") == 0
    assert run("extract", "day1", "--recipe", "cuscuta") == 0
    assert pd.read_csv("spectra.csv", comment="#")["file"].str.contains("day1").all()


def test_inputs_of_one_name_do_not_replace_each_others_results(capsys):
    for day in ("day0", "day1", "day0"):
        table = shutil.copy("table.csv", day)
        assert run("classify", "m.hsi", table, "--out", "out") == 0
    assert len(list(Path("out").rglob("*.verdicts.csv"))) == 2
    cuts = [run("tiles", f"day{n}/tray_01.hdr", "--no-trays", "--out", "tiles") for n in (0, 1)]
    assert cuts == [0, 1]
    assert "for this scan" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_unicode_stops_no_command():
    for file in list(Path("day0").glob("*tray_01*")):
        file.rename(os.fsdecode(os.fsencode(file).replace(b"tray_01", b"bl\xe9")))
    cubes = "day0", "--recipe", "cuscuta"
    for suffix in ("csv", "xlsx"):
        assert run("extract", *cubes, "--out", f"rows.{suffix}") == 0
        assert set(hsi.open_table(f"rows.{suffix}")["cube"].values) == {"bl%E9", "tray_02"}
    assert run("train", *cubes, "--classifier", "lda") == 0
    files = "--report", "r.html", "--figures", "figures", "--predictions", "p.csv"
    assert run("evaluate", *cubes, "--classifier", "lda", *files) == 0


def test_on_windows_wildcards_are_expanded_and_brackets_are_not(monkeypatch):
    for name in ("plot1.csv", "plot2.csv", "plot[12].csv"):
        Path(name).touch()
    words = ["plot[12].csv", "plot?.csv", "plot[12].*", "R800*2", "--out"]
    expected = ["plot[12].csv", "plot1.csv", "plot2.csv", "plot[12].csv", "R800*2", "--out"]
    assert main.expand_wildcards(words) == expected
    given = {}
    monkeypatch.setattr(main, "make_app", lambda: lambda *_, **options: given.update(options))
    main.main([])
    assert given["windows_expand_args"] is False
