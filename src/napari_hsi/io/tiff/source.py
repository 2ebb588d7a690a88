"""The pixels of a TIFF, or of several that each hold a band."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from tifffile import TiffFile, TiffPage

from napari_hsi.core.axis import MAX_BANDS
from napari_hsi.core.errors import FileError
from napari_hsi.core.files import fingerprint, refuse_changed
from napari_hsi.core.source import MappedSource, Source, take_bands
from napari_hsi.core.typing import Array, Indices
from napari_hsi.io.stored import check_layout
from napari_hsi.io.tiles import Box, Decoder, TiledSource
from napari_hsi.io.unpacked import decoded_once

GDAL_METADATA, GDAL_NODATA, IMAGEJ_METADATA = 42112, 42113, 50839

# Damage is reported by our errors, and we read the no-data tag ourselves: tifffile need not print.
_log = logging.getLogger("tifffile")
_log.addHandler(logging.NullHandler())
_log.addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


def pages_of(path: Path, most: int = MAX_BANDS + 1) -> list[TiffPage]:
    """Return a file's images, without overviews, masks and thumbnails. The file is left closed."""
    return pages_and_masks(path, most)[0]


def pages_and_masks(
    path: Path, most: int = MAX_BANDS + 1
) -> tuple[list[TiffPage], dict[int, TiffPage]]:
    """Return a file's images, and the masks that some have, by the index of their image."""
    with TiffFile(path) as tiff:
        found = _stack_in_one_run(tiff, most) or _walk(tiff, path, most)
        if found:
            found[0].tags.valueof(IMAGEJ_METADATA)
    size = max((p.imagelength * p.imagewidth for p in found if not p.is_mask), default=0)
    pages: list[TiffPage] = []
    masks = {}
    for page in found:
        if page.imagelength * page.imagewidth != size:
            continue
        if not page.is_mask:
            pages.append(page)
        elif pages:
            masks[len(pages) - 1] = page
    if not pages:
        raise FileError(f"{path} holds no image. Check that the file is whole.")
    return pages, masks


def _stack_in_one_run(tiff: TiffFile, most: int) -> list[TiffPage]:
    """Return the pages of a stack that its first page describes, as tifffile and ImageJ write.

    That saves parsing the others, and a stack of over 4 GB has no others.
    """
    if not len(tiff.pages) or not (tiff.is_shaped or tiff.is_imagej):
        return []
    first = tiff.pages.first
    if not first.is_final or first.samplesperpixel > 1 or len(tiff.series) > 1:
        return []
    if tiff.series[0].size == first.size or (start := tiff.series[0].dataoffset) is None:
        return []
    first.tags.valueof(GDAL_METADATA)
    pages = [copy(first) for _ in range(min(tiff.series[0].size // first.size, most))]
    for number, page in enumerate(pages):
        page.dataoffsets, page.databytecounts = (start + number * first.nbytes,), (first.nbytes,)
    return pages


def _walk(tiff: TiffFile, path: Path, most: int) -> list[TiffPage]:
    pages, images = [], 0
    for page in (frame.aspage() for frame in tiff.pages):
        if not page.is_reduced:
            # Long tags are read when first used, which must be before the file closes.
            page.tags.valueof(GDAL_METADATA)
            pages.append(page)
            images += not page.is_mask
        if images == most:
            return pages
    # tifffile stops quietly at a page that is not there, which would lose bands.
    if len(tiff.pages) and (offset := tiff.pages.next_page_offset):
        tiff.filehandle.seek(offset)
        if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
            raise FileError(f"{path} is cut short after {len(tiff.pages)} pages. Copy it again.")
    return pages


def source_of_pages(files: list[Path], pages: list[TiffPage]) -> Source:
    """Map the pages if their values lie in one uncompressed run, and decode them otherwise."""
    first, path = pages[0], files[0]
    if first.dtype is None or first.imagedepth > 1:
        raise FileError(f"{path} is a kind of TIFF that cannot be read. Save it as a plain one.")
    for page, file in zip(pages, _file_of_each(files, pages), strict=True):
        if (page.shaped, page.dtype) != (first.shaped, first.dtype):
            raise FileError(
                f"The bands differ: {file} has {page.shape} of {page.dtype}, "
                f"but the first has {first.shape} of {first.dtype}."
            )
        end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
        end = max(end, page.dataoffsets[0] + page.nbytes) if page.is_final else end
        if end > page.parent.filehandle.size:
            raise FileError(f"{file} is cut short: it should have {end:,} bytes. Copy it again.")
    shape = (len(pages) * first.samplesperpixel, first.imagelength, first.imagewidth)
    check_layout(path, shape, first.dtype)
    starts = [page.dataoffsets[0] for page in pages]
    if (
        len(files) == 1
        and all(page.is_final for page in pages)
        and (np.diff(starts) == first.nbytes).all()
        and (len(pages) == 1 or first.shaped[-1] == 1)
    ):
        dtype = first.dtype.newbyteorder(first.parent.byteorder)
        return MappedSource(path, shape, dtype, "yxb" if first.shaped[-1] > 1 else "byx", starts[0])
    return decoded_once(TiffSource(files, pages, shape))


def pages_as_rows(source: Source) -> Source:
    """Return the values of pages that each hold one (x, band) row of a cube."""
    if not isinstance(source, MappedSource):
        return _PagesAsRows(source)
    shape = (source.shape[2], *source.shape[:2])
    return MappedSource(source.path, shape, source.stored_dtype, "yxb", source.offset)


class _PagesAsRows(Source):
    def __init__(self, pages: Source) -> None:
        self.pages, self.dtype, self.pixel_major = pages, pages.dtype, True
        self.shape = (pages.shape[2], *pages.shape[:2])

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        window = self.pages.read(np.arange(self.shape[1])[rows], cols, slice(0, self.shape[0]))
        return take_bands(window.transpose(2, 0, 1), bands)


class TiffSource(TiledSource):
    """Pages that are compressed, tiled or scattered."""

    def __init__(self, files: list[Path], pages: list[TiffPage], shape: tuple[int, ...]) -> None:
        self.files, self.fingerprints = files, [fingerprint(file) for file in files]
        self._pages: list[TiffPage] | None = pages
        self._indices = [page.index for page in pages]
        first = pages[0]
        unit = (first.shaped[-1], *_segment_shape(first))
        super().__init__(files[0], shape, first.dtype, unit)
        self.pixel_major = first.shaped[-1] > 1

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pages": None}

    @contextmanager
    def opened(self) -> Iterator[Decoder]:
        if self._pages is None:
            self._pages = list(self._parsed_again())
        pages = self._pages

        def decode(box: Box) -> Array:
            number, sample = divmod(box[0].start, pages[0].samplesperpixel)
            which = number if len(self.files) > 1 else 0
            refuse_changed(path := self.files[which], self.fingerprints[which])
            with path.open("rb", buffering=0) as file:
                return _read_box(file, pages[number], sample, box[1], box[2]).transpose(2, 0, 1)

        yield decode

    def _parsed_again(self) -> Iterator[TiffPage]:
        each = len(self._indices) // len(self.files)
        for number, file in enumerate(self.files):
            with TiffFile(file) as tiff:
                for page in self._indices[number * each : (number + 1) * each]:
                    yield tiff.pages[page].aspage()


def _file_of_each(files: list[Path], pages: list[TiffPage]) -> list[Path]:
    return files * len(pages) if len(files) == 1 else files


def _segment_shape(page: TiffPage) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return 1 if page.is_final else min(page.rowsperstrip, page.imagelength), page.imagewidth


def _read_box(file: BinaryIO, page: TiffPage, plane: int, rows: slice, cols: slice) -> Array:
    """Return a (y, x, sample) window of one plane of a page."""
    _, _, height, width, samples = page.shaped
    assert page.dtype is not None
    if page.is_final and not page.is_tiled:
        dtype = page.dtype.newbyteorder(page.parent.byteorder)
        row_bytes = width * samples * dtype.itemsize
        file.seek(page.dataoffsets[0] + (plane * height + rows.start) * row_bytes)
        data = file.read((rows.stop - rows.start) * row_bytes)
        return np.frombuffer(data, dtype).reshape(-1, width, samples)[:, cols]
    down, across = _segment_shape(page)
    window = np.empty((rows.stop - rows.start, cols.stop - cols.start, samples), page.dtype)
    for y, x in product(_touching(rows, down), _touching(cols, across)):
        index = (plane * -(-height // down) + y) * -(-width // across) + x
        into_y, from_y = _overlap(rows, y * down, down)
        into_x, from_x = _overlap(cols, x * across, across)
        if not page.databytecounts[index]:
            window[into_y, into_x] = page.nodata
            continue
        file.seek(page.dataoffsets[index])
        data = file.read(page.databytecounts[index])
        segment: Any = page.decode(data, index, jpegtables=page.jpegtables)[0]
        if segment.shape[1:] == window.shape and from_y.start == from_x.start == 0:
            return segment[0, from_y, from_x]
        window[into_y, into_x] = segment[0, from_y, from_x]
    return window


def _touching(span: slice, size: int) -> range:
    return range(span.start // size, -(-span.stop // size))


def _overlap(span: slice, start: int, size: int) -> tuple[slice, slice]:
    low, high = max(span.start, start), min(span.stop, start + size)
    return slice(low - span.start, high - span.start), slice(low - start, high - start)
