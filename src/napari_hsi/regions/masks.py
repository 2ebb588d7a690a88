"""Masks that tell plant from background: fitted on a seeded sample, applied lazily."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from napari_hsi.algorithms.kmeans import kmeans, nearest
from napari_hsi.algorithms.lvq import lvq
from napari_hsi.algorithms.xmeans import xmeans
from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import map_spectra
from napari_hsi.core.cube import as_cube, as_image, image_like, name_of
from napari_hsi.core.empty_bands import with_bad_bands, with_empty_bands_marked
from napari_hsi.core.errors import DataError, RecipeError, WavelengthError
from napari_hsi.core.kinds import Kind, kind_of
from napari_hsi.core.sampling import complete_rows, read_pixels, sample_spectra
from napari_hsi.core.settings import Settings, option
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.core.typing import AnyArray, Flags, Floats, Indices
from napari_hsi.regions.cleanup import Cleanup, clean_mask
from napari_hsi.regions.mask_base import Mask as Mask
from napari_hsi.regions.materials import Scene
from napari_hsi.regions.plant_clusters import (
    angles,
    choose_plant,
    nearest_rule,
)
from napari_hsi.regions.populations import LeafTest, MaskRule, find_threshold, one_population
from napari_hsi.regions.sample_finder import Foreground, find_sample
from napari_hsi.regions.selection_masks import LassoMask as LassoMask
from napari_hsi.regions.selection_masks import SimilarMask as SimilarMask
from napari_hsi.regions.stored_spectra import Spectra, check_lengths, on_axis
from napari_hsi.spectra.indices import index_function

SAMPLE_SIZE = 4096

Threshold = float | Literal["otsu", "k-means"]


@dataclass(frozen=True)
class AutoMask(Mask):
    """Find plants, seeds, fruit or meat on any background, from the scene's layout and colours."""

    name = "auto"
    examples: Spectra | None = option(None, "Spectra that are known to be sample.", learned=True)
    wavelengths: tuple[float, ...] | None = option(None, "Of the examples, in nm.", learned=True)

    def check(self) -> None:
        check_lengths(self.name, self.examples or (), self.wavelengths or ())

    @property
    def is_automatic(self) -> bool:
        return True

    def describe(self) -> str:
        return "auto(with examples)" if self.examples else self.name

    def find(self, cube: xr.DataArray, seed: int) -> Foreground | None:
        """Decide what is what in a thumbnail, which is read now. None if it has too few pixels."""
        examples, axis = None, Axis.of(cube)
        if self.examples:
            bands, examples = on_axis(self.name, self.examples, self.wavelengths or (), axis)
            cube = with_bad_bands(cube, np.setdiff1d(axis.good_bands, bands), weak=bands[:0])
        scene = Scene.of(cube, seed)
        return None if scene is None else find_sample(scene, examples)

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        if (foreground := self.find(cube, seed)) is None:
            return one_population(Axis.of(cube), mask_sample(cube, seed))
        return foreground.rule()


@dataclass(frozen=True)
class IndexMask(Mask):
    """Keep the pixels where an index is above, or below, a threshold."""

    name = "index"
    smoothed = True
    index: str = option("NDVI", "The name of an index, or a formula.")
    threshold: Threshold = option("otsu", "A number, or how to find one: otsu or k-means.")
    keep: Literal["above", "below"] = option("above", "The side of the threshold that is kept.")

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        bands, score = index_function(Axis.of(cube), self.index)
        return _threshold_rule(cube, bands, score, self.threshold, self.keep, seed)


@dataclass(frozen=True)
class BrightnessMask(Mask):
    """Keep the pixels whose mean over the good bands is above, or below, a threshold."""

    name = "brightness"
    threshold: Threshold = option("otsu", "A number, or how to find one: otsu or k-means.")
    keep: Literal["above", "below"] = option("above", "The side of the threshold that is kept.")

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        bands = Axis.of(cube).good_bands
        weights = np.full(len(bands), 1 / len(bands), np.float32)
        return _threshold_rule(
            cube, bands, lambda rows: rows @ weights, self.threshold, self.keep, seed, tails=True
        )


@dataclass(frozen=True)
class SpectralAngleMask(Mask):
    """Keep the pixels whose spectrum has the shape of a reference, however bright they are."""

    name = "spectral-angle"
    reference: tuple[float, ...] = option((), "The sample's spectrum. Empty: the scene's leaves.")
    wavelengths: tuple[float, ...] = option((), "Of the reference, in nm. Empty: the cube's.")
    threshold: Threshold = option(
        "otsu", "The largest angle in radians, or otsu or k-means.", min=0, max=3.1416
    )

    def check(self) -> None:
        if self.reference and not any(self.reference):
            raise RecipeError("spectral-angle: the reference is all zeros. Give a real spectrum.")
        check_lengths(self.name, (self.reference,), self.wavelengths)

    def describe(self) -> str:
        return Settings.describe(replace(self, reference=(), wavelengths=()))

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        axis = Axis.of(cube)
        if self.reference:
            bands, (reference,) = on_axis(self.name, (self.reference,), self.wavelengths, axis)
        else:
            bands, sample = axis.good_bands, mask_sample(cube, seed)
            if not len(sample):
                return one_population(axis, sample)
            if (test := LeafTest.fit(axis, sample)) is None:
                raise WavelengthError(
                    f"spectral-angle cannot recognise leaves in {axis}. Give a reference spectrum."
                )
            if not (leaves := test(sample[:, test.indices])).any():
                return one_population(axis, sample)
            reference = sample[leaves].mean(axis=0)
        return _threshold_rule(
            cube, bands, lambda rows: angles(rows, reference), self.threshold, "below", seed
        )


@dataclass(frozen=True)
class ClusterMask(Mask):
    """Cluster a sample of the spectra, and choose the clusters that are plant."""

    plant: Literal["auto", "brighter", "darker", "more-variable", "index"] = option(
        "auto", "Which clusters are the sample. auto: those that the mask auto keeps."
    )
    index: str = option("NDVI", "When chosen by an index: the one that is higher on the sample.")

    def centres(self, sample: Floats, seed: int) -> Floats:
        """Cluster the sample."""
        return kmeans(sample, 2, seed=seed)

    def rule(
        self, axis: Axis, sample: Floats, centres: Floats, plant: Flags, seed: int
    ) -> MaskRule:
        """Turn the clusters into a rule."""
        return nearest_rule(axis.good_bands, centres, plant)

    @property
    def is_automatic(self) -> bool:
        return self.plant == "auto"

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        axis = Axis.of(cube)
        rank, sample = self._rank(axis[axis.good]), mask_sample(cube, seed)
        centres = self.centres(sample, seed) if len(sample) else sample
        plant = choose_plant(sample, centres, rank)
        if self.plant == "auto" and (foreground := AutoMask().find(cube, seed)) is not None:
            return self._following(foreground, sample, centres, plant, seed)
        if plant is None:
            return one_population(axis, sample)
        return self.rule(axis, sample, centres, plant, seed)

    def _following(
        self,
        foreground: Foreground,
        sample: Floats,
        centres: Floats,
        brighter: Flags | None,
        seed: int,
    ) -> MaskRule:
        """Keep the clusters that match the mask auto, if they separate sample from background."""
        found = foreground.rule()
        if not foreground.is_split or not len(sample):
            return found
        mostly = np.bincount(nearest(sample, centres), found(sample) - 0.5, len(centres)) > 0
        for plant in (brighter, mostly):
            if plant is not None and plant.any() and not plant.all():
                rule = self.rule(foreground.scene.full_axis, sample, centres, plant, seed)
                if foreground.agrees_with(rule):
                    return rule
        note = "These clusters do not part the sample from the rest, so the mask auto is used."
        return replace(found, note=note)

    def _rank(self, axis: Axis) -> Callable[[Floats], Floats]:
        if self.plant == "index":
            bands, score = index_function(axis, self.index)
            return lambda rows: score(rows[:, bands])
        ranks: dict[str, Callable[[Floats], Floats]] = {
            "brighter": lambda rows: rows.mean(axis=1),
            "darker": lambda rows: -rows.mean(axis=1),
            "more-variable": lambda rows: rows.std(axis=1),
        }
        return ranks.get(self.plant, ranks["brighter"])


@dataclass(frozen=True)
class KMeansMask(ClusterMask):
    """Cluster the spectra by k-means, and keep the clusters that are plant.

    More than two clusters are divided by Otsu's rule, and a dimmer one of the plant's shape counts
    as shaded plant. With ``plant = "auto"``, clusters that do not separate the sample give way to
    the mask auto. A scene of one material keeps only what has a red edge or leaf water.
    """

    name = "k-means"
    clusters: int = option(2, "The number of clusters.", min=2, max=32)

    def centres(self, sample: Floats, seed: int) -> Floats:
        return kmeans(sample, self.clusters, seed=seed)


@dataclass(frozen=True)
class XMeansMask(ClusterMask):
    """As k-means, with the number of clusters found from the data."""

    name = "x-means"
    max_clusters: int = option(8, "The most clusters to try.", min=2, max=32)

    def centres(self, sample: Floats, seed: int) -> Floats:
        return xmeans(sample, self.max_clusters, seed=seed)


@dataclass(frozen=True)
class LvqMask(ClusterMask):
    """Keep the pixels whose nearest prototype is plant.

    ``mask_from_examples`` learns the prototypes from painted pixels. Without stored prototypes,
    they are learned on each cube from its k-means labels.
    """

    name = "lvq"
    prototypes: int = option(3, "Prototypes to learn for sample and background.", min=1, max=32)
    plant_spectra: Spectra = option((), "Stored prototypes of the plant.", learned=True)
    background_spectra: Spectra = option((), "Stored prototypes of the background.", learned=True)
    wavelengths: tuple[float, ...] = option(
        (), "Of the prototypes, in nm. Empty: the cube's.", learned=True
    )
    kind: Kind | None = option(None, "What the stored prototypes' values are.", learned=True)

    def check(self) -> None:
        if bool(self.plant_spectra) != bool(self.background_spectra):
            raise RecipeError("lvq: give both plant_spectra and background_spectra, or neither.")
        check_lengths(self.name, self.plant_spectra + self.background_spectra, self.wavelengths)

    @property
    def is_automatic(self) -> bool:
        return super().is_automatic and not self.plant_spectra

    def describe(self) -> str:
        return "lvq(from examples)" if self.plant_spectra else super().describe()

    def centres(self, sample: Floats, seed: int) -> Floats:
        return kmeans(sample, 4, seed=seed)

    def rule(
        self, axis: Axis, sample: Floats, centres: Floats, plant: Flags, seed: int
    ) -> MaskRule:
        labels = plant[nearest(sample, centres)]
        return nearest_rule(axis.good_bands, *lvq(sample, labels, self.prototypes, seed=seed))

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        if not self.plant_spectra:
            return super().fit(cube, seed)
        if self.kind and kind_of(cube) not in (None, self.kind):
            raise DataError(
                f"The lvq mask was painted on {self.kind}, but {name_of(cube)} holds "
                f"{kind_of(cube)}. Calibrate both alike, or paint the examples again."
            )
        spectra = self.plant_spectra + self.background_spectra
        bands, centres = on_axis(self.name, spectra, self.wavelengths, Axis.of(cube))
        return nearest_rule(bands, centres, np.arange(len(spectra)) < len(self.plant_spectra))


@checked
def make_mask(
    cube: xr.DataArray,
    mask: Mask | str | Mapping[str, Any] = "auto",
    *,
    cleanup: Cleanup | Mapping[str, Any] | None = None,
    seed: int = 0,
) -> xr.DataArray:
    """Separate the sample from the background.

    A mask that depends on the data reads a few thousand pixels now. If those are all of one
    material, it keeps only the pixels that look like living leaf, and says so in the result's
    ``note`` attribute.

    Parameters
    ----------
    mask
        A mask's name, its settings as a dict, or an object of ``hsi.masks``.
    cleanup
        What to remove from the mask afterwards, such as specks and glare.
    seed
        The seed of the sample of pixels.

    Returns
    -------
    xarray.DataArray
        A lazy boolean (y, x) image: true on the sample, false elsewhere and where there is no data.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> plant = cube.hsi.mask({"name": "index", "index": "NDVI", "threshold": 0.4})
    >>> round(float(plant.mean()), 1)
    0.2
    """
    cube, mask = _with_good_bands(cube), as_mask(mask)
    fixed = not isinstance(getattr(mask, "threshold", ""), str)
    if cube.chunks is None or not fixed:
        cube = with_empty_bands_marked(cube)
    with np.errstate(all="ignore"), one_blas_thread():
        rule = mask.fit(cube, seed)
    image = image_like(cube, map_spectra(rule, cube, rule.bands, dtype=bool, fill=False), "mask")
    if rule.note:
        image.attrs["note"] = rule.note
    return image if cleanup is None else clean_mask(image, cleanup, cube)


def as_mask(mask: Mask | str | Mapping[str, Any]) -> Mask:
    """Return the mask that a name or a dict describes."""
    if isinstance(mask, Mask):
        return mask
    return Mask.from_dict(mask if isinstance(mask, Mapping) else {"name": mask})


@checked
def mask_from_examples(
    cube: xr.DataArray, plant: AnyArray, background: AnyArray, *, prototypes: int = 3, seed: int = 0
) -> LvqMask:
    """Learn a mask from painted examples, by learning vector quantisation (LVQ).

    Parameters
    ----------
    cube
        The cube that the examples lie in.
    plant, background
        (y, x) images that are true on examples of each.
    prototypes
        How many prototype spectra to learn for each.
    seed
        The seed of everything random.

    Returns
    -------
    LvqMask
        The mask's settings. They hold the prototypes, so a recipe masks every cube alike.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> labels = hsi.open_labels("sample_data/tray_01_labels.tif", cube)
    >>> mask = hsi.mask_from_examples(cube, labels > 0, labels == 0, prototypes=1)
    >>> cube.hsi.mask(mask).shape
    (48, 64)
    """
    cube, settings = with_empty_bands_marked(_with_good_bands(cube)), LvqMask(prototypes=prototypes)
    axis, rng, examples = Axis.of(cube), np.random.default_rng(seed), []
    for what, image in {"plant": plant, "background": background}.items():
        indices = np.flatnonzero(np.asarray(as_image(image, cube, f"{what} examples")))
        indices = np.sort(rng.choice(indices, min(len(indices), SAMPLE_SIZE), replace=False))
        rows = read_pixels(cube, *np.divmod(indices, cube.shape[2]), axis.good_bands)
        examples.append(complete_rows(rows))
        if not len(examples[-1]):
            raise DataError(f"No {what} pixel with data is painted. Paint a few strokes on it.")
    labels = np.repeat([True, False], [len(rows) for rows in examples])
    learned, is_plant = lvq(np.vstack(examples), labels, prototypes, seed=seed)
    stored: dict[str, Any] = {"kind": kind_of(cube)}
    if axis.wavelengths is None:  # bands are then matched by their index, so bad ones need one
        spectra = np.zeros((len(learned), len(axis)))
        spectra[:, axis.good] = learned
        learned = spectra
    else:
        stored["wavelengths"] = axis.wavelengths[axis.good]
    stored |= {"plant_spectra": learned[is_plant], "background_spectra": learned[~is_plant]}
    return replace(settings, **stored)


def _with_good_bands(cube: xr.DataArray) -> xr.DataArray:
    cube = as_cube(cube)
    if not Axis.of(cube).good.any():
        raise DataError(f"Every band of {name_of(cube)} is marked bad, so it cannot be masked.")
    return cube


def mask_sample(cube: xr.DataArray, seed: int, bands: Indices | None = None) -> Floats:
    """Read the seeded sample of spectra that a mask is fitted on."""
    sample = sample_spectra(cube, SAMPLE_SIZE, bands, seed=seed)
    if len(sample) < SAMPLE_SIZE // 4 and cube.shape[1] * cube.shape[2] > SAMPLE_SIZE:
        sample = sample_spectra(cube, 16 * SAMPLE_SIZE, bands, seed=seed)  # mostly no data
    return sample


def _threshold_rule(
    cube: xr.DataArray,
    bands: Indices,
    score: Callable[[Floats], Floats],
    threshold: Threshold,
    keep: str,
    seed: int,
    *,
    tails: bool = False,
) -> MaskRule:
    sign = 1 if keep == "above" else -1
    if isinstance(threshold, str):
        values = sign * score(mask_sample(cube, seed, bands))
        level = find_threshold(values, threshold, tails=tails, seed=seed)
        if level is None:
            return one_population(Axis.of(cube), mask_sample(cube, seed))
    else:
        level = sign * threshold

    def keeps(rows: Floats) -> Flags:
        values = sign * score(rows)
        return (values > level) & (values < np.inf)

    return MaskRule(bands, keeps)
