"""Tree predictors against their own libraries, oneDAL and ONNX Runtime, all on every core.

The spectra are the labelled pixels of Indian Pines (Baumgardner, Biehl and Landgrebe 2015,
CC BY 3.0), drawn at random with simulated noise added. They are for timing only.
"""

import pickle
from dataclasses import asdict
from functools import partial

import daal4py
import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import skl2onnx
import xgboost
from dask.system import CPU_COUNT
from harness import QUICK, figure, race
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestClassifier
from sklearnex.ensemble import RandomForestClassifier as OneDalForest
from tensorly.datasets import load_indian_pines

from napari_hsi.core.source import TILE_BYTES
from napari_hsi.core.threads import in_parallel
from napari_hsi.learn.fit.tree_export import from_lightgbm, from_scikit_learn, from_xgboost
from napari_hsi.predict.trees import TreePredictor
from napari_hsi.recipes.tree_classifiers import RandomForest, XgBoost

N_BANDS = 186
N_TRAINING, N_PIXELS = (1_000, 6_000) if QUICK else (20_000, 70_000)
N_BOOSTED = 20 if QUICK else 500
COMMONEST_CLASSES = [11, 2, 14, 10, 3]
INPUT = [("rows", FloatTensorType([None, N_BANDS]))]


def noisy_pixels(count, seed):
    """Return float32 spectra of the five commonest classes, and their codes."""
    scene = load_indian_pines()
    labels = scene.ticks[0].ravel()
    rng = np.random.default_rng(seed)
    indices = rng.choice(np.flatnonzero(np.isin(labels, COMMONEST_CLASSES)), count)
    spectra = np.asarray(scene.tensor).reshape(len(labels), -1)[indices, :N_BANDS] / 1e4
    spectra *= rng.normal(1, 0.02, spectra.shape)
    return spectra.astype(np.float32), np.unique(labels[indices], return_inverse=True)[1]


def one_against_the_rest(classes):
    """The commonest class, a soybean, is hard to tell apart, so trees grow to their full size."""
    return (classes == np.bincount(classes).argmax()).astype(int)


def tile_by_tile(ensemble):
    predictor, step = TreePredictor(ensemble), TILE_BYTES // (4 * N_BANDS)

    def predict(rows):
        tiles = [rows[start : start + step] for start in range(0, len(rows), step)]
        return np.concatenate(in_parallel(predictor.decide, tiles))

    return predict


def with_onnx(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = CPU_COUNT, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    names = [session.get_outputs()[0].name], session.get_inputs()[0].name
    return lambda rows: session.run(names[0], {names[1]: rows})[0]


def lightgbm_sides(spectra, classes):
    model = lightgbm.LGBMClassifier(n_estimators=N_BOOSTED, n_jobs=CPU_COUNT, verbosity=-1)
    model.fit(spectra, one_against_the_rest(classes))
    return from_lightgbm(model.booster_), {
        "LightGBM": lambda rows: model.booster_.predict(rows, num_threads=CPU_COUNT) > 0.5,
        "oneDAL": daal4py.mb.convert_model(model).predict,
        "ONNX Runtime": with_onnx(
            onnxmltools.convert_lightgbm(model, initial_types=INPUT, zipmap=False)
        ),
    }


def xgboost_sides(spectra, classes, **shape):
    options = asdict(XgBoost(n_estimators=N_BOOSTED)) | shape
    del options["class_weight"]
    model = xgboost.XGBClassifier(**options, n_jobs=CPU_COUNT).fit(
        spectra, one_against_the_rest(classes)
    )
    return from_xgboost(model.get_booster()), {
        "XGBoost": model.predict,
        "oneDAL": daal4py.mb.convert_model(model).predict,
        "ONNX Runtime": with_onnx(onnxmltools.convert_xgboost(model, initial_types=INPUT)),
    }


def fitted_forest(kind, spectra, classes):
    options = asdict(RandomForest(n_estimators=8) if QUICK else RandomForest())
    return kind(**options, n_jobs=CPU_COUNT, random_state=0).fit(spectra, classes)


def forest_sides(spectra, classes):
    model = fitted_forest(RandomForestClassifier, spectra, classes)
    graph = skl2onnx.to_onnx(model, spectra[:1], options={"zipmap": False})
    ensemble = from_scikit_learn(model.estimators_)
    ours = sum(array.nbytes for array in ensemble.arrays().values())
    theirs = len(pickle.dumps(model))
    figure("Forest size", f"{ours / 1e6:.1f} MB (scikit-learn's pickle: {theirs / 1e6:.0f} MB)")
    return ensemble, {"scikit-learn": model.predict, "ONNX Runtime": with_onnx(graph)}


def onedal_forest_sides(spectra, classes):
    """oneDAL cannot import a forest of many classes, so both sides use one that it grew."""
    model = fitted_forest(OneDalForest, spectra, classes)
    return from_scikit_learn(model.estimators_), {"oneDAL": model.predict}


def agreement(ours, theirs):
    differing = np.count_nonzero(ours != np.ravel(theirs))
    return f"{differing} of {len(ours):,} pixels differ" if differing else True


JOBS = {
    f"LightGBM map, {N_BOOSTED} trees of 31 leaves": lightgbm_sides,
    f"XGBoost map, {N_BOOSTED} trees of 31 leaves": partial(
        xgboost_sides, max_depth=0, max_leaves=31, grow_policy="lossguide"
    ),
    f"XGBoost map, {N_BOOSTED} trees of depth 5": xgboost_sides,
    "Forest map, the Cuscuta settings": forest_sides,
    "Forest map, the Cuscuta settings, grown by oneDAL": onedal_forest_sides,
}


def main():
    daal4py.daalinit(CPU_COUNT)
    training, (pixels, _) = noisy_pixels(N_TRAINING, 0), noisy_pixels(N_PIXELS, 1)
    for job, sides in JOBS.items():
        ensemble, peers = sides(*training)
        ours = partial(tile_by_tile(ensemble), pixels)
        ours()  # compiles
        jobs = {name: partial(peer, pixels) for name, peer in peers.items()}
        race(job, ours, jobs, agree=agreement)


if __name__ == "__main__":
    main()
