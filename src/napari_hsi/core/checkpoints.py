"""Notes of finished work, valid only while its settings and its files are unchanged."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_hsi.core.errors import FileError
from napari_hsi.core.files import atomic_path, fingerprint


@dataclass(frozen=True)
class Checkpoints:
    """A folder with one JSON note for each name."""

    folder: Path

    def path(self, name: str, suffix: str = ".json") -> Path:
        """Return the file of a name's note, or of something that goes with it."""
        digest = hashlib.sha256(name.casefold().encode(errors="replace")).hexdigest()
        return self.folder / f"{digest[:20]}{suffix}"

    def write(self, name: str, settings: str, files: dict[str, str], content: Any) -> None:
        """Note that the work is done. ``files`` has the fingerprint of all it read and wrote."""
        note = {"name": name, "settings": settings, "files": files, "content": content}
        with atomic_path(self.path(name), durable=False) as draft:
            draft.write_text(json.dumps(note), "utf-8")

    def read(self, name: str, settings: str) -> Any:
        """Return the content of the note, or None if the work has to be done again."""
        note = _note(self.path(name))
        if note.get("settings") != settings:
            return None
        try:
            unchanged = all(fingerprint(file) == old for file, old in note["files"].items())
        except FileError:
            return None
        return note["content"] if unchanged else None

    def wrote(self, name: str, path: Path) -> bool:
        """Say whether a file is still as the noted work left it."""
        return path.is_file() and _note(self.path(name)).get("files", {}).get(
            str(path)
        ) == fingerprint(path)

    def all(self) -> Iterable[tuple[str, Any]]:
        """Yield the name and content of every note, valid or not."""
        notes = map(_note, self.folder.glob("[!.]*.json"))
        return ((note["name"], note["content"]) for note in notes if note)


def _note(path: Path) -> dict[str, Any]:
    try:
        note = json.loads(path.read_text("utf-8"))
        return note if note.keys() == {"name", "settings", "files", "content"} else {}
    except (OSError, ValueError, AttributeError):
        return {}
