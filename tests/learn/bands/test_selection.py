import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from support.data import leaf_scene, leaf_table
from support.planted import PLANTED_NM, planted_table, planted_values
from support.progress import cancel_at

import napari_hsi as hsi
from napari_hsi.core.progress import silent
from napari_hsi.learn.bands.searches import run_search
from napari_hsi.learn.bands.settings import BandSearch
from napari_hsi.learn.bands.subsets import SubsetScores
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.groups import find_groups
from napari_hsi.learn.validation import Validation

LDA = hsi.Recipe(classifier="lda")
SMOOTHED = LDA.replace(pixel_steps=[{"name": "savgol", "window": 5, "order": 2}, "snv"])


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "genetic"},
        {"method": "elbow"},
        {"method": "elbow", "order": "forward"},
        {"method": "elbow", "order": "lime"},
        {"method": "elbow", "order": "permutation"},
        {"method": "lobo-rfe", "count": 3},
        {"count": 3, "screen": False, "generations": 1, "population": 4},
    ],
    ids=str,
)
def test_exactly_the_planted_bands_are_found(settings):
    table = planted_table(180)
    found = hsi.select_bands(LDA, table, **settings)
    assert found.wavelengths.tolist() == PLANTED_NM
    assert hsi.train(found.recipe, table).needed_wavelengths.tolist() == PLANTED_NM
    assert sorted(found.importances.nlargest(3).index) == PLANTED_NM
    assert found.curve["bands"].iloc[-1] == 40
    assert found.optimistic
    assert "optimistic" in found.summary()
    assert "Held-out" not in found.summary()


@pytest.mark.parametrize("method", ["genetic", "elbow", "lobo-rfe"])
def test_bands_for_a_measured_value(method):
    found = hsi.select_bands(hsi.Recipe(classifier="pls"), planted_values(), method=method, count=3)
    assert found.wavelengths.tolist() == PLANTED_NM
    assert "RMSE" in found.summary()


def test_more_bands_than_samples():
    found = hsi.select_bands(LDA, planted_table(96, bands=150, effect=6), method="elbow")
    assert set(PLANTED_NM) <= set(found.wavelengths)
    assert len(found.wavelengths) <= 8


def test_the_papers_rules():
    first = hsi.select_bands(LDA, planted_table(), stop="first")
    assert len(first.wavelengths) == 20
    lobo = hsi.select_bands(LDA, planted_table(120, bands=100), method="lobo-rfe")
    assert lobo.curve["bands"].tolist() == [20, 60, 100]
    assert set(PLANTED_NM) <= set(first.wavelengths) & set(lobo.wavelengths)


def test_the_real_model_overrules_the_screen_where_the_signal_is_not_linear():
    table = planted_table(bands=34, effect=0)
    labels = table.label.values % 2
    table.values[labels == 1, 7] += np.resize([-8, 8], (labels == 1).sum())
    table = table.assign_coords(label=("sample", labels))
    assert 470 in hsi.select_bands(GaussianNB(), table, method="elbow").wavelengths


def test_with_shuffled_labels_only_selecting_once_scores_above_chance():
    table = planted_table(120, bands=200)
    table = table.assign_coords(label=("sample", np.random.default_rng(0).permutation(120) % 2))
    settings = {"method": "elbow", "order": "forward", "count": 12, "folds": 3}
    nested = hsi.select_bands(LDA, table, validation="nested", **settings)
    once = hsi.select_bands(LDA, table, validation="once", **settings)
    assert nested.evaluation.scores["f1_macro"] == pytest.approx(0.5, abs=0.12)
    assert once.evaluation.scores["f1_macro"] > 0.7
    assert (nested.optimistic, once.optimistic) == (False, True)
    assert "Held-out" in nested.summary()
    assert "Optimistic" in once.summary()


def test_nested_validation_gives_frequencies_and_costs_on_the_folds_of_evaluate():
    table = planted_table(180)
    found = hsi.select_bands(LDA, table, method="elbow", count=3, validation="nested")
    assert found.all_bands.scores == hsi.evaluate(LDA, table).scores
    np.testing.assert_array_equal(found.evaluation.indices, found.all_bands.indices)
    assert found.frequency[found.frequency > 0].to_dict() == dict.fromkeys(PLANTED_NM, 1)
    assert found.costs["camera_bands"].tolist() == [40, 3]
    assert found.costs["file_kb"].is_monotonic_decreasing


def test_bands_after_snv_still_need_the_whole_camera():
    found = hsi.select_bands(SMOOTHED, leaf_table(), method="elbow", count=4)
    assert len(hsi.train(found.recipe, leaf_table()).needed_wavelengths) == 61
    assert "still needs 61 of the camera's 61 bands" in found.summary()


@pytest.mark.parametrize("unit", [None, "object"])
def test_bands_before_the_steps_classify_a_cube_that_has_no_others(unit):
    recipe = SMOOTHED.replace(mask={"name": "index", "index": "NDVI", "threshold": 0.3}, unit=unit)
    scenes = [leaf_scene(seed, noise=0.001) for seed in range(3)]
    cubes, labels = (list(part) for part in zip(*scenes, strict=True))
    table = hsi.extract(cubes, labels, recipe.replace(pixel_steps=()))
    found = hsi.select_bands(recipe, table, method="elbow", count=5, before_steps=True)
    model = hsi.train(found.recipe, table)
    np.testing.assert_array_equal(model.needed_wavelengths, found.wavelengths)
    (mask_note,) = (note for note in found.notes if "mask" in note)
    of_mask = [float(word) for word in mask_note.split("needs ")[1][:-4].split(", ")]
    cube, truth = leaf_scene(9, noise=0.001)
    few = cube.sel(wavelength=np.union1d(found.wavelengths, of_mask))
    assert (model.predict(few).values == truth).mean() > 0.95
    assert "left out: savgol" in repr(found)


def test_a_large_table_is_sampled_and_the_seed_decides():
    table, settings = planted_table(4000), {"count": 6, "max_samples": 120, "generations": 3}
    first, again, other = (
        hsi.select_bands(LDA.replace(seed=seed), table, **settings) for seed in (1, 1, 2)
    )
    assert first.recipe == again.recipe
    assert first.recipe.bands != other.recipe.bands
    assert "used 120 of the 4,000 rows" in repr(first)


@pytest.mark.parametrize("method", ["genetic", "elbow", "lobo-rfe"])
def test_progress_can_cancel(method):
    with pytest.raises(hsi.CancelledError, match="Selecting bands"):
        hsi.select_bands(LDA, planted_table(120), method=method, progress=cancel_at(2))


def test_too_few_groups_are_explained():
    table = planted_table(120)
    labels, groups = table.label.values, table.group.values

    def select(groups, **settings):
        grouped = table.assign_coords(group=("sample", groups))
        return hsi.select_bands(LDA, grouped, method="elbow", count=3, **settings)

    with pytest.raises(hsi.HsiError, match="lie in one group"):
        select(0 * groups)
    with pytest.raises(hsi.HsiError, match="cannot be validated"):
        select(labels)
    assert "are not scored: 4" in repr(select(np.where(labels == 4, 0, groups)))
    assert "2 folds, whole groups" in select(groups % 2, validation="nested").summary()


def test_auto_is_resolved():
    found = hsi.select_bands(planted_table(120), method="elbow", count=3)
    assert found.recipe.classifier.name != "auto"
    assert len(found.recipe.bands.wavelengths) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "genetik"}, "'genetic' or 'elbow'"),
        ({"count": 62}, "from 1 to 61"),
        ({"generation": 3}, "Did you mean 'generations'"),
        ({"validation": "nest"}, "Did you mean 'nested'"),
        ({"method": "elbow", "stop": "first"}, "rule of the genetic search"),
        ({"before_steps": True}, "has been through snv"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(hsi.HsiError, match=message):
        hsi.select_bands(LDA, leaf_table().hsi.snv(), **settings)


def test_a_quarter_of_the_bands_hold_the_score_on_myrtle_rust(myrtle_rust):
    found = hsi.select_bands("asparagus", myrtle_rust, method="elbow")
    scores = found.curve.set_index("bands")["score"]
    assert len(found.wavelengths) <= 50
    assert scores[len(found.wavelengths)] >= scores[201] - 0.01


@pytest.mark.parametrize("method", ["genetic", "elbow"])
def test_a_fold_with_a_given_count_trains_nothing_to_pick_its_bands(method, monkeypatch):
    samples, search = Dataset.of(leaf_table()), BandSearch(method=method, count=4)
    first, second = (
        SubsetScores(
            hsi.Recipe(classifier="lda"),
            samples,
            find_groups(samples),
            search,
            Validation(),
            silent,
        )
        for _ in range(2)
    )
    expected = run_search(first).subset
    monkeypatch.delattr("napari_hsi.learn.crossval.CrossValidation.predict_each")
    assert run_search(second, scored=False).subset == expected
