"""Which files are ours. Other plugins claim the same extensions, so when in doubt we decline."""

from pathlib import Path

from napari_hsi.core.errors import HsiError
from napari_hsi.io.captures import scan_of
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.finding import find_cubes, is_cube_file
from napari_hsi.io.formats import format_of, read_stored

MANY_BANDS = 30


def is_map(path: Path) -> bool:
    """Say whether a file is a map that we wrote, or an ENVI image of one band."""
    try:
        if not path.exists() or (found := format_of(path)) is None or is_cube_file(path):
            return False
        stored = read_stored(path, as_map=True)
    except (HsiError, OSError):
        return False
    return stored.record is not None or (found == "envi" and stored.source.shape[0] == 1)


def holds_scan(path: Path, *, any_stack: bool) -> bool:
    """Say whether a file or folder holds a hyperspectral scan.

    A plain stack of images may be anything, and counts only with ``any_stack``.
    """
    try:
        first = next(iter(find_cubes(path)), None) if path.is_dir() else path
        if first is None or not is_cube_file(first):
            return False
        return any_stack or format_of(scan_of(first)) == "envi" or _is_spectral(first)
    except (HsiError, OSError):
        return False


def holds_table(path: Path, *, any_sheet: bool) -> bool:
    """Say whether a file holds spectra. A lab sheet counts only with ``any_sheet``.

    napari's own tables of points and shapes never count.
    """
    from napari_hsi.io.tables.files import LIBRARY_SUFFIXES
    from napari_hsi.io.tables.rows import WORKBOOKS, read_rows
    from napari_hsi.project.tables import sheets_with_spectra

    try:
        if path.suffix.lower() in LIBRARY_SUFFIXES or sheets_with_spectra(path):
            return True
        return any_sheet and (
            path.suffix.lower() in WORKBOOKS or "axis-0" not in read_rows(path).header
        )
    except (HsiError, OSError):
        return any_sheet  # so that the dock can say what is wrong with it


def _is_spectral(path: Path) -> bool:
    cube = open_cube(path)
    if {"wavelength", "spatial_ref"} & set(cube.coords):
        return True
    stored = read_stored(scan_of(path))
    if stored.files[0].suffix.lower() == ".png":
        # Microscopes save their series as TIFF, and so many grey PNGs are seldom anything else.
        return len(cube) >= MANY_BANDS
    if stored.record is not None or format_of(path) != "tiff":
        return stored.record is not None
    import tifffile

    with tifffile.TiffFile(path) as file:
        return file.pages.first.samplesperpixel > 4
