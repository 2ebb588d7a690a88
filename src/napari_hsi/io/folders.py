"""The names in a folder, listed once however many of its files are opened."""

import os
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar
from weakref import WeakKeyDictionary

from napari_hsi.core.errors import FileError
from napari_hsi.core.pacing import WAIT_FACTOR
from napari_hsi.io.stored import reading

T = TypeVar("T")

_LISTING_SECONDS, _HELD_SECONDS = 2, 1
_SYSTEM_FOLDERS = {
    *("$recycle.bin", "system volume information", "lost+found", "__macosx"),
    *("#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@eadir"),  # network drives
}


def is_hidden(name: str) -> bool:
    """Say whether a name is that of a hidden file, a recycle bin or the like."""
    return name.startswith(".") or name.casefold() in _SYSTEM_FOLDERS or name == "RECYCLER"


def is_folder(path: Path) -> bool:
    """Say whether a path is a folder. ``Path.is_dir`` raises where we may not look."""
    return os.path.isdir(path)  # noqa: PTH112


def is_listable(path: Path) -> bool:
    """Say whether a folder can be read, by trying: on Windows, ``os.access`` always says so."""
    try:
        list_folder(path)
    except FileError:
        return False
    return True


class Folder:
    """A listing in which case does not matter. Hidden files are left out."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = sorted(name for name in names if not is_hidden(name))
        self.has_headers = any(name.lower().endswith(".hdr") for name in self.names)
        self._folded = sorted(self.names, key=str.casefold)

    def with_stem(self, stem: str) -> list[str]:
        """Return the names that are ``stem`` with one extension or none."""
        stem = stem.casefold()
        # "/" is the character after the dot.
        ends = (
            bisect_left(self._folded, stem + end, key=str.casefold) for end in ("", "\0", ".", "/")
        )
        whole, dotted = (self._folded[start:stop] for start, stop in zip(ends, ends, strict=True))
        return sorted(whole + [n for n in dotted if "." not in n.casefold()[len(stem) + 1 :]])

    def find(self, name: str) -> str | None:
        """Return ``name`` as the folder spells it."""
        found = [other for other in self.with_stem(name) if other.casefold() == name.casefold()]
        return name if name in found else next(iter(found), None)


def per_listing(work_out: Callable[[Folder], T]) -> Callable[[Folder], T]:
    """Remember a function's result for as long as its listing is in use, and no longer."""
    known = WeakKeyDictionary[Folder, T]()

    @wraps(work_out)
    def remembered(folder: Folder) -> T:
        if folder not in known:
            known[folder] = work_out(folder)
        return known[folder]

    return remembered


@dataclass(frozen=True)
class _Listing:
    """A folder as it was last seen."""

    found: list[str] = field(default_factory=list)
    folder: Folder = field(default_factory=Folder)
    changed: int | None = None
    """The folder's time of change, if that will show the next one."""
    expires: float = 0
    held_until: float = 0


def list_folder(path: Path) -> Folder:
    """List a folder. While it holds the same names, the result is the same object.

    So what is worked out from it, such as which files are references, is worked out once.
    """
    with reading(path):
        changed, slot = path.stat().st_mtime_ns, _slot(path.absolute())
        # On Windows, a folder on a FAT stick or card keeps its time when files come and go.
        last = slot[0]
        if time.monotonic() < (last.expires if last.changed == changed else last.held_until):
            return last.folder
        # A second change within one tick of the file system's clock would go unseen.
        tick = 30_000_000 if changed % 10_000_000 else 2_000_000_000
        is_settled, began = abs(time.time_ns() - changed) >= tick, time.monotonic()
        found = os.listdir(path)  # noqa: PTH208
        lasts = max(_LISTING_SECONDS, WAIT_FACTOR * (time.monotonic() - began))
        folder = last.folder if found == last.found else Folder(found)
        slot[0] = _Listing(found, folder, changed if is_settled else None, time.monotonic() + lasts)
        return folder


@lru_cache(maxsize=16)
def _slot(path: Path) -> list[_Listing]:
    return [_Listing()]


def forget_listing(path: Path) -> None:
    """Have a folder listed afresh, because a file has just been written to it."""
    slot = _slot(path.absolute())
    slot[0] = replace(slot[0], changed=None, held_until=0)


def forget_listings() -> None:
    """Have every folder listed afresh, also those that are held."""
    _slot.cache_clear()


def hold_listing(path: Path) -> Folder:
    """List a folder afresh, and keep to that for a moment even if a camera goes on adding files."""
    forget_listing(path)
    folder, slot = list_folder(path), _slot(path.absolute())
    slot[0] = replace(slot[0], held_until=time.monotonic() + _HELD_SECONDS)
    return folder
