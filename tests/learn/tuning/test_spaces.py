import pytest

import napari_hsi as hsi
from napari_hsi.learn.tuning.spaces import (
    Range,
    as_space,
    grid_points,
    parameters_of,
    parse_space,
    with_parameters,
)
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.dense_classifiers import NeuralNetwork
from napari_hsi.recipes.recipe import Recipe

SVM = Recipe(classifier="svm")


@pytest.mark.parametrize("grid", [False, True])
@pytest.mark.parametrize(
    "name", sorted(Classifier.kinds().keys() - {"auto", "committee", "per-target", "scikit-learn"})
)
def test_every_classifier_has_a_space_of_valid_and_distinct_points(name, grid):
    recipe = Recipe(classifier=name)
    points = grid_points(as_space(None, recipe, grid=grid), 30)
    assert 1 < len({with_parameters(recipe, point) for point in points}) == len(points) < 100


def test_typed_spaces():
    typed = parse_space(
        [" c = 1..100 : log", "Kernel=rbf, Poly", "max-iter=10..1000", "gamma=.5,scale"]
    )
    assert as_space(typed, SVM, grid=False) == {
        "C": Range(1, 100, log=True),
        "kernel": ["rbf", "Poly"],
        "max_iter": Range(10, 1000, whole=True),
        "gamma": [0.5, "scale"],
    }
    assert parse_space(["a=[8,4], [16]", "b=True,false,none"]) == {
        "a": [[8, 4], [16]],
        "b": [True, False, None],
    }


def test_ranges_are_cut_to_suit_the_trials():
    space = as_space({"C": (1, 100, "log"), "kernel": ["rbf", "poly"]}, SVM, grid=True)
    assert [point["C"] for point in grid_points(space, 6)] == [1, 1, 10, 10, 100, 100]


def test_one_entry_of_a_list_can_be_searched():
    point = {"hidden_layer_sizes.2": 7, "dropout.2": 0.3}
    network = with_parameters(Recipe(classifier=NeuralNetwork(dropout=0.2)), point)
    assert (network.classifier.hidden_layer_sizes, network.classifier.dropout) == (
        (384, 7),
        (0.2, 0.3),
    )
    assert parameters_of(network, point) == point


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["C"], "Write a parameter as"),
        (["C=1", "C=2"], "given twice"),
        (["C=1", "c=2"], "given twice"),
        (["gama=1"], "Did you mean 'gamma'"),
        (["C=10..1"], "a range is"),
        (["C=0..1:log"], "a range is"),
        (["C=1..nan"], "a range is"),
        (["C=0,1..10"], "a range is"),
        (["C=-1,1"], "must be at least"),
        (["C=1;10"], "must be a number"),
        (["kernel=cubic"], "kernel must be"),
        (["degree=1..2.5"], "whole number"),
        (["C=" + "1," * 2000], "at most 2,000 characters"),
    ],
)
def test_bad_spaces_are_refused(texts, message):
    with pytest.raises(hsi.HsiError, match=message):
        as_space(parse_space(texts), SVM, grid=True)


def test_a_huge_grid_is_refused():
    with pytest.raises(hsi.HsiError, match="limit is 10,000"):
        grid_points({"C": list(range(200)), "gamma": list(range(200))}, 30)
