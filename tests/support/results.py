"""Small results of every kind, with names that would do harm if they were taken for markup."""

from functools import cache

import numpy as np

import napari_hsi as hsi
from napari_hsi.learn.bands.selection import select_bands
from napari_hsi.learn.comparison.compare import compare
from napari_hsi.learn.evaluation.designs import evaluate_transfer
from support.data import leaf_scene, leaf_table

NAMES = ('<img src="x.png"><script>1</script>', r"_$5 & $\frac{", "{{ 7*7 }} épi")
LDA = hsi.Recipe(classifier="lda")
MASKED = LDA.replace(mask={"name": "index", "threshold": 0.5})


@cache
def table():
    rows = leaf_table(180, effect=0.015, noise=0.01)
    crops = np.where(rows.group < 3, "wheat", "<b>barley</b>")
    labels = np.array(NAMES)[rows.label.values - 1]
    return rows.assign_coords(label=("sample", labels), crop=("sample", crops))


@cache
def evaluation():
    return hsi.evaluate(LDA, table(), leak=True)


@cache
def regression():
    measured = 20 * table().values[:, 50] + np.random.default_rng(0).normal(0, 0.3, 180)
    return hsi.evaluate(
        hsi.Recipe(classifier="pls"), table().assign_coords(label=("sample", measured))
    )


@cache
def comparison():
    recipes = {f"<i>{space}</i> / lda": LDA.replace(features=space) for space in ("signs", "curve")}
    return compare(recipes, table())


@cache
def selection():
    return select_bands(LDA, table(), method="elbow", count=4, validation="nested", folds=2)


@cache
def transfer():
    return evaluate_transfer(LDA, table(), "crop")


@cache
def scenes(effect=0.05):
    """Three cubes named a, b and c, and their labels."""
    made = [leaf_scene(seed, effect=effect) for seed in range(3)]
    cubes = [cube.assign_attrs(source=f"{n}.hdr") for (cube, _), n in zip(made, "abc", strict=True)]
    return cubes, [labels for _, labels in made]


@cache
def model(recipe=MASKED, effect=0.05):
    names = dict(enumerate(NAMES, 1))
    return hsi.train(recipe, hsi.extract(*scenes(effect), recipe, names=names))
