"""Names for the types used throughout."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
PathLike = str | os.PathLike[str]
Wavelengths = ArrayLike | PathLike
"""Numbers, a range such as "450-850", or a text file."""
