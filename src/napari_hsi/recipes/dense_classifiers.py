"""Settings of the linear, kernel and network classifiers and regressors."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import option
from napari_hsi.recipes.classifier import BALANCE_HELP, Classifier

C_HELP = "Larger values follow the training data more closely."
GAMMA_HELP = 'How narrow the kernel is. "scale" takes it from the variance of the features.'


@dataclass(frozen=True)
class Lda(Classifier):
    """Linear discriminant analysis: the quickest to fit, and a good first try."""

    name: ClassVar[str] = "lda"
    shrinkage: float | Literal["auto"] = option(
        "auto", 'How far correlations are discounted. "auto" is Ledoit-Wolf.', min=0, max=1
    )


@dataclass(frozen=True)
class PartialLeastSquares(Classifier):
    """What PLS-DA and PLS regression share."""

    n_components: int | Literal["auto"] = option(
        "auto",
        'Latent variables. "auto" takes the fewest that do as well as the best.',
        min=1,
        max=1000,
    )
    scale: bool = option(True, "Divide features and targets by their deviations first.")


@dataclass(frozen=True)
class PlsDa(PartialLeastSquares):
    """Partial least squares discriminant analysis: PLS regression of one-hot classes."""

    name: ClassVar[str] = "pls-da"


@dataclass(frozen=True)
class Pls(PartialLeastSquares):
    """Partial least squares regression of a measured value."""

    name: ClassVar[str] = "pls"
    regression: ClassVar[bool] = True


@dataclass(frozen=True)
class Ridge(Classifier):
    """Ridge regression of a measured value."""

    name: ClassVar[str] = "ridge"
    regression: ClassVar[bool] = True
    penalty: float = option(
        1e-4, "As a share of the features' whole variance. Larger is smoother.", min=1e-12, max=1e6
    )


@dataclass(frozen=True)
class Simca(Classifier):
    """DD-SIMCA: a model of each class alone, which rejects what is of none. One class is enough.

    Pomerantsev and Rodionova (2014), Journal of Chemometrics 28, 429-438.
    """

    name: ClassVar[str] = "simca"
    floor: ClassVar[float] = -10.0
    n_components: int | Literal["auto"] = option(
        "auto",
        'Principal components. "auto" takes the most that still accept held-out samples.',
        min=1,
        max=1000,
    )
    alpha: float = option(
        0.01, "The share of genuine samples that may be rejected.", min=1e-9, max=0.5
    )


@dataclass(frozen=True)
class Logistic(Classifier):
    """Multinomial logistic regression with an L2, L1 or elastic-net penalty."""

    name: ClassVar[str] = "logistic"
    C: float = option(1.0, C_HELP, min=1e-12, max=1e12)
    l1_ratio: float = option(0.0, "0 is L2, 1 is L1, and between is elastic net.", min=0, max=1)
    max_iter: int = option(1000, "The most iterations of the solver.", min=1, max=1_000_000)
    solver: Literal["auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"] = option(
        "auto", 'One of scikit-learn\'s solvers, or "auto" for a quicker way to the same optimum.'
    )
    class_weight: Literal["balanced"] | None = option(None, BALANCE_HELP)

    def check(self) -> None:
        if self.l1_ratio and self.solver not in ("auto", "saga"):
            raise RecipeError(
                f"logistic: the solver {self.solver!r} needs l1_ratio 0, not {self.l1_ratio:g}. "
                "Use the solver 'auto' or 'saga'."
            )


@dataclass(frozen=True)
class SupportVectors(Classifier):
    """What support vector classification and regression share."""

    kernel: Literal["linear", "rbf", "poly", "sigmoid"] = option(
        "rbf", "How the likeness of two samples is measured."
    )
    C: float = option(1.0, C_HELP, min=1e-12, max=1e12)
    gamma: float | Literal["scale", "auto"] = option("scale", GAMMA_HELP, min=1e-30, max=1e12)
    degree: int = option(3, "The power of the poly kernel.", min=1, max=10)
    coef0: float = option(0.0, "The constant of the poly and sigmoid kernels.", min=-1e3, max=1e3)
    max_iter: int = option(
        2_000_000, "The most iterations of the solver; -1 for no limit.", min=-1, max=10**9
    )

    def check(self) -> None:
        if self.max_iter == 0:
            raise RecipeError(f"{self.name}: max_iter must be at least 1, or -1, not 0.")


@dataclass(frozen=True)
class Svm(SupportVectors):
    """A support vector machine. With many classes, each pair of classes casts a vote."""

    name: ClassVar[str] = "svm"
    class_weight: Literal["balanced"] | None = option(None, BALANCE_HELP)

    @property
    def most_samples(self) -> int:
        """Their kernel features take 1 GB."""
        return 400_000


@dataclass(frozen=True)
class Svr(SupportVectors):
    """Support vector regression. The values are standardised inside, so any unit will do."""

    name: ClassVar[str] = "svr"
    regression: ClassVar[bool] = True
    C: float = option(10.0, C_HELP, min=1e-12, max=1e12)
    epsilon: float = option(
        0.1, "Errors smaller than this many deviations of the value cost nothing.", min=0, max=10
    )


@dataclass(frozen=True)
class KernelRidge(Classifier):
    """Ridge regression of one-hot classes with an RBF kernel, for tables of modest size."""

    name: ClassVar[str] = "kernel-ridge"
    alpha: float = option(0.01, "Larger values give a smoother model.", min=1e-10, max=1e12)
    gamma: float | Literal["scale", "auto"] = option("scale", GAMMA_HELP, min=1e-30, max=1e12)


@dataclass(frozen=True)
class NeuralNetwork(Classifier):
    """A ReLU network with dropout, trained by Adam. The defaults are the Cuscuta paper's.

    It partly whitens its inputs and averages its weights. It stops early on held-out groups or, if
    fewer than 100 samples can be held out, when the training score levels off.
    """

    name: ClassVar[str] = "neural-network"
    MOST_LAYERS: ClassVar[int] = 8
    hidden_layer_sizes: tuple[int, ...] = option(
        (384, 256), "The units of each hidden layer.", min=1, max=4096
    )
    dropout: tuple[float, ...] | float = option(
        (0.1, 0.4), "The share of units dropped in each layer, or in all.", min=0, max=0.95
    )
    learning_rate_init: float = option(2.1e-4, "Adam's step size.", min=1e-8, max=1)
    alpha: float = option(1e-4, "The strength of the L2 penalty.", min=0, max=1e4)
    batch_size: int = option(128, "The samples of each update.", min=1, max=16384)
    max_iter: int = option(
        200, "The most epochs. A small table is repeated within an epoch.", min=1, max=100_000
    )
    early_stopping: bool = option(
        True, "Stop when held-out samples level off, if there are enough to tell."
    )
    validation_fraction: float = option(
        0.1, "The share held out for early stopping.", min=0.01, max=0.5
    )
    n_iter_no_change: int = option(
        5, "How many checks without a gain end the training.", min=1, max=100_000
    )
    class_weight: Literal["balanced"] | None = option(None, BALANCE_HELP)

    def check(self) -> None:
        depth = len(self.hidden_layer_sizes)
        if not 1 <= depth <= self.MOST_LAYERS:
            raise RecipeError(
                f"{self.name}: hidden_layer_sizes must list 1 to {self.MOST_LAYERS} layers, "
                f"not {depth}."
            )
        rates = self.dropout
        chosen = isinstance(rates, tuple) and rates != NeuralNetwork.dropout
        if isinstance(rates, tuple) and chosen and len(rates) not in (1, depth):
            raise RecipeError(
                f"{self.name}: dropout lists {len(rates)} rates, but hidden_layer_sizes lists "
                f"{depth}. Give one rate for each layer, or one for all."
            )

    @property
    def dropout_rates(self) -> tuple[float, ...]:
        """One rate for each hidden layer: the last that is given serves any further layers."""
        rates = self.dropout if isinstance(self.dropout, tuple) else (self.dropout,)
        depth = len(self.hidden_layer_sizes)
        return (rates + rates[-1:] * depth)[:depth]
