"""A quick linear model of part of the labels, which stands in while the real recipe is at work."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import xarray as xr

from napari_hsi.core.errors import CancelledError, HsiError
from napari_hsi.core.progress import Progress
from napari_hsi.core.table import WEIGHT
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.training import dataset_for, suited_to
from napari_hsi.predict.model import Model
from napari_hsi.project.entries import Entry
from napari_hsi.project.project import Project
from napari_hsi.project.scoring import Holdout, Score
from napari_hsi.project.training_set import TrainingSet
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.dense_classifiers import Lda, PartialLeastSquares, Ridge
from napari_hsi.recipes.recipe import Recipe

FEW_CUBES, PIXELS_PER_CLASS, MOST_SAMPLES = 8, 1000, 5000
QUICK_PIXELS = 50_000
"""A linear recipe is done with this many painted pixels too soon to need a stand-in."""

T = TypeVar("T")


class FirstLook:
    """Gives a provisional model or score, or None where there is no need or no way."""

    def __init__(self, project: Project, progress: Progress) -> None:
        self._project, self._progress = project, progress
        self._whole: xr.DataArray | None = None

    def table(self) -> xr.DataArray:
        """Return the project's whole table, which the first look may have read already."""
        return self._project.table(progress=self._progress) if self._whole is None else self._whole

    def model(self) -> Model | None:
        """Fit the stand-in."""
        from napari_hsi.learn.fitting import fit_model

        return self._attempt(lambda recipe, samples: fit_model(recipe, samples, self._progress))

    def score(self, holdout: Holdout) -> Score | None:
        """Cross-validate the stand-in, with the same kind of groups held out."""
        from napari_hsi.learn.evaluation.evaluate import evaluate

        def scored(recipe: Recipe, samples: Dataset) -> Score:
            table, options = samples.to_table(), holdout.validation
            made = evaluate(recipe, table, progress=self._progress, **options)
            basis = f"{len(samples):,} samples"
            # Each sample of a large class stands for several, and the matrix counts it so.
            total = made.confusion.to_numpy().sum() if samples.legend.names else len(samples)
            if total > len(samples):
                basis += f", which stand for the {total:,} in the matrix"
            headline = (
                f"Provisional: {made.in_words(made.main_score)}, by a quick linear model on "
                f"{basis}. This is not yet the score of your recipe."
            )
            score = Score(replace(made, notes=()), headline, is_provisional=True)
            score.work_out()
            return score

        return self._attempt(scored)

    def _attempt(self, work: Callable[[Recipe, Dataset], T]) -> T | None:
        if not _is_needed(self._project):
            return None
        try:
            return work(*self._stand_in())
        except CancelledError:
            raise
        except HsiError:
            return None  # if the real recipe fails too, it will say why

    def _stand_in(self) -> tuple[Recipe, Dataset]:
        project, few = self._project, _with_few_cubes(self._project)
        table = TrainingSet.of(few).table(self._progress, max_per_class=PIXELS_PER_CLASS)
        if few is project and (project.from_tables or WEIGHT not in table.coords):
            self._whole = table
        samples = dataset_for(suited_to(project.recipe, table), table).subsample(MOST_SAMPLES, 0)
        quick = Lda() if samples.legend.names else Ridge(1e-4)
        return project.recipe.replace(classifier=quick, context=None, decision=Decision()), samples


def _is_needed(project: Project) -> bool:
    classifier = project.recipe.classifier
    is_linear = isinstance(classifier, Lda | Ridge | PartialLeastSquares)
    painted = 0 if project.label_column else project.painted_pixels.total()
    is_small = len(project.labelled()) <= FEW_CUBES and painted <= QUICK_PIXELS
    return classifier.floor is None and not (is_linear and is_small)


def _with_few_cubes(project: Project) -> Project:
    """Keep cubes from across the project, and one more for each class that those lack."""
    entries, column = project.labelled(), project.label_column
    if len(entries) <= FEW_CUBES:
        return project

    def classes(entry: Entry) -> set[object]:
        if column is not None:
            return set() if project.value_columns else {entry.fields.get(column)}
        return {entry.whole_class, *getattr(project.paint.get(entry.id), "counts", ())}

    kept = [entries[index] for index in np.linspace(0, len(entries) - 1, FEW_CUBES, dtype=int)]
    seen = set[object]().union(*map(classes, kept))
    for entry in entries:
        if classes(entry) - seen and len(kept) < 2 * FEW_CUBES:
            kept.append(entry)
            seen |= classes(entry)
    return replace(project, entries=tuple(kept))
