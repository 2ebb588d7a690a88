"""Fit components with limits for outliers, and SIMCA, which is made of such."""

from dataclasses import replace

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.learn.fit.data import TrainingData
from napari_hsi.learn.fit.linear import pls_components
from napari_hsi.learn.fit.sampling import spread_sample
from napari_hsi.predict.latent import Latent, SimcaPredictor
from napari_hsi.predict.predictor import Predictor
from napari_hsi.predict.stacked import parts_of
from napari_hsi.recipes.classifier import Classifier, members_of
from napari_hsi.recipes.dense_classifiers import PartialLeastSquares, Simca

SAMPLE = 3000
FALSE_ALARMS = 0.05
"""The chance that a clean table has any row beyond a limit."""
MOST_OUTLYING = 0.2
"""A larger share of the rows is a part of the material, and no accident."""
FEWEST_TO_SCREEN, RUNS = 15, 7
EXPLAINED, MOST_COMPONENTS = 0.99, 10


def fit_latents(
    classifier: Classifier, data: TrainingData, predictor: Predictor
) -> tuple[Latent, ...]:
    """Return the components of PLS, of SIMCA's classes, or for any other regressor those of PCA."""
    if isinstance(predictor, SimcaPredictor):
        return predictor.classes
    if data.target.legend.names and not isinstance(classifier, PartialLeastSquares):
        return ()
    parts = zip(
        members_of(classifier, len(data.parts)), data.parts, parts_of(predictor), strict=True
    )
    return tuple(_latent(*part) for part in parts)


def fit_simca(classifier: Simca, data: TrainingData) -> SimcaPredictor:
    """Fit each class alone, without its gross outliers."""
    from scipy.special import chdtri

    assert not isinstance(classifier.n_components, str)
    classes = []
    for code, name in enumerate(data.target.legend.names):
        if (key := ("simca", code)) not in data.shared:
            own = np.flatnonzero(data.targets == code)
            own = np.random.default_rng(data.seed).permutation(own)[: 4 * SAMPLE]
            rows = data.features[np.sort(own)].astype(np.float64)
            rows = rows[~gross_outliers(rows)]
            runs = np.array_split(np.arange(len(rows)), min(RUNS, len(rows)))
            others = [(run, np.delete(rows, run, axis=0)) for run in runs if len(rows) > 2]
            rests = [(rows[run] - rest.mean(axis=0), _principal_axes(rest)) for run, rest in others]
            data.shared[key] = rows, _principal_axes(rows), rests
        rows, axes, rests = data.shared[key]
        size = classifier.n_components
        if size > min(len(rows) - 2, rows.shape[1] - 1):
            raise DataError(
                f"simca with {size} components needs {size + 2} samples of each class and "
                f"{size + 1} bands, but {name} has {len(rows)} and {rows.shape[1]}."
            )
        latent = _with_spread(_of_axes(rows, axes[:, :size]), rows)
        # Rows lie nearer to components that were fitted to them than new samples will.
        q = [
            ((held - held @ own[:, :size] @ own[:, :size].T) ** 2).sum(axis=1)
            for held, own in rests
        ]
        distances = latent.distances(rows)[0], np.concatenate(q)
        units, freedoms = np.transpose([_as_chi_square(each) for each in distances])
        limits = np.append(units * chdtri(freedoms.sum(), classifier.alpha), [1, len(rows)])
        classes.append(_in_float32(replace(latent, limits=limits)))
    return SimcaPredictor(tuple(classes))


def gross_outliers(rows: Floats) -> Flags:
    """Mark the rows that lie far from the rest, also where several hide each other.

    Components are fitted to the most central rows, and refitted as all that they accept join them.
    """
    count = len(rows)
    if count < FEWEST_TO_SCREEN or rows.shape[1] < 3:
        return np.zeros(count, bool)
    # All that follows happens in the few dimensions in which the rows mostly vary.
    rows = (rows - rows.mean(axis=0)) @ _principal_axes(rows)[:, : 5 * MOST_COMPONENTS]
    deviations = np.abs(rows[:, :5] - np.median(rows[:, :5], axis=0))
    distances = ((deviations / (np.median(deviations, axis=0) + 1e-30)) ** 2).sum(axis=1)
    kept = distances <= np.quantile(distances, 1 - 1.25 * MOST_OUTLYING)
    for _ in range(20):
        latent = _with_limits(_pca(rows[kept]), rows[kept], count)
        t2, q = latent.distances(rows)
        accepted = kept | ((t2 <= 2 * latent.limits[0]) & (q <= 3 * latent.limits[1]))
        if accepted.sum() == kept.sum():
            break
        kept = accepted
    return ~kept if (~kept).mean() <= MOST_OUTLYING else np.zeros(count, bool)


def _latent(classifier: Classifier, data: TrainingData, predictor: Predictor) -> Latent:
    chosen = spread_sample(data, SAMPLE, least=SAMPLE // 2)
    rows, clean = data.features[chosen].astype(np.float64), np.ones(len(chosen), bool)
    for code in range(data.n_classes):
        own = data.class_indices[chosen] == code
        clean[own] = ~gross_outliers(rows[own])
    latent = (
        _pls(classifier, data) if isinstance(classifier, PartialLeastSquares) else _pca(rows[clean])
    )
    latent = _with_limits(latent, rows[clean], len(data.targets))
    if not data.target.legend.names:
        from scipy.special import stdtrit

        errors = predictor.scores(data.features[chosen])[:, 0] - data.targets[chosen]
        freedom = max(len(rows) - len(latent.variances) - 1, 1)
        spread = 1.4826 * np.median(np.abs(errors)) * (len(rows) / freedom) ** 0.5
        limit = (
            -stdtrit(0.37 * freedom, _tail(len(data.targets)) / 2) * spread
        )  # a median is less sure
        latent.limits[2] = max(limit, 1e-6 * np.ptp(data.targets), 1e-30)
    return _in_float32(latent)


def _pls(classifier: PartialLeastSquares, data: TrainingData) -> Latent:
    assert not isinstance(classifier.n_components, str)
    found = pls_components(data, classifier.scale, classifier.n_components)
    size = max(min(int(np.count_nonzero(found.variances)), classifier.n_components), 1)
    variances = np.maximum(found.variances[:size], 1e-30)
    explained = variances * (found.effects[:size] ** 2).sum(axis=1)
    vip = np.sqrt(
        len(found.centre) * explained @ found.weights[:size] ** 2 / (explained.sum() or 1)
    )
    # scikit-learn divides by the deviation of a sample, which is a little larger.
    wider = (len(data.targets) / (len(data.targets) - 1)) ** 0.5
    scale = found.scale * wider if classifier.scale else found.scale
    variances = variances if classifier.scale else variances * wider**2
    arrays = found.centre, scale, found.rotations[:size].T, found.loadings[:size].T, variances
    return Latent(*arrays, np.zeros(size), np.eye(size), np.ones(4), vip)


def _principal_axes(rows: Floats) -> Floats:
    """Return (feature, axis) columns, the one of most variance first."""
    centred = rows - rows.mean(axis=0)
    if len(rows) < rows.shape[1]:
        return np.linalg.svd(centred, full_matrices=False)[2].T
    return np.linalg.eigh(centred.T @ centred)[1][:, ::-1]


def principal_size(rows: Floats, axes: Floats | None = None) -> int:
    """Return how many principal components explain most variance, if the rows can bear them."""
    explained = np.var(rows @ (_principal_axes(rows) if axes is None else axes), axis=0).cumsum()
    size = int(np.searchsorted(explained, EXPLAINED * explained[-1])) + 1
    return max(min(size, MOST_COMPONENTS, len(rows) // 5, rows.shape[1] - 1), 1)


def _pca(rows: Floats) -> Latent:
    axes = _principal_axes(rows)
    return _of_axes(rows, axes[:, : principal_size(rows, axes)])


def _of_axes(rows: Floats, axes: Floats) -> Latent:
    size, variances = axes.shape[1], np.maximum(np.var(rows @ axes, axis=0, ddof=1), 1e-30)
    arrays = rows.mean(axis=0), np.ones(len(axes)), axes, axes, variances
    return Latent(*arrays, np.zeros(size), np.eye(size), np.ones(4), np.empty(0))


def _with_spread(latent: Latent, rows: Floats) -> Latent:
    scores = latent.scores(rows)
    spreads = latent.variances**0.5
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(scores / spreads, rowvar=False)))
    whitening = axes / np.maximum(variances, 1e-9) ** 0.5 / spreads[:, None]
    return replace(latent, score_centre=scores.mean(axis=0), whitening=whitening)


def _with_limits(latent: Latent, rows: Floats, count: int) -> Latent:
    """Set limits by these clean rows, for a table of ``count``."""
    from scipy.special import chdtri, fdtri

    latent, size, n = _with_spread(latent, rows), len(latent.variances), len(rows)
    left = max(n - size, 1)
    t2 = size * (n * n - 1) / (n * left) * fdtri(size, left, 1 - _tail(count))
    unit, freedom = _as_chi_square(latent.distances(rows)[1])
    rounding = (1e-6 * np.linalg.norm(latent.centre / latent.scale)) ** 2
    # Rows that the components were fitted to lie nearer to them than new ones will.
    q = max(unit * chdtri(freedom, _tail(count)) * (n + size) / left, rounding)
    return replace(latent, limits=np.array([t2, q, 1, count]))


def _tail(count: int) -> float:
    return FALSE_ALARMS / min(count, SAMPLE)


def _as_chi_square(distances: Floats) -> tuple[float, float]:
    """Return the unit and the degrees of freedom of the chi-square with their mean and variance."""
    mean = max(float(distances.mean()), 1e-30)
    freedom = float(np.clip(round(2 * mean**2 / (np.var(distances, ddof=1) or np.inf)), 1, 250))
    return mean / freedom, freedom


def _in_float32(latent: Latent) -> Latent:
    arrays = {name: array.astype(np.float32) for name, array in latent.arrays().items()}
    return Latent(**arrays | {"limits": np.maximum(arrays["limits"], 1e-30)})
