"""Any fitted scikit-learn estimator as a predictor. It is saved with skops, not as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from napari_hsi.core.errors import FileError, require
from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.predictor import Predictor


@dataclass(frozen=True, eq=False)
class EstimatorPredictor(Predictor):
    """The estimator's own ``predict`` gives the class."""

    family: ClassVar[str] = "scikit-learn"
    estimator: Any

    @property
    def n_features(self) -> int:
        return int(self.estimator.n_features_in_)

    @property
    def n_outputs(self) -> int:
        return len(getattr(self.estimator, "classes_", [0]))

    def decide(self, rows: Floats) -> Array:
        return self.estimator.predict(rows).ravel() if len(rows) else np.empty(0, int)

    def scores(self, rows: Floats) -> Floats:
        predicted = self.decide(rows)
        if self.n_outputs == 1:
            return predicted.astype(np.float32)[:, None]
        scores = np.zeros((len(rows), self.n_outputs), np.float32)
        if len(rows) and hasattr(self.estimator, "predict_proba"):
            scores[:] = np.log(np.maximum(self.estimator.predict_proba(rows), 1e-6))
        # Some estimators' probabilities disagree with their own predictions.
        disagree = np.flatnonzero((scores.argmax(axis=1) != predicted) | ~scores.any(axis=1))
        scores[disagree, predicted[disagree]] = scores[disagree].max(axis=1) + 0.01
        return scores

    def arrays(self) -> dict[str, Array]:
        stored = require("skops.io", extra="sklearn").dumps(self.estimator)
        return {"skops": np.frombuffer(stored, np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], trusted: Sequence[str] = ()) -> Self:
        skops, stored = require("skops.io", extra="sklearn"), arrays["skops"].tobytes()
        unknown = [name for name in skops.get_untrusted_types(data=stored) if name not in trusted]
        if unknown:
            raise FileError(
                f"The model holds Python objects of the types {unknown}. If you trust them and "
                f"the file's author, open it with load_model(path, trusted={unknown})."
            )
        return cls(skops.loads(stored, trusted=list(trusted)))
