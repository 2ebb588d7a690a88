import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_hsi as hsi
from napari_hsi.recipes.recipe import PRESETS


@pytest.mark.parametrize("name", PRESETS)
def test_presets_survive_a_file(name, tmp_path):
    recipe = hsi.Recipe.load(name)
    assert hsi.Recipe.load(recipe.save(tmp_path / "recipe.toml")) == recipe


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_as_people_save_it(encoding, tmp_path):
    text = '# Äpfel bei 20 °C\r\nVersion = 1\r\n[Classifier]\r\nName = " SVM "\r\nc = 10\r\n'
    (tmp_path / "r.toml").write_bytes(text.encode(encoding))
    assert hsi.Recipe.load(tmp_path / "r.toml") == hsi.Recipe(classifier={"name": "svm", "C": 10})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[classifier]\nname = 'lda'", "no version"),
        ("version = 2", "version 2"),
        ("version = 1\nclasifier = 'lda'", "Did you mean 'classifier'"),
        ("version = 1\n[classifier]\nname = 'lightgbn'", "Did you mean 'lightgbm'"),
        ("version = 1\n[classifier]\nname = 'svm'\ndepth = 3", "no setting 'depth'"),
        ("version = 1\n[classifier]\nC = 3", "needs a name"),
        ("version = 1\n[[pixel_steps]]\nname = 'savgol'\nwindow = 'wide'", "whole number"),
        ("version = 1\nseed = -1", "at least 0"),
        ("version = 1\nseed = 0,5", "not valid TOML.*line 2"),
        ("version = 1\nseed = " + "[" * 5000, "not valid TOML"),
        ("version = 1\n[decision]\nthreshold = 0.2", "positive class"),
        ("version = 1\nunit = 'object'\n[context]", "pixels"),
    ],
)
def test_mistakes_name_the_cause(text, words):
    with pytest.raises(hsi.HsiError, match=words):
        hsi.Recipe.from_toml(text)


def test_an_unknown_preset_lists_the_presets():
    with pytest.raises(hsi.HsiError, match="Did you mean 'cuscuta'"):
        hsi.Recipe.load("cuscata")


@given(st.data())
def test_any_value_in_any_slot_is_a_recipe_or_an_error(data):
    stored = hsi.Recipe.load(data.draw(st.sampled_from(PRESETS))).to_dict()
    index = data.draw(
        st.sampled_from([stored, *(v for v in stored.values() if isinstance(v, dict))])
    )
    plain = st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    index[data.draw(st.sampled_from(sorted(index)))] = data.draw(
        plain | st.lists(plain, max_size=3)
    )
    try:
        recipe = hsi.Recipe.from_dict(stored)
    except hsi.HsiError:
        return
    assert hsi.Recipe.from_toml(recipe.to_toml()) == recipe
