import napari_hsi as hsi
from napari_hsi.project import words
from napari_hsi.recipes.recipe import PRESETS


def test_everything_that_a_form_offers_has_a_caption_of_its_own():
    for family, captions in words.KINDS.items():
        ours = (k for k in family.kinds().values() if k.__module__.startswith("napari_hsi."))
        assert {k.name for k in ours if getattr(k, "is_offered", True)} <= set(captions)
        assert len(set(captions.values())) == len(captions)


def test_recipes_and_candidates_are_put_in_words():
    recipe = hsi.Recipe(pixel_steps=["snv"], unit="object", classifier="committee")
    sentence = "An average of 2 models, for each object, after standard normal variate (SNV)."
    assert words.recipe_sentence(recipe) == sentence
    assert words.candidate_caption("signs / with min-max scaling") == (
        "Rises and falls / with scaling from 0 to 1"
    )
    assert "snv" not in words.recipe_details(recipe)[-1]
    forest = hsi.Recipe(classifier={"name": "random-forest", "min_samples_leaf": 9})
    assert "least in a leaf = 9" in words.recipe_details(forest)[-1]
    for name in PRESETS:
        assert not {">", "_"} & set(" ".join(words.recipe_details(hsi.Recipe.load(name))))
