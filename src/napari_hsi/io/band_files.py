"""Folders with a TIFF, PNG or BMP for each band, told from folders of photos and label images."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.core.typing import Array
from napari_hsi.io.folders import list_folder
from napari_hsi.io.stored import FEWEST_BANDS, TIFF_SUFFIXES, Stored, reading
from napari_hsi.io.units import NUMBER, numbers_in, wavelengths_in_names, wavelengths_with_units

MOST_LABELS = 32
"""A measured band has more grey levels than this."""
LEAST_CORRELATION = 0.95
"""Neighbouring bands are more alike than this, and photos of different things are not."""
SAMPLE_SIDE = 256

_LABELS = re.compile(r"label|mask|class|annotat|truth|segment", re.I)
_PHOTOS = re.compile(r"(?<![a-z])(photo|picture|img|dsc|frame|slice|day|time)s?(?![a-z])", re.I)
_BANDS = re.compile(r"(?<![a-z])bands?(?![a-z])", re.I)


def band_files(folder: Path) -> list[Path]:
    """Return a folder's images in band order, if they are the bands of one cube."""
    for suffixes in (TIFF_SUFFIXES, (".png",), (".bmp",)):
        found = [files for files in _series_in(folder, suffixes) if _are_bands(files)]
        if found:
            return found[0] if len(found) == 1 else []
    return []


def has_numbered_images(folder: Path) -> bool:
    """Say whether a folder has a series of images, be they bands or not."""
    return bool(_series_in(folder, (*TIFF_SUFFIXES, ".png", ".bmp")))


def read_band_files(folder: Path) -> Stored:
    """Describe the cube in a folder with an image for each band."""
    if not (files := band_files(folder)):
        raise FileError(f"{folder} is a folder, and not one with a TIFF or PNG for each band.")
    stored = _read(files)
    if stored.wavelengths is None:
        stems = [file.stem for file in files]
        stored.wavelengths, stored.unit = wavelengths_in_names(stems, of_files=True), "nm"
    return stored


def _series_in(folder: Path, suffixes: tuple[str, ...]) -> list[list[Path]]:
    """Return each set of files whose names differ only in numbers, in their order."""
    families = defaultdict(list)
    for name in list_folder(folder).names:
        if name.lower().endswith(suffixes):
            families[NUMBER.sub("#", name.lower())].append(name)
    series = []
    for names in families.values():
        # A number that repeats is that of a plant or a day, so the files are of several cubes.
        counts = {len(set(column)) for column in zip(*map(numbers_in, names), strict=True)}
        if len(names) >= FEWEST_BANDS and counts <= {1, len(names)}:
            series.append([folder / name for name in sorted(names, key=numbers_in)])
    return series


def _are_bands(files: list[Path]) -> bool:
    """Let three of the images vote, so that one odd file does not hide the cube."""
    stems, middle = [file.stem for file in files], len(files) // 2
    folder, stem = files[0].parent.name, stems[0]
    in_nm = wavelengths_in_names(stems, of_files=True) is not None
    named = wavelengths_with_units(stems) is not None or "band" in stem.lower()
    if _LABELS.search(stem) and not named:
        return False
    named |= bool(_BANDS.search(folder))
    labels = bool(_LABELS.search(folder)) and not in_nm
    photos = bool(_PHOTOS.search(f"{folder} {stem}"))

    def is_band(index: int) -> bool:
        try:
            image = _read([files[index]])
            if image.source.shape[0] > 1 or image.record is not None:
                return False
            if named or image.wavelengths is not None:
                return True
            if labels or image.palette is not None or _is_labels(sample := _sample(image)):
                return False
            likely = in_nm or image.source.dtype.itemsize > 1
            if likely != photos:
                return likely
            # The evidence is absent or conflicting.
            return _are_alike(sample, _sample(_read([files[index + 1]])))
        except FileError:
            # If the names say that it is a cube, opening it can say what is wrong.
            return named

    first, second = is_band(middle // 2), is_band(middle + middle // 2)
    return first if first == second else is_band(middle)


def _read(files: list[Path]) -> Stored:
    with reading(files[0]):
        if files[0].suffix.lower() not in TIFF_SUFFIXES:
            from napari_hsi.io.png_bands import read_png_bands

            return read_png_bands(files)
        from napari_hsi.io.tiff.reader import read_tiff

        return read_tiff(files)


def looks_like_labels(image: Stored) -> bool:
    """Say whether an image has one band of a few classes, or of numbered objects."""
    if image.source.shape[0] > 1:
        return False
    return bool((sample := _sample(image)).any()) and _is_labels(sample)


def _sample(image: Stored) -> Array:
    """Return evenly spread pixels of a grey image."""
    source = image.source
    _, height, width = source.shape
    rows, cols = (slice(0, side, -(-side // SAMPLE_SIDE)) for side in (height, width))
    return source.read(np.arange(1), rows, cols).ravel()


def _is_labels(sample: Array) -> bool:
    """Labels are a few classes, or flat objects that are numbered from 1."""
    if sample.dtype.kind == "f":
        return False
    levels, top = len(np.unique(sample)), int(sample.max())
    classes = top <= 255 and 1 < levels <= MOST_LABELS
    inside = sample[sample > 0]
    flat = 2 * int(np.count_nonzero(np.diff(inside))) < len(inside)
    return top == 0 or classes or (flat and 2 * levels > top)


def _are_alike(one: Array, other: Array) -> bool:
    if one.shape != other.shape or not (np.ptp(one) and np.ptp(other)):
        return False
    return bool(np.corrcoef(one, other)[0, 1] > LEAST_CORRELATION)
