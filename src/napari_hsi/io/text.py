"""Reading the files that people and their spreadsheets save as text."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from napari_hsi.core.errors import FileError
from napari_hsi.core.typing import PathLike


@contextmanager
def open_text(path: PathLike, *, limit: int) -> Iterator[TextIO]:
    """Open a UTF-8 or UTF-16 file of at most ``limit`` bytes.

    A file in a code page is refused: it does not say which, and a guess gives wrong letters.
    """
    file = Path(path).expanduser()
    try:
        if (size := file.stat().st_size) > limit:
            raise FileError(f"{file} has {size:,} bytes; the limit for such a file is {limit:,}.")
        with io.BufferedReader(io.FileIO(file), 2**18) as stream:
            yield io.TextIOWrapper(stream, json.detect_encoding(stream.peek()))
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 12, 0) : error.end + 12].decode("ascii", "replace")
        near = near.replace("\ufffd", "?")
        raise FileError(
            f"{file.name} is not UTF-8 text, so its letters cannot be read (near {near!r}). "
            "Save it as UTF-8; in Excel, choose 'CSV UTF-8'."
        ) from error


def read_text(path: PathLike, *, limit: int) -> str:
    """Return all the text of a file that ``open_text`` accepts."""
    with open_text(path, limit=limit) as stream:
        return stream.read()
