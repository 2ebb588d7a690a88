"""The pixels of a cube that has a PNG or BMP for each band."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mode

import numpy as np
from imagecodecs import png_decode
from PIL import Image

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import fingerprint, refuse_changed
from napari_hsi.core.source import ArraySource
from napari_hsi.core.threads import in_parallel
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.io.record import KEY, Record
from napari_hsi.io.stored import Stored, reading
from napari_hsi.io.tiles import Box, Decoder, TiledSource, check_decoded_size
from napari_hsi.io.unpacked import decoded_once

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_END_BYTES = 4096


def read_png_bands(files: list[Path]) -> Stored:
    """Describe grey PNGs as the bands of a cube. Some cameras save grey in three equal colours."""
    layouts = [_layout(file) for file in files]
    height, width, dtype = usual = mode(layouts)
    for file, layout in zip(files, layouts, strict=True):
        if layout != usual:
            raise FileError(
                f"{file} has {layout[0]} x {layout[1]} pixels of {layout[2]}, but the other bands "
                f"have {height} x {width} of {dtype}. Move it away if it is not a band."
            )
    check_decoded_size(files[0], 4 * height * width * dtype.itemsize)
    first = _decoded(files[0])
    if len(files) == 1:
        return _lone_image(files[0], first)
    shape, masked = (len(files), height, width), not _opacity(first).all()
    stored = Stored(decoded_once(PngSource(files, shape, dtype, masked)), list(files))
    stored.attrs["snapshot"] = 1
    if masked:
        mask = decoded_once(PngSource(files, shape, dtype, masked, of_opacity=True))
        stored.missing.add_mask(mask, range(len(files)), len(files))
    return stored


class PngSource(TiledSource):
    """The grey of each file, or its opacity."""

    def __init__(
        self,
        files: list[Path],
        shape: tuple[int, int, int],
        dtype: np.dtype[np.generic],
        masked: bool,
        *,
        of_opacity: bool = False,
    ) -> None:
        self.files, self.fingerprints = files, [fingerprint(file) for file in files]
        self.masked, self.of_opacity = masked, of_opacity
        self._decoded: set[int] = set()
        super().__init__(files[0], shape, dtype, (1, *shape[1:]))

    def read(self, bands: Indices, rows: slice, cols: slice) -> Array:
        self._decode_ahead(bands)
        return super().read(bands, rows, cols)

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        self._decode_ahead(bands)
        return super().gather(bands, ys, xs)

    def _decode_ahead(self, bands: Indices) -> None:
        """Fill the cache on all cores. The cube is one block, which would have only one."""
        if new := sorted(set(bands.tolist()) - self._decoded):
            with self._tiles() as tile_at:
                in_parallel(lambda band: tile_at(band, 0, 0).size, new)
            self._decoded.update(new)

    @contextmanager
    def opened(self) -> Iterator[Decoder]:
        yield self._decode

    def _decode(self, box: Box) -> Array:
        refuse_changed(path := self.files[box[0].start], self.fingerprints[box[0].start])
        pixels = _decoded(path)
        if self.of_opacity:
            return _opacity(pixels)[None, box[1], box[2]].copy()
        if not _is_grey(pixels) or not (self.masked or _opacity(pixels).all()):
            raise FileError(
                f"{path} has colour or transparency, unlike the other bands. "
                "Move it away if it is not a band."
            )
        return pixels[None, box[1], box[2], 0].copy()


def _lone_image(path: Path, pixels: Array) -> Stored:
    """Describe one file, so that it can be judged: it has one band if it is grey."""
    source = ArraySource(pixels[..., : 1 if _is_grey(pixels) else 3].transpose(2, 0, 1))
    with path.open("rb") as file:
        ours = KEY.encode() in file.read(_END_BYTES)
    return Stored(source, [path], record=Record("map") if ours else None)


def _layout(path: Path) -> tuple[int, int, np.dtype[np.generic]]:
    """Return the height, width and type of a whole file, without decoding it."""
    if path.suffix.lower() == ".bmp":
        with reading(path), Image.open(path, formats=["BMP"]) as image:
            return image.height, image.width, np.dtype(np.uint8)
    with reading(path), path.open("rb", buffering=0) as file:
        start = file.read(25)
        file.seek(max(file.seek(0, 2) - _END_BYTES, 0))
        if not start.startswith(_SIGNATURE) or b"IEND" not in file.read():
            raise FileError(f"{path} is cut short, or is not a PNG. Copy it again.")
        width, height, bits = struct.unpack(">IIB", start[16:])
    return height, width, np.dtype(np.uint16 if bits == 16 else np.uint8)


def _decoded(path: Path) -> Array:
    """Return (y, x, channel). Pillow would cut 16-bit colours to 8 bits."""
    with reading(path):
        if path.suffix.lower() == ".bmp":
            with Image.open(path, formats=["BMP"]) as image:
                return np.atleast_3d(
                    np.asarray(image if image.mode == "L" else image.convert("RGB"))
                )
        return np.atleast_3d(png_decode(path.read_bytes()))


def _is_grey(pixels: Array) -> bool:
    return pixels.shape[2] < 3 or all(
        np.array_equal(pixels[..., 0], pixels[..., c]) for c in (1, 2)
    )


def _opacity(pixels: Array) -> Array:
    opaque = np.broadcast_to(pixels.dtype.type(1), pixels.shape[:2])
    return pixels[..., -1] if pixels.shape[2] in (2, 4) else opaque
