"""Masks, mean spectra, components and spatial context, beside the plain library way."""

import json

import numpy as np
import spectral
import tifffile
import xarray as xr
from harness import QUICK, Meter, best_time, figure, race, scratch
from scipy import ndimage
from scipy.signal import savgol_filter
from skimage.draw import disk
from skimage.feature import peak_local_max
from skimage.segmentation import watershed
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from napari_hsi.extraction.extract import extract
from napari_hsi.io.cubes import open_cube
from napari_hsi.regions.clusters import cluster_map
from napari_hsi.regions.context import Context, smooth_probabilities
from napari_hsi.regions.masks import KMeansMask, make_mask
from napari_hsi.regions.objects import WholeImage, find_objects, object_means
from napari_hsi.samples.simulate import simulate_seedlings
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.components import mnf, pca
from napari_hsi.spectra.steps import SavitzkyGolay, Snv

SIDE = 80 if QUICK else 410


def rows_of(values):
    return values.reshape(-1, values.shape[-1])


def stem_rust_spectrum(path):
    def ours():
        cube = open_cube(path)
        plant = find_objects(make_mask(cube, KMeansMask(plant="brighter")), WholeImage())
        return object_means(apply_steps(cube, [SavitzkyGolay(11, 2), Snv()]), plant).values[0]

    def plain():
        rows = rows_of(tifffile.imread(path)).astype(np.float32)
        fit = KMeans(2, random_state=0).fit(rows)
        plant = savgol_filter(rows[fit.labels_ == fit.cluster_centers_.mean(1).argmax()], 11, 2)
        plant = (plant - plant.mean(1, keepdims=True)) / plant.std(1, keepdims=True)
        return plant.mean(0, dtype=float)

    race(
        f"Stem-rust spectrum of a {SIDE} x {SIDE} x 106 TIFF",
        ours,
        {"tifffile + KMeans + SciPy": plain},
        agree=lambda a, b: f"within {np.abs(a - b).max():.1g}",
        repeats=9,
    )


def many_means(cube):
    ys, xs = np.indices(cube.shape[1:])
    objects = ys // 4 * SIDE + xs // 4 + 1
    numbers = np.unique(objects)
    race(
        f"Mean spectra of {len(numbers):,} objects",
        lambda: object_means(cube, objects).values,
        {"scipy.ndimage.mean": lambda: [ndimage.mean(b, objects, numbers) for b in cube.values]},
        agree=lambda a, b: np.allclose(a.T, b, atol=1e-6),
    )


def splitting(count):
    side = round(count**0.5)
    mask, (ys, xs) = np.zeros((14 * side + 20, 16 * side + 30), bool), np.indices((side, side))
    for centre in zip((10 + 13.4 * ys).flat, (10 + 15.4 * (xs + ys % 2 / 2)).flat, strict=True):
        mask[disk(centre, 8)] = True

    def plain():
        depth, markers = ndimage.distance_transform_edt(mask), np.zeros(mask.shape, np.int32)
        peaks = peak_local_max(depth, min_distance=5, exclude_border=False)
        markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
        return watershed(-depth, markers, mask=mask)

    find_objects(mask[:50, :50], {"split_touching": True})  # loads the compiled code
    race(
        f"Split a heap of {side**2:,} kernels",
        lambda: find_objects(mask, {"split_touching": True}),
        {"scikit-image's watershed": plain},
        agree=lambda a, b: f"{a.max():,} and {b.max():,} objects",
    )


def write_mosaic(folder, side, count, plot):
    """Return the files of a five-band mosaic and of plots on it."""
    line = np.random.default_rng(0).integers(500, 5000, (5, side), "u2").tobytes()
    with (folder / "mosaic.raw").open("wb") as file:
        file.writelines([line] * side)
    (folder / "mosaic.hdr").write_text(
        f"ENVI\nbands = 5\nlines = {side}\nsamples = {side}\ndata type = 12\ninterleave = bil\n"
        "reflectance scale factor = 10000\nwavelength = {475, 560, 668, 717, 800}\n"
    )
    across, square = int(count**0.5) + 1, np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * plot
    rings = [
        (square + np.multiply(divmod(n, across), side // across)).tolist() for n in range(count)
    ]
    features = [
        {"properties": {"class": "ab"[n % 2]}, "geometry": {"type": "Polygon", "coordinates": [r]}}
        for n, r in enumerate(rings)
    ]
    (plots := folder / "plots.geojson").write_text(json.dumps({"features": features}))
    return folder / "mosaic.hdr", plots


def mosaic(folder, side, count, plot):
    """Label and average plots on a mosaic."""
    path, plots = write_mosaic(folder, side, count, plot)
    cube = open_cube(path)
    jobs = {
        "Labelled pixels": lambda: extract(cube, plots, "lda"),
        "Mean spectra": lambda: extract(cube, regions=plots, margin=2),
    }
    for what, job in jobs.items():
        meter = Meter()
        seconds, _ = best_time(job)
        used = f"{seconds:.3g} s, {meter.peak - meter.base:.0f} MB"
        figure(f"{what} of {count:,} plots on {side:,} x {side:,}", used)


def exploring(cube):
    def correlation(ours, theirs):
        first = np.corrcoef(ours[0].ravel(), theirs.reshape(-1, 3)[:, 0].real)[0, 1]
        return f"first components correlate at {abs(first):.4f}"

    def image():
        return cube.values.transpose(1, 2, 0)

    def plain_mnf():
        values = image()
        fitted = spectral.mnf(spectral.calc_stats(values), spectral.noise_from_diffs(values))
        return fitted.reduce(values, num=3)

    def scatter(labels):
        rows, labels = rows_of(image()), labels.ravel()
        return sum(rows[labels == k].var(0).sum() * (labels == k).sum() for k in np.unique(labels))

    race(
        "3 principal components",
        lambda: pca(cube, 3).values,
        {"scikit-learn": lambda: PCA(3).fit_transform(rows_of(image()))},
        agree=correlation,
    )
    race(
        "3 MNF components", lambda: mnf(cube, 3).values, {"spectral": plain_mnf}, agree=correlation
    )
    race(
        "Map of 5 clusters",
        lambda: cluster_map(cube, 5).values,
        {"scikit-learn": lambda: KMeans(5, random_state=0).fit_predict(rows_of(image()))},
        agree=lambda a, b: f"scatter within clusters {scatter(a) / scatter(b):.3f} of theirs",
    )


def context(cube):
    plant = make_mask(cube, "k-means").values
    votes = np.random.default_rng(0).random((5, *plant.shape), np.float32)
    layers = xr.DataArray(np.where(plant, votes, np.nan), dims=("class", "y", "x"))
    seconds, _ = best_time(lambda: smooth_probabilities(layers, cube, Context()).values)
    figure(f"Spatial context, 5 classes, {plant.sum():,} plant pixels", f"{seconds:.3g} s")


def main():
    with scratch() as folder:
        path = simulate_seedlings(folder, sets=1, days=[6], count=1, height=SIDE, width=SIDE)[0]
        stem_rust_spectrum(path)
        cube = open_cube(path)
        many_means(cube)
        exploring(cube)
        context(cube)
        for count in [100] if QUICK else [5_000, 50_000]:
            splitting(count)
        large = [(8_000, 20, (25, 20)), (12_000, 2_000, (200, 250))]
        for sizes in [(200, 20, (25, 20))] if QUICK else large:
            mosaic(folder, *sizes)


if __name__ == "__main__":
    main()
