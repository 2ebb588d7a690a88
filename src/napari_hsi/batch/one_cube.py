"""The work of a batch on one cube. It reads and writes the files itself, wherever it runs."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.batch.names import REPLACED, about_source, is_archived
from napari_hsi.batch.results import CubeResult
from napari_hsi.core.blocks import compute
from napari_hsi.core.checkpoints import Checkpoints
from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import CancelledError, FileError, HsiError
from napari_hsi.core.files import fingerprint, is_disk_full
from napari_hsi.core.fingerprints import changed_error
from napari_hsi.core.ownership import check_output, chosen_names, is_ours, seal
from napari_hsi.core.progress import Progress
from napari_hsi.extraction.resuming import opening_token
from napari_hsi.io.save import save_cube
from napari_hsi.predict.model import Model
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.predict.verdicts import cube_verdicts
from napari_hsi.qa.areas import class_areas
from napari_hsi.qa.health import CubeCheck, check_cube
from napari_hsi.qa.pictures import thumbnails


@dataclass(frozen=True)
class CubeTask:
    """A cube, the name of its map, and its day where the model scales by day."""

    name: str
    source: Path
    batch: Any = None


@dataclass(frozen=True)
class CubeClassifier:
    """What is done to each task."""

    model: Model
    model_checksum: str
    out: Path
    checkpoints: Checkpoints
    opener: Callable[[Path], xr.DataArray]
    resample: bool
    probabilities: bool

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

    def archived(self, task: CubeTask, content: dict[str, Any]) -> CubeResult | None:
        """Return the result of an earlier run of this model, if its scan has been moved away."""
        if REPLACED in content or not is_archived(content) or not self.map_path(task.name).exists():
            return None
        if self.model_checksum not in self.checkpoints.settings(task.name):
            return None
        return replace(self.result(task, content), resumed=True)

    def retire(self, task: CubeTask, content: dict[str, Any]) -> str | None:
        """Keep the map and the note of a scan that was replaced. Returns their new name."""
        if (name := self._set_aside(task, self.map_path(task.name))) is not None:
            self.checkpoints.write(name, "", {}, content | {REPLACED: True})
        return name

    def map_path(self, name: str) -> Path:
        """Return the file of a cube's map."""
        return self.out / f"{name}.tif"

    def __call__(self, task: CubeTask, progress: Progress) -> CubeResult:
        """Classify the cube. Only a full disk or cancelling stops the batch."""
        try:
            return self.result(task, self._classify(task, progress))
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
                except (OSError, FileError):  # Windows cannot rename a file that is open elsewhere
                    cause += f" {path.name} is still that of an earlier run."
            return CubeResult(task.name, task.source, error=cause)

    def _classify(self, task: CubeTask, progress: Progress) -> dict[str, Any]:
        settings, (target, layers) = self._settings(task), self._outputs(task)
        with self._chosen_names(task):
            for path in (target, layers)[: 1 + self.probabilities]:
                check_output(path)
        cube = self.opener(task.source)
        about = about_source(task.source, inputs_of(cube))
        if self.resample:
            cube = cube.hsi.resample(self.model.preparation.axis.require_wavelengths("Resampling"))
        maps = CubeMaps(self.model, cube, batch=task.batch)
        maps.hold_mask(progress)
        lazy = maps.prediction()
        values = compute(lazy, progress=progress, what="Classifying")
        prediction = lazy.copy(data=values)
        content = about | {
            "shape": values.shape,
            "check": check_cube(maps, values).to_dict(),
            "areas": {} if self.model.is_regression else class_areas(prediction).to_dict("list"),
            "objects": cube_verdicts(maps, values).to_dict("list")
            if has_objects(self.model)
            else {},
        }
        pictures = thumbnails(cube, prediction)
        for file, before in about["inputs"].items():
            if fingerprint(file) != before:
                raise changed_error(Path(file))
        with self._chosen_names(task):
            written = [save_cube(prediction, target), *self._pictures(task)]
            if self.probabilities:
                written.append(save_cube(maps.probabilities(), layers, progress=progress))
        if not self.probabilities:
            self._set_aside(task, layers)
        for path, picture in zip(self._pictures(task), pictures, strict=True):
            path.write_bytes(picture)
        # By relative paths, so that the folder of results can be moved.
        files = {os.path.relpath(p, self.checkpoints.folder): fingerprint(p) for p in written}
        self.checkpoints.write(task.name, settings, about["inputs"] | files, content)
        return content

    def result(self, task: CubeTask, content: dict[str, Any]) -> CubeResult:
        """Return what a note says, whether it still holds or not."""
        check = CubeCheck.from_dict(content["check"])
        tables = {key: content[key] for key in ("areas", "objects", "inputs")}
        tables["shape"] = tuple(content["shape"]) if "shape" in content else None
        target, files = self.map_path(task.name), self._pictures(task)
        pictures = files if all(path.exists() for path in files) else None
        return CubeResult(task.name, task.source, target, check=check, pictures=pictures, **tables)

    def _settings(self, task: CubeTask) -> str:
        options = (self.model_checksum, self.resample, self.probabilities, task.batch)
        return f"{opening_token(self.opener, task.source)} {options!r}"

    def _outputs(self, task: CubeTask) -> tuple[Path, Path]:
        return self.map_path(task.name), self.out / f"{task.name}.probabilities.tif"

    def _pictures(self, task: CubeTask) -> tuple[Path, Path]:
        return self.checkpoints.path(task.name, ".jpg"), self.checkpoints.path(task.name, ".png")

    def _set_aside(self, task: CubeTask, path: Path) -> str | None:
        """Move away what an earlier run wrote from another model or input, and return its name."""
        with self._chosen_names(task):
            if not is_ours(path):
                return None
            stem = path.relative_to(self.out).as_posix().removesuffix(".tif")
            names = (f"{stem}.outdated" + (f" ({n})" if n > 1 else "") for n in count(1))
            name = next(name for name in names if not self._is_retired(name))
            check_output(outdated := self.map_path(name))
            seal(path.replace(outdated), outdated)
            return name

    def _is_retired(self, name: str) -> bool:
        return self.checkpoints.path(name).exists() and self.map_path(name).exists()

    def _chosen_names(self, task: CubeTask) -> AbstractContextManager[None]:
        noted = partial(self.checkpoints.wrote, task.name)
        return chosen_names(state=self.checkpoints.folder, also_ours=noted)


def has_objects(model: Model) -> bool:
    """Say whether a model's batch has a table of objects."""
    return model.recipe.mask is not None or not model.recipe.per_pixel
