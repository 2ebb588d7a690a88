"""Reflectance of simulated materials: Kubelka-Munk theory on bell-shaped absorption bands.

The shapes are plausible, not measured. A material is an amount of each absorber.
"""

import numpy as np

from napari_hsi.core.typing import Floats

# (centre in nm, width in nm, strength) of each band.
_ABSORBERS: dict[str, list[tuple[float, float, float]]] = {
    "chlorophyll": [
        *[(430, 35, 2.8), (478, 20, 1.2), (590, 55, 0.42)],
        *[(632, 26, 0.66), (673, 15, 1.55), (695, 17, 0.17)],
    ],
    "carotenoid": [(450, 30, 1.0), (490, 20, 0.8)],
    "anthocyanin": [(542, 30, 1.0)],
    "brown": [(300, 200, 1.0)],
    "water": [
        *[(972, 26, 0.45), (1195, 45, 1.1), (1450, 48, 26), (1560, 75, 6.5), (1790, 75, 6.5)],
        *[(1935, 50, 105), (2050, 80, 24), (2300, 150, 16), (2560, 110, 80)],
    ],
    "dry_matter": [(915, 18, 0.06), (1205, 30, 0.1), (1730, 30, 0.5), (2100, 60, 1), (2300, 50, 1)],
    "grey": [(1000, 1e6, 1.0)],
    "black_dye": [(600, 450, 1.0)],
    "blue_dye": [(620, 60, 1.0), (800, 120, 0.3)],
}
SURFACE = 0.012
"""What a surface reflects before any light reaches the absorbers."""


def material(**amounts: float) -> Floats:
    """Return a material from the amounts of its absorbers; those not named are absent."""
    result = np.zeros(len(_ABSORBERS), np.float32)
    result[[list(_ABSORBERS).index(name) for name in amounts]] = list(amounts.values())
    return result


def tissue(
    chlorophyll: float,
    carotenoid: float,
    anthocyanin: float,
    brown: float,
    water: float,
    dry_matter: float,
    grey: float,
) -> Floats:
    """Return a living material."""
    amounts = [chlorophyll, carotenoid, anthocyanin, brown, water, dry_matter, grey]
    return material(**dict(zip(_ABSORBERS, amounts, strict=False)))


CLOTH = material(grey=2, black_dye=10, brown=3)
PANEL = material(grey=1e-4)
GRIT = material(grey=0.9, brown=5, dry_matter=0.3)
PLASTIC = material(grey=0.4, blue_dye=7, dry_matter=3)


def varied(base: Floats, spread: float, rng: np.random.Generator, *count: int) -> Floats:
    """Return the material with each amount off by about the fraction ``spread``."""
    return base * np.exp(spread * rng.standard_normal((*count, len(_ABSORBERS)), np.float32))


def absorption(wavelengths: Floats) -> Floats:
    """Return the float32 (absorber, band) spectra of the absorbers."""
    spectra = np.array(
        [
            sum(strength * bell(wavelengths, centre, width) for centre, width, strength in bands)
            for bands in _ABSORBERS.values()
        ]
    )
    # Far tails would be subnormal in float32, which is very slow to multiply.
    return np.where(spectra > 1e-9, spectra, 0).astype(np.float32)


def reflectance(materials: Floats, absorbers: Floats) -> Floats:
    """Return the (..., band) reflectance of materials, given what ``absorption`` returned."""
    ratio = materials @ absorbers
    return SURFACE + (1 - SURFACE) / (1 + ratio + np.sqrt(ratio * (ratio + 2)))


def bell(x: Floats, centre: float, width: float) -> Floats:
    """Return a Gaussian of height 1."""
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def drift(wavelengths: Floats, size: float, rng: np.random.Generator) -> Floats:
    """Return a smooth factor near 1 for each band: how the light changed since it was measured."""
    across = np.linspace(-1, 1, len(wavelengths))
    return 1 + np.polynomial.legendre.legval(across, size * rng.normal(size=4) * [1, 0.5, 0.3, 0.2])
