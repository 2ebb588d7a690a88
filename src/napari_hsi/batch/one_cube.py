"""The work of a batch on one cube. It reads and writes the files itself, wherever it runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.batch.results import CubeResult
from napari_hsi.core.blocks import compute
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import CancelledError, FileError, HsiError
from napari_hsi.core.files import fingerprint, is_disk_full
from napari_hsi.core.progress import Progress
from napari_hsi.io.finding import is_cube_file
from napari_hsi.io.save import save_cube
from napari_hsi.learn.extraction.resuming import opening_token
from napari_hsi.predict.fitted import Fitted
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.verdicts import cube_verdicts
from napari_hsi.qa.areas import class_areas
from napari_hsi.qa.health import CubeCheck, check_cube
from napari_hsi.qa.pictures import thumbnails


@dataclass(frozen=True)
class Task:
    """A cube, the name of its map, and its day where the model scales by day."""

    name: str
    source: Path
    batch: Any = None


@dataclass(frozen=True)
class CubeClassifier:
    """What is done to each task."""

    model: Fitted
    model_checksum: str
    out: Path
    checkpoints: Checkpoints
    opener: Callable[[Path], xr.DataArray]
    resample: bool
    probabilities: bool

    def finished(self, task: Task) -> CubeResult | None:
        """Return the result of an earlier run, if its model, settings and files are unchanged."""
        content = self.checkpoints.read(task.name, self._settings(task))
        return None if content is None else replace(self._result(task, content), resumed=True)

    def __call__(self, task: Task, progress: Progress) -> CubeResult:
        """Classify the cube. Only a full disk or cancelling stops the batch."""
        try:
            return self._result(task, self._classify(task, progress))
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
            for path in self._outputs(task):
                try:
                    self._set_aside(task, path)
                except OSError:  # Windows cannot rename a file that another program has open
                    cause += f" {path.name} is still that of an earlier run."
            return CubeResult(task.name, task.source, error=cause)

    def _classify(self, task: Task, progress: Progress) -> dict[str, Any]:
        settings, (target, layers) = self._settings(task), self._outputs(task)
        for path in (target, layers)[: 1 + self.probabilities]:
            if path.exists() and is_cube_file(path):
                raise FileError(f"The map would replace the cube {path}. Use another folder.")
        cube = self.opener(task.source)
        inputs = {file: fingerprint(file) for file in inputs_of(cube)}
        if self.resample:
            cube = cube.hsi.resample(self.model.preparation.axis.require_wavelengths("Resampling"))
        maps = CubeMaps(self.model, cube, batch=task.batch)
        maps.hold_mask(progress)
        lazy = maps.prediction()
        values = compute(lazy, progress=progress, what="Classifying")
        prediction, recipe = lazy.copy(data=values), self.model.recipe
        has_objects = recipe.mask is not None or not recipe.per_pixel
        content = {
            "source": str(task.source),
            "inputs": inputs,
            "check": check_cube(maps, values).to_dict(),
            "areas": {} if self.model.is_regression else class_areas(prediction).to_dict("list"),
            "objects": cube_verdicts(maps, values).to_dict("list") if has_objects else {},
        }
        written = [save_cube(prediction, target), *self._pictures(task)]
        if self.probabilities:
            written.append(save_cube(maps.probabilities(), layers, progress=progress))
        else:
            self._set_aside(task, layers)
        self.checkpoints.folder.mkdir(exist_ok=True)
        for path, picture in zip(self._pictures(task), thumbnails(cube, prediction), strict=True):
            path.write_bytes(picture)
        self.checkpoints.write(
            task.name, settings, inputs | {str(p): fingerprint(p) for p in written}, content
        )
        return content

    def _result(self, task: Task, content: dict[str, Any]) -> CubeResult:
        check = CubeCheck.from_dict(content["check"])
        tables = {key: content[key] for key in ("areas", "objects", "inputs")}
        target, pictures = self._outputs(task)[0], self._pictures(task)
        return CubeResult(task.name, task.source, target, check=check, pictures=pictures, **tables)

    def _settings(self, task: Task) -> str:
        options = (self.model_checksum, self.resample, self.probabilities, task.batch)
        return f"{opening_token(self.opener, task.source)} {options!r}"

    def _outputs(self, task: Task) -> tuple[Path, Path]:
        return self.out / f"{task.name}.tif", self.out / f"{task.name}.probabilities.tif"

    def _pictures(self, task: Task) -> tuple[Path, Path]:
        return self.checkpoints.path(task.name, ".jpg"), self.checkpoints.path(task.name, ".png")

    def _set_aside(self, task: Task, path: Path) -> None:
        """What an earlier run wrote from another model or input must not pass for this run's."""
        if self.checkpoints.wrote(task.name, path):
            path.replace(path.with_suffix(".outdated.tif"))
