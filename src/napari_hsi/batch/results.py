"""What a batch gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import pandas as pd

from napari_hsi.core.formatting import number_text
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.qa.health import CubeCheck


@dataclass(frozen=True, slots=True)
class CubeResult:
    """The outcome for one cube: a map, or the reason why there is none."""

    name: str
    source: Path
    map_path: Path | None = None
    error: str | None = None
    check: CubeCheck | None = None
    areas: Mapping[str, list[Any]] = field(default_factory=dict)
    objects: Mapping[str, list[Any]] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The size and time of change of each file that was read."""
    pictures: tuple[Path, ...] | None = None
    """Small files of the cube in false colour and of its map."""
    resumed: bool = False
    """Whether an earlier run had finished it."""
    shape: tuple[int, int] | None = None
    lab_columns: tuple[str, ...] = ()
    """The columns of ``objects`` that come from a lab sheet."""
    identity: str | None = None
    """By this the scan is known wherever it is moved."""
    regions: dict[str, str] | None = None
    """As ``inputs``, for the files of its regions. None if no regions were given."""
    is_waiting: bool = False
    """While watching: whether it will be tried again, once the ``error`` is mended."""

    @property
    def verdict(self) -> str:
        """The class or the value of a cube that has one mean spectrum, as a whole image has."""
        if "unfamiliarity" not in self.objects:  # a vote of pixels is no verdict on a tray
            return ""
        if len(verdicts := self.objects.get("verdict", [])) != 1 or pd.isna(verdicts[0]):
            return ""
        if not isinstance(verdict := verdicts[0], str):
            low, high = (self.objects.get(end, [None])[0] for end in ("low", "high"))
            ends = "" if low is None else f" ({number_text(low, 4)} to {number_text(high, 4)})"
            return number_text(verdict, 4) + ends
        sure = self.objects.get("probability")
        return f"{verdict} (probability {sure[0]:.2f})" if verdict and sure else verdict

    @property
    def warning(self) -> str:
        """Why the map needs a look, if it does."""
        return "; ".join(self.check.reasons) if self.check else ""


class _Table:
    """A field that takes a table, or a function that makes it if it is ever asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: object, owner: type) -> pd.DataFrame:
        if result is None:
            return cast("Any", pd.DataFrame)  # the default, which makes an empty table
        if callable(table := vars(result)[self._name]):
            table = vars(result)[self._name] = table()
        return table

    def __set__(self, result: object, table: pd.DataFrame | Callable[[], pd.DataFrame]) -> None:
        vars(result)[self._name] = table


@dataclass(frozen=True, repr=False)
class BatchResult(ShownInNotebooks):
    """The outcome of ``classify``. The same is in the files of ``out``."""

    out: Path
    cubes: tuple[CubeResult, ...]
    areas: _Table = _Table()
    """A row for each class of each cube."""
    objects: _Table = _Table()
    """A row for each object of each cube, with its verdict."""
    notes: tuple[str, ...] = ()
    report: Path = Path()
    """The HTML report."""
    done: str = "Classified"
    """What was done to the cubes."""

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
        return f"{self.done} {done} of {len(self.cubes)} cubes" + (
            f" ({details})." if details else "."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        rows = [*self.failures.items(), *((cube.name, cube.warning) for cube in self.suspicious)]
        return {"To look at": pd.DataFrame(rows, columns=["cube", "problem"])} if rows else {}

    def __repr__(self) -> str:
        failed = [f"{name}: {cause}" for name, cause in self.failures.items()]
        return "\n".join([self.summary(), *failed, *self.notes])
