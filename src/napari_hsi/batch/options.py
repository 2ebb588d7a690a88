"""The options that ``classify`` and ``measure`` share, and how they give out the work."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.core.errors import HsiError
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import PathLike
from napari_hsi.core.workers import run_each
from napari_hsi.extraction.jobs import CubePlan, Polygons, plan_cubes


@dataclass(frozen=True, eq=False)
class Options:
    """What ``classify`` and ``measure`` have in common."""

    pattern: str | None
    sheet: Any
    regions: Any
    polygons: Polygons
    workers: int | None
    scheduler: Any
    on_result: Callable[[CubeResult], None]
    on_summary: Callable[[BatchResult], None]
    progress: Progress

    def plan(self, cubes: Sequence[Any], *, lenient: bool = False) -> CubePlan:
        """Return the fields and the regions of each cube.

        If ``lenient``, a sheet or a pattern that fits none of the cubes is only noted.
        """
        try:
            if not cubes:
                return CubePlan([], [], None, [])
            return plan_cubes(
                cubes, self.regions, self.pattern, self.sheet, self.polygons, are_all=not lenient
            )
        except HsiError as error:
            if not lenient or (self.sheet is None and self.pattern is None):
                raise
            fewer = replace(self, pattern=None) if self.sheet is None else replace(self, sheet=None)
            plan = fewer.plan(cubes, lenient=True)
            return plan._replace(notes=[str(error), *plan.notes])

    def files(self, plan: CubePlan | None = None) -> list[PathLike]:
        """Return the sheet and the regions that are files, which no result may replace."""
        given = [self.sheet, self.regions, *(plan.regions if plan else ())]
        return list({one for one in given if isinstance(one, str | os.PathLike)})

    def results(
        self,
        work: Callable[[Any, Progress], CubeResult],
        tasks: Sequence[Any],
        what: str,
        **how: Any,
    ) -> Iterator[CubeResult]:
        """Do the tasks, here or on the cluster."""
        how |= {"scheduler": self.scheduler, "workers": self.workers, "progress": self.progress}
        with closing(run_each(work, tasks, what=what, **how)) as outcomes:
            for task, outcome in zip(tasks, outcomes, strict=True):
                if isinstance(outcome, HsiError):
                    outcome = CubeResult(task.name, task.source, error=str(outcome))
                yield outcome
