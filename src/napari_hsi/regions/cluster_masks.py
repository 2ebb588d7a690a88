"""Masks that keep the pixels whose nearest cluster or prototype is plant."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import xarray as xr

from napari_hsi.algorithms.kmeans import kmeans, nearest
from napari_hsi.algorithms.lvq import lvq
from napari_hsi.algorithms.xmeans import xmeans
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import RecipeError
from napari_hsi.core.kinds import Kind
from napari_hsi.core.settings import option
from napari_hsi.core.typing import Flags, Floats
from napari_hsi.regions.auto_mask import AutoMask
from napari_hsi.regions.mask_base import Mask, mask_sample, refuse_other_kind
from napari_hsi.regions.plant_clusters import choose_plant, nearest_rule
from napari_hsi.regions.populations import MaskRule, one_population
from napari_hsi.regions.sample_finder import Foreground
from napari_hsi.regions.stored_spectra import Spectra, check_lengths, on_axis
from napari_hsi.spectra.indices import index_function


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
            rule = self._following(foreground, sample, centres, plant, seed)
            return replace(rule, warning=foreground.warning)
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
        found = foreground.rule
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
        refuse_other_kind(self.name, self.kind, cube)
        spectra = self.plant_spectra + self.background_spectra
        bands, centres = on_axis(self.name, spectra, self.wavelengths, Axis.of(cube))
        return nearest_rule(bands, centres, np.arange(len(spectra)) < len(self.plant_spectra))
