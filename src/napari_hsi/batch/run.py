"""A run over many cubes: it names them, skips what is finished and keeps earlier results."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from napari_hsi.batch.lab_values import cells_of, with_lab_values
from napari_hsi.batch.names import REPLACED, Notes, is_replaced
from napari_hsi.batch.options import Options
from napari_hsi.batch.results import BatchResult, CubeResult
from napari_hsi.batch.rows import Entry
from napari_hsi.batch.spool import Spool
from napari_hsi.batch.summaries import Contents, Summaries
from napari_hsi.batch.work import CubeTask, CubeWork
from napari_hsi.core.drafts import remove_drafts
from napari_hsi.core.errors import DataError, FileError, some_of
from napari_hsi.core.files import locked, plain_path, write_text
from napari_hsi.core.typing import PathLike
from napari_hsi.extraction.jobs import CubePlan, regions_for
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.tables.object_rows import ObjectCountError, count_error
from napari_hsi.predict.model import Model

_FIELDS, _CELLS = "fields.json", "lab values.json"


class Batch:
    """The cubes of a folder of results. More can be added for as long as it is ``held``.

    Their rows lie in a spool. Adding a cube reads nothing of the others.
    """

    def __init__(self, work: CubeWork, options: Options, summaries: Summaries) -> None:
        self.work, self.options, self.summaries = work, options, summaries
        self.entries: dict[str, Entry] = {}
        """By name, in the order in which they were done."""
        self._outdated: dict[str, Entry] = {}
        self._notes: dict[str, None] = {}
        self._misfits: dict[str, ObjectCountError] = {}
        self._spool = Spool()
        self._known = Notes(self._spool)
        self._earlier: set[str] = set()
        """The names from earlier runs that this one has not looked at yet."""
        self._fields: dict[str, Any] = {}
        self._cells: dict[str, Any] = {}

    def run(self, sources: Sequence[Path], plan: CubePlan, *, afresh: bool = False) -> BatchResult:
        """Do these cubes, and write the summaries."""
        with self.held(sources if afresh else None):
            names = dict.fromkeys(self.add(sources, plan))
            order = list(names)
            if names.keys() != self.entries.keys():
                order = sorted(self.entries, key=lambda name: self.entries[name].cube.source)
            result = self.summarise(order=order)
        if misfits := [self._misfits[name] for name in names if name in self._misfits]:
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
            for name, note in work.checkpoints.all():
                if wanted is not None and (note["source"] not in wanted or REPLACED in note):
                    dropped.append(name)
                elif work.is_kept(name) or (REPLACED not in note and Path(note["source"]).exists()):
                    self._known.put(name, note)
                    self._earlier.add(name)
            work.checkpoints.forget(dropped)
            self._fields, self._cells = _stored(folder / _FIELDS), _stored(folder / _CELLS)
            remove_drafts({(work.out / name).parent for name in self._earlier})
            yield

    def add(self, sources: Sequence[Path], plan: CubePlan) -> list[str]:
        """Do those of these cubes that are not done yet. Returns the names of all."""
        names = self._known.names_for(sources)
        self._retire_replaced(dict(zip(names, sources, strict=True)))
        todo = self._unfinished(names, sources, plan)
        for result in self.options.results(self.work, todo, self.work.doing):
            if result.error is None or self._known.get(result.name) is None:
                about = {"source": str(result.source), "inputs": result.inputs}
                self._known.put(result.name, about | {"identity": result.identity})
            self.options.on_result(self._keep(result))
        return names

    def give_up(self, causes: Mapping[Path, str]) -> None:
        """List these cubes as failed, unless they have a result."""
        sources = list(causes)
        names, plan = self._known.names_for(sources), self.options.plan(sources, lenient=True)
        for name, source, fields in zip(names, sources, plan.fields, strict=True):
            if name not in self.entries:
                self._fields[name] = fields
                self._keep(CubeResult(name, source, error=causes[source]))

    def resume(self, sources: Sequence[Path]) -> list[Path]:
        """Take up what earlier runs have finished, and open no cube. Returns the other sources."""
        noted = {note["source"] for name in self._earlier if (note := self._known.get(name))}
        seen = [source for source in sources if str(source) in noted]
        plan = self.options.plan(seen, lenient=True)
        todo = {task.source for task in self._unfinished(self._known.names_for(seen), seen, plan)}
        return [source for source in sources if source in todo or str(source) not in noted]

    def summarise(
        self,
        notes: Iterable[str] = (),
        *,
        order: Iterable[str] | None = None,
        is_live: bool = False,
    ) -> BatchResult:
        """Write the summaries, with these notes too. ``is_live`` says that more cubes will come."""
        newest, outdated = list(self.entries.values()), sorted(self._outdated)
        if order is None:
            entries = sorted(newest, key=attrgetter("order"))
        else:
            entries = [self.entries[name] for name in order]
        told = [*_notes_on_copies(entries), *self._notes, *notes]
        if outdated:
            told.append(
                "Not in the tables or the report, since the model, options or files have changed: "
                f"{some_of(outdated)}. Their rows are in *.outdated.csv."
            )
        misfits = (self._misfits[name] for name in sorted(self._misfits))
        told += [f"{error.args[0]} Its objects have no lab values." for error in misfits]
        old = [self._outdated[name] for name in outdated]
        result = self.summaries.write(Contents(entries, told, old, newest if is_live else None))
        self.options.on_summary(result)
        return result

    def _unfinished(
        self, names: Sequence[str], sources: Sequence[Path], plan: CubePlan
    ) -> list[CubeTask]:
        """Note the cubes' fields, take up the results that still hold, and return the others."""
        self._notes |= dict.fromkeys(plan.notes)
        self._store(_FIELDS, self._fields, dict(zip(names, plan.fields, strict=True)))
        cells = {name: cells_of(plan.rows, self._fields[name]["cube"]) for name in names}
        self._store(_CELLS, self._cells, cells)
        self._earlier.difference_update(names)
        todo = []
        for name, source, regions in zip(names, sources, plan.regions, strict=True):
            task = CubeTask(name, source, day_of(self.work.model, self._fields[name]), regions)
            if (done := self._finished(task)) is None:
                todo.append(task)
            elif name not in self.entries:
                self.options.on_result(self._keep(done))
        while self._earlier:
            self._take_up(self._earlier.pop())
        return todo

    def _store(self, file: str, stored: dict[str, Any], new: dict[str, Any]) -> None:
        if new := {name: one for name, one in new.items() if one != stored.get(name)}:
            stored |= new
            write_text(self.work.checkpoints.folder / file, json.dumps(stored, default=str))

    def _keep(self, cube: CubeResult) -> CubeResult:
        """Put a result in the tables. Returns it, with its rows in the spool."""
        name, cube = cube.name, self._spooled(cube)
        for earlier in (self.entries, self._outdated, self._misfits):
            earlier.pop(name, None)
        joined = cube
        try:
            joined = with_lab_values(cube, self._cells.get(name))
        except ObjectCountError as error:
            self._misfits[name] = error.with_traceback(None)
        self.entries[name] = Entry.of(joined, self._fields[name])
        return cube

    def _spooled(self, cube: CubeResult) -> CubeResult:
        areas, objects = map(self._spool.mapping, (cube.areas, cube.objects))
        return replace(cube, areas=areas, objects=objects, inputs=self._spool.files(cube.inputs))

    def _finished(self, task: CubeTask) -> CubeResult | None:
        """Return the result that an earlier run left, if it still holds."""
        note = self._known.get(task.name)
        if note is None or note["source"] != str(task.source):
            return None
        return self.work.finished(task) or ("check" in note and self.work.archived(task)) or None

    def _take_up(self, name: str) -> None:
        """Keep the result of a cube that only an earlier run was given."""
        note, regions = self.work.checkpoints.content(name), self.options.regions
        source = Path(note["source"])
        fields = self._fields.setdefault(name, {"cube": "", "file": str(source)})
        regions = (
            None if isinstance(regions, list | tuple) else regions_for(regions, source, fields)
        )
        task = CubeTask(name, source, day_of(self.work.model, fields), regions)
        if (done := self._finished(task)) is None:
            self._outdated[name] = Entry.of(self._spooled(self.work.result(task, note)), fields)
        else:
            self._keep(done)

    def _retire_replaced(self, sources: dict[str, Path]) -> None:
        """Keep the results of scans whose files now hold other values, as on a card used again."""
        retired = []
        for name, source in sources.items():
            note = self._known.get(name)
            if note is not None and note["source"] == str(source) and is_replaced(note):
                # If it cannot be moved, the map is in the way, and fails that cube.
                with suppress(OSError, FileError):
                    if (kept := self.work.retire(CubeTask(name, source))) is not None:
                        self._known.put(kept, self.work.checkpoints.content(kept))
                        self._earlier.add(kept)
                        self._fields |= {kept: self._fields[name]} if name in self._fields else {}
                        retired.append(name)
        if retired:
            maps = " The earlier maps are kept as *.outdated.tif." if self.work.outputs("") else ""
            self._notes[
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
    if model is None or (column := model.recipe.batch_column) is None:
        return None
    return {name.casefold(): value for name, value in fields.items()}.get(column.casefold())


def _stored(path: Path) -> dict[str, Any]:
    """Return what earlier runs knew of their cubes, whose pattern or sheet may be another."""
    with suppress(OSError, ValueError, TypeError):
        return {} | json.loads(path.read_text("utf-8"))
    return {}


def _notes_on_copies(entries: Sequence[Entry]) -> list[str]:
    names = defaultdict(list)
    for entry in entries:
        if entry.likeness is not None:
            names[entry.likeness].append(entry.cube.name)
    return [
        f"{some_of(same)} have the very same results. If they are copies of one scan, the tables "
        "count it more than once."
        for same in names.values()
        if len(same) > 1
    ]
