"""The parts of a report that show scores."""

from dataclasses import replace
from typing import Any

import pandas as pd

from napari_hsi.core.errors import DataError
from napari_hsi.core.wording import in_sentence, listed, score_text, title_of
from napari_hsi.learn.bands.result import BandSelection
from napari_hsi.learn.comparison.compare import Comparison
from napari_hsi.learn.evaluation.designs import Transfer
from napari_hsi.learn.evaluation.result import ClassEvaluation, Evaluation, ranked
from napari_hsi.qa.batch_page import object_plans
from napari_hsi.qa.methods import methods_paragraph
from napari_hsi.qa.overlays import worst_samples
from napari_hsi.qa.page import Picture, Report, Section, Table, methods

_MOST_IN_TEXT = 30
_WHERE = ("cube", "group", "object", "y", "x", "true", "predicted", "probability", "error")


def page_of(result: Any) -> Report:
    """Return the report of a result."""
    if isinstance(result, Evaluation):
        title, recipe, sections = "Evaluation", result.recipe, [headline(result), *details(result)]
    elif isinstance(result, Comparison):
        title, recipe = "Comparison", result.evaluations[result.best].recipe
        sections = [comparison_summary(result), _candidates(result), _figures(result)]
    elif isinstance(result, BandSelection):
        title, recipe = "Band selection", result.recipe
        sections = [selection_summary(result), _selection_tables(result), _figures(result)]
    elif isinstance(result, Transfer):
        title, recipe = "Transfer", next(iter(result.evaluations.values())).recipe
        scores = Section("Scores", tables=[Table.of(result.table, "")])
        sections = [transfer_summary(result), _figures(result), scores]
    else:
        raise DataError(
            "A report is of an evaluation, a comparison, a transfer or a band selection, "
            f"not of a {type(result).__name__}."
        )
    return Report(title, [*sections, methods(methods_paragraph(result), recipe)])


def headline(evaluation: Evaluation) -> Section:
    """Give the main scores, how they were held out, and what a shuffled split would claim."""
    scores, main = evaluation.scores, evaluation.main_score
    names = [*evaluation.target.headline_scores, "miss_rate"]
    tiles = {title_of(name): score_text(name, scores[name]) for name in names if name in scores}
    text = f"From {evaluation.scored.sum():,} held-out predictions: {evaluation.method}."
    if len(folds := evaluation.fold_scores[main].dropna()) > 1:
        text += (
            f" Between folds, {in_sentence(main)} ran from {score_text(main, folds.min())} to "
            f"{score_text(main, folds.max())} (SD {score_text(main, folds.std())})."
        )
    texts = [text]
    if evaluation.shuffled is not None:
        claimed = score_text(main, evaluation.shuffled.scores[main])
        tiles["A shuffled split would claim"] = claimed
        texts.append(
            f"A shuffled split would have claimed {in_sentence(main)} {claimed}. It trains and "
            f"tests on the same {evaluation.split.groups.what}, so it does not tell how the model "
            "does on new ones."
        )
    return Section("Held-out score", texts, tiles, evaluation.notes)


def class_table(evaluation: Evaluation) -> Table:
    """Give the scores of each class, or for regression of each fold."""
    caption, frame = next(iter(evaluation.tables().items()))
    return Table.of(frame, caption, colors=evaluation.legend.colors)


def details(evaluation: Evaluation) -> list[Section]:
    """Give the tables and the figures."""
    scores = pd.DataFrame([evaluation.scores], pd.Index(["all together"], name="fold"))
    folds = evaluation.fold_scores
    scores = pd.concat([scores, folds]) if len(folds) > 1 else scores
    worst = worst_samples(evaluation)
    worst = worst[[name for name in _WHERE if name in worst]].set_axis(worst.index + 1)
    worst = worst.astype({name: str for name in ("cube", "group") if name in worst})
    tables, what = [Table.of(scores, "All scores")], "largest errors"
    if isinstance(evaluation, ClassEvaluation):
        caption = "Confusion matrix: true classes down, predicted across"
        matrix = Table.of(evaluation.confusion, caption, titles=False, folded=True)
        tables, what = [class_table(evaluation), *tables, matrix], "most confident mistakes"
    if len(worst):
        tables.append(Table.of(worst, f"The {what}", folded=True))
    plans = object_plans(evaluation.predictions) if "object" in worst else []
    return [Section("Scores", tables=tables), _figures(evaluation), *plans]


def comparison_summary(result: Comparison) -> Section:
    """Name the best candidate, beside the baseline and a table of all."""
    best, main = result.evaluations[result.best], result.main_score
    section = headline(best)
    baseline = score_text(main, result.baseline.scores[main])
    tiles = {**section.tiles, f"{title_of(main)} of the {best.target.baseline_name}": baseline}
    text = [f"The best of {len(result.evaluations)} candidates is {result.best}.", *section.text]
    frame = ranked(result.table.drop(columns="problem"), main)
    frame = frame.rename(columns={"mean": "mean of folds", "sd": "SD of folds"})
    tables = [Table.of(frame, "All candidates, the best first")]
    return replace(section, text=text, tiles=tiles, notes=result.notes, tables=tables)


def selection_summary(result: BandSelection) -> Section:
    """Give the bands that were kept, and what they score."""
    tiles = {"Bands kept": f"{len(result.wavelengths)} of {len(result.candidates)}"}
    tiles["Camera bands needed"] = str(len(result.needed_wavelengths))
    if result.evaluation is not None and result.all_bands is not None:
        main, kind = result.evaluation.main_score, "Optimistic" if result.optimistic else "Held-out"
        tiles[f"{kind} {result.score_name}"] = score_text(main, result.evaluation.scores[main])
        tiles["With all bands"] = score_text(main, result.all_bands.scores[main])
    bands = listed(result.wavelengths.round(1).tolist())
    bands = f"bands {bands}" if result.candidates.wavelengths is None else f"{bands} nm"
    section = Section("Selected bands", [result.summary()], tiles, result.notes)
    if len(result.wavelengths) > _MOST_IN_TEXT:
        return replace(section, code={"The selected bands": bands})
    return replace(section, text=[*section.text, f"Selected: {bands}."])


def transfer_summary(result: Transfer) -> Section:
    """Give the score of each pair of sets."""
    caption = f"{title_of(result.main_score)} on the {result.column} of each column"
    table = Table.of(result.grid(), caption, titles=False)
    return Section("Held-out scores", [result.summary()], notes=result.notes, tables=[table])


def _candidates(result: Comparison) -> Section:
    recipes = [(name, each.recipe.describe()) for name, each in result.evaluations.items()]
    best = replace(class_table(result.evaluations[result.best]), caption=f"Scores of {result.best}")
    folds = result.fold_scores().rename_axis("Fold")
    tables = [
        best,
        Table.of(folds, f"{title_of(result.main_score)} of each fold", titles=False, folded=True),
        Table.of(pd.DataFrame(recipes, columns=["candidate", "recipe"]), "Recipes", folded=True),
    ]
    return Section("Scores", tables=tables)


def _selection_tables(result: BandSelection) -> Section:
    caption = "The search’s own, optimistic score by number of bands"
    tables = [Table.of(result.curve, caption, folded=True)]
    if result.evaluation is not None and not result.optimistic:
        tables.insert(0, class_table(result.evaluation))
    if result.costs is not None:
        tables.append(Table.of(result.costs, "What each model costs"))
    return Section("Scores", tables=tables)


def _figures(result: Any) -> Section:
    """Draw all of a result's figures."""
    from napari_hsi.qa.figures import captioned_figures
    from napari_hsi.qa.plots.layout import WIDE, as_svg

    pictures = [
        Picture(as_svg(figure), caption, figure.get_figwidth() > WIDE)
        for _, caption, figure in captioned_figures(result)
    ]
    return Section("Figures", pictures=sorted(pictures, key=lambda picture: picture.wide))
