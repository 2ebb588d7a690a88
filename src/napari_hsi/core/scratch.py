"""Room for a result that may be larger than a laptop's memory."""

import math
import os
import tempfile
from typing import Any

import numpy as np

from napari_hsi.core.errors import FileError
from napari_hsi.core.typing import Array

MOST_BYTES_IN_MEMORY = 2**28


def scratch_array(shape: tuple[int, ...], dtype: Any) -> Array:
    """Return an array to fill. A large one lies in a temporary file, which goes when it does."""
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) <= MOST_BYTES_IN_MEMORY:
        return np.empty(shape, dtype)
    try:
        with tempfile.TemporaryFile(prefix="napari-hsi-") as file:
            if hasattr(os, "posix_fallocate"):  # or a full disk would end the process later
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, dtype, "r+", shape=shape))
    except OSError as error:
        raise FileError(
            f"The map needs {size / 1e9:.1f} GB in {tempfile.gettempdir()} while it is made: "
            f"{error.strerror}. Free some room there, or set TMPDIR to another folder."
        ) from error
