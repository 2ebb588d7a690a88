"""The job of the Run page, its latest run, and the map that this wrote of the cube in view."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from psygnal import Signal

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.batch_run import Run, carry_out, read_run
from napari_hsi.gui.state.checking import Checking
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.findings import Finding
from napari_hsi.gui.state.learning import Learning
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.state.sources import Sources
from napari_hsi.gui.state.traits import Measuring
from napari_hsi.io.maps import open_map
from napari_hsi.predict.model import Model
from napari_hsi.project.folder import MODEL_FILE
from napari_hsi.project.job import BatchJob, PastRun
from napari_hsi.project.records import Kept
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.spectra.opening import Opening

if TYPE_CHECKING:
    from napari_hsi.batch.results import BatchResult, CubeResult
    from napari_hsi.learn.evaluation.result import Evaluation

KEY = "batch"
RECIPE_FILE = "objects.toml"
"""In the project's folder, for a copied command that measures."""


class Running:
    """What the Run page does."""

    changed = Signal()

    def __init__(
        self,
        state: ProjectState,
        learning: Learning,
        sources: Sources,
        measuring: Measuring,
        checking: Checking,
    ) -> None:
        self._state, self._learning, self._sources = state, learning, sources
        self._measuring, self._checking = measuring, checking
        self.finding = Derived[Finding](state.tasks, "saved map")
        """The map that the run wrote of the cube in view."""
        self.scheduler = ""
        self.sheet: Path | None = None
        self.regions: Path | None = None
        self.margin, self.measures, self.watch = "", False, False
        self.unit: str | None = None
        self.run: Run | None = None
        self._folder: Path | None = None
        self._out: Path | None = None
        self._pattern: str | None = None
        state.started.connect(self._forget)
        state.changed.connect(self._follow)
        self.changed.connect(self._follow)

    @property
    def model(self) -> Model | None:
        """The model that the job uses."""
        return self._measuring.model if self.measures else self._state.project.model

    @property
    def is_ready(self) -> bool:
        """Whether the job has all that it needs."""
        return self.folder is not None and (self.measures or self.model is not None)

    @property
    def folder(self) -> Path | None:
        """The folder of scans: the chosen one, else that of the project's first cube."""
        return self._folder or next((e.path.parent for e in self._state.project.entries), None)

    @property
    def out(self) -> Path | None:
        """The folder for the results: the chosen one, else one beside the scans'."""
        folder = self.folder
        ending = "traits" if self.measures else "maps"
        return self._out or (folder and folder.parent / f"{folder.name}_{ending}")

    @property
    def pattern(self) -> str:
        """How file names are read: as typed, else as on the Data page."""
        return self._sources.pattern if self._pattern is None else self._pattern

    @property
    def opening(self) -> Opening:
        """How the scans are opened: as the cube in view is."""
        return Opening() if (entry := self._state.entry) is None else entry.opening

    @property
    def is_busy(self) -> bool:
        """Whether a batch is running."""
        return self._state.tasks.is_busy(KEY)

    @property
    def why_stale(self) -> str:
        """How the results differ from those of the job as it stands; empty if they do not."""
        if (run := self.run) is None:
            return ""
        if run.job.measures != self.measures:
            return "these are the results of the other task"
        if run.model is not self.model:
            return "made with an earlier model"
        if self.measures and (run.recipe, run.job.indices) != (
            self._recipe(),
            self._measuring.indices,
        ):
            return "measured with another mask or other indices"
        if run.job.folder != self.folder:
            return f"these are the results of {run.job.folder.name}"
        if self.opening != run.job.opening:
            return "the scans were not opened as the cube in view is"
        return ""

    @property
    def is_stale(self) -> bool:
        """Whether the results are of another model, folder or calibration than those chosen."""
        return bool(self.why_stale)

    @property
    def can_resume(self) -> bool:
        """Whether the job as it stands was begun and stopped."""
        run = self.run
        if run is None or run.is_trial or not (run.problem and run.total) or self.is_stale:
            return False
        return run.job == self.job()

    def choose(
        self, *, folder: Path | None = None, out: Path | None = None, pattern: str | None = None
    ) -> None:
        """Change the job."""
        self._folder = folder.absolute() if folder else self._folder
        self._out = out.absolute() if out else self._out
        self._pattern = self._pattern if pattern is None else pattern.strip()
        self.changed.emit()

    def use_sheet(self, path: Path | None) -> None:
        """Add the columns of a lab sheet to the tables, or no longer."""
        self.sheet = path and path.absolute()
        self.changed.emit()

    def set(
        self, name: Literal["measures", "watch", "regions", "margin", "unit"], value: Any
    ) -> None:
        """Change one of the job's options."""
        setattr(self, name, value)
        self.changed.emit()

    def job(self) -> BatchJob:
        """Return the job as it stands, or say what it lacks."""
        if self.folder is None or self.out is None:
            raise DataError("Choose a folder of scans first.")
        return BatchJob(
            self.folder,
            self.out,
            self.opening,
            self.pattern or None,
            self.scheduler.strip() or None,
            self.sheet,
            self.regions,
            self.margin.strip() or None if self.regions else None,
            None if self.measures else self.unit,
            self.watch,
            self.measures,
            self._measuring.indices if self.measures else None,
        )

    def warm_up(self) -> None:
        """Draw the score's figures for the report now, since that takes longer than small cubes."""

        if (evaluation := self._evaluation()) is None or self.measures:
            return

        def draw(progress: Progress) -> None:
            from napari_hsi.qa.result_pages import details

            details(evaluation)

        self._state.tasks.run("report figures", draw, otherwise=lambda _: None)

    def start(self, *, trial: bool = False) -> None:
        """Do the folder, or three cubes from across it. A second call does nothing."""
        if self.is_busy:
            return
        model, job = self.model if self.measures else self._learning.need_model(), self.job()
        job = replace(job, out=job.out / "trial", watch=False) if trial else job
        self.run = run = Run(job, model, trial, self._recipe(), self._evaluation())

        def end(result: "BatchResult | None", problem: str = "") -> None:
            run.result, run.problem = result, problem
            self._keep(run)
            self.changed.emit()

        work, stop = partial(carry_out, run), partial(end, None)
        self._state.tasks.run(KEY, work, end, title="The run", otherwise=stop)
        self.changed.emit()

    def stop(self) -> None:
        """Cancel the batch. What is finished stays, and is not done again."""
        if self.run is not None and self.run.job.watch:
            self.run.is_stopping = True  # it still writes its tables
        else:
            self._state.tasks.cancel_key(KEY)

    def open(self, cube: "CubeResult") -> None:
        """Show a cube of the run, adding it to the project if it is not there."""
        if self.run is not None:
            self._sources.add([cube.source], self.run.job.opening)

    def copy(self, *, python: bool) -> str:
        """Return the job as a script or a command, which uses the project's saved model."""
        used = self.model if self.measures else self._learning.need_model()
        job, folder, finding = self.job(), self._state.save_now(), self._recipe()
        recipe = None if finding is None else finding.save(folder / RECIPE_FILE)
        files = None if used is None else folder / MODEL_FILE, recipe
        return job.as_python(*files) if python else job.as_command(*files)

    def _recipe(self) -> Recipe | None:
        """Return what the Objects page finds the objects by, if the job measures them."""
        recipe = self._state.project.recipe
        if not self.measures:
            return None
        found = {"mask": recipe.mask, "cleanup": recipe.cleanup, "unit": recipe.unit}
        return Recipe(pixel_steps=recipe.smoothing, seed=recipe.seed).replace(**found)

    def _evaluation(self) -> "Evaluation | None":
        """Return the score, if it is that of the model in use."""
        return self._checking.need_score() if self._checking.is_of_model else None

    def _forget(self) -> None:
        self.run = self._folder = self._out = self._pattern = self.sheet = self.regions = None
        project = self._state.project
        if project.last_run is not None:
            read = partial(read_run, project.last_run, project.model)
            self._state.tasks.run("last run", read, self._bring_back)

    def _keep(self, run: Run) -> None:
        if run.cubes:
            facts = run.job, run.model_checksum, run.is_trial, run.total
            past = PastRun(*facts, [] if run.result else run.cubes, run.result, run.problem)
            self._state.update(replace(self._state.latest(), last_run=Kept.of(past)))

    def _bring_back(self, run: Run | None) -> None:
        if run is not None and self.run is None:
            job, self.run = run.job, run
            self._folder, self._out = job.folder, job.out.parent if run.is_trial else job.out
            self._pattern, self.sheet, self.regions = job.pattern, job.sheet, job.regions
            self.margin, self.unit, self.measures = job.margin or "", job.unit, job.measures
            if job.measures:
                self._measuring.indices = job.indices and tuple(job.indices)
                self._measuring.with_model, run.recipe = run.model is not None, self._recipe()
            self.changed.emit()

    def _follow(self) -> None:
        opened, run, path = self._state.opened, self.run, None
        if opened is not None and run is not None and opened.entry.window is None:
            path = next((c.map_path for c in run.cubes if c.source == opened.entry.path), None)
        value = self._learning.shown_value
        self.finding.follow(
            opened, (run, path, value), partial(_read_map, path, value) if path else None
        )


def _read_map(path: Path, value: str | None, progress: Progress) -> Finding:
    image = open_map(path)
    if "target" in image.dims:
        names = image["target"].values.tolist()
        image = image.isel(target=names.index(value) if value in names else 0)
    return Finding.of("saved map", image.compute())
