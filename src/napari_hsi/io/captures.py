"""The folders that cameras write, and the one scan in each."""

from collections.abc import Iterable
from pathlib import Path

from napari_hsi.core.errors import FileError, some_of
from napari_hsi.io.band_files import band_files, has_numbered_images
from napari_hsi.io.envi.files import DATA_SUFFIXES, header_of
from napari_hsi.io.folders import is_folder, is_listable, list_folder
from napari_hsi.io.formats import format_of, holds_cube
from napari_hsi.io.reference_names import folded_stem, roles_in
from napari_hsi.io.versions import HEADWALL_SCAN, one_version_each, version_of

_SPECIM_FOLDERS = ("capture", "metadata", "results", "calibrations")


def main_file(path: Path) -> Path:
    """Return the header of an ENVI data file; any other path stands for itself."""
    return (header_of(path) if format_of(path) == "envi" else None) or path


def cubes_among(folder: Path, names: Iterable[str]) -> list[Path]:
    """Return one path for each cube among these names. ENVI data that lost their header count."""
    paths = dict.fromkeys(main_file(folder / name) for name in names)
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
    if _child(folder, "capture"):
        return len(_specim_scans(folder)) == 1 and not scans_in(folder) and not _leads_on(folder)
    if any(HEADWALL_SCAN.fullmatch(folded_stem(name)) for name in names):
        scans = scans_in(folder)
        if len(scans) == 1 and HEADWALL_SCAN.fullmatch(version_of(scans[0]).scan):
            return not _leads_on(folder)
    return bool(band_files(folder)) and not scans_in(folder) and not _leads_on(folder)


def scan_of(path: Path) -> Path:
    """Return the scan in a capture folder; any other cube stands for itself."""
    if not path.is_dir() or format_of(path):
        return path
    scans = [] if _child(path, "capture") else scans_in(path)
    scans = scans or _specim_scans(path)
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


def _specim_scans(folder: Path) -> list[Path]:
    """Return the scans in capture/, or in their stead their reflectances in results/."""
    capture, results = _child(folder, "capture"), _child(folder, "results")
    scans = scans_in(capture) if capture else []
    owners = {version_of(scan).scan for scan in scans}
    for result in scans_in(results) if results else []:
        version = version_of(result)
        if version.is_reflectance and (version.scan in owners or not owners):
            scans.append(result)
    return one_version_each(scans)


def _child(folder: Path, name: str) -> Path | None:
    found = list_folder(folder).find(name)
    return folder / found if found and _can_enter(folder / found) else None


def _leads_on(folder: Path) -> bool:
    """Say whether a folder has others in it, besides a camera's own, that may hold more cubes."""
    names = (name for name in list_folder(folder).names if name.lower() not in _SPECIM_FOLDERS)
    return any(_can_enter(folder / name) for name in names)


def _can_enter(path: Path) -> bool:
    return is_folder(path) and is_listable(path)


def _is_orphan(path: Path) -> bool:
    certain = set(DATA_SUFFIXES) - {".dat", ".bin", ".sli", ".spec"}
    return path.suffix.lower() in certain and path.is_file()
