"""The parts of a report that show scores."""

import threading
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from napari_hsi.core.wording import in_sentence, interval_text, listed, score_text, title_of
from napari_hsi.learn.bands.result import BandSelection
from napari_hsi.learn.comparison.compare import Comparison
from napari_hsi.learn.evaluation.class_result import ClassEvaluation
from napari_hsi.learn.evaluation.designs import Transfer
from napari_hsi.learn.evaluation.result import Evaluation, ranked
from napari_hsi.learn.tuning.tune import Tuning
from napari_hsi.learn.updating import Update
from napari_hsi.predict.model import Model
from napari_hsi.qa import model_pages
from napari_hsi.qa.batch_page import object_plans
from napari_hsi.qa.inspection import Inspection
from napari_hsi.qa.methods import methods_paragraph
from napari_hsi.qa.mistakes import worst_samples
from napari_hsi.qa.page import Report, Section, Table, methods
from napari_hsi.qa.score_charts import score_title

_drawn: WeakKeyDictionary[Evaluation, Section] = WeakKeyDictionary()
_drawing = threading.Lock()
_MOST_IN_TEXT = 30
_WHERE = ("cube", "group", "object", "y", "x", "true", "predicted", "probability", "error")


def page_of(result: Any, inspection: Inspection | None = None) -> Report:
    """Return the report of a result, with any model that goes with it."""
    described = result
    if isinstance(result, Evaluation):
        title, recipe, sections = "Evaluation", result.recipe, [headline(result), *details(result)]
    elif isinstance(result, Model):
        title, recipe, inspection = "Model", result.recipe, inspection or Inspection(result)
        sections = [model_pages.model_summary(inspection), *model_pages.left_out(inspection.table)]
    elif isinstance(result, Update):
        from napari_hsi.qa.figures import captioned_figures

        title, recipe, described = "Update", result.model.recipe, result.model
        sections = [model_pages.update_summary(result, captioned_figures(result))]
    elif isinstance(result, Tuning):
        title, recipe, sections = "Tuning", result.recipe, _tuning(result)
    elif isinstance(result, Comparison):
        title, recipe = "Comparison", result.evaluations[result.best].recipe
        sections = [comparison_summary(result), _candidates(result), _figures(result)]
    elif isinstance(result, BandSelection):
        title, recipe = "Band selection", result.recipe
        sections = [selection_summary(result), _selection_tables(result), _figures(result)]
    else:
        title, recipe = "Transfer", next(iter(result.evaluations.values())).recipe
        scores = Section("Scores", tables=[Table.of(result.table, "")])
        sections = [transfer_summary(result), _figures(result), scores]
    paragraph = methods_paragraph(described)
    if isinstance(result, Update):
        paragraph += f" {result.notes[-1]}"
    if inspection is None and isinstance(result, Evaluation):
        sections += model_pages.where_charts_are(result)
    if inspection is not None:
        sections += model_pages.model_sections(inspection)
        if isinstance(result, Evaluation) and not result.legend.names:
            paragraph = methods_paragraph(inspection.model, result)
    return Report(title, [*sections, methods(paragraph, recipe)])


def headline(evaluation: Evaluation) -> Section:
    """Give the main scores, how they were held out, and what a shuffled split would claim."""
    scores, main = evaluation.scores, evaluation.main_score
    tiles, parts = {}, evaluation.by_target
    further = () if len(parts) > 1 else ("sep", "bias", "slope", "miss_rate", "specificity")
    for value, part in parts.items():
        first, *others = part.target.headline_scores
        title = (
            f"{title_of(first)} of {value}" if len(parts) > 1 else score_title(first, part.target)
        )
        if np.isfinite(ends := part.interval()).all():
            title += f"\n95% interval {interval_text(first, ends)}"
        tiles[title] = score_text(first, part.scores[first])
        for name in [*others, *further] if further else ():
            if name in scores:
                tiles[score_title(name, part.target)] = score_text(name, scores[name])
    held = len(evaluation.scored) if "specificity" in scores else evaluation.scored.sum()
    text = f"From {held:,} held-out predictions: {evaluation.method}."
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
    if evaluation.permuted is not None:
        tiles[f"p, from {len(evaluation.permuted)} shuffles"] = f"{evaluation.p_value:.2g}"
    texts += evaluation.remarks()
    return Section("Held-out score", texts, tiles, evaluation.notes)


def class_table(evaluation: Evaluation) -> Table:
    """Give the scores of each class, or for regression of each fold."""
    caption, frame = next(iter(evaluation.tables().items()))
    return Table.of(frame, caption, colors=evaluation.legend.colors)


def details(evaluation: Evaluation) -> list[Section]:
    """Give the tables and the figures."""
    scores = pd.DataFrame([evaluation.scores], pd.Index(["all together"], name="fold"))
    folds = evaluation.with_group_names(evaluation.fold_scores)
    scores = pd.concat([scores, folds]) if len(folds) > 1 else scores
    parts = evaluation.by_target
    worst = pd.concat(
        worst_samples(part, max(20 // len(parts), 5)).assign(value=name)
        for name, part in parts.items()
    )
    shown = [name for name in _WHERE if name in worst] + (["value"] if len(parts) > 1 else [])
    worst = worst[shown].set_axis(worst.index + 1)
    worst = worst.astype({name: str for name in ("cube", "group") if name in worst})
    tables, what = [Table.of(scores, "All scores")], "largest errors"
    if len(parts) > 1:
        tables = [class_table(evaluation)] + [
            Table.of(part.with_group_names(part.fold_scores), f"Each fold of {name}", folded=True)
            for name, part in parts.items()
        ]
    if isinstance(evaluation, ClassEvaluation):
        caption = "Confusion matrix: true classes down, predicted across"
        matrix = Table.of(evaluation.confusion, caption, titles=False, folded=True)
        tables, what = [class_table(evaluation), *tables, matrix], "most confident mistakes"
    if "specificity" in evaluation.scores:
        caption, answers = next(iter(evaluation.tables().items()))
        tables = [Table.of(answers, caption, titles=False), tables[1]]
    if evaluation.by is not None:
        caption, frame = list(evaluation.tables().items())[-1]
        said = np.select([frame["above_chance"], frame["low"].isna()], ["yes", "–"], "not clearly")
        frame = frame.assign(above_chance=said)
        tables.append(
            Table.of(frame.set_axis(frame.index.astype(str)), f"{caption}, with the 95% interval")
        )
    if len(worst):
        tables.append(Table.of(worst, f"The {what}", folded=True))
    plans = object_plans(evaluation.predictions) if "object" in worst and len(parts) == 1 else []
    left_out = model_pages.left_out(evaluation.samples.table, evaluation)
    return [*left_out, Section("Scores", tables=tables), _score_figures(evaluation), *plans]


def comparison_summary(result: Comparison) -> Section:
    """Name the best candidate, beside the baseline and a table of all."""
    best, main = result.evaluations[result.best], result.main_score
    section = headline(best)
    baseline = score_text(main, result.baseline.scores[main])
    tiles = {**section.tiles, f"{title_of(main)} of the {best.target.baseline_name}": baseline}
    text = [result.verdict(), *section.text]
    frame = ranked(result.table.drop(columns="problem"), main)
    frame = frame.rename(columns={"mean": "mean of folds", "sd": "SD of folds"})
    tables = [Table.of(frame, "All candidates, the best first")]
    if len(result.evaluations) > 1:
        caption, gaps = list(result.tables().items())[-1]
        gaps = gaps.drop(index=result.best)
        tables.append(Table.of(gaps.assign(tied=np.where(gaps["tied"], "yes", "no")), caption))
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


def _tuning(result: Tuning) -> list[Section]:
    tables = [Table.of(frame, caption) for caption, frame in result.tables().items()]
    search = Section("The search", [result.summary()], notes=result.notes, tables=tables)
    if result.evaluation is None:
        return [search]
    return [replace(headline(result.evaluation), notes=()), search, *details(result.evaluation)]


def _candidates(result: Comparison) -> Section:
    recipes = [(name, each.recipe.describe()) for name, each in result.evaluations.items()]
    best = replace(class_table(result.evaluations[result.best]), caption=f"Scores of {result.best}")
    folds = result.baseline.with_group_names(result.fold_scores()).rename_axis("Fold")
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


def _score_figures(evaluation: Evaluation) -> Section:
    """Draw them once, since each run's report repeats them, and a watched folder's many times."""
    with _drawing:
        if evaluation not in _drawn:
            _drawn[evaluation] = _figures(evaluation)
        return _drawn[evaluation]


def _figures(result: Any) -> Section:
    """Draw all of a result's figures."""
    from napari_hsi.qa.figures import captioned_figures

    return Section("Figures", pictures=model_pages.pictures_of(captioned_figures(result)))
