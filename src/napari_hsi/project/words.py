"""Recipes and their parts as the window names them. Files and Python have the short names."""

import re
from dataclasses import fields

from napari_hsi.core.settings import Settings
from napari_hsi.core.wording import counted, listed
from napari_hsi.predict.model import Model
from napari_hsi.qa import methods_phrases as phrases
from napari_hsi.recipes.classifier import Auto, Classifier, members_of
from napari_hsi.recipes.committee import Committee
from napari_hsi.recipes.recipe import Recipe
from napari_hsi.regions.masks import Mask
from napari_hsi.regions.objects import Unit
from napari_hsi.spectra.features import Features
from napari_hsi.spectra.scaling import Scaling
from napari_hsi.spectra.steps import Step

KINDS: dict[type[Settings], dict[str, str]] = {
    Mask: {
        "auto": "Automatic",
        "brightness": "By brightness",
        "index": "By an index, such as NDVI",
        "k-means": "Clusters, of a given number",
        "x-means": "Clusters, as many as are found",
        "lasso": "A lasso, from Explore",
        "similar": "Similar pixels, from Explore",
        "lvq": "Nearest example spectrum (LVQ)",
        "spectral-angle": "Shape of the spectrum (spectral angle)",
    },
    Step: {
        "absorbance": "Absorbance",
        "bin": "Binning",
        "continuum-removal": "Continuum removal",
        "crop": "A range of wavelengths",
        "detrend": "Detrending",
        "difference": "Differences of neighbours",
        "drop-bad-bands": "Leaving out bad bands",
        "emsc": "Extended scatter correction (EMSC)",
        "keep-bands": "Chosen bands",
        "keep-camera": "One camera",
        "msc": "Scatter correction (MSC)",
        "part": "A stretch of the bands",
        "resample": "Resampling",
        "savgol": "Savitzky–Golay filter",
        "snv": "Standard normal variate (SNV)",
    },
    Unit: {"pixel": "Each pixel", "object": "Each object", "image": "Each image"},
    Scaling: {
        "channel": "Scaling within each day or batch",
        "min-max": "Scaling from 0 to 1",
        "standard": "Autoscaling",
    },
    Features: {
        "curve": "Spectrum",
        "differences": "Slopes",
        "signs": "Rises and falls",
        "extrema": "Peaks and dips",
    },
    Classifier: {
        "auto": "Automatic search",
        "committee": "Average of models",
        "kernel-ridge": "Kernel ridge",
        "lda": "Linear discriminant (LDA)",
        "lightgbm": "LightGBM",
        "logistic": "Logistic regression",
        "metric-kernel": "Kernel ridge, learned distance",
        "neural-network": "Neural network",
        "per-target": "A model for each value",
        "pls": "PLS regression",
        "pls-da": "PLS-DA",
        "random-forest": "Random forest",
        "ridge": "Ridge regression",
        "simca": "SIMCA: accept or reject",
        "svm": "Support vector machine",
        "svr": "Support vector regression",
        "tree": "Decision tree",
        "xgboost": "XGBoost",
    },
}
FIELDS = {
    "block_size": "bands in a block",
    "by": "column",
    "C": "cost, C",
    "ccp_alpha": "pruning",
    "class_weight": "class weights",
    "coef0": "kernel offset",
    "colsample_bytree": "share of bands",
    "deriv": "derivative",
    "erode": "trim edges, px",
    "fwhm": "band width, nm",
    "hidden_layer_sizes": "hidden layers",
    "holes": "fill holes, px",
    "l1_ratio": "share of L1",
    "learning_rate_init": "learning rate",
    "leave_unfamiliar": "skip the unfamiliar",
    "max_bin": "most bins",
    "max_clusters": "most clusters",
    "max_depth": "greatest depth",
    "max_features": "bands at a split",
    "max_iter": "most rounds",
    "max_leaf_nodes": "most leaves",
    "max_samples": "most samples",
    "min_area": "least area, px",
    "min_child_samples": "least in a leaf",
    "min_child_weight": "least leaf weight",
    "min_samples_leaf": "least in a leaf",
    "min_samples_split": "least to split",
    "min_size": "least size, px",
    "min_split_gain": "least gain",
    "n_components": "components",
    "n_estimators": "trees",
    "n_iter_no_change": "patience",
    "num_leaves": "leaves",
    "plant": "the sample is",
    "positive": "class to detect",
    "reg_alpha": "L1 penalty",
    "reg_lambda": "L2 penalty",
    "sigma": "radius, px",
    "subsample": "share of samples",
}
CHOICES = {
    "auto": "automatic",
    "elbow": "drop or add one by one",
    "genetic": "genetic search",
    "lime": "by importance (LIME)",
    "lobo-rfe": "drop blocks, then single bands",
    "more-variable": "more variable",
    "poly": "polynomial",
    "rbf": "radial (RBF)",
}
_PARTS = KINDS[Step] | KINDS[Features] | KINDS[Classifier]


def kind_caption(kind: type[Settings]) -> str:
    """Name a step, mask or other member of a family. One that a user added has its own name."""
    known = next((names for family, names in KINDS.items() if issubclass(kind, family)), {})
    return known.get(kind.name, kind.name)


def field_captions(settings: Settings) -> dict[str, str]:
    """Return the caption of each field, by its name."""
    return {
        spec.name: spec.metadata.get("caption")
        or FIELDS.get(spec.name)
        or spec.name.replace("_", " ")
        for spec in fields(settings)
    }


def candidate_caption(name: str) -> str:
    """Reword what the API calls a candidate, such as "signs / svm" or "with pixel snv"."""
    if found := re.fullmatch(r"(.*)with (?:pixel|spectrum) ([\w-]+)(.*)", name):
        name = f"{found[1]}with {_in_sentence(_PARTS.get(found[2], found[2]))}{found[3]}"
    elif found := re.fullmatch(r"(.*)with ([\w-]+) scaling(.*)", name):
        name = f"{found[1]}with {_in_sentence(KINDS[Scaling].get(found[2], found[2]))}{found[3]}"
    return " / ".join(_PARTS.get(part, part) for part in name.split(" / "))


def update_note(model: Model) -> str:
    """Return what a model says of its latest update, if it has had one."""
    return next((n for n in model.notes[::-1] if n.startswith(("Updated", "With no ref"))), "")


def origin_of(model: Model) -> str:
    """Return the word for a model that the project did not train."""
    return "updated" if update_note(model) else "loaded"


def reworded(text: str) -> str:
    """Put the window's words in a model's note or description, in place of the short names."""

    def steps(found: re.Match[str]) -> str:
        return re.sub(r"[\w-]+", lambda name: _step(name[0]), found[0])

    text = re.sub(r"(?<=some of the steps )[\w, -]+", steps, text)
    text = re.sub(r"\b\w+(?= = )|(?<=^The best )\w+(?=[.,])", lambda name: _field(name[0]), text)
    text = text.replace("--all-samples, or all_samples,", "“Use all samples”, in the steps,")
    return re.sub(r"^auto\b", "The automatic search", text)


def method_caption(classifier: Classifier) -> str:
    """Name what is fitted, in a few words."""
    if isinstance(classifier, Committee):
        return f"An average of {counted(len(classifier.members), 'model')}"
    return kind_caption(type(classifier))


def recipe_sentence(recipe: Recipe, *, of_rows: bool = False) -> str:
    """Say in a line what a recipe does, to cubes or to the rows of a table."""
    parts = [*recipe.steps, recipe.scaling]
    before = [_in_sentence(kind_caption(type(part))) for part in parts if part is not None]
    text = f"{method_caption(recipe.classifier)}, for each {_unit_word(recipe, of_rows)}"
    if recipe.bands is not None:
        text += f", on {counted(len(recipe.bands.wavelengths), 'band')}"
    if recipe.features is not None and recipe.features.name != "curve":
        text += f", on {_in_sentence(kind_caption(type(recipe.features)))}"
    return text + (f", after {listed(dict.fromkeys(before))}." if before else ".")


def model_sentence(model: Model, *, of_rows: bool = False) -> str:
    """Say in a line what a trained model gives, and by which method."""
    recipe = model.recipe
    answer = f"one of {len(model.classes)} classes" if model.legend.names else "a value"
    if model.target.layers:
        answer = f"{model.target.n_outputs} values"
    elif model.rule.floor is not None:
        answer = "a class, or rejects it"
    members = members_of(recipe.classifier, model.target.n_outputs if model.target.layers else 1)
    method = listed(dict.fromkeys(map(phrases.classifier_name, members)))
    return f"The model gives each {_unit_word(recipe, of_rows)} {answer}, by {method}."


def recipe_details(recipe: Recipe) -> list[str]:
    """Return a sentence for each choice of a recipe, in the order in which they act."""
    lines = []
    if recipe.mask is not None:
        lines.append(f"The sample was found {phrases.mask_phrase(recipe.mask)}.")
    if recipe.cleanup is not None and (cleaned := phrases.cleanup_phrases(recipe.cleanup)):
        lines.append(f"The mask was cleaned by {listed(cleaned)}.")
    lines += [f"Spectra were {step.phrase()}." for step in recipe.pixel_steps]
    if recipe.unit is not None and not recipe.per_pixel:
        lines.append(phrases.unit_sentence(recipe.unit))
    later = (*recipe.spectrum_steps, recipe.bands)
    lines += [f"Spectra were {step.phrase()}." for step in later if step is not None]
    if recipe.scaling is not None:
        lines.append(phrases.scaling_sentence(recipe.scaling))
    if recipe.features is not None:
        lines.append(phrases.features_sentence(recipe.features))
    verb = "used" if isinstance(recipe.classifier, Auto) else "was"
    lines.append(f"The model {verb} {reworded(phrases.classifier_phrase(recipe.classifier))}.")
    if recipe.context is not None:
        lines.append(f"The map was smoothed over about {recipe.context.sigma:g} px.")
    decision = recipe.decision
    if decision.threshold is not None:
        lines.append(f"{decision.positive} was chosen from a probability of {decision.threshold}.")
    if decision.miss_rate is not None:
        lines.append(f"Up to {100 * decision.miss_rate:g}% of {decision.positive} could be missed.")
    if decision.leave_unfamiliar:
        lines.append("Unfamiliar material got no answer.")
    return lines + (["All samples were used."] if recipe.all_samples else [])


def _unit_word(recipe: Recipe, of_rows: bool) -> str:
    return "sample" if of_rows else "pixel" if recipe.unit is None else recipe.unit.name


def _step(name: str) -> str:
    return _in_sentence(KINDS[Step].get(name, name))


def _field(name: str) -> str:
    return FIELDS.get(name, name.replace("_", " ")) if "_" in name else name


def _in_sentence(caption: str) -> str:
    return caption if caption.startswith("Savitzky") else caption[0].lower() + caption[1:]
