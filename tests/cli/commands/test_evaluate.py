from pathlib import Path

import pandas as pd
import pytest
from support.command import run
from support.paths import SAMPLE_DATA
from support.scoring import LDA, TABLE, library_score

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("beside_the_sample_table")


def test_evaluate_gives_the_librarys_score_and_the_leak(capsys):
    assert (
        run("evaluate", *TABLE, *LDA, "--positive", "host", "--leak", "--predictions", "p.csv") == 0
    )
    printed = capsys.readouterr().out
    assert f"f1_macro {library_score(hsi.Recipe(classifier='lda')):.3f}" in printed
    assert "A shuffled split would have claimed" in printed
    assert "miss_rate" in printed
    rows = pd.read_csv("p.csv").sort_values("row")
    assert list(rows["row"]) == list(range(1, 161))
    assert list(rows["true"]) == list(pd.read_csv("spectra.csv")["label"])
    assert run("evaluate", *TABLE, *LDA, "--no-leak", "--folds", 2) == 0
    printed = capsys.readouterr().out
    assert "2 folds" in printed
    assert "shuffled" not in printed


def test_an_external_set_and_a_saved_model_agree(capsys):
    first, second = SAMPLE_DATA / "tray_01.hdr", SAMPLE_DATA / "tray_02.hdr"
    assert run("train", first, *LDA) == 0
    capsys.readouterr()
    assert run("evaluate", second, "--model", "model.hsi") == 0
    of_model = capsys.readouterr().out
    assert run("evaluate", first, *LDA, "--external", second, "--report", "r.html") == 0
    assert capsys.readouterr().out.startswith(of_model)
    assert "scored once" in Path("r.html").read_text("utf-8")
    assert run("evaluate", first, "--model", "model.hsi") == 1


def test_context_is_scored_on_the_cubes(capsys):
    hsi.Recipe(classifier="lda", context={}).save("context.toml")
    assert run("evaluate", SAMPLE_DATA / "tray_0[12].hdr", "-r", "context.toml", "--no-leak") == 0
    assert run("evaluate", *TABLE, "-r", "context.toml") == 1
    assert "whole scenes" in capsys.readouterr().err


def test_pairwise_and_transfer(capsys):
    assert run("evaluate", "spectra.csv", *LDA, "--pairwise", "tray") == 0
    assert "tray_04 > tray_03" in capsys.readouterr().out
    files = "--predictions", "p.csv", "--figures", "figures", "--report", "r.html"
    assert run("evaluate", *TABLE, *LDA, "--transfer", "tray", *files) == 0
    assert "the diagonal may be high" in capsys.readouterr().err
    assert pd.read_csv("p.csv").groupby("trained_on").size().tolist() == [160] * 4
    assert "tray_04" in Path("r.html").read_text("utf-8")
    assert list(Path("figures").glob("*.svg"))
