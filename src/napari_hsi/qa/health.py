"""A quick check of one classified cube, to rank a batch's maps by how likely they are wrong."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute
from napari_hsi.core.cube import as_image
from napari_hsi.core.lazy import chunks_of, source_of
from napari_hsi.core.sampling import grid_indices, read_pixels, sample_source, spread_bands
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import Method, on_table
from napari_hsi.predict.scorer import Scorer
from napari_hsi.qa.overlays import DOUBTFUL, doubt_of
from napari_hsi.qa.pictures import value_limits
from napari_hsi.spectra.flat_field import CalibratedSource
from napari_hsi.spectra.fusion.source import FusedSource
from napari_hsi.spectra.saturation import are_saturated, ceiling_of

SAMPLE_SIZE = 256
"""Enough to know a share of a tenth to within 0.04."""
LIMITS = {"unfamiliar": 0.15, "doubtful": 0.25, "saturated": 0.05}
"""The shares from which a cube is suspicious. Of held-out samples, 2.5% are unfamiliar."""
SUSPICION_IF_EMPTY = 100.0
"""The suspicion of a cube in which nothing was found; no share can reach it."""

_WORDS = {"unfamiliar": "unlike the training material", "doubtful": "in doubt"}


@dataclass(frozen=True)
class CubeCheck:
    """Shares of the plant's pixels, or of an object model's objects, that may be wrong."""

    doubtful: float
    unfamiliar: float
    saturated: float | None
    """None where the counts are not at hand."""
    masked: float
    """The share of the whole image that is background or has no data."""
    suspicion: float
    """The worst share over its limit: from 1 on, there is a reason to look."""
    reasons: tuple[str, ...]
    value_range: tuple[float, float] | None = None
    """For a regression map, the values at the two ends of its thumbnail's colours."""

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, for JSON."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "CubeCheck":
        """Rebuild what ``to_dict`` gave."""
        plain: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in stored.items()}
        return cls(**plain)


def check_cube(maps: CubeMaps, prediction: Array) -> CubeCheck:
    """Check a computed map on a seeded sample of its pixels.

    Counts are saturated at the ceiling that their header states, or else where they stop short.
    Doubt is that of each pixel alone, before any spatial context.
    """
    prediction = compute(as_image(prediction, maps.cube, "map"))
    indices = np.flatnonzero(examined := _examined(maps, prediction))
    masked = 1 - len(indices) / prediction.size
    if not len(indices):
        cause = "no pixel has data" if maps.mask is None else "the mask is empty"
        return CubeCheck(
            0.0, 0.0, None, masked, SUSPICION_IF_EMPTY, (f"Nothing was classified: {cause}",)
        )
    drawn = np.random.default_rng(0).choice(len(indices), min(SAMPLE_SIZE, len(indices)), False)
    ys, xs = np.divmod(indices[np.sort(drawn)], prediction.shape[1])
    model, table = maps.model, None if maps.model.recipe.per_pixel else maps.spectra()
    rows = read_pixels(maps.cube, ys, xs, maps.scorer.bands) if table is None else np.empty(0)

    def run(method: Method) -> Floats:
        if table is None:
            return method(maps.scorer, rows)
        return on_table(model, method, table, batch=maps.batch)

    shares = {"unfamiliar": _share_above(run(Scorer.unfamiliarity), 1), "doubtful": 0.0}
    if not model.is_regression:
        shares["doubtful"] = _share_above(doubt_of(run(Scorer.probabilities).T), DOUBTFUL)
    if (saturated := _saturated(maps.cube, examined, ys, xs)) is not None:
        shares["saturated"] = saturated
    excess = {name: share / LIMITS[name] for name, share in shares.items()}
    reasons = [
        _reason(name, shares[name], None if table is None else len(table))
        for name in sorted(excess, key=excess.__getitem__, reverse=True)
        if excess[name] >= 1
    ]
    return CubeCheck(
        shares["doubtful"],
        shares["unfamiliar"],
        saturated,
        masked,
        max(excess.values()),
        tuple(reasons),
        value_limits(prediction) if model.is_regression else None,
    )


def _examined(maps: CubeMaps, prediction: Array) -> Flags:
    """Mark what the model looked at, including what it left unclassified as unfamiliar."""
    recipe = maps.model.recipe
    if not recipe.decision.leave_unfamiliar:
        return np.isfinite(prediction) if maps.model.is_regression else prediction != 0
    if not recipe.per_pixel:
        return maps.objects() != 0
    return np.ones(prediction.shape, bool) if maps.mask is None else compute(maps.mask)


def _share_above(values: Floats, limit: float) -> float:
    known = values[~np.isnan(values)]
    return float(np.mean(known > limit)) if len(known) else 0.0


def _saturated(cube: xr.DataArray, examined: Flags, ys: Indices, xs: Indices) -> float | None:
    source, ceiling = source_of(cube), cube.attrs.get("saturation")
    if isinstance(source, FusedSource):
        return _saturated_in_either(source, examined, ys, xs)
    if isinstance(source, CalibratedSource):
        ceiling = source.saturation
        source = source.parent
    elif ceiling is None and cube.attrs.get("kind") != "counts":
        return None
    if source is None:
        return None
    # Saturation spans many neighbouring bands, so reading some of them is enough.
    bands = spread_bands(Axis.of(cube), 24)
    ends = np.searchsorted(ys, np.cumsum(chunks_of(cube)[0])[:-1])
    strips = [strip for strip in np.split(np.arange(len(ys)), ends) if len(strip)]
    counts = np.concatenate([source.gather(bands, ys[strip], xs[strip]) for strip in strips])
    share = are_saturated(counts, ceiling or ceiling_of(counts.T)).any(axis=1).mean()
    if source.dtype.kind != "f":
        return float(share)
    # Pixels that are saturated into no data got no class, so they are sought among the others.
    counts, left = sample_source(source, bands, (16, 64)), ~examined
    left = left[np.ix_(*grid_indices(cube.shape, (16, 64)))].ravel()
    lost = (left & (are_saturated(counts, ceiling) & np.isnan(counts)).any(axis=1)).mean()
    return float((share * examined.mean() + lost) / (examined.mean() + lost))


def _saturated_in_either(
    fused: FusedSource, examined: Flags, ys: Indices, xs: Indices
) -> float | None:
    """Return the greater of the two cameras' shares."""
    first, second = (camera.as_cube() for camera in (fused.first, fused.second))
    there = np.round(fused.matrix[:2] @ [ys, xs, np.ones(len(ys))]).astype(int)
    rows, cols = np.clip(there.T, 0, np.array(second.shape[1:]) - 1)[np.argsort(there[0])].T
    everywhere = np.ones(second.shape[1:], bool)
    shares = _saturated(first, examined, ys, xs), _saturated(second, everywhere, rows, cols)
    return max((share for share in shares if share is not None), default=None)


def _reason(name: str, share: float, objects: int | None) -> str:
    if name == "saturated":
        return f"{share:.0%} of the pixels are saturated"
    if objects is None:
        return f"{share:.0%} of the pixels are {_WORDS[name]}"
    if objects == 1:
        return f"The mean spectrum is {_WORDS[name]}"
    return f"{share:.0%} of the {objects:,} objects are {_WORDS[name]}"
