"""Settings of the classifiers that are made of decision trees."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import option
from napari_hsi.recipes.classifier import BALANCE_HELP, Classifier

MAX_TREES = 10_000
MAX_DEPTH = 1_000
MAX_SAMPLES = 10**9

_CRITERION = "How the purity of a split is measured."
_DEPTH = "The most splits between the root and a leaf."
_ROUNDS = "Rounds of boosting. Each adds a tree, or with over two classes a tree per class."
_RATE = "How much of each tree's correction is applied."
_SUBSAMPLE = "The share of the samples that each tree sees."
_L2 = "The L2 penalty on the leaves' values."


@dataclass(frozen=True)
class TreeClassifier(Classifier):
    """What every classifier made of trees can be told."""

    class_weight: Literal["balanced"] | None = option(None, BALANCE_HELP)


@dataclass(frozen=True)
class Cart(TreeClassifier):
    """Trees that scikit-learn grows."""

    min_samples_split: int = option(
        2, "The fewest samples that may be split.", min=2, max=MAX_SAMPLES
    )
    min_samples_leaf: int = option(1, "The fewest samples in a leaf.", min=1, max=MAX_SAMPLES)
    max_leaf_nodes: int | None = option(None, "The most leaves in a tree.", min=2, max=10**6)
    ccp_alpha: float = option(0.0, "How strongly weak branches are pruned.", min=0)


@dataclass(frozen=True)
class DecisionTree(Cart):
    """One decision tree (CART), split by entropy."""

    name: ClassVar[str] = "tree"
    criterion: Literal["entropy", "gini"] = option("entropy", _CRITERION)
    max_depth: int | None = option(None, _DEPTH, min=1, max=MAX_DEPTH)


@dataclass(frozen=True)
class RandomForest(Cart):
    """A random forest. The defaults are the Cuscuta paper's forest for species."""

    name: ClassVar[str] = "random-forest"
    n_estimators: int = option(176, "The number of trees.", min=1, max=MAX_TREES)
    criterion: Literal["gini", "entropy"] = option("gini", _CRITERION)
    max_depth: int = option(29, _DEPTH, min=1, max=MAX_DEPTH)
    max_features: Literal["sqrt", "log2"] | int | float = option(
        "sqrt",
        "The features tried at each split: a rule, a count, or a share (1.0 is all).",
        min=1e-6,
        max=10**6,
    )
    bootstrap: bool = option(False, "Grow each tree on samples drawn with replacement.")
    max_samples: float | None = option(
        None, "With bootstrap, the share of the samples drawn for each tree.", min=1e-6, max=1
    )

    def check(self) -> None:
        if isinstance(self.max_features, float) and self.max_features > 1:
            raise RecipeError(
                f"{self.name}: max_features is {self.max_features}, but a share is at most 1.0. "
                "For a count, write a whole number."
            )
        if self.max_samples is not None and not self.bootstrap:
            raise RecipeError(
                f"{self.name}: max_samples is {self.max_samples:g}, but samples are drawn only "
                "with bootstrap. Set bootstrap to true, or leave max_samples out."
            )


@dataclass(frozen=True)
class Boosting(TreeClassifier):
    """Trees that each correct the ones before."""

    reg_alpha: float = option(0.0, "The L1 penalty on the leaves' values.", min=0, max=1e9)
    max_bin: int = option(255, "The most ranges that a feature is cut into.", min=2, max=65_535)


@dataclass(frozen=True)
class LightGbm(Boosting):
    """Gradient-boosted trees, grown leaf by leaf by LightGBM."""

    name: ClassVar[str] = "lightgbm"
    n_estimators: int = option(100, _ROUNDS, min=1, max=MAX_TREES)
    learning_rate: float = option(0.1, _RATE, min=1e-6, max=1)
    num_leaves: int = option(31, "The most leaves in a tree.", min=2, max=4096)
    max_depth: int | None = option(None, _DEPTH, min=1, max=MAX_DEPTH)
    min_child_samples: int | None = option(
        None,
        "The fewest samples in a leaf; by default 20, or a fifth of a smaller table.",
        min=1,
        max=MAX_SAMPLES,
    )
    min_child_weight: float = option(1e-3, "The least weight in a leaf.", min=0, max=1e9)
    min_split_gain: float = option(0.0, "The least gain that earns a split.", min=0, max=1e9)
    subsample: float = option(1.0, _SUBSAMPLE, min=0.01, max=1)
    colsample_bytree: float | None = option(
        None,
        "The share of the features that each tree sees; by default all, or 32 of a large table's.",
        min=0.001,
        max=1,
    )
    reg_lambda: float = option(0.0, _L2, min=0, max=1e9)


@dataclass(frozen=True)
class XgBoost(Boosting):
    """Gradient-boosted trees, grown by XGBoost. The defaults are the asparagus paper's."""

    name: ClassVar[str] = "xgboost"
    n_estimators: int = option(500, _ROUNDS, min=1, max=MAX_TREES)
    learning_rate: float = option(0.05, _RATE, min=1e-6, max=1)
    max_depth: int = option(5, _DEPTH, min=1, max=MAX_DEPTH)
    min_child_weight: float = option(1.0, "The least weight in a leaf.", min=0, max=1e9)
    gamma: float = option(0.0, "The least gain that earns a split.", min=0, max=1e9)
    subsample: float = option(0.9, _SUBSAMPLE, min=0.01, max=1)
    colsample_bytree: float = option(
        0.8, "The share of the features that each tree sees.", min=0.001, max=1
    )
    reg_lambda: float = option(1.0, _L2, min=0, max=1e9)
