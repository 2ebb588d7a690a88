"""Reading TIFF cubes: multi-channel, multi-page, one file for each band, or GeoTIFF."""

import re
import warnings
from collections import defaultdict
from functools import partial
from html import unescape
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from napari_hsi.core.errors import FileError
from napari_hsi.core.grid import grid_coords
from napari_hsi.core.source import MappedSource
from napari_hsi.core.typing import Floats
from napari_hsi.io.envi.header import parse_numbers
from napari_hsi.io.folders import list_folder
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.stored import TIFF_SUFFIXES, Stored, reading
from napari_hsi.io.tiff.source import GDAL_METADATA, GDAL_NODATA, pages_of, source_of_pages
from napari_hsi.io.units import wavelengths_in_names

CUBERT_SCALE = 10_000
FEWEST_BANDS = 5
"""With fewer bands than this, a TIFF may be a picture with transparency."""

_GEO_TAGS = (33550, 33922, 34264, 34735)
_ITEM = re.compile(r"<Item([^<>]*)>([^<]*)</Item>")
_ATTRIBUTE = re.compile(r"""\b(name|sample|domain) ?= ?["']([^"']*)""")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class _Metadata:
    """GDAL's items, by lower-case name: those of the whole image, and those of each band."""

    def __init__(self, pages: list[TiffPage], bands: int) -> None:
        self.bands = bands
        self.whole: dict[str, list[str]] = defaultdict(list)
        self.per_band: dict[str, dict[int, str]] = defaultdict(dict)
        for number, page in enumerate(pages):
            for attributes, text in _ITEM.findall(str(page.tags.valueof(GDAL_METADATA, ""))):
                found, value = dict(_ATTRIBUTE.findall(attributes)), unescape(unescape(text))
                name = found.get("name", "").lower().replace(" ", "_")
                if "sample" in found:
                    band = number * page.samplesperpixel + int(found["sample"])
                    self.per_band[name][band] = value
                elif found.get("domain", "").upper() != "ENVI":
                    self.whole[name].append(value)

    def text(self, name: str) -> str | None:
        return next(iter([*self.per_band[name].values(), *self.whole[name]]), None)

    def texts(self, name: str) -> list[str]:
        return [self.per_band[name].get(band, "") for band in range(self.bands)]

    def numbers(self, name: str, default: float | None = None) -> Floats | None:
        texts = self.texts(name)
        if all(texts) or (any(texts) and default is not None):
            return np.array([text or default for text in texts], float)
        # Each page has either the whole list or its own number.
        lists = [text.strip(" \r\n{}[]()") for text in self.whole[name]]
        whole = len(set(lists)) == 1 and (self.bands == 1 or len(lists) != self.bands)
        whole |= bool(lists) and len(_NUMBER.findall(lists[0])) > 1
        return parse_numbers(lists[0] if whole else " ".join(lists), self.bands)


def read_tiff(path: Path) -> Stored:
    """Read the tags of a TIFF, or of a folder with one for each band."""
    files = band_files(path) if path.is_dir() else [path]
    if not files:
        raise FileError(f"{path} is a folder, and not one with a TIFF for each band.")
    pages = []
    for file in files:
        with reading(file):
            pages += pages_of(file) if len(files) == 1 else pages_of(file, 1)
    source, first = source_of_pages(files, pages), pages[0]
    items = _Metadata(pages, source.shape[0])
    nodata = first.tags.valueof(GDAL_NODATA)
    gain, offset = items.numbers("scale", 1), items.numbers("offset", 0)
    stored = Stored(
        source,
        files,
        good=items.numbers("bbl", 1),
        nodata=float(str(nodata).replace(",", ".")) if nodata else None,
        gain=1.0 if gain is None else gain,
        offset=0.0 if offset is None else offset,
        grid=_grid(files[0], first),
        record=Record.from_text(items.text(KEY)),
    )
    _read_wavelengths(stored, items)
    if "ColorMap" in first.tags and stored.record is None:
        stored.palette = _palette(files[0])
    if stored.grid is None and stored.record is None:
        stored.attrs["snapshot"] = 1
        braced = any(text.lstrip().startswith("{") for text in items.whole["wavelength"])
        if braced and source.dtype == np.uint16 and not stored.is_scaled:
            stored.usual_scale = CUBERT_SCALE
    if isinstance(source, MappedSource) and len(pages) > 1:
        # Given a (y, x, band) array, tifffile writes a page for each row.
        shape = (source.shape[2], *source.shape[:2])
        stored.turned = partial(
            MappedSource, path, shape, source.stored_dtype, "yxb", source.offset
        )
    return stored


def is_cube_tiff(path: Path) -> bool:
    """Say whether a TIFF is a cube, and not a picture or a map."""
    pages = pages_of(path, FEWEST_BANDS)
    first, bands = pages[0], len(pages) * pages[0].samplesperpixel
    items = _Metadata(pages[:1], bands)
    if record := Record.from_text(items.text(KEY)):
        return record.content == "cube"
    if bands > 1 and items.text("wavelength"):
        return True
    if first.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        return first.samplesperpixel >= FEWEST_BANDS
    return bands >= FEWEST_BANDS or (bands > 2 and first.bitspersample > 8)


def band_files(folder: Path) -> list[Path]:
    """Return a folder's TIFFs in band order, if they are the bands of one cube.

    They are if they are grey, and their names differ only in numbers.
    """
    families = defaultdict(list)
    for name in list_folder(folder).names:
        if name.lower().endswith(TIFF_SUFFIXES):
            families[_NUMBER.sub("#", name.lower())].append(folder / name)
    large = [files for files in families.values() if len(files) >= FEWEST_BANDS]
    if len(large) != 1:
        return []
    files = sorted(large[0], key=_numbers_in)
    if any(1 < len(set(column)) < len(files) for column in _columns(files)):
        return []
    try:
        with reading(files[0]):
            first, *more = pages_of(files[0], 2)
    except FileError:
        return []
    items = _Metadata([first], 1)
    if more or first.shaped[0] * first.shaped[-1] > 1 or items.text(KEY):
        return []
    named = _wavelengths_in(files) is not None or "band" in files[0].name.lower()
    deep = first.bitspersample > 8 and first.photometric != PHOTOMETRIC.PALETTE
    labels = re.search(r"label|mask|class", f"{folder.name} {files[0].name}", re.I)
    return files if named or items.text("wavelength") or (deep and not labels) else []


def _numbers_in(path: Path) -> list[float]:
    return [float(number) for number in _NUMBER.findall(path.stem)]


def _columns(files: list[Path]) -> list[tuple[float, ...]]:
    return list(zip(*map(_numbers_in, files), strict=True))


def _wavelengths_in(files: list[Path]) -> Floats | None:
    """Read wavelengths from names: with a unit, or plainly wavelengths and not a count."""
    if (named := wavelengths_in_names([file.stem for file in files])) is not None:
        return named
    for column in map(np.array, _columns(files)):
        if column.min() >= 300 and column.max() <= 2600 and np.diff(column).min() > 1:
            return column
    return None


def _read_wavelengths(stored: Stored, items: _Metadata) -> None:
    stored.wavelengths, stored.fwhm = items.numbers("wavelength"), items.numbers("fwhm")
    stored.unit = items.text("wavelength_units") or ""
    if stored.wavelengths is None:
        stored.wavelengths, stored.unit = items.numbers("central_wavelength_um"), "um"
        stored.fwhm = items.numbers("fwhm_um")
    if stored.wavelengths is None:
        stored.wavelengths, stored.unit = wavelengths_in_names(items.texts("description")), "nm"
    if stored.wavelengths is None and len(stored.files) > 1:
        stored.wavelengths = _wavelengths_in(stored.files)


def _palette(path: Path) -> Any:
    with TiffFile(path) as tiff:
        colors = tiff.pages.first.colormap
    return None if colors is None else (colors.T >> 8).astype(np.uint8)


def _grid(path: Path, page: TiffPage) -> dict[str, Any] | None:
    if not any(code in page.tags for code in _GEO_TAGS):
        return None
    import rasterio

    # A stale .aux.xml beside the file must not override it.
    with warnings.catch_warnings(), rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path, driver="GTiff", GEOREF_SOURCES="INTERNAL") as dataset:
            transform, crs = dataset.transform, dataset.crs
    if crs is None and transform.is_identity:
        return None
    return grid_coords(page.imagelength, page.imagewidth, transform, crs)
