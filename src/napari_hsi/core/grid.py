"""Where pixels lie: georeferencing as rioxarray stores it, pixel size and spatial cuts.

North-up grids have map coordinates on ``y`` and ``x``. Rotated and plain grids number their
pixels there instead, so that the position of a slice can still be worked out.
"""

from typing import Any

import numpy as np
import xarray as xr
from affine import Affine

from napari_hsi.core.errors import DataError
from napari_hsi.core.lazy import DIMS


def grid_coords(height: int, width: int, transform: Affine, crs: Any = None) -> dict[str, Any]:
    """Return the ``y``, ``x`` and ``spatial_ref`` coordinates of a georeferenced grid."""
    import rioxarray  # noqa: F401 (registers .rio)

    reference = xr.DataArray(0)
    attrs = {} if crs is None else reference.rio.write_crs(crs)["spatial_ref"].attrs
    ys: Any = np.arange(height)
    xs: Any = np.arange(width)
    if not _is_rotated(transform):
        ys, xs = transform.f + transform.e * (ys + 0.5), transform.c + transform.a * (xs + 0.5)
    return {"y": ys, "x": xs, "spatial_ref": _spatial_ref(attrs, transform)}


def transform_of(data: xr.DataArray) -> Affine | None:
    """Return the transform from (column, row) to the map, right for slices too."""
    if (stored := _stored_transform(data)) is None:
        return None
    if "x" not in data.coords or "y" not in data.coords:
        return stored
    if _is_rotated(stored):
        (x, dx), (y, dy) = _start_and_step(data["x"], 1), _start_and_step(data["y"], 1)
        return Affine(
            *(np.array(stored).reshape(3, 3) @ _centred(x + 0.5, dx, y + 0.5, dy))[:2].flat
        )
    (x, dx), (y, dy) = _start_and_step(data["x"], stored.a), _start_and_step(data["y"], stored.e)
    return Affine(*_centred(x, dx, y, dy)[:2].flat)


def crs_of(data: xr.DataArray) -> str | None:
    """Return the coordinate reference system as WKT."""
    return data["spatial_ref"].attrs.get("crs_wkt") if "spatial_ref" in data.coords else None


def pixel_size_mm(data: xr.DataArray) -> tuple[float, float] | None:
    """Return the height and width of a pixel in mm, where they are known."""
    transform, crs = transform_of(data), crs_of(data)
    if transform is not None and crs is not None:
        from rasterio.crs import CRS

        if (system := CRS.from_wkt(crs)).is_projected:
            unit = 1000 * system.linear_units_factor[1]
            if system.to_dict().get("proj") in ("merc", "webmerc"):
                unit *= _mercator_scale(system, transform, data)
            down, across = np.hypot(transform.b, transform.e), np.hypot(transform.a, transform.d)
            return float(unit * down), float(unit * across)
    if "pixel_size_mm" not in data.attrs:
        return None
    (height, width), down, across = data.attrs["pixel_size_mm"], *(_stride(data, n) for n in "yx")
    return (height * down, width * across) if down and across else None


def with_current_transform(data: xr.DataArray) -> xr.DataArray:
    """Rewrite the stored transform of a slice, so that ``.rio`` sees what we see."""
    transform = transform_of(data)
    if transform is None:
        return data
    coords: dict[str, Any] = {"spatial_ref": _spatial_ref(data["spatial_ref"].attrs, transform)}
    if _is_rotated(transform):
        coords |= {"y": np.arange(data.sizes["y"]), "x": np.arange(data.sizes["x"])}
    return data.assign_coords(coords)


def cut(data: xr.DataArray, y: Any = None, x: Any = None) -> xr.DataArray:
    """Return (start, stop) pixels in y and x of a cube or image, keeping its georeferencing."""
    if not {"y", "x"} <= set(data.dims):
        raise DataError(f"Only an image can be cut in y and x; this has dimensions {data.dims}.")
    return with_current_transform(data.isel(window_of(data, y, x)))


def window_of(data: xr.DataArray, y: Any = None, x: Any = None) -> dict[str, slice]:
    """Check (start, stop) pairs or slices of pixels against the data, and return slices."""
    window = {}
    for name, given in {"y": y, "x": x}.items():
        try:
            part = given if isinstance(given, slice) else slice(*[None] if given is None else given)
            start, stop, step = part.indices(data.sizes[name])
        except (TypeError, ValueError) as error:
            raise DataError(
                f"Give {name} as (start, stop) in pixels, not {given!r:.60}."
            ) from error
        if step < 1 or start >= stop:
            raise DataError(
                f"{name}={given} holds none of the {data.sizes[name]} pixels in {name}."
            )
        window[name] = slice(start, stop, step)
    return window


def _stored_transform(data: xr.DataArray) -> Affine | None:
    attrs = data["spatial_ref"].attrs if "spatial_ref" in data.coords else {}
    if "GeoTransform" not in attrs and "crs_wkt" not in attrs:
        return None
    return Affine.from_gdal(*map(float, attrs.get("GeoTransform", "0 1 0 0 0 1").split()))


def _is_rotated(transform: Affine) -> bool:
    return bool(transform.b or transform.d)


def _spatial_ref(attrs: dict[Any, Any], transform: Affine) -> xr.Variable:
    numbers = " ".join(repr(float(number)) for number in transform.to_gdal())
    return xr.Variable((), 0, attrs | {"GeoTransform": numbers})


def _centred(x: float, dx: float, y: float, dy: float) -> Any:
    """Return the matrix of a grid whose first pixel has its centre at (x, y)."""
    return np.array([[dx, 0, x - dx / 2], [0, dy, y - dy / 2], [0, 0, 1]])


def _start_and_step(coordinate: xr.DataArray, stored_step: float) -> tuple[float, float]:
    values = coordinate.values
    step = (values[-1] - values[0]) / (len(values) - 1) if len(values) > 1 else stored_step
    return float(values[0]), float(stored_step if np.isclose(step, stored_step, 1e-6, 0) else step)


def _stride(data: xr.DataArray, name: str) -> float | None:
    """Return how many of the file's pixels one pixel spans, or None if the coordinates hide it."""
    if name not in data.coords or (size := data.sizes.get(name, 1)) == 1:
        return 1.0
    indices = data.coords.variables[name].values
    in_file = data.attrs.get("file_shape", (None,) * 3)[DIMS.index(name)]
    if size == in_file or indices.dtype.kind not in ("iuf" if in_file else "iu"):
        return 1.0
    step = float(np.median(np.abs(np.diff(indices))))
    if indices.dtype.kind == "f" and (stored := _stored_transform(data)) is not None:
        return step / abs(stored.a if name == "x" else stored.e)
    counts_pixels = step % 1 == 0 and indices.min() >= 0 and indices.max() < (in_file or np.inf)
    return step if counts_pixels else None


def _mercator_scale(system: Any, transform: Affine, data: xr.DataArray) -> float:
    """A Mercator map's metres shrink on the ground with the cosine of the latitude."""
    from rasterio.warp import transform as project

    x, y = np.array(transform).reshape(3, 3)[:2] @ [data.sizes["x"] / 2, data.sizes["y"] / 2, 1]
    latitude = project(system, "EPSG:4326", [x], [y])[1][0]
    true_at = system.to_dict().get("lat_ts", 0)
    return float(np.cos(np.radians(latitude)) / np.cos(np.radians(true_at)))
