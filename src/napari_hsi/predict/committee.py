"""The weighted mean of a few predictors, each of which prepares the spectra in its own way."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from napari_hsi.core.axis import Axis
from napari_hsi.core.sampling import is_complete
from napari_hsi.core.typing import Array, Floats
from napari_hsi.predict.dense import checked
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.metric_kernel import MetricKernelPredictor
from napari_hsi.predict.predictor import Predictor, in_folder, numbered
from napari_hsi.recipes.committee import MOST_MEMBERS, MOST_PARTS
from napari_hsi.spectra.steps import Step, bind_all
from napari_hsi.spectra.transform import Chain, Pick

_FAMILIES: dict[str, type[Predictor]] = {
    kind.family: kind for kind in (LinearPredictor, MetricKernelPredictor)
}


@dataclass(frozen=True, eq=False)
class Voter:
    """One fitted member. ``scale`` holds the centres and spreads of its features."""

    steps: tuple[Step, ...]
    scale: Floats
    predictor: Predictor

    @cached_property
    def scaled_predictor(self) -> Predictor:
        """The predictor of rows that have not been scaled."""
        (centre, spread), own = self.scale.astype(np.float64), self.predictor
        if isinstance(own, LinearPredictor):
            return LinearPredictor(
                centre + spread * own.centre, own.weights / spread[:, None], own.bias
            )
        assert isinstance(own, MetricKernelPredictor)
        return MetricKernelPredictor(
            centre + spread * own.centre, own.projection / spread[:, None], own.inner
        )


def bound(steps: tuple[Step, ...], bands: Axis) -> tuple[Chain, int]:
    """Return the transform from these bands to a member's features, and its width."""
    chain, axis = bind_all(steps, Axis.make(len(bands), bands.positions, camera=bands.camera))
    inputs, needed = chain.restricted(axis.good_bands)
    return Chain((Pick(inputs), needed)), len(axis.good_bands)


class CommitteePredictor(Predictor):
    """A member whose steps give a row no values abstains; if all do, the row gets ``fallback``."""

    family: ClassVar[str] = "committee"

    def __init__(
        self, bands: Axis, voters: Sequence[Voter], weights: Floats, fallback: Floats
    ) -> None:
        self.bands, self.voters = bands, voters
        self.weights, self.fallback = weights.astype(np.float32), fallback.astype(np.float32)
        self._steps = {voter.steps: bound(voter.steps, bands) for voter in voters}

    @property
    def n_features(self) -> int:
        return len(self.bands)

    @property
    def n_outputs(self) -> int:
        return len(self.fallback)

    def scores(self, rows: Floats) -> Floats:
        total = np.zeros((len(rows), self.n_outputs), np.float32)
        votes = np.zeros((len(rows), 1), np.float32)
        shares = self.weights / self.weights.sum()
        # One preparation at a time, so that each takes the memory that the last has left.
        for steps, (transform, _) in self._steps.items():
            with np.errstate(invalid="ignore", over="ignore"):
                spectra = transform(rows)
            known = is_complete(spectra)[:, None]
            for voter, share in zip(self.voters, shares, strict=True):
                if voter.steps == steps:
                    filled = spectra if known.all() else np.where(known, spectra, voter.scale[0])
                    total += share * known * voter.scaled_predictor.scores(filled)
                    votes += share * known
            del spectra, filled
        return np.where(votes > 0, total / np.where(votes > 0, votes, 1), self.fallback)

    def arrays(self) -> dict[str, Array]:
        plan = [[v.predictor.family, [step.to_dict() for step in v.steps]] for v in self.voters]
        arrays: dict[str, Array] = {
            "plan": np.frombuffer(json.dumps(plan).encode(), np.uint8),
            "positions": self.bands.positions,
            "weights": self.weights,
            "fallback": self.fallback,
        }
        if self.bands.camera is not None:
            arrays["camera"] = self.bands.camera
        return arrays | numbered([v.predictor.arrays() | {"scale": v.scale} for v in self.voters])

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        plan = json.loads(checked(arrays, "plan", None, kind="u").tobytes())
        if not 1 <= len(plan) <= MOST_MEMBERS or any(len(one[1]) > MOST_PARTS for one in plan):
            raise ValueError("the committee has an impossible number of members or steps")
        positions, weights = (
            checked(arrays, "positions", None),
            checked(arrays, "weights", len(plan)),
        )
        bands = Axis.make(len(positions), positions, camera=arrays.get("camera"))
        fallback, voters = checked(arrays, "fallback", None), []
        for number, (family, stored) in enumerate(plan):
            own = in_folder(arrays, number)
            steps, predictor = (
                tuple(map(Step.from_dict, stored)),
                _FAMILIES[family].from_arrays(own),
            )
            width = bound(steps, bands)[1]
            scale = checked(own, "scale", 2, width).astype(np.float32)
            fits = (predictor.n_features, predictor.n_outputs) == (width, len(fallback))
            if not fits or min(scale[1].min(), weights[number]) <= 0:
                raise ValueError(f"member {number + 1} does not fit the committee")
            voters.append(Voter(steps, scale, predictor))
        return cls(bands, voters, weights, fallback)
