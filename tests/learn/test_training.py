import numpy as np
import pytest
from support.data import leaf_spectra, leaf_table, table_of

import napari_hsi as hsi

LDA = hsi.Recipe(classifier="lda")


def test_probabilities_are_calibrated_on_held_out_groups():
    model = hsi.train(
        hsi.Recipe(classifier={"name": "lda", "shrinkage": 1e-4}), leaf_table(300, effect=0.006)
    )
    new = leaf_table(3000, effect=0.006, seed=1)
    accuracy = (model.predict(new) == new.label).mean().item()
    assert 0.4 < accuracy < 0.9
    assert model.probabilities(new).max("class").mean().item() == pytest.approx(accuracy, abs=0.12)


def test_a_miss_rate_sets_the_threshold_of_maps_and_scores():
    table, new = leaf_table(1200, 2, effect=0.005), leaf_table(4000, 2, effect=0.005, seed=1)
    wary = LDA.replace(decision={"positive": "2", "miss_rate": 0.02})
    plain, model = hsi.train(LDA, table), hsi.train(wary, table)
    sick = new[new.label == 2]
    assert (model.predict(sick) != 2).mean() < 0.035 < 0.07 < (plain.predict(sick) != 2).mean()
    np.testing.assert_array_equal(
        model.predict(new) == 2, model.probabilities(new)[:, 1] >= model.rule.threshold
    )
    assert hsi.evaluate(wary, table).scores["miss_rate"] < 0.035


def test_two_samples_a_class_still_give_probabilities():
    model = hsi.train(LDA, leaf_table(24, classes=8, groups=3, effect=0.02))
    assert (
        model.probabilities(leaf_table(80, classes=8, effect=0.02, seed=1)).max("class").mean()
        > 0.5
    )


def test_a_miss_rate_is_set_on_every_positive_of_a_large_table():
    labels = np.where(np.arange(15_000) % 75, 1, 2)
    table = table_of(
        leaf_spectra(labels, effect=0.01), label=labels, group=np.arange(15_000) // 1500
    )
    recipe = LDA.replace(decision={"positive": 2, "miss_rate": 0.02})
    assert hsi.train(recipe, table).notes[-1].count("on 200 held-out positives") == 1
    assert (
        "miss rate of 4.8% at best" in hsi.train(recipe, table[:1500].drop_vars("group")).notes[-1]
    )


def test_a_classifier_stands_for_a_recipe_as_in_compare():
    table = leaf_table()
    assert hsi.train("LDA", table).recipe == hsi.train({"name": "lda"}, table).recipe == LDA
    assert (
        hsi.evaluate("lda", table).recipe == hsi.compare(["lda"], table).evaluations["lda"].recipe
    )
