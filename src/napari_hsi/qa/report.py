"""Reports: one HTML file that holds its own pictures, runs no script and needs no network."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import FileError
from napari_hsi.core.files import atomic_path
from napari_hsi.core.typing import PathLike
from napari_hsi.predict.model import Model
from napari_hsi.qa import batch_page
from napari_hsi.qa.batch_page import BatchEntry
from napari_hsi.qa.methods import methods_paragraph
from napari_hsi.qa.page import Report, methods, render

if TYPE_CHECKING:
    from napari_hsi.learn.bands.result import BandSelection
    from napari_hsi.learn.comparison.compare import Comparison
    from napari_hsi.learn.evaluation.designs import Transfer
    from napari_hsi.learn.evaluation.result import Evaluation
    from napari_hsi.learn.tuning.tune import Tuning
    from napari_hsi.learn.updating import Update

__all__ = ["BatchEntry", "save_batch_report", "save_report"]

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
    told = () if evaluation is None else evaluation.notes
    of_model = [f"From training: {note}" for note in model.notes if note not in told]
    summary = batch_page.batch_summary(entries, [*notes, *of_model], batch_page.done_by(model))
    scores, details = [], []
    if evaluation is None:
        summary = replace(summary, text=[batch_page.held_out_errors(model) or _NO_SCORE])
    else:
        from napari_hsi.qa import result_pages

        scores, details = [result_pages.headline(evaluation)], result_pages.details(evaluation)
    sections = [
        summary,
        *scores,
        *batch_page.failures(entries),
        *batch_page.area_tables(entries, model.legend.without_background()),
        *batch_page.contact_sheet(entries, model.target),
        *details,
        methods(methods_paragraph(model, evaluation), model.recipe),
    ]
    title = "Class maps" if model.legend.names else "Maps of predicted values"
    return write_page(Report(title, sections), target, notice)


def report_path(path: PathLike) -> Path:
    """Check the name of a report, so that a command can refuse it before the work."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm"):
        raise FileError(f"A report is a web page, so its name ends in .html, unlike {target}.")
    return target


def write_page(page: Report, target: Path, notice: str) -> Path:
    """Write a report to its file."""
    today = date.today().isoformat()
    html = render("report.html", **vars(page), date=today, notice=notice)
    with atomic_path(target) as draft:
        # A file's name may hold bytes that are no text at all.
        draft.write_text(html, encoding="utf-8", errors="replace")
    return target
