"""The radiance and reflectance that a camera's program saves beside a raw scan."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from napari_hsi.io.envi.files import data_files_of, is_header_name
from napari_hsi.io.folders import list_folder
from napari_hsi.io.reference_names import folded_stem, roles_in

HEADWALL_SCAN = re.compile(r"raw(?:_\d+)?|data")
_HEADWALL = re.compile(rf"({HEADWALL_SCAN.pattern})((?:_(?:rdk|rd|rf|or))+)")
_SPECIM_PREFIX = "reflectance_"


class Version(NamedTuple):
    """The stem of a raw scan, and what was done to it.

    The steps have Headwall's names: rd is radiance, rf reflectance and or orthorectified.
    """

    scan: str
    steps: tuple[str, ...] = ()

    @property
    def is_reflectance(self) -> bool:
        """Whether the camera's program has calibrated it."""
        return "rf" in self.steps


def version_of(name: str) -> Version:
    """Return what a file's name says that it is."""
    stem = folded_stem(name)
    if match := _HEADWALL.fullmatch(stem):
        return Version(match[1], tuple(match[2].split("_")[1:]))
    if stem.startswith(_SPECIM_PREFIX):
        return Version(stem.removeprefix(_SPECIM_PREFIX), ("rf",))
    return Version(stem)


def scan_key(cube: Path) -> tuple[Path, str]:
    """Return what the versions of one scan share."""
    folder = cube.absolute().parent
    capture = folder.parent if folder.name.lower() in ("capture", "results") else folder
    return capture, version_of(cube.name).scan


def one_version_each(cubes: list[Path]) -> list[Path]:
    """Keep one file of each scan: the raw one if it has its references, else the reflectance."""
    if len(cubes) < 2:
        return cubes
    versions = {cube: version_of(cube.name) for cube in cubes}
    derived = {version.scan for version in versions.values() if version.steps}
    scans = defaultdict(list)
    for cube, version in versions.items():
        if version.scan in derived:
            scans[scan_key(cube)].append(cube)
    spare: set[Path] = set()
    for files in scans.values():
        if len(files) > 1 and any(versions[file].steps for file in files):
            merits = {file: _preference(file, versions[file]) for file in files}
            spare |= {file for file in files if merits[file] < max(merits.values())}
    return [cube for cube in cubes if cube not in spare]


def _preference(path: Path, version: Version) -> tuple[object, ...]:
    """Rank the files of one scan. People delete raw data to make room, and leave the header."""
    roles = [] if version.steps else roles_in(list_folder(path.parent)).values()
    references = {role.color for role in roles if role.owner in (version.scan, None)}
    return (
        not is_header_name(path) or bool(data_files_of(path)),
        references >= {"white", "dark"},
        version.is_reflectance,
        "white" in references,
        "or" in version.steps,
        len(version.steps),
        path.parent.name.lower() == "results",
    )
