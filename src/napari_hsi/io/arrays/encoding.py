"""How an array's attributes say that its values are stored: their sign, packing and no data."""

from contextlib import suppress
from typing import Any

import numpy as np

from napari_hsi.io.arrays.containers import Variable
from napari_hsi.io.stored import Stored

_NO_DATA = ("_fillvalue", "missing_value", "nodata", "data_ignore_value")


def meant_type(dtype: np.dtype[Any], attrs: dict[str, Any]) -> np.dtype[Any]:
    """Return the type that ``_Unsigned`` asks for; netCDF 3 has only signed ones."""
    kind = {"true": "u", "false": "i"}.get(str(attrs.get("_unsigned")).lower())
    if kind is None or dtype.kind not in "iu":
        return dtype
    return np.dtype(f"{dtype.str[0]}{kind}{dtype.itemsize}")


def read_encoding(stored: Stored, attrs: dict[str, Any], variable: Variable) -> None:
    """Put the no-data values, the gain and the offset into ``stored``."""

    def numbers(given: Any) -> list[Any]:
        found = _numbers(given)
        return [_wrapped(n, variable.dtype) for n in found] if "_unsigned" in attrs else found

    values = [n for given in (*map(attrs.get, _NO_DATA), variable.fill) for n in numbers(given)]
    stored.nodata = next(iter(values), None)
    stored.missing.values += [(value, None) for value in values[1:]]
    ends = numbers(attrs.get("valid_min")) + numbers(attrs.get("valid_max"))
    ends = numbers(attrs.get("valid_range")) or ends
    # A range of another type than the stored numbers is meant for the unpacked ones.
    typed = variable.dtype.kind == "f" or all(isinstance(end, int) for end in ends)
    if len(ends) == 2 and ends[0] < ends[1] and typed and _is_netcdf(stored, variable):
        stored.missing.valid_range = (ends[0], ends[1])
    stored.gain = np.asarray(attrs.get("scale_factor", 1), float)
    stored.offset = np.asarray(attrs.get("add_offset", 0), float)
    if "data_ignore_value" in attrs and (stored.gain >= 100).all():
        # NEON's Scale_Factor divides, as ENVI's does; netCDF's multiplies.
        stored.gain = 1 / stored.gain


def _is_netcdf(stored: Stored, variable: Variable) -> bool:
    return any(variable.dims) and stored.files[0].is_file()


def _numbers(given: Any) -> list[Any]:
    """Return an attribute's numbers. Whole ones stay so, because a float cannot hold 64 bits."""
    numbers = []
    for item in np.ravel(given).tolist():
        with suppress(TypeError, ValueError):
            numbers.append(item if isinstance(item, int) else float(item))
    return numbers


def _wrapped(number: Any, dtype: np.dtype[Any]) -> Any:
    """Return the number that has the same bits in a type of the other sign."""
    if dtype.kind not in "iu" or number % 1 or abs(number) >= (span := 256**dtype.itemsize):
        return number
    lowest = int(np.iinfo(dtype).min)
    return (number - lowest) % span + lowest
