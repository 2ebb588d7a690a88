import numpy as np
import pytest
import xarray as xr
from sklearn import metrics
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support.data import leaf_scene, leaf_spectra, leaf_table, table_of
from support.progress import cancel_at

import napari_hsi as hsi

SVM = hsi.Recipe(scaling="standard", classifier={"name": "svm", "kernel": "rbf", "C": 10})
LDA = hsi.Recipe(classifier="lda")


def test_scores_equal_scikit_learn():
    table = leaf_table(200, groups=4, effect=0.01)
    result = hsi.evaluate(SVM, table)
    truth = table.label.values
    pipeline = make_pipeline(StandardScaler(), SVC(C=10))
    predicted = cross_val_predict(
        pipeline, table.values, truth, groups=table.group, cv=LeaveOneGroupOut()
    )
    expected = {
        "f1_macro": metrics.f1_score(truth, predicted, average="macro"),
        "f1_weighted": metrics.f1_score(truth, predicted, average="weighted"),
        "accuracy": metrics.accuracy_score(truth, predicted),
        "precision_macro": metrics.precision_score(truth, predicted, average="macro"),
        "recall_macro": metrics.recall_score(truth, predicted, average="macro"),
        "kappa": metrics.cohen_kappa_score(truth, predicted),
        "roc_auc": metrics.roc_auc_score(result.truth, result.probabilities, multi_class="ovr"),
    }
    assert 0.5 < expected["accuracy"] < 1
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected)
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(truth, predicted))
    assert "4 folds, whole groups held out" in result.summary()


@pytest.mark.parametrize("splitter", [GroupKFold(3), KFold(4, shuffle=True, random_state=0)])
def test_a_splitter_gives_the_folds_of_scikit_learn(splitter):
    table = leaf_table(effect=0.01)
    result = hsi.evaluate(SVM, table, folds=splitter)
    folds = (
        list(GroupKFold(3).split(table, groups=table.group))
        if isinstance(splitter, GroupKFold)
        else splitter
    )
    pipeline = make_pipeline(StandardScaler(), SVC(C=10))
    expected = cross_val_predict(pipeline, table.values, table.label.values, cv=folds)
    assert result.predictions.sort_index()["predicted"].astype(int).tolist() == expected.tolist()
    assert ("too high" in result.method) == isinstance(splitter, KFold)


def test_a_splitter_counts_the_rows_that_are_left_out():
    table = leaf_table()
    table[3] = np.nan
    result = hsi.evaluate(LDA, table, folds=PredefinedSplit(np.arange(120) // 60 - 1))
    assert result.predictions.index.tolist() == list(range(60, 120))


@pytest.mark.parametrize("cv", [GroupKFold(2), 2])
def test_groups_reach_a_nested_search(cv):
    search = GridSearchCV(SVC(), {"C": [1, 10]}, cv=cv)
    table = leaf_table(effect=0.01)
    found = hsi.train(make_pipeline(StandardScaler(), search), table).predictor.estimator[-1]
    assert "Group" in type(found.cv).__name__
    assert found.n_splits_ == 2


@pytest.mark.parametrize("classifier", ["lda", "svm", "pls-da", "metric-kernel"])
@pytest.mark.parametrize("decision", [{}, {"positive": 2, "threshold": 0.2}])
def test_every_loop_gives_one_recipe_one_score(classifier, decision):
    table = leaf_table(effect=0.006)
    table = table[(table.label < 3) | (table.group < 2)]
    recipe = hsi.Recipe(pixel_steps=["emsc"], classifier=classifier, decision=decision)
    name, value = next(iter(vars(recipe.classifier).items()))
    tuned = hsi.tune(recipe, table, method="grid", space={name: [value] * 2}, outer=False, folds=2)
    expected = hsi.evaluate(recipe, table, folds=2).scores["f1_macro"]
    assert expected < 1
    assert tuned.optimistic_score == expected
    assert hsi.compare([recipe], table, folds=2).table["f1_macro"].iloc[0] == expected


def test_a_step_is_fitted_inside_each_fold():
    table = leaf_table(groups=3)
    result = hsi.evaluate(LDA.replace(pixel_steps=["snv", "emsc"]), table)
    for fold, recipe in zip(result.split, result.fold_recipes, strict=True):
        expected = table[fold.train].hsi.snv().mean("sample")
        np.testing.assert_allclose(recipe.steps[1].reference, expected, atol=1e-5)


def test_the_leak_is_shown():
    random, groups = np.random.default_rng(0), np.arange(300) // 10
    spectra = random.normal(size=(30, 61))[groups] + 0.1 * random.normal(size=(300, 61))
    result = hsi.evaluate(SVM, table_of(spectra, label=groups % 2, group=groups), leak=True)
    assert result.scores["accuracy"] < 0.7
    assert result.shuffled.scores["accuracy"] > 0.99
    assert "shuffled split would have claimed" in result.summary()
    for fold in result.split:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert np.bincount(groups[fold.test] % 2).tolist() == [30, 30]


def test_a_table_without_groups_gets_stratified_folds_and_says_so():
    result = hsi.evaluate(LDA, leaf_table(150).drop_vars("group"))
    assert "no groups" in repr(result)
    for fold in result.split:
        assert np.bincount(result.samples.targets[fold.test]).tolist() == [10, 10, 10]


def test_one_cube_is_held_out_by_region_or_else_by_buffered_block():
    cube, labels = leaf_scene()
    assert "labelled regions" in hsi.evaluate(LDA, hsi.extract(cube, labels)).method
    labels[14:, 24:] = 0
    table = hsi.extract(cube, labels)
    result = hsi.evaluate(LDA, table)
    assert "blocks held out with a buffer of 2" in result.method
    indices = np.column_stack([table.y, table.x])
    for fold in result.split:
        assert np.abs(indices[fold.train, None] - indices[fold.test]).max(axis=2).min() > 2


def test_a_class_in_one_group_is_named_and_not_scored():
    table = leaf_table()
    table = table[(table.label < 3) | (table.group == 0)]
    result = hsi.evaluate(LDA, table)
    assert "cannot be validated and are not scored: 3" in repr(result)
    assert np.isnan(result.per_class.loc["3", "f1"])
    assert result.scores["f1_macro"] > 0.95


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t[t.label == 1], "only one class"),
        (lambda t: t[t.group == 1], "one group"),
        (lambda t: t.assign_coords(group=t.label), "cannot be validated"),
        (lambda t: t.drop_vars("label"), "no labels"),
        (lambda t: t.assign_coords(label=t[:, 5].variable), "measured value"),
        (lambda t: t.assign_coords(group=t.group.where(t.group > 0)), "no group"),
    ],
)
def test_what_cannot_be_scored_is_explained(change, words):
    with pytest.raises(hsi.HsiError, match=words):
        hsi.evaluate(LDA, change(leaf_table()))


def test_unusable_rows_are_named():
    table = leaf_table()
    table[3], table[5] = np.nan, 0.2
    table = table.assign_coords(label=table.label.where(np.arange(120) != 7))
    assert hsi.evaluate(LDA, table).notes == (
        "Left out for missing values: row 4.",
        "Left out for a flat spectrum: row 6.",
        "Left out for no label: row 8.",
    )


def test_channel_scaling_removes_the_day_and_refuses_days_of_one_class():
    labels, days = np.arange(240) % 2 + 1, np.arange(240) // 2 % 3
    spectra = leaf_spectra(labels) + 0.5 * leaf_spectra(np.arange(3), effect=1, noise=0)[days]
    table = table_of(spectra, label=labels, day=days, group=np.arange(240) // 60)
    recipe = hsi.Recipe(scaling="channel", classifier={"name": "svm", "kernel": "linear"})
    stored = hsi.evaluate(recipe, table)
    assert stored.scores["accuracy"] > 0.95
    assert "stored from training" in repr(stored)
    unseen, mixed = (
        hsi.evaluate(recipe, table, group="day", mixed_batch=flag) for flag in (False, True)
    )
    assert mixed.scores["accuracy"] > unseen.scores["accuracy"] + 0.1
    model = hsi.train(recipe, table)
    assert model.predict(table[:1]).item() == 1
    with pytest.raises(hsi.HsiError, match="only one class"):
        hsi.train(recipe, table.assign_coords(day=table.label))


def test_spatial_context_is_scored_on_whole_scenes():
    cubes, labels = zip(*(leaf_scene(seed, effect=0.006) for seed in range(3)), strict=True)
    recipe = hsi.Recipe.load("cuscuta").replace(classifier="lda")
    table = hsi.extract(list(cubes), list(labels), recipe)
    with pytest.raises(hsi.HsiError, match="cubes="):
        hsi.evaluate(recipe.replace(context={}), table)
    context = recipe.replace(context={"edge_sensitivity": 0})
    smoothed = hsi.evaluate(context, table, cubes=cubes)
    assert smoothed.scores["accuracy"] > hsi.evaluate(recipe, table).scores["accuracy"] + 0.1
    name = table.cube.values[-1]
    last = smoothed.predictions[smoothed.predictions["cube"] == name]
    assert len(last) == len(table) // 3
    mapped = hsi.train(context, table[table.cube != name]).predict(cubes[2]).values
    np.testing.assert_array_equal(last["predicted"].astype(int), mapped[last["y"], last["x"]])


def test_progress_can_cancel():
    with pytest.raises(hsi.CancelledError):
        hsi.evaluate(LDA, leaf_table(), progress=cancel_at(0))


CUSCUTA = {"spectrum_steps": ["savgol"], "scaling": "min-max", "classifier": "random-forest"}
STEM_RUST = {
    "spectrum_steps": [{"name": "savgol", "window": 11, "order": 2}, "snv", "difference"],
    "scaling": "standard",
    "classifier": {"name": "svm", "kernel": "linear"},
}


@pytest.mark.parametrize(
    ("recipe", "myrtle", "grapes", "tolerance"),
    [
        (hsi.Recipe(**CUSCUTA), 0.763, 0.819, 0.03),
        (hsi.Recipe.load("asparagus"), 0.853, 0.933, 0.01),
        (hsi.Recipe(**STEM_RUST), 0.948, 0.896, 0.01),
    ],
)
def test_real_tables_give_the_scores_of_plain_scikit_learn(
    recipe, myrtle, grapes, tolerance, myrtle_rust, grape_berries
):
    assert hsi.evaluate(recipe, myrtle_rust).scores["f1_macro"] == pytest.approx(
        myrtle, abs=tolerance
    )
    assert hsi.evaluate(recipe, grape_berries).scores["f1_macro"] == pytest.approx(
        grapes, abs=tolerance
    )


def test_copies_are_held_out_together():
    table = leaf_table(effect=0.005)
    doubled = hsi.join_tables([table, table.assign_coords(group=table.group + 6)])
    result = hsi.evaluate(SVM, doubled, folds=12)
    assert "6 folds" in result.method
    assert "copies" in result.method
    assert result.scores["accuracy"] < 0.9
    for fold in hsi.evaluate(SVM, doubled.drop_vars("group")).split:
        assert not set(fold.train % 120) & set(fold.test % 120)


def test_groups_may_be_given_as_values():
    assert len(hsi.evaluate(LDA, leaf_table(), group=np.arange(120) // 40).split) == 3


def test_training_pixels_lend_no_context():
    cube = leaf_scene(effect=0)[0]
    stripes = np.arange(24)[:, None] // 6 % 2 + 1 + np.zeros(36, int)
    table = hsi.extract(cube, stripes)
    # The spectra say nothing of the stripes, but a tree remembers each pixel that it has seen.
    recipe = hsi.Recipe(classifier="tree", context={"edge_sensitivity": 0, "sigma": 3})
    held_out = abs(table.x - 17.5) < 2
    assert hsi.evaluate(recipe, table, test=held_out, cubes=cube).scores["accuracy"] < 0.7


def test_a_positive_class_in_one_group_stops_neither_training_nor_scoring():
    table = leaf_table()
    table = table[(table.label != 3) | (table.group == 0)]
    recipe = LDA.replace(decision={"positive": 3})
    assert hsi.train(recipe, table).rule.positive == 2
    assert "not scored: 3" in hsi.evaluate(recipe, table).notes[-1]
    with pytest.raises(hsi.HsiError, match="lies in one group only"):
        hsi.train(LDA.replace(decision={"positive": 3, "miss_rate": 0.1}), table)


def test_unfamiliar_samples_count_as_misses():
    table = leaf_table()
    table[0, ::2] += 0.3
    result = hsi.evaluate(LDA.replace(decision={"leave_unfamiliar": True}), table)
    assert result.predictions.loc[0, "predicted"] == ""
    assert hsi.evaluate(LDA, table).predictions.loc[0, "predicted"] != ""


def test_a_given_test_set_says_when_it_cuts_through_groups():
    table = leaf_table()
    assert "shares 6 of the groups" in hsi.evaluate(LDA, table, test=np.arange(120) % 2).method
    assert "shares" not in hsi.evaluate(LDA, table, test=table.group > 3).method


def test_context_scales_each_cube_as_its_day_was_scaled():
    scenes = [leaf_scene(seed) for seed in range(4)]
    like_a_class = np.diff(leaf_spectra([1, 2], effect=0.3, noise=0), axis=0)[0]
    drift = xr.DataArray(like_a_class, dims="wavelength")
    cubes = [(cube + n % 2 * drift).astype("f4") for n, (cube, _) in enumerate(scenes)]
    table = hsi.extract(cubes, scenes[0][1])
    table = table.assign_coords(day=("sample", np.arange(4).repeat(len(table) // 4) % 2))
    recipe = LDA.replace(scaling="channel", context={})
    assert hsi.evaluate(recipe, table, cubes=cubes).scores["accuracy"] > 0.95


def test_a_score_below_guessing_says_so_and_folds_name_their_groups():
    table = hsi.samples.kernel_table()
    recipe = hsi.Recipe(classifier={"name": "pls", "n_components": 4})
    assert "guessing" not in hsi.evaluate(recipe, table).summary()
    odd = table["group"].values == 2
    table = table.assign_coords({"Lab Unit": ("sample", np.where(odd, "mp5", "m5"))})
    table[odd, 40:80] *= 0.5
    result = hsi.evaluate(recipe, table, group="lab unit")
    assert result.scores["r2"] < 0
    assert "worse than guessing the mean" in result.summary()
    bias = result.tables()["Each fold"]["bias"].filter(like="(mp5)")
    assert bias.item() == pytest.approx(
        (result.predicted - result.truth)[odd[result.indices]].mean()
    )
    assert len(hsi.split_table(table, (50, 50), group="LAB UNIT")) == 2


def test_classes_no_better_than_the_most_common_one_say_so():
    table = leaf_table(200, groups=4)
    assert "guessing" not in hsi.evaluate(LDA, table).summary()
    labels = np.random.default_rng(7).choice(["sound", "sick"], len(table), p=[0.8, 0.2])
    table = table.drop_attrs().assign_coords(label=("sample", labels))
    assert "guessing the most common class, sound." in hsi.evaluate(LDA, table).summary()


def test_pixels_that_are_left_out_are_counted_for_each_cube():
    table = leaf_table(200, groups=4)
    places = ("sample", np.arange(200))
    table = table.assign_coords(y=places, x=places, cube=("sample", np.repeat(["a", "b"], 100)))
    table[88:101] = np.nan
    assert (
        "Left out for missing values: 12 pixels of a; 1 pixel of b."
        in hsi.evaluate(LDA, table).notes
    )
