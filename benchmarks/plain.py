"""The scripts that people write today. Each imports only what it needs, as theirs would.

python benchmarks/plain.py FUNCTION ARGUMENT...
"""

import sys
from pathlib import Path

import numpy as np


def image(path):
    import spectral

    return spectral.open_image(str(path))


def with_references(path):
    path = Path(path)
    return [image(path.with_name(prefix + path.name)) for prefix in ("", "WHITEREF_", "DARKREF_")]


def reflectance(path):
    """Return a whole scan as (y, x, band)."""
    counts, white, dark = (one.open_memmap() for one in with_references(path))
    white, dark = white.mean(axis=0, dtype="f4"), dark.mean(axis=0, dtype="f4")
    return (counts.astype("f4") - dark) / (white - dark)


def indices(path, wavelengths):
    centres = np.array(image(path).bands.centers)
    return [int(np.abs(centres - wavelength).argmin()) for wavelength in wavelengths]


def some_bands(path, wavelengths):
    """The careful script: pick the bands first, then calibrate only those."""
    bands = indices(path, wavelengths)
    counts, white, dark = (one.read_bands(bands).astype("f4") for one in with_references(path))
    white, dark = white.mean(axis=0), dark.mean(axis=0)
    return (counts - dark) / (white - dark)


def ndvi(bands):
    return (bands[..., 0] - bands[..., 1]) / (bands[..., 0] + bands[..., 1])


def info(path):
    print(image(path))


def save_ndvi(path, out):
    from tifffile import imwrite

    imwrite(out, ndvi(some_bands(path, (800, 670))))


def save_reflectance(path, out):
    from spectral import envi

    envi.save_image(out, reflectance(path), interleave="bil", force=True)


def labelled(folder):
    """Return the spectra, labels and scan numbers of every labelled pixel in a folder."""
    from tifffile import imread

    parts = []
    for number, labels in enumerate(sorted(Path(folder).glob("*_labels.tif"))):
        truth = imread(labels)
        rows = reflectance(str(labels).replace("_labels.tif", ".hdr"))[truth > 0]
        parts.append((rows, truth[truth > 0], np.full(len(rows), number)))
    return map(np.concatenate, zip(*parts, strict=True))


def extract(folder, out):
    import pandas as pd

    rows, labels, groups = labelled(folder)
    pd.DataFrame(rows).assign(label=labels, group=groups).to_csv(out, index=False)


def discriminant():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler

    return make_pipeline(MinMaxScaler(), LinearDiscriminantAnalysis("lsqr", "auto"))


def smoothed(rows):
    from scipy.signal import savgol_filter

    return savgol_filter(rows, 13, 3)


def held_out_f1(rows, labels, groups):
    from sklearn.metrics import f1_score
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

    folds = {"groups": groups, "cv": LeaveOneGroupOut()}
    found = cross_val_predict(discriminant(), smoothed(rows), labels, **folds)
    return f1_score(labels, found, average="macro")


def evaluate(folder):
    print(held_out_f1(*labelled(folder)))


def train(folder, out):
    import joblib

    rows, labels, _ = labelled(folder)
    joblib.dump(discriminant().fit(smoothed(rows), labels), out)


def classify(model, path, out):
    import joblib
    from tifffile import imwrite

    values = reflectance(path)
    classes = joblib.load(model).predict(smoothed(values.reshape(-1, values.shape[2])))
    imwrite(out, classes.reshape(values.shape[:2]))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
