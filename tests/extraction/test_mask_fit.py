import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import f1_score
from support import scenes
from support.command import run
from support.paths import SALAMI_DAYS, SALAMI_NM
from support.scenes import BROWN, GREEN
from support.small_scans import (
    overlap,
)

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("in_tmp_path")
NAMES = {1: "healthy", 2: "lesion"}
CLOTH = scenes.GROUNDS["dark cloth"]


def diseased(share, seed, lesion=BROWN, ground=CLOTH, leaf=scenes.SLICE):
    spot = leaf & (np.quantile(scenes.X[leaf], share) >= scenes.X)
    return scenes.painted(ground, (GREEN, leaf), (lesion, spot), seed=seed), leaf * 1 + spot


def extracted(recipe, **options):
    scans, labels = zip(*[diseased(0.3, seed, **options) for seed in range(3)], strict=True)
    return hsi.extract(list(scans), list(labels), recipe, names=NAMES)


def test_a_fixed_mask_that_removes_the_lesions_is_refused():
    with pytest.raises(hsi.HsiError, match="removes 100% of lesion"):
        extracted(hsi.Recipe.load("cuscuta"))


@pytest.mark.parametrize("mask", ["auto", "k-means", None])
@pytest.mark.parametrize(
    "options",
    [{}, {"lesion": scenes.grey(0.5)}, {"leaf": np.ones(scenes.SHAPE, bool)}],
    ids=["brown", "grey", "filling the frame"],
)
def test_an_automatic_mask_keeps_the_lesions(mask, options):
    recipe = hsi.Recipe(mask=mask, classifier="lda" if mask else "auto")
    model = hsi.load_model(hsi.train(recipe, extracted(recipe, **options)).save("m.hsi"))
    scan, labels = diseased(0.5, 9, **options)
    assert (model.predict(scan).values == labels).mean() > 0.99


def test_the_labels_decide_which_side_is_the_sample():
    right = scenes.X > 75
    layers = (scenes.grey(0.68), right), (scenes.grey(0.05), scenes.SEEDS)
    scan, labels = scenes.painted(scenes.RICE, *layers), (1 + right) * ~scenes.SEEDS
    assert overlap(scan.hsi.mask("auto"), scenes.SEEDS) > 0.9
    recipe = hsi.Recipe(mask="auto", classifier="lda")
    model = hsi.train(recipe, hsi.extract(scan, labels, recipe))
    assert (model.predict(scan).values == labels).mean() > 0.99


def test_a_rough_outline_is_cut_to_the_leaf_and_the_headline_says_so():
    scans = [
        scenes.painted(
            CLOTH,
            (GREEN, scenes.SEEDS & (scenes.X < 75)),
            (BROWN, scenes.SEEDS & (scenes.X > 75)),
            seed=n,
        )
        for n in range(2)
    ]
    recipe = hsi.Recipe(mask="auto", classifier="lda")
    pixels = hsi.extract(scans, [1 + (scenes.X > 75)] * 2, recipe, names=NAMES)
    assert len(pixels) == 2 * scenes.SEEDS.sum()
    hsi.save_table(pixels, "pixels.csv")
    for rows in (pixels, hsi.open_table("pixels.csv")):
        assert "87% of lesion" in hsi.evaluate(recipe, rows).summary()


def test_a_mask_that_drops_bare_fields_of_indian_pines_is_not_silent():
    scene, labels = hsi.samples.indian_pines()
    recipe = hsi.Recipe(mask="index", classifier="lda")
    assert "mask removed" in hsi.evaluate(recipe, hsi.extract(scene, labels, recipe)).summary()


def test_auto_takes_no_mask_where_the_background_is_labelled():
    scan, labels = diseased(0.3, 0)
    assert hsi.train(hsi.extract(scan, labels + 1)).recipe.mask is None
    assert "no mask" in hsi.train("lda", hsi.extract(scan, labels)).notes[-1]


def test_real_salami_is_mapped_without_its_plate(real_data, capsys):
    folder, nm = real_data / "salami", ",".join(map(str, SALAMI_NM))
    given = [folder, "--wavelengths", nm, "--pattern", "multispectral_{day}"]
    given += [
        "--labels",
        "annotation_{day}.png",
        "--class-name",
        "#00ff00=fat",
        "--class-name",
        "#0000ff=meat",
    ]
    given += ["--max-per-class", 1200]
    assert not run("train", *given, "--classifier", "lda", "--out", "lda.hsi")
    assert hsi.load_model("lda.hsi").recipe.mask.name == "auto"
    assert not run("train", *given)
    assert not run("classify", "model.hsi", folder, "--wavelengths", nm, "--out", "maps")
    for day in SALAMI_DAYS:
        picture = np.array(Image.open(folder / f"annotation_day{day}.png").convert("RGB"))
        classes = hsi.open_map(f"maps/multispectral_day{day}.tif")
        assert set(hsi.Legend.of(classes).names) == {"fat", "meat"}
        assert overlap(classes > 0, picture.any(axis=2)) > 0.9
    assert not run("evaluate", *given, "--no-leak", "--predictions", "held.csv")
    held = pd.read_csv("held.csv")
    assert held.groupby("day").fold.nunique().tolist() == [1] * 5
    assert f1_score(held.true, held.predicted, average="macro") >= 0.98
