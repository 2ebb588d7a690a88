"""Settings of a committee: small models, each with steps of its own, that vote together."""

import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.settings import option
from napari_hsi.recipes.classifier import Classifier
from napari_hsi.recipes.dense_classifiers import Lda, PartialLeastSquares, Ridge
from napari_hsi.recipes.metric_kernel import MetricKernel
from napari_hsi.spectra.scaling import Standard
from napari_hsi.spectra.steps import Step

MOST_MEMBERS, MOST_PARTS, MOST_CHARACTERS = 100, 10, 1000
MEMBERS_COMPONENTS = 10
"""A member is not tuned, so this is what its PLS gets by default."""
EXAMPLE = "snv > standard > lda(shrinkage=0.01)"
_PART = re.compile(r"([\w -]+)(?:\(([^()]*)\))?")


@dataclass(frozen=True)
class Member:
    """Steps, then standard scaling or none, then a classifier."""

    steps: tuple[Step, ...]
    scaled: bool
    classifier: Classifier

    @classmethod
    @lru_cache(maxsize=4 * MOST_MEMBERS)
    def parse(cls, text: str) -> Self:
        """Read a member as ``describe`` writes it."""
        if len(text) > MOST_CHARACTERS or text.count(">") >= MOST_PARTS:
            raise RecipeError(
                f"committee: a member has at most {MOST_PARTS} parts and {MOST_CHARACTERS} "
                f"characters, which {text!r:.60} exceeds."
            )
        *before, last = map(_settings, text.split(">"))
        scaled = before[-1:] == [Standard().to_dict()]
        classifier = Classifier.from_dict(last)
        if not isinstance(classifier, Lda | PartialLeastSquares | Ridge | MetricKernel):
            raise RecipeError(
                f"committee: members end in lda, pls-da, pls, ridge or metric-kernel, "
                f"not {last['name']}."
            )
        if isinstance(classifier, PartialLeastSquares) and classifier.n_components == "auto":
            classifier = replace(classifier, n_components=MEMBERS_COMPONENTS)
        return cls(tuple(map(Step.from_dict, before[: len(before) - scaled])), scaled, classifier)

    def describe(self) -> str:
        """Return the parts on one line."""
        parts = [*self.steps, *([Standard()] if self.scaled else []), self.classifier]
        return " > ".join(part.describe() for part in parts)


@dataclass(frozen=True)
class Committee(Classifier):
    """The weighted mean of many models' scores. The auto recipe makes one, except for pixels."""

    name: ClassVar[str] = "committee"
    members: tuple[str, ...] = option(
        ("lda", "snv > standard > metric-kernel"), f"Each is steps and a classifier: {EXAMPLE}"
    )
    weights: tuple[float, ...] = option(
        (), "One for each member; with none, all count the same.", min=1e-12, max=1e12
    )

    def check(self) -> None:
        count = len(self.members)
        if not 1 <= count <= MOST_MEMBERS:
            raise RecipeError(f"committee: give 1 to {MOST_MEMBERS} members, not {count}.")
        if len(self.weights) not in (0, count):
            raise RecipeError(
                f"committee: there are {len(self.weights)} weights for {count} members. "
                "Give one for each, or none."
            )
        if len({member.classifier.is_regression for member in self.parsed()}) > 1:
            raise RecipeError("committee: members must all predict classes, or all a value.")

    def parsed(self) -> list[Member]:
        """Return the members as settings."""
        return [Member.parse(text) for text in self.members]

    @property
    def is_regression(self) -> bool:
        return Member.parse(self.members[0]).classifier.is_regression

    def describe(self) -> str:
        members = (
            " + ".join(self.members) if len(self.members) <= 3 else f"{len(self.members)} models"
        )
        return f"{self.name}({members})"


def _settings(part: str) -> dict[str, Any]:
    if not (found := _PART.fullmatch(part.strip())):
        raise RecipeError(f"committee: cannot read {part!r:.60}. Write a member as {EXAMPLE!r}.")
    pairs = (pair.partition("=") for pair in (found[2] or "").split(",") if pair.strip())
    return {key: _value(value) for key, _, value in pairs} | {"name": found[1].strip().lower()}


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except (ValueError, RecursionError):
        return text.strip()
