"""Many SVMs on one fold: the products of the samples are worked out once, and each kernel once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.learn.fit.dense import weight_by_class
from napari_hsi.learn.fit.kernel import gamma_of
from napari_hsi.learn.tuning.prepared_folds import PreparedFold
from napari_hsi.predict import votes
from napari_hsi.predict.kernel import LOWEST_EXPONENT
from napari_hsi.recipes.dense_classifiers import Svm

MOST_VALUES = 2**26
"""The products of all folds together may take 0.5 GB."""


def kernel_of(classifier: Svm) -> Svm:
    """Return what the SVMs that differ only in C have in common."""
    return replace(classifier, C=1.0)


@dataclass(frozen=True, eq=False)
class Products:
    """Dot products about the training mean: (training, then held-out samples) by training."""

    fold: PreparedFold
    dots: Floats
    squares: Floats
    along_mean: Floats
    mean_square: float

    @classmethod
    def of(cls, fold: PreparedFold) -> "Products":
        """Multiply out the fold's features."""
        count = len(fold.data.features)
        rows = np.concatenate([fold.data.features, fold.features], dtype=np.float64)
        mean = rows[:count].mean(axis=0)
        rows -= mean
        dots = np.empty((len(rows), count))
        np.matmul(rows[:count], rows[:count].T, out=dots[:count])
        np.matmul(rows[count:], rows[:count].T, out=dots[count:])
        return cls(fold, dots, np.einsum("ij,ij->i", rows, rows), rows @ mean, mean @ mean)

    def predict(self, classifiers: Sequence[Svm], progress: Progress) -> dict[Svm, Array]:
        """Return the held-out classes of SVMs that differ only in C."""
        from sklearn import config_context
        from sklearn.svm import SVC

        first, data = classifiers[0], self.fold.data
        train, test = np.split(self._kernel(first), [len(data.targets)])
        weights = weight_by_class(data, first.class_weight)
        model = SVC(kernel="precomputed", max_iter=first.max_iter, class_weight=weights)
        found, settled = {}, False
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for classifier in sorted(classifiers, key=lambda svm: svm.C):
                if not settled:
                    progress(0, 1, "Fitting")
                    model.C = classifier.C
                    try:
                        model.fit(train, data.targets)
                    except ValueError as error:
                        raise _overflow(first) from error
                    codes = self.fold.widened(_vote(model, test))
                    # Where no coefficient is near its bound, a higher bound changes nothing.
                    bound = classifier.C * model.class_weight_.min()
                    settled = not model.fit_status_ and np.abs(model.dual_coef_).max() < bound / 2
                found[classifier] = codes
        return found

    def _kernel(self, svm: Svm) -> Floats:
        if svm.kernel == "linear":
            return self.dots
        gamma, count = gamma_of(svm.gamma, self.fold.data.features), self.dots.shape[1]
        if svm.kernel == "rbf":
            values = self.dots * (2 * gamma)
            values -= gamma * self.squares[:, None]
            values -= gamma * self.squares[:count]
            return np.exp(values.clip(LOWEST_EXPONENT, 0, out=values), out=values)
        values = self.dots + self.along_mean[:, None]
        values += self.along_mean[:count] + self.mean_square
        values *= gamma
        values += svm.coef0
        if svm.kernel == "sigmoid":
            return np.tanh(values, out=values)
        if np.abs(values).max() > np.finfo(np.float32).max ** (1 / svm.degree):
            raise _overflow(svm)
        power = values.copy()
        for _ in range(svm.degree - 1):
            power *= values
        return power


def _vote(model: Any, kernel: Floats) -> Indices:
    """Return what ``SVC.predict`` would, by one matrix product."""
    coefficients, counts = model.dual_coef_, model.n_support_
    owned = np.repeat(np.eye(len(counts), dtype=bool), counts, axis=1)
    weights = np.zeros((len(model.intercept_), kernel.shape[1]))
    weights[:, model.support_] = votes.by_pair(coefficients * owned[:, None])
    margins = weights @ kernel.T + model.intercept_[:, None]
    # For two classes scikit-learn turns libsvm's signs round.
    return votes.tally(-margins if len(counts) == 2 else margins).argmax(axis=0)


def _overflow(svm: Svm) -> RecipeError:
    return RecipeError(f"svm: the {svm.kernel} kernel overflows. Lower gamma or degree.")
