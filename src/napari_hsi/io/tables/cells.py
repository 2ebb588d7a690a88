"""What the text of a cell means: a number, a missing value or a word."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_hsi.core.errors import DataError
from napari_hsi.core.legend import class_key
from napari_hsi.core.typing import Array, Floats, Indices

CELL = "\x1f"
"""A separator that no cell holds."""

MISSING_WORDS = {"", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "NULL", "null", "<NA>"}
# "none", "Na" and "-" can be treatments, so they are missing only among numbers.
MISSING_NUMBERS = {word.lower() for word in MISSING_WORDS} | {
    *("none", "nil", "missing", "nd", "n.d.", "n.a.", "-", "--", "–", "—", ".", "?", "\\n"),
    *("-nan", "inf", "+inf", "-inf", "infinity", "-infinity"),
    *("#nv", "#div/0!", "#num!", "#value!"),
}
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d|\d{16,}$|\d+[eE]\d+$")
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TIDY = _FULL_WIDTH | str.maketrans("−\xa0\u202f", "-  ")
_GROUPING = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_THOUSANDS = re.compile(r"(?<=\d)(?:,(?=\d{3}\.)|\.(?=\d{3},))")
_SPARE_SPACE = re.compile(r"(?<!\d) | (?!\d)")
_TOTALS = {"total", "totals", "sum", "summe", "mean", "average", "mittelwert", "moyenne"}
_LONGEST_FIXED_WIDTH = 100


def spelling(name: object) -> str:
    """Return what is left of a name once case and spaces are forgiven.

    A space between digits stays: plot 1 11 is not plot 11 1.
    """
    words = unicodedata.normalize("NFKC", str(name)).casefold().split()
    return _SPARE_SPACE.sub("", " ".join(words))


def as_text_cell(text: str, *, keep_numbers: bool = False) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not _FORMULA.match(text) or (keep_numbers and to_number(text.replace(",", ".")) is not None):
        return text
    return "'" + text


def from_text_cell(text: str) -> str:
    """Undo ``as_text_cell``."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def to_number(cell: str) -> float | None:
    """Return the number in a cell, NaN if it is missing, or None if it holds something else."""
    if _NUMBER.fullmatch(cell):
        return float(cell)
    cell = _GROUPING.sub("", cell.translate(_TIDY).strip())
    if _NUMBER.fullmatch(cell):
        return float(cell)
    return np.nan if cell.lower() in MISSING_NUMBERS else None


def rough_numbers(cells: Iterable[str]) -> Floats:
    """Read cells just well enough to tell a table's layout. A word is infinity."""
    plain = (_THOUSANDS.sub("", cell).replace(",", ".") if "," in cell else cell for cell in cells)
    numbers = map(to_number, plain)
    return np.array([np.inf if number is None else number for number in numbers], float)


def with_decimal_points(texts: list[str], *, commas_expected: bool, where: str) -> list[str]:
    """Rewrite numbers that have decimal commas or thousands marks. All of them decide together."""
    commas, points = (any(mark in text for text in texts) for mark in ",.")
    if not commas and not (points and commas_expected):
        return texts
    whole = CELL.join(texts)
    doubtful = [mark for mark in ",." if mark in whole and not is_decimal(mark, whole)]
    for mark in doubtful:
        other = "." if mark == "," else ","
        if re.search(rf"[{mark}]\d{{3}}[{other}]\d", whole):
            return [text.replace(mark, "").replace(",", ".") for text in texts]
    for mark in doubtful:
        if mark == ",":
            settled = commas_expected and not points
        else:  # 1.234 is in doubt only beside decimal commas, or whole numbers such as 987
            settled = not commas and not re.search(r"(?<![\d.])\d{3}(?![\d.])", whole)
        if not settled and (example := re.search(rf"\d+[{mark}]\d+", whole)):
            raise DataError(
                f"In {where}, {example[0]} could have a decimal mark or a thousands mark. "
                "Save the numbers with decimal points and no thousands marks, or as .xlsx."
            )
    return [text.replace(",", ".") for text in texts]


def is_decimal(mark: str, text: str) -> bool:
    """Say whether the mark stands anywhere that a thousands mark could not."""
    sign = re.escape(mark)
    after, before = r"(?!\d{3}(?![\deE]))", rf"(?<!\d{sign})|(?<=\d{{4}}{sign})"
    return bool(re.search(rf"{sign}(?:{after}|{before}|(?<=0{sign})(?<!\d0{sign}))", text))


def to_column(cells: Sequence[str], *, commas_expected: bool, is_name: bool = False) -> Array:
    """Return whole numbers, numbers or text, whichever keeps the meaning of every cell.

    Codes such as 007 stay text. So do the names 1.10 and 1 101, which are not 1.1 or 1101.
    """
    distinct, indices = _distinct(cells)
    words = [cell.strip() for cell in distinct]
    numbers = _numbers(words, commas_expected)
    if numbers is not None:
        whole = numbers == np.round(numbers)
        if not is_name or (
            (whole | np.isnan(numbers)).all() and not any(" " in word for word in words)
        ):
            exact = whole.all() and np.abs(numbers).max() < 2**53
            return numbers.astype(np.int64 if exact else float)[indices]
    words = ["" if word in MISSING_WORDS else from_text_cell(word) for word in words]
    return text_array([tidy_text(word) for word in words])[indices]


def tidy_text(text: str) -> str:
    """Make text that looks the same be the same: accents are composed, and spaces are plain."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _distinct(cells: Sequence[str]) -> tuple[list[str], Indices]:
    """Return each text once, in order of appearance, and the index of each cell among them."""
    index_of = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    return list(index_of), np.fromiter(map(index_of.__getitem__, cells), int, len(cells))


def _numbers(cells: list[str], commas_expected: bool) -> Array | None:
    try:
        cells = with_decimal_points(cells, commas_expected=commas_expected, where="")
    except DataError:
        return None  # as text, a doubtful number is at least not a wrong one
    numbers = []
    for cell in cells:
        if _CODE.match(cell) or (number := to_number(cell)) is None:
            return None
        numbers.append(number)
    return None if np.isnan(numbers).all() else np.array(numbers)


def text_array(words: list[str]) -> Array:
    """Return an array of text in which one long note does not widen every cell."""
    short = max(map(len, words), default=0) <= _LONGEST_FIXED_WIDTH
    return np.array(words, str if short else object)


def merge_spellings(values: Array) -> Array:
    """Give words that differ only by case or spaces their most common spelling."""
    if values.dtype.kind not in "OU":
        return values
    words, indices = _distinct(values.tolist())
    usual: dict[str, str] = {}
    for index in np.argsort(-np.bincount(indices), kind="stable"):
        usual.setdefault(class_key(words[index]), " ".join(str(words[index]).split()))
    return text_array([usual[class_key(word)] for word in words])[indices]


def calls_a_total(row: Iterable[str]) -> bool:
    """Say whether a row is called a total or a mean. It may still be a sample of that name."""
    return not _TOTALS.isdisjoint(spelling(cell).rstrip(":") for cell in row)


def ends_with_a_total(values: Floats, header: ArrayLike = 0) -> bool:
    """Say whether the last row is the total or the mean of the others."""
    if len(values) < 3:
        return False
    total = np.nansum(values[:-1], axis=0, dtype=float)
    mean = total / np.isfinite(values[:-1]).sum(axis=0).clip(1)
    summaries = (total, mean, total + header)  # a spreadsheet's automatic sum takes in the header
    filled = np.isfinite(values[-1])
    fits = (np.isclose(values[-1], summary, 0.01).sum() for summary in summaries)
    return bool(max(fits) > 0.7 * filled.sum())


def counts_up(values: ArrayLike) -> bool:
    """Say whether numbers run 0, 1, 2... or 1, 2, 3..., as a counter of rows or bands does."""
    numbers = np.asarray(values)
    return numbers[0] in (0, 1) and bool((numbers[1:] == numbers[:-1] + 1).all())
