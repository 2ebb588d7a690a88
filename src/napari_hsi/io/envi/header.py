"""The text of an ENVI header."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.core.typing import Floats
from napari_hsi.io.stored import reading

MAX_HEADER_BYTES = 8 * 2**20

_SPELLINGS = {
    "wavelengths": "wavelength",
    "fwhms": "fwhm",
    **dict.fromkeys(
        ("wavelength unit", "wavelengths unit", "wavelengths units"), "wavelength units"
    ),
}


@dataclass(frozen=True)
class Header:
    """The fields of a header, by lower-case key and without their braces."""

    path: Path
    fields: dict[str, str]
    comments: dict[str, str]

    def integer(self, key: str, default: int | None = None) -> int:
        """Return a whole number that is not negative; without a default, it must be there."""
        number = self.number(key)
        if number is None and default is not None:
            return default
        if number is None:
            raise FileError(f"{self.path} has no '{key}'. Add a line '{key} = ...' to it.")
        if not 0 <= number < 2**53 or number % 1:
            raise self.bad(key, "a whole number")
        return int(number)

    def number(self, key: str) -> float | None:
        """Return a number, written with a decimal point or comma."""
        if not self.fields.get(key):
            return None
        try:
            return float(self.fields[key].partition(";")[0].replace(",", "."))
        except ValueError:
            raise self.bad(key, "a number") from None

    def numbers(self, key: str, expected: int) -> Floats | None:
        """Return a list of numbers; the ``expected`` count tells decimal commas from others."""
        try:
            return parse_numbers(self.fields.get(key, ""), expected)
        except ValueError:
            raise self.bad(key, "a list of numbers") from None

    def texts(self, key: str) -> list[str]:
        """Return a list of names."""
        text = self.fields.get(key, "").removesuffix(",")
        return [item.strip() for item in text.split(",")] if text else []

    def bad(self, key: str, wanted: str) -> FileError:
        """Return the error for a field that is not what it should be."""
        found = self.fields[key][:40]
        return FileError(f"'{key}' in {self.path} is {found!r}, but must be {wanted}.")


def parse_numbers(text: str, expected: int) -> Floats | None:
    """Read numbers between commas or white space; None if there are none."""
    items = text.replace(",", " ").replace(";", " ").split()
    if len(items) != expected and "." not in text:
        decimal = re.sub(r"(?<=\d),(?=\d)", ".", text).replace(",", " ").replace(";", " ").split()
        if len(decimal) > 1 or expected == 1:
            items = decimal if all(item.count(".") < 2 for item in decimal) else items
    return np.array(items, float) if items else None


def is_header(path: Path) -> bool:
    """Say whether a file begins as an ENVI header does."""
    return _begins_with_envi(_text_of(path, 256))


def read_header(path: Path) -> Header:
    """Read and parse a header file."""
    with reading(path):
        size = path.stat().st_size
    if size > MAX_HEADER_BYTES:
        raise FileError(f"{path} has {size:,} bytes; a header may have {MAX_HEADER_BYTES:,}.")
    text = _text_of(path, size)
    if not _begins_with_envi(text):
        raise FileError(f"{path} is not an ENVI header: that is UTF-8 text that begins with ENVI.")
    return parse_header(text, path)


def parse_header(text: str, path: Path) -> Header:
    """Split a header into fields and ``;`` comments. The last of a repeated key counts."""
    fields: dict[str, str] = {}
    comments: dict[str, str] = {}
    lines = iter(re.split(r"\r\n?|\n", text))
    key = ""
    for line in map(str.strip, lines):
        if line.startswith(";"):
            comments.update(assignments(line[1:]))
            continue
        if line.startswith("{") and fields.get(key) == "":
            value = line
        elif "=" in line:
            name, _, value = line.partition("=")
            key, value = _as_key(name), value.strip()
        else:
            continue
        if value.startswith("{"):
            parts, depth = [value], _opened(value)
            # Braces nest in some descriptions, but a stray one must not swallow the header.
            while depth > 0 and not (depth == 1 and _ends_list(parts)):
                if (more := next(lines, None)) is None:
                    raise FileError(
                        f"The '{{' of {key[:40]!r} in {path} is never closed. Add '}}'."
                    )
                if "}" in more or not more.lstrip().startswith(";"):
                    parts.append(more)
                    depth += _opened(more)
            value = "\n".join(parts)[1:].rpartition("}")[0].strip()
        fields[key] = value
    for key, value in list(fields.items()):
        if not fields.get(usual := usual_key(key)):
            fields[usual] = value
    return Header(path, fields, comments)


@lru_cache(maxsize=1024)
def usual_key(name: str) -> str:
    """Return a key as ENVI spells it. Programs also write underscores and plurals."""
    key = _as_key(name.replace("_", " "))
    return _SPELLINGS.get(key, key)


def assignments(text: str) -> dict[str, str]:
    """Return the ``key = value`` lines of free text."""
    rows = (line.partition("=") for line in text.splitlines())
    return {_as_key(key): value.strip() for key, equals, value in rows if equals}


def _opened(line: str) -> int:
    return line.count("{") - line.count("}")


def _ends_list(parts: list[str]) -> bool:
    return len(parts) == 1 and parts[0].endswith("}")


def _as_key(name: str) -> str:
    return " ".join(name.lower().split())


def _begins_with_envi(text: str) -> bool:
    return text.lstrip()[:4].upper() == "ENVI"


def _text_of(path: Path, size: int) -> str:
    with reading(path), path.open("rb") as file:
        return file.read(size).decode("utf-8-sig", errors="replace")
