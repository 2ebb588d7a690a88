"""Fitting a user's own scikit-learn estimator."""

from typing import Any

import numpy as np

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.typing import Indices
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.sampling import in_true_shares
from napari_hsi.predict.estimator import EstimatorPredictor
from napari_hsi.recipes.classifier import Estimator


def fit_estimator(classifier: Estimator, data: TrainingData) -> EstimatorPredictor:
    """Fit a copy of the estimator."""
    if classifier.estimator is None:
        raise RecipeError(
            f"A file only names the estimator {classifier.description}. Give it again in Python."
        )
    from sklearn.base import clone

    estimator, kept = clone(classifier.estimator), in_true_shares(data, data.seed)
    options = {} if data.groups is None else _with_groups(estimator, data.groups[kept])
    estimator.fit(data.features[kept].copy(), data.targets[kept], **options)
    return EstimatorPredictor(estimator)


def _with_groups(estimator: Any, groups: Indices) -> dict[str, Indices]:
    """Return the options of ``fit`` that make a search in the estimator hold out whole groups."""
    from sklearn import get_config
    from sklearn.base import is_classifier
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
    from sklearn.pipeline import Pipeline
    from sklearn.utils.metadata_routing import get_routing_for_object
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        own = {
            f"{name}__{key}": value
            for name, step in estimator.steps
            for key, value in _with_groups(step, groups).items()
        }
        return {"groups": groups} if own and get_config()["enable_metadata_routing"] else own
    if not hasattr(estimator, "param_grid") and not hasattr(estimator, "param_distributions"):
        takes_them = hasattr(estimator, "fit") and has_fit_parameter(estimator, "groups")
        return {"groups": groups} if takes_them else {}
    if (estimator.cv is None or isinstance(estimator.cv, int)) and np.ptp(groups):
        kind = StratifiedGroupKFold if is_classifier(estimator) else GroupKFold
        estimator.cv = kind(min(estimator.cv or 5, len(np.unique(groups))))
    wanted = get_routing_for_object(estimator.cv).consumes("split", ["groups"])
    return {"groups": groups} if wanted else {}
