"""What a batch gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.qa.health import CubeCheck

REPORT = "report.html"


@dataclass(frozen=True)
class CubeResult:
    """The outcome for one cube: a map, or the reason why there is none."""

    name: str
    source: Path
    map_path: Path | None = None
    error: str | None = None
    check: CubeCheck | None = None
    areas: dict[str, list[Any]] = field(default_factory=dict)
    objects: dict[str, list[Any]] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    """The size and time of change of each file that was read."""
    pictures: tuple[Path, Path] | None = None
    """Small files of the cube in false colour and of its map."""
    resumed: bool = False
    """Whether an earlier run had finished it."""
    shape: tuple[int, int] | None = None
    lab_columns: tuple[str, ...] = ()
    """The columns of ``objects`` that come from a lab sheet."""

    @property
    def warning(self) -> str:
        """Why the map needs a look, if it does."""
        return "; ".join(self.check.reasons) if self.check else ""


@dataclass(frozen=True, repr=False)
class BatchResult(ShownInNotebooks):
    """The outcome of ``classify``. The same is in the files of ``out``."""

    out: Path
    cubes: tuple[CubeResult, ...]
    areas: pd.DataFrame
    """A row for each class of each cube."""
    objects: pd.DataFrame
    """A row for each object of each cube, with its verdict."""
    notes: tuple[str, ...]

    @property
    def report(self) -> Path:
        """The HTML report."""
        return self.out / REPORT

    @property
    def failures(self) -> dict[str, str]:
        """The cause of each failure, by the cube's name."""
        return {cube.name: cube.error for cube in self.cubes if cube.error is not None}

    @property
    def suspicious(self) -> list[CubeResult]:
        """The cubes whose maps need a look, worst first."""
        found = [(cube.check.suspicion, cube) for cube in self.cubes if cube.check]
        return [cube for score, cube in sorted(found, key=lambda pair: -pair[0]) if score >= 1]

    def summary(self) -> str:
        """Return the counts, in a sentence."""
        counts = {
            "finished by an earlier run": sum(cube.resumed for cube in self.cubes),
            "to look at": len(self.suspicious),
            "failed": len(self.failures),
        }
        details = "; ".join(f"{count} {what}" for what, count in counts.items() if count)
        done = len(self.cubes) - len(self.failures)
        return f"Classified {done} of {len(self.cubes)} cubes" + (
            f" ({details})." if details else "."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        rows = [*self.failures.items(), *((cube.name, cube.warning) for cube in self.suspicious)]
        return {"To look at": pd.DataFrame(rows, columns=["cube", "problem"])} if rows else {}

    def __repr__(self) -> str:
        failed = [f"{name}: {cause}" for name, cause in self.failures.items()]
        return "\n".join([self.summary(), *failed, *self.notes])
