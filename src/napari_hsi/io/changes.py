"""The files that change below some folders, at a cost that hardly grows with their number.

Network shares often tell of no changes, so we look. Each look takes in the places that changed
last, those that the system did tell of, and a few of all the others in turn.
"""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISDIR

from watchdog import events
from watchdog.observers import Observer

from napari_hsi.core.errors import FileError
from napari_hsi.io.folders import is_hidden

SWEEP_SECONDS = 0.01
"""What a look spends on old folders, and again on old files."""
_RECENT = 64
_LISTING_SHARE = 0.25
_SECOND = 10**9


@dataclass(slots=True)
class _Folder:
    stamps: dict[str, int | None] = field(default_factory=dict)
    """For each file, a hash of its size and time of change. None for other names."""
    due: float = 0
    """When it may be listed again."""


class Changes(events.FileSystemEventHandler):
    """Remembers how each file was last seen."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = folders
        self.unreachable: dict[Path, str] = {}
        """The cause, for each folder that could not be read at the last look."""
        self.tick = math.inf
        """The step in seconds of the files' times of change: 2 on a card, and 1 on some shares."""
        self._seen = {str(folder): _Folder() for folder in folders}
        self._recent: dict[str, None] = {}
        self._told: set[str] = set()
        self._found: set[str] = set()
        self._sweeps = self._each_folder(), self._each_file()
        try:
            for folder in folders:
                self._list(str(folder))
        except OSError as error:
            raise FileError(f"Cannot watch {error.filename}: {error.strerror}.") from error

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Have the system tell of changes meanwhile, if it can."""
        observer, kinds = Observer(), [events.FileModifiedEvent, events.DirModifiedEvent]
        try:
            with suppress(OSError):
                for folder in self.folders:
                    observer.schedule(self, str(folder), recursive=True, event_filter=kinds)
                observer.start()
            yield
        finally:
            observer.stop()

    def on_modified(self, event: events.FileSystemEvent) -> None:
        self._told.add(os.fsdecode(event.src_path))

    def look(self, also: Iterable[str] = ()) -> set[str]:
        """Return the files that are new or have changed. Those in ``also`` are surely looked at."""
        self._found = set()
        for root in self.folders:
            try:
                self._list(str(root))
                self.unreachable.pop(root, None)
            except OSError as error:
                self.unreachable[root] = f"The folder cannot be read: {error.strerror}."
        told = [self._told.pop() for _ in range(len(self._told))]
        for path in {*also, *self._recent, *told}:
            self._visit(path)
        for sweep in self._sweeps:
            end = time.monotonic() + SWEEP_SECONDS
            while time.monotonic() < end and (turn := next(sweep)) is not None:
                self._visit(turn)
        return self._found

    def _each_folder(self) -> Iterator[str | None]:
        while True:
            yield from list(self._seen)
            yield None

    def _each_file(self) -> Iterator[str | None]:
        while True:
            for path, folder in list(self._seen.items()):
                names = [name for name, stamp in folder.stamps.items() if stamp is not None]
                yield from (os.path.join(path, name) for name in names)  # noqa: PTH118
            yield None

    def _visit(self, path: str) -> None:
        with suppress(OSError):  # the listing of its folder will show that it has gone
            if path in self._seen:
                self._list(path)
            else:
                self._stat(*os.path.split(path))

    def _list(self, path: str) -> None:
        folder = self._seen[path]
        if (began := time.monotonic()) < folder.due:
            return
        names = set(os.listdir(path))  # noqa: PTH208 (quicker)
        folder.due = began + (time.monotonic() - began) / _LISTING_SHARE
        for name in folder.stamps.keys() - names:
            self._forget(path, name)
        for name in sorted(names - folder.stamps.keys()):
            with suppress(OSError):
                self._stat(path, name)

    def _stat(self, parent: str, name: str) -> None:
        if (folder := self._seen.get(parent)) is None:
            return
        if is_hidden(name):
            folder.stamps[name] = None
            return
        path = os.path.join(parent, name)  # noqa: PTH118
        status = os.stat(path)  # noqa: PTH116
        if S_ISDIR(status.st_mode):
            folder.stamps[name] = None
            if not _leads_back(Path(path)):
                self._seen.setdefault(path, _Folder())
                self._note(path)
                self._list(path)
        elif (stamp := hash((status.st_size, status.st_mtime_ns))) != folder.stamps.get(name):
            folder.stamps[name] = stamp
            steps = (step for step in (2, 1) if not status.st_mtime_ns % (step * _SECOND))
            self.tick = min(self.tick, next(steps, 0))
            self._found.add(path)
            self._note(path)

    def _note(self, path: str) -> None:
        """Put a path, and the folders that it is in, last among the recent ones."""
        while True:
            self._recent.pop(path, None)
            self._recent[path] = None
            parent, name = os.path.split(path)
            if not name or (path := parent) not in self._seen:
                break
        while len(self._recent) > _RECENT:
            del self._recent[next(iter(self._recent))]

    def _forget(self, parent: str, name: str) -> None:
        del self._seen[parent].stamps[name]
        if (path := os.path.join(parent, name)) in self._seen:  # noqa: PTH118
            for inner in list(self._seen[path].stamps):
                self._forget(path, inner)
            if Path(path) not in self.folders:
                del self._seen[path]


def _leads_back(path: Path) -> bool:
    return path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())
