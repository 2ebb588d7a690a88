"""Reading the files that people and their spreadsheets save as text."""

import gzip
import io
import locale
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from napari_hsi.core.errors import FileError
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_WINDOWS_CODE_PAGE = re.compile(r"cp(125\d|874|932|936|949|950)")


@contextmanager
def open_text(path: PathLike, *, limit: int) -> Iterator[TextIO]:
    """Open a text file of at most ``limit`` bytes: Unicode, or in this machine's code page."""
    import chardet

    file = expanded(path)
    data = _read_bytes(file, limit)
    encoding = chardet.detect(
        data,
        # With more candidates, the few letters in a table of numbers are often guessed wrongly.
        include_encodings=[*_UNICODE, _code_page()],
        max_bytes=2**12 if data.isascii() else len(data),  # the only µ may be in the last row
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    problem = (
        f"{file.name} is not text, or its letters are in another language's code page. "
        "If it is text, save it as UTF-8; in Excel, choose 'CSV UTF-8'."
    )
    if encoding is None:
        raise FileError(problem)
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding) as stream:
            yield stream
    except UnicodeDecodeError as error:
        raise FileError(problem) from error


def read_text(path: PathLike, *, limit: int) -> str:
    """Return all the text of a file that ``open_text`` accepts."""
    with open_text(path, limit=limit) as stream:
        return stream.read()


def _code_page() -> str:
    """Return the code page that Excel saves in here, or the Western one where there is none."""
    own = locale.getencoding().lower()
    return own if _WINDOWS_CODE_PAGE.fullmatch(own) else "cp1252"


def _read_bytes(file: Path, limit: int) -> bytes:
    try:
        if (size := file.stat().st_size) > limit:
            raise FileError(f"{file} has {size:,} bytes; the limit for such a file is {limit:,}.")
        if file.suffix.lower() != ".gz":
            return file.read_bytes()
        with gzip.open(file) as packed:
            data = packed.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"Cannot read {file}: {getattr(error, 'strerror', 0) or error}.") from error
    if len(data) > limit:
        raise FileError(f"{file} unpacks to over {limit:,} bytes, the limit for such a file.")
    return data
