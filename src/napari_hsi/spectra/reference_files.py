"""The white and dark references of a scan: opened, and checked to belong to it."""

import re
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
import xarray as xr

from napari_hsi.core.axis import Axis
from napari_hsi.core.cube import Described, as_cube, in_band_order, inputs_of, name_of
from napari_hsi.core.errors import DataError, FileError, WavelengthError
from napari_hsi.core.grid import transform_of
from napari_hsi.core.kinds import Kind, kind_of
from napari_hsi.core.lazy import DIMS, source_of
from napari_hsi.core.sampling import sample_grid, sample_source, spread_bands
from napari_hsi.core.source import ArraySource, Source, Subset
from napari_hsi.core.typing import Array, Floats, PathLike
from napari_hsi.io.captures import scan_of
from napari_hsi.io.cubes import describe_values
from napari_hsi.io.envi.hyspex import read_background
from napari_hsi.io.formats import existing, read_stored
from napari_hsi.io.references import find_dark_of_white, find_reference
from napari_hsi.io.stored import Stored
from napari_hsi.io.units import axis_of


@dataclass(frozen=True)
class Frames:
    """A reference. It is no DataArray, because making one takes longer than reading the file."""

    source: Source
    axis: Axis
    attrs: dict[Any, Any]
    columns: Floats | None = None
    """Where its columns lie, if the file has a grid."""

    @classmethod
    def of(cls, given: "Reference", scan: xr.DataArray) -> "Frames":
        """Open a path, or take a cube, a line, a spectrum or one number."""
        if isinstance(given, Frames):
            return given
        if (number := as_number(given)) is not None:
            source = ArraySource(np.full((len(scan), 1, 1), number, np.float32))
            return cls(source, Axis.of(scan), {"level": number})
        if isinstance(given, np.ndarray):
            source = ArraySource(_bands_first(given, scan))
            return cls(source, Axis.make(source.shape[0]), {})
        if not isinstance(given, xr.DataArray):
            return cls._read(existing(cast(PathLike, given)), scan)
        if "wavelength" in given.dims:
            given = given.expand_dims([name for name in DIMS if name not in given.dims])
        cube = as_cube(given)
        attrs = cube.attrs | {"kind": kind_of(cube)}
        columns = None if transform_of(cube) is None else cube["x"].values
        return cls(source_of(cube) or ArraySource(cube.values), Axis.of(cube), attrs, columns)

    @classmethod
    def _read(cls, path: Path, scan: xr.DataArray) -> "Frames":
        stored = _stored(scan_of(path), scan)
        if stored.usual_scale is not None:
            stored.attrs.setdefault("kind", "counts")
        axis, attrs = axis_of(stored)[0], describe_values(stored, path)
        if stored.nodata is not None and stored.nodata == attrs.get("saturation"):
            stored.nodata = None  # HySpex ignores saturated counts, and a mean must not
        columns = None if stored.grid is None else np.asarray(stored.grid["x"], float)
        return cls(*in_band_order(stored.values(), axis), attrs, columns)

    @property
    def kind(self) -> Kind | None:
        """What the values are, where that is known."""
        return self.attrs.get("kind")

    @property
    def name(self) -> str:
        """The name of its file, or its one level."""
        return f"{self.attrs['level']:g}" if "level" in self.attrs else name_of(self, "given")

    def sample(self) -> Floats:
        """Read a few spectra."""
        return sample_source(self.source, spread_bands(self.axis), (1, 64))


Reference = PathLike | xr.DataArray | np.ndarray | float | Frames
NO_DARK = "no dark found"


def as_number(given: Any) -> float | None:
    """Return a reference that is one level for all pixels, as a number or typed as one."""
    if isinstance(given, str) and re.fullmatch(r"\d{1,9}(\.\d*)?", given):
        return None if Path(given).exists() else float(given)
    return float(given) if isinstance(given, Real) and not isinstance(given, bool) else None


@dataclass(frozen=True)
class References:
    """What one scan is calibrated with. Without a white, a panel in the scene serves."""

    white: Frames | None
    dark: Frames | None
    white_dark: Frames | None
    lacks_dark: bool
    """Whether counts go without a dark only because none was found."""

    @classmethod
    def of(
        cls,
        scan: xr.DataArray,
        white: Reference | None,
        dark: Reference | Literal[False] | None,
        white_dark: Reference | None,
    ) -> "References":
        """Open those that are given, and look for the darks that are not."""
        frames = None if white is None else Frames.of(white, scan)
        in_counts = "radiance" not in (kind_of(scan), frames and frames.kind)
        # Radiance has had its dark taken off.
        if dark is None and in_counts:
            dark = _beside(scan, "dark") or _dark_in_header(scan)
        if white_dark is None and frames is not None and in_counts and dark is not False:
            white_dark = _dark_of_white(frames)
        given = {"white": frames, "dark": dark, "white's dark": white_dark}
        opened = [
            None if one is None or one is False else _fitted(Frames.of(one, scan), role, scan)
            for role, one in given.items()
        ]
        lacks_dark = dark is None and in_counts and opened[2] is None
        return cls(opened[0], opened[1], opened[2], lacks_dark)

    @property
    def inputs(self) -> list[str]:
        """The files that the references come from."""
        used = self.white, self.dark, self.white_dark
        return [path for frames in used if frames for path in inputs_of(frames)]

    def describe(self) -> str:
        """Name each reference."""
        used = {"white": self.white, "dark": self.dark, "white's dark": self.white_dark}
        words = [f"{role}: {frames.name}" for role, frames in used.items() if frames]
        if self.lacks_dark:
            words.append(NO_DARK)
        return ", ".join(words if self.white else ["white: a region of the scene", *words])

    def exposure_ratio(self, scan: xr.DataArray) -> float:
        """Return how many times longer the scan was exposed. Radiance allows for that already."""
        if self.white is None or "radiance" in (kind_of(scan), self.white.kind):
            return 1.0
        ours, theirs = scan.attrs.get("exposure"), self.white.attrs.get("exposure")
        return ours / theirs if ours and theirs else 1.0


def white_beside(scan: xr.DataArray) -> Path | None:
    """Return the white reference that lies beside a scan's file."""
    return _beside(scan, "white")


def file_shape(scan: xr.DataArray) -> tuple[int, ...]:
    """Return the shape of the file that a scan was cut from."""
    return tuple(scan.attrs.get("file_shape", scan.shape))


def _beside(scan: xr.DataArray, color: str) -> Path | None:
    return find_reference(scan.attrs["source"], color) if "source" in scan.attrs else None


def _dark_of_white(white: Frames) -> Reference | None:
    if "source" not in white.attrs:
        return None
    return find_dark_of_white(white.attrs["source"]) or _background(white)


def _dark_in_header(scan: xr.DataArray) -> Frames | None:
    """Return a HySpex scan's background, unless the camera took it off while recording."""
    if kind_of(scan) != "counts" or (frames := _background(scan)) is None:
        return None
    bands = spread_bands(Axis.of(scan))
    level = np.median(frames.sample())
    return None if np.mean(sample_grid(scan, bands) < level / 2) > 0.01 else frames


def _background(data: Described) -> Frames | None:
    files = inputs_of(data)
    if len(files) < 2 or not files[0].lower().endswith(".hdr"):
        return None
    if (values := read_background(Path(files[1]))) is None:
        return None
    axis = axis_of(read_stored(Path(files[0])))[0]
    named = {"source": f"in {Path(files[1]).name}"}
    return Frames(*in_band_order(ArraySource(values), axis), named)


def _stored(path: Path, scan: xr.DataArray) -> Stored:
    """Read a file the way round in which it has the scan's bands."""
    counts = len(scan), file_shape(scan)[0]
    try:
        stored = read_stored(path)
    except FileError as error:
        try:
            stored = read_stored(path, as_map=True)
        except FileError:
            raise error from None
    if stored.source.shape[0] in counts:
        return stored
    if stored.source.shape[0] == 1:
        window = (slice(0, size) for size in stored.source.shape[1:])
        flat = stored.source.read(np.array([0]), *window)[0]
        return replace(stored, source=ArraySource(_bands_first(flat, scan)), grid=None)
    if stored.turned is not None and (turned := stored.turned()).shape[0] in counts:
        stored.source = turned
    return stored


def _bands_first(values: Array, scan: xr.DataArray) -> Array:
    """Return a spectrum, a line or a frame as (band, y, x), going by the scan's sizes."""
    counts, widths = (len(scan), file_shape(scan)[0]), (1, scan.shape[2], file_shape(scan)[2])
    if values.ndim == 1:
        return values[:, None, None]
    if values.ndim not in (2, 3):
        raise DataError(f"A reference has 1 to 3 dimensions, not {values.ndim}.")
    options = [np.moveaxis(values, -1, 0), values]
    options = [one[:, None] if one.ndim == 2 else one for one in options]
    fitting = [one for one in options if len(one) in counts and one.shape[2] in widths]
    if len(fitting) == 2 and values.ndim == 2:
        # The lamp changes more from band to band than along the line.
        return max(fitting, key=lambda one: float(np.nanstd(one.mean(axis=2))))
    return next(iter(fitting or [one for one in options if len(one) in counts] or options))


def _fitted(frames: Frames, role: str, scan: xr.DataArray) -> Frames:
    """Return a reference with the scan's bands and columns, or say why it is not the scan's."""
    title = f"The {role} reference {name_of(frames, '')}".strip()
    _refuse_other_settings(frames, title, scan)
    return _on_columns(_on_bands(frames, title, scan), title, scan)


def _refuse_other_settings(frames: Frames, title: str, scan: xr.DataArray) -> None:
    ours, theirs = kind_of(scan), frames.kind
    if ours and theirs and ours != theirs:
        raise DataError(
            f"{title} holds {theirs}, but {name_of(scan)} holds {ours}. Give one of the same kind, "
            "or say what the scan holds (kind= or --kind)."
        )
    if "radiance" in (ours, theirs):
        return
    for key, what in {"sensor_gain": "gain", "saturation": "highest count"}.items():
        own, other = scan.attrs.get(key), frames.attrs.get(key)
        if own is not None and other is not None and not np.isclose(own, other, 0.01):
            raise DataError(
                f"{title} was recorded with a {what} of {other:g}, but {name_of(scan)} with "
                f"{own:g}. Use a reference with the scan's settings, or a panel in the scene."
            )


def _on_bands(frames: Frames, title: str, scan: xr.DataArray) -> Frames:
    ours, theirs = Axis.of(scan), frames.axis
    if ours.wavelengths is not None and theirs.wavelengths is not None:
        indices = np.arange(len(theirs))
        if len(theirs) > len(ours):
            indices = np.abs(theirs.wavelengths - ours.wavelengths[:, None]).argmin(axis=1)
        tolerance = np.maximum(ours.spacing() / 2, 1)
        if len(theirs) not in (len(ours), file_shape(scan)[0]):
            tolerance = theirs.spacing()[indices] / 10  # cropped in another program, not binned
        if (
            len(theirs) < len(ours)
            or (abs(theirs.wavelengths[indices] - ours.wavelengths) > tolerance).any()
        ):
            raise WavelengthError(
                f"{title} has other wavelengths ({theirs}) than the scan ({ours})."
            )
    elif len(theirs) in (len(ours), file_shape(scan)[0]):
        indices = np.arange(len(theirs))
        if np.isin(ours.band, theirs.band).all():
            order = np.argsort(theirs.band)
            indices = order[np.searchsorted(theirs.band[order], ours.band)]
    else:
        raise WavelengthError(
            f"{title} has {len(theirs)} bands, but {name_of(scan)} has {len(scan)}."
        )
    if np.array_equal(indices, np.arange(len(theirs))):
        return frames
    return replace(frames, source=Subset.of_bands(frames.source, indices), axis=theirs[indices])


def _on_columns(frames: Frames, title: str, scan: xr.DataArray) -> Frames:
    """Cut a reference to the file of a scan that was cropped in another program."""
    (bands, height, width), file_width = frames.source.shape, file_shape(scan)[2]
    if width in (1, scan.shape[2], file_width):
        return frames
    columns = None
    if frames.columns is not None and transform_of(scan) is not None:
        step = frames.columns[1] - frames.columns[0]
        indices = (scan["x"].values - frames.columns[0]) / step
        if np.allclose(indices, round(indices[0]) + np.arange(len(indices)), 0, 0.01):
            columns = range(round(indices[0]), round(indices[0]) + len(indices))
    elif start := scan.attrs.get("first_column", 0) - frames.attrs.get("first_column", 0):
        columns = range(int(start), int(start) + file_width)
    if columns is None or columns.start < 0 or columns.stop > width:
        raise DataError(
            f"{title} has a width of {width} pixels, but {name_of(scan)} has a width of "
            f"{scan.shape[2]}. If the scan was cropped, crop the reference alike."
        )
    return replace(frames, source=Subset(frames.source, np.arange(bands), range(height), columns))
