import pytest

from napari_hsi.core.errors import RecipeError
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.dense_classifiers import NeuralNetwork

NAMES = ["lda", "pls-da", "logistic", "svm", "kernel-ridge", "neural-network", "pls", "svr"]


@pytest.mark.parametrize("name", NAMES)
def test_defaults_survive_a_round_trip(name):
    classifier = Classifier.from_dict({"name": name})
    assert Classifier.from_dict(classifier.to_dict()) == classifier
    assert classifier.is_regression == (name in ("pls", "svr"))


@pytest.mark.parametrize(
    ("given", "rates"),
    [
        ({}, (0.1, 0.4)),
        ({"hidden_layer_sizes": [100]}, (0.1,)),
        ({"hidden_layer_sizes": [64, 32, 16]}, (0.1, 0.4, 0.4)),
        ({"dropout": 0}, (0, 0)),
        ({"dropout": [0.2]}, (0.2, 0.2)),
    ],
)
def test_dropout_follows_the_layers(given, rates):
    network = NeuralNetwork.from_dict(given)
    assert network.dropout_rates == rates
    assert NeuralNetwork.from_dict(network.to_dict()) == network


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("lda", "shrinkage", 1.5),
        ("lda", "shrinkage", "much"),
        ("pls", "n_components", 0),
        ("svm", "C", 0),
        ("svm", "gamma", 0),
        ("svm", "kernel", "cubic"),
        ("svr", "max_iter", 0),
        ("kernel-ridge", "alpha", 0),
        ("neural-network", "dropout", 1),
        ("neural-network", "dropout", []),
        ("neural-network", "dropout", [0.1, 0.2, 0.3]),
        ("neural-network", "hidden_layer_sizes", []),
        ("neural-network", "hidden_layer_sizes", [10**6]),
    ],
)
def test_impossible_parameters_are_named(name, key, value):
    with pytest.raises(RecipeError, match=key):
        Classifier.from_dict({"name": name, key: value})


def test_l1_needs_a_solver_that_has_it():
    with pytest.raises(RecipeError, match="saga"):
        Classifier.from_dict({"name": "logistic", "l1_ratio": 0.5, "solver": "lbfgs"})
