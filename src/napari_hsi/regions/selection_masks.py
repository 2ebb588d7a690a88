"""Masks made from a selection: a lasso on a score plot, or the pixels like a chosen one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import RecipeError, WavelengthError
from napari_hsi.core.kinds import Kind, kind_of
from napari_hsi.core.picking import as_slice
from napari_hsi.core.settings import option
from napari_hsi.core.typing import Flags, Floats, Indices
from napari_hsi.regions.mask_base import Mask, refuse_other_kind
from napari_hsi.regions.populations import MaskRule
from napari_hsi.regions.similarity import Measure, Pixel, distances, spectrum_at
from napari_hsi.regions.stored_spectra import Spectra, check_lengths
from napari_hsi.spectra.components import Components
from napari_hsi.spectra.projection import indices_in
from napari_hsi.spectra.steps import Step, bind_all

Outlines = tuple[tuple[tuple[float, float], ...], ...]


@dataclass(frozen=True)
class SelectionMask(Mask):
    """A rule on spectra that selects the same material in every cube."""

    keep: Literal["inside", "outside"] = option("inside", "Keep the selection, or all but it.")
    within: Mask | None = option(None, "A mask that must keep the pixel too.", learned=True)
    spectrum: tuple[float, ...] = option(
        (), "The chosen pixel's spectrum, or the components' mean.", learned=True
    )
    wavelengths: tuple[float, ...] = option((), "Of the spectrum, in nm.", learned=True)
    bands: tuple[int, ...] = option((), "Its bands, counted from 1.", learned=True)
    kind: Kind | None = option(None, "What its values are.", learned=True)

    def check(self) -> None:
        check_lengths(self.name, (self.spectrum, self.bands), self.wavelengths)

    def describe(self) -> str:
        own = self.name if self.keep == "inside" else f"all but {self.name}"
        return own if self.within is None else f"{own} within {self.within.describe()}"

    def selects(self, axis: Axis) -> MaskRule:
        """Return the rule that gives each spectrum 1 if it is selected, 0 if not, or NaN."""
        raise NotImplementedError

    def fit(self, cube: xr.DataArray, seed: int) -> MaskRule:
        if not self.spectrum:
            raise RecipeError(
                f"The {self.name} mask is made from a selection. "
                "Make one on the Explore page, and choose Use as mask there."
            )
        refuse_other_kind(self.name, self.kind, cube)
        selects, wanted = self.selects(Axis.of(cube)), self.keep == "inside"
        own = MaskRule(selects.bands, lambda rows: selects(rows) == wanted)
        return own if self.within is None else _both(own, self.within.fit(cube, seed))

    def _indices_in(self, axis: Axis) -> Indices:
        own = Axis.make(len(self.bands), self.wavelengths or None, band=self.bands)
        # A mask that was made without wavelengths goes by the bands' numbers.
        found = indices_in(axis if self.wavelengths else replace(axis, wavelengths=None), own)
        if (found < 0).any():
            raise WavelengthError(
                f"The {self.name} mask needs {own}, but the cube has {axis} and lacks "
                f"{np.count_nonzero(found < 0)} of them as good bands. Select again on this cube."
            )
        return found


@dataclass(frozen=True)
class LassoMask(SelectionMask):
    """Keep the pixels whose scores on two components lie inside outlines."""

    name = "lasso"
    loadings: Spectra = option((), "Of the two components.", learned=True)
    outlines: Outlines = option((), "Each is three or more pairs of scores.", learned=True)
    steps: tuple[Step, ...] = option((), "What the spectra go through first.", learned=True)

    @classmethod
    def of(cls, components: Components, x: int, y: int, outlines: Sequence[Any]) -> Self:
        """Make it from outlines on the plot of components ``x`` and ``y``, counted from 1."""
        loadings: Any = components.loadings.sel(component=[x, y])
        return cls(
            **_stored(components.mean.values, Axis.of(loadings), components.kind),
            loadings=loadings.values,
            outlines=tuple(outlines),
            steps=components.steps,
        )

    def check(self) -> None:
        check_lengths(self.name, (self.spectrum, self.bands, *self.loadings), self.wavelengths)
        if self.spectrum and (len(self.loadings) != 2 or any(len(o) < 3 for o in self.outlines)):
            raise RecipeError("lasso: give two loadings, and three or more points in each outline.")

    def selects(self, axis: Axis) -> MaskRule:
        from napari_hsi.regions.lasso import Lasso

        chain, after = bind_all(self.steps, axis)
        bands, transform = chain.restricted(self._indices_in(after))
        mean, weights = np.array(self.spectrum, np.float32), np.array(self.loadings, np.float32)
        lasso = Lasso(self.outlines)

        def test(rows: Floats) -> Any:
            x, y = ((transform(rows) - mean) @ weights.T).T
            return np.where(np.isfinite(x), lasso.holds(x, y), np.nan)

        return MaskRule(bands, test)


@dataclass(frozen=True)
class SimilarMask(SelectionMask):
    """Keep the pixels whose spectra are like that of a chosen pixel."""

    name = "similar"
    measure: Measure = option("angle", "angle ignores shade; euclidean counts brightness too.")
    limit: float = option(0.1, "The largest distance, as in cube.hsi.distance.", min=0)

    @classmethod
    def of(cls, cube: xr.DataArray, pixel: Pixel, limit: float, measure: Measure = "angle") -> Self:
        """Make it from the row and column of a pixel."""
        bands, spectrum = spectrum_at(cube, pixel)
        stored = _stored(spectrum, Axis.of(cube)[bands], kind_of(cube))
        return cls(**stored, measure=measure, limit=limit)

    def selects(self, axis: Axis) -> MaskRule:
        reference = np.array(self.spectrum, np.float32)

        def test(rows: Floats) -> Any:
            found = distances(rows, reference, self.measure)
            return np.where(np.isfinite(found), found <= self.limit, np.nan)

        return MaskRule(self._indices_in(axis), test)


def _stored(spectrum: Floats, axis: Axis, kind: Kind | None) -> dict[str, Any]:
    wavelengths = () if axis.wavelengths is None else axis.wavelengths
    return {"spectrum": spectrum, "wavelengths": wavelengths, "bands": axis.band, "kind": kind}


def _both(first: MaskRule, second: MaskRule) -> MaskRule:
    bands = np.union1d(first.bands, second.bands)
    one, other = (as_slice(np.searchsorted(bands, rule.bands)) for rule in (first, second))

    def keeps(rows: Floats) -> Flags:
        return first(rows[:, one]) & second(rows[:, other])

    return MaskRule(bands, keeps, second.note, second.warning)
