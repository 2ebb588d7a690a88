"""Results as Jupyter shows them: a summary in HTML, with no figure to wait for."""

from dataclasses import replace
from typing import Any

import pandas as pd

from napari_hsi.learn.bands.result import BandSelection
from napari_hsi.learn.comparison.compare import Comparison
from napari_hsi.learn.evaluation.designs import Transfer
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.predict.fitted import Fitted
from napari_hsi.qa import result_pages
from napari_hsi.qa.batch_page import BatchEntry, batch_summary
from napari_hsi.qa.methods import methods_paragraph
from napari_hsi.qa.page import Section, Table, render

_MOST_CUBES = 20


def html_of(result: Any) -> str:
    """Return HTML of an evaluation, a model, comparison, transfer, band selection or batch.

    Anything else is shown as its text.
    """
    return render("notebook.html", section=_section(result))


def _section(result: Any) -> Section:
    if isinstance(result, Evaluation):
        tables = [result_pages.class_table(result), *result_pages.confusion_table(result)]
        return replace(result_pages.headline(result), tables=tables)
    if isinstance(result, Comparison):
        return result_pages.comparison_summary(result)
    if isinstance(result, BandSelection):
        return result_pages.selection_summary(result)
    if isinstance(result, Transfer):
        return result_pages.transfer_summary(result)
    if isinstance(result, Fitted):
        return _model(result)
    if hasattr(result, "suspicious"):  # a batch, whose layer lies above this one
        return _batch(result)
    return Section(type(result).__name__, repr(result).splitlines())


def _batch(result: Any) -> Section:
    entries = [BatchEntry(cube.name, check=cube.check, error=cube.error) for cube in result.cubes]
    rows = [*result.failures.items()]
    rows += [(cube.name, cube.warning) for cube in result.suspicious]
    caption = "To look at" + (f": the first {_MOST_CUBES}" if len(rows) > _MOST_CUBES else "")
    table = Table.of(pd.DataFrame(rows[:_MOST_CUBES], columns=["cube", "problem"]), caption)
    return replace(
        batch_summary(entries, result.notes),
        title="Batch",
        text=[f"The report, with a picture of each map, is {result.report}"],
        tables=[table] if rows else [],
    )


def _model(model: Fitted) -> Section:
    legend = model.legend
    classes = pd.DataFrame({"class": legend.names, "value in a map": legend.values})
    return Section(
        "Model of a measured value" if model.is_regression else "Model",
        [methods_paragraph(model)],
        notes=model.notes,
        tables=[] if model.is_regression else [Table.of(classes, "", colors=legend.colors)],
        code={"The recipe in full": model.recipe.to_toml()},
    )
