"""A methods paragraph, written from a recipe and from what was done with it."""

import platform
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.table import LEFT_OUT, columns_of, is_left_out
from napari_hsi.core.wording import bands_phrase, counted, in_sentence, listed
from napari_hsi.extraction.record import Extraction
from napari_hsi.predict.model import Model
from napari_hsi.qa import methods_phrases as phrases
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.decision import Decision
from napari_hsi.recipes.recipe import Recipe, RecipeLike, as_recipe
from napari_hsi.recipes.units import order_of
from napari_hsi.spectra.scaling import Channel
from napari_hsi.spectra.steps import Step

if TYPE_CHECKING:
    from napari_hsi.learn.bands.result import BandSelection
    from napari_hsi.learn.comparison.compare import Comparison
    from napari_hsi.learn.dataset import Dataset
    from napari_hsi.learn.evaluation.designs import Transfer
    from napari_hsi.learn.evaluation.result import Evaluation
    from napari_hsi.learn.tuning.tune import Tuning

_MOST_NAMED = 20
_SPECTRA = {
    "reflectance": "reflectance spectra",
    "absorbance": "absorbance spectra",
    "radiance": "radiance spectra",
    "counts": "spectra of raw counts",
    None: "spectra",
}
_ORDERS = {
    "backward": "importance, found by backward elimination in a linear model",
    "forward": "importance, found by forward selection in a linear model",
    "lime": "LIME importance",
    "permutation": "permutation importance",
}
_LIBRARIES = {"numpy": "NumPy", "xarray": "xarray", "scikit-learn": "scikit-learn"}
_BOOSTERS = {
    "lightgbm": {"lightgbm": "LightGBM"},
    "xgboost": {"xgboost": "XGBoost", "xgboost-cpu": "XGBoost"},
}


@checked
def methods_paragraph(
    source: "RecipeLike | Model | Evaluation | Comparison | Transfer | BandSelection | Tuning",
    evaluation: "Evaluation | None" = None,
) -> str:
    """Describe a recipe, a model or a result for the methods section of a paper.

    Parameters
    ----------
    source
        A recipe, a model, or any result that `save_report` takes.
    evaluation
        With a model, the evaluation of its recipe.

    Returns
    -------
    str
        The paragraph. The camera and the samples are for you to add. The versions in it are those
        installed now.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> "Savitzky" in hsi.methods_paragraph("cuscuta")
    True
    """
    return _paragraph(source, evaluation)


def _paragraph(source: Any, evaluation: "Evaluation | None") -> str:
    model = source if isinstance(source, Model) else None
    samples = None if evaluation is None else evaluation.samples
    before, after = list[str](), list[str]()
    # Told apart by their fields: a batch's report must not import the training code.
    if hasattr(source, "fold_recipes"):
        recipe, evaluation, samples = source.recipe, source, source.samples
    elif hasattr(source, "baseline"):
        evaluation = source.evaluations[source.best]
        recipe, samples, before = evaluation.recipe, evaluation.samples, [_comparing(source)]
    elif hasattr(source, "trials"):
        recipe, evaluation, after = source.recipe, source.evaluation, _tuning(source)
        samples = None if evaluation is None else evaluation.samples
    elif hasattr(source, "column"):
        recipe, samples, after = _transferring(source)
    elif hasattr(source, "curve"):
        recipe, evaluation, after = source.recipe, source.evaluation, _selecting(source)
        samples = source.samples if evaluation is None else evaluation.samples
    else:
        recipe = as_recipe(source) if model is None else model.recipe
    sentences = [
        *_data(model, samples),
        *_left_out(samples),
        *before,
        *_recipe(recipe, model, samples),
        *after,
    ]
    if evaluation is not None:
        sentences += _validation(evaluation)
    return " ".join([*sentences, _software(recipe)])


def _data(model: Model | None, samples: "Dataset | None") -> Iterator[str]:
    if samples is not None:
        axis, legend, cubes = Axis.of(samples.table), samples.legend, samples.column("cube")
        origin = "" if cubes is None else f" from {counted(len(set(cubes.tolist())), 'image')}"
        what = _SPECTRA[kind_of(samples.table)]
        lead = f"The analysis used {len(samples):,} {what}"
    elif model is not None:
        axis, legend, origin = model.preparation.axis, model.legend, ""
        lead = f"The model was trained on {_SPECTRA[model.kind]}"
    else:
        return
    bands = counted(len(axis), "band")
    if axis.wavelengths is not None:
        bands += f", {axis.wavelengths.min():.0f}–{axis.wavelengths.max():.0f} nm"
    if joins := [f"{axis.positions[own.start]:.0f}" for own in axis.cameras()[1:]]:
        bands += f", from {len(joins) + 1} instruments joined at {listed(joins)} nm"
    classes = f" in {len(legend.names)} classes" if legend.names else ""
    if 0 < len(legend.names) <= _MOST_NAMED:
        classes += f" ({listed(legend.names)})"
    yield f"{lead} ({bands}){origin}{classes}."
    if samples is not None and (weights := samples.weights) is not None:
        yield (
            f"These were a random sample, by class, of {weights.sum():,.0f} labelled pixels, and "
            "were weighted in training and scoring so that each class had its true share."
        )


def _left_out(samples: "Dataset | None") -> Iterator[str]:
    if samples is not None and (rows := is_left_out(samples.table)).any():
        reasons = samples.table[LEFT_OUT].values[rows]
        why = "; ".join(list(dict.fromkeys(map(str, reasons)))[:_MOST_NAMED])
        yield f"We excluded {counted(len(reasons), 'further sample')} ({why})."


def _tuning(result: "Tuning") -> list[str]:
    return [
        f"The values of {listed(result.parameters)} were the best of "
        f"{counted(len(result.trials), 'trial')} by {in_sentence(result.score_name)} "
        f"({result.method})."
    ]


def _comparing(result: "Comparison") -> str:
    names = list(result.evaluations)
    which = f" ({listed(names)})" if len(names) <= _MOST_NAMED else ""
    return (
        f"We compared {counted(len(names), 'candidate')}{which} and the "
        f"{result.baseline.target.baseline_name} on identical folds by "
        f"{in_sentence(result.main_score)}; "
        f"the best, {result.best}, is described here."
    )


def _transferring(result: "Transfer") -> tuple[Recipe, "Dataset", list[str]]:
    evaluations, what = list(result.evaluations.values()), result.column
    rows, firsts = np.unique(np.concatenate([e.samples.rows for e in evaluations]), True)
    targets = np.concatenate([e.samples.targets for e in evaluations])[firsts]
    sentence = (
        f"A model was trained on each {what} ({listed(result.names)}) and tested on every other; "
        f"within a {what}, performance was estimated by cross-validation."
    )
    first = evaluations[0]
    return first.recipe, replace(first.samples, rows=rows, targets=targets), [sentence]


def _selecting(result: "BandSelection") -> list[str]:
    search, score = result.search, result.score_name
    generations = counted(search.generations, "generation")
    how = {
        "lobo-rfe": "leave-one-block-out screening followed by recursive feature elimination",
        "elbow": f"adding them in order of {_ORDERS[search.order]}",
        "genetic": f"a genetic search (population {search.population}, up to {generations})",
    }[search.method]
    if search.stop == "first":
        how += f", stopping at the first set that reached the {score} of all bands"
    elif search.count is None and search.method != "lobo-rfe":
        how += f", seeking the fewest that retained the {score} of all bands"
        how += f" (tolerance {search.tolerance:g})"
    when = " before preprocessing" if search.before_steps else ""
    honesty = "For validation, the selection was repeated on the training samples of each fold."
    if result.optimistic:
        honesty = (
            "The bands were selected on the samples that scored them, so scores are optimistic."
        )
    return [f"The bands were selected{when} from {len(result.candidates)} by {how}.", honesty]


def _recipe(recipe: Recipe, model: Model | None, samples: "Dataset | None") -> Iterator[str]:
    """Describe each filled slot, in the order in which they act."""
    table = None if samples is None else samples.table
    from_images = table is None or Extraction.of(table) is not None
    if samples is not None and model is None:
        from napari_hsi.learn.fitting import complete_recipe

        # The mask and unit that count are those that made the table, if any did.
        recipe = complete_recipe(recipe.replace(mask=None, cleanup=None, unit=None), samples)
    if recipe.mask is not None and from_images:
        yield f"The sample was separated from the background {phrases.mask_phrase(recipe.mask)}."
        if recipe.cleanup is not None and (done := phrases.cleanup_phrases(recipe.cleanup)):
            yield f"The mask was cleaned by {listed(done)}."
    if from_images and (order := order_of(recipe)) != "rows":
        way = "column by column" if order == "columns" else "in the order of their top edges"
        yield f"Objects were numbered {way}."
    if recipe.unit is None or recipe.per_pixel or not from_images:
        yield from _steps_sentence("Spectra", recipe.steps)
    else:
        yield from _steps_sentence("Pixel spectra", recipe.pixel_steps)
        yield phrases.unit_sentence(recipe.unit)
        yield from _steps_sentence("The mean spectra", recipe.spectrum_steps)
    if recipe.bands is not None:
        axis = model.preparation.axis if model else None if table is None else Axis.of(table)
        unit = " in the file’s numbering" if axis and axis.wavelengths is None else " nm"
        yield f"The model used {bands_phrase(recipe.bands.wavelengths, unit)}."
    if recipe.scaling is not None:
        scaling = recipe.scaling
        columns = None if table is None else {name.casefold() for name in columns_of(table)}
        if isinstance(scaling, Channel) and (
            (columns and scaling.by.casefold() not in columns)
            or (model is not None and not model.preparation.batch_scales)
        ):
            scaling = replace(scaling, by="training set")
        yield phrases.scaling_sentence(scaling)
    if recipe.features is not None:
        yield phrases.features_sentence(recipe.features)
    subject = "pixel" if recipe.per_pixel else recipe.unit.name if recipe.unit else ""
    subject = subject if from_images else "sample"
    task = f"Each {subject} was classified"
    if recipe.classifier.is_regression:
        subject = "sample" if recipe.unit is None and recipe.mask is None else subject
        target = model.target if model else None if samples is None else samples.target
        names = getattr(target, "names", ("value",))
        task = f"The {listed(names)} of each {subject} {'were' if names[1:] else 'was'} predicted"
    yield f"{task} by {phrases.classifier_phrase(recipe.classifier)}."
    if recipe.all_samples:
        yield "It was fitted to all training samples, with no subsampling."
    yield from _decision_sentences(recipe, model)


def _validation(evaluation: "Evaluation") -> Iterator[str]:
    held = np.count_nonzero(evaluation.scored)
    yield f"Performance was estimated on held-out data ({evaluation.method})."
    if isinstance(evaluation.recipe.classifier, Auto):
        yield "The automatic choice of model was repeated on the training samples of each fold."
    if getattr(evaluation.recipe.classifier, "n_components", None) == "auto":
        yield "The number of components was chosen by cross-validation inside each fold."
    scores = listed(map(in_sentence, evaluation.target.headline_scores))
    yield f"The scores ({scores}) were calculated from all {held:,} held-out predictions together."
    yield "Their 95% intervals treat each held-out group as one observation."
    if evaluation.permuted is not None:
        count = counted(len(evaluation.permuted), "permutation")
        yield f"Significance was tested with {count} of the labels, keeping groups whole."


def _software(recipe: Recipe) -> str:
    wanted = _LIBRARIES | _BOOSTERS.get(recipe.classifier.name, {})
    found = {title: v for package, title in wanted.items() if (v := _version(package))}
    libraries = listed(f"{title} {number}" for title, number in found.items())
    return (
        f"Analyses used napari-hsi {_version('napari-hsi')} with Python "
        f"{platform.python_version()}, {libraries} (random seed {recipe.seed})."
    )


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return ""


def _steps_sentence(subject: str, steps: tuple[Step, ...]) -> Iterator[str]:
    if steps:
        *others, last = (step.phrase() for step in steps)
        yield f"{subject} were {', '.join(others)}{' and then ' if others else ''}{last}."


def _decision_sentences(recipe: Recipe, model: Model | None) -> Iterator[str]:
    decision = recipe.decision
    if not recipe.classifier.is_regression:
        if decision.calibrate and (model is None or model.rule.temperature != 1):
            yield "Class probabilities were calibrated by temperature scaling on held-out samples."
        if (context := recipe.context) is not None:
            edges = f"an edge-preserving filter (edge sensitivity {context.edge_sensitivity:g}, "
            yield (
                "The probabilities were smoothed across the image with "
                f"{edges if context.edge_sensitivity else 'a Gaussian filter ('}"
                f"sigma = {context.sigma:g} pixels)."
            )
        yield from _threshold_sentence(decision, None if model is None else model.rule.threshold)
    if decision.leave_unfamiliar:
        yield (
            "No prediction was made for spectra whose regularised Mahalanobis distance from the "
            "training material exceeded a limit set on held-out samples (their 97.5th percentile)."
        )


def _threshold_sentence(decision: Decision, fitted: float | None) -> Iterator[str]:
    lead = f"The class “{decision.positive}” was"
    if decision.threshold is not None:
        yield f"{lead} assigned wherever its probability reached {decision.threshold:g}."
    elif decision.miss_rate is not None:
        yield (
            f"{lead} assigned wherever its probability reached a threshold"
            f"{'' if fitted is None else f' ({fitted:.3g})'} set so that at most "
            f"{100 * decision.miss_rate:g}% of its held-out samples were missed."
        )
    elif decision.positive is not None:
        yield f"{lead} taken as the positive class."
