"""Letting one of many fits fail without stopping the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from napari_hsi.core.errors import CancelledError, HsiError, RecipeError

Key = TypeVar("Key")


@contextmanager
def noting_failure(key: Key, errors: dict[Key, HsiError]) -> Iterator[None]:
    """Keep what goes wrong in ``errors``, as one line. Cancelling still stops everything."""
    try:
        yield
    except CancelledError:
        raise
    except HsiError as error:
        errors[key] = error
    except Exception as error:  # a user's own estimator may raise anything
        errors[key] = RecipeError(" ".join(f"{type(error).__name__}: {error}".split()))
        errors[key].__cause__ = error
