"""What the numbers are: counts, radiance, reflectance or absorbance."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, cast, get_args

from napari_hsi.core.errors import DataError, choices

Kind = Literal["counts", "radiance", "reflectance", "absorbance"]
KINDS: tuple[Kind, ...] = get_args(Kind)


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
    kept = {key: value for key, value in attrs.items() if key != "kind"}
    return kept if kind is None else kept | {"kind": kind}
