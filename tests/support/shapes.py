"""Simulated outlines and a minimal plant scene, for tests of masks and objects."""

import numpy as np
import xarray as xr

VNIR = np.linspace(450, 900, 61)
SWIR = np.linspace(1000, 2400, 71)
SIZE = (170, 170)


def leaf(nm):
    water = sum(np.exp(-(((nm - centre) / 90) ** 2)) for centre in (1450, 1930))
    return (0.04 + 0.46 / (1 + np.exp((715 - nm) / 12))) * np.exp(-1.2 * water - (nm / 2100) ** 4)


def soil(nm):
    return 0.07 + nm / 30_000


def scene(plant, nm=VNIR, *, background=soil, light=1.0, noise=0.005, seed=0):
    """A cube with ``leaf`` where ``plant`` is 1, mixed with the background where it is less."""
    values = (leaf(nm)[:, None, None] * plant + background(nm)[:, None, None] * (1 - plant)) * light
    values = values + np.random.default_rng(seed).normal(0, noise, values.shape)
    coords = {"wavelength": nm, "y": np.arange(plant.shape[0]), "x": np.arange(plant.shape[1])}
    return xr.DataArray(values.astype(np.float32), coords, ("wavelength", "y", "x"))


def ellipse(shape, centre, radii, angle=0.0):
    along, across = _turned(shape, centre, angle)
    return (along / radii[0]) ** 2 + (across / radii[1]) ** 2 <= 1


def spear(shape, base, angle, length=110, radii=(7, 4), bend=0.0):
    """A tapering rod with rounded ends, from ``base`` at ``angle`` from straight down."""
    along, across = _turned(shape, base, angle)
    share = np.clip(along / length, 0, 1)
    across = across - bend * 4 * share * (1 - share)
    return np.hypot(along - share * length, across) <= radii[0] + share * (radii[1] - radii[0])


def _turned(shape, origin, angle):
    ys, xs = np.indices(shape) - np.reshape(origin, (2, 1, 1))
    return ys * np.cos(angle) + xs * np.sin(angle), xs * np.cos(angle) - ys * np.sin(angle)


def at(down, across, angle):
    """The place that lies so far from the middle of an image of SIZE, turned by ``angle``."""
    cos, sin = np.cos(angle), np.sin(angle)
    return 85 + down * cos - across * sin, 85 + down * sin + across * cos
