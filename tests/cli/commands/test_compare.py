import pandas as pd
import pytest
from support.command import run
from support.scoring import TABLE, library_score

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("beside_the_sample_table")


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
