import re

import numpy as np
import pytest
from support.data import WAVELENGTHS, leaf_scene, leaf_spectra, leaf_table, table_of
from support.progress import cancel_at

import napari_hsi as hsi
from napari_hsi.core.errors import CancelledError
from napari_hsi.core.progress import silent
from napari_hsi.learn.auto import search
from napari_hsi.learn.auto.candidates import Candidates, with_each
from napari_hsi.learn.auto.folds import search_split
from napari_hsi.learn.auto.leaderboard import Leaderboard
from napari_hsi.learn.auto.search import choose_recipe
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import fit_model
from napari_hsi.predict.on_tables import on_table
from napari_hsi.predict.scorer import Scorer
from napari_hsi.recipes.classifier import Auto
from napari_hsi.spectra.steps import Absorbance, Snv


@pytest.fixture(autouse=True)
def no_network(monkeypatch, request):
    """The Cuscuta network is most of the search's time on tables this small."""
    if "real_data" not in request.fixturenames and "papers" not in request.node.name:
        monkeypatch.setattr("napari_hsi.learn.auto.candidates.PAPERS", ("asparagus", "stem-rust"))


def hard_table(n=60, **options):
    return leaf_table(n, groups=3, effect=0.01, **options)


def measured_table(n=60):
    random = np.random.default_rng(0)
    value = random.uniform(0, 1, n)
    dip = np.exp(-(((WAVELENGTHS - 900) / 30) ** 2))
    spectra = leaf_spectra(np.zeros(n, int), noise=0.001) * np.exp(-0.4 * value[:, None] * dip)
    return table_of(spectra, label=10 + 5 * value, group=np.arange(n) % 3)


def rings(n):
    random = np.random.default_rng(0)
    points = random.normal(size=(n, 2))
    labels = 1 + (np.hypot(*points.T) > 1.2)
    spectra = 10 + points @ random.normal(size=(2, 4)) + random.normal(0, 0.01, (n, 4))
    return table_of(spectra, label=labels, group=np.arange(n) % 3)


@pytest.mark.parametrize("regression", [False, True])
def test_what_is_scored_is_what_the_recipe_fits(regression):
    samples = Dataset.of(measured_table() if regression else hard_table(), regression=regression)
    candidates = Candidates(hsi.Recipe(classifier=Auto(regression)), samples)
    board = Leaderboard(samples, search_split(samples, 3, 0), silent)
    preparation = candidates.preparations()[4]
    recipes = with_each(preparation, candidates.linear() + candidates.kernels())
    recipes += candidates.unscaled(preparation) + candidates.challengers(preparation)
    fold, results = board.loop.split.folds[0], board.run(recipes)
    assert len(results) == len(recipes)
    for trial in results:
        model = fit_model(trial.recipe, samples[fold.train])
        expected = on_table(model, Scorer.scores, samples.table, rows=samples.rows[fold.test])
        found = trial.answers.scores[board.loop.fold == 0]
        if not regression:
            found, expected = (s - s.max(axis=1, keepdims=True) for s in (found, expected))
        tolerance = 2e-3 * np.abs(expected).max()
        np.testing.assert_allclose(found, expected, atol=tolerance)


def test_shuffled_labels_score_at_chance():
    table = leaf_table(150, groups=3)
    shuffles = [np.random.default_rng(seed).permutation(table.label.values) for seed in range(3)]
    results = [hsi.evaluate("auto", table.assign_coords(label=("sample", s))) for s in shuffles]
    accuracy = np.mean([result.scores["accuracy"] for result in results])
    assert accuracy < 1 / 3 + 2.5 * np.sqrt(2 / 9 / 450)


def test_the_choice_is_seeded_explained_and_saved(tmp_path):
    table = hard_table()
    model, again = hsi.train(table), hsi.train(table)
    assert model.recipe.classifier.name == "committee"
    assert "averaged the best of" in model.notes[-1]
    assert (
        model.save(tmp_path / "a.hsi").read_bytes() == again.save(tmp_path / "b.hsi").read_bytes()
    )
    assert hsi.Recipe.from_toml(model.recipe.to_toml()) == model.recipe
    for other in (hsi.load_model(tmp_path / "a.hsi"), hsi.train(model.recipe, table)):
        np.testing.assert_allclose(
            other.probabilities(table), model.probabilities(table), atol=1e-5
        )


def test_the_papers_recipes_are_candidates():
    candidates = Candidates(hsi.Recipe(), Dataset.of(hard_table()))
    found = {
        (one.steps, one.scaling, one.features, one.classifier)
        for one in candidates.challengers(candidates.preparations()[0])
    }
    for paper in map(hsi.Recipe.load, ("cuscuta", "stem-rust", "asparagus")):
        steps = tuple(dict.fromkeys(paper.steps))
        assert (steps, paper.scaling, paper.features, paper.classifier) in found


@pytest.mark.parametrize(
    "slots",
    [
        {"pixel_steps": ["absorbance"], "mask": "k-means", "context": {"sigma": 2}, "seed": 3},
        {"spectrum_steps": ["msc"], "unit": "object", "decision": {"leave_unfamiliar": True}},
        {"bands": {"wavelengths": [460, 500, 540, 800]}, "scaling": "min-max"},
        {"spectrum_steps": ["snv"], "features": "differences"},
    ],
)
def test_filled_slots_are_kept(slots):
    recipe = hsi.Recipe(**slots)
    table = hard_table() + 0.05
    chosen, _ = choose_recipe(recipe, Dataset.of(table), committee=True)
    assert not isinstance(chosen.classifier, Auto)
    assert chosen.steps == recipe.steps
    assert all(getattr(chosen, slot) == getattr(recipe, slot) for slot in slots)


def test_steps_that_a_table_has_been_through_are_not_repeated():
    raw = hard_table() + 0.05
    table = raw.hsi.snv()
    for preparation in Candidates(hsi.Recipe(), Dataset.of(table)).preparations():
        assert not {Snv(), Absorbance()} & set(preparation.steps)
    model = hsi.train(table)
    np.testing.assert_allclose(model.probabilities(raw), model.probabilities(table), atol=1e-3)


def awkward_tables():
    table, labels = leaf_table(48, groups=3), np.arange(48) % 3 + 1
    bad = np.isin(np.arange(61), [0, 20, 21, 40])
    fine = np.linspace(400, 1000, 2000)
    rare = np.r_[np.ones(94, int), 2, 2, 2, 3, 3, 3]
    return {
        "no wavelengths": table.drop_vars("wavelength"),
        "bad bands": table.where(~bad[None]).assign_coords(good_band=("wavelength", ~bad)),
        "3 bands": table[:, [6, 10, 14]],
        "1 band": table[labels < 3][:, [6]],
        "2000 bands": table_of(
            np.array([np.interp(fine, WAVELENGTHS, row) for row in table.values]), label=labels
        ),
        "values at and below 0": (table - 0.04).round(2),
        "10 rows": table[:10].drop_vars("group"),
        "a row for each class": table[:3],
        "one group": table.assign_coords(group=table.group * 0),
        "a group for each class": table.assign_coords(group=table.label),
        "missing groups": table.assign_coords(group=table.group.where(table.group > 0)),
        "rare classes": table_of(leaf_spectra(rare), label=rare),
    }


@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables(name):
    table = awkward_tables()[name]
    model = hsi.train(table)
    assert (model.predict(table) == table.label).mean() > 0.97


def test_easy_pixels_get_a_linear_model_that_maps_a_scene():
    model = hsi.train(hsi.extract(*leaf_scene()))
    cube, labels = leaf_scene(seed=1)
    assert model.recipe.classifier.name == "lda"
    assert (model.predict(cube).values == labels)[labels > 0].all()


def test_a_large_table_gets_a_final_round_and_a_curved_boundary(monkeypatch):
    monkeypatch.setattr(search, "SEARCH_SAMPLES", 150)
    monkeypatch.setattr(search, "FINAL_SAMPLES", 500)
    table = rings(1000)
    recipe, note = choose_recipe(hsi.Recipe(), Dataset.of(table[:700]))
    assert int(re.search(r"on (\d+) samples", note)[1]) > 400
    model = hsi.train(recipe, table[:700])
    assert (model.predict(table[700:]) == table.label[700:]).mean() > 0.95


def test_regression():
    assert hsi.evaluate("auto-regression", measured_table()).scores["r2"] > 0.99


@pytest.mark.parametrize("stage", range(3))
def test_it_can_be_cancelled_at_any_stage(stage):
    with pytest.raises(CancelledError):
        choose_recipe(hsi.Recipe(), Dataset.of(hard_table(30)), cancel_at(stage))


def test_myrtle_rust(myrtle_rust):
    assert hsi.evaluate("auto", myrtle_rust).scores["f1_macro"] >= 0.97


def test_grapes(grape_berries):
    assert hsi.evaluate("auto", grape_berries).scores["f1_macro"] >= 0.95
