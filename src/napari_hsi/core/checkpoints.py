"""Notes of finished work, valid only while its settings and its files are unchanged."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import fingerprint, writing


@dataclass(frozen=True)
class Checkpoints:
    """A folder with one JSON note for each name."""

    folder: Path

    def path(self, name: str, suffix: str = ".json") -> Path:
        """Return the file of a name's note, or of something that goes with it."""
        digest = hashlib.sha256(name.casefold().encode(errors="replace")).hexdigest()
        return self.folder / f"{digest[:20]}{suffix}"

    def write(self, name: str, settings: str, files: dict[str, str], content: Any) -> None:
        """Note that the work is done.

        ``files`` has the fingerprint of all it read and wrote. Relative paths start here.
        """
        note = {"name": name, "settings": settings, "files": files, "content": content}
        # A lost note only costs the work again, so it is spared a lock and the wait for the disk.
        path, draft = self.path(name), self.path(name, ".new")
        with writing(path), suppress(FileNotFoundError):
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps(note), "utf-8")
            draft.replace(path)

    def read(
        self, name: str, settings: str, is_copy: Callable[[Path], bool] = lambda path: False
    ) -> Any:
        """Return the content of the note, or None if the work has to be done again.

        ``is_copy`` may vouch for a file that has kept its size but not its time.
        """
        note = _note(self.path(name))
        if note.get("settings") != settings:
            return None

        def is_unchanged(path: Path, old: str) -> bool:
            new = fingerprint(path)
            return new == old or (new.split("-")[0] == old.split("-")[0] and is_copy(path))

        try:
            unchanged = all(is_unchanged(self.folder / f, old) for f, old in note["files"].items())
        except FileError:
            return None
        return note["content"] if unchanged else None

    def content(self, name: str) -> Any:
        """Return the content of a note, valid or not; None if there is none."""
        return _note(self.path(name)).get("content")

    def forget(self, names: Iterable[str]) -> None:
        """Remove some notes, and what goes with them."""
        if stems := {self.path(name).stem for name in names}:
            for path in list(self.folder.iterdir()):
                if path.name.partition(".")[0] in stems:
                    path.unlink(missing_ok=True)

    def settings(self, name: str) -> str:
        """Return the settings of the noted work."""
        return str(_note(self.path(name)).get("settings", ""))

    def wrote(self, name: str, path: Path) -> bool:
        """Say whether a file is still as the noted work left it."""
        files = _note(self.path(name)).get("files", {}).items()
        noted = [old for file, old in files if Path(file).name == path.name]
        return path.is_file() and fingerprint(path) in noted

    def all(self) -> Iterator[tuple[str, Any]]:
        """Yield the name and the content of every note, valid or not."""
        notes = map(_note, self.folder.glob("[!.]*.json"))
        return ((note["name"], note["content"]) for note in notes if note)


def _note(path: Path) -> dict[str, Any]:
    try:
        note = json.loads(path.read_text("utf-8"))
        return note if note.keys() == {"name", "settings", "files", "content"} else {}
    except (OSError, ValueError, AttributeError):
        return {}
