"""Whose file it is: the rule that every write passes.

1. No output replaces one of its inputs.
2. No output replaces labels.
3. A name that we chose, which is a default or one inside an output folder, replaces only what we
   wrote under that name and nobody has changed since.

Such a file is known by a seal: the fraction of a second in its time of change is a checksum of its
name and content. That adds nothing to the folder, arrives in the same step as the file, and is
broken by any program that saves the file. Where a disk keeps coarser times, an empty file in a
hidden folder is named after the checksum.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from napari_hsi.core.errors import FileError
from napari_hsi.core.fingerprints import WHOLE_BYTES, content_digest, fingerprint
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike

STATE_FOLDER = ".napari-hsi"

_IMAGE = r"\.(tiff?|png|npy|geojson|json|nc|zarr|hdr|(img|raw|dat|bil|bip|bsq)(\.hdr)?)"
_LABELS = re.compile(rf"(labels/.*|.*[/_. -]labels){_IMAGE}", re.IGNORECASE | re.DOTALL)
_SECOND, _TICK = 10**9, 100  # in nanoseconds; Windows counts in hundreds


@dataclass(frozen=True)
class _Choice:
    origin: str
    state: Path | None
    also_ours: Callable[[Path], bool]
    remedy: str
    sealing: bool


_choice: ContextVar[_Choice | None] = ContextVar("choice", default=None)


@contextmanager
def chosen_names(
    *,
    origin: str = "",
    state: Path | None = None,
    also_ours: Callable[[Path], bool] = lambda path: False,
    remedy: str = "Move or delete it, or use another folder.",
    sealing: bool = True,
) -> Iterator[None]:
    """Say that we, not the user, chose the names of the files that this thread writes meanwhile.

    A file replaces only one of the same ``origin``. With a ``state`` folder, files stay ours in a
    copy that loses their times. ``also_ours`` recognises files that have no seal; where it knows
    them all, ``sealing`` is needless.
    """
    token = _choice.set(_Choice(origin, state, also_ours, remedy, sealing))
    try:
        yield
    finally:
        _choice.reset(token)


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raise if the rule forbids writing this file, so that a job can stop before its work."""
    target = expanded(path)
    refuse_overwriting(target, inputs)
    if is_ours(target) or not has_contents(target):
        return
    if _LABELS.fullmatch(f"{target.absolute().parent.name}/{target.name}"):
        raise FileError(f"{target} is a file of labels. Use another name, or delete it first.")
    if (choice := _choice.get()) is not None:
        whose = "this job's result for this scan" if choice.origin else "this job's result"
        raise FileError(
            f"This would replace {target}, which napari-hsi did not write as {whose}, or which "
            f"has been changed since. {choice.remedy}"
        )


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


def is_ours(path: Path) -> bool:
    """Say whether a file under a chosen name is as we left it."""
    if (choice := _choice.get()) is None or not path.is_file():
        return False
    with suppress(OSError):
        checksum = _checksum(path, path, choice)
        if _is_sealed(path, checksum) or _marker(path, path, checksum, choice).exists():
            return True
    return choice.also_ours(path)


def seal(file: Path, target: Path) -> None:
    """Mark a finished file as ours before it takes its name, if that name is of our choice."""
    if (choice := _choice.get()) is None or not choice.sealing or not file.is_file():
        return
    checksum, status = _checksum(file, target, choice), file.stat()
    # Forwards, so that a result never looks older than its input.
    sealed = status.st_mtime_ns + (_fraction(checksum) - status.st_mtime_ns) % _SECOND
    with suppress(OSError):
        os.utime(file, ns=(status.st_atime_ns, sealed))
    if choice.state is not None or not _is_sealed(file, checksum):
        marker = _marker(file, target, checksum, choice)
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()


@contextmanager
def superseding(path: Path) -> Iterator[None]:
    """Replace a file that is written again and again, and leave no marker of the old version."""

    def marker() -> Path | None:
        with suppress(OSError):
            if choice is not None:
                return _marker(path, path, _checksum(path, path, choice), choice)
        return None

    choice = _choice.get()
    before = marker()
    yield
    if before is not None and before != marker():
        with suppress(OSError):
            before.unlink()


def has_contents(path: Path) -> bool:
    """Say whether replacing a file or folder would lose anything."""
    return any(path.iterdir()) if path.is_dir() else path.is_file() and path.stat().st_size > 0


def _checksum(file: Path, target: Path, choice: _Choice) -> str:
    text = f"{target.name.casefold()!a} {choice.origin} {content_digest(file)}"
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _fraction(checksum: str) -> int:
    return int(checksum, 16) % (_SECOND // _TICK) * _TICK


def _is_sealed(file: Path, checksum: str) -> bool:
    return file.stat().st_mtime_ns % _SECOND == _fraction(checksum)


def _marker(file: Path, target: Path, checksum: str, choice: _Choice) -> Path:
    if file.stat().st_size > WHOLE_BYTES:
        checksum += f"-{fingerprint(file)}"  # the checksum has not seen all of it
    return (choice.state or target.parent / STATE_FOLDER) / "written" / checksum
