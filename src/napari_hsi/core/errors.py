"""The errors that a user can cause. Each message gives the value, the limit and the remedy."""

import difflib
import importlib
import os
from collections.abc import Iterable, Sequence
from types import ModuleType


class HsiError(Exception):
    """Base of every error that a user can cause."""


class FileError(HsiError):
    """A file is missing, damaged, of an unknown format or cannot be written."""


class DataError(HsiError, ValueError):
    """A cube, a table or its labels cannot be used for what was asked."""


class WavelengthError(DataError):
    """The data lack the wavelengths that an operation or a model needs."""


class NoWavelengthsError(WavelengthError):
    """The data have no wavelengths at all. The argument is what needs them."""

    def worded(self, where: str) -> str:
        """Return the message for a user who gives wavelengths in this place."""
        return f"{self.args[0]} needs wavelengths, and these data have none. Give them {where}."

    def __str__(self) -> str:
        return self.worded("when opening the file (wavelengths= or --wavelengths)")


class ChoiceError(DataError):
    """A file could mean several things. The arguments are a question, an option and its answers."""

    def __str__(self) -> str:
        question, option, answers, *otherwise = self.args
        remedy = ", ".join([f"Say so with {option}= or --{option}", *otherwise])
        return f"{question} {remedy}. {choices('', answers)}"


class RecipeError(HsiError, ValueError):
    """A recipe, a formula or a parameter is not valid."""


class SettingError(RecipeError):
    """One setting has a value of the wrong type, or outside its limits."""


class MissingDependencyError(HsiError, ImportError):
    """An optional package is not installed."""


class CancelledError(HsiError):
    """Raised by a progress callback to stop the job that called it."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"This needs the package {module}. In the napari-hsi folder, run: "
            f'pip install --prefer-binary ".[{extra}]"'
        ) from error


def choices(given: str, known: Iterable[str]) -> str:
    """Return the sentence that follows "unknown name" in a message."""
    names = list(known)
    close = difflib.get_close_matches(given[:100], names, n=1)
    listed = f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
    return f"Did you mean {close[0]!r}? {listed}" if close else listed


def some_of(names: Sequence[str], most: int = 6) -> str:
    """Return the first few names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def described(value: object) -> str:
    """Say what a value is, for a message that refuses it."""
    if value is None or isinstance(value, bool | int | float):
        return str(value)[:40]
    if isinstance(value, str | os.PathLike):
        return f"the {'text' if isinstance(value, str) else 'path'} {str(value)!r:.80}"
    name = type(value).__name__
    if name == "DataArray":
        return f"a DataArray with dimensions {getattr(value, 'dims', ())}"
    if name == "ndarray":
        return f"a NumPy array of shape {getattr(value, 'shape', ())}"
    return f"{'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"
