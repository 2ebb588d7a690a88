"""Importing xarray and dask without the packages that they load only in case of need."""

import sys
from importlib import import_module

FITTING_NOTHING = ("info", "convert", "fuse", "tiles", "classify", "measure", "extract", "split")
"""The other commands load SciPy first, so that the limit on BLAS threads reaches its copy too."""


def import_arrays(command: str | None) -> None:
    """Import xarray and dask as if pint and SciPy were absent; later imports find them.

    They serve arrays with units, sparse blocks and Fourier transforms, which no command has.
    """
    optional = ("pint", "scipy") if command in FITTING_NOTHING else ("pint",)
    hidden = [name for name in optional if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("dask.array")
        # xarray looks for pint when it first converts an array, and keeps the answer.
        import_module("xarray").Variable("x", [0]).to_numpy()
    finally:
        for name in hidden:
            del sys.modules[name]
