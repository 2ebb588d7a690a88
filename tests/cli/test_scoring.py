"""The commands evaluate, compare and tune. The data are simulated."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.command import run

import napari_hsi as hsi

SAMPLES = Path(__file__).parents[2] / "sample_data"
LDA = ("--classifier", "lda")
TABLE = ("spectra.csv", "--group", "tray")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(SAMPLES / "spectra.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


def library_score(recipe):
    table = hsi.open_table("spectra.csv", group="tray")
    return hsi.evaluate(recipe, table).scores["f1_macro"]


def test_evaluate_gives_the_librarys_score_and_the_leak(capsys):
    assert run("evaluate", *TABLE, *LDA, "--positive", "host", "--predictions", "p.csv") == 0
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
    first, second = SAMPLES / "tray_01.hdr", SAMPLES / "tray_02.hdr"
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
    assert run("evaluate", SAMPLES / "tray_0[12].hdr", "-r", "context.toml", "--no-leak") == 0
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


def test_compare_writes_the_scores_and_the_best_recipe():
    recipes = "-r", "asparagus", "-r", "cuscuta", "--classifier", "lda,pls-da"
    assert run("compare", *TABLE, *recipes, "--out", "scores.csv", "--best", "best.toml") == 0
    scores = pd.read_csv("scores.csv", index_col="candidate")["f1_macro"]
    assert list(scores.index[1:]) == [
        "asparagus / pls-da",
        "cuscuta / lda",
        "cuscuta / pls-da",
        "(majority class)",
    ]
    assert scores.max() == pytest.approx(library_score("best.toml"))


def test_compare_ablates_every_stage_from_cubes():
    hsi.samples.simulate_seedlings("seedlings", sets=2, days=(8,), count=2, height=16, width=16)
    fields = "--pattern", "{}_{set}_{day}_{label}_{}", "--group", "set"
    assert run("compare", "seedlings", *fields, "-r", "stem-rust", "--ablation", "-o", "s.csv") == 0
    scores = pd.read_csv("s.csv", index_col="candidate")
    assert list(scores.index[2:5]) == [
        "with pixel snv",
        "with spectrum snv",
        "with channel scaling",
    ]
    assert scores["problem"].isna().all()


def test_tune_writes_a_recipe_with_the_best_trial(capsys):
    search = "--method", "grid", "--space", "shrinkage=0.001,0.9", "--trials-out", "trials.csv"
    assert run("tune", *TABLE, *LDA, *search) == 0
    assert "Honest score" in capsys.readouterr().out
    assert pd.read_csv("trials.csv")["f1_macro"].max() == pytest.approx(library_score("tuned.toml"))
    assert run("tune", *TABLE, *LDA, "--split", "60/20/20", "--trials", 3) == 0
    assert "the validation part" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("evaluate", *LDA, "--predictions", "spectra.csv"), "would replace the input"),
        (("compare", *LDA, "--out", "spectra.csv"), "would replace the input"),
        (("compare", *LDA, "--best", "spectra.csv"), "would replace the input"),
        (("tune", *LDA, "--out", "spectra.csv"), "would replace the input"),
        (("evaluate", *LDA, "--report", "report.pdf"), "ends in .html"),
        (("evaluate", *LDA, "--predictions", "p.json"), "Cannot save a table"),
        (("evaluate", *LDA, "--positive", "hots"), "Did you mean 'host'"),
        (("evaluate", *LDA, "--external", "spectra.csv"), "identical to training"),
        (("evaluate", "--pairwise", "tray", "--transfer", "tray"), "one at a time"),
        (("evaluate", *LDA, "--model", "model.hsi"), "its own recipe"),
        (("evaluate", "--external", "a.hdr", "--labels", "b.tif"), "external cubes too"),
        (("compare", "--ablation"), "no steps or scaling"),
        (("compare", *LDA, "--share", 10), "at most 1"),
        (("tune",), "name a classifier"),
        (("tune", *LDA, "--split", "80/20"), "three shares"),
    ],
)
def test_mistakes_get_one_line_and_change_nothing(arguments, message, capsys):
    assert run(*arguments, *TABLE) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert Path("spectra.csv").read_bytes() == (SAMPLES / "spectra.csv").read_bytes()
