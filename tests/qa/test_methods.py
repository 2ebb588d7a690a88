import re
from dataclasses import fields, replace
from importlib.metadata import version
from typing import Literal, get_args, get_origin

import pytest
from support import results

import napari_hsi as hsi
from napari_hsi.core.settings import field_types
from napari_hsi.learn.bands.settings import BandSearch
from napari_hsi.learn.fit.novelty import FAMILIAR_SHARE
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.regions.masks import Mask
from napari_hsi.regions.objects import Unit
from napari_hsi.spectra.features import Features
from napari_hsi.spectra.scaling import Scaling
from napari_hsi.spectra.steps import Step

FAMILIES = {
    "mask": Mask,
    "pixel_steps": Step,
    "unit": Unit,
    "scaling": Scaling,
    "features": Features,
    "classifier": Classifier,
}
MEMBERS = [
    (slot, kind)
    for slot, family in FAMILIES.items()
    for kind in family.kinds().values()
    if kind.__module__.startswith("napari_hsi.")
]
SLOTS = {
    "mask": ("x-means", "X-means clustering (up to 8 clusters)"),
    "cleanup": ({"min_size": 9, "holes": 1, "erode": 2, "glare": 0.9}, "holes of up to 1 pixel,"),
    "pixel_steps": (["absorbance", "msc"], "log₁₀(1/R) and then adjusted by multiplicative"),
    "unit": ({"name": "object", "part": "tip", "split_touching": True}, "apical third"),
    "spectrum_steps": ([{"name": "savgol", "deriv": 1}], "their first derivative"),
    "bands": ({"wavelengths": [700, 550.04]}, "2 bands (550 and 700 nm)"),
    "scaling": ({"name": "channel", "by": "week"}, "Within each week"),
    "features": ("signs", "rounded to 3 decimals"),
    "classifier": ({"name": "random-forest", "min_samples_leaf": 4}, "min_samples_leaf = 4"),
    "context": ({"sigma": 2}, "sigma = 2 pixels"),
    "decision": ({"positive": "rust", "miss_rate": 0.02}, "at most 2% of its held-out samples"),
    "all_samples": (True, "no subsampling"),
    "seed": (12, "random seed 12"),
}
# Without effect at the default of another field, or no setting of the method.
SILENT = {"index", "base", "degree", "kind", "regression"}


def text_of(slot, settings):
    return hsi.methods_paragraph(hsi.Recipe(**{slot: [settings] if "steps" in slot else settings}))


def other_value(kind, spec):
    annotation = field_types(kind)[spec.name]
    if get_origin(annotation) is Literal:
        return next(one for one in get_args(annotation) if one != spec.default)
    if isinstance(spec.default, bool):
        return not spec.default
    if isinstance(spec.default, int | float):
        return spec.default + 2 if isinstance(spec.default, int) else spec.default / 2 or 0.5
    return 3 if spec.default is None and {int, float} & set(get_args(annotation)) else None


def test_every_slot_is_described():
    assert set(SLOTS) == {spec.name for spec in fields(hsi.Recipe)}
    for slot, (value, words) in SLOTS.items():
        assert words in hsi.methods_paragraph(hsi.Recipe(mask="k-means").replace(**{slot: value}))


@pytest.mark.parametrize(("slot", "kind"), MEMBERS)
def test_every_member_has_words_of_its_own_that_follow_its_settings(slot, kind):
    given = {"resample": {"wavelengths": (500,)}, "keep-bands": {"wavelengths": (500,)}}
    member = kind(**given.get(kind.name, {}))
    text = text_of(slot, member)
    assert not re.search(rf"(by|were) {kind.name}( \(|\.)|None|  ", text.replace("logistic r", ""))
    for spec in fields(kind):
        if spec.name not in SILENT and (value := other_value(kind, spec)) is not None:
            try:
                other = replace(member, **{spec.name: value})
            except hsi.HsiError:
                continue
            assert text_of(slot, other) != text, spec.name


def test_the_stem_rust_preset_reads_in_order():
    text = hsi.methods_paragraph("stem-rust")
    steps = "k-means.*Pixel spectra.*11 bands.*averaged.*SNV.*each day.*differences.*linear kernel"
    assert re.search(steps, text)
    assert f"NumPy {version('numpy')}" in text


def test_every_band_search_is_described():
    options = field_types(BandSearch)
    searches = [BandSearch(method=method) for method in get_args(options["method"])]
    searches += [BandSearch(method="elbow", order=order) for order in get_args(options["order"])]
    texts = {hsi.methods_paragraph(replace(results.selection(), search=one)) for one in searches}
    assert len(texts) == len(set(searches))


def test_results_say_what_was_really_done():
    text = hsi.methods_paragraph(hsi.evaluate(results.MASKED, results.table()))
    assert "180 spectra (61 bands, 400–1000 nm) in 3 classes" in text
    assert "whole groups held out" in text
    assert "background" not in text, "a table of spectra was never masked"
    assert "background" in hsi.methods_paragraph(results.model())
    assert "selection was repeated" in hsi.methods_paragraph(results.selection())
    assert "optimistic" in hsi.methods_paragraph(replace(results.selection(), frequency=None))
    assert "2 candidates" in hsi.methods_paragraph(results.comparison())
    assert re.search("180 spectra.*trained on each crop", hsi.methods_paragraph(results.transfer()))
    assert "probabilities" not in hsi.methods_paragraph(results.regression())


def test_the_stated_limit_of_unfamiliar_material_is_the_one_that_is_fitted():
    recipe = hsi.Recipe(classifier="lda").replace(decision={"leave_unfamiliar": True})
    assert f"{100 * FAMILIAR_SHARE:g}th percentile" in hsi.methods_paragraph(recipe)


def test_only_the_extraction_that_made_a_table_is_described():
    recipe = hsi.Recipe.load("asparagus").replace(classifier="lda", scaling="channel")
    foreign = results.table().assign_coords(y=results.table().group)
    result = hsi.evaluate(recipe, foreign)
    for source in (result, hsi.train(recipe, foreign)):
        text = hsi.methods_paragraph(source, result)
        assert not re.search("k-means|regions|basal|each day", text)
        assert "second derivative" in text
    pixels = hsi.extract(*results.scenes(), results.MASKED)
    text = hsi.methods_paragraph(hsi.evaluate(recipe, pixels))
    assert re.search("NDVI.*Each pixel was", text)
    assert not re.search("k-means|basal", text)
