"""A quick check of one classified cube, to rank a batch's maps by how likely they are wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute
from napari_hsi.core.lazy import chunks_of, source_of
from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import Runs
from napari_hsi.core.sampling import grid_indices, read_pixels, sample_source, spread_bands
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.on_tables import Method, on_table
from napari_hsi.predict.scorer import Scorer
from napari_hsi.predict.target import Values
from napari_hsi.qa.doubts import DOUBTFUL, doubt_of
from napari_hsi.qa.pictures import value_limits
from napari_hsi.spectra.flat_field import CalibratedSource
from napari_hsi.spectra.fusion.source import FusedSource
from napari_hsi.spectra.saturation import are_saturated, ceiling_of

SAMPLE_SIZE = 256
"""Enough to know a share of a tenth to within 0.04."""
VALUE_SAMPLE_SIZE = 4096
LIMITS = {"unfamiliar": 0.15, "doubtful": 0.25, "implausible": 0.05, "saturated": 0.05}
"""The shares from which a cube is suspicious. Of held-out samples, 2.5% are unfamiliar."""
SUSPICION_IF_EMPTY = 100.0
"""The suspicion of a cube in which nothing was found; no share can reach it."""

_WORDS = {
    "unfamiliar": "unlike the training material",
    "doubtful": "in doubt",
    "implausible": "far outside the calibration",
}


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
    value_ranges: Sequence[Sequence[float] | None] = ()
    """For each measured value, the low and high end of most of its plausible pixels."""
    implausible: float | None = None
    """The share with a value far outside the calibration; None for classes."""
    kind: str | None = None
    """What the cube's values are, where the results depend on it."""

    def with_warning(self, warning: str) -> "CubeCheck":
        """Add a mask's warning, if it gave one."""
        if not warning:
            return self
        reasons = (*self.reasons, warning.removesuffix("."))
        return replace(self, suspicion=max(self.suspicion, 1.0), reasons=reasons)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, for JSON."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "CubeCheck":
        """Rebuild what ``to_dict`` gave."""
        known = {spec.name for spec in fields(cls)} & stored.keys()
        return cls(**{key: _as_tuples(stored[key]) for key in known})


def check_cube(maps: CubeMaps, prediction: Array) -> CubeCheck:
    """Check a computed map on a seeded sample of its pixels.

    Counts are saturated at the ceiling that their header states, or else where they stop short.
    Doubt is that of each pixel alone, before any spatial context.
    """
    model, shape = maps.model, maps.cube.shape[1:]
    layers = compute(prediction).reshape(-1, *shape)
    if not len(examined := examined_pixels(maps, layers[0])):
        cause = "no pixel has data" if maps.mask is None else "the mask is empty"
        return _nothing(f"Nothing was classified: {cause}")
    ys, xs = _sample(examined, SAMPLE_SIZE)
    table = None if model.recipe.per_pixel else maps.spectra()
    if table is not None:
        table = table[table["problem"].values == ""]  # a region may be empty
    rows = read_pixels(maps.cube, ys, xs, maps.scorer.bands) if table is None else np.empty(0)

    def run(method: Method) -> Floats:
        if table is None:
            return method(maps.scorer, rows)
        return on_table(model, method, table, batch=maps.batch)

    shares = {"unfamiliar": _share_above(run(Scorer.unfamiliarity), 1)}
    ranges, objects = (
        [],
        {} if table is None else dict.fromkeys(["unfamiliar", "doubtful"], len(table)),
    )
    if isinstance(target := model.target, Values):
        values = layers[:, *_sample(examined, VALUE_SAMPLE_SIZE)].T
        ranges = list(map(value_limits, np.where(target.is_implausible(values), np.nan, values).T))
        odd = target.is_implausible(values).any(axis=1)
        if table is not None:
            # A model of objects may map pixels, and half of an object may then be absurd.
            own = target.is_implausible(target.columns(run(Scorer.answers))).any(axis=1)
            odd, objects["implausible"] = (own, len(table)) if own.any() else (odd, 0)
        shares["implausible"] = float(odd.mean())
    elif target.n_outputs > 1:
        shares["doubtful"] = _share_above(doubt_of(run(Scorer.probabilities).T), DOUBTFUL)
    check = _judged(maps.cube, examined, shares, objects)
    return replace(check, value_ranges=tuple(ranges)).with_warning(maps.mask_warning)


def check_objects(cube: xr.DataArray, objects: Regions) -> CubeCheck:
    """Check the objects of a cube for what needs no model: saturation."""
    if not len(objects.runs):
        return _nothing("Nothing was measured: no object was found")
    return _judged(cube, _pixels_of(objects), {}, {})


def _nothing(reason: str) -> CubeCheck:
    return CubeCheck(0.0, 0.0, None, 1.0, SUSPICION_IF_EMPTY, (reason,))


def _judged(
    cube: xr.DataArray, examined: Runs, shares: dict[str, float], objects: dict[str, int]
) -> CubeCheck:
    """``objects`` has their number, for each share that is of objects rather than pixels."""
    if (saturated := _saturated(cube, examined, *_sample(examined, SAMPLE_SIZE))) is not None:
        shares = shares | {"saturated": saturated}
    excess = {name: share / LIMITS[name] for name, share in shares.items()}
    if objects.get("implausible"):  # one such object is one too many
        excess["implausible"] = max(excess["implausible"], 1)
    reasons = [
        _reason(name, shares[name], objects.get(name, 0))
        for name in sorted(excess, key=excess.__getitem__, reverse=True)
        if excess[name] >= 1
    ]
    return CubeCheck(
        shares.get("doubtful", 0.0),
        shares.get("unfamiliar", 0.0),
        saturated,
        1 - int(examined.length.sum()) / (cube.shape[1] * cube.shape[2]),
        max(excess.values(), default=0.0),
        tuple(reasons),
        implausible=shares.get("implausible"),
    )


def examined_pixels(maps: CubeMaps, prediction: Array) -> Runs:
    """Return what the model looked at, including what it rejected or left as unfamiliar."""
    recipe = maps.model.recipe
    if not recipe.decision.leave_unfamiliar and maps.model.rule.floor is None:
        return Runs.of(np.isfinite(prediction) if prediction.dtype.kind == "f" else prediction != 0)
    if not recipe.per_pixel:
        return _pixels_of(maps.objects())
    return Runs.filling(prediction.shape) if maps.mask is None else Runs.of(maps.mask.data)


def _pixels_of(objects: Regions) -> Runs:
    return objects.runs.with_values(np.ones(len(objects.runs), int)).flattened()


def _sample(runs: Runs, size: int) -> tuple[Indices, Indices]:
    count = int(runs.length.sum())
    drawn = np.random.default_rng(0).choice(count, min(size, count), False)
    return runs.pixels_at(np.sort(drawn))[:2]


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _share_above(values: Floats, limit: float) -> float:
    known = values[~np.isnan(values)]
    return float(np.mean(known > limit)) if len(known) else 0.0


def _saturated(cube: xr.DataArray, examined: Runs, ys: Indices, xs: Indices) -> float | None:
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
    counts = sample_source(source, bands, (16, 64))
    left = (
        examined.at(*np.meshgrid(*grid_indices(cube.shape, (16, 64)), indexing="ij")).ravel() == 0
    )
    lost = (left & (are_saturated(counts, ceiling) & np.isnan(counts)).any(axis=1)).mean()
    seen = examined.length.sum() / (cube.shape[1] * cube.shape[2])
    return float((share * seen + lost) / (seen + lost))


def _saturated_in_either(
    fused: FusedSource, examined: Runs, ys: Indices, xs: Indices
) -> float | None:
    """Return the greater of the two cameras' shares."""
    first, second = (camera.as_cube() for camera in (fused.first, fused.second))
    there = np.round(fused.matrix[:2] @ [ys, xs, np.ones(len(ys))]).astype(int)
    rows, cols = np.clip(there.T, 0, np.array(second.shape[1:]) - 1)[np.argsort(there[0])].T
    everywhere = Runs.filling(second.shape[1:])
    shares = _saturated(first, examined, ys, xs), _saturated(second, everywhere, rows, cols)
    return max((share for share in shares if share is not None), default=None)


def _reason(name: str, share: float, objects: int) -> str:
    if name == "saturated":
        return f"{share:.0%} of the pixels are saturated"
    if not objects:
        return f"{share:.0%} of the pixels are {_WORDS[name]}"
    if objects == 1:
        return f"The {'value' if name == 'implausible' else 'mean spectrum'} is {_WORDS[name]}"
    if name == "implausible":
        return f"Values are {_WORDS[name]} in {round(share * objects):,} of {objects:,} objects"
    return f"{share:.0%} of the {objects:,} objects are {_WORDS[name]}"
