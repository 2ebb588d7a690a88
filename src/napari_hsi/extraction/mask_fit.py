"""How well a mask holds what the user labelled: measured on each cube, and judged over all."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from napari_hsi.algorithms.kmeans import kmeans
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.core.runs import Runs
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.typing import Floats, Indices
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.regions.masks import AutoMask, Mask
from napari_hsi.regions.sample_finder import Foreground, find_sample

SAMPLE = 256
MENDED, REFUSED = 0.2, 0.5
"""The share of a class whose loss gets an automatic mask corrected, and any other refused."""
WHOLLY = 0.85
WITHIN = 0.97
"""The share of every class that must lie in the mask auto, for the recipe auto to take it."""
MOST_EXAMPLES = 32


@dataclass
class ClassFit:
    """Counts of one class's labelled pixels. They are plain numbers, so that JSON holds them."""

    labelled: float = 0
    lost: float = 0
    on_ground: float = 0
    """Of the lost: on a belt, a plate or other equipment, or on what the rest lies on."""
    on_natural_ground: float = 0
    """Of those: where that has the colour of soil, wood or food."""
    by_chance: float = 0
    """How many would lie on the sample if they had been strewn over the scene."""
    examples: list[list[float]] = field(default_factory=list)
    """Typical spectra, of the pixels that are not on the ground unless nearly all are."""

    @property
    def is_ground(self) -> bool:
        """Whether the ground itself was labelled, and not just taken in by a rough outline."""
        avoids_sample = self.labelled - self.lost <= max(self.by_chance / 4, 0.001 * self.labelled)
        return self.on_ground > WHOLLY * self.labelled and avoids_sample

    @property
    def harm(self) -> float:
        """The share of the class that is lost although it is no background."""
        lost = self.lost - self.on_ground
        return lost / (self.labelled - self.on_ground) if lost > 0.05 * self.labelled else 0.0


Fits = dict[str, ClassFit]


class EmptyMaskError(DataError):
    """A mask keeps none of a cube's labels. Whether it is at fault is judged over all cubes."""

    fit: Fits | None = None
    axis: Axis | None = None


def measure_fit(
    cube: xr.DataArray,
    labels: Runs,
    kept: Runs | None,
    recipe: Recipe,
    name: Callable[[int], str],
) -> Fits:
    """Measure the recipe's mask, which ``kept`` these pixels, or without one try the mask auto."""
    totals = labels.areas()
    lost = None if kept is None else totals - kept.areas(len(totals))
    classes = np.flatnonzero(totals).tolist()
    fits = {v: ClassFit(int(totals[v]), 0 if lost is None else int(lost[v])) for v in classes}
    if lost is None or (lost > MENDED * totals).any():
        auto = recipe.mask if isinstance(recipe.mask, AutoMask) else AutoMask()
        with np.errstate(all="ignore"):
            foreground = auto.find(cube, recipe.seed) if "steps" not in cube.attrs else None
        if foreground is not None:
            samples = [_Pixels.of(cube, labels[labels.value == v], foreground) for v in fits]
            if kept is None:
                foreground = _with_labelled_things(foreground, samples, recipe.seed)
            for fit, pixels in zip(fits.values(), samples, strict=True):
                _look_closer(fit, pixels, kept, foreground, recipe.seed)
        elif kept is None:
            fits = {value: ClassFit(fit.labelled, fit.labelled) for value, fit in fits.items()}
    named: Fits = {}
    for value, fit in fits.items():
        add_fits(named, {name(value): fit})  # two values may have one name
    return named


@dataclass(frozen=True)
class _Pixels:
    """Some pixels of one class that have data, with the material that each is nearest to."""

    ys: Indices
    xs: Indices
    spectra: Floats
    materials: Indices

    @classmethod
    def of(cls, cube: xr.DataArray, runs: Runs, foreground: Foreground) -> "_Pixels":
        total, scene = runs.length.sum(), foreground.scene
        ys, xs, _ = runs.pixels_at(np.linspace(0, total - 1, min(total, SAMPLE), dtype=int))
        spectra = read_pixels(cube, ys, xs)
        usable = np.isfinite(spectra[:, scene.bands]).all(axis=1)
        spectra = spectra[usable]
        return cls(ys[usable], xs[usable], spectra, scene.materials_of(spectra[:, scene.bands]))


def _with_labelled_things(foreground: Foreground, samples: list[_Pixels], seed: int) -> Foreground:
    """On a plain ground without labels, whatever is labelled is sample, as a white cheese is."""
    scene, ground = foreground.scene, foreground.ground
    if ground is None or foreground.natural[ground] or not scene.is_calibrated:
        return foreground
    samples = [pixels for pixels in samples if len(pixels.spectra)]
    found = [pixels.materials for pixels in samples]
    on_ground = any(np.mean(materials == ground) > 1 - WITHIN for materials in found)
    if on_ground or all(foreground.sample[materials].mean() > WITHIN for materials in found):
        return foreground
    classes = (pixels.spectra.take(scene.bands, axis=1) for pixels in samples)
    examples = np.vstack([kmeans(rows, 2, seed=seed, starts=1) for rows in classes])
    with np.errstate(all="ignore"):
        return find_sample(scene, examples)


def _look_closer(
    fit: ClassFit, pixels: _Pixels, kept: Runs | None, foreground: Foreground, seed: int
) -> None:
    """Say what a class's lost pixels lie on, and keep examples of the class."""
    spectra, material, rule = pixels.spectra, pixels.materials, foreground.rule
    if not len(spectra):
        return
    in_sample = rule(spectra[:, rule.bands])
    lost = ~in_sample if kept is None else kept.at(pixels.ys, pixels.xs) == 0
    if kept is None:
        fit.lost = fit.labelled * float(lost.mean())
    on_ground = lost & ~in_sample & foreground.equipment[material]
    each = fit.lost / max(lost.sum(), 1)
    fit.on_ground = float(each * on_ground.sum())
    fit.on_natural_ground = float(each * (on_ground & foreground.natural[material]).sum())
    fit.by_chance = float(fit.labelled * foreground.kept.mean())
    typical = spectra if fit.is_ground else spectra[~on_ground]
    if len(typical):
        fit.examples = kmeans(np.nan_to_num(typical), 2, seed=seed, starts=1).tolist()


def to_json(fits: Fits) -> str:
    """Return the fits as text, which travels with a cube's rows."""
    return json.dumps({name: vars(fit) for name, fit in fits.items()})


def from_json(text: str) -> Fits:
    """Rebuild what ``to_json`` gave."""
    return {name: ClassFit(**values) for name, values in json.loads(text).items()}


def add_fits(totals: Fits, fits: Fits) -> None:
    """Add one cube's fits to those of the others."""
    for name, fit in fits.items():
        total = totals.setdefault(name, ClassFit())
        for key, value in vars(fit).items():
            setattr(total, key, getattr(total, key) + value)


def mended(mask: Mask, fits: Fits, axis: Axis) -> AutoMask | None:
    """Return the mask that keeps the labelled classes, if this one does not; or refuse it.

    A class that lies on a plain ground beside others that do not is meant as background.
    """
    grounded = [name for name, fit in fits.items() if fit.is_ground]
    wrong_side = [
        name
        for name in grounded
        if len(grounded) == len(fits) or fits[name].on_natural_ground > fits[name].on_ground / 2
    ]
    limit = MENDED if mask.is_automatic else REFUSED
    harmed = [name for name, fit in fits.items() if fit.harm > limit or name in wrong_side]
    wanted = [fit for name, fit in fits.items() if name not in grounded or name in wrong_side]
    if not harmed:
        return None
    learned = isinstance(mask, AutoMask) and mask.examples
    if mask.is_automatic and not learned and (found := _with_examples(wanted, axis)).examples:
        return found
    if all(fits[name].harm <= REFUSED and name not in wrong_side for name in harmed):
        return None
    losses = ", ".join(f"{fits[n].lost / fits[n].labelled:.0%} of {n}" for n in harmed)
    if all(fit.lost == fit.labelled for fit in fits.values()):
        return None  # each cube's own error says so
    raise DataError(
        f"The mask {mask.describe()} removes {losses}, so maps and areas would lack them. "
        "Use the mask auto, a milder threshold or no mask."
    )


def fitting_auto_mask(fits: Fits, axis: Axis) -> AutoMask | None:
    """Return the mask auto, if it was tried and holds every labelled class."""
    if not fits or any(fit.lost > (1 - WITHIN) * fit.labelled for fit in fits.values()):
        return None
    return _with_examples(fits.values(), axis)


def _with_examples(fits: Iterable[ClassFit], axis: Axis) -> AutoMask:
    found: list[Floats] = []
    each = [np.array(f.examples) for f in fits if {len(row) for row in f.examples} == {len(axis)}]
    for examples in each:
        found.extend(kmeans(examples, max(MOST_EXAMPLES // len(each), 2), starts=1))
    if not found:
        return AutoMask()
    spectra = np.array([[float(f"{value:.5g}") for value in row] for row in found])
    if axis.wavelengths is None:
        return AutoMask(spectra.tolist())
    return AutoMask(spectra[:, axis.good].tolist(), axis.wavelengths[axis.good].tolist())
