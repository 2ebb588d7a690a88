"""Which scan of a second camera belongs to a scan of the first, by name."""

import os
import re
import time
from pathlib import Path

from napari_hsi.core.cube import stem_of
from napari_hsi.core.errors import FileError, some_of
from napari_hsi.core.files import plain_path
from napari_hsi.core.pacing import Pacer
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike
from napari_hsi.io.captures import is_one_cube
from napari_hsi.io.finding import find_cubes

_CAMERA = r"vnir|swir|vis-?nir|nir|vis|mwir|fx-?\d\de?"
# HySpex goes on with the model, serial number, exposure and time, all of which differ.
_HYSPEX = re.compile(r"[_ -](?:vnir|swir)_\d+\w*?_sn\d+.*", re.IGNORECASE)
_WORD = re.compile(rf"[_ .-]*(?<![a-z])(?:{_CAMERA})(?![a-z])[_ .-]*", re.IGNORECASE)

_listings: dict[str, dict[str, list[Path]]] = {}
"""The scans of each folder by their keys, so that 800 pairs do not cost 800 searches."""
_searches = Pacer()


def without_camera(name: str) -> str:
    """Return a name without the words that only say which camera it is of."""
    plain, count = _WORD.subn("_", _HYSPEX.sub("", name))
    return (plain.strip("_") or name) if count else plain


def partner_of(path: PathLike, second: PathLike) -> Path:
    """Return the scan in a folder or pattern that has this one's name. One scan is itself that."""
    if (given := expanded(second)).is_file() or is_one_cube(given):
        return given
    own, where = plain_path(path), os.fspath(plain_path(given))
    for fresh in (_searches.is_due(where), True):
        listing = _listing(where, fresh=fresh)
        named = [other for other in listing.get(_key(stem_of(own)), []) if not _same(own, other)]
        if named and all(other.exists() for other in named):
            break
    else:
        there = [stem_of(other) for others in listing.values() for other in others]
        raise FileError(
            f"{second} has no scan of the second camera for {stem_of(own)}. Names must be the same "
            f"but for words such as VNIR and SWIR. It has: {some_of(there, 3) or 'no cube'}."
        )
    # day1/tray and day2/tray are told apart by their folders.
    likeness = [len(_folders(own) & _folders(other)) for other in named]
    best = [other for other, count in zip(named, likeness, strict=True) if count == max(likeness)]
    if len(best) > 1:
        raise FileError(
            f"Several scans could belong to {stem_of(own)}: {some_of([*map(str, best)], 3)}. "
            "Rename them, or give a folder or pattern with only one."
        )
    return best[0]


def is_among(path: PathLike, second: PathLike) -> bool:
    """Say whether a scan was among those in which its partner was sought."""
    listing = _listings.get(os.fspath(plain_path(second)), {})
    return any(_same(plain_path(path), other) for other in listing.get(_key(stem_of(path)), []))


def _listing(where: str, *, fresh: bool) -> dict[str, list[Path]]:
    if fresh or where not in _listings:
        began, listing = time.perf_counter(), dict[str, list[Path]]()
        for path in find_cubes(where):
            listing.setdefault(_key(stem_of(path)), []).append(plain_path(path))
        _listings[where] = listing
        _searches.done(where, began)
    return _listings[where]


def _same(one: Path, other: Path) -> bool:
    """A header and its data file are one scan."""
    return stem_of(one) == stem_of(other) and one.parent.samefile(other.parent)


def _key(name: str) -> str:
    return re.sub(r"[_ -]+", "_", without_camera(name).casefold())


def _folders(path: Path) -> set[str]:
    return {_key(part) for part in path.parent.parts}
