"""A batch as the Run page sets it up: to run, or to copy as a command or as Python."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_hsi.project.archive import read_archive
from napari_hsi.spectra.opening import Opening

if TYPE_CHECKING:
    from napari_hsi.batch.results import BatchResult, CubeResult


@dataclass(frozen=True)
class BatchJob:
    """Which scans are classified or measured, how they are opened, and where the results go."""

    folder: Path
    out: Path
    opening: Opening = field(default_factory=Opening)
    pattern: str | None = None
    scheduler: str | None = None
    sheet: Path | None = None
    regions: Path | None = None
    margin: str | None = None
    unit: str | None = None
    watch: bool = False
    measures: bool = False
    """Whether it measures traits, rather than mapping."""
    indices: tuple[str, ...] | None = None

    @property
    def table(self) -> Path:
        """The file of the traits."""
        return self.out / "traits.xlsx"

    @property
    def options(self) -> dict[str, Any]:
        """The further options of ``classify`` or ``measure`` that are set."""
        names = "pattern", "sheet", "regions", "margin", "unit", "scheduler"
        given: dict[str, Any] = {name: str(v) for name in names if (v := getattr(self, name))}
        given |= {"indices": list(self.indices)} if self.indices else {}
        return given | ({"watch": True} if self.watch else {})

    def as_command(self, model: Path | None, recipe: Path | None = None) -> str:
        """Return the command line, quoted for this system's shell."""
        words = ["napari-hsi", "classify", str(model), str(self.folder), "--out", str(self.out)]
        if self.measures:
            words = ["napari-hsi", "measure", str(self.folder), "--out", str(self.table)]
            words += [word for k, v in _files(model, recipe).items() for word in (f"--{k}", v)]
        words += [f"--index={index}" for index in self.indices or ()]
        words += ["--watch"] if self.watch else []
        for name, value in (self.opening.options | self.options).items():
            if isinstance(value, bool) or name == "indices":
                continue
            parts = [*map(str, np.ravel(value))]
            words.append(f"--{name.replace('_', '-')}")
            words += ["x".join(parts)] if name == "pixel_size_mm" else parts
        if not self.opening.calibrate:
            words.append("--raw")
        if not self.opening.level:
            words.append("--no-level")
        return " ".join(map(_quoted_for_windows if os.name == "nt" else shlex.quote, words))

    def as_python(self, model: Path | None, recipe: Path | None = None) -> str:
        """Return a script."""
        opener = f"hsi.{self.opening.function.__name__}"
        given = ", ".join(f"{name}={value!r}" for name, value in self.opening.options.items())
        function = "measure" if self.measures else "classify"
        lines = ["import napari_hsi as hsi", "", f"result = hsi.{function}("]
        if given:
            opener = f"partial({opener}, {given})"
            lines = ["from functools import partial", "", *lines]
        arguments = [repr(str(path)) for path in (model, self.folder, self.out)]
        if self.measures:
            files = {"out": str(self.table)} | _files(model, recipe)
            arguments = [repr(str(self.folder)), *(f"{k}={v!r}" for k, v in files.items())]
        arguments += [f"opener={opener}", *(f"{k}={v!r}" for k, v in self.options.items())]
        return "\n".join(
            [*lines, *(f"    {text}," for text in arguments), ")", "print(result)", ""]
        )


@dataclass(frozen=True, eq=False)
class PastRun:
    """A run that has ended, as the project keeps it."""

    job: BatchJob
    model_checksum: str
    is_trial: bool
    total: int
    cubes: "list[CubeResult]"
    """What was finished, if it was stopped before it had a ``result``."""
    result: "BatchResult | None"
    problem: str

    @classmethod
    def read(cls, path: Path) -> "PastRun":
        """Read one from a project's folder."""
        from napari_hsi.batch.results import BatchResult, CubeResult
        from napari_hsi.qa.health import CubeCheck

        return read_archive(path, (cls, BatchJob, Opening, BatchResult, CubeResult, CubeCheck))


def _files(model: Path | None, recipe: Path | None) -> dict[str, str]:
    return {name: str(path) for name, path in {"model": model, "recipe": recipe}.items() if path}


def _quoted_for_windows(word: str) -> str:
    if re.fullmatch(r"[\w:\\/.-]+", word):
        return word
    # Backslashes are doubled before a quote, and so at the end.
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + m[2] * 2, word) + '"'
