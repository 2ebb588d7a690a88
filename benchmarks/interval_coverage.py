"""How often the 95% interval of a score holds the true one, on simulated groups."""

import sys
from itertools import product

import numpy as np
import xarray as xr

import napari_hsi as hsi

RUNS = 20 if "--quick" in sys.argv else 400


def simulated(groups, rows, likeness, design, random):
    """Return groups whose rows share this much of their noise. One band carries the signal."""
    group = np.repeat(np.arange(groups), rows)
    label = random.normal(size=len(group)) if design == "values" else None
    if label is None:
        label = 1 + (group if design == "one class each" else np.arange(len(group))) % 2
    signal = 3 * label if design == "values" else 2.6 * (label - 1.5)
    noise = random.normal(size=(groups, 2))[group] * likeness**0.5
    noise += random.normal(size=noise.shape) * (1 - likeness) ** 0.5
    spectra = 20 + noise + np.outer(signal, [1, 0])
    coords = {"label": ("sample", label), "group": ("sample", group), "wavelength": [500, 600]}
    return xr.DataArray(spectra.astype("f4"), coords, ("sample", "wavelength"))


def coverage(groups, rows, likeness, design, runs=RUNS):
    """Return the share of intervals that hold a fixed model's score on very many groups."""
    random = np.random.default_rng(0)
    many = simulated(20_000, min(rows, 4), likeness, design, random)
    model = hsi.train("pls" if design == "values" else "lda", many[:4000])
    truth = hsi.evaluate_model(model, many[4000:]).scores
    names = ("rmse", "r2") if design == "values" else ("accuracy", "f1_macro")
    results = [
        hsi.evaluate_model(model, simulated(groups, rows, likeness, design, random))
        for _ in range(runs)
    ]
    ends = {name: np.array([result.interval(name) for result in results]) for name in names}
    return {n: np.mean((e[:, 0] <= truth[n]) & (truth[n] <= e[:, 1])) for n, e in ends.items()}


if __name__ == "__main__":
    print("| Groups hold | Groups | Rows each | Shared noise | Coverage |\n|---|---|---|---|---|")
    sizes = [(1, 0.0), (20, 0.05), (20, 0.5), (20, 0.95)]
    for design, groups, size in product(
        ("both classes", "one class each", "values"), (5, 12, 40), sizes
    ):
        found = ", ".join(
            f"{n} {share:.0%}" for n, share in coverage(groups, *size, design).items()
        )
        print(f"| {design} | {groups} | {size[0]} | {size[1]:.0%} | {found} |", flush=True)
