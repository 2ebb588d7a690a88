"""The picture of the cube: colours, one band, an index, components or clusters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute, computed, map_spectra
from napari_hsi.core.cube import image_like
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.progress import Progress
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.typing import Array, Flags, Indices
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.masking import Masking
from napari_hsi.gui.state.overlays import (
    Overlay,
    as_bytes,
    display_limits,
    enlarged,
    step_for,
    strided,
)
from napari_hsi.gui.state.project_state import Opened, ProjectState
from napari_hsi.gui.state.tasks import let_it_show
from napari_hsi.qa.pictures import value_limits
from napari_hsi.regions.clusters import cluster_map, memberships
from napari_hsi.spectra.components import mnf, pca
from napari_hsi.spectra.composites import composite, composite_bands, is_true_to
from napari_hsi.spectra.fusion.checkerboard import checkerboard
from napari_hsi.spectra.indices import available_indices, index
from napari_hsi.spectra.saturation import are_saturated, ceiling_of

VIEWS = {
    "natural": "Natural colour",
    "infrared": "Colour infrared",
    "custom": "Your own red, green, blue",
    "band": "One band",
    "index": "Index or formula",
    "pca": "Principal components (PCA)",
    "mnf": "Minimum noise fraction (MNF)",
    "clusters": "Clusters (k-means)",
    "memberships": "Fuzzy membership",
    "checkerboard": "Checkerboard of the two cameras",
}
_COMPOSITES = ("natural", "infrared", "custom")
_COMPONENTS = {"pca": pca, "mnf": mnf}
"""These are fitted to, and drawn within, the mask."""


def views_for(axis: Axis) -> dict[str, str]:
    """Return the views of a cube. A composite has its name only where the cube has its bands."""
    views = dict(VIEWS)
    for kind in ("natural", "infrared"):
        shown = axis.positions[composite_bands(axis, kind)]
        if axis.wavelengths is None or not is_true_to(kind, shown):
            views[kind] = "False colour"
    if views["infrared"] == "False colour":
        del views["infrared"]
    if len(axis.cameras()) < 2:
        del views["checkerboard"]
    return views


@dataclass(frozen=True)
class View:
    """What the picture shows. Positions are in nm, or band numbers where there are none."""

    kind: str = "natural"
    rgb: tuple[float, ...] = (640.0, 550.0, 460.0)
    band: float = 800.0
    index: str = "NDVI"
    clusters: int = 5
    member: int = 1

    def bands(self, axis: Axis) -> Indices:
        """Return the indices of the bands that are shown as they are: three, one or none."""
        if self.kind in ("natural", "infrared"):
            return composite_bands(axis, self.kind)
        if self.kind == "band":
            return np.abs(axis.positions - self.band).argmin(keepdims=True)
        if self.kind != "custom":
            return np.zeros(0, int)
        distance = np.abs(axis.positions[:, None] - self.rgb)
        return np.where(axis.good[:, None], distance, np.inf).argmin(axis=0)


@dataclass(frozen=True)
class Facts:
    """The size, bands and other details of a cube that the Data page shows."""

    text: str
    indices: list[str]


class CubePicture:
    """Keeps the picture in step with the cube and the chosen view."""

    def __init__(self, state: ProjectState, masking: Masking) -> None:
        self._state, self._masking, self.view = state, masking, View()
        self.overlay = Derived[Overlay](state.tasks, "picture", "Drawing")
        self.facts = Derived[Facts](state.tasks, "facts")
        state.changed.connect(self._follow)
        masking.found.changed.connect(self._follow)

    def choose(self, **changes: Any) -> None:
        """Change fields of the view."""
        self.view = replace(self.view, **changes)
        self._follow()

    def move_band(self, channel: int, position: float) -> None:
        """Move the one band, or the red, green or blue one."""
        if (opened := self._state.opened) is None:
            return
        positions = opened.axis.positions
        position = float(positions[np.abs(positions - position).argmin()])
        if self.view.kind == "band":
            self.view = replace(self.view, band=position)
        else:
            rgb = positions[self.view.bands(opened.axis)].tolist()
            rgb[channel] = position
            self.view = replace(self.view, kind="custom", rgb=tuple(rgb))
        self.overlay.when_current(self._follow)

    def _follow(self) -> None:
        opened = self._state.opened
        if opened is not None and self.view.kind not in views_for(opened.axis):
            self.view = replace(self.view, kind=View.kind)
        found = self._masking.found.value if self.view.kind in _COMPONENTS else None
        mask = None if found is None else found.mask.pixels.view(bool)
        draw = partial(_draw, opened, self.view, mask) if opened else None
        self.overlay.follow(opened, (self.view, found), draw)
        self.facts.follow(opened, None, partial(_facts, opened) if opened else None)


def _draw(opened: Opened, view: View, mask: Flags | None, progress: Progress) -> Iterator[Overlay]:
    cube, step = opened.cube, step_for(opened.shape)
    name = f"{opened.entry.name} {_caption(view, opened.axis)}".strip()
    if step > 1:
        kept = None if mask is None else mask[::step, ::step]
        first = _overlay(name, strided(cube, step), view, kept, progress)
        # A first look at anything but the cube's own bands is not something to save.
        source = cube if view.kind in _COMPOSITES else first.source
        yield replace(first, pixels=enlarged(first.pixels, step, opened.shape), source=source)
        let_it_show(progress)
    yield _overlay(name, cube, view, mask, progress)


def _overlay(
    name: str, cube: xr.DataArray, view: View, mask: Flags | None, progress: Progress
) -> Overlay:
    axis = Axis.of(cube)
    if view.kind in _COMPOSITES:
        which = axis.positions[view.bands(axis)].tolist() if view.kind == "custom" else view.kind
        pixels = compute(as_bytes(composite(cube, which).data), progress=progress, what="Drawing")
        return Overlay(name, "colour", pixels, cube)
    lazy = _lazy_image(cube, view, mask)
    image = computed(lazy, progress=progress, what="Drawing")
    if image.ndim == 3:
        return Overlay(name, "colour", _false_colour(image.values), image)
    overlay = Overlay.of(name, image)
    if view.kind == "band":
        title = f"{kind_of(cube) or 'value'} at {_caption(view, axis)}"
        return replace(overlay, colormap="gray", title=title)
    if view.kind == "memberships":
        return replace(overlay, title=f"share of cluster {min(view.member, view.clusters)}")
    return replace(overlay, colormap="gray", title="") if view.kind == "checkerboard" else overlay


def _lazy_image(cube: xr.DataArray, view: View, mask: Flags | None) -> xr.DataArray:
    axis = Axis.of(cube)
    if view.kind == "band":
        return image_like(cube, map_spectra(lambda r: r[:, 0], cube, view.bands(axis)), "band")
    if view.kind == "index":
        return index(cube, view.index)
    if view.kind == "checkerboard":
        return checkerboard(cube)
    if view.kind == "clusters":
        return cluster_map(cube, view.clusters)
    if view.kind == "memberships":
        shares = memberships(cube, view.clusters)
        return shares.isel(cluster=min(view.member, len(shares)) - 1, drop=True)
    return _COMPONENTS[view.kind](cube, 3, mask=mask)


def _false_colour(layers: Array) -> Array:
    picture = np.empty((*layers.shape[1:], 3), np.uint8)
    for channel, layer in enumerate(layers):
        low, high = display_limits(layer)
        picture[..., channel] = as_bytes(np.fmax((layer - low) / (high - low), 0).clip(max=1))
    return picture


def _caption(view: View, axis: Axis) -> str:
    if view.kind == "band":
        position = axis.positions[view.bands(axis)[0]]
        return f"band {position:g}" if axis.wavelengths is None else f"{position:g} nm"
    if view.kind == "memberships":
        return f"membership {min(view.member, view.clusters)}"
    return "" if view.kind in _COMPOSITES else view.index if view.kind == "index" else view.kind


def _facts(opened: Opened, progress: Progress) -> Facts:
    cube, raw = opened.cube, opened.raw
    size = f"{opened.shape[0]:,} × {opened.shape[1]:,} pixels"
    if (sides := pixel_size_mm(cube)) is not None:
        size += f" of {sides[0]:.4g} × {sides[1]:.4g} mm"
    # Whole lines, since scattered pixels would touch most of a large file.
    height, width = opened.shape
    ys, xs = np.mgrid[0 : height : max(height // 24, 1), 0 : width : max(width // 200, 1)]
    sample = read_pixels(raw, ys.ravel(), xs.ravel())
    lines = [f"{size}; {opened.axis}.", _values(opened, sample), *_saturation(raw, sample)]
    return Facts("\n".join(lines), available_indices(opened.axis))


def _values(opened: Opened, sample: Array) -> str:
    cube, scale = opened.cube, opened.entry.opening.scale
    if "references" in cube.attrs:
        return f"Reflectance ({cube.attrs['references']})."
    if (kind := kind_of(cube)) in ("radiance", "absorbance"):
        return f"{kind.capitalize()}, as stored in the file."
    if scale is not None and kind == "reflectance":
        return f"Reflectance, taking {scale:g} as 100%. No white or dark reference is used."
    if kind == "reflectance":
        return "Reflectance, as stored in the file."
    if kind == "counts":
        return "Not calibrated. Give a white reference or a scale to get reflectance."
    limits = value_limits(sample) or (np.nan, np.nan)
    low, high = (np.format_float_positional(v, 2, fractional=False, trim="-") for v in limits)
    return (
        f"Values from about {low} to {high}, as stored. "
        "Give a white reference only if they are not reflectance yet."
    )


def _saturation(raw: xr.DataArray, sample: Array) -> list[str]:
    ceiling, sample = raw.attrs.get("saturation"), sample[:, Axis.of(raw).good]
    sample = sample[np.isfinite(sample).any(axis=1)]
    if not len(sample) or (ceiling is None and kind_of(raw) != "counts"):
        return []
    share = are_saturated(sample, ceiling or ceiling_of(sample.T)).any(axis=1).mean()
    return [f"Saturated: about {share:.1%} of pixels."]
