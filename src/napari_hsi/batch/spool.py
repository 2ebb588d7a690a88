"""Keeping what a batch has found in a temporary file, so that its memory does not grow."""

import json
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_hsi.core.files import writing


class Spool:
    """A file without a name. It goes when nothing refers to it, or when the process dies."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._keys: dict[tuple[str, ...], dict[str, None]] = {}
        self.parsed: tuple[int, Any] = -1, None
        """The last mapping that was read, by its place."""

    def text(self, text: str) -> "Text":
        """Put text away."""
        data = text.encode(errors="surrogatepass")
        with self._lock, writing(Path(tempfile.gettempdir())):
            start, written = self._file.seek(0, 2), 0
            while written < len(data):
                written += self._file.write(data[written:])
        return Text(self, start, len(data))

    def mapping(self, content: Mapping[str, Any]) -> Mapping[str, Any]:
        """Put away what JSON can hold. The result reads it back whenever a value is asked for."""
        if not content:
            return {}
        keys = self._keys.setdefault(tuple(content), dict.fromkeys(content))
        return _Spooled(self.text(json.dumps(content)), keys)

    def files(self, content: Mapping[str, str]) -> Mapping[str, str]:
        """As ``mapping``, for keys that no other mapping shares."""
        return _Spooled(self.text(json.dumps(content)), None)

    def read(self, start: int, size: int) -> str:
        """Return the text at a place."""
        with self._lock:
            self._file.seek(start)
            return self._file.read(size).decode(errors="surrogatepass")


@dataclass(frozen=True, slots=True)
class Text:
    """The place of some text in a spool."""

    spool: Spool
    start: int
    size: int

    def __str__(self) -> str:
        return self.spool.read(self.start, self.size)


class _Spooled(Mapping[str, Any]):
    __slots__ = "_keys", "_text"

    def __init__(self, text: Text, keys: dict[str, None] | None) -> None:
        self._text, self._keys = text, keys

    def __getitem__(self, key: str) -> Any:
        if self._keys is not None and key not in self._keys:
            raise KeyError(key)
        return self._content()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys or self._content())

    def __len__(self) -> int:
        return len(self._keys or self._content())

    def __repr__(self) -> str:
        return repr(self._content())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._content(),)

    def _content(self) -> dict[str, Any]:
        spool = self._text.spool
        if (parsed := spool.parsed)[0] != self._text.start:
            spool.parsed = parsed = self._text.start, json.loads(str(self._text))
        return parsed[1]
