"""Simulated scenes unlike the simulator's: samples on many backgrounds, beside equipment."""

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

NM = np.linspace(400, 1000, 40).round(2)
SHAPE = (120, 150)
Y, X = np.indices(SHAPE)


def curve(*points):
    return np.interp(NM, points[::2], points[1::2])


def grey(level):
    return np.full(len(NM), level)


GREEN = 0.05 + 0.08 * np.exp(-(((NM - 550) / 35) ** 2)) + 0.45 / (1 + np.exp(-(NM - 715) / 12))
BROWN = curve(400, 0.04, 500, 0.07, 600, 0.14, 670, 0.18, 750, 0.27, 850, 0.34, 1000, 0.4)
MEAT = curve(400, 0.08, 570, 0.08, 640, 0.4, 800, 0.5, 1000, 0.3)
FAT = curve(400, 0.35, 570, 0.5, 640, 0.7, 900, 0.72, 1000, 0.55)
APPLE = curve(400, 0.05, 570, 0.07, 640, 0.45, 675, 0.25, 720, 0.75, 900, 0.75, 1000, 0.55)
BERRY = curve(400, 0.08, 500, 0.07, 670, 0.04, 760, 0.45, 900, 0.5, 1000, 0.25)
RICE = curve(400, 0.5, 500, 0.6, 1000, 0.62)
BLUE = curve(400, 0.25, 470, 0.4, 560, 0.07, 690, 0.07, 820, 0.5, 1000, 0.55)
DYED = curve(400, 0.03, 690, 0.03, 780, 0.45, 1000, 0.55)
WOOD = curve(400, 0.1, 600, 0.38, 800, 0.6, 1000, 0.65)
LAMP = 0.15 + 0.85 * np.exp(-(((NM - 700) / 200) ** 2))
GROUNDS = {
    "dark cloth": grey(0.03),
    "white belt": grey(0.8),
    "grey wall": grey(0.4),
    "blue belt": BLUE,
    "dyed cloth": DYED,
    "wood": WOOD,
}


def discs(centres, radius):
    return np.any([np.hypot(Y - y, X - x) <= radius for y, x in centres], axis=0)


def box(top, bottom, left, right):
    return (top <= Y) & (bottom > Y) & (left <= X) & (right > X)


def painted(ground, *layers, blur=0.0, slope=0.0, noise=0.004, seed=0, counts=False):
    """Return a cube with each (spectrum, where) layer laid on those before it."""
    random, values = np.random.default_rng(seed), ground[:, None, None] * np.ones(SHAPE)
    for spectrum, where in layers:
        values[:, where] = spectrum[:, None]
    values = gaussian_filter(values, (0, blur, blur)) * random.uniform(0.94, 1.06, SHAPE)
    values *= 1 - slope * (np.hypot(Y - 40, X - 60) / 120) ** 2
    values += random.normal(0, noise, values.shape)
    if counts:
        values = (values * LAMP[:, None, None] * 3000 + 200).round().astype("u2")
    attrs = {"kind": "counts" if counts else "reflectance"}
    dtype = values.dtype if counts else "f4"
    return xr.DataArray(
        values.astype(dtype), {"wavelength": NM}, ("wavelength", "y", "x"), attrs=attrs
    )


SEEDS = discs([(y, x) for y in (35, 65, 95) for x in (30, 60, 90, 120)], 8)
AT_THE_EDGE = discs([(0, 30), (60, 0), (119, 70), (50, 149), (55, 70), (0, 110)], 17)
SLICE = discs([(62, 80)], 30)
NEARLY_ALL = discs([(60, 75)], 82)
PANEL, STRIP, PLATE = box(4, 20, 100, 140), box(0, 14, 0, 150), discs([(60, 78)], 52)
SPOTS = discs([(50, 70), (70, 92), (75, 68)], 6)
SAMPLES = {"leaf": GREEN, "bean": BROWN * 0.5, "meat": MEAT, "apple": APPLE, "berry": BERRY}


def scenes():
    """Yield the name, ground, layers and true mask of each scene."""
    white = grey(0.97)
    for ground_name, ground in GROUNDS.items():
        for name, sample in SAMPLES.items():
            on = f"{name} on {ground_name}"
            yield on, ground, [(sample, SEEDS)], SEEDS
            yield f"{on} at the edge", ground, [(sample, AT_THE_EDGE)], AT_THE_EDGE
            yield f"{on} by a panel", ground, [(white, PANEL), (sample, SEEDS)], SEEDS
            yield f"{on} by a strip", ground, [(white, STRIP), (sample, SLICE)], SLICE
    dark = GROUNDS["dark cloth"]
    for name, sample in SAMPLES.items():
        for plate_name, plate in {"white": grey(0.85), "blue": BLUE}.items():
            yield f"{name} on a {plate_name} plate", dark, [(plate, PLATE), (sample, SLICE)], SLICE
        for ground_name in ("dark cloth", "white belt", "blue belt"):
            layers = [(sample, NEARLY_ALL)]
            yield f"{name} nearly hiding {ground_name}", GROUNDS[ground_name], layers, NEARLY_ALL
    for ground_name in ("dark cloth", "white belt", "blue belt"):
        ground, on = GROUNDS[ground_name], f"on {ground_name}"
        yield f"lesions {on}", ground, [(GREEN, SLICE), (BROWN, SPOTS)], SLICE
        yield f"half dead {on}", ground, [(GREEN, SLICE), (BROWN, SLICE & (Y < 62))], SLICE
        yield f"marbled meat {on}", ground, [(MEAT, SLICE), (FAT, SPOTS)], SLICE
        yield f"bruised apple {on}", ground, [(APPLE, SLICE), (APPLE * 0.6, SPOTS)], SLICE
        yield f"mixed seeds {on}", ground, [(BROWN, SEEDS), (GREEN, SEEDS & (X > 75))], SEEDS
    yield "mildew", dark, [(GREEN, SLICE), (grey(0.55), SPOTS)], SLICE
    yield "rice", dark, [(RICE, SEEDS)], SEEDS
    yield "rice by a panel", dark, [(white, PANEL), (RICE, SEEDS)], SEEDS
    yield "rice on blue", BLUE, [(RICE, SEEDS)], SEEDS
    yield "rice and beans", dark, [(BROWN, SEEDS), (RICE, SEEDS & (X > 75))], SEEDS
    yield "black beans", grey(0.8), [(grey(0.05), SEEDS)], SEEDS
    yield "black on a plate", grey(0.3), [(white, PLATE), (grey(0.04), SLICE)], SLICE
    yield "a plant in soil", grey(0.8), [(BROWN * 0.6, PLATE), (GREEN, SLICE)], SLICE
    yield "soil around a plant", BROWN * 0.6, [(GREEN, SEEDS)], SEEDS
    yield "a canopy with lesions", GREEN, [(BROWN, SPOTS)], np.ones(SHAPE, bool)
    for name, ground in GROUNDS.items():
        yield f"empty {name}", ground, [], np.zeros(SHAPE, bool)
        yield f"only a panel on {name}", ground, [(white, PANEL)], np.zeros(SHAPE, bool)
