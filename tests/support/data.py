"""Small made-up cubes and tables."""

import numpy as np
import xarray as xr

WAVELENGTHS = np.linspace(400, 1000, 61)
ORDER = {"bil": (1, 0, 2), "bip": (1, 2, 0), "bsq": (0, 1, 2)}


def cube_of(values, wavelengths=None, **attrs):
    """A plain DataArray, as a user would build it, from (band, y, x) values."""
    wavelengths = np.linspace(400, 1000, len(values)) if wavelengths is None else wavelengths
    return xr.DataArray(values, {"wavelength": wavelengths}, ("wavelength", "y", "x"), attrs=attrs)


def table_of(values, wavelengths=None, **columns):
    wavelengths = np.linspace(400, 1000, values.shape[1]) if wavelengths is None else wavelengths
    coords = {name: ("sample", np.asarray(column)) for name, column in columns.items()}
    return xr.DataArray(values, coords | {"wavelength": wavelengths}, ("sample", "wavelength"))


def leaf_spectra(classes, *, effect=0.05, noise=0.005, seed=0):
    """Leaf-like rows on WAVELENGTHS; each class has a bump at a wavelength of its own."""
    random, classes = np.random.default_rng(seed), np.asarray(classes)
    leaf = 0.04 + 0.5 / (1 + np.exp(-(WAVELENGTHS - 715) / 12))
    bumps = np.exp(-(((WAVELENGTHS - (430 + 35 * classes[:, None])) / 15) ** 2))
    shade = random.uniform(0.8, 1.2, (len(classes), 1))
    return (shade * (leaf + effect * bumps) + random.normal(0, noise, bumps.shape)).astype("f4")


def leaf_table(n=120, classes=3, groups=6, **options):
    labels = np.arange(n) % classes + 1
    return table_of(leaf_spectra(labels, **options), label=labels, group=np.arange(n) * groups // n)


def leaf_scene(seed=0, values=(1, 2, 3), **options):
    """A 24 x 36 reflectance cube with two patches of each class on grey, and its labels."""
    codes = np.zeros((24, 36), int)
    for code in range(1, len(values) + 1):
        for top in (2, 14):
            codes[top : top + 8, 12 * code - 10 : 12 * code - 2] = code
    spectra = leaf_spectra(codes.ravel(), seed=seed, **options)
    grey = np.random.default_rng(seed).normal(0.05, 0.002, spectra.shape)
    spectra = np.where(codes.reshape(-1, 1) > 0, spectra, grey).astype("f4")
    cube = cube_of(spectra.T.reshape(-1, 24, 36).copy(), kind="reflectance")
    return cube, np.array([0, *values])[codes]


def write_envi(path, values, *, interleave="bil", wavelengths=None, **fields):
    """Write (band, y, x) values as ``path`` (.hdr) and its .raw, without the library's writer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    np.ascontiguousarray(values.transpose(ORDER[interleave])).tofile(path.with_suffix(".raw"))
    wavelengths = np.linspace(400, 1000, len(values)) if wavelengths is None else wavelengths
    fields |= {
        "bands": len(values),
        "lines": values.shape[1],
        "samples": values.shape[2],
        "data type": {"uint16": 12, "float32": 4}[values.dtype.name],
        "interleave": interleave,
        "wavelength": "{" + ", ".join(map(str, wavelengths)) + "}",
    }
    path.write_text("ENVI\n" + "".join(f"{key} = {value}\n" for key, value in fields.items()))
    return path
