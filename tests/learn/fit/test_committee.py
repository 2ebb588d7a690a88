import numpy as np
import pytest
from support.committees import MEMBERS
from support.data import leaf_scene, leaf_table

import napari_hsi as hsi
from napari_hsi.predict.committee import CommitteePredictor
from napari_hsi.recipes.committee import Committee, Member


def log_odds(model, table):
    return np.diff(np.log(model.probabilities(table).transpose("sample", ...).values))


def trained(table, **slots):
    return hsi.train(hsi.Recipe(decision={"calibrate": False}, **slots), table)


def alone(table, text):
    member = Member.parse(text)
    scaling = "standard" if member.scaled else None
    return trained(table, pixel_steps=member.steps, scaling=scaling, classifier=member.classifier)


@pytest.fixture(scope="module")
def table():
    table = leaf_table(60, effect=0.01) + 0.05
    return table.assign_coords(good_band=("wavelength", ~np.isin(np.arange(61), [0, 30])))


@pytest.fixture(scope="module")
def model(table):
    return trained(table, classifier=Committee(MEMBERS, (1, 2, 5)))


def test_scores_are_the_weighted_mean_of_the_members_as_recipes(table, model):
    each = [log_odds(alone(table, text), table) for text in MEMBERS]
    np.testing.assert_allclose(log_odds(model, table), np.average(each, 0, [1, 2, 5]), atol=5e-3)


def test_a_member_without_values_abstains(table, model):
    dark = table.copy()
    dark[:, 59] = -0.01
    others = trained(table, classifier=Committee(MEMBERS[1:], (2, 5)))
    np.testing.assert_allclose(log_odds(model, dark), log_odds(others, dark), atol=1e-3)
    with pytest.raises(hsi.HsiError, match="steps absorbance leave"):
        trained(dark, classifier=Committee(MEMBERS))


def test_a_saved_committee_maps_a_cube(tmp_path):
    trained(hsi.extract(*leaf_scene()), classifier="committee").save(tmp_path / "model.hsi")
    cube, labels = leaf_scene(seed=1)
    assert (hsi.load_model(tmp_path / "model.hsi").predict(cube).values == labels)[labels > 0].all()


@pytest.mark.parametrize("name", ["weights", "positions", "fallback", "1/scale", "plan"])
def test_saved_arrays_are_checked(model, name):
    arrays = model.predictor.arrays()
    with pytest.raises(ValueError):
        CommitteePredictor.from_arrays(arrays | {name: arrays[name][1:]})


def test_other_features_are_refused(table):
    with pytest.raises(hsi.HsiError, match="work on spectra"):
        trained(table, classifier="committee", features="signs")
