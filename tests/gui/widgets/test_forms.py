from dataclasses import fields, replace

import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.core.arguments import alternatives_of
from napari_hsi.core.settings import field_types
from napari_hsi.gui.state.field_text import words_of
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.recipes.classifier import Estimator
from napari_hsi.recipes.recipe import PRESETS, Recipe
from napari_hsi.regions.masks import LvqMask, Mask
from napari_hsi.spectra.opening import Opening
from napari_hsi.spectra.steps import Step

SLOTS = [spec.name for spec in fields(Recipe) if spec.name not in ("seed", "all_samples")]
FAMILIES = [
    Step,
    Opening,
    *(alternatives_of(field_types(Recipe)[s])[0] for s in SLOTS if "step" not in s),
]
KINDS = dict.fromkeys(k for f in FAMILIES for k in f.kinds().values() or [f] if k is not Estimator)
TRIALS = [True, False, 1, 3, 7, 1.0, 0.1 + 0.2, 1e-7, "12", "a, b", (5,), (0.5,), (400.0, 700.25)]
TRIALS += [(1, 2, 3, 4), ((400.0, 410.0),), ((400.0, 410.0), (900.0, 950.5))]


def variants(kind):
    """The default, and every trial value that a field accepts."""
    yield kind()
    for spec in fields(kind):
        words = [words_of(member) or [] for member in alternatives_of(field_types(kind)[spec.name])]
        for value in TRIALS + [word for some in words for word in some]:
            try:
                yield replace(kind(), **{spec.name: value})
            except hsi.HsiError:
                continue


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_every_member_of_every_family_goes_through_its_form(no_tracebacks, kind):
    from napari_hsi.gui.widgets.forms import SettingsForm

    form = SettingsForm(
        ProjectState(), kind(), lambda value: pytest.fail("showing a value is no edit")
    )
    for settings in variants(kind):
        form.show_value(settings)
        assert repr(form.value()) == repr(settings)


def test_long_prototypes_are_not_cut_short(no_tracebacks):
    from napari_hsi.gui.widgets.forms import SettingsForm

    spectra = np.random.default_rng(0).random((16, 288))
    mask = LvqMask(plant_spectra=spectra, background_spectra=spectra[:1])
    assert SettingsForm(ProjectState(), mask, print).value() == mask


def test_a_recipe_is_edited_with_the_keyboard_and_refusals_are_shown(no_tracebacks):
    from support.window import choose, pause, type_into

    from napari_hsi.gui.widgets.forms import RecipeForm

    def change(**slot):
        held.append(held[-1].replace(**slot))
        form.show_value(held[-1])

    state, said = ProjectState(), []
    state.said.connect(lambda text, _: said.append(text))
    held, form = [Recipe()], RecipeForm(state, SLOTS, change)
    form.show()
    for preset in PRESETS:
        form.show_value(Recipe.load(preset))
    form.show_value(held[0])
    steps, mask = form.slots["pixel_steps"], form.slots["mask"]
    choose(steps.rows[0].kinds, "absorbance")
    choose(steps.rows[1].kinds, "savgol")
    type_into(steps.rows[1].settings.widgets["window"].native, "21")
    choose(steps.rows[0].kinds, "remove")
    choose(form.slots["cleanup"].kinds, "on")
    assert "no mask" in said[-1]
    choose(mask.kinds, "index")
    pause(0.02)
    size = form.sizeHint()
    type_into(mask.settings.widgets["threshold"].native, "0,75")
    assert "must be a number" in said[-1]
    assert (mask.settings.refused, form.sizeHint()) == (["threshold"], size)
    type_into(mask.settings.widgets["threshold"].native, " .75")
    assert (mask.settings.refused, said[-1]) == ([], "")
    index = Mask.from_dict({"name": "index", "threshold": 0.75})
    assert held[-1] == Recipe(mask=index, pixel_steps=[{"name": "savgol", "window": 21}])
    form.close()
