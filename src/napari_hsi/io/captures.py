"""The folders that cameras write, and the one scan in each."""

import re
from collections.abc import Iterable
from pathlib import Path

from napari_hsi.core.errors import FileError, some_of
from napari_hsi.io.envi.files import DATA_SUFFIXES, header_of
from napari_hsi.io.folders import list_folder
from napari_hsi.io.formats import format_of, holds_cube
from napari_hsi.io.reference_names import folded_stem, roles_in
from napari_hsi.io.stored import TIFF_SUFFIXES

_HEADWALL_SCAN = re.compile(r"raw(_\d+)?|data")
_SPECIM_FOLDERS = ("capture", "metadata", "results", "calibrations")


def main_file(path: Path) -> Path:
    """Return the header of an ENVI data file; any other path stands for itself."""
    return (header_of(path) if format_of(path) == "envi" else None) or path


def cubes_among(folder: Path, names: Iterable[str]) -> list[Path]:
    """Return one path for each cube among these names. ENVI data that lost their header count."""
    paths = dict.fromkeys(main_file(folder / name) for name in names)
    return [path for path in paths if holds_cube(path) or _is_orphan(path)]


def scans_in(folder: Path) -> list[Path]:
    """Return the cubes directly in a folder that are not references."""
    listing = list_folder(folder)
    roles = roles_in(listing)
    return cubes_among(folder, (name for name in listing.names if folded_stem(name) not in roles))


def is_band_folder(folder: Path) -> bool:
    """Say whether a folder holds a cube as one TIFF for each band."""
    if not any(name.lower().endswith(TIFF_SUFFIXES) for name in list_folder(folder).names):
        return False
    from napari_hsi.io.tiff.reader import band_files

    return bool(band_files(folder))


def is_one_cube(folder: Path) -> bool:
    """Say whether a folder, rather than a file in it, gives a cube its name."""
    if format_of(folder):
        return holds_cube(folder)
    names = list_folder(folder).names
    if capture := _specim_capture(folder):
        return len(scans_in(capture)) == 1 and not scans_in(folder) and not _leads_on(folder)
    if any(_HEADWALL_SCAN.fullmatch(folded_stem(name)) for name in names):
        scans = scans_in(folder)
        if len(scans) == 1 and _HEADWALL_SCAN.fullmatch(folded_stem(scans[0].name)):
            return not _leads_on(folder)
    return is_band_folder(folder) and not scans_in(folder) and not _leads_on(folder)


def scan_of(path: Path) -> Path:
    """Return the scan in a capture folder; any other cube stands for itself."""
    if not path.is_dir() or format_of(path):
        return path
    scans = scans_in(_specim_capture(path) or path)
    if len(scans) == 1:
        return scans[0]
    if scans:
        names = some_of([scan.name for scan in scans])
        raise FileError(f"{path} holds {len(scans)} cubes: {names}. Open one of them.")
    if is_band_folder(path):
        return path
    references = cubes_among(path, list_folder(path).names)
    if len(references) != 1:
        raise FileError(f"The folder {path} holds no scan. Open a cube's own file or folder.")
    return references[0]


def _specim_capture(folder: Path) -> Path | None:
    name = list_folder(folder).find("capture")
    return folder / name if name and (folder / name).is_dir() else None


def _leads_on(folder: Path) -> bool:
    """Say whether a folder has others in it, besides a camera's own, that may hold more cubes."""
    names = (name for name in list_folder(folder).names if name.lower() not in _SPECIM_FOLDERS)
    return any((folder / name).is_dir() for name in names)


def _is_orphan(path: Path) -> bool:
    certain = set(DATA_SUFFIXES) - {".dat", ".bin", ".sli", ".spec"}
    return path.suffix.lower() in certain and path.is_file()
