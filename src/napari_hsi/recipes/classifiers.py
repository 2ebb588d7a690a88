"""The settings of every classifier and regressor, as ``hsi.classifiers``."""

from napari_hsi.recipes.classifier import Auto, Classifier, Estimator, PerTarget
from napari_hsi.recipes.committee import Committee
from napari_hsi.recipes.dense_classifiers import (
    KernelRidge,
    Lda,
    Logistic,
    NeuralNetwork,
    Pls,
    PlsDa,
    Ridge,
    Simca,
    Svm,
    Svr,
)
from napari_hsi.recipes.metric_kernel import MetricKernel
from napari_hsi.recipes.tree_classifiers import DecisionTree, LightGbm, RandomForest, XgBoost

__all__ = [
    "Auto",
    "Classifier",
    "Committee",
    "DecisionTree",
    "Estimator",
    "KernelRidge",
    "Lda",
    "LightGbm",
    "Logistic",
    "MetricKernel",
    "NeuralNetwork",
    "PerTarget",
    "Pls",
    "PlsDa",
    "RandomForest",
    "Ridge",
    "Simca",
    "Svm",
    "Svr",
    "XgBoost",
]
