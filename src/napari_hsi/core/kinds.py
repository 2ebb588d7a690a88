"""What the numbers are: counts, radiance, reflectance or absorbance.

The user's word comes first, then the header, then the type of the stored numbers. The answer is
kept in the attribute ``kind``, and describes the values before any steps.
"""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, cast, get_args

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.lazy import DIMS
from napari_hsi.core.sampling import sample_grid, spread_bands
from napari_hsi.core.typing import Floats

Kind = Literal["counts", "radiance", "reflectance", "absorbance"]
KINDS: tuple[Kind, ...] = get_args(Kind)
LARGEST_FRACTION = 2
"""Reflectance from 0 to 1 hardly ever exceeds this, even with glare."""
KIND_ATTRIBUTES = ("kind", "kind_stated", "count_scale")
LEVELLING, LEVELLINGS = "levelling", ("not levelled", "levelled")
SAME_LEVELLING = "Fuse both alike: with --no-level (level=False), or without it."


def kind_of(data: xr.DataArray) -> Kind | None:
    """Return what the values are, or None when that is not known.

    Attributes outlive arithmetic, so counts that a user has calibrated by hand still claim to be
    counts. A few of their pixels are read, to tell.
    """
    kind, attrs = data.attrs.get("kind"), data.attrs
    in_doubt = kind == "counts" and data.dtype.kind == "f" and set(data.dims) == set(DIMS)
    if in_doubt and "steps" not in attrs and ("count_scale" in attrs or "kind_stated" not in attrs):
        cube = data.transpose(*DIMS)
        sample = sample_grid(cube, spread_bands(Axis.of(cube)))
        if are_fractions(sample) and not are_whole(sample * attrs.get("count_scale", np.nan)):
            return None
    return kind if kind in KINDS else None


def levelling_of(data: xr.DataArray) -> str | None:
    """Return "levelled" or "not levelled" for two cameras that overlap; else None."""
    return found if (found := data.attrs.get(LEVELLING)) in LEVELLINGS else None


def are_fractions(values: Floats) -> bool:
    """Say whether nearly all values are small enough for reflectance from 0 to 1."""
    known = values[np.isfinite(values)]
    return bool(len(known) and np.count_nonzero(known > LARGEST_FRACTION) <= 0.05 * len(known))


def are_whole(values: Floats) -> bool:
    """Say whether there are values, and all are whole numbers to the precision of float32."""
    known = values[np.isfinite(values)]
    return bool(len(known) and (np.abs(known - known.round()) < 0.01).all())


def stated_kind(kind: str | None, scale: float | None = None) -> Kind | None:
    """Check what a user says of the values. A scale alone says that they are reflectance."""
    if scale is not None and not (isinstance(scale, Real) and 0 < float(scale) < math.inf):
        raise DataError(f"scale is the stored number that means 100%, such as 10000: {scale!r}.")
    if kind is None:
        return None if scale is None else "reflectance"
    if (name := str(kind).strip().lower()) not in KINDS:
        raise DataError(f"Unknown kind of values {kind!r:.40}. {choices(name, KINDS)}")
    return cast(Kind, name)


def with_kind(attrs: Mapping[Any, Any], kind: Kind | None) -> dict[Any, Any]:
    """Return the attributes, saying that the values are of this kind."""
    kept = {key: value for key, value in attrs.items() if key not in KIND_ATTRIBUTES}
    return kept if kind is None else kept | {"kind": kind}
