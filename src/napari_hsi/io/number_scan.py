"""A compiled reader for large blocks of plain decimal numbers."""

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Array, Flags, Floats

_POWERS = 10.0 ** np.arange(100)
_END, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\x00+-.09e"
_LOWER_CASE = 0x20


@jit()
def scan_rows(text: Array, separator: int, values: Floats, done: Flags) -> None:
    """Fill ``values`` from rows that each end in a zero byte, and mark those that were all plain.

    An empty cell is NaN. Any other row is left for the caller.
    """
    at = 0
    for row in range(len(values)):
        for column in range(values.shape[1]):
            start, sign = at, 1.0
            if text[at] == _MINUS:
                sign, at = -1.0, at + 1
            whole, digits, power = 0, 0, 0
            while _ZERO <= text[at] <= _NINE:
                whole, digits, at = whole * 10 + (text[at] - _ZERO), digits + 1, at + 1
            plain = digits <= 17
            if text[at] == _POINT:
                at += 1
                while _ZERO <= text[at] <= _NINE:
                    if whole < 10**17:
                        whole, power = whole * 10 + (text[at] - _ZERO), power - 1
                    digits, at = digits + 1, at + 1
            if digits and text[at] | _LOWER_CASE == _E:
                direction = -1 if text[at + 1] == _MINUS else 1
                at += 2 if text[at + 1] == _MINUS or text[at + 1] == _PLUS else 1
                exponent, first = 0, at
                while _ZERO <= text[at] <= _NINE and at < first + 3:
                    exponent, at = exponent * 10 + (text[at] - _ZERO), at + 1
                plain, power = plain and at > first, power + direction * exponent
            last = column == values.shape[1] - 1
            if not plain or abs(power) >= len(_POWERS) or text[at] != (_END if last else separator):
                break
            if digits:
                size = whole / _POWERS[-power] if power < 0 else whole * _POWERS[power]
                values[row, column] = sign * size
            elif at == start:
                values[row, column] = np.nan
            else:
                break
            done[row] = last
            at += not last
        while text[at] != _END:
            at += 1
        at += 1
