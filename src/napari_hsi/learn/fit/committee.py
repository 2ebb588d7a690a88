"""Fit each member of a committee to the same samples."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.progress import held_at, tracked
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.predict.committee import CommitteePredictor, Voter, bound
from napari_hsi.predict.predictor import Predictor
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.committee import Committee
from napari_hsi.spectra.scaling import Standard


def fit_committee(
    classifier: Committee,
    data: TrainingData,
    fit_predictor: Callable[[Classifier, TrainingData], Predictor],
) -> CommitteePredictor:
    """Fit the members, whose steps take the features as spectra."""
    members, bands, voters = classifier.parsed(), data.bands, []
    if bands is None:
        raise RecipeError("A committee works on spectra. Leave the recipe's features empty.")
    for done, member in enumerate(tracked(members, data.progress, "Fitting")):
        transform, width = bound(member.steps, bands)
        rows = transform(data.features)
        if not np.isfinite(rows).all():
            raise DataError(
                f"The committee's member {member.describe()} leaves some training samples without "
                "values. Remove that member, or those samples."
            )
        unscaled = np.array([np.zeros(width), np.ones(width)])
        scale = (Standard().statistics(rows) if member.scaled else unscaled).astype(np.float32)
        progress = held_at(data.progress, done, len(members), "Fitting")
        own = replace(data, features=(rows - scale[0]) / scale[1], progress=progress)
        voters.append(Voter(member.steps, scale, fit_predictor(member.classifier, own)))
    weights = np.array(classifier.weights or [1.0] * len(members))
    return CommitteePredictor(
        bands, voters, weights, data.target.columns(data.targets).mean(axis=0)
    )
