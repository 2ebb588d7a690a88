"""Small pictures of a cube and its map, made from a few of the pixels and without matplotlib."""

import io
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from PIL import Image, PngImagePlugin

from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute
from napari_hsi.core.cube import as_cube, as_image
from napari_hsi.core.grid import pixel_size_mm
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.lazy import source_of
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.io.classes import color_table
from napari_hsi.predict.target import Target, Values
from napari_hsi.qa.areas import class_values, full_legend, image_data, value_counts
from napari_hsi.spectra.composites import PERCENTILES, Which, apply_gamma, composite_bands
from napari_hsi.spectra.index_catalogue import INDEX_UNITS

THUMBNAIL_SIZE = 208
MAX_LENGTH_FACTOR = 3
"""A long scan may be this many times the size long, so that it keeps some width."""
VALUE_COLORMAP = "viridis"
"""Of every map of values, in the window and in figures."""
VALUE_COLORS = (
    *("#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c"),
    *("#28ae80", "#5ec962", "#addc30", "#fde725"),
)
"""That colour map at even steps, from the lowest value to the highest."""

IMPLAUSIBLE_COLOR = "#ff2a2a"

_SPAN, _SHADES = "values", 254
_LIMIT_SAMPLE = 4096
_OVERSAMPLING = 3
_PANEL_REFLECTANCE, _DIMMEST_WHITE = 0.8, 0.15

Size = tuple[int, int]


def thumbnails(
    cube: xr.DataArray, image: Any, *, size: int = THUMBNAIL_SIZE, target: Target | None = None
) -> tuple[bytes, ...]:
    """Return a JPEG of the cube in false colour, and a PNG of its map or of each layer of it.

    All have about ``size`` by ``size`` square pixels, in the true proportions of the scene. The
    values of a model's ``target`` are coloured over its calibration, until they are ``recoloured``.
    """
    cube, layers = as_cube(cube), list(image) if np.ndim(image) == 3 else [image]
    as_image(layers[0], cube, "map")
    pictures = [_encoded(false_colour(cube, size=size), "JPEG", quality=72)]
    for index, layer in enumerate(layers):
        if not isinstance(target, Values):
            pictures.append(_png(map_picture(layer, size=size, like=cube)))
            continue
        steps, shown = _layout(cube.shape[1:], pixel_size_mm(cube), size)
        codes, span = _shades(image_data(layer), steps, target.plausible_ranges[index])
        picture = Image.fromarray(codes).resize(shown[::-1], Image.Resampling.NEAREST)
        pictures.append(_shaded(picture, span, target.ranges[index] if target.ranges else span))
    return tuple(pictures)


def recoloured(png: bytes, limits: Sequence[float]) -> bytes:
    """Return a thumbnail of values with the colour map running between these limits."""
    with Image.open(io.BytesIO(png)) as picture:
        span = picture.info.get(_SPAN)
        return png if span is None else _shaded(picture.copy(), json.loads(span), limits)


def false_colour(cube: xr.DataArray, *, size: int, wavelengths: Which = "natural") -> Image.Image:
    """Read a few rows and columns of three bands into an RGB picture, now."""
    steps, shown = _layout(cube.shape[1:], pixel_size_mm(cube), size)
    rows, cols = (
        slice(0, length, step if step <= _OVERSAMPLING else math.ceil(step / _OVERSAMPLING))
        for length, step in zip(cube.shape[1:], steps, strict=True)
    )
    bands, order = np.unique(composite_bands(Axis.of(cube), wavelengths), return_inverse=True)
    source = source_of(cube)
    window = compute(cube[bands, rows, cols]) if source is None else source.read(bands, rows, cols)
    one_scale = kind_of(cube) == "reflectance" and "steps" not in cube.attrs
    values = np.array([window[index] for index in order], np.float32)
    channels = [Image.fromarray(channel) for channel in _stretched(values, one_scale)]
    return Image.merge("RGB", channels).resize(shown[::-1], Image.Resampling.BOX)


def map_picture(image: Any, *, size: int, like: xr.DataArray | None = None) -> Image.Image:
    """Draw a map of classes or values on black. A stem one pixel wide stays visible.

    The pixel size is that of ``like``, or else the map's own.
    """
    data, placed = image_data(image), image if like is None else like
    pixel = pixel_size_mm(placed) if isinstance(placed, xr.DataArray) else None
    steps, shown = _layout(data.shape, pixel, size)
    if data.dtype.kind == "f":
        values = compute(data)
        codes, span = _shades(values, steps, (-np.inf, np.inf), value_limits(values))
        colors = _value_colors(span, span)
    else:
        values = class_values(data)
        counts = value_counts(values)
        legend = full_legend(image, counts)
        codes = _pooled(values, counts, steps)
        colors = color_table(legend, max(legend.values, default=0) + 1)
    if len(colors) > 256:
        picture = Image.fromarray(colors[codes])
    else:
        picture = Image.fromarray(codes.astype(np.uint8, copy=False))
        picture.putpalette(colors.tobytes())
    return picture.resize(shown[::-1], Image.Resampling.NEAREST)


def value_limits(values: Floats) -> tuple[float, float] | None:
    """Return the values that get the first and the last colour, or None if there are none."""
    known = values[np.isfinite(values)]
    if not len(known):
        return None
    ordered = np.sort(known[:: max(len(known) // _LIMIT_SAMPLE, 1)])
    low, high = (float(ordered[round(p / 100 * (len(ordered) - 1))]) for p in PERCENTILES)
    return low, high


def value_title(image: Any) -> str:
    """Return what a map of values shows, with its unit in brackets."""
    if not isinstance(image, xr.DataArray):
        return "value"
    target = image.coords.get("target")
    name = target.item() if target is not None and target.ndim == 0 else image.name
    if name == "index":
        name = image.attrs.get("formula", name)
    elif name == "value":
        name = "predicted value"
    elif "formula" in image.attrs and name in INDEX_UNITS:
        name = f"{name} ({INDEX_UNITS[name]})"
    return str(name or "value")


def _layout(shape: Any, pixel: tuple[float, float] | None, size: int) -> tuple[Size, Size]:
    """Return how many rows and columns make one cell, and the picture's height and width."""
    height, width = (n * side for n, side in zip(shape, pixel or (1.0, 1.0), strict=True))
    cell = max(math.sqrt(height * width) / size, max(height, width) / (MAX_LENGTH_FACTOR * size))
    down = math.ceil(shape[0] / max(height / cell, 1) - 1e-9)
    across = math.ceil(shape[1] / max(width / cell, 1) - 1e-9)
    rows, cols = math.ceil(shape[0] / down), math.ceil(shape[1] / across)
    # The coarser direction is stretched: shrinking the finer one would drop thin lines.
    cell = max(min(height / rows, width / cols), cell)
    return (down, across), (max(round(height / cell), rows), max(round(width / cell), cols))


def _stretched(bands: Floats, one_scale: bool) -> Array:
    """Turn (3, y, x) values into bytes, in place. On one scale, grey cloth stays grey."""
    sample = bands[:, ::3, ::3].reshape(3, -1)
    # A white panel would leave the plants in the dark, unless white is the background.
    if one_scale and (panel := sample.min(axis=0) > _PANEL_REFLECTANCE).mean() < 0.5:
        sample = sample.compress(~panel, axis=1)
    limits = np.array([value_limits(band) or (0.0, 1.0) for band in sample], np.float32)
    if one_scale:
        limits[:] = limits.min(), max(limits.max(), _DIMMEST_WHITE)
    low, high = limits.T[..., None, None]
    bands -= low
    bands /= np.where(high > low, high - low, 1)
    return (255.5 * apply_gamma(bands)).astype(np.uint8)


def _cell_sums(values: Array, steps: Size, dtype: Any) -> Array:
    for axis, step in enumerate(steps):
        lines = values if axis == 0 else values.T
        sums = lines[::step].astype(dtype)
        for offset in range(1, step):
            part = lines[offset::step]
            sums[: len(part)] += part
        values = sums if axis == 0 else sums.T
    return values


def _pooled(values: Array, counts: Indices, steps: Size) -> Array:
    """Give each cell the rarest class that crosses half of it, or else any class that it holds."""
    if steps == (1, 1):
        return values
    touched = np.zeros(values[:: steps[0], :: steps[1]].shape, values.dtype)
    crossed, dtype = touched.copy(), np.min_scalar_type(steps[0] * steps[1])
    for value in np.argsort(-counts, kind="stable").tolist():
        if value and counts[value]:
            found = _cell_sums((values == value).view(np.uint8), steps, dtype)
            np.putmask(touched, found > 0, value)
            np.putmask(crossed, found > min(steps) // 2, value)
    return np.where(crossed, crossed, touched)


def _shades(
    values: Any, steps: Size, plausible: Any, span: tuple[float, float] | None = None
) -> tuple[Array, tuple[float, float]]:
    """Return each cell's mean as one of even shades over a span, by default that of all cells.

    0 is for no value, and the code after the shades for one that is not plausible.
    """
    rows, means = steps[0] * max(2**22 // (steps[0] * values.shape[1]), 1), []
    for top in range(0, len(values), rows):  # so that a mosaic is not copied whole
        known = np.isfinite(strip := compute(values[top : top + rows]))
        counts = _cell_sums(known, steps, np.float32)
        sums = _cell_sums(np.where(known, strip, 0), steps, np.float32)
        means.append(sums / np.where(counts, counts, np.nan))
    cells = np.concatenate(means)
    usable = (cells >= plausible[0]) & (cells <= plausible[1])
    if span is None:
        span = (float(cells[usable].min()), float(cells[usable].max())) if usable.any() else (0, 1)
    low, high = span
    shares = np.clip((cells - low) / (high - low), 0, 1) if high > low else 0.5
    codes = np.where(usable, 1.5 + (_SHADES - 1) * shares, np.isfinite(cells) * (_SHADES + 1))
    return codes.astype(np.uint8), span


def _value_colors(span: Sequence[float], limits: Sequence[float]) -> Array:
    """Return the colour of each code of ``_shades``."""
    (low, high), values = limits, np.linspace(span[0], span[1], _SHADES)
    shares = (values - low) / (high - low) if high > low else np.full(_SHADES, 0.5)
    anchors = np.array([list(bytes.fromhex(color[1:])) for color in VALUE_COLORS])
    at = np.linspace(0, 1, len(anchors))
    ramp = np.transpose([np.interp(shares, at, channel) for channel in anchors.T])
    last = list(bytes.fromhex(IMPLAUSIBLE_COLOR[1:]))
    return np.vstack([(0, 0, 0), ramp, last]).round().astype(np.uint8)


def _shaded(codes: Image.Image, span: Sequence[float], limits: Sequence[float]) -> bytes:
    codes.putpalette(_value_colors(span, limits).tobytes())
    about = PngImagePlugin.PngInfo()
    about.add_text(_SPAN, json.dumps(list(span)))
    return _png(codes, pnginfo=about)


def _png(picture: Image.Image, **options: Any) -> bytes:
    return _encoded(picture, "PNG", compress_level=2, **options)


def _encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()
