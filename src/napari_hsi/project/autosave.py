"""Saving a project as the user works, in a folder of our own until they choose one."""

import os
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import platformdirs

from napari_hsi.core.errors import FileError, HsiError
from napari_hsi.core.files import locked
from napari_hsi.predict.model import Model
from napari_hsi.project.folder import PROJECT_FILE, opened_from, save_project, stored_text
from napari_hsi.project.project import Project


def data_home() -> Path:
    """Return the user's folder for autosaved projects and samples: NAPARI_HSI_HOME, if set."""
    given = os.environ.get("NAPARI_HSI_HOME")
    return Path(given).absolute() if given else platformdirs.user_data_path("napari-hsi", False)


def autosaved() -> list[Path]:
    """Return the projects that were saved automatically, the latest first."""
    files = (data_home() / "projects").glob(f"*/{PROJECT_FILE}")
    return [file.parent for file in sorted(files, key=lambda f: f.stat().st_mtime, reverse=True)]


def new_autosave_folder() -> Path:
    """Return a folder that does not exist yet, named by the time."""
    return data_home() / "projects" / f"{time.strftime('%Y-%m-%d %H.%M')} {uuid.uuid4().hex[:4]}"


def check_free(folder: Path) -> None:
    """Refuse a folder that holds anything, so that none of its files is replaced."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileError(f"{folder} is not empty. Name a new folder.")


class ChangedElsewhereError(FileError):
    """Another window has saved to a project's folder since this one read it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(f"{folder} has been changed in another window.")
        self.folder = folder


class Autosaver:
    """Writes the latest state in a thread of its own, which Python waits for on exit.

    It never saves over what another window has saved.
    """

    def __init__(self, report: Callable[[HsiError | None], None]) -> None:
        self._report = report
        self._writer = ThreadPoolExecutor(1, "napari-hsi-save")
        self._last: tuple[Path, Future[None]] | None = None
        self._written: tuple[Path, Model | None] | None = None
        self._seen: dict[Path, str | None] = {}
        """Each folder's project file, as this window last read or wrote it."""

    def take_up(self, project: Project, folder: Path) -> None:
        """Go on from a project that was just opened from this folder."""
        self._last, self._written = None, (folder, project.model)
        self._seen[folder] = opened_from.get(project)

    def save(self, project: Project, folder: Path) -> None:
        """Save soon, in place of any save to that folder that has not begun."""
        if self._last is not None and self._last[0] == folder:
            self._last[1].cancel()
        self._last = folder, self._writer.submit(self._write, project, folder)

    def wait(self) -> None:
        """Return once all is on disk; raise if the last save failed."""
        self._writer.submit(bool).result()
        if self._last is not None:
            self._last[1].result()

    def _write(self, project: Project, folder: Path) -> None:
        try:
            with locked(folder / "project"):
                if stored_text(folder) not in (None, self._seen.get(folder)):
                    raise ChangedElsewhereError(folder)
                with_model = self._written != (folder, project.model)
                try:
                    save_project(project, folder, with_model=with_model)
                finally:
                    self._seen[folder] = stored_text(folder)
        except HsiError as error:
            self._report(error)
            raise
        self._written = folder, project.model
        self._report(None)
