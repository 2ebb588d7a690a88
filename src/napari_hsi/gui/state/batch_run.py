"""One run over a folder: doing it, saying how far it is, and reading it back."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_hsi.core.errors import CancelledError
from napari_hsi.core.progress import Progress
from napari_hsi.core.wording import counted
from napari_hsi.io.finding import find_cubes
from napari_hsi.predict.model import Model
from napari_hsi.predict.model_file import checksum
from napari_hsi.project.job import BatchJob, PastRun
from napari_hsi.project.records import Kept
from napari_hsi.recipes.recipe import Recipe

if TYPE_CHECKING:
    from napari_hsi.batch.results import BatchResult, CubeResult
    from napari_hsi.learn.evaluation.result import Evaluation

_MOST_WAITS = 3


@dataclass(eq=False)
class Run:
    """One press of the button. Its worker fills in ``total`` and the results as it goes."""

    job: BatchJob
    model: Model | None
    """None too for a run from before the project was opened, by a model that it no longer has."""
    is_trial: bool
    recipe: Recipe | None = None
    """How the objects to measure are found."""
    evaluation: "Evaluation | None" = None
    total: int = 0
    by_source: "dict[Path, CubeResult]" = field(default_factory=dict)
    """The latest of each scan, in the order in which they came."""
    began: float = field(default_factory=time.monotonic)
    report: Path | None = None
    result: "BatchResult | None" = None
    problem: str = ""
    is_stopping: bool = False
    model_checksum: str = ""

    @property
    def cubes(self) -> "list[CubeResult]":
        """The cubes so far."""
        return [cube for cube in list(self.by_source.values()) if not cube.is_waiting]

    @property
    def ranked(self) -> "list[CubeResult]":
        """The same with failures first, then the most suspicious. While watching, the newest."""
        if self.job.watch and self.result is None:
            return self.cubes[::-1]
        return sorted(self.cubes, key=lambda c: -c.check.suspicion if c.check else -float("inf"))

    def take(self, cube: "CubeResult") -> None:
        """Note the result of a scan, or that it waits."""
        self.by_source.pop(cube.source, None)
        self.by_source[cube.source] = cube

    def describe(self) -> str:
        """Say how far it is, or how it ended."""
        if self.result is not None:
            sentences = " ".join([self.result.summary(), *self.result.notes])
            return f"Trial: {sentences}" if self.is_trial else sentences
        if self.job.watch:
            return self.problem or self._watching()
        if not self.total:
            return self.problem or "Looking for cubes…"
        cubes = self.cubes
        count = f"{len(cubes):,} of {self.total:,} cubes are done."
        if self.problem or not (fresh := sum(not cube.resumed for cube in cubes)):
            return f"{self.problem} {count}".strip()
        if len(cubes) >= self.total:
            return f"{count} Writing the report…"
        left = (time.monotonic() - self.began) / fresh * (self.total - len(cubes))
        return f"{count} About {f'{left:.0f} s' if left < 90 else f'{left / 60:.0f} min'} left."

    def _watching(self) -> str:
        cubes, lines = self.cubes, []
        waiting = [cube for cube in list(self.by_source.values()) if cube.is_waiting]
        if cubes and (trouble := cubes[-1].error or cubes[-1].warning):
            lines.append(f"Look at {cubes[-1].name}: {trouble.rstrip('.')}.")
        lines += [f"Waiting for {cube.name}: {cube.error}" for cube in waiting[-_MOST_WAITS:]]
        return "\n".join([f"Watching: {counted(len(cubes), 'scan')} so far.", *lines])


def carry_out(run: Run, progress: Progress) -> "BatchResult":
    """Do a run, and note its results in it as they come."""
    from napari_hsi.batch.classify import classify
    from napari_hsi.batch.measure import measure

    job, summaries = run.job, list["BatchResult"]()
    found = [] if job.watch else find_cubes(job.folder)
    if run.is_trial and found:
        found = list(dict.fromkeys([found[0], found[len(found) // 2], found[-1]]))
    run.model_checksum = "" if run.model is None else checksum(run.model)
    run.total, run.began = len(found), time.monotonic()

    def keep(summary: "BatchResult") -> None:
        summaries[:], run.report = [summary], summary.report

    def go_on(done: int, total: int, what: str) -> None:
        if run.is_stopping:
            raise CancelledError("Stopped.")
        progress(done, total, what)

    options: Any = {"opener": job.opening.opener, "on_result": run.take, "on_summary": keep}
    options |= {"progress": go_on, **job.options}
    if job.measures:
        measure(found or job.folder, model=run.model, recipe=run.recipe, out=job.table, **options)
    else:
        assert run.model is not None
        classify(run.model, found or job.folder, job.out, evaluation=run.evaluation, **options)
    return summaries[0]


def read_run(kept: Kept, model: Model | None, progress: Progress) -> Run | None:
    """Return the run that a project has kept, unless its results have been deleted."""
    past: PastRun = kept.read(PastRun.read)
    if not past.job.out.is_dir():
        return None
    model = model if model is not None and checksum(model) == past.model_checksum else None
    cubes = list(past.result.cubes) if past.result else past.cubes
    run = Run(past.job, model, past.is_trial, total=past.total, problem=past.problem)
    run.by_source = {cube.source: cube for cube in cubes}
    run.result, run.report = past.result, past.result.report if past.result else None
    return run
