"""A batch as the Run page sets it up: to run, or to copy as a command or as Python."""

import os
import re
import shlex
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import xarray as xr

from napari_hsi.core.errors import DataError
from napari_hsi.core.workers import CONNECT_SECONDS
from napari_hsi.io.cubes import open_cube
from napari_hsi.project.entries import Opening
from napari_hsi.spectra.calibration import open_scan


@dataclass(frozen=True)
class Job:
    """Which scans are classified, how they are opened, and where the results go."""

    folder: Path
    out: Path
    opening: Opening = field(default_factory=Opening)
    pattern: str | None = None
    scheduler: str | None = None
    sheet: Path | None = None

    @property
    def opener(self) -> Callable[[Path], xr.DataArray]:
        """The function that opens a scan. It is the command's, so either resumes the other."""
        plain: Any = open_scan if self.opening.calibrate else open_cube
        opener = partial(plain, **self._opening) if self._opening else plain
        size = self.opening.pixel_size_mm
        return opener if size is None else partial(_with_pixel_size, opener, size)

    @property
    def options(self) -> dict[str, Any]:
        """The further options of ``classify`` that are set."""
        given = {"pattern": self.pattern, "sheet": self.sheet, "scheduler": self.scheduler}
        return {name: str(value) for name, value in given.items() if value}

    def check_scheduler(self) -> None:
        """Refuse at once an address at which nothing listens."""
        if self.scheduler is None:
            return
        remedy = "Give the address that the scheduler printed, or none to use this computer."
        try:
            parts = urlsplit(self.scheduler if "://" in self.scheduler else f"//{self.scheduler}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = port = None
        if not host or not port:
            raise DataError(f"{self.scheduler!r:.80} is not written as tcp://HOST:PORT. {remedy}")
        try:
            socket.create_connection((host, port), CONNECT_SECONDS).close()
        except (OSError, UnicodeError) as error:
            raise DataError(f"No scheduler answers at {self.scheduler:.80}. {remedy}") from error

    def as_command(self, model: Path) -> str:
        """Return the command line, quoted for this system's shell."""
        if self.opening.pixel_size_mm is not None:
            raise DataError(
                "The command takes no pixel size. Copy the job as Python, or clear the pixel size "
                "on the Data page."
            )
        words = ["napari-hsi", "classify", str(model), str(self.folder), "--out", str(self.out)]
        for name, value in (self._opening | self.options).items():
            values = self.opening.white_region if name == "white_region" else [value]
            words += [f"--{name.replace('_', '-')}", *map(str, values or ())]
        words += ["--raw"] * (not self.opening.calibrate)
        return " ".join(map(_quoted_for_windows if os.name == "nt" else shlex.quote, words))

    def as_python(self, model: Path) -> str:
        """Return a script."""
        opener = "hsi.open_scan" if self.opening.calibrate else "hsi.open_cube"
        given = ", ".join(f"{name}={value!r}" for name, value in self._opening.items())
        lines = ["import napari_hsi as hsi", "", "result = hsi.classify("]
        if (size := self.opening.pixel_size_mm) is not None:
            call = f"{opener}({', '.join(filter(None, ['path', given]))})"
            opener = f"lambda path: {call}.assign_attrs(pixel_size_mm={size!r})"
        elif given:
            opener = f"partial({opener}, {given})"
            lines = ["from functools import partial", "", *lines]
        arguments = [repr(str(path)) for path in (model, self.folder, self.out)]
        arguments += [f"opener={opener}", *(f"{k}={v!r}" for k, v in self.options.items())]
        return "\n".join(
            [*lines, *(f"    {text}," for text in arguments), ")", "print(result)", ""]
        )

    @property
    def _opening(self) -> dict[str, Any]:
        return self.opening.reading | (self.opening.references if self.opening.calibrate else {})


def _with_pixel_size(
    opener: Callable[[Path], xr.DataArray], size: tuple[float, float], path: Path
) -> xr.DataArray:
    return opener(path).assign_attrs(pixel_size_mm=size)


def _quoted_for_windows(word: str) -> str:
    if re.fullmatch(r"[\w:\\/.-]+", word):
        return word
    # Backslashes are doubled before a quote, and so at the end.
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + m[2] * 2, word) + '"'
