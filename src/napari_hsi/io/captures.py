"""The folders that cameras write, and the one scan in each."""

from collections.abc import Iterable
from pathlib import Path

from napari_hsi.core.errors import FileError, some_of
from napari_hsi.io.band_files import band_files, has_numbered_images
from napari_hsi.io.envi.files import DATA_SUFFIXES, header_of, is_header_name
from napari_hsi.io.folders import is_folder, is_listable, list_folder
from napari_hsi.io.formats import format_of, holds_cube
from napari_hsi.io.reference_names import folded_stem, roles_in
from napari_hsi.io.versions import HEADWALL_SCAN, one_version_each, version_of

_SPECIM_FOLDERS = ("capture", "metadata", "results", "calibrations")


def main_file(path: Path) -> Path:
    """Return the header of an ENVI data file; any other path stands for itself."""
    has_header = format_of(path) == "envi" and not is_header_name(path)
    return (header_of(path) if has_header else None) or path


def cubes_among(folder: Path, names: Iterable[str]) -> list[Path]:
    """Return one path for each cube among these names. ENVI data that lost their header count."""
    # Without a header in the folder, no file needs to look for its own.
    paired = list_folder(folder).has_headers
    paths = dict.fromkeys(main_file(folder / name) if paired else folder / name for name in names)
    return [path for path in paths if holds_cube(path) or _is_orphan(path)]


def scans_in(folder: Path) -> list[Path]:
    """Return the cubes directly in a folder that are not references, each scan once."""
    listing = list_folder(folder)
    roles = roles_in(listing)
    names = (name for name in listing.names if folded_stem(name) not in roles)
    return one_version_each(cubes_among(folder, names))


def is_one_cube(folder: Path) -> bool:
    """Say whether a folder, rather than a file in it, gives a cube its name."""
    if format_of(folder):
        return holds_cube(folder)
    names = list_folder(folder).names
    if capture := _child(folder, "capture"):
        return (
            len(_specim_scans(folder, capture)) == 1
            and not scans_in(folder)
            and not _has_other_folders(folder)
        )
    if any(HEADWALL_SCAN.fullmatch(folded_stem(name)) for name in names):
        scans = scans_in(folder)
        if len(scans) == 1 and HEADWALL_SCAN.fullmatch(version_of(scans[0].name).scan):
            return not _has_other_folders(folder)
    return bool(band_files(folder)) and not scans_in(folder) and not _has_other_folders(folder)


def scan_of(path: Path) -> Path:
    """Return the scan in a capture folder; any other cube stands for itself."""
    if not path.is_dir() or format_of(path):
        return path
    capture = _child(path, "capture")
    scans = ([] if capture else scans_in(path)) or _specim_scans(path, capture)
    if len(scans) == 1:
        return scans[0]
    if scans:
        names = some_of([scan.name for scan in scans])
        raise FileError(f"{path} holds {len(scans)} cubes: {names}. Open one of them.")
    if band_files(path):
        return path
    references = cubes_among(path, list_folder(path).names)
    if len(references) == 1:
        return references[0]
    remedy = "Open a cube's own file or folder."
    if has_numbered_images(path):
        remedy += " If its images are grey and each is a band, add 'bands' to the folder's name."
    raise FileError(f"The folder {path} holds no scan. {remedy}")


def _specim_scans(folder: Path, capture: Path | None) -> list[Path]:
    """Return the scans in capture/, or in their stead their reflectances in results/."""
    scans = scans_in(capture) if capture else []
    if (results := _child(folder, "results")) is None:
        return scans
    owners = {version_of(scan.name).scan for scan in scans}
    names = [
        name
        for name in list_folder(results).names
        if version_of(name).is_reflectance and (version_of(name).scan in owners or not owners)
    ]
    return one_version_each(scans + cubes_among(results, names))


def _child(folder: Path, name: str) -> Path | None:
    found = list_folder(folder).find(name)
    return folder / found if found and is_listable(folder / found) else None


def _has_other_folders(folder: Path) -> bool:
    """Say whether a folder has others in it, besides a camera's own, that may hold more cubes."""
    names = (name for name in list_folder(folder).names if name.lower() not in _SPECIM_FOLDERS)
    return any(is_folder(folder / name) and is_listable(folder / name) for name in names)


def _is_orphan(path: Path) -> bool:
    certain = set(DATA_SUFFIXES) - {".dat", ".bin", ".sli", ".spec"}
    return path.suffix.lower() in certain and path.is_file()
