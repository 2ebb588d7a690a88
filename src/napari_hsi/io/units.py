"""Units of wavelength."""

import re

import numpy as np
from numpy.typing import ArrayLike

from napari_hsi.core.typing import Floats

LARGEST_MICROMETRES = 30.0
"""No camera records below 30 nm, and none that we read goes beyond 30 micrometres."""


def to_nanometres(values: ArrayLike, unit: str | None) -> Floats:
    """Convert from nm, micrometres or wavenumbers. For any other unit, the range decides."""
    numbers = np.asarray(values, float)
    name = (unit or "").strip().lower()
    if re.match(r"nm|nanomet", name):
        return numbers
    if re.match(r"wave ?number|cm\^?-1|1/cm", name):
        with np.errstate(divide="ignore"):
            return 1e7 / numbers
    if re.match(r"[µμu]m|micro", name) or numbers.max(initial=0) <= LARGEST_MICROMETRES:
        # Rounding takes away what binary fractions add, so that 0.55 gives exactly 550.
        return np.round(numbers * 1000, 9)
    return numbers
