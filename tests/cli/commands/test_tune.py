import pandas as pd
import pytest
from support.command import run
from support.scoring import LDA, TABLE, library_score

pytestmark = pytest.mark.usefixtures("beside_the_sample_table")


def test_tune_writes_a_recipe_with_the_best_trial(capsys):
    search = "--method", "grid", "--space", "shrinkage=0.001,0.9", "--trials-out", "trials.csv"
    assert run("tune", *TABLE, *LDA, *search) == 0
    assert "Honest score" in capsys.readouterr().out
    assert pd.read_csv("trials.csv")["f1_macro"].max() == pytest.approx(library_score("tuned.toml"))
    assert run("tune", *TABLE, *LDA, "--split", "60/20/20", "--trials", 3) == 0
    assert "the validation part" in capsys.readouterr().out
