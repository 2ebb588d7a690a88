"""Writing files so that nothing is lost."""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_hsi.core.errors import FileError
from napari_hsi.core.mappings import release_mappings
from napari_hsi.core.typing import PathLike

_DRAFT_SECONDS = 600


@contextmanager
def atomic_path(
    path: PathLike, *, inputs: Iterable[PathLike] = (), durable: bool = True
) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder to; it takes the final name on success.

    The target may not be one of ``inputs``, lie in one, or hold one. A file that is not ``durable``
    is not waited for, and may be empty after a power cut.
    """
    target = Path(path).expanduser()
    refuse_overwriting(target, inputs)
    if target.exists():
        release_mappings()
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}.partial{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if durable and draft.is_file():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        _move_into_place(draft, target)
    except OSError as error:
        held = isinstance(error, PermissionError) and os.path.isfile(target)  # noqa: PTH113
        remedy = " Close it in other programs, such as Excel." * held
        raise FileError(f"Cannot write {target}: {error.strerror or error}.{remedy}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


def write_text(path: PathLike, text: str, *, inputs: Iterable[PathLike] = ()) -> Path:
    """Write UTF-8 text atomically."""
    with atomic_path(path, inputs=inputs) as draft:
        draft.write_text(text, encoding="utf-8")
    return Path(path).expanduser()


def refuse_overwriting(target: Path, inputs: Iterable[PathLike]) -> None:
    """Raise if writing ``target`` would alter one of ``inputs``."""
    resolved = target.resolve()
    for given in map(Path, inputs):
        if given.exists() and (
            (target.exists() and given.samefile(target))
            or resolved in given.resolve().parents
            or (given.suffix == ".zarr" and given.resolve() in resolved.parents)
        ):
            raise FileError(f"Writing {target} would replace the input {given}. Use another name.")


def remove_drafts(folders: Iterable[Path]) -> None:
    """Remove the unfinished files that a killed run left behind."""
    for draft in (path for folder in folders for path in folder.glob(".????????????.partial.*")):
        # A younger one may belong to another run that is still going.
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _DRAFT_SECONDS:
                draft.unlink()


def is_disk_full(error: BaseException) -> bool:
    """Say whether an error, or its cause, is a full disk or quota."""
    causes = (error, error.__cause__)
    return any(getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT) for cause in causes)


def fingerprint(path: PathLike) -> str:
    """Return text that changes whenever the file does."""
    try:
        status = Path(path).stat()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    return f"{status.st_size}-{status.st_mtime_ns}"


def refuse_changed(path: Path, opened: str) -> None:
    """Raise if a file no longer has the fingerprint that it was opened with."""
    if fingerprint(path) != opened:
        raise FileError(f"{path} has changed since it was opened. Open it again.")


def _move_into_place(draft: Path, target: Path) -> None:
    if not draft.is_dir():
        draft.replace(target)
    elif target.is_dir():
        # A folder cannot replace another in one step.
        old = target.rename(draft.with_suffix(".old"))
        draft.rename(target)
        shutil.rmtree(old)
    else:
        draft.rename(target)
