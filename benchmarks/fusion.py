"""Two cameras as one cube: the time and memory of a map, and the errors of the alignment.

There is no real pair. The scans that are timed are simulated, and the errors are those of real
cubes that are split and distorted; all but Indian Pines need NAPARI_HSI_TEST_DATA.
"""

import os
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import spectral
from harness import QUICK, best_time, figure, race, scratch
from skimage.registration import phase_cross_correlation
from skimage.transform import AffineTransform, resize, warp

import napari_hsi as hsi

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.cameras import KINDS, distorted, real_scene
from support.data import write_envi

HEIGHT, WIDTH = (100, 200) if QUICK else (600, 1800)
CUSCUTA = hsi.Recipe.load("cuscuta")
RECIPES = {
    "network, mask": CUSCUTA,
    "forest, mask": CUSCUTA.replace(classifier="random-forest"),
    "SVM, mask": CUSCUTA.replace(classifier="svm"),
    "LDA, mask": CUSCUTA.replace(classifier="lda"),
    "LDA, every pixel": CUSCUTA.replace(classifier="lda", mask=None, cleanup=None),
    "SNV and LDA, every pixel": hsi.Recipe(pixel_steps=["snv"], classifier="lda"),
    "smoothing, SNV and LDA, every pixel": hsi.Recipe(
        pixel_steps=["savgol", "snv"], classifier="lda"
    ),
}
SWIR_MASK = {"name": "index", "index": "NDWI", "threshold": 0.15}


def coarser(scan, folder, times):
    """Write the scan and its references with wider pixels."""
    for path in (scan.white, scan.dark, scan.path):
        cube = hsi.open_cube(path)
        counts = cube.values.reshape(*cube.shape[:2], -1, times).mean(axis=3, dtype="f4")
        fields = {"wavelengths": cube.wavelength.values, "byte order": 0}
        write_envi(folder / path.name, counts.round().astype("u2"), **fields)
    return folder / scan.path.name


def models(folder):
    """Yield each recipe's models of both cameras, of VNIR and of SWIR."""
    vnir, swir = (hsi.samples.simulate_trays(folder / c, 2, camera=c) for c in ("vnir", "swir"))
    cubes = [[hsi.open_scan(scan.path) for scan in scans] for scans in (vnir, swir)]
    fused = list(map(hsi.fuse, *cubes))
    labels = [scan.path.with_name(f"{scan.path.stem}_labels.tif") for scan in vnir]
    for name, recipe in RECIPES.items():
        recipes = recipe, recipe, recipe.replace(mask=recipe.mask and SWIR_MASK)
        yield (
            name,
            [
                hsi.train(own, hsi.extract(scans, labels, own, max_per_class=500))
                for own, scans in zip(recipes, [fused, *cubes], strict=True)
            ],
        )


def reflectance(path):
    counts, white, dark = (
        spectral.open_image(str(path.with_name(prefix + path.name))).open_memmap()
        for prefix in ("", "WHITEREF_", "DARKREF_")
    )
    white, dark = white.mean(axis=0, dtype="f4"), dark.mean(axis=0, dtype="f4")
    return (counts - dark) / (white - dark), np.array(spectral.open_image(str(path)).bands.centers)


def plain_script(model, vnir, swir):
    """Resize, find the shift, warp band by band and stack. Our model then maps the array."""
    (first, low), (second, high) = reflectance(vnir), reflectance(swir)
    ours, theirs = (
        first[..., low >= high[0]].mean(axis=2),
        second[..., high <= low[-1]].mean(axis=2),
    )
    theirs = resize(theirs, ours.shape)
    shift = phase_cross_correlation(ours, theirs, upsample_factor=20, normalization=None)[0]
    scale = np.divide(second.shape[:2], ours.shape)
    move = AffineTransform(scale=scale[::-1], translation=((0.5 - shift) * scale - 0.5)[::-1])
    axis, gain = model.preparation.axis, np.float32(ours.mean() / theirs.mean())
    lower, upper = (axis.wavelengths[bands] for bands in axis.cameras())
    bands = [first[..., band] for band in np.flatnonzero(np.isin(low, lower))]
    for band in np.flatnonzero(np.isin(high, upper)):
        bands.append(gain * warp(second[..., band], move, output_shape=ours.shape, mode="edge"))
    cube = hsi.as_cube(np.stack(bands, axis=-1), wavelengths=axis.wavelengths, kind="reflectance")
    return model.predict(cube).values


def maps(folder):
    size = {"height": HEIGHT, "width": WIDTH, "plant_share": 0.1, "seed": 7}
    vnir, swir = (hsi.samples.simulate_tray(folder / c, camera=c, **size) for c in ("vnir", "swir"))
    first, trained = hsi.open_scan(vnir.path), dict(models(folder / "training"))
    for times in (1, 5):
        path = coarser(swir, folder / f"swir{times}", times)
        second, pair = hsi.open_scan(path), f"{HEIGHT} x {WIDTH} with {HEIGHT} x {WIDTH // times}"
        seconds, fused = best_time(lambda second=second: hsi.fuse(first, second))
        figure(f"Aligning {pair}", f"{seconds:.2g} s")
        for name, (both, *alone) in trained.items():
            own = sum(
                best_time(lambda model=model, cube=cube: model.predict(cube).values)[0]
                for model, cube in zip(alone, (first, second), strict=True)
            )
            seconds = best_time(lambda both=both, fused=fused: both.predict(fused).values)[0]
            figure(f"Fused map, {pair}; {name}", f"{seconds:.2g} s, {seconds / own:.2f}x their own")
    model = trained["network, mask"][0]
    tracemalloc.start()
    model.predict(hsi.fuse(vnir.path, path)).compute()
    figure("Arrays held to align and map", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()
    race(
        f"Two raw scans to a map, {pair}",
        lambda: model.predict(hsi.fuse(vnir.path, path)).values,
        {"scikit-image + NumPy script": lambda: plain_script(model, vnir.path, path)},
        agree=lambda ours, theirs: f"{np.mean(ours != theirs):.2%} of pixels differ",
    )


def errors():
    data, seeds = os.environ.get("NAPARI_HSI_TEST_DATA"), range(1 if QUICK else 10)
    others = ("salami01", "maize-tall", "plant-young") if data and not QUICK else ()
    for name in ("pines", *others):
        cube = real_scene(Path(data or ""), name)
        for overlapping in (True, False):
            kinds = [kind for kind in KINDS if ("no overlap" not in kind) == overlapping]
            found, refused = [], 0
            for pair in (distorted(cube, kind, seed) for kind in kinds for seed in seeds):
                try:
                    found.append(pair.error(hsi.align(pair.first, pair.second).matrix))
                except hsi.HsiError:
                    refused += 1
            figure(
                f"Worst pixel's error, {name}, by {'overlap' if overlapping else 'outlines'}",
                f"median {np.median(found):.2f}, most {max(found):.2f} coarse pixels; "
                f"{np.sum(np.array(found) > 0.5)} of {len(found)} over 0.5; {refused} refused",
            )


if __name__ == "__main__":
    with scratch() as scans:
        maps(scans)
    errors()
