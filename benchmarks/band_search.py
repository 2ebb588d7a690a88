"""Band searches and LIME against the plain way. With --accuracy: what selection costs in F1.

The myrtle-rust table (Heim et al. 2018) is used if NAPARI_HSI_TEST_DATA names its folder.
"""

import os
import sys
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from harness import QUICK, race
from lime.lime_tabular import LimeTabularExplainer
from scipy.ndimage import maximum_filter
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import napari_hsi as hsi
from napari_hsi.algorithms.genetic import evolve
from napari_hsi.algorithms.lime import lime_weights

SVM = hsi.Recipe(scaling="standard", classifier={"name": "svm", "C": 100})
SEARCHES = {
    "genetic": {"method": "genetic"},
    "genetic, count=50": {"method": "genetic", "count": 50},
    "elbow, backward": {"method": "elbow"},
    "elbow, forward": {"method": "elbow", "order": "forward"},
    "elbow, LIME": {"method": "elbow", "order": "lime"},
    "lobo-rfe": {"method": "lobo-rfe"},
}


def indian_pines():
    """Train on the even squares of a checkerboard; test over 2 pixels away from them."""
    cube, labels = hsi.samples.indian_pines()
    table = hsi.extract(cube, labels, hsi.Recipe())
    even = (np.indices(labels.shape) // 15).sum(axis=0) % 2 == 0
    y, x = table.y.values, table.x.values
    table = table.assign_coords(group=("sample", y // 15 * 10 + x // 15))
    return table[even[y, x]], table[~maximum_filter(even, 5)[y, x]]


def myrtle_rust(folder):
    """Neighbouring rows are alike, so each class is cut into five runs."""
    table = hsi.open_table(Path(folder) / "myrtle-rust" / "myrtle.csv", label="Type")
    runs = np.empty(len(table), int)
    for label in set(table.label.values):
        for run, rows in enumerate(np.array_split(np.flatnonzero(table.label == label), 5)):
            runs[rows] = run
    return table.assign_coords(group=("sample", runs))


def held_out_f1(recipe, train, test):
    test = test[np.isin(test.label, train.label)]  # Other classes cannot be validated.
    truth = test.label.values
    predicted = hsi.train(recipe.replace(decision={"calibrate": False}), train).predict(test)
    return f1_score(truth, predicted.values, labels=np.unique(truth), average="macro")


def accuracy():
    def row(*cells):
        print(
            "| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |"
        )

    train, test = indian_pines()
    whole = held_out_f1(SVM, train, test)
    for name, settings in SEARCHES.items():
        found = hsi.select_bands(SVM, train, **settings)
        row(
            "Indian Pines",
            name,
            len(found.wavelengths),
            held_out_f1(found.recipe, train, test),
            whole,
        )
    if not (folder := os.environ.get("NAPARI_HSI_TEST_DATA")):
        return
    table, lda = myrtle_rust(folder), hsi.Recipe(classifier={"name": "lda", "shrinkage": 1e-5})
    for title, recipe in [("asparagus", "asparagus"), ("LDA", lda), ("stem-rust", "stem-rust")]:
        curves = [
            hsi.select_bands(recipe, table, method="elbow", count=count).curve["score"]
            for count in (8, 16, 32, 50, 100)
        ]
        row(f"Myrtle rust, {title}", *(curve.iloc[0] for curve in curves), curves[0].iloc[-1])
    for name in ("elbow, backward", "elbow, forward", "genetic", "lobo-rfe"):
        for title, recipe in [("asparagus", "asparagus"), ("LDA", lda)]:
            found = hsi.select_bands(recipe, table, validation="nested", **SEARCHES[name])
            scores = (one.scores["f1_macro"] for one in (found.evaluation, found.all_bands))
            counts = f"{len(found.wavelengths)} ({found.frequency.sum():.0f})"
            row(f"Myrtle rust, {title}", name, counts, *scores)


def searches(train, test):
    rows, labels, total = train.values, train.label.values, train.shape[1]
    folds = list(GroupKFold(5).split(rows, groups=train.group.values))
    generations = 2 if QUICK else 10

    def retrained(subset):
        model = make_pipeline(StandardScaler(), SVC(C=100))
        predicted = cross_val_predict(model, rows[:, list(subset)], labels, cv=folds)
        return f1_score(labels, predicted, average="macro")

    def recipe_of(subset):
        return SVM.replace(bands={"wavelengths": train.wavelength.values[list(subset)]})

    def plain_genetic():
        *_, best = islice(evolve(partial(map, retrained), total, 16, population=24), generations)
        return recipe_of(best)

    def plain_elbow():
        model = hsi.train(SVM.replace(decision={"calibrate": False}), train)
        order = np.argsort(-hsi.band_importance(model, train).to_numpy())
        scores = np.array([retrained(order[:count]) for count in range(1, total + 1)])
        return recipe_of(order[: 1 + np.argmax(scores >= scores[-1] - 0.005)])

    def agree(*recipes):
        return " against ".join(
            f"F1 {held_out_f1(one, train, test):.3f} on {len(one.bands.wavelengths)} bands"
            for one in recipes
        )

    for job, settings, peer in [
        ("Genetic search for 16 bands", {"count": 16, "generations": generations}, plain_genetic),
        ("Elbow search", {"method": "elbow"}, plain_elbow),
    ]:
        race(
            f"{job}, {len(train)} pixels of Indian Pines",
            lambda settings=settings: hsi.select_bands(SVM, train, **settings).recipe,
            {"retraining scikit-learn's SVM for every subset": peer},
            agree=agree,
        )


def explanations(train):
    rows = StandardScaler().fit_transform(train.values).astype(np.float32)
    slopes = np.random.default_rng(0).normal(size=(rows.shape[1], 1)) ** 3
    explained = rows[:: len(rows) // (4 if QUICK else 20)]

    def predict(rows):
        return np.tanh(rows @ slopes / 50)

    def peer():
        lime = LimeTabularExplainer(
            rows, mode="regression", feature_selection="none", random_state=0
        )
        found = (lime.explain_instance(row, lambda x: predict(x)[:, 0]) for row in explained)
        return np.array([[weight for _, weight in sorted(one.as_map()[1])] for one in found])

    race(
        f"LIME weights of {len(explained)} spectra",
        lambda: lime_weights(predict, rows, explained),
        {"lime": peer},
        agree=lambda a, b: f"correlation {np.corrcoef(a.ravel(), b.ravel())[0, 1]:.3f}",
    )


if __name__ == "__main__":
    if "--accuracy" in sys.argv:
        accuracy()
    else:
        train, test = indian_pines()
        train = train[::24, ::10] if QUICK else train[::8]
        searches(train, test[:, ::10] if QUICK else test)
        explanations(train)
