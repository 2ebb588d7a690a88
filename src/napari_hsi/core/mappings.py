"""Memory maps, where no other program can pull the file from under them.

A process that touches the map of a file that has been cut short is killed. Linux can make a
writer wait for the moment that a read takes, by a lease. It grants one to the owner of a local
file that nobody is writing. Other files and systems get no map.

Mapping a file anew for each read would fault its pages in again, but a thousand open cubes must
not hold a thousand handles. So a few maps are kept, and each also ends with its owner.
"""

import mmap
import os
import signal
import sys
import threading
from io import FileIO
from weakref import WeakKeyDictionary

MOST_KEPT = 16

_kept: WeakKeyDictionary[object, tuple[os.stat_result, mmap.mmap]] = WeakKeyDictionary()
_lock = threading.Lock()


def guarded_mapping(owner: object, file: FileIO) -> mmap.mmap | None:
    """Return a read-only map of the owner's file that is safe until ``file`` is closed, or None."""
    if not _lease(file):
        return None
    status = os.fstat(file.fileno())
    with _lock:
        before, mapped = _kept.get(owner, (status, None))
        if mapped is None or not os.path.samestat(before, status) or len(mapped) != status.st_size:
            try:
                # The map keeps its handle, and would keep the lease if that were ``file``.
                with FileIO(f"/proc/self/fd/{file.fileno()}") as again:
                    mapped = mmap.mmap(again.fileno(), 0, access=mmap.ACCESS_READ)
            except (OSError, ValueError):
                return None
            _kept[owner] = status, mapped
            for oldest in list(_kept)[:-MOST_KEPT]:
                del _kept[oldest]
        return mapped


def _lease(file: FileIO) -> bool:
    """Try to keep writers out until the file is closed."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        # A waiting writer is announced by a signal. The usual one kills; this one is ignored.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError:
        return False
    return True
