"""Reports: one HTML file that holds its own pictures, runs no script and needs no network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import FileError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.paths import expanded
from napari_hsi.core.typing import PathLike
from napari_hsi.predict.model import Model
from napari_hsi.qa import batch_page
from napari_hsi.qa.batch_page import BatchEntry
from napari_hsi.qa.methods import methods_paragraph
from napari_hsi.qa.page import Report, Section, methods, render_in_parts

if TYPE_CHECKING:
    from napari_hsi.learn.bands.result import BandSelection
    from napari_hsi.learn.comparison.compare import Comparison
    from napari_hsi.learn.evaluation.designs import Transfer
    from napari_hsi.learn.evaluation.result import Evaluation
    from napari_hsi.learn.tuning.tune import Tuning
    from napari_hsi.learn.updating import Update

__all__ = ["BatchEntry", "BatchReport", "save_batch_report", "save_report"]

_NO_SCORE = (
    "This report has no accuracy: that needs labelled samples that the model has not seen. "
    "Run evaluate on the training data for one."
)


@checked
def save_report(
    result: "Evaluation | Comparison | Transfer | BandSelection | Tuning | Model | Update",
    path: PathLike,
    *,
    model: Model | None = None,
    table: xr.DataArray | None = None,
    notice: str = "",
) -> Path:
    """Write the report of a result as one HTML file, with its figures and a methods paragraph.

    Parameters
    ----------
    result
        An evaluation, a comparison, a transfer, a band selection, a tuning or a model.
    path
        The .html file to write.
    model
        With an evaluation, the model that its recipe trained. Its components, coefficients and
        outliers are then shown too.
    table
        The samples in which to look for a model's outliers; by default those of the evaluation.
    notice
        Text of your own for the top of the page.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> result = hsi.evaluate("lda", table[table["label"] > "dodder C"])
    >>> hsi.save_report(result, "report.html").name
    'report.html'
    """
    from napari_hsi.qa.inspection import inspection_of
    from napari_hsi.qa.result_pages import page_of

    target = report_path(path)
    return write_page(page_of(result, inspection_of(result, model, table)), target, notice)


def save_batch_report(
    path: PathLike,
    *,
    model: Model,
    entries: Iterable[BatchEntry],
    evaluation: "Evaluation | None" = None,
    notes: Iterable[str] = (),
    notice: str = "",
) -> Path:
    """Write the failures, class areas and contact sheet of a batch to an .html file.

    With the ``evaluation`` of the model's recipe, the report has its scores and figures too.
    """
    target, entries = report_path(path), list(entries)
    areas = batch_page.area_tables(entries, model.legend.without_background())
    sections = [*areas, *batch_page.contact_sheet(entries, model.target)]
    return write_page(BatchReport(model, evaluation).page(entries, sections, notes), target, notice)


class BatchReport:
    """The report of a model's batch. What it says of the model is drawn once for all its pages."""

    def __init__(self, model: Model, evaluation: "Evaluation | None") -> None:
        self._model = model
        told = () if evaluation is None else evaluation.notes
        self._notes = [f"From training: {note}" for note in model.notes if note not in told]
        self._text, self._scores, details = [], [], []
        if evaluation is None:
            self._text = [batch_page.held_out_errors(model) or _NO_SCORE]
        else:
            from napari_hsi.qa import result_pages

            self._scores = [result_pages.headline(evaluation)]
            details = result_pages.details(evaluation)
        self._last = [*details, methods(methods_paragraph(model, evaluation), model.recipe)]

    def page(
        self, entries: Sequence[BatchEntry], sections: Sequence[Section], notes: Iterable[str]
    ) -> Report:
        """Put these sections after the counts and failures of the cubes."""
        model = self._model
        counts = batch_page.batch_summary(
            entries, [*notes, *self._notes], batch_page.done_by(model)
        )
        first = [replace(counts, text=self._text), *self._scores, *batch_page.failures(entries)]
        title = "Class maps" if model.legend.names else "Maps of predicted values"
        return Report(title, [*first, *sections, *self._last])


def report_path(path: PathLike) -> Path:
    """Check the name of a report, so that a command can refuse it before the work."""
    target = expanded(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise FileError(f"A report is a web page, so its name ends in .html, unlike {target}.")
    return target


def write_page(page: Report, target: Path, notice: str) -> Path:
    """Write a report to its file."""
    today = date.today().isoformat()
    # A file's name may hold bytes that are no text at all.
    with atomic_path(target) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(render_in_parts("report.html", **vars(page), date=today, notice=notice))
    return target
