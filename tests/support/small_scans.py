"""Small made-up scans, as other people's cameras and programs write them."""

from pathlib import Path

import numpy as np
import xarray as xr

import napari_hsi as hsi
from support.scenes import GREEN, NM

LEAF = GREEN[:, None, None] * np.ones((1, 12, 16))
LAMP = (0.15 + 0.85 * np.exp(-(((NM - 700) / 200) ** 2)))[:, None, None] * np.ones((1, 1, 16))


def envi(data, values, dtype="u2", *, extra="", description="scan", nm=NM, key="wavelength"):
    """Write (band, y, x) values as BIL, and return the header's path."""
    data = Path(data)
    data.parent.mkdir(parents=True, exist_ok=True)
    values = np.asarray(values if dtype == "f4" else np.round(values)).astype(dtype)
    values.transpose(1, 0, 2).tofile(data)
    header = data.with_suffix(".hdr")
    header.write_text(
        f"ENVI\ndescription = {{{description}}}\nbands = {len(values)}\nlines = {values.shape[1]}\n"
        f"samples = {values.shape[2]}\ndata type = {12 if dtype == 'u2' else 4}\ninterleave = bil\n"
        f"byte order = 0\n{key} = {{{', '.join(map(str, nm))}}}\n{extra}\n"
    )
    return header


def cube(values, nm=NM, kind="reflectance"):
    return xr.DataArray(
        np.asarray(values, "f4"), {"wavelength": nm}, ("wavelength", "y", "x"), attrs={"kind": kind}
    )


def table(values, nm=NM, **columns):
    coords = {name: ("sample", np.asarray(column)) for name, column in columns.items()}
    return xr.DataArray(
        np.asarray(values, "f4"), {"wavelength": nm} | coords, ("sample", "wavelength")
    )


def trays(folder="scans", count=4, seed=0):
    hsi.samples.simulate_trays(folder, count, height=40, width=48, bands=40, seed=seed)
    return Path(folder)


def tray_model(classifier="lda"):
    recipe = hsi.Recipe.load("cuscuta").replace(classifier=classifier)
    model = hsi.train(recipe, hsi.extract(trays("training", 3, seed=9), None, recipe))
    model.save("model.hsi")
    return model


def references(folder=".", name="leaf", white=LAMP * 3000 + 200, extra=""):
    envi(f"{folder}/WHITEREF_{name}.raw", white, extra=extra)
    envi(f"{folder}/DARKREF_{name}.raw", LAMP * 0 + 200, extra=extra)


def assert_leaf(scan, tolerance=0.01):
    np.testing.assert_allclose(scan.values, LEAF, atol=tolerance)


def overlap(mask, truth):
    mask = np.asarray(mask, bool)
    return (mask & truth).sum() / (mask | truth).sum() if (mask | truth).any() else 1.0
