"""Telling whether a file has changed, and whether two files are the same."""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from stat import S_ISDIR

from napari_hsi.core.errors import FileError
from napari_hsi.core.pacing import Pacer
from napari_hsi.core.typing import PathLike

WHOLE_BYTES = 2**25
_SAMPLES, _SAMPLE_BYTES = 8, 2**13
_FEW_FILES = 32

_walks = Pacer()


def fingerprint(path: PathLike) -> str:
    """Return text that changes whenever a file does, or anything in a folder such as a store."""
    try:
        if not S_ISDIR((status := Path(path).stat()).st_mode):
            return fingerprint_of(status)
        began, files = time.perf_counter(), sorted(_files_in(os.fspath(path)))
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    found = hashlib.sha256(ascii(files).encode()).hexdigest()[:20]
    if len(files) > _FEW_FILES:
        _walks.done(found, began)
    return found


def fingerprint_of(status: os.stat_result) -> str:
    """Return the fingerprint of the file that has this status."""
    return f"{status.st_size}-{status.st_mtime_ns}"


def refuse_changed(path: Path, opened: str) -> None:
    """Raise if a file no longer has the fingerprint that it was opened with."""
    # A store may have thousands of files, too many to look at before every read.
    if _walks.is_due(opened) and fingerprint(path) != opened:
        raise changed_error(path)


def changed_error(path: Path) -> FileError:
    """Return the error for a file that changed under a cube."""
    return FileError(f"{path} has changed since it was opened. Open it again.")


def content_digest(path: Path, whole_up_to: int = WHOLE_BYTES) -> str:
    """Return a checksum that a copy shares. Of a larger file, it takes the size and samples."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= max(whole_up_to, _SAMPLES * _SAMPLE_BYTES):
            return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256(str(size).encode())
        for number in range(_SAMPLES):
            file.seek((size - _SAMPLE_BYTES) * number // (_SAMPLES - 1))
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def own_files(source: Path, inputs: Iterable[PathLike]) -> list[Path]:
    """Return those of a scan's inputs that are the scan itself, such as its header and data."""
    start = re.escape(os.fspath(source.with_suffix("")))
    own = re.compile(rf"{start}($|[./\\])", re.IGNORECASE)
    return [Path(file) for file in inputs if own.match(os.fspath(file))]


def identity(files: Iterable[Path]) -> str:
    """Return text by which these files are known wherever they are moved. It reads little."""
    try:
        parts = [fingerprint(file) if file.is_dir() else content_digest(file, 0) for file in files]
    except OSError as error:
        raise FileError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:24]


def _files_in(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files_in(entry.path, f"{prefix}{entry.name}/")
            elif entry.name != ".DS_Store":  # the Finder's, which comes of merely looking
                yield prefix + entry.name, fingerprint_of(entry.stat())
