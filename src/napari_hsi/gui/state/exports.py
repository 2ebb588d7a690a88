"""Files for the user: reports, figures and tables. Each function is a worker's whole job."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.study import Study
from napari_hsi.predict.model import Model
from napari_hsi.project.history import as_frame
from napari_hsi.project.project import Project
from napari_hsi.project.studies import Outcome
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.history import History


@dataclass(frozen=True, eq=False)
class Savable:
    """A result as the Export menu writes it."""

    result: Any
    """What the report and the figures are of."""
    table: pd.DataFrame
    notice: str = ""
    """For the top of the report."""
    model: Model | None = None
    """The model that goes with a score."""

    def write_report(self, path: Path, progress: Progress) -> None:
        """Write the web page."""
        from napari_hsi.qa.report import save_report

        save_report(self.result, path, model=self.model, notice=self.notice)

    def write_figures(self, folder: Path, progress: Progress) -> None:
        """Write each figure as SVG."""
        from napari_hsi.qa.figures import save_figures

        save_figures(self.result, folder, model=self.model)

    def write_table(self, path: Path, progress: Progress) -> None:
        """Write the numbers."""
        from napari_hsi.io.tables.files import save_table

        save_table(self.table, path)


def of_design(design: Study[Outcome]) -> Savable:
    """Return a comparison or a tuning, with all its scores."""
    if (outcome := design.value) is None:
        raise DataError("Press Start under Compare and tune models first, on Check.")
    return Savable(outcome.reported, outcome.table, design.notice(outcome.recipes))


def write_history(project: Project, path: Path, progress: Progress) -> None:
    """Write a row for each model of the history."""
    Savable(None, as_frame(project).set_index("model")).write_table(path, progress)


def write_spectra(project: Project, path: Path, progress: Progress) -> None:
    """Write the table that training takes, with each class by its name."""
    from napari_hsi.io.tables.files import save_table

    save_table(project.table(progress=progress), path)


def write_parts(project: Project, path: Path, progress: Progress) -> None:
    """Write that table as a training and a test file that share no group."""
    from napari_hsi.io.tables.files import save_parts
    from napari_hsi.learn.evaluation.designs import split_table

    table, recipe = project.table(progress=progress), project.recipe
    save_parts(split_table(table, (70, 30), recipe=recipe, seed=recipe.seed), path)


def write_extrema(project: Project, path: Path, progress: Progress) -> None:
    """Draw where the labelled spectra have their minima and maxima, after the recipe's steps."""
    from napari_hsi.qa.figures import extrema_histograms, save_figure

    table = project.table(progress=progress)
    table = apply_steps(table, History.of(table).remaining(project.recipe.steps))
    save_figure(extrema_histograms(table), path)
