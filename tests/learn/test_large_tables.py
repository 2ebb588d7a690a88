"""The shortcuts for large tables keep the score, say so, and can be turned off."""

import numpy as np
import pytest
from sklearn.svm import SVC

import napari_hsi as hsi
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fit import large_svm, network, trees


def rings(count, seed=0, bands=6):
    """Three noisy shells round one point, the outermost rare."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, bands))
    radii = np.linalg.norm(rows[:, :3] + 0.7, axis=1) + random.normal(0, 0.15, count)
    labels = np.array(["inner", "middle", "outer"])[np.digitize(radii, [1.8, 3.3])]
    table = hsi.as_table(rows.astype("f4"), wavelengths=np.arange(bands) + 500)
    return table.assign_coords(label=("sample", labels))


def train(classifier, table, **slots):
    recipe = hsi.Recipe(classifier=classifier, decision={"calibrate": False}, **slots)
    return hsi.train(recipe, table)


def accuracy(model, table):
    return float((model.predict(table) == table.label).mean())


@pytest.mark.parametrize(
    "settings",
    [{}, {"C": 100, "gamma": 0.05}, {"kernel": "linear"}, {"class_weight": "balanced"}],
    ids=str,
)
def test_a_large_svm_answers_as_scikit_learns(settings, monkeypatch, tmp_path):
    monkeypatch.setattr(large_svm, "FEWEST_IN_PAIR", 1000)
    monkeypatch.setattr(large_svm, "CENTRES", 400)
    table, new = rings(2500), rings(2000, seed=1)
    train({"name": "svm", **settings}, table).save(tmp_path / "svm.hsimodel")
    model = hsi.load_model(tmp_path / "svm.hsimodel")
    assert "approximately" in model.notes[-1]
    theirs = SVC(**settings).fit(table, table.label).predict(new)
    assert (model.predict(new) == theirs).mean() > 0.985


@pytest.mark.parametrize(("gamma", "all_samples"), [(5.0, False), ("scale", True)])
def test_an_svm_is_exact_if_its_kernel_is_narrow_or_on_request(gamma, all_samples, monkeypatch):
    monkeypatch.setattr(large_svm, "FEWEST_IN_PAIR", 500)
    monkeypatch.setattr(large_svm, "CENTRES", 200)
    table, new = rings(1000), rings(300, seed=1)
    model = train({"name": "svm", "gamma": gamma}, table, all_samples=all_samples)
    assert not model.notes
    assert (model.predict(new) == SVC(gamma=gamma).fit(table, table.label).predict(new)).all()


def test_a_kernel_model_takes_enough_samples_and_says_how_many():
    table, new = rings(50_000), rings(10_000, seed=1)
    kernel = {"name": "metric-kernel", "n_components": 100}
    quick, whole = train(kernel, table), train(kernel, table, all_samples=True)
    assert "of the 50,000 samples" in quick.notes[-1]
    assert not whole.notes
    assert accuracy(quick, new) == pytest.approx(accuracy(whole, new), abs=0.003)


def test_the_kept_samples_stand_for_all():
    samples = Dataset.of(rings(20_000))
    kept = samples.capped(1000, seed=0)
    assert 950 < len(kept) <= 1003
    np.testing.assert_allclose(
        np.bincount(kept.targets, kept.weights), np.bincount(samples.targets)
    )
    assert np.mean(kept.targets == 2) > 1.3 * np.mean(samples.targets == 2)


@pytest.mark.parametrize(
    "classifier",
    [
        {"name": "lightgbm", "n_estimators": 40},
        {"name": "neural-network", "hidden_layer_sizes": [32]},
    ],
    ids=["lightgbm", "network"],
)
def test_trees_and_networks_keep_their_scores(classifier, monkeypatch):
    monkeypatch.setattr(trees, "MANY_SAMPLES", 1000)
    monkeypatch.setattr(trees, "FEATURES_PER_TREE", 6)
    monkeypatch.setattr(network, "MANY_BATCHES", 10)
    table, new = (rings(count, seed, 3)[:, [0, 1, 2] * 4] for count, seed in ((6000, 0), (5000, 1)))
    table, new = (hsi.as_table(t.values).assign_coords(label=t.label) for t in (table, new))
    quick, plain = train(classifier, table), train(classifier, table, all_samples=True)
    assert "To save time" in quick.notes[-1]
    assert not plain.notes
    assert accuracy(quick, new) > accuracy(plain, new) - 0.01


@pytest.mark.parametrize("all_samples", [False, True])
def test_a_score_says_when_its_folds_were_fitted_to_fewer_samples(all_samples):
    random = np.random.default_rng(0)
    table = hsi.as_table(random.normal(size=(30_000, 6)))
    table = table.assign_coords(label=("sample", np.where(table[:, 0] > 0, "a", "b")))
    classifier = {"name": "metric-kernel", "n_components": 20}
    notes = hsi.evaluate(hsi.Recipe(classifier=classifier, all_samples=all_samples), table).notes
    assert any("--all-samples" in note for note in notes) != all_samples
