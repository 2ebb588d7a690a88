"""Fit single trees, forests and boosted trees with their own libraries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from dask.system import CPU_COUNT

from napari_hsi.core.errors import CancelledError, MissingDependencyError, RecipeError, require
from napari_hsi.core.threads import cancellable
from napari_hsi.core.typing import Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.dense import prior_shift, sample_weights, weight_by_class
from napari_hsi.learn.fit.sampling import in_true_shares
from napari_hsi.learn.fit.tree_export import from_lightgbm, from_scikit_learn, from_xgboost
from napari_hsi.predict.ensemble import Ensemble
from napari_hsi.predict.trees import TreePredictor
from napari_hsi.recipes.tree_classifiers import (
    Boosting,
    DecisionTree,
    LightGbm,
    RandomForest,
    XgBoost,
)

GROWING = "Growing trees"
SAMPLES_PER_REPORT = 100_000
"""A forest grows in batches of trees that see about this many samples between them."""
SMALL_TABLE = 200_000
MANY_SAMPLES, FEATURES_PER_TREE = 12_000, 32
"""Neighbouring bands are so alike that a tree loses nothing if it sees only a draw of them."""


def fit_tree(classifier: DecisionTree, data: TrainingData) -> TreePredictor:
    """Grow one tree with scikit-learn."""
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(**asdict(classifier), random_state=data.seed)
    kept = slice(None) if classifier.class_weight else in_true_shares(data, data.seed)
    data.progress(0, 1, GROWING)
    fit = partial(tree.fit, data.features[kept], data.targets[kept])
    cancellable(fit, partial(data.progress, 0, 1, GROWING))
    data.progress(1, 1, GROWING)
    return TreePredictor(from_scikit_learn([tree]))


def fit_forest(classifier: RandomForest, data: TrainingData) -> TreePredictor:
    """Grow scikit-learn's forest, in batches so that it can be cancelled."""
    from sklearn.ensemble import RandomForestClassifier

    options = asdict(classifier)
    if classifier.class_weight:  # scikit-learn warns of "balanced" when a forest grows in batches
        options["class_weight"] = weight_by_class(data, "balanced")
        data = replace(data, class_weights=None)
    forest = RandomForestClassifier(
        **options, warm_start=True, n_jobs=CPU_COUNT, random_state=data.seed
    )
    total = classifier.n_estimators
    batch = CPU_COUNT * max(SAMPLES_PER_REPORT // (len(data.targets) * CPU_COUNT), 2)
    if data.class_weights is not None:
        batch = 2 * CPU_COUNT  # each batch sees other samples of the rare classes
    features = np.asfortranarray(data.features)  # a split reads one feature of many samples
    for done in range(0, total, batch):
        data.progress(done, total, GROWING)
        kept = in_true_shares(data, data.seed + done)
        forest.set_params(n_estimators=min(done + batch, total))
        if classifier.max_samples:  # it also warns of a share that leaves few samples
            forest.max_samples = max(int(classifier.max_samples * len(data.targets[kept])), 1)
        fit = partial(forest.fit, features[kept], data.targets[kept])
        cancellable(fit, partial(data.progress, done, total, GROWING))
    data.progress(total, total, GROWING)
    return TreePredictor(from_scikit_learn(forest.estimators_))


def fit_lightgbm(classifier: LightGbm, data: TrainingData) -> TreePredictor:
    """Boost with LightGBM."""
    with _needing_openmp("LightGBM"):
        import lightgbm

    many = {"objective": "multiclass", "num_class": data.n_classes}
    options = _boosting_options(classifier, data) | {
        **(many if data.n_classes > 2 else {"objective": "binary"}),
        "subsample_freq": 1,  # without it, subsample is ignored
        # With LightGBM's own 20, a small table could not be split at all.
        "min_child_samples": classifier.min_child_samples
        or int(np.clip(len(data.targets) // 5, 1, 20)),
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    if classifier.colsample_bytree is None:
        share = options["colsample_bytree"] = _feature_share(data)
        if share < 1:
            data.note_shortcut(f"each tree saw {FEATURES_PER_TREE} features, drawn anew")
    if classifier.subsample * len(data.targets) < 1:
        raise RecipeError(
            f"lightgbm: a subsample of {classifier.subsample:g} leaves none of the "
            f"{len(data.targets)} samples. Raise subsample."
        )
    weights = _sample_weights(classifier, data)
    matrix = lightgbm.Dataset(data.features, data.targets, weight=weights, params=options)

    def grow(after_round: Callable[[int], None]) -> Ensemble:
        booster = lightgbm.train(
            options,
            matrix,
            classifier.n_estimators,
            keep_training_booster=True,  # or it is written out and read back
            callbacks=[lambda state: after_round(state.iteration + 1)],
        )
        return from_lightgbm(booster)

    try:
        ensemble = _boosted(grow, classifier.n_estimators, data)
    except lightgbm.basic.LightGBMError as error:
        raise _refusal(classifier) from error
    return _with_priors(ensemble, classifier, data)


def fit_xgboost(classifier: XgBoost, data: TrainingData) -> TreePredictor:
    """Boost with XGBoost."""
    with _needing_openmp("XGBoost"):
        xgboost = require("xgboost", extra="xgboost")

    many = {"objective": "multi:softprob", "num_class": data.n_classes}
    options = _boosting_options(classifier, data) | {
        **(many if data.n_classes > 2 else {"objective": "binary:logistic"}),
        "verbosity": 0,
    }
    weights = _sample_weights(classifier, data)

    def grow(after_round: Callable[[int], None]) -> Ensemble:
        with xgboost.config_context(verbosity=0):
            matrix = xgboost.QuantileDMatrix(
                data.features,
                data.targets,
                weight=weights,
                max_bin=classifier.max_bin,
                nthread=_threads(data),
            )
            booster = xgboost.Booster(options, [matrix])
            for done in range(classifier.n_estimators):
                booster.update(matrix, done)
                after_round(done + 1)
            return from_xgboost(booster)

    try:
        ensemble = _boosted(grow, classifier.n_estimators, data)
    except xgboost.core.XGBoostError as error:
        raise _refusal(classifier) from error
    return _with_priors(ensemble, classifier, data)


def _boosted(
    grow: Callable[[Callable[[int], None]], Ensemble], total: int, data: TrainingData
) -> Ensemble:
    """Grow on a thread that ends with the round, so that a cancel need not wait for a slow one.

    Only that thread may call the library. OpenMP keeps a team for each caller, and is much slower
    once there are more of those threads than cores.
    """
    done, is_wanted = 0, True

    def report() -> None:
        if not is_wanted:
            raise CancelledError
        data.progress(done, total, GROWING)

    def after_round(count: int) -> None:
        nonlocal done
        done = count
        report()

    report()
    try:
        return cancellable(partial(grow, after_round), report)
    finally:
        is_wanted = False


@contextmanager
def _needing_openmp(library: str) -> Iterator[None]:
    """Say what to install if an import fails for want of it. XGBoost's error is a ValueError."""
    try:
        yield
    except (OSError, ValueError) as error:
        if isinstance(error, ValueError) and type(error).__name__ != "XGBoostError":
            raise
        raise MissingDependencyError(
            f"{library} needs OpenMP: brew install libomp on macOS, apt install libgomp1 on "
            "Debian, or Microsoft's Visual C++ Redistributable on Windows."
        ) from error


def _feature_share(data: TrainingData) -> float:
    count, width = data.features.shape
    return 1.0 if data.exact or count < MANY_SAMPLES else min(FEATURES_PER_TREE / width, 1.0)


def _threads(data: TrainingData) -> int:
    """Boosting's threads wait for each other at every split, which costs a small table dearly."""
    return CPU_COUNT if data.features.size > SMALL_TABLE else 1


def _boosting_options(classifier: Boosting, data: TrainingData) -> dict[str, Any]:
    """Both libraries know the settings by their scikit-learn names."""
    options = classifier.to_dict() | {"n_jobs": _threads(data), "seed": data.seed}
    handled_here = "name", "n_estimators", "class_weight"
    return {key: value for key, value in options.items() if key not in handled_here}


def _sample_weights(classifier: Boosting, data: TrainingData) -> Floats | None:
    return sample_weights(data, "balanced") if classifier.class_weight else None


def _with_priors(ensemble: Ensemble, classifier: Boosting, data: TrainingData) -> TreePredictor:
    offset = ensemble.offset + prior_shift(data, classifier.class_weight)
    return TreePredictor(replace(ensemble, offset=offset.astype(np.float32)))


def _refusal(classifier: Boosting) -> RecipeError:
    return RecipeError(
        f"{classifier.describe()} could not be fitted to these samples. "
        "Move its settings nearer to their defaults."
    )
