"""The parts of a report that show a model: what it uses, its outliers, and an update."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from napari_hsi.core.table import as_table, is_left_out
from napari_hsi.core.wording import counted, score_text
from napari_hsi.qa.inspection import Inspection, left_out_samples
from napari_hsi.qa.model_charts import model_charts
from napari_hsi.qa.page import Picture, Section, Table
from napari_hsi.qa.score_charts import name_of, score_title, update_scores
from napari_hsi.recipes.classifier import Auto

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from napari_hsi.learn.evaluation.result import Evaluation
    from napari_hsi.learn.updating import Update

_OF_SAMPLES = ("outliers", "acceptance", "leverage")
_MOST_LISTED = 50
_NOT_A_SCORE = "This page has no accuracy: that needs held-out samples. Run evaluate for one."


def pictures_of(figures: Iterable[tuple[str, str, "Figure"]]) -> list[Picture]:
    """Turn named and captioned figures into a page's pictures, the wide ones last."""
    from napari_hsi.qa.plots.layout import WIDE, as_svg

    pictures = [Picture(as_svg(one), text, one.get_figwidth() > WIDE) for _, text, one in figures]
    return sorted(pictures, key=lambda picture: picture.wide)


def model_summary(inspection: Inspection) -> Section:
    """Say what the model predicts, and what training chose."""
    model = inspection.model
    text = [f"It predicts {model.target.describe()}, from {model.preparation.axis}.", _NOT_A_SCORE]
    return Section("The model", text, notes=model.notes)


def model_sections(inspection: Inspection) -> list[Section]:
    """Show the samples that do not fit the model, and what it uses."""
    from napari_hsi.qa.plots.charts import figure_of

    drawn = [(one.name, one.caption, figure_of(one.charts)) for one in model_charts(inspection)]
    sections = []
    if inspection.has_samples:
        found = inspection.outliers
        tables = [Table.of(found.head(_MOST_LISTED), "The furthest first")] if len(found) else []
        pictures = pictures_of(one for one in drawn if one[0] in _OF_SAMPLES)
        title = "Acceptance" if inspection.is_one_class else "Outliers"
        sections.append(
            Section(title, [inspection.outlier_sentence()], tables=tables, pictures=pictures)
        )
    if pictures := pictures_of(one for one in drawn if one[0] not in _OF_SAMPLES):
        text = "These are of the one model that was trained on all the samples in use."
        sections.append(Section("What the model uses", [text], pictures=pictures))
    return sections


def where_charts_are(evaluation: "Evaluation") -> list[Section]:
    """Say how to get the charts of a model, where a score of auto's values comes without one."""
    if evaluation.legend.names or not isinstance(evaluation.recipe.classifier, Auto):
        return []
    text = (
        "The recipe auto chose anew in each fold, so this page shows no single model. For "
        "components, coefficients and outliers, score the recipe pls. To see the model that auto "
        "makes of all the samples, run train with --report."
    )
    return [Section("What the model uses", [text])]


def left_out(table: xr.DataArray | None, evaluation: "Evaluation | None" = None) -> list[Section]:
    """List the samples that the user left out, with the score with and without them."""
    if table is None or (samples := left_out_samples(as_table(table))).empty:
        return []
    count = int(is_left_out(table).sum())
    tables = [Table.of(samples, f"The first {len(samples):,}" if len(samples) < count else "")]
    if evaluation is not None and evaluation.with_left_out is not None:
        rows = [
            {
                "value": name,
                "score": score_title(part.main_score, part.target),
                "without them": score_text(part.main_score, part.scores[part.main_score]),
                "with them": score_text(
                    part.main_score, part.with_left_out.scores[part.main_score]
                ),
            }
            for name, part in evaluation.by_target.items()
            if part.with_left_out is not None
        ]
        frame = pd.DataFrame(rows).iloc[:, int(len(rows) == 1) :]
        tables.append(Table.of(frame, "The held-out score with and without them"))
    text = f"You left out {counted(count, 'sample')}. Say so wherever you give the score."
    return [Section("Left out", [text], tables=tables)]


def update_summary(update: "Update", figures: Iterable[tuple[str, str, "Figure"]]) -> Section:
    """Give the method, and the scores before and after on references that were held out."""
    tiles, tables = {}, []
    for part, _, scores in update_scores(update):
        main, name = part.main_score, name_of(part)
        title = f"{score_title(main, part)}{name and f' of {name}'}, before → after"
        tiles[title] = " → ".join(score_text(main, score) for score in scores[main])
        tables.append(Table.of(scores, name or "Scores"))
    *notes, outcome = update.notes
    return Section("Before and after", [outcome], tiles, notes, tables, pictures_of(figures))
