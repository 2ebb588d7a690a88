"""The asparagus paper's SVM grid (36 points, 5 folds), against GridSearchCV on the same cores."""

import numpy as np
import xarray as xr
from harness import QUICK, race
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import napari_hsi as hsi
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.splits import make_folds
from napari_hsi.learn.tuning.spaces import default_space

RECIPE = hsi.Recipe(scaling="standard", classifier="svm")
GRID = default_space(RECIPE.classifier, grid=True)


def simulated_table(count, bands, classes):
    """Smooth, overlapping spectra that an SVM mostly tells apart."""
    random, labels = np.random.default_rng(0), np.arange(count) % classes
    position = np.linspace(0, 1, bands)
    shapes = np.cos(np.pi * np.arange(1, 21)[:, None] * position)
    weights = random.normal(size=(count, 20)) + 0.7 * random.normal(size=(classes, 20))[labels]
    values = 0.4 + 0.01 * weights @ shapes + random.normal(0, 0.01, (count, bands))
    coords = {"wavelength": 390 + 646 * position, "label": ("sample", labels + 1)}
    return xr.DataArray(values.astype("f4"), coords, ("sample", "wavelength"))


def ours(table):
    return hsi.tune(RECIPE, table, method="grid", outer=False).trials["mean"].to_numpy()


def grid_search_cv(table, jobs):
    folds = [(fold.train, fold.test) for fold in make_folds(Dataset.of(table))]
    grid = {f"svc__{name}": values for name, values in GRID.items()}
    pipeline = make_pipeline(StandardScaler(), SVC())
    search = GridSearchCV(pipeline, grid, scoring="f1_macro", cv=folds, n_jobs=jobs, refit=False)
    return search.fit(table.values, table["label"].values).cv_results_["mean_test_score"]


def agree(our_scores, their_scores):
    """From gamma 0.5 on, the kernel of 300 features vanishes, and rounding picks the classes."""
    same = "same" if our_scores.argmax() == their_scores.argmax() else "DIFFERENT"
    gaps = np.abs(our_scores - their_scores).reshape(6, 6)
    return (
        f"{same} best point; F1 within {gaps[:, :4].max():.3f} on 24 points, and "
        f"{gaps[:, 4:].max():.3f} on the 12 whose kernel vanishes"
    )


def main():
    count, bands = (100, 30) if QUICK else (900, 300)
    if not QUICK:  # both sides' workers and imports are ready before the clock starts
        ours(simulated_table(50, 10, 2))
        grid_search_cv(simulated_table(50, 10, 2), -1)
    for classes in (2, 3):
        table = simulated_table(count, bands, classes)
        peers = {"GridSearchCV, all cores": lambda table=table: grid_search_cv(table, -1)}
        peers["GridSearchCV, one process"] = lambda table=table: grid_search_cv(table, None)
        job = f"SVM grid, 36 points, 5 folds, {count} x {bands}, {classes} classes"
        race(job, lambda table=table: ours(table), dict(list(peers.items())[QUICK:]), agree=agree)


if __name__ == "__main__":
    main()
