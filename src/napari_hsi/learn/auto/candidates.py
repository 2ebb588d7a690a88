"""What the search tries: ways to prepare the spectra, and classifiers. Simpler ones come first."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.kinds import kind_of
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.fitting import complete_recipe
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.dense_classifiers import Lda, PlsDa, Ridge, Svm, Svr
from napari_hsi.recipes.metric_kernel import MetricKernel
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.plausibility import looks_like_absorbance
from napari_hsi.spectra.scaling import Standard
from napari_hsi.spectra.steps import (
    Absorbance,
    BandPick,
    Bin,
    Emsc,
    Part,
    Resample,
    SavitzkyGolay,
    Snv,
    Step,
    bind_all,
)
from napari_hsi.spectra.transform import transform_rows

PAPERS = ("asparagus", "stem-rust", "cuscuta")
MOST_BANDS = 450
"""Longer spectra are binned, which costs broad absorption bands nothing and saves much time."""
FEWEST_FOR_SNV, FEWEST_FOR_FILTERS = 5, 20
DARKEST_FOR_ABSORBANCE = 0.02
"""As a share of the mean. With darker values, new samples may reach 0, which has no logarithm."""
FEWEST_SVM_SAMPLES_PER_CLASS, MOST_SVM_SAMPLES = 5, 4000
"""With more, an SVM is slow to train and keeps too many vectors to map a scan quickly."""

SHRINKAGES = (0.5, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
PENALTIES = (1, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7)
THIRDS = tuple(Part(round(n / 6, 3), round((n + 2) / 6, 3)) for n in range(5))
FEWEST_FOR_THIRDS = 30
METRICS = (
    MetricKernel(focus=0.5, focus_shrinkage=0.02),
    MetricKernel(),
    MetricKernel(focus=0.5, focus_shrinkage=1e-3),
    MetricKernel(shrinkage=0.02),
)
WIDTHS_AND_RIDGES = ((0.1, 0.03), (0.1, 1e-3), (0.6, 0.2), (0.6, 0.01))


class Candidates:
    """The recipes that fill the empty slots of one recipe, for one table."""

    def __init__(self, recipe: Recipe, samples: Dataset, *, keep_steps: bool = False) -> None:
        self.recipe, self.samples, self._values = recipe, samples, samples.target.is_regression
        self._left_open = recipe.scaling is None and recipe.features is None
        self._done = complete_recipe(recipe, samples).steps
        self._axis = bind_all(self._done, samples.history.original_axis)[1]
        # Steps would make a model of a few chosen bands need all the others again.
        self._may_add_steps = (
            recipe.bands is None
            and not recipe.spectrum_steps
            and all(map(_only_sets_bands, recipe.pixel_steps))
            and (self._left_open or not keep_steps)
        )
        size = math.ceil(self._axis.good.sum() / MOST_BANDS)
        binned = self._may_add_steps and size > 1 and not _among(Bin(), self._done)
        self._binning: tuple[Step, ...] = (Bin(size),) if binned else ()

    def preparations(self) -> list[Recipe]:
        """Return the recipe with each choice of steps. The first adds nothing that can fail."""
        bands = len(bind_all(self._binning, self._axis)[1].good_bands)
        short, long = max(5, bands // 30 | 1), max(9, bands // 14 | 1)
        smooth, slope = SavitzkyGolay(short, 2), SavitzkyGolay(short, 2, 1)
        choices: list[tuple[Step, ...]] = [(), (Snv(),), (smooth, Snv()), (slope,), (Snv(), slope)]
        choices.append((SavitzkyGolay(long, 2, 2), Snv()))
        if self._values:
            choices = [(), (Emsc(),), (slope,), (Snv(), slope), (SavitzkyGolay(long, 2, 2),)]
        if self._may_add_steps and self._has_logarithm():
            choices += [(Absorbance(),), (Absorbance(), slope)]
        scaling = self.recipe.scaling or (None if self.recipe.features else Standard())
        return [
            self._with_steps(steps).replace(scaling=scaling)
            for steps in choices
            if not steps or (self._may_add_steps and all(self._suits(s, bands) for s in steps))
        ]

    def unscaled(self, preparation: Recipe) -> list[Recipe]:
        """Return linear models without the scaling, which blows up bands that hold only noise."""
        return with_each(preparation.replace(scaling=self.recipe.scaling), self.linear())

    def scaled_and_not(self) -> list[Recipe]:
        """Return each preparation, and again without any scaling that was added."""
        both = [(one, one.replace(scaling=self.recipe.scaling)) for one in self.preparations()]
        return list(dict.fromkeys(one for pair in both for one in pair))

    def stretches(self, preparation: Recipe) -> list[Recipe]:
        """Return a simple preparation on overlapping thirds, which escape a band that drifts."""
        added = preparation.spectrum_steps[len(self.recipe.spectrum_steps) + len(self._binning) :]
        is_simple = not added or getattr(added[-1], "deriv", 0) == 1
        if not (is_simple and self._may_add_steps and self._axis.good.sum() >= FEWEST_FOR_THIRDS):
            return []
        return [
            self._with_steps((*added, part)).replace(scaling=preparation.scaling) for part in THIRDS
        ]

    def screening(self) -> list[Classifier]:
        """Return the few classifiers by which preparations are compared."""
        return [*self.linear(), *self.kernels()[:4]]

    def linear(self) -> list[Classifier]:
        """Return discriminants, or ridge regressions for a measured value."""
        return list(map(Ridge, PENALTIES)) if self._values else list(map(Lda, SHRINKAGES))

    def kernels(self) -> list[Classifier]:
        """Return kernel ridge in each metric."""
        if self._values:
            points = product((1.0, 0.1), (0.15, 0.6), (0.1, 1e-2, 1e-3, 1e-4))
            return [
                MetricKernel(shrinkage, gamma=gamma, alpha=alpha, regression=True)
                for shrinkage, gamma, alpha in points
            ]
        grid = product(METRICS, WIDTHS_AND_RIDGES)
        return [replace(metric, gamma=gamma, alpha=alpha) for metric, (gamma, alpha) in grid]

    def neighbours(self, leader: Recipe) -> list[Recipe]:
        """Return variations of the best kernel model so far that lie outside the grid."""
        kernel = leader.classifier
        if not isinstance(kernel, MetricKernel):
            return []
        factor = 2.5 if kernel.gamma > MetricKernel.gamma else 0.25
        gamma = float(f"{kernel.gamma * factor:.2g}")
        others = [replace(kernel, gamma=gamma, alpha=kernel.alpha * min(factor, 1))]
        if not self._values:
            counts = np.unique(self.samples.targets, return_counts=True)[1]
            if counts.max() > 2 * counts.min():
                others.append(replace(kernel, class_weight="balanced"))
        return with_each(leader, others)

    def resized(self, leader: Recipe, factor: float) -> Recipe:
        """Return a kernel model with this many times the centres."""
        kernel = leader.classifier
        if isinstance(kernel, MetricKernel):
            kernel = replace(kernel, n_components=round(factor * kernel.n_components))
        return leader.replace(classifier=kernel)

    def challengers(self, leader: Recipe) -> list[Recipe]:
        """Return the slower recipes: PLS-DA and SVMs on the best steps so far, and the presets."""
        if self._values:
            machines = [Svr(C=10), Svr(C=100, epsilon=0.03)]
            return with_each(leader, machines) if len(self.samples) <= MOST_SVM_SAMPLES else []
        others = with_each(leader, [PlsDa(5), PlsDa(12), Svm(C=10), Svm(C=100)])
        others += [self._paper(Recipe.load(name)) for name in PAPERS]
        count = len(self.samples)
        if (
            FEWEST_SVM_SAMPLES_PER_CLASS * self.samples.target.n_outputs
            <= count
            <= MOST_SVM_SAMPLES
        ):
            return others
        return [recipe for recipe in others if not isinstance(recipe.classifier, Svm)]

    @property
    def may_average(self) -> bool:
        """Whether an average is worth it: not for pixels, which gain little and must map fast."""
        return self._left_open and not (
            self.recipe.per_pixel and self.samples.column("region") is not None
        )

    def _paper(self, paper: Recipe) -> Recipe:
        bands = len(self._axis.good_bands)
        steps = [s for s in dict.fromkeys(paper.steps) if self._suits(s, bands)]
        return self._with_steps(tuple(steps) if self._may_add_steps else ()).replace(
            scaling=self.recipe.scaling or paper.scaling,
            features=self.recipe.features or paper.features,
            classifier=paper.classifier,
        )

    def _with_steps(self, steps: tuple[Step, ...]) -> Recipe:
        # Pixel steps would change what a mask sees, and so which pixels the model is meant for.
        return self.recipe.replace(
            spectrum_steps=(*self.recipe.spectrum_steps, *self._binning, *steps)
        )

    def _suits(self, step: Step, bands: int) -> bool:
        if isinstance(step, SavitzkyGolay):
            enough = bands >= max(FEWEST_FOR_FILTERS, step.window) and _is_continuous(self._axis)
        else:
            enough = bands >= (
                FEWEST_FOR_FILTERS if isinstance(step, Emsc) else FEWEST_FOR_SNV
            ) or not isinstance(step, Snv | Emsc)
        return enough and not _among(step, self._done)

    def _has_logarithm(self) -> bool:
        kind = kind_of(self.samples.table)
        if kind == "absorbance" or not all(step.keeps_kind for step in self._done):
            return False
        values, rows = self.samples.table.values, self.samples.rows
        bands = Axis.of(self.samples.table).good_bands
        darkest = transform_rows(lambda tile: tile.min(axis=1), values, bands, rows).min()
        mean = values[rows[:: len(rows) // 1000 + 1]][:, bands].mean(axis=0)
        if kind is None and looks_like_absorbance(
            mean, Axis.of(self.samples.table)[bands].wavelengths
        ):
            return False
        return bool(darkest > DARKEST_FOR_ABSORBANCE * mean.mean() > 0)


def with_each(preparation: Recipe, classifiers: Sequence[Classifier]) -> list[Recipe]:
    """Return the recipe with each of these classifiers."""
    return [preparation.replace(classifier=classifier) for classifier in classifiers]


def _among(step: Step, steps: tuple[Step, ...]) -> bool:
    return any(type(step) is type(other) for other in steps)


def _only_sets_bands(step: Step) -> bool:
    return isinstance(step, BandPick | Bin | Resample)


def _is_continuous(axis: Axis) -> bool:
    """Whether most bands lie in runs that a filter can work along."""
    lengths = np.array([run.stop - run.start for run in axis.segments()])
    return bool(lengths[lengths >= 5].sum() > 0.8 * lengths.sum())
