import sys

import numpy as np
import pytest
from scipy.stats import binomtest
from support.data import leaf_spectra, leaf_table, table_of
from support.paths import ROOT

import napari_hsi as hsi
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.permutation import with_shuffled_labels
from napari_hsi.learn.groups import find_groups

sys.path.insert(0, str(ROOT / "benchmarks"))
from interval_coverage import coverage


@pytest.mark.parametrize("design", ["both classes", "one class each", "values"])
@pytest.mark.parametrize("likeness", [0.05, 0.95])
def test_intervals_hold_the_true_score_with_five_groups(design, likeness):
    assert min(coverage(5, 20, likeness, design, runs=60).values()) >= 0.88


def test_twelve_right_answers_are_not_certainty():
    labels = np.arange(12) % 2 + 1
    result = hsi.evaluate("lda", table_of(leaf_spectra(labels, effect=0.3), label=labels))
    low, high = result.interval("accuracy")
    assert (result.scores["accuracy"], high) == (1, 1)
    assert 0.6 < low <= binomtest(12, 12).proportion_ci().low
    assert f"(95% interval {result.interval()[0]:.2f} to 1.00)" in result.summary()


def test_independent_samples_get_about_the_binomial_interval():
    result = hsi.evaluate("lda", leaf_table(600, effect=0.005).drop_vars("group"))
    exact = binomtest(round(600 * result.scores["accuracy"]), 600).proportion_ci()
    assert result.interval("accuracy") == pytest.approx(exact, abs=0.012)
    assert result.interval("accuracy", level=0.5)[0] > exact.low + 0.01


@pytest.mark.parametrize("effect", [0.01, 0.3])
def test_repeating_the_rows_of_a_plant_adds_no_certainty(effect):
    labels = np.arange(16) % 2 + 1
    plants = table_of(leaf_spectra(labels, effect=effect), label=labels, group=np.arange(16))
    model = hsi.train(
        "lda",
        table_of(
            leaf_spectra(np.arange(200) % 2 + 1, effect=effect)[::-1] + 1e-4,
            label=2 - np.arange(200) % 2,
        ),
    )
    once, often = (
        hsi.evaluate_model(model, plants[np.arange(16).repeat(n)]).interval("accuracy")
        for n in (1, 50)
    )
    assert often == pytest.approx(once, abs=0.03)


def test_a_comparison_names_a_winner_only_where_there_is_one():
    blind = hsi.Recipe(classifier="lda", bands={"wavelengths": [1000]})
    recipes = {"lda": "lda", "twin": {"name": "lda", "shrinkage": 0.5}, "blind": blind}
    result = hsi.compare(recipes, leaf_table(240, effect=0.02))
    assert result.differences["tied"].tolist() == [True, True, False]
    assert result.differences.loc["blind", "high"] < 0
    assert "cannot be told apart" in result.summary()
    assert (
        hsi.compare({"lda": "lda", "blind": blind}, leaf_table())
        .summary()
        .startswith("Best of 2: lda.")
    )


def test_a_permutation_test_is_not_fooled_by_groups():
    random, groups = np.random.default_rng(0), np.arange(200) // 10
    spectra = random.normal(size=(20, 8))[groups] + 0.1 * random.normal(size=(200, 8))
    table = table_of(spectra, label=groups % 2, group=groups)
    assert hsi.evaluate("lda", table, permutations=19).p_value > 0.1
    table[:, 0] += 9 * table.label
    found = hsi.evaluate("lda", table, permutations=19)
    assert found.p_value == 0.05
    assert "19 shuffles of the labels, p = 0.05" in found.summary()


def test_labels_are_shuffled_between_pure_groups_and_within_mixed_ones():
    groups = np.arange(120) // 10
    for labels in (groups % 3, np.arange(120) % 3):
        samples = Dataset.of(table_of(leaf_spectra(labels), label=labels, group=groups))
        new = with_shuffled_labels(samples, find_groups(samples), np.random.default_rng(0)).targets
        assert (new != labels).any()
        assert sorted(np.sort(new.reshape(12, 10)).tolist()) == sorted(
            np.sort(labels.reshape(12, 10)).tolist()
        )


def test_the_earliest_day_on_which_disease_shows():
    labels, days = np.arange(480) % 2, np.array([2, 4, 10, 12])[np.arange(480) // 2 % 4]
    spectra = leaf_spectra(1 + labels * (days >= 10), effect=0.1)
    table = table_of(spectra, label=labels, day=[f"d{d}" for d in days], group=np.arange(480) // 40)
    result = hsi.evaluate("lda", table, by="day")
    by_day = result.scores_by("day")
    assert by_day.index.tolist() == ["d2", "d4", "d10", "d12"]
    assert by_day["above_chance"].tolist() == [False, False, True, True]
    assert "from day d10 on" in result.summary()
    assert by_day["samples"].tolist() == [120] * 4
