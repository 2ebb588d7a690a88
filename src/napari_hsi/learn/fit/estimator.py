"""Fitting a user's own scikit-learn estimator."""

from napari_hsi.core.errors import RecipeError
from napari_hsi.learn.fit.data import TrainingData, fit_predictor
from napari_hsi.learn.fit.sampling import in_true_shares
from napari_hsi.predict.estimator import EstimatorPredictor
from napari_hsi.predict.predictor import Predictor
from napari_hsi.recipes.classifier import Estimator


@fit_predictor.register
def _fit(classifier: Estimator, data: TrainingData) -> Predictor:
    if classifier.estimator is None:
        raise RecipeError(
            f"A file only names the estimator {classifier.description}. Give it again in Python."
        )
    from sklearn.base import clone

    kept = in_true_shares(data, data.seed)
    fitted = clone(classifier.estimator).fit(data.features[kept].copy(), data.targets[kept])
    return EstimatorPredictor(fitted)
