"""A compiled reader for large blocks of plain decimal numbers."""

import numpy as np

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Array, Flags, Floats

_REACH = 60
_POWERS = 10.0 ** np.arange(-_REACH, _REACH + 1)
_END, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\x00+-.09e"
_LOWER_CASE = 0x20
_ONE = np.uint64(1)  # with an unsigned place, no test for a negative index is compiled in


@jit()
def scan_rows(text: Array, separator: int, values: Floats, done: Flags) -> None:
    """Fill ``values`` from rows that each end in a zero byte, and mark those that were all plain.

    An empty cell is NaN. Any other row is left for the caller.
    """
    at = np.uint64(0)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            start, sign = at, 1.0
            if text[at] == _MINUS:
                sign, at = -1.0, at + _ONE
            whole, digits, power = 0, 0, 0
            while _ZERO <= text[at] <= _NINE:
                whole, digits, at = whole * 10 + (text[at] - _ZERO), digits + 1, at + _ONE
            plain = digits <= 17
            if text[at] == _POINT:
                at += _ONE
                while _ZERO <= text[at] <= _NINE:
                    if whole < 10**17:
                        whole, power = whole * 10 + (text[at] - _ZERO), power - 1
                    digits, at = digits + 1, at + _ONE
            if digits and text[at] | _LOWER_CASE == _E:
                at += _ONE
                direction = -1 if text[at] == _MINUS else 1
                if text[at] == _MINUS or text[at] == _PLUS:
                    at += _ONE
                exponent, first = 0, at
                while _ZERO <= text[at] <= _NINE and exponent < 1000:
                    exponent, at = exponent * 10 + (text[at] - _ZERO), at + _ONE
                plain, power = plain and bool(at > first), power + direction * exponent
            last = column == values.shape[1] - 1
            if not plain or abs(power) > _REACH or text[at] != (_END if last else separator):
                break
            if not digits and at != start:
                break
            values[row, column] = sign * whole * _POWERS[power + _REACH] if digits else np.nan
            if last:
                done[row] = True
            else:
                at += _ONE
        while text[at] != _END:
            at += _ONE
        at += _ONE
