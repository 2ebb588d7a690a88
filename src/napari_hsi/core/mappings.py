"""The few files that are kept mapped into memory.

Mapping a file anew for each read would fault its pages in again, but a thousand open cubes must
not hold a thousand handles. A mapping also ends with its owner.
"""

import mmap
import threading
from pathlib import Path
from weakref import WeakKeyDictionary

MOST_KEPT = 16

_kept: WeakKeyDictionary[object, mmap.mmap] = WeakKeyDictionary()
_lock = threading.Lock()


def mapping(owner: object, path: Path) -> mmap.mmap:
    """Return the read-only mapping of the owner's file."""
    with _lock:
        if (mapped := _kept.get(owner)) is None:
            with path.open("rb", buffering=0) as file:
                mapped = _kept[owner] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            for oldest in list(_kept)[:-MOST_KEPT]:
                del _kept[oldest]
        return mapped


def release_mappings() -> None:
    """Let go of every file that is not being read. Windows cannot replace one that is mapped."""
    with _lock:
        _kept.clear()
