"""A batch that goes on while the camera scans: each capture is done once it is whole."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.batch.run import Batch
from napari_hsi.core.cube import inputs_of, stem_of
from napari_hsi.core.errors import CancelledError, DataError, FileError
from napari_hsi.core.files import plain_path
from napari_hsi.core.kinds import kind_of
from napari_hsi.io.arrivals import QUIET_SECONDS, Arrivals
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.folders import is_folder
from napari_hsi.io.name_fields import check_pattern
from napari_hsi.io.tables.lab_sheets import as_frame
from napari_hsi.io.versions import scan_key

POLL_SECONDS = 0.2
RETRY_SECONDS = 5
"""What a capture waits for may lie outside the watched folders, where no change is seen."""
SUMMARY_SHARE = 0.3
"""The most of the time that goes into writing the tables and the report again."""

_NO_WHITE = "It has no white reference yet."


def watch_folders(batch: Batch, inputs: Any, *, afresh: bool = False) -> BatchResult:
    """Do what is in the folders and what arrives, until Ctrl+C or ``progress`` cancels."""
    options, folders = batch.options, _folders(inputs)
    if isinstance(options.regions, list | tuple):
        raise DataError("Watching takes one file of regions, or a path with {name}, not a list.")
    # Later, a cube that these do not fit is only noted. What can never work is refused now.
    if options.pattern is not None:
        check_pattern(options.pattern)
    if options.sheet is not None:
        as_frame(options.sheet)
    watch = _Watch(batch, Arrivals(folders))
    present = [plain_path(path) for path in find_cubes(folders) if path not in folders]
    with batch.held(present if afresh else None), watch.arrivals.listening():
        quiet = time.monotonic() + QUIET_SECONDS
        present = watch.resume(present)
        with suppress(CancelledError, KeyboardInterrupt):
            watch.pause(max(quiet - time.monotonic(), 0))
            while True:
                began = time.monotonic()
                watch.take([*present, *watch.arrivals.poll()])
                watch.keep_up()
                present = []
                watch.pause(max(began + POLL_SECONDS - time.monotonic(), POLL_SECONDS / 4))
        return batch.summarise(watch.notes())


class _Watch:
    def __init__(self, batch: Batch, arrivals: Arrivals) -> None:
        self.batch, self.arrivals = batch, arrivals
        self._waiting: dict[Path, str] = {}
        self._versions: dict[Any, Path] = {}
        self._has_calibrated, self._is_behind = False, True
        self._retry_at = self._write_at = 0.0

    def resume(self, present: list[Path]) -> list[Path]:
        """Take up the work of earlier runs, and return the cubes that are left to do."""
        todo = self.batch.resume(present)
        done = sorted(set(present) - set(todo))
        self._versions = {scan_key(source): source for source in done}
        return [*done[-1:], *todo]  # opening one tells whether this camera saves references

    def pause(self, seconds: float) -> None:
        done = len(self.batch.entries)
        self.batch.options.progress(done, done + len(self._waiting), "Watching")
        time.sleep(seconds)

    def take(self, sources: list[Path]) -> None:
        """Do those of these cubes that are whole, and say what the others wait for."""
        if time.monotonic() >= self._retry_at:
            sources, self._retry_at = [*sources, *self._waiting], time.monotonic() + RETRY_SECONDS
        for folder, cause in self.arrivals.unreachable.items():
            self._wait(folder, cause)
        for folder in (
            self._waiting.keys() & self.arrivals.folders
        ) - self.arrivals.unreachable.keys():
            del self._waiting[folder]  # it is back, and what failed for lack of it may now work
            cubes = (entry.cube for entry in self.batch.entries.values())
            sources = [*sources, *(cube.source for cube in cubes if cube.error)]
        whole = [source for source in dict.fromkeys(sources) if self._is_whole(source)]
        if whole:
            self._is_behind = True
            self.batch.add(whole, self.batch.options.plan(whole, lenient=True))

    def keep_up(self) -> None:
        """Write the summaries again, if there is news and the time for it."""
        began, summaries = time.monotonic(), self.batch.summaries
        if began < self._write_at or self.arrivals.unreachable:
            return
        if self._is_behind or summaries.is_behind:
            try:
                self.batch.summarise(self.notes(), is_live=True)
                wait = min((time.monotonic() - began) * (1 / SUMMARY_SHARE - 1), RETRY_SECONDS)
                self._is_behind, self._write_at = False, time.monotonic() + wait
            except (FileError, OSError) as error:  # a table is open in Excel, or the share is gone
                self._tell(self.batch.work.out, str(error), "the tables")
                self._write_at = time.monotonic() + RETRY_SECONDS

    def notes(self) -> list[str]:
        return [f"Waiting for {stem_of(path)}: {cause}" for path, cause in self._waiting.items()]

    def _is_whole(self, source: Path) -> bool:
        if not self.arrivals.unreachable.keys().isdisjoint([source, *source.parents]):
            return False
        if self.arrivals.is_changing([source]):
            return False
        waited = self._waiting.pop(source, None)
        self._is_behind |= waited is not None and not source.exists()
        # A camera's program may save a scan again, as reflectance.
        other = self._versions.get(scan_key(source), source)
        if (
            not source.exists()
            or source in self.arrivals.folders
            or (other != source and other.exists())
        ):
            return False
        try:
            cube = self.batch.work.opener(source)
            if self.arrivals.is_changing(inputs_of(cube)):
                return False
            self._has_calibrated |= "references" in cube.attrs
            is_raw = "references" not in cube.attrs and kind_of(cube) == "counts"
            cause = _NO_WHITE if is_raw and self._needs_references() else None
        except Exception as error:  # half a file can upset any reader
            if self.arrivals.is_changing_for(source):
                return False
            cause = str(error)
        if cause is None:
            self._versions[scan_key(source)] = source
        else:
            self._waiting |= {source: waited} if waited else {}
            self._wait(source, cause)
        return cause is None

    def _needs_references(self) -> bool:
        return self._has_calibrated or self.batch.work.needs_reflectance

    def _wait(self, source: Path, cause: str) -> None:
        if self._waiting.get(source) != cause:
            self._waiting[source], self._is_behind = cause, True
            self._tell(source, cause, stem_of(source))

    def _tell(self, source: Path, cause: str, name: str) -> None:
        self.batch.options.on_result(CubeResult(name, source, error=cause, is_waiting=True))


def _folders(inputs: Any) -> list[Path]:
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    given = list(given) if isinstance(given, list | tuple) else [None]
    for one in given:
        if not isinstance(one, str | os.PathLike) or not is_folder(plain_path(one)):
            named = f", and {one} is none" if isinstance(one, str | os.PathLike) else ""
            raise DataError(
                f"Only folders can be watched{named}. Give the one that the camera saves to."
            )
    return [plain_path(one) for one in given]
