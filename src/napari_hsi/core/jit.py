"""Compiled loops. Import this module late: numba takes a third of a second to load."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def jit(**options: Any) -> Callable[[F], F]:
    """Compile a function that releases the GIL, cached on disk wherever that can be written."""

    def decorate(function: F) -> F:
        try:
            return cast(F, numba.njit(nogil=True, cache=True, **options)(function))
        except RuntimeError:  # numba found no folder that it may write to
            return cast(F, numba.njit(nogil=True, **options)(function))

    return decorate
