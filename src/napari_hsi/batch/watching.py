"""A batch that goes on while the camera scans: each capture is done once it is whole."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.batch.run import Batch
from napari_hsi.core.cube import inputs_of, stem_of
from napari_hsi.core.errors import CancelledError, DataError, FileError
from napari_hsi.core.files import fingerprint, plain_path
from napari_hsi.core.kinds import kind_of
from napari_hsi.io.arrivals import QUIET_SECONDS, Arrivals, ends_in_zeros
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.folders import forget_listings, is_folder
from napari_hsi.io.name_fields import check_pattern
from napari_hsi.io.references import is_reference
from napari_hsi.io.tables.lab_sheets import as_frame
from napari_hsi.io.versions import scan_key

POLL_SECONDS = 0.2
RETRY_SECONDS = 5
"""What a capture waits for may lie outside the watched folders, where no change is seen."""
SUMMARY_SHARE = 0.3
"""The most of the time that goes into writing the tables and the report again."""

FILLING_SECONDS = 10
"""Raw counts that end in zeros are taken as they are once they have rested for this long."""

_NUMBERS = re.compile(r"[\d,]+")
_NO_WHITE = "It has no white reference yet."
_FILLING = "Its counts end in zeros, like a file that is still being filled."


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
        forget_listings()
        watch.stop_waiting()
        return batch.summarise(watch.notes())


class _Watch:
    def __init__(self, batch: Batch, arrivals: Arrivals) -> None:
        self.batch, self.arrivals = batch, arrivals
        self._waiting: dict[Path, str] = {}
        """The cause, for each scan or folder that waits."""
        self._versions: dict[Any, Path] = {}
        self._blank: dict[Path, tuple[list[str], float]] = {}
        self._has_calibrated = self._was_cut_off = False
        self._is_behind, self._why_unwritten = True, ""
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
        unreachable = self.arrivals.unreachable
        for folder in self.arrivals.folders:
            if folder in unreachable:
                self._wait(folder, unreachable[folder])
            else:
                self._end_wait(folder)
        if time.monotonic() >= self._retry_at:
            sources, self._retry_at = [*sources, *self._waiting], time.monotonic() + RETRY_SECONDS
        is_cut_off = bool(unreachable or self._why_unwritten)
        if self._was_cut_off and not is_cut_off:  # what failed for lack of the share may now work
            cubes = (entry.cube for entry in self.batch.entries.values())
            sources = [*sources, *(cube.source for cube in cubes if cube.error)]
        self._was_cut_off = is_cut_off
        if not (whole := [source for source in dict.fromkeys(sources) if self._is_whole(source)]):
            return
        self._is_behind = True
        try:
            self.batch.add(whole, self.batch.options.plan(whole, lenient=True))
        except (FileError, OSError) as error:  # the results' share is gone, or their disk is full
            for source in whole:
                self._wait(source, str(error))
        else:
            for source in whole:
                self._end_wait(source)

    def keep_up(self) -> None:
        """Write the summaries again, if there is news and the time for it."""
        began, has_news = time.monotonic(), self._is_behind or self.batch.summaries.is_behind
        if not has_news or began < self._write_at or self.arrivals.unreachable:
            return
        try:
            self.batch.summarise(self.notes(), is_live=True)
            wait = min((time.monotonic() - began) * (1 / SUMMARY_SHARE - 1), RETRY_SECONDS)
            self._is_behind, self._why_unwritten = False, ""
        except (FileError, OSError) as error:  # a table is open in Excel, or the share is gone
            if str(error) != self._why_unwritten:
                self._tell(self.batch.work.out, str(error), "the tables")
            self._is_behind, self._why_unwritten, wait = True, str(error), RETRY_SECONDS
        self._write_at = time.monotonic() + wait

    def stop_waiting(self) -> None:
        """Give each scan that is not whole a row that says why, as an ordinary batch does."""
        scans = [path for path in self._waiting if path not in self.arrivals.folders]
        self.batch.give_up({scan: self._waiting[scan] for scan in scans})

    def notes(self) -> list[str]:
        return [f"Waiting for {stem_of(path)}: {cause}" for path, cause in self._waiting.items()]

    def _is_whole(self, source: Path) -> bool:
        if not self.arrivals.unreachable.keys().isdisjoint([source, *source.parents]):
            return False
        if self.arrivals.is_changing([source]) or source in self.arrivals.folders:
            return False
        try:
            # A camera's program may save a scan again, as reflectance.
            other = self._versions.get(scan_key(source), source)
            if not source.exists() or (other != source and other.exists()):
                self._end_wait(source)
                return False
            cube = self.batch.work.opener(source)
            if self.arrivals.is_changing(inputs_of(cube)):
                return False
            cause = self._lack(source, cube)
        except Exception as error:  # half a file can upset any reader
            if self.arrivals.is_changing_for(source):
                return False
            cause = str(error)
        if cause is None:
            self._versions[scan_key(source)] = source
        else:
            self._wait(source, cause)
        return cause is None

    def _lack(self, source: Path, cube: xr.DataArray) -> str | None:
        """Return what a cube that opens still waits for, if anything."""
        if "references" in cube.attrs:
            self._has_calibrated = True
        elif kind_of(cube) != "counts":
            return None
        elif self._has_calibrated or self.batch.work.needs_reflectance:
            return _NO_WHITE
        # Windows and some cameras give a file its full size first, and then write into it.
        # A dark reference may well be all zeros, so only the scan's own files count.
        files = [file for file in map(Path, inputs_of(cube)) if not is_reference(file)]
        blank = [fingerprint(file) for file in files if ends_in_zeros(file)]
        before, since = self._blank.pop(source, ([], 0.0))
        since = since if blank == before else time.monotonic()
        if blank and time.monotonic() - since < FILLING_SECONDS:
            self._blank[source] = blank, since
            return _FILLING
        return None

    def _wait(self, source: Path, cause: str) -> None:
        before, self._waiting[source] = self._waiting.get(source, ""), cause
        # A file that grows is told of once, and not with each new size.
        if _NUMBERS.sub("", before) != _NUMBERS.sub("", cause):
            self._is_behind = True
            self._tell(source, cause, stem_of(source))

    def _end_wait(self, source: Path) -> None:
        self._is_behind |= self._waiting.pop(source, None) is not None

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
