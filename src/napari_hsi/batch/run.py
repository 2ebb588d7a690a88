"""A run over many cubes: it names them, skips what is finished and keeps earlier results."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from napari_hsi.batch.lab_values import cells_of, with_lab_values
from napari_hsi.batch.names import REPLACED, is_replaced, result_names
from napari_hsi.batch.results import BatchResult, CubeResult, joined_table
from napari_hsi.batch.work import CubeTask, CubeWork
from napari_hsi.core.drafts import remove_drafts
from napari_hsi.core.errors import DataError, FileError, HsiError, some_of
from napari_hsi.core.files import locked, plain_path, write_text
from napari_hsi.core.progress import Progress
from napari_hsi.core.typing import PathLike
from napari_hsi.core.workers import run_each
from napari_hsi.extraction.jobs import CubePlan, Polygons, plan_cubes, regions_for
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.tables.object_rows import ObjectCountError, count_error
from napari_hsi.predict.model import Model
from napari_hsi.spectra.scaling import Channel

Writer = Callable[[BatchResult, BatchResult], BatchResult]
"""Writes the summaries of the current and the outdated cubes. Returns the first, with its notes."""

_FIELDS, _CELLS = "fields.json", "lab values.json"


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
        """Do the tasks, here or on the cluster, and tell of each result."""
        how |= {"scheduler": self.scheduler, "workers": self.workers, "progress": self.progress}
        with closing(run_each(work, tasks, what=what, **how)) as outcomes:
            for task, outcome in zip(tasks, outcomes, strict=True):
                if isinstance(outcome, HsiError):
                    outcome = CubeResult(task.name, task.source, error=str(outcome))
                self.on_result(outcome)
                yield outcome


class Batch:
    """The cubes of a folder of results. More can be added for as long as it is ``held``."""

    def __init__(self, work: CubeWork, options: Options, write: Writer, report: Path) -> None:
        self.work, self.options, self._write, self._report = work, options, write, report
        self.notes: dict[str, None] = {}
        self.results: dict[str, CubeResult] = {}
        self._outdated: dict[str, CubeResult] = {}
        self._known: dict[str, Any] = {}
        """The note of each name that is taken."""
        self._given: dict[str, None] = {}
        """The names of this run's own cubes, in their order."""
        self._fields: dict[str, Any] = {}
        self._cells: dict[str, Any] = {}

    def run(self, sources: Sequence[Path], plan: CubePlan, *, afresh: bool = False) -> BatchResult:
        """Do these cubes, and write the summaries."""
        with self.held(sources if afresh else None):
            self.add(sources, plan)
            result, misfits = self.summarise()
        if misfits:
            raise DataError(f"{count_error(misfits)} The results and {result.report} are written.")
        return result

    @contextmanager
    def held(self, only: Iterable[Path] | None = None) -> Iterator[None]:
        """Wait for any other run into this place, and take up what earlier ones left.

        With ``only``, the results of all other scans are forgotten.
        """
        work, folder = self.work, self.work.checkpoints.folder
        with locked(folder / "run", self.options.progress):
            wanted, dropped = None if only is None else set(map(str, only)), []
            for name, note in work.checkpoints.all().items():
                if wanted is not None and (note["source"] not in wanted or REPLACED in note):
                    dropped.append(name)
                elif work.is_kept(name) or (REPLACED not in note and Path(note["source"]).exists()):
                    self._known[name] = note
            work.checkpoints.forget(dropped)
            self._fields, self._cells = _stored(folder / _FIELDS), _stored(folder / _CELLS)
            remove_drafts({(work.out / name).parent for name in self._known})
            yield

    def add(self, sources: Sequence[Path], plan: CubePlan) -> None:
        """Do those of these cubes that are not done yet."""
        work, names = self.work, result_names(sources, self._known)
        self.notes |= dict.fromkeys(plan.notes)
        self._retire_replaced(dict(zip(names, sources, strict=True)))
        self._fields |= zip(names, plan.fields, strict=True)
        self._cells |= {n: cells_of(plan.rows, self._fields[n]["cube"]) for n in names}
        for file, content in {_FIELDS: self._fields, _CELLS: self._cells}.items():
            write_text(work.checkpoints.folder / file, json.dumps(content, default=str))
        todo = []
        for name, source, regions in zip(names, sources, plan.regions, strict=True):
            task = CubeTask(name, source, day_of(work.model, self._fields[name]), regions)
            self._given[name] = None
            self._outdated.pop(name, None)
            if (done := self._earlier(task)) is None:
                todo.append(task)
            elif self.results.setdefault(name, done) is done:
                self.options.on_result(done)
        for name in self._known.keys() - self._given - self.results.keys() - self._outdated.keys():
            self._take_up(name)
        for result in self.options.results(work, todo, work.doing):
            self.results[result.name] = result
            about = {"source": str(result.source), "inputs": result.inputs}
            if result.error is None or result.name not in self._known:
                self._known[result.name] = about | {"identity": result.identity}

    def snapshot(self) -> "Batch":
        """Return a copy that another thread can summarise while this one goes on."""
        twin = copy(self)
        vars(twin).update({key: dict(own) for key, own in vars(self).items() if type(own) is dict})
        return twin

    def summarise(self) -> tuple[BatchResult, list[ObjectCountError]]:
        """Write the summaries. Also return where the lab sheet misfits this run's cubes."""
        order, outdated = list(self._given), sorted(self._outdated)
        if self.results.keys() != self._given.keys():
            order = sorted(self.results, key=lambda name: self.results[name].source)
        notes = list(self.notes)
        if outdated:
            notes.append(
                "Not in the tables or the report, since the model, options or files have changed: "
                f"{some_of(outdated)}. Their rows are in *.outdated.csv."
            )
        cubes, misfits = with_sheet([self.results[name] for name in order], self._cells)
        notes += [f"{error.args[0]} Its objects have no lab values." for error in misfits.values()]
        result = self._write(
            self._result(cubes, [*_notes_on_copies(cubes), *notes]),
            self._result([self._outdated[name] for name in outdated], []),
        )
        self.options.on_summary(result)
        return result, [error for name, error in misfits.items() if name in self._given]

    def _result(self, cubes: Sequence[CubeResult], notes: list[str]) -> BatchResult:
        fields = [self._fields[cube.name] for cube in cubes]
        tables = joined_table(cubes, fields, "areas"), joined_table(cubes, fields, "objects")
        return BatchResult(self.work.out, tuple(cubes), *tables, tuple(notes), self._report)

    def _earlier(self, task: CubeTask) -> CubeResult | None:
        """Return the result that an earlier run left, if it still holds."""
        note = self._known.get(task.name)
        if note is None or note["source"] != str(task.source):
            return None
        return (
            self.work.finished(task) or ("check" in note and self.work.archived(task, note)) or None
        )

    def _take_up(self, name: str) -> None:
        """Keep the result of a cube that only an earlier run was given."""
        note, regions = self._known[name], self.options.regions
        source = Path(note["source"])
        fields = self._fields.setdefault(name, {"cube": "", "file": str(source)})
        regions = (
            None if isinstance(regions, list | tuple) else regions_for(regions, source, fields)
        )
        task = CubeTask(name, source, day_of(self.work.model, fields), regions)
        if (done := self._earlier(task)) is None:
            self._outdated[name] = self.work.result(task, note)
        else:
            self.results[name] = done

    def _retire_replaced(self, sources: dict[str, Path]) -> None:
        """Keep the results of scans whose files now hold other values, as on a card used again."""
        retired = []
        for name, source in sources.items():
            note = self._known.get(name)
            if note is not None and note["source"] == str(source) and is_replaced(note):
                with suppress(
                    OSError, FileError
                ):  # the map is then in the way, and fails that cube
                    if (kept := self.work.retire(CubeTask(name, source))) is not None:
                        self._known[kept] = self.work.checkpoints.content(kept)
                        self._fields |= {kept: self._fields[name]} if name in self._fields else {}
                        retired.append(name)
        if retired:
            maps = " The earlier maps are kept as *.outdated.tif." if self.work.outputs("") else ""
            self.notes[
                f"Other values have taken the place and name of {some_of(retired)}.{maps}"
            ] = None


def found_cubes(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return the cubes in files, folders and patterns, by the paths under which they are noted."""
    if not (sources := [plain_path(path) for path in find_cubes(inputs)]):
        given = inputs if isinstance(inputs, str | os.PathLike) else ", ".join(map(str, inputs))
        raise DataError(f"No cube was found in {given}.")
    return sources


def day_of(model: Model | None, fields: dict[str, Any]) -> Any:
    """Return the field by which a model scales, if it does."""
    if model is None or not isinstance(scaling := model.recipe.scaling, Channel):
        return None
    return {name.casefold(): value for name, value in fields.items()}.get(scaling.by.casefold())


def with_sheet(
    cubes: Sequence[CubeResult], cells: dict[str, Any]
) -> tuple[list[CubeResult], dict[str, ObjectCountError]]:
    """Add the lab values to each cube's objects, and say for which cubes they do not fit."""
    results, misfits = [], {}
    for cube in cubes:
        try:
            results.append(with_lab_values(cube, cells.get(cube.name)))
        except ObjectCountError as error:
            results.append(cube)
            misfits[cube.name] = error
    return results, misfits


def _stored(path: Path) -> dict[str, Any]:
    """Return what earlier runs knew of their cubes, whose pattern or sheet may be another."""
    with suppress(OSError, ValueError, TypeError):
        return {} | json.loads(path.read_text("utf-8"))
    return {}


def _notes_on_copies(cubes: Sequence[CubeResult]) -> list[str]:
    """Name the cubes that have the very same areas and objects, as a scan and its copy have."""
    names = defaultdict(list)
    for cube in cubes:
        pixels, places = cube.areas.get("pixels", []), cube.objects.get("y", [])
        # Given regions and whole images lie in the same place in every scan.
        is_whole = cube.shape is not None and cube.objects.get("area") == [math.prod(cube.shape)]
        if sum(map(bool, pixels)) > 1 or (places and cube.regions is None and not is_whole):
            names[repr((cube.shape, pixels, places, cube.objects.get("x")))].append(cube.name)
    return [
        f"{some_of(same)} have the very same results. If they are copies of one scan, the tables "
        "count it more than once."
        for same in names.values()
        if len(same) > 1
    ]
