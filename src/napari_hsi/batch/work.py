"""The work of a batch on one cube. It reads and writes the files itself, wherever it runs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

import xarray as xr
from dask.tokenize import tokenize

from napari_hsi.batch.names import REPLACED, about_source, is_archived
from napari_hsi.batch.results import CubeResult
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.cube import inputs_of, name_of
from napari_hsi.core.errors import CancelledError, DataError, FileError, HsiError
from napari_hsi.core.files import fingerprint, is_disk_full
from napari_hsi.core.fingerprints import changed_error
from napari_hsi.core.ownership import check_output, chosen_names, is_ours, seal
from napari_hsi.core.progress import Progress
from napari_hsi.core.regions import Regions
from napari_hsi.extraction.jobs import Polygons
from napari_hsi.extraction.resuming import opening_token
from napari_hsi.io.regions import open_regions
from napari_hsi.io.save import save_cube
from napari_hsi.predict.model import Model
from napari_hsi.qa.health import CubeCheck


@dataclass(frozen=True, eq=False)
class CubeTask:
    """A cube, the name of its results, its regions, and its day where the model scales by day."""

    name: str
    source: Path
    batch: Any = None
    regions: Any = None

    def regions_on(self, cube: xr.DataArray, polygons: Polygons) -> Regions | None:
        """Return the task's regions, if it has any."""
        if self.regions is None:
            return None
        regions = open_regions(self.regions, cube, **vars(polygons))
        if not len(regions.runs):
            raise DataError(f"The regions cover no pixel of {name_of(cube)}.")
        return regions


@dataclass(frozen=True, eq=False)
class Findings:
    """What the work found in a cube."""

    check: CubeCheck
    objects: dict[str, list[Any]]
    pictures: Sequence[bytes]
    areas: dict[str, list[Any]] = field(default_factory=dict)
    maps: Mapping[Path, xr.DataArray] = field(default_factory=dict)
    """By the files to write them to."""


@dataclass(frozen=True)
class CubeWork(ABC):
    """What is done to each task, and how a later run knows that it has been done."""

    doing: ClassVar[str]
    """As in "Classifying"."""

    out: Path
    checkpoints: Checkpoints
    opener: Callable[[Path], xr.DataArray]
    polygons: Polygons
    model: Model | None
    method: str
    """A checksum of the model, or of what is measured."""

    @abstractmethod
    def find(
        self, task: CubeTask, cube: xr.DataArray, regions: Regions | None, progress: Progress
    ) -> Findings:
        """Do the work, and write nothing."""

    @property
    def needs_reflectance(self) -> bool:
        """Whether a scan in counts is of no use without its references."""
        return self.model is not None and self.model.kind in ("reflectance", "absorbance")

    def options(self, task: CubeTask) -> tuple[Any, ...]:
        """Return whatever else the findings depend on."""
        return (task.batch,)

    def outputs(self, name: str) -> tuple[Path, ...]:
        """Return the files that a cube's findings may be written to. The first is its map."""
        return ()

    def is_kept(self, name: str) -> bool:
        """Say whether the user has left a cube's map, if there is such a thing, in its place."""
        return all(path.exists() for path in self.outputs(name)[:1])

    def finished(self, task: CubeTask) -> CubeResult | None:
        """Return the result of an earlier run, if its model, settings and files are unchanged."""

        def is_copy(path: Path) -> bool:
            with self._chosen_names(task):
                return path in self._pictures(task) or is_ours(Path(os.path.normpath(path)))

        content = self.checkpoints.read(task.name, self._settings(task), is_copy)
        # Version 0.1.0 noted no shape, and numbered objects in another order.
        if content is None or (content["objects"] and "shape" not in content):
            return None
        return replace(self.result(task, content), resumed=True)

    def archived(self, task: CubeTask) -> CubeResult | None:
        """Return the result of an earlier run of this method, if its scan has been moved away."""
        content = self.checkpoints.content(task.name)
        if content is None or REPLACED in content or not is_archived(content):
            return None
        if not self.is_kept(task.name) or self.method not in self.checkpoints.settings(task.name):
            return None
        return replace(self.result(task, content), resumed=True)

    def retire(self, task: CubeTask) -> str | None:
        """Keep the map and the note of a scan that was replaced. Returns their new name."""
        if maps := self.outputs(task.name):
            name = self._set_aside(task, maps[0])
        else:
            name = self._free_name(task.name)
        if name is not None and (content := self.checkpoints.content(task.name)) is not None:
            self.checkpoints.write(name, "", {}, content | {REPLACED: True})
            return name
        return None

    def __call__(self, task: CubeTask, progress: Progress) -> CubeResult:
        """Do the task. Only a full disk or cancelling stops the batch."""
        try:
            return self.result(task, self._do(task, progress))
        except CancelledError:
            raise
        except Exception as error:
            if is_disk_full(error):
                raise FileError(
                    f"The disk that holds {self.out} is full. Finished maps are whole: "
                    "make room and run the same job again to resume."
                ) from error
            cause = (
                str(error) if isinstance(error, HsiError) else f"{type(error).__name__}: {error}"
            )
            for path in self.outputs(task.name):
                try:
                    self._set_aside(task, path)
                except (OSError, FileError):  # Windows cannot rename a file that is open elsewhere
                    if os.path.isfile(path):  # noqa: PTH113 (never raises)
                        cause += f" {path.name} is still that of an earlier run."
            return CubeResult(task.name, task.source, error=cause)

    def result(self, task: CubeTask, content: dict[str, Any]) -> CubeResult:
        """Return what a note says, whether it still holds or not."""
        files = self._pictures(task)
        return CubeResult(
            task.name,
            task.source,
            next(iter(self.outputs(task.name)), None),
            check=CubeCheck.from_dict(content["check"]),
            areas=content["areas"],
            objects=content["objects"],
            inputs=content["inputs"],
            identity=content.get("identity"),
            regions=content.get("regions"),
            pictures=files if all(path.exists() for path in files) else None,
            shape=tuple(content["shape"]) if "shape" in content else None,
        )

    def _do(self, task: CubeTask, progress: Progress) -> dict[str, Any]:
        settings, outputs = self._settings(task), self.outputs(task.name)
        self._check_outputs(task, outputs[:1])
        cube = self.opener(task.source)
        about = about_source(task.source, inputs_of(cube))
        regions = task.regions_on(cube, self.polygons)
        drawn = None if regions is None else {file: fingerprint(file) for file in regions.inputs}
        found = self.find(task, cube, regions, progress)
        for file, before in about["inputs"].items():
            if fingerprint(file) != before:
                raise changed_error(Path(file))
        self._check_outputs(task, [path for path in outputs[1:] if path in found.maps])
        with self._chosen_names(task):
            written = [
                save_cube(data, path, progress=progress) for path, data in found.maps.items()
            ]
        for path in outputs:
            if path not in found.maps:
                self._set_aside(task, path)
        for path, picture in zip(self._pictures(task), found.pictures, strict=True):
            path.write_bytes(picture)
            written.append(path)
        content = about | {"regions": drawn, "shape": cube.shape[1:], "areas": found.areas}
        content |= {"check": found.check.to_dict(), "objects": found.objects}
        # By relative paths, so that the folder of results can be moved.
        files = {os.path.relpath(p, self.checkpoints.folder): fingerprint(p) for p in written}
        files |= about["inputs"] | (drawn or {})
        self.checkpoints.write(task.name, settings, files, content)
        return content

    def _check_outputs(self, task: CubeTask, paths: Sequence[Path]) -> None:
        with self._chosen_names(task):
            for path in paths:
                check_output(path)

    def _settings(self, task: CubeTask) -> str:
        options = (self.method, *self.options(task))
        if isinstance(regions := task.regions, Path):
            options += (str(regions), self.polygons)
        elif regions is not None:
            options += (tokenize(regions), self.polygons)
        return f"{opening_token(self.opener, task.source)} {options!r}"

    def _pictures(self, task: CubeTask) -> tuple[Path, ...]:
        layers = self.model.target.n_outputs if self.model and self.model.target.layers else 1
        suffixes = [".jpg", ".png", *(f".{number}.png" for number in range(2, layers + 1))]
        return tuple(self.checkpoints.path(task.name, suffix) for suffix in suffixes)

    def _set_aside(self, task: CubeTask, path: Path) -> str | None:
        """Move away what an earlier run wrote from another model or input, and return its name."""
        with self._chosen_names(task):
            if not is_ours(path):
                return None
            name = self._free_name(path.relative_to(self.out).as_posix().removesuffix(".tif"))
            check_output(outdated := self.outputs(name)[0])
            seal(path.replace(outdated), outdated)
            return name

    def _free_name(self, stem: str) -> str:
        names = (f"{stem}.outdated" + (f" ({n})" if n > 1 else "") for n in count(1))
        return next(n for n in names if not (self.checkpoints.path(n).exists() and self.is_kept(n)))

    def _chosen_names(self, task: CubeTask) -> AbstractContextManager[None]:
        noted = partial(self.checkpoints.wrote, task.name)
        return chosen_names(state=self.checkpoints.folder, also_ours=noted)
