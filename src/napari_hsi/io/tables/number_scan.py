"""A compiled reader for large tables of plain decimal numbers."""

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Array, Flags, Floats

_REACH = 60
_POWERS = 10.0 ** np.arange(-_REACH, _REACH + 1)
_END, _SPACE, _PLUS, _MINUS, _ZERO, _NINE, _E = b"\x00 +-09e"
_LOWER_CASE = 0x20
_ONE = np.uint64(1)  # with an unsigned place, no test for a negative index is compiled in


@jit()
def scan_rows(text: Array, separator: int, mark: int, is_band: Flags, values: Floats) -> Array:
    """Fill ``values`` from rows that each end in a zero byte, and return the other cells alike.

    An empty cell is NaN. Infinity stands for one that is not a plain number with the decimal
    ``mark``, and fills a row with too few or too many cells.
    """
    others = np.empty(len(text) + len(values) * len(is_band), np.uint8)
    at, kept = np.uint64(0), np.uint64(0)
    # One function, because numba counts references to an array that is passed to another.
    for row in range(len(values)):
        band, ends = np.uint64(0), 0
        for column in range(len(is_band)):
            if is_band[column]:
                while text[at] == _SPACE:
                    at += _ONE
                start, sign = at, 1.0
                if text[at] == _MINUS:
                    sign, at = -1.0, at + _ONE
                whole, digits, power, plain = 0.0, 0, 0, True
                while _ZERO <= text[at] <= _NINE:
                    whole, digits, at = whole * 10 + (text[at] - _ZERO), digits + 1, at + _ONE
                if text[at] == mark:
                    at += _ONE
                    while _ZERO <= text[at] <= _NINE:
                        whole, power, at = whole * 10 + (text[at] - _ZERO), power - 1, at + _ONE
                digits -= power
                if text[at] | _LOWER_CASE == _E:
                    at += _ONE
                    direction = -1 if text[at] == _MINUS else 1
                    if text[at] == _MINUS or text[at] == _PLUS:
                        at += _ONE
                    exponent, first = 0, at
                    while _ZERO <= text[at] <= _NINE and exponent < 1000:
                        exponent, at = exponent * 10 + (text[at] - _ZERO), at + _ONE
                    plain, power = bool(at > first), power + direction * exponent
                if plain and digits and abs(power) <= _REACH:
                    number = sign * whole * _POWERS[np.uint64(power + _REACH)]
                else:
                    number = np.nan if at == start else np.inf
                while text[at] != separator and text[at] != _END:
                    number, at = np.inf, at + _ONE
                values[row, band], band = number, band + _ONE
            else:
                while text[at] != separator and text[at] != _END:
                    others[kept], kept, at = text[at], kept + _ONE, at + _ONE
                others[kept], kept = _END, kept + _ONE
            if text[at] == separator:
                at += _ONE
            else:
                ends += 1
        if ends != 1:
            values[row] = np.inf
        while text[at] != _END:
            at += _ONE
        at += _ONE
    return others[: int(kept)]
