"""The parts of a report that show an evaluation, a comparison or a band selection."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from napari_hsi.core.cube import inputs_of
from napari_hsi.core.errors import DataError
from napari_hsi.learn.evaluation import Evaluation
from napari_hsi.qa.methods import methods_paragraph
from napari_hsi.qa.overlays import worst_samples
from napari_hsi.qa.page import Page, Picture, Section, Table, methods
from napari_hsi.qa.wording import in_sentence, number, title_of

if TYPE_CHECKING:
    from napari_hsi.recipes.recipe import Recipe

_WHERE = ("cube", "group", "object", "y", "x", "true", "predicted", "probability", "error")


def page_of(result: Any) -> Page:
    """Return the report of a result."""
    if isinstance(result, Evaluation):
        sections = [
            headline(result),
            *details(result),
            methods(methods_paragraph(result), result.recipe),
        ]
        return Page("Evaluation", sections)
    raise DataError(
        "A report is of an evaluation, a comparison or a band selection, "
        f"not of a {type(result).__name__}."
    )


def headline(evaluation: Evaluation) -> Section:
    """Give the main scores, how they were held out, and what a shuffled split would claim."""
    scores, main = evaluation.scores, evaluation.main_score
    names = ["r2", "rmse", "rpd"] if main == "r2" else [main, "accuracy", "miss_rate"]
    tiles = {title_of(name): _score(name, scores[name]) for name in names if name in scores}
    text = f"Scored on {evaluation.scored.sum():,} held-out samples: {evaluation.method}."
    if len(folds := evaluation.fold_scores[main].dropna()) > 1:
        text += (
            f" Between folds, {in_sentence(main)} ran from {folds.min():.2f} to {folds.max():.2f}"
            f" (SD {folds.std():.2f})."
        )
    texts = [text]
    if evaluation.shuffled is not None:
        claimed = f"{evaluation.shuffled.scores[main]:.2f}"
        tiles["A shuffled split would claim"] = claimed
        texts.append(
            f"A shuffled split would have claimed {in_sentence(main)} {claimed}. It trains and "
            f"tests on the same {evaluation.split.groups.what}, so it does not tell how the model "
            "does on new ones."
        )
    return Section("Held-out score", texts, tiles, evaluation.notes)


def class_table(evaluation: Evaluation) -> Table:
    """Give the scores of each class, or for regression of each fold."""
    if evaluation.samples.is_regression:
        return Table.of(evaluation.fold_scores, "Each fold")
    return Table.of(evaluation.per_class, "Each class", colors=evaluation.legend.colors)


def details(evaluation: Evaluation) -> list[Section]:
    """Give the tables and the figures."""
    scores = pd.DataFrame([evaluation.scores], pd.Index(["all together"], name="fold"))
    folds = evaluation.fold_scores
    scores = pd.concat([scores, folds]) if len(folds) > 1 else scores
    worst = worst_samples(evaluation)
    worst = worst[[name for name in _WHERE if name in worst]].set_axis(worst.index + 1)
    tables = [Table.of(scores, "All scores")]
    if not evaluation.samples.is_regression:
        tables.insert(0, class_table(evaluation))
        counts = "Confusion matrix in counts: true classes down, predicted across"
        tables.append(Table.of(evaluation.confusion, counts, titles=False, folded=True))
    if len(worst):
        what = "largest errors" if evaluation.samples.is_regression else "most confident mistakes"
        tables.append(Table.of(worst, f"The {what}", folded=True))
    return [Section("Scores", tables=tables), figure_section(evaluation)]


def figure_section(result: Any) -> Section:
    """Draw all of a result's figures."""
    from napari_hsi.qa.figures import captioned_figures
    from napari_hsi.qa.plots.frame import WIDE, as_svg

    pictures = [
        Picture(as_svg(figure), caption, figure.get_figwidth() > WIDE)
        for _, caption, figure in captioned_figures(result)
    ]
    return Section("Figures", pictures=sorted(pictures, key=lambda picture: picture.wide))


def _score(name: str, value: float) -> str:
    return number(value) if name == "rmse" or pd.isna(value) else f"{value:.2f}"
