"""A raw scan becomes a class map: calibrate, smooth, NDVI mask, 384-256 network.

The scans are simulated. Ours and the scripts use the same fitted weights. With ``--large``, memory
is also measured on a 10 GB scan.
"""

import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import rioxarray
import spectral
from harness import LARGE, QUICK, best_time, figure, race, scratch
from scipy.signal import savgol_filter
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

import napari_hsi as hsi
from napari_hsi.core.threads import on_one_core

WIDTH, LINES_PER_GB = 1800, 1494

MEMORY_PROBE = """
import sys, threading, time, numpy, napari_hsi as hsi
def private():
    return int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]) * 1024 / 1e6
model, opener, calibrate = hsi.load_model(sys.argv[1]), hsi.open_cube, hsi.open_scan
seen = [private()]
def watch():
    while True:
        seen.append(private())
        time.sleep(0.002)
threading.Thread(target=watch, daemon=True).start()
start = time.perf_counter()
model.predict(hsi.open_cube(sys.argv[2]).hsi.calibrate()).compute()
print(f"{max(seen) - seen[0]:.0f} MB, in {time.perf_counter() - start:.2g} s")
"""


def ours(model, path):
    return model.predict(hsi.open_cube(path).hsi.calibrate()).values


class PlainModel:
    """Our fitted numbers inside scikit-learn's own scaler and network."""

    def __init__(self, model):
        low, spread = model.preparation.scale
        self.scaler = MinMaxScaler().fit(np.float32([low, low + spread]))
        self.network = MLPClassifier((384, 256), max_iter=1)
        with warnings.catch_warnings(action="ignore"):
            self.network.fit(np.zeros((len(model.classes), len(low)), "f4"), model.classes)
        layers = model.predictor.layers
        self.network.coefs_ = [layer[:-1] for layer in layers]
        self.network.intercepts_ = [layer[-1].copy() for layer in layers]
        self.network.intercepts_[0] -= model.predictor.centre @ layers[0][:-1]
        self.nir, self.red = (np.abs(model.wavelengths - nm).argmin() for nm in (827.09, 620.29))

    def classify(self, counts, white, dark):
        """Classify (y, x, band) counts."""
        smooth = savgol_filter((counts.astype("f4") - dark) / (white - dark), 13, 3, axis=-1)
        nir, red = smooth[..., self.nir], smooth[..., self.red]
        with np.errstate(all="ignore"):
            plant = (nir - red) / (nir + red) > 0.75
        classes = np.zeros(plant.shape, np.uint8)
        if plant.any():
            classes[plant] = self.network.predict(self.scaler.transform(smooth[plant]))
        return classes


def eager_script(plain, scan):
    white, dark, counts = (
        spectral.open_image(str(path)).open_memmap() for path in (scan.white, scan.dark, scan.path)
    )
    return plain.classify(counts, white.mean(axis=0, dtype="f4"), dark.mean(axis=0, dtype="f4"))


def dask_script(plain, scan):
    def read(path, **options):
        with warnings.catch_warnings(action="ignore"):
            return rioxarray.open_rasterio(Path(path).with_suffix(".raw"), **options).data

    white, dark = (read(path).mean(axis=1, dtype="f4").T for path in (scan.white, scan.dark))
    counts = read(scan.path, chunks={"band": -1, "y": 32, "x": -1}, lock=False)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return da.map_blocks(
            lambda block: plain.classify(block.transpose(1, 2, 0), white, dark),
            counts,
            drop_axis=0,
            meta=np.empty((0, 0), "u1"),
        ).compute()


def differing(one, other):
    return f"{np.count_nonzero(one != other)} of {one.size:,} pixels differ"


def limit(model, scan, classes):
    """What no code can avoid: one pass over the file, and the network's matrix products."""
    counts = np.memmap(Path(scan.path).with_suffix(".raw"), np.uint64, "r")
    reading, _ = best_time(counts.max)
    square = np.ones((2048, 2048), "f4")
    rate = 2048**3 / best_time(lambda: square @ square)[0]
    products = sum(layer.size for layer in model.predictor.layers)
    return reading / 2 + np.count_nonzero(classes) * products / rate


def memory(model_path, scan, what):
    if sys.platform == "linux":
        probe = [sys.executable, "-c", MEMORY_PROBE, model_path, scan.path]
        figure(
            f"Private memory above imports, {what}",
            subprocess.check_output(probe, text=True).strip(),
        )


def smoothing(scan):
    cube = hsi.open_scan(scan.path)[:, :100].compute()
    by_pixel = cube.transpose("y", "x", ...)
    by_pixel = by_pixel.copy(data=np.ascontiguousarray(by_pixel))
    table = by_pixel.stack(sample=("y", "x"), create_index=False).T
    layouts = {"a cube by band": cube, "a cube by pixel": by_pixel, "a table": table}
    with on_one_core(), dask.config.set(scheduler="sync"):
        for layout, data in layouts.items():
            axis = data.get_axis_num("wavelength")
            race(
                f"Savitzky-Golay, one thread, {cube.nbytes / 1e6:.0f} MB, {layout}",
                lambda data=data: data.hsi.savgol(13, 3).transpose(*data.dims).values,
                {"SciPy": partial(savgol_filter, data.values, 13, 3, axis=axis)},
                agree=partial(np.allclose, atol=1e-5),
                repeats=5,
            )
        race(
            "The same cube by pixel, with our result left in its own order",
            lambda: by_pixel.hsi.savgol(13, 3).values,
            {"SciPy": partial(savgol_filter, by_pixel.values, 13, 3, axis=2)},
            agree=lambda ours, theirs: np.allclose(ours, theirs.transpose(2, 0, 1), atol=1e-5),
            repeats=5,
        )


def main():
    with scratch() as folder:
        recipe = hsi.Recipe.load("cuscuta")
        hsi.samples.simulate_trays(folder / "training", 3)
        model = hsi.train(recipe, hsi.extract(folder / "training", None, recipe))
        saved, plain = model.save(folder / "model.hsi"), PlainModel(model)
        size = {"height": 100 if QUICK else LINES_PER_GB, "width": WIDTH, "plant_share": 0.1}
        for interleave in ("bil", "bip", "bsq"):
            scan = hsi.samples.simulate_tray(folder, "scan", interleave=interleave, seed=7, **size)
            peers = {
                "rioxarray + dask script": lambda scan=scan: dask_script(plain, scan),
                "spectral + SciPy script": lambda scan=scan: eager_script(plain, scan),
            }
            race(
                f"Raw scan to map, 1 GB {interleave.upper()}",
                lambda scan=scan: ours(model, scan.path),
                peers,
                agree=differing,
            )
            if interleave == "bil":
                seconds, classes = best_time(lambda scan=scan: ours(model, scan.path))
                share = (
                    f"{limit(model, scan, classes) / seconds:.0%}, {(classes > 0).mean():.1%} plant"
                )
                figure("Share of that time that reading and matrix products alone take", share)
                memory(saved, scan, "1 GB")
                smoothing(scan)
        if LARGE:
            size["height"] *= 10
            scan = hsi.samples.simulate_tray(folder, "scan", seed=7, **size)
            memory(saved, scan, "10 GB just written")
            memory(saved, scan, "10 GB again")


if __name__ == "__main__":
    main()
