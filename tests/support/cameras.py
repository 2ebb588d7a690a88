"""One cube as two cameras would have seen it. We have no real pair."""

import shutil
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

import napari_hsi as hsi
from support.data import cube_of, write_envi

SALAMI_NM = [410, 438, 450, 468, 502, 519, 572, 591, 625, 639, 653, 695, 835, 863, 880, 913, 929]
SALAMI_NM += [940, 955]
KINDS = (
    "size",
    "shift",
    "turn",
    "mirror",
    "no overlap",
    "noise",
    "partial",
    "all",
    "all, no overlap",
)


@dataclass
class Pair:
    first: object
    second: object
    matrix: np.ndarray
    """The truth: from (row, column, 1) of the first to the second."""

    def error(self, found):
        """The furthest that any pixel which both see is off, in coarse pixels."""
        pixels = np.vstack(
            [np.indices(self.first.shape[1:]).reshape(2, -1), [[1] * self.first[0].size]]
        )
        there = self.matrix[:2] @ pixels
        seen = ((there >= 0) & (there <= np.array(self.second.shape[1:])[:, None] - 1)).all(axis=0)
        off = (np.asarray(found)[:2] @ pixels - there)[:, seen]
        spans = np.maximum(np.hypot(*self.matrix[:2, :2].T), 1)
        return np.hypot(*(off / spans[:, None])).max()


def seen_through(values, shape, pixel=(1, 1), shift=(0, 0), turn=0, mirror=(1, 1)):
    """Return what a camera with such pixels records, and the matrix from the scene to it."""
    angle = np.radians(turn)
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = linear * pixel * mirror
    offset = (np.array(values.shape[1:]) - 1) / 2 + shift - linear @ ((np.array(shape) - 1) / 2)
    blur = np.sqrt(np.maximum(np.square(pixel) - 1, 0) / 8)
    seen = [
        ndimage.affine_transform(
            ndimage.gaussian_filter(band, blur), linear, offset, shape, order=1, cval=np.nan
        )
        for band in np.asarray(values, "f4")
    ]
    return np.array(seen), np.linalg.inv(np.vstack([np.column_stack([linear, offset]), [0, 0, 1]]))


def split(cube, *, overlap=4, gain=1, noise=0, field=(1, 1), seed=0, other=None, **pose):
    """Give one camera the short wavelengths, and another the long ones (of ``other``, if given).

    A negative ``overlap`` leaves bands out between them.
    """
    random, values, nm = np.random.default_rng(seed), np.asarray(cube, "f4"), cube.wavelength.values
    low, high = slice(0, (len(nm) + overlap) // 2), slice((len(nm) - overlap) // 2, None)
    shape = tuple((np.array(values.shape[1:]) * field / pose.get("pixel", (1, 1))).astype(int))
    scene = values if other is None else np.asarray(other, "f4")
    second, matrix = seen_through(scene[high], shape, **pose)
    first, second = (
        part
        + noise
        * np.nanstd(part, axis=(1, 2), keepdims=True)
        * random.standard_normal(part.shape, "f4")
        for part in (values[low], gain * second)
    )
    return Pair(cube_of(first, nm[low]), cube_of(second, nm[high]), matrix)


def distorted(cube, kind, seed, other=None):
    """Split a cube with one kind of distortion, of a random amount."""
    random, size = np.random.default_rng([seed, KINDS.index(kind)]), np.array(cube.shape[1:])
    every, coarsest = kind.startswith("all"), min(5, size.min() / 45)
    pose = {
        "pixel": np.full(2, random.uniform(1, min(2, coarsest))),
        "overlap": max(len(cube) // 16, 2),
    }
    if every or kind in ("size", "no overlap"):
        pose["pixel"] = random.uniform(1, coarsest, 2)
    if every or kind in ("shift", "no overlap"):
        pose["shift"] = random.uniform(-0.12, 0.12, 2) * size
    if every or kind == "turn":
        pose["turn"] = random.uniform(-8, 8)
    if every or kind == "mirror":
        pose["mirror"] = [(1, -1), (-1, 1), (-1, -1), (1, 1)][random.integers(3 + every)]
    if every or kind == "noise":
        pose |= {"noise": random.uniform(0.05, 0.3), "gain": random.uniform(0.6, 1.6)}
    if every:
        pose["field"] = random.uniform(0.8, 1.1, 2)
    if kind == "partial":
        pose |= {"field": random.uniform(0.6, 1, 2), "shift": random.uniform(-0.3, 0.3, 2) * size}
    if kind.endswith("no overlap"):
        pose["overlap"] = -(len(cube) // 4)
    return split(cube, seed=seed, other=other, **pose)


def real_scene(folder, name):
    """Return a real cube in memory, with a few dozen bands at most."""
    if name == "pines":
        return hsi.samples.indian_pines()[0][::5].compute()
    if name.startswith("salami"):
        path = folder / f"salami/multispectral_day{name[-2:]}.mat"
        return hsi.open_cube(path, wavelengths=SALAMI_NM).compute()
    plants = folder / "potted-plants"
    return hsi.open_cube(plants / name, wavelengths=plants / "wavelength_foldid.txt")[::6].compute()


def scene(seed=0, shape=(90, 120), bands=24):
    """Return reflectance with blotches of three materials, on 400 to 2000 nm."""
    random, nm = np.random.default_rng(seed), np.linspace(400, 2000, bands)
    shares = np.exp(25 * ndimage.gaussian_filter(random.normal(size=(3, *shape)), (0, 3, 3)))
    spectra = [0.4 + 0.05 * np.sin(nm / 200), 0.75 - nm / 8000, 0.1 + 0.05 * np.cos(nm / 300)]
    values = np.einsum("mb,myx->byx", spectra, shares / shares.sum(axis=0))
    values += random.normal(0, 0.002, values.shape)
    return cube_of(values.astype("f4"), nm, kind="reflectance")


def two_folders(root, count=3, names=("{}_VNIR", "{}_SWIR")):
    """Write raw scans of the same trays by two cameras, the second coarser and mirrored."""
    for number in range(count):
        name, options = f"tray{number + 1}", {"height": 80, "width": 100, "seed": number}
        hsi.samples.simulate_tray(root / "vnir", names[0].format(name), bands=62, **options)
        scan = hsi.samples.simulate_tray(root / "full", name, camera="swir", bands=48, **options)
        for prefix in ("", "WHITEREF_", "DARKREF_"):
            cube = hsi.open_cube(scan.path.with_name(f"{prefix}{name}.hdr"))
            counts = cube.values.reshape(48, -1, 50, 2).mean(axis=3)[..., ::-1].round().astype("u2")
            path = root / "swir" / f"{prefix}{names[1].format(name)}.hdr"
            write_envi(path, counts, wavelengths=cube.wavelength.values)
    shutil.rmtree(root / "full")
    return root / "vnir", root / "swir"
