"""Fit the members of a committee, and merge the linear ones."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.progress import held_at, tracked
from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.predict.committee import CommitteePredictor, Voter, bound
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.predictor import Predictor
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.committee import Committee
from napari_hsi.spectra.scaling import Standard
from napari_hsi.spectra.steps import Step, bind_all, fit_steps
from napari_hsi.spectra.transform import Linear, Pick

FitTogether = Callable[[Sequence[Classifier], TrainingData], Iterator[Predictor]]
Steps = tuple[Step, ...]


def fit_committee(
    classifier: Committee, data: TrainingData, fit: FitTogether
) -> CommitteePredictor:
    """Fit the members, whose steps take the features as spectra."""
    members, axis = classifier.parsed(), data.bands
    if axis is None:
        if any(member.steps for member in members):
            raise RecipeError(
                "A committee's steps work on spectra. Leave the recipe's features empty."
            )
        axis = Axis.make(data.features.shape[1])
    alike = defaultdict[tuple[Steps, bool], list[tuple[Classifier, float]]](list)
    for member, weight in zip(members, classifier.weights or [1.0] * len(members), strict=True):
        alike[member.steps, member.scaled].append((member.classifier, weight))
    axis = Axis.make(len(axis), axis.positions, camera=axis.camera)
    voters: list[tuple[Voter, float]] = []
    for done, (steps, scaled) in enumerate(tracked(list(alike), data.progress, "Fitting")):
        fitted = steps
        if any(step.needs_fitting for step in steps):
            fitted = fit_steps(steps, data.features, axis, data.targets)
        rows = bound(fitted, axis)[0](data.features)
        if not np.isfinite(rows).all():
            raise DataError(
                f"The committee's steps {', '.join(step.name for step in steps)} leave some "
                "training samples without values. Remove those members, or those samples."
            )
        scale = (
            Standard().statistics(rows).astype(np.float32) if scaled else _unscaled(rows.shape[1])
        )
        progress = held_at(data.progress, done, len(alike), "Fitting")
        own = replace(data, rows=(rows - scale[0]) / scale[1], progress=progress)
        for family in dict.fromkeys(type(one) for one, _ in alike[steps, scaled]):
            kin, weights = zip(
                *(p for p in alike[steps, scaled] if type(p[0]) is family), strict=True
            )
            voters += zip(
                (Voter(fitted, scale, one) for one in fit(kin, own)), weights, strict=True
            )
    merged, weights = zip(*_merged(voters, data.features, axis), strict=True)
    fallback = data.target.columns(data.targets).mean(axis=0)
    return CommitteePredictor(axis, merged, np.array(weights), fallback)


def _merged(
    voters: list[tuple[Voter, float]], rows: Floats, axis: Axis
) -> Iterator[tuple[Voter, float]]:
    """Make one linear model of all that are linear after the same steps, so that maps are quick."""
    by_stem = defaultdict[Steps, list[tuple[Voter, float]]](list)
    for voter, weight in voters:
        if isinstance(voter.predictor, LinearPredictor):
            by_stem[_up_to_last_curved(voter.steps, axis)].append((voter, weight))
        else:
            yield voter, weight
    for stem, linear in by_stem.items():
        transform, after = bind_all(stem, axis)
        centre = transform(rows[:: len(rows) // 500 + 1]).mean(axis=0)[after.good]
        # A linear model is known by what it makes of one spectrum, and of a step in each band.
        probes = np.zeros((len(centre) + 1, len(after)))
        probes[:, after.good] = centre + np.eye(len(centre) + 1, len(centre), -1)
        total, scores = sum(weight for _, weight in linear), np.zeros((1, 1))
        for voter, weight in linear:
            rest, final = bind_all(voter.steps[len(stem) :], after)
            model, features = (
                voter.predictor,
                (rest(probes)[:, final.good] - voter.scale[0]) / voter.scale[1],
            )
            assert isinstance(model, LinearPredictor)
            scores = scores + weight / total * (
                (features - model.centre) @ model.weights + model.bias
            )
        yield (
            Voter(
                stem,
                _unscaled(len(centre)),
                LinearPredictor(centre, scores[1:] - scores[0], scores[0]),
            ),
            total,
        )


def _up_to_last_curved(steps: Steps, axis: Axis) -> Steps:
    count = 0
    for number, step in enumerate(steps, start=1):
        transform, axis = bind_all((step,), axis)
        if not all(isinstance(part, Linear | Pick) for part in transform.parts):
            count = number
    return steps[:count]


def _unscaled(width: int) -> Floats:
    return np.array([np.zeros(width), np.ones(width)], np.float32)
