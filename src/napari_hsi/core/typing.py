"""Names for the types used throughout."""

import os
from collections.abc import Sequence
from datetime import date
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
PathLike = str | os.PathLike[str]


class HasArray(Protocol):
    """A NumPy, dask, pandas or xarray object, or anything else that NumPy can convert."""

    def __array__(self) -> Array: ...


AnyArray = HasArray | Sequence[Any]
"""NumPy's ``ArrayLike`` without text and single numbers."""
Wavelengths = AnyArray | PathLike | float
"""Numbers, a range such as "450-850", or a text file."""
Batch = str | float | date | np.datetime64
"""The name of a day, or of whatever else channel scaling goes by."""
