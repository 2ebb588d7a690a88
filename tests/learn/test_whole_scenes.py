"""Scores and areas describe all labelled pixels, and settings are obeyed or refused."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import f1_score, roc_auc_score
from support.scenes import GREEN, NM
from support.small_scans import (
    cube,
    envi,
    table,
    trays,
)

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def rare_lesions(seed, side=300):
    random = np.random.default_rng(seed)
    labels = 1 + (random.random((side, side)) < 0.03)
    values = 0.3 + random.normal(0, 0.02, (6, side, side)) + (labels == 2) * 0.02
    return cube(values, NM[:6]), labels


@pytest.fixture(scope="module")
def capped():
    scans, labels = zip(*(rare_lesions(seed, 120) for seed in range(3)), strict=True)
    return hsi.extract(
        list(scans), list(labels), names={1: "healthy", 2: "lesion"}, max_per_class=1500
    )


@pytest.mark.parametrize(
    "classifier",
    [
        "lda",
        "logistic",
        "svm",
        "metric-kernel",
        "tree",
        {"name": "neural-network", "max_iter": 10},
        "lightgbm",
        {"name": "random-forest", "n_estimators": 40},
        LinearDiscriminantAnalysis(),
    ],
    ids=str,
)
def test_a_cap_on_each_class_changes_neither_score_nor_area(capped, classifier):
    recipe = hsi.Recipe(scaling="standard", classifier=classifier)
    new, truth = rare_lesions(9)
    found = hsi.train(recipe, capped).predict(new).values == 2
    claimed = hsi.evaluate(recipe, capped).per_class.loc["lesion", "f1"]
    assert claimed == pytest.approx(f1_score(truth.ravel() == 2, found.ravel()), abs=0.07)
    assert found.mean() < 0.06  # unweighted, 0.12


def test_weights_add_up_to_the_labelled_pixels_and_the_methods_say_so(capped):
    hsi.save_table(capped, "pixels.csv")
    result = hsi.evaluate("lda", hsi.open_table("pixels.csv"))
    assert result.per_class["samples"].sum() == pytest.approx(3 * 120**2, abs=2)
    assert "43,200 labelled pixels" in hsi.methods_paragraph(result)
    weights = result.predictions.sample_weight
    expected = roc_auc_score(result.truth, result.probabilities[:, 1], sample_weight=weights)
    assert result.scores["roc_auc"] == pytest.approx(expected, abs=1e-4)


def test_weighted_pls_da_equals_that_of_repeated_rows():
    random = np.random.default_rng(0)
    labels = np.repeat([1, 2], 30)
    rows = table(
        random.normal(labels[:, None], 1, (60, 40)),
        label=labels,
        sample_weight=np.where(labels == 1, 3, 1),
    )
    repeated = rows.drop_vars("sample_weight").isel(
        sample=np.repeat(np.arange(60), rows.sample_weight)
    )
    recipe = hsi.Recipe(classifier="pls-da", decision={"calibrate": False})
    ours, theirs = (hsi.train(recipe, t).probabilities(rows) for t in (rows, repeated))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("field", "number"),
    [("plant", lambda n: n), ("Pflanze", lambda n: n), ("pot", lambda n: n // 2)],
)
def test_a_plant_that_is_scanned_on_many_days_is_held_out_whole(field, number):
    random = np.random.default_rng(0)
    for plant in range(16):
        own = GREEN + random.normal(0, 0.02, 40)
        for day in range(4):
            values = (own + random.normal(0, 0.002, 40))[:, None, None] * np.ones((1, 4, 4))
            envi(f"scans/{'ab'[plant % 2]}_p{number(plant)}_{day}.raw", values, "f4")
    recipe = hsi.Recipe(unit="image", classifier="lda")
    options = {"pattern": f"{{treatment}}_{{{field}}}_{{day}}", "label": "treatment"}
    result = hsi.evaluate(recipe, hsi.extract("scans", None, recipe, **options))
    assert result.scores["accuracy"] < 0.8  # the treatment has no effect
    assert field in result.summary()
    by_cube = hsi.extract("scans", None, recipe, group="cube", **options)
    assert hsi.evaluate(recipe, by_cube).scores["accuracy"] > 0.9


def test_both_sides_of_a_fruit_are_held_out_together():
    random, fruit = np.random.default_rng(0), np.arange(40) // 2
    columns = {"label": random.normal(12, 1, 20)[fruit], "apple": fruit, "side": np.arange(40) % 2}
    rows = table(
        random.random((40, 40)), cube=[f"c{n}" for n in range(40)], brix=columns["label"], **columns
    )
    assert "by apple" in hsi.evaluate("pls", rows).summary()


def test_the_headline_names_a_class_that_was_not_scored():
    labels = ["a", "b"] * 10 + ["rare"] * 3
    rows = table(np.random.default_rng(0).random((23, 40)), label=labels, group=np.arange(23) // 4)
    assert "Not scored: rare." in hsi.evaluate("lda", rows).summary()


@pytest.mark.parametrize("saved", [False, True])
def test_tiles_of_one_tray_are_held_out_as_blocks(saved):
    scan, labels = rare_lesions(0, 128)
    tiles = scan.assign_coords(y=range(128), x=range(128)).hsi.tiles(8)
    cuts = [labels[np.ix_(tile.y, tile.x)] for tile in tiles]
    if saved:
        tiles = [hsi.save_cube(tile, f"t{n:03}.tif") for n, tile in enumerate(tiles)]
    result = hsi.evaluate("lda", hsi.extract(tiles, cuts))
    assert "16-pixel blocks held out with a buffer of 2 pixels" in result.summary()


@pytest.mark.parametrize("noise", [0.7, 0.3])
def test_separate_scans_of_few_levels_are_not_copies(noise):
    labels = np.repeat([1, 2], 1800).reshape(60, 60)
    for seed in range(4):
        values = np.random.default_rng(seed).normal(20 * labels[..., None], noise, (60, 60, 19))
        np.save(f"s{seed}.npy", np.rint(values).astype("u1"))
    np.save("copy.npy", np.load("s0.npy"))

    def pixels(*names):
        return hsi.extract([f"{name}.npy" for name in names], [labels] * len(names))

    result = hsi.evaluate("lda", pixels("s0", "s1", "s2", "s3"))
    assert len(result.fold_scores) == 4 and "cop" not in str(result)
    assert len(hsi.evaluate("lda", pixels("s0", "s1", "s2", "copy")).fold_scores) == 3
    assert hsi.evaluate_external("lda", pixels("s0", "s1"), pixels("s2")).scores["accuracy"] == 1
    with pytest.raises(hsi.HsiError, match="identical"):
        hsi.evaluate_external("lda", pixels("s0", "s1"), pixels("copy"))


def test_a_model_of_mean_spectra_maps_each_pixel_if_asked():
    recipe = hsi.Recipe(mask="k-means", unit="image", classifier={"name": "pls", "n_components": 2})
    means = hsi.extract(trays(), [1.5, 2.5, 2.0, 3.5], recipe)
    model = hsi.train(recipe.replace(unit="pixel"), means)
    values = model.predict(hsi.open_scan("scans/tray_01.hdr")).values
    assert len(np.unique(values[np.isfinite(values)])) > 100


def test_one_odd_training_sample_does_not_hide_all_foreign_material(real_data):
    genuine, new = (hsi.open_table(real_data / f"oregano/{n}.csv") for n in ("train", "test"))
    model = hsi.train("lda", genuine.assign_coords(label=("sample", ["a", "b"] * 35)))
    unfamiliar = model.unfamiliarity(new).values > 1
    assert unfamiliar[new.cla.values == "nontarget"].mean() > 0.45
    assert unfamiliar[new.cla.values == "target"].mean() < 0.1


def test_scaling_by_a_day_that_is_missing():
    hsi.samples.simulate_seedlings("scans", count=2)

    def means(day):
        pattern = f"{{crop}}_{{set}}_{{{day}}}_{{treatment}}_{{}}"
        return hsi.extract("scans", None, "stem-rust", pattern=pattern, label="treatment")

    with pytest.raises(hsi.HsiError, match=r"scales by 'day'.*dpi"):
        hsi.train("stem-rust", means("dpi"))
    assert "each day" not in hsi.methods_paragraph(hsi.train("stem-rust", means("")))


def test_a_batch_is_the_same_with_a_leading_zero():
    random, day = np.random.default_rng(0), np.repeat([4, 8], 20)
    rows = table(random.normal(day[:, None], 1, (40, 40)), label=[1, 2] * 20, day=day)
    model = hsi.train(hsi.Recipe(scaling="channel", classifier="lda"), rows)
    bare = rows[:20].drop_vars("day")
    for batch in ("04", 4, "4.0"):
        np.testing.assert_array_equal(
            model.probabilities(bare, batch=batch), model.probabilities(rows[:20])
        )
