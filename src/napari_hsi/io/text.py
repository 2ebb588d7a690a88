"""Reading the files that people and their spreadsheets save as text."""

from pathlib import Path

from napari_hsi.core.errors import FileError
from napari_hsi.core.typing import PathLike

# In order of preference. Offered more code pages, the library misreads short western files.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(path: PathLike, *, limit: int) -> bytes:
    """Return the contents of a file of at most ``limit`` bytes."""
    file = Path(path).expanduser()
    try:
        if (size := file.stat().st_size) > limit:
            raise FileError(f"{file} has {size:,} bytes; the limit for such a file is {limit:,}.")
        return file.read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror or error}.") from error


def read_text(path: PathLike, *, limit: int) -> str:
    """Return the text of a UTF-8, UTF-16 or Windows-1252 file of at most ``limit`` bytes."""
    from charset_normalizer import from_bytes

    data = read_bytes(path, limit=limit)
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf"))
    if not matches:
        raise FileError(f"{path} is not text that can be read. Save it as UTF-8.")
    return str(min(matches, key=lambda match: ENCODINGS.index(match.encoding)))
