"""Writing files so that nothing is lost."""

import errno
import filecmp
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from napari_hsi.core.drafts import draft_stem, holding, move_into_place, remove, remove_drafts
from napari_hsi.core.errors import FileError
from napari_hsi.core.fingerprints import fingerprint, refuse_changed
from napari_hsi.core.ownership import check_output, refuse_overwriting, seal
from napari_hsi.core.paths import expanded
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import PathLike

__all__ = [
    "atomic_path",
    "atomic_paths",
    "fingerprint",
    "is_disk_full",
    "locked",
    "plain_path",
    "printable",
    "refuse_changed",
    "refuse_overwriting",
    "write_text",
    "writing",
]

WAITING = "Waiting for another run"

# What GDAL, QGIS and ENVI work out from an image, and would prefer to its new content.
_DERIVED = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".enp")


@contextmanager
def atomic_path(path: PathLike, *, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder to; it takes the final name on success.

    What it may replace is ruled by ``core/ownership.py``.
    """
    with atomic_paths([expanded(path)], inputs=inputs) as (draft,):
        yield draft


@contextmanager
def atomic_paths(
    targets: Sequence[Path], *, inputs: Iterable[PathLike] = ()
) -> Iterator[list[Path]]:
    """As ``atomic_path``, for files of one folder that belong together and differ in extension."""
    inputs, stem = list(inputs), draft_stem(targets[0])
    drafts = {target: stem.with_name(stem.name + target.suffix) for target in targets}
    with writing(targets[0]):
        for target in targets:
            refuse_overwriting(target, inputs)
        with locked(targets[0]), ExitStack() as cleaning:
            for draft in drafts.values():
                remove(draft)
                cleaning.callback(remove, draft)
            yield list(drafts.values())
            new = {target: draft for target, draft in drafts.items() if _is_needed(target, draft)}
            for target, draft in new.items():
                if draft.is_file():
                    with draft.open("rb+") as file:
                        os.fsync(file.fileno())
                seal(draft, target)
                _remove_derived(target)
            if new:
                move_into_place(stem, new)


@contextmanager
def locked(path: Path, progress: Progress = silent) -> Iterator[None]:
    """Wait until no other thread or process holds this name, and hold it meanwhile."""
    with ExitStack() as stack:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(holding(draft_stem(path), lambda: progress(0, 1, WAITING)))
            remove_drafts([path.parent], held=draft_stem(path))
        yield


def write_text(path: PathLike, text: str, *, inputs: Iterable[PathLike] = ()) -> Path:
    """Write UTF-8 text atomically."""
    with atomic_path(path, inputs=inputs) as draft:
        draft.write_text(text, encoding="utf-8")
    return expanded(path)


def is_disk_full(error: BaseException | None) -> bool:
    """Say whether an error, or any of its causes, is a full disk or quota."""
    if error is None:
        return False
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return full or is_disk_full(error.__cause__)


def printable(name: str) -> str:
    """Spell the bytes of a file's name that are not Unicode as web addresses do: ``bl%E9``."""
    if name.isascii():
        return name
    return re.sub("[\ud800-\udfff]", lambda found: f"%{ord(found[0]) & 0xFF:02X}", name)


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Turn what the system says of a failed write into a ``FileError``."""
    try:
        yield
    except OSError as error:
        cause = f"{error.strerror or error}."
        if is_disk_full(error):
            cause = "the disk is full. Make room, or save to another disk."
        elif isinstance(error, PermissionError) and os.path.isfile(target):  # noqa: PTH113
            cause += " Close it in other programs, such as Excel."
        raise FileError(f"Cannot write {target}: {cause}") from error
    except UnicodeEncodeError as error:
        around = printable(error.object[max(error.start - 30, 0) : error.end + 20])
        raise FileError(
            f"Cannot write {printable(str(target))}: the name in {around!r} is not Unicode. "
            "Rename that file or folder."
        ) from error


def _is_needed(target: Path, draft: Path) -> bool:
    """Say whether to write. A protected file that already holds this content is no error."""
    try:
        check_output(target)
    except FileError:
        filecmp.clear_cache()
        if filecmp.cmp(draft, target, shallow=False):
            return False
        raise
    return True


def _remove_derived(target: Path) -> None:
    for suffix in _DERIVED:
        if os.path.isfile(derived := f"{target}{suffix}"):  # noqa: PTH113 (never raises)
            Path(derived).unlink(missing_ok=True)


def plain_path(path: PathLike) -> Path:
    """Return a path that holds in any working folder. Links stay as they are."""
    return Path(os.path.normpath(expanded(path).absolute()))
