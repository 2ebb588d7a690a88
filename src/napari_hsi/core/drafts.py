"""The hidden files of a write in progress: its lock, its drafts, and the swap of several files.

All are named ``.<key>.partial...`` after the output. The system frees a lock when its holder dies,
so whoever gets the lock may clear up what is there.
"""

import errno
import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_hsi.core.pacing import Pacer

_LEFT_OVER = re.compile(r"\.[0-9a-f]{12}\.partial")
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_WAIT_SECONDS = 0.2

_listings = Pacer()


def draft_stem(target: Path) -> Path:
    """Return the path with which the hidden files of an output begin."""
    key = hashlib.sha256(ascii(target.name.casefold()).encode()).hexdigest()[:12]
    return target.with_name(f".{key}.partial")


@contextmanager
def holding(stem: Path, waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Hold an output's lock. ``waiting`` is called again and again while another has it."""
    while True:
        with _lock(stem, _WAIT_SECONDS) as state:
            if state != "busy":
                _settle(_swap_folder(stem))
                yield
                return
        waiting()


def remove_drafts(folders: Iterable[Path], held: Path | None = None) -> None:
    """Clear up after runs that were killed in these folders, leaving live runs alone.

    ``held`` is the stem of the lock that the caller has.
    """
    # In a folder of thousands of files, a listing takes too long to make before every write.
    for folder in filter(_listings.is_due, folders):
        try:
            began, names = time.perf_counter(), os.listdir(folder)  # noqa: PTH208 (quicker)
        except OSError:
            continue
        left = [name for name in names if name[0] == "." and _LEFT_OVER.match(name)]
        _listings.done(folder, began)
        for stem in {name[: len(".0123456789ab.partial")] for name in left} - {held and held.name}:
            with suppress(OSError), _lock(folder / stem, 0) as state:
                if state == "held":
                    _settle(_swap_folder(folder / stem))
                    for name in left:
                        if name.startswith(stem) and not name.endswith(("-lock", "-swap")):
                            remove(folder / name)


def remove(path: Path) -> None:
    """Remove a hidden file or folder of ours, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def move_into_place(stem: Path, drafts: dict[Path, Path]) -> None:
    """Give each target its draft, so that a kill at any moment leaves all old or all new.

    A folder cannot replace another in one step, nor can two files. So both versions go into a
    swap folder, from which ``_settle`` puts one back: now, or in the next run.
    """
    if len(drafts) == 1:
        ((target, draft),) = drafts.items()
        if not (draft.is_dir() and target.is_dir()):
            draft.replace(target)
            return
    swap = _swap_folder(stem)
    try:
        for side in ("old", "staged"):
            (swap / side).mkdir(parents=True)
        for target, draft in drafts.items():
            draft.replace(swap / "staged" / target.name)
        old = [target for target in drafts if target.exists()]
        if len(old) == len(drafts) and _can_link(old, swap):
            # Through the link "now", all the names change to the new files in one step.
            for target in old:
                _link(target, f"{swap.name}/now/{target.name}", swap)
        else:
            for target in sorted(old, key=_is_header, reverse=True):
                (swap / "old" / target.name).unlink(missing_ok=True)
                target.replace(swap / "old" / target.name)
        (swap / "staged").replace(swap / "new")
    finally:
        _settle(swap)


def _settle(swap: Path) -> None:
    """Finish a swap whose new files were all written, or else undo it. Later files are kept."""
    if not swap.is_dir():
        return
    side = swap / ("new" if (swap / "new").exists() else "old")
    if side.name == "new" and (swap / "now").is_symlink():
        _link(swap / "now", "new", swap)
    # A header comes last, so that it never describes other data than its own.
    for file in sorted(side.iterdir() if side.exists() else (), key=_is_header):
        target = swap.parent / file.name
        is_our_link = target.is_symlink() and swap.name in target.readlink().parts
        if is_our_link or not os.path.lexists(target):
            file.replace(target)
    # Or a kill during the removal could leave half of "old" with no "new" beside it.
    remove(swap / "old")
    remove(swap)


def _can_link(targets: list[Path], swap: Path) -> bool:
    """Give the old files a second name under the link "now", where the disk has links."""
    if os.name != "posix" or not all(t.is_file() and not t.is_symlink() for t in targets):
        return False
    try:
        (swap / "now").symlink_to("old")
        for target in targets:
            (swap / "old" / target.name).hardlink_to(target)
    except OSError:
        return False
    return True


def _link(path: Path, to: str, swap: Path) -> None:
    link = swap / "link"
    link.unlink(missing_ok=True)
    link.symlink_to(to)
    link.replace(path)


def _is_header(path: Path) -> bool:
    return path.suffix.lower() == ".hdr"


def _swap_folder(stem: Path) -> Path:
    return stem.with_name(f"{stem.name}-swap")


@contextmanager
def _lock(stem: Path, seconds: float) -> Iterator[str]:
    """Yield "held", "busy", or "unsupported" on a disk that has no locks."""
    from filelock import FileLock, Timeout

    path = stem.with_name(f"{stem.name}-lock")
    # In a shared folder, a colleague must be able to take over the lock of a killed run.
    lock, state = FileLock(path, mode=0o666), "held"
    try:
        lock.acquire(seconds, poll_interval=0.01)
    except Timeout:
        state = "busy"
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        state = "unsupported"
    try:
        yield state
    finally:
        if state != "busy":
            remove(path)  # while it is held: filelock tries again if it gets a removed file
            lock.release()
