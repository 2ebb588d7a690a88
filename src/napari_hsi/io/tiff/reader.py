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

from napari_hsi.core.grid import grid_coords
from napari_hsi.core.typing import Floats
from napari_hsi.io.envi.header import parse_numbers, usual_key
from napari_hsi.io.nodata import SpectrumMask
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.sidecars import read_sidecars
from napari_hsi.io.stored import FEWEST_BANDS, Stored, reading
from napari_hsi.io.tiff.source import (
    GDAL_METADATA,
    GDAL_NODATA,
    IMAGEJ_METADATA,
    pages_and_masks,
    pages_as_rows,
    pages_of,
    source_of_pages,
)
from napari_hsi.io.units import CAMERA_NM, NUMBER, wavelengths_in_names

CUBERT_SCALE = 10_000

_GEO_TAGS = (33550, 33922, 34264, 34735)
_ITEM = re.compile(r"<Item([^<>]*)>([^<]*)</Item>")
_ATTRIBUTE = re.compile(r"""\b(name|sample|domain) ?= ?["']([^"']*)""")


class _Metadata:
    """GDAL's items, by lower-case name: those of the whole image, and those of each band."""

    def __init__(self, pages: list[TiffPage]) -> None:
        self.bands = list(range(len(pages) * pages[0].samplesperpixel))
        self.whole: dict[str, list[str]] = defaultdict(list)
        self.per_band: dict[str, dict[int, str]] = defaultdict(dict)
        for number, page in enumerate(pages):
            for attributes, text in _ITEM.findall(str(page.tags.valueof(GDAL_METADATA, ""))):
                found, value = dict(_ATTRIBUTE.findall(attributes)), unescape(unescape(text))
                name = usual_key(found.get("name", "")).replace(" ", "_")
                if "sample" in found:
                    band = number * page.samplesperpixel + int(found["sample"])
                    self.per_band[name][band] = value
                elif found.get("domain", "").upper() != "ENVI":
                    self.whole[name].append(value)

    def text(self, name: str) -> str | None:
        return next(iter([*self.per_band[name].values(), *self.whole[name]]), None)

    def texts(self, name: str) -> list[str]:
        return [self.per_band[name].get(band, "") for band in self.bands]

    def numbers(self, name: str, default: float | None = None) -> Floats | None:
        texts = self.texts(name)
        if all(texts) or (any(texts) and default is not None):
            return np.array([text or default for text in texts], float)
        # Each page has either the whole list or its own number.
        lists = [text.strip(" \r\n{}[]()") for text in self.whole[name]]
        count = len(self.bands)
        whole = len(set(lists)) == 1 and (count == 1 or len(lists) != count)
        whole |= bool(lists) and len(NUMBER.findall(lists[0])) > 1
        return parse_numbers(lists[0] if whole else " ".join(lists), count)


def read_tiff(files: list[Path], *, wavelength_count: int = 0) -> Stored:
    """Read the tags of a TIFF, or of several that each hold a band.

    ``wavelength_count`` is the length of a list of wavelengths that is kept outside the file.
    """
    pages, masks = _pages_and_masks(files)
    source, first, items = source_of_pages(files, pages), pages[0], _Metadata(pages)
    stored = Stored(
        source, list(files), grid=_grid(files[0], first), record=Record.from_text(items.text(KEY))
    )
    _read_no_data(stored, pages, masks, items)
    alphas = _alpha_bands(pages, items, read_sidecars(stored, files))
    if wavelength_count != source.shape[0]:
        stored.mask_by(alphas)
        items.bands = sorted(set(items.bands) - set(alphas))
    gain, offset = items.numbers("scale", 1), items.numbers("offset", 0)
    stored.gain, stored.offset = 1.0 if gain is None else gain, 0.0 if offset is None else offset
    stored.good = items.numbers("bbl", 1)
    _read_wavelengths(stored, items, first)
    if "ColorMap" in first.tags and stored.record is None:
        stored.palette = _palette(files[0])
    if stored.grid is None and stored.record is None:
        stored.attrs["snapshot"] = 1
        braced = any(text.lstrip().startswith("{") for text in items.whole["wavelength"])
        if braced and source.dtype == np.uint16 and not stored.is_scaled:
            stored.usual_scale = CUBERT_SCALE
    if len(files) == 1 < len(pages) == source.shape[0] and not stored.missing:
        # Given a (y, x, band) array, tifffile writes a page for each row.
        stored.turned = partial(pages_as_rows, source)
    return stored


def is_ours(path: Path) -> bool:
    """Say whether napari-hsi wrote a TIFF."""
    return _Metadata(pages_of(path, 1)).text(KEY) is not None


def is_cube_tiff(path: Path) -> bool:
    """Say whether a TIFF is a cube, and not a picture or a map."""
    pages = pages_of(path, FEWEST_BANDS)
    first, items = pages[0], _Metadata(pages[:1])
    samples = first.samplesperpixel - len(_alpha_bands(pages[:1], items, []))
    bands = len(pages) * samples
    if record := Record.from_text(items.text(KEY)):
        return record.content == "cube"
    if bands > 1 and items.text("wavelength"):
        return True
    if first.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        return samples >= FEWEST_BANDS
    return bands >= FEWEST_BANDS or (bands > 2 and first.bitspersample > 8)


def _pages_and_masks(files: list[Path]) -> tuple[list[TiffPage], dict[int, TiffPage]]:
    if len(files) == 1:
        return pages_and_masks(files[0])
    pages, masks = [], {}
    for number, file in enumerate(files):
        with reading(file):
            (page, *_), its_masks = pages_and_masks(file, 2)
        pages.append(page)
        if 0 in its_masks:
            masks[number] = its_masks[0]
    return pages, masks


def _read_no_data(
    stored: Stored, pages: list[TiffPage], masks: dict[int, TiffPage], items: _Metadata
) -> None:
    count, samples, files = stored.source.shape[0], pages[0].samplesperpixel, stored.files
    tags = [page.tags.valueof(GDAL_NODATA) for page in pages]
    texts = {band: tags[band // samples] for band in range(count)}
    values = {band: float(str(text).replace(",", ".")) for band, text in texts.items() if text}
    # Some programs put the tags of a stack on its first page alone.
    shared = len(values) == count or (len(files) == 1 and 0 in values)
    if shared and len({texts[band] for band in values}) == 1:
        stored.nodata = values[0]
    else:
        stored.missing.add_values(values, count)
    for number, page in masks.items():
        mask = source_of_pages([files[number % len(files)]], [page])
        if mask.shape[0] in (1, samples):
            stored.missing.add_mask(mask, range(number * samples, (number + 1) * samples), count)
    spectrum = parse_numbers(items.text("nodata_values") or "", count)
    if spectrum is not None and len(spectrum) == count:
        stored.missing.masks.append((SpectrumMask(stored.source, spectrum), None))


def _alpha_bands(pages: list[TiffPage], items: _Metadata, noted: list[int]) -> list[int]:
    """Return the bands that hold opacity: one of a lone page, or the second of each grey page."""
    first, samples = pages[0], pages[0].samplesperpixel
    extras = enumerate(first.extrasamples, samples - len(first.extrasamples))
    found = {index for index, kind in extras if kind}  # 0 is an unspecified sample
    found |= {band for band, text in items.per_band["colorinterp"].items() if text == "Alpha"}
    found = {band % samples for band in found | set(noted)}
    if len(found) != 1 or samples == 1 or (len(pages) > 1 and (samples, found) != (2, {1})):
        return []
    # GDAL calls any fourth band of bytes alpha, but one that has a wavelength was measured.
    listed, alpha = items.numbers("wavelength"), found.pop()
    named = wavelengths_in_names(items.texts("description")) is not None
    if named or (listed is not None and len(listed) == len(items.bands)):
        return []
    return list(range(alpha, len(items.bands), samples))


def _read_wavelengths(stored: Stored, items: _Metadata, first: TiffPage) -> None:
    stored.wavelengths, stored.fwhm = items.numbers("wavelength"), items.numbers("fwhm")
    stored.unit = items.text("wavelength_units") or ""
    if stored.wavelengths is None:
        stored.wavelengths, stored.unit = items.numbers("central_wavelength_um"), "um"
        stored.fwhm = items.numbers("fwhm_um")
    if stored.wavelengths is None:
        stored.wavelengths, stored.unit = wavelengths_in_names(items.texts("description")), "nm"
    if stored.wavelengths is None:
        stored.wavelengths = _in_slice_labels(first, len(items.bands))


def _in_slice_labels(first: TiffPage, count: int) -> Floats | None:
    notes = first.tags.valueof(IMAGEJ_METADATA)
    labels = notes.get("Labels", []) if isinstance(notes, dict) else []
    if isinstance(labels, str) or len(labels) != count:
        return None
    # ImageJ shows a label's first line; the others are the notes of the slice's own file.
    found = wavelengths_in_names([label.partition("\n")[0] for label in labels])
    # A microscope labels its slices with their depth in micrometres.
    return None if found is None or found.min() == 0 or found.max() > CAMERA_NM[1] else found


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
