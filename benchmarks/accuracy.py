"""The figures of docs/accuracy.md. NAPARI_HSI_TEST_DATA names the folder of the real data.

Give any of ``tables``, ``seeds``, ``pines``, ``unfamiliar`` and ``calibration`` to run only those.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from harness import QUICK
from scipy.ndimage import maximum_filter

import napari_hsi as hsi
from napari_hsi.algorithms.scores import roc_auc
from napari_hsi.core.axis import Axis
from napari_hsi.core.table import make_table
from napari_hsi.predict.rule import DecisionRule
from napari_hsi.samples.public import indian_pines

DATA = os.environ.get("NAPARI_HSI_TEST_DATA", "")
RECIPES = ("auto", "stem-rust") if QUICK else ("auto", "cuscuta", "stem-rust", "asparagus")
CALIBRATED = tuple(name for name in RECIPES if name != "cuscuta")
"""Calibrating the network would take a hundred slow refits."""
CHECKERBOARDS = ((15, 0),) if QUICK else ((15, 0), (15, 1), (10, 0))
"""The side of the squares, and whether the even or the odd ones are trained on."""

Row = tuple[object, ...]


def in_runs(table: xr.DataArray, count: int) -> xr.DataArray:
    """Cut each class into runs of rows, as groups."""
    runs = np.empty(len(table), int)
    for label in set(table.label.values):
        for run, rows in enumerate(np.array_split(np.flatnonzero(table.label == label), count)):
            runs[rows] = run
    return table.assign_coords(group=("sample", runs))


def neon_crowns(folder: Path) -> xr.DataArray:
    """Return the mean spectrum of each crown in each year, grouped by year."""
    sheet = pd.read_csv(folder / "labels.csv")
    means = [hsi.open_cube(folder / "crowns" / n).values.mean((1, 2)) for n in sheet.image_path]
    columns = {"label": sheet.taxonID.to_numpy(str), "group": sheet.tile_year}
    return make_table(np.array(means, np.float32), Axis.make(len(means[0])), columns)


@cache
def real_tables() -> dict[str, xr.DataArray]:
    """Return the tables with their groups."""
    data = Path(DATA)
    grapes = hsi.open_table(data / "grape-berries/grapes.csv", label="lab", group="test")
    if QUICK:
        return {"Grapes": grapes}
    myrtle = hsi.open_table(data / "myrtle-rust/myrtle.csv", label="Type")
    coffees = hsi.open_table(data / "coffee-nir/coffee_classification.csv", label="Coffee Type")
    return {
        "Myrtle rust": in_runs(myrtle, 5),
        "Grapes": grapes,
        "NEON crowns": neon_crowns(data / "neon-tree-crowns"),
        "Coffees": in_runs(coffees, 5),
    }


def recipe_of(name: str) -> hsi.Recipe:
    """Return a preset without its mask and unit, which were made for other scenes."""
    recipe = hsi.Recipe.load(name).replace(mask=None, unit=None)
    # No set has the paper's days, so each is scaled as one batch.
    return recipe.replace(scaling={"name": "channel", "by": ""}) if name == "stem-rust" else recipe


def tables() -> Iterator[Row]:
    """Macro F1 with whole groups held out."""
    yield ("Table", *RECIPES)
    for name, table in real_tables().items():
        yield (name, *(hsi.evaluate(recipe_of(r), table).scores["f1_macro"] for r in RECIPES))


def seeds() -> Iterator[Row]:
    """Macro F1 with other seeds, and with each class cut into other numbers of runs."""
    yield ("Table", "Recipe", "Seed 1", "Seed 2", "3 runs", "4 runs")
    for name, preset in product(list(real_tables())[:2], ("auto", "stem-rust", "asparagus")):
        table, recipe = real_tables()[name], recipe_of(preset)
        jobs = [(recipe.replace(seed=seed), table) for seed in (1, 2)]
        jobs += [(recipe, in_runs(table, count)) for count in (3, 4)]
        scores = (hsi.evaluate(*job).scores for job in jobs[: 1 if QUICK else None])
        yield (name, preset, *(score["f1_macro"] for score in scores))


@cache
def checkerboard(side: int, parity: int) -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    """Return Indian Pines, its training pixels, and the pixels over 2 from any training square."""
    cube, labels = indian_pines()
    ys, xs = np.indices(labels.shape)
    squares = (ys // side + xs // side) % 2 == parity
    training = hsi.extract(cube, labels.values * squares, max_per_class=20 if QUICK else None)
    return cube, training, hsi.extract(cube, labels.values * ~maximum_filter(squares, 5))


@cache
def pines_model(name: str, side: int, parity: int) -> hsi.Model:
    """Train a preset, with spatial context, on a checkerboard's squares."""
    return hsi.train(recipe_of(name).replace(context={}), checkerboard(side, parity)[1])


def pines() -> Iterator[Row]:
    """Overall accuracy on Indian Pines."""
    yield ("Recipe", "Training squares", "Per pixel", "With context")
    jobs = [("auto", *board) for board in CHECKERBOARDS]
    for name, side, parity in jobs + [(name, *CHECKERBOARDS[0]) for name in RECIPES[1:]]:
        model, (cube, _, test) = pines_model(name, side, parity), checkerboard(side, parity)
        found = model.predict(test).values, model.predict(cube).values[test.y.values, test.x.values]
        squares = f"{side} pixels, {('even', 'odd')[parity]}"
        yield (name, squares, *((labels == test.label.values).mean() for labels in found))


@cache
def splits() -> dict[str, list[tuple[hsi.Recipe, xr.DataArray, xr.DataArray]]]:
    """Return each set's held-out parts, with what auto chose on the training part of each."""
    found = {}
    for name, table in real_tables().items():
        groups = table.group.values
        parts = [(table[groups != group], table[groups == group]) for group in np.unique(groups)]
        found[name] = [(hsi.train(train).recipe, train, test) for train, test in parts]
    recipe = pines_model("auto", *CHECKERBOARDS[0]).recipe.replace(context=None)
    return found | {"Indian Pines": [(recipe, *checkerboard(*CHECKERBOARDS[0])[1:])]}


def unfamiliar() -> Iterator[Row]:
    """Each class left out of training in turn, against the other classes' held-out samples."""
    yield ("Set", "Mean AUC", "Lowest", "Highest", "Left-out class flagged", "Familiar flagged")
    for name, parts in splits().items():
        results = []
        for recipe, train, test in parts:
            recipe = recipe.replace(decision={"calibrate": False})
            for label in np.intersect1d(train.label, test.label)[: 2 if QUICK else None]:
                rest = train[train.label.values != label]
                distances = hsi.train(recipe, rest).unfamiliarity(test).values
                new, old = test.label.values == label, np.isin(test.label, rest.label)
                auc = roc_auc(new[new | old], distances[new | old])
                results.append((label, auc, *((distances[at] > 1).mean() for at in (new, old))))
        auc, new, old = pd.DataFrame(results).groupby(0).mean().to_numpy().T
        yield (name, auc.mean(), auc.min(), auc.max(), new.mean(), old.mean())


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Return the mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(bins))


def calibration() -> Iterator[Row]:
    """Expected calibration error on held-out groups, before and after calibration."""
    yield ("Set", *(f"{name}, {when}" for name in CALIBRATED for when in ("before", "after")))
    for name, parts in splits().items():
        errors = []
        for preset in CALIBRATED:
            outcomes: tuple[list[np.ndarray], ...] = ([], [])
            for chosen, train, test in parts:
                model = hsi.train(chosen if preset == "auto" else recipe_of(preset), train)
                for outcome, one in zip(
                    outcomes, (replace(model, rule=DecisionRule()), model), strict=True
                ):
                    shares = one.probabilities(test).transpose("sample", ...).values
                    right = model.classes[shares.argmax(axis=1)] == test.label.values
                    outcome.append(np.array([shares.max(axis=1), right]))
            errors += [calibration_error(*np.hstack(outcome)) for outcome in outcomes]
        yield (name, *errors)


def show(section: Callable[[], Iterator[Row]]) -> None:
    """Print a section as a Markdown table."""
    print(f"\n{section.__doc__}\n")
    for number, row in enumerate(section()):
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |" + f"\n{'|---' * len(row)}|" * (not number), flush=True)


if __name__ == "__main__":
    if not DATA:
        print("Set NAPARI_HSI_TEST_DATA to the folder of the real data to measure accuracy.")
        sys.exit()
    sections = (tables, seeds, pines, unfamiliar, calibration)
    for section in [one for one in sections if one.__name__ in sys.argv] or sections:
        show(section)
