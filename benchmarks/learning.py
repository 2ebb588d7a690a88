"""Training and scoring on large tables, beside the fastest peers and beside an earlier release.

The table holds the labelled pixels of four simulated scans of 600 x 900 x 186. The scores show only
that both sides do the same job. NAPARI_HSI_RELEASE may name the src folder of a checkout of 0.1.0.
"""

import io
import os
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from functools import partial

import numpy as np
from harness import QUICK, best_time, figure, race, scratch
from sklearn.metrics import f1_score

import napari_hsi as hsi
from napari_hsi.core.progress import silent
from napari_hsi.learn.crossval import CrossValidation
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.sizes import choose_size
from napari_hsi.learn.splits import make_folds
from napari_hsi.recipes.classifiers import Lda, Ridge

SIZE = {"height": 60, "width": 90} if QUICK else {"height": 600, "width": 900}
TRAIN_AND_SCORE = """
import sys, time, napari_hsi as hsi
table = hsi.extract(sys.argv[1], None, sys.argv[2])
start = time.perf_counter()
hsi.train(sys.argv[2], table)
middle = time.perf_counter()
score = hsi.evaluate(sys.argv[2], table, leak=False).scores["f1_macro"]
print(middle - start, time.perf_counter() - middle, score)
"""


def against_release(folder):
    def run(recipe, **variables):
        command = [sys.executable, "-c", TRAIN_AND_SCORE, folder, recipe]
        return list(
            map(float, subprocess.check_output(command, env=os.environ | variables).split())
        )

    for recipe in ("auto", "cuscuta"):
        job, ours = f"Train and score {recipe}", run(recipe)
        our_time = f"{ours[0]:.3g} + {ours[1]:.3g} s"
        if release := os.environ.get("NAPARI_HSI_RELEASE"):
            theirs = run(recipe, PYTHONPATH=release)
            times = f"{theirs[0]:.3g} + {theirs[1]:.3g} s | {sum(theirs[:2]) / sum(ours[:2]):.1f}x"
            print(
                f"| {job} | 0.1.0 | {our_time} | {times} | F1 {ours[2]:.4f} and {theirs[2]:.4f} |"
            )
        else:
            figure(job, our_time)


def against_libraries(table):
    from lightgbm import LGBMClassifier
    from sklearnex.svm import SVC

    table, random = table.drop_vars("sample_weight", errors="ignore"), np.random.default_rng(0)
    held = (table.cube == table.cube[0]).values
    training = random.permutation(np.flatnonzero(~held))
    test = table[random.permutation(np.flatnonzero(held))[:20_000]]

    def scores(model, peer):
        found = model.predict(test).values, peer.predict(test.values)
        ours, theirs = (f1_score(test.label, one, average="macro") for one in found)
        return f"F1 {ours:.4f} and {theirs:.4f}"

    jobs = (
        ("lightgbm", len(training), "LightGBM", LGBMClassifier(verbosity=-1)),
        ("svm", 30_000, "scikit-learn-intelex", SVC()),
        ("svm", len(training), "scikit-learn-intelex", SVC()),
    )
    for name, count, peer, estimator in jobs:
        rows = table[np.sort(training[:count])]
        race(
            f"Train {name} on {len(rows):,} x 186",
            lambda name=name, rows=rows: hsi.train(name, rows),
            {peer: lambda one=estimator, rows=rows: one.fit(rows.values, rows.label.values)},
            agree=scores,
        )


def made_up_values(count, bands):
    random = np.random.default_rng(0)
    contents = random.normal(size=(count, 40)) / np.arange(1, 41)
    rows = contents @ random.normal(size=(40, bands)) + random.normal(0, 0.01, (count, bands))
    labels = contents[:, :12].sum(axis=1) + random.normal(0, 0.02, count)
    table = hsi.as_table(rows.astype("f4"), wavelengths=np.linspace(400, 1000, bands))
    return table.assign_coords(label=("sample", labels), group=("sample", np.arange(count) % 5))


@contextmanager
def silenced():
    with redirect_stdout(io.StringIO()):
        yield


def component_curve(count, bands):
    from ikpls.fast_cross_validation.numpy import PLS

    table = made_up_values(count, bands)

    def ours():
        samples = Dataset.of(table, regression=True)
        return choose_size(hsi.Recipe.load("pls"), samples, silent)[1]["rmse"].to_numpy()

    @silenced()
    def theirs(algorithm, jobs):
        found = PLS(algorithm=algorithm).cross_validate(
            table.values,
            table.label.values,
            30,
            table.group.values,
            lambda truth, predicted, *_: ((predicted - truth) ** 2).sum(axis=(1, 2)),
            n_jobs=jobs,
            verbose=0,
        )
        return np.sqrt(sum(found.values()) / count)

    settings = min(((1, 1), (2, 1), (2, 2)), key=lambda both: best_time(lambda: theirs(*both))[0])
    race(
        f"Held-out error of 1 to 30 PLS components, {count:,} x {bands}",
        ours,
        {"ikpls": lambda: theirs(*settings)},
        agree=lambda a, b: np.allclose(a, b, rtol=1e-3),
    )
    classes = table.assign_coords(label=("sample", np.where(table.label > 0, "high", "low")))
    for kind, own in ((Ridge, table), (Lda, classes)):
        race(
            f"Held-out error of 30 settings of {kind.name}, {count:,} x {bands}",
            partial(path_of, kind, own),
            {"ikpls's 30 components": lambda: theirs(*settings)},
            agree=lambda *_: "",
        )


def path_of(kind, table):
    samples = Dataset.of(table, regression=kind is Ridge)
    loop = CrossValidation(samples, make_folds(samples), searching=True)
    tried = [hsi.Recipe(classifier=kind(value)) for value in np.geomspace(1e-8, 1, 30)]
    return list(map(loop.loss, loop.predict_each(tried)))


def many_classes():
    def train_and_score(recipe, table):
        return hsi.train(recipe, table), hsi.evaluate(recipe, table, leak=False)

    for count in (5,) if QUICK else (20, 200):
        random, codes = np.random.default_rng(0), np.arange(count).repeat(100)
        table = made_up_values(len(codes), 186).assign_coords(label=("sample", codes.astype(str)))
        table = table + random.normal(0, 0.03, (count, 186)).astype("f4")[codes]
        for recipe in ("lda", "auto"):
            seconds = best_time(partial(train_and_score, recipe, table))[0]
            figure(f"Train and score {recipe} on {count} classes of 100", f"{seconds:.3g} s")


def wide_band_search():
    for bands in (200,) if QUICK else (200, 2000):
        table = made_up_values(600, bands)
        table = table.assign_coords(label=("sample", np.where(table.label > 0, "high", "low")))
        seconds = best_time(lambda table=table: hsi.select_bands("lda", table))[0]
        figure(f"Band search on 600 x {bands:,}", f"{seconds:.3g} s")


def mapping_an_average(folder):
    scan = hsi.open_scan(folder / "tray_01.hdr")
    table = hsi.extract(folder, None, "lda", max_per_class=100).drop_vars("region")
    average, linear = (hsi.train(name, table) for name in ("auto", "lda"))
    everywhere = np.ones(scan.shape[1:], bool)
    race(
        f"Map a raw scan with auto's average, merged into {len(average.predictor.voters)}",
        lambda: average.predict(scan, mask=everywhere).values,
        {"our LDA": lambda: linear.predict(scan, mask=everywhere).values},
        agree=lambda *_: "",
    )


def main():
    component_curve(645, 700)
    component_curve(5000 if QUICK else 50_000, 186)
    wide_band_search()
    many_classes()
    with scratch() as folder:
        hsi.samples.simulate_trays(folder, 4, bands=186, **SIZE)
        mapping_an_average(folder)
        against_release(folder)
        against_libraries(hsi.extract(folder, None, "auto"))


if __name__ == "__main__":
    main()
