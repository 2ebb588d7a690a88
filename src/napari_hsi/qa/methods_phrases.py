"""Each part of a recipe in scientific English. A part that a user added gets its own name."""

from collections import Counter
from dataclasses import fields

from napari_hsi.core.settings import Settings
from napari_hsi.core.wording import counted, listed
from napari_hsi.recipes import dense_classifiers as dense
from napari_hsi.recipes import tree_classifiers as trees
from napari_hsi.recipes.classifier import Auto, Classifier, Estimator, PerTarget
from napari_hsi.recipes.committee import Committee
from napari_hsi.recipes.metric_kernel import MetricKernel
from napari_hsi.regions import masks
from napari_hsi.regions.cleanup import Cleanup
from napari_hsi.regions.objects import Objects, Unit, WholeImage
from napari_hsi.spectra import features, scaling
from napari_hsi.spectra.index_catalogue import INDICES

_CLUSTERS = {
    "auto": "the clusters that held the sample, as judged from the scene’s layout",
    "brighter": "the brighter clusters",
    "darker": "the darker clusters",
    "more-variable": "the clusters whose spectra varied more",
}
_KERNELS = {
    "linear": "a linear",
    "rbf": "a radial basis function",
    "poly": "a polynomial",
    "sigmoid": "a sigmoid",
}


def mask_phrase(mask: masks.Mask) -> str:
    """Complete "The sample was separated from the background ..."."""
    match mask:
        case masks.AutoMask():
            known = ", and materials like the labelled pixels" if mask.examples else ""
            return (
                "by clustering each image’s spectra into materials, and keeping those that lay on "
                f"the surrounding material and were not equipment{known}"
            )
        case masks.IndexMask():
            limit = _threshold(mask.threshold)
            return f"by keeping pixels in which {_index(mask.index)} was {mask.keep} {limit}"
        case masks.BrightnessMask():
            limit = _threshold(mask.threshold)
            return f"by keeping pixels whose mean over all bands was {mask.keep} {limit}"
        case masks.SpectralAngleMask():
            target = "a reference spectrum" if mask.reference else "the scene’s mean leaf spectrum"
            limit = _threshold(mask.threshold, " rad")
            return f"by keeping pixels whose spectral angle to {target} was below {limit}"
        case masks.LassoMask() | masks.SimilarMask():
            return _selection_phrase(mask)
        case masks.LvqMask() if mask.plant_spectra:
            return (
                "by learning vector quantisation, with "
                f"{counted(len(mask.plant_spectra), 'prototype')} of the sample and "
                f"{len(mask.background_spectra)} of the background learned from marked examples"
            )
        case masks.LvqMask():
            method = (
                f"learning vector quantisation ({counted(mask.prototypes, 'prototype')} per "
                "class), started from a k-means clustering of each image’s spectra"
            )
        case masks.KMeansMask():
            method = f"k-means clustering (k = {mask.clusters}) of each image’s spectra"
        case masks.XMeansMask():
            method = (
                f"X-means clustering (up to {mask.max_clusters} clusters) of each image’s spectra"
            )
        case _:
            return f"by {mask.describe()}"
    kept = _CLUSTERS.get(mask.plant) or f"the clusters in which {_index(mask.index)} was higher"
    return f"by {method}, keeping {kept}"


def _selection_phrase(mask: masks.LassoMask | masks.SimilarMask) -> str:
    if isinstance(mask, masks.LassoMask):
        which = "whose scores on two components lay within an outline drawn by hand"
    elif mask.measure == "angle":
        which = f"whose spectral angle to a chosen pixel was at most {mask.limit:.3g} rad"
    else:
        which = f"whose relative Euclidean distance to a chosen pixel was at most {mask.limit:.3g}"
    before = "" if mask.within is None else f"{mask_phrase(mask.within)}, and then "
    return f"{before}by {'keeping' if mask.keep == 'inside' else 'leaving out'} pixels {which}"


def cleanup_phrases(cleanup: Cleanup) -> list[str]:
    """Complete "The mask was cleaned by ..."."""
    phrases = [
        cleanup.min_size and f"removing specks of fewer than {counted(cleanup.min_size, 'pixel')}",
        cleanup.holes and f"filling holes of up to {counted(cleanup.holes, 'pixel')}",
        cleanup.erode and f"eroding its edges by {counted(cleanup.erode, 'pixel')}",
        cleanup.glare is not None and f"excluding glare (a mean value above {cleanup.glare:g})",
    ]
    return [phrase for phrase in phrases if isinstance(phrase, str)]


def unit_sentence(unit: Unit) -> str:
    """Say how pixels became one spectrum."""
    if isinstance(unit, WholeImage):
        return "The retained pixels of each image were averaged into one spectrum."
    if not isinstance(unit, Objects):
        return f"Pixels were averaged by {unit.describe()}."
    end = (
        "the thicker end" if unit.base == "thicker" else f"the end towards the image’s {unit.base}"
    )
    third = {"base": "basal", "middle": "middle", "tip": "apical"}.get(unit.part)
    part = f"the {third} third of its length, taking {end} as the base" if third else "its pixels"
    split = ", touching ones having been split" if unit.split_touching else ""
    return (
        f"Connected regions of at least {counted(unit.min_area, 'pixel')} were taken as objects"
        f"{split}, and each was represented "
        f"by the mean spectrum of {part}."
    )


def scaling_sentence(scale: scaling.Scaling) -> str:
    """Say how bands were scaled."""
    match scale:
        case scaling.MinMax():
            return "Each band was scaled to the range 0–1 of the training samples."
        case scaling.Standard():
            return "Each band was standardised to zero mean and unit variance in the training set."
        case scaling.Channel():
            return (
                f"Within each {scale.by}, every band was centred on its mean and divided by the "
                f"{scale.with_scope('largest standard deviation of any band')}."
            )
    return f"Bands were scaled by {scale.describe()}."


def features_sentence(space: features.Features) -> str:
    """Say what the classifier saw."""
    match space:
        case features.Curve():
            what = "the values of the spectrum itself"
        case features.Signs():
            decimals = counted(space.decimals, "decimal")
            what = f"the signs of the differences between adjacent bands, rounded to {decimals}"
        case features.Differences():
            what = "the differences between adjacent bands"
        case features.Extrema():
            what = (
                f"the wavelengths of the first local minima and maxima (up to {space.count} of "
                "each), their numbers and their mean spacing"
            )
        case _:
            what = space.describe()
    return f"The features were {what}{', each standardised' if space.standardize else ''}."


def classifier_name(model: Classifier) -> str:
    """Name a classifier without its parameters."""
    return _classifier(model)[0]


def classifier_phrase(model: Classifier) -> str:
    """Name a classifier with its main parameters, and any others that are not at their default."""
    if isinstance(model, Estimator):
        return f"the scikit-learn estimator {model.description}"
    name, details, told = _classifier(model)
    if getattr(model, "class_weight", None):
        details.append("classes weighted inversely to their frequency")
    details += _other_settings(model, {*told.split(), "class_weight"})
    return f"{name} ({', '.join(details)})" if details else name


def _classifier(model: Classifier) -> tuple[str, list[str], str]:
    """Return a name, details, and the fields that those cover."""
    match model:
        case Auto():
            search = "the preprocessing and model that scored best in a cross-validated search"
            return f"{search} on the training samples", [], "regression"
        case dense.Lda():
            auto = model.shrinkage == "auto"
            detail = "Ledoit–Wolf shrinkage" if auto else f"shrinkage {model.shrinkage:g}"
            return "linear discriminant analysis", [detail], "shrinkage"
        case dense.PartialLeastSquares():
            task = "regression" if isinstance(model, dense.Pls) else "discriminant analysis"
            count = _components(
                model.n_components,
                "latent variable",
                "the fewest within one standard error of the best",
            )
            details = [count, "autoscaled" if model.scale else "mean-centred"]
            return f"partial least squares {task}", details, "n_components scale"
        case dense.Ridge():
            return (
                "ridge regression",
                [f"penalty {model.penalty:g} of the total variance"],
                "penalty",
            )
        case dense.Simca():
            count = _components(
                model.n_components, "principal component", "the most that kept the acceptance rate"
            )
            name = "data-driven soft independent modelling of class analogy"
            return name, ["DD-SIMCA", count, f"alpha = {model.alpha:g}"], "n_components alpha"
        case PerTarget():
            return (
                "a model for each value",
                list(dict.fromkeys(map(classifier_phrase, model.members))),
                "members",
            )
        case dense.Logistic():
            mixed = f"elastic-net penalty with an L1 ratio of {model.l1_ratio:g}"
            penalty = {0.0: "L2 penalty", 1.0: "L1 penalty"}.get(model.l1_ratio, mixed)
            return "logistic regression", [penalty, f"C = {model.C:g}"], "C l1_ratio"
        case dense.SupportVectors():
            name = (
                "support vector regression"
                if isinstance(model, dense.Svr)
                else "a support vector machine"
            )
            details = [f"C = {model.C:g}"]
            if model.kernel != "linear":
                details.append(_gamma(model.gamma))
            if model.kernel == "poly":
                details.append(f"degree {model.degree}")
            details += [f"epsilon = {model.epsilon:g} SD"] if isinstance(model, dense.Svr) else []
            name += f" with {_KERNELS[model.kernel]} kernel"
            return name, details, "kernel C gamma degree epsilon"
        case dense.KernelRidge():
            name = "kernel ridge classification with a radial basis function kernel"
            return name, [f"alpha = {model.alpha:g}", _gamma(model.gamma)], "alpha gamma"
        case MetricKernel():
            task = "regression" if model.regression else "classification"
            name = f"kernel ridge {task} with a radial basis function of Mahalanobis distances"
            details = [
                f"shrinkage {model.shrinkage:g}",
                f"alpha = {model.alpha:g}",
                _gamma(model.gamma),
            ]
            if model.focus:
                details.append(f"a weight of {model.focus:g} on the linear discriminants")
            return name, details, "shrinkage alpha gamma focus regression"
        case Committee():
            members = model.parsed()
            kinds = Counter(classifier_name(member.classifier) for member in members)
            details = [f"{count} by {name}" for name, count in kinds.most_common()]
            if steps := sorted({step.name for member in members for step in member.steps}):
                details.append(f"each on spectra after some of the steps {listed(steps)}")
            return (
                f"a weighted average of {counted(len(members), 'model')}",
                details,
                "members weights",
            )
        case dense.NeuralNetwork():
            layers = "a hidden layer" if len(model.hidden_layer_sizes) == 1 else "hidden layers"
            details = [
                f"{layers} of {listed(model.hidden_layer_sizes)} ReLU units",
                f"dropout {listed(model.dropout_rates)}",
                f"Adam with a learning rate of {model.learning_rate_init:g}",
                "early stopping" if model.early_stopping else "no early stopping",
            ]
            told = "hidden_layer_sizes dropout learning_rate_init early_stopping"
            return "a neural network", details, told
        case trees.DecisionTree():
            details = [f"{model.criterion} criterion", *_depth(model.max_depth)]
            return "a CART decision tree", details, "criterion max_depth"
        case trees.RandomForest():
            details = [counted(model.n_estimators, "tree"), *_depth(model.max_depth)]
            details.append("bootstrap samples" if model.bootstrap else "no bootstrap")
            return "a random forest", details, "n_estimators max_depth bootstrap"
        case trees.LightGbm() | trees.XgBoost():
            library = "LightGBM" if isinstance(model, trees.LightGbm) else "XGBoost"
            rounds, rate = counted(model.n_estimators, "round"), model.learning_rate
            details = [library, rounds, f"learning rate {rate:g}", *_depth(model.max_depth)]
            return "gradient-boosted trees", details, "n_estimators learning_rate max_depth"
    return model.name, [], ""


def _components(count: int | str, noun: str, rule: str) -> str:
    if isinstance(count, str):
        return f"{noun}s chosen by cross-validation as {rule}"
    return counted(count, noun)


def _other_settings(settings: Settings, told: set[str]) -> list[str]:
    values = {spec.name: getattr(settings, spec.name) for spec in fields(settings)}
    return [
        f"{spec.name} = {listed([values[spec.name]])}"
        for spec in fields(settings)
        if spec.name not in told and values[spec.name] != spec.default
    ]


def _depth(depth: int | None) -> list[str]:
    return [] if depth is None else [f"maximum depth {depth}"]


def _gamma(gamma: float | str) -> str:
    rules = {"scale": "1/(number of features × their variance)", "auto": "1/number of features"}
    return f"gamma = {rules[gamma] if isinstance(gamma, str) else format(gamma, 'g')}"


def _threshold(threshold: float | str, unit: str = "") -> str:
    if not isinstance(threshold, str):
        return f"{threshold:g}{unit}"
    method = "Otsu’s method" if threshold == "otsu" else "k-means clustering"
    return f"a threshold set for each image by {method}"


def _index(text: str) -> str:
    known = {name.casefold(): name for name in INDICES}.get(text.strip().casefold())
    formula = text if known is None else INDICES[known].formula
    return f"{known or 'the index'}, defined as {formula} with Rλ the reflectance at λ nm,"
