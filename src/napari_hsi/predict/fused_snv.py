"""SNV and a linear model on a fused cube, without ever building the normalised spectra.

SNV divides by a deviation, which does not pass through interpolation as scores do. So each pixel's
two halves meet in one compiled loop, and any smoothing is done first, on each camera's own grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_hsi.core.source import TILE_BYTES, ComputedSource, Source, as_spectra, strips
from napari_hsi.core.typing import Array, Flags, Floats, Indices
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.spectra.apply import StepSource
from napari_hsi.spectra.fusion.source import FusedSource, window_pixels
from napari_hsi.spectra.steps.corrections import snv
from napari_hsi.spectra.steps.step import SideBySide
from napari_hsi.spectra.transform import Chain, Linear, Pick, Transform, Whole


@dataclass(eq=False)
class SnvScores(ComputedSource):
    """The outputs of a linear model less its bias, as the bands of a source."""

    fused: FusedSource
    inputs: Indices
    centre: Floats
    weights: Floats
    """As (output, band). Here the first camera's bands come first."""
    ends: Indices
    """Of the runs of bands that are normalised together."""

    @classmethod
    def of(
        cls, fused: FusedSource, inputs: Indices, steps: Sequence[Transform], model: LinearPredictor
    ) -> "SnvScores | None":
        """Return None unless the steps are SNV, perhaps after a matrix that keeps cameras apart."""
        if isinstance(first := steps[0], Linear):
            if (filtered := _filtered(fused, inputs, first)) is None:
                return None
            fused, inputs, steps = filtered, np.arange(filtered.shape[0]), steps[1:]
        places = [np.arange(len(inputs))[at] for _, at in fused.split(inputs)]
        match steps:
            case [Whole(function, bands), Pick(picked)] if np.array_equal(
                bands, range(len(inputs))
            ):
                centre, weights = (
                    np.zeros(len(bands), "f4"),
                    np.zeros((len(bands), model.width), "f4"),
                )
                centre[picked], weights[picked] = model.centre, model.weights
            case _:
                return None
        apart = sorted(((slice(at[0], at[-1] + 1), snv) for at in places), key=lambda p: p[0].start)
        if function is not snv and function != SideBySide(apart):
            return None
        order = np.concatenate(places)
        ends = np.array([0, len(order)] if function is snv else [0, len(places[0]), len(order)])
        return cls(fused, inputs, centre[order], np.ascontiguousarray(weights[order].T), ends)

    def __post_init__(self) -> None:
        self.shape = (len(self.weights), *self.fused.shape[1:])
        self.dtype = np.dtype(np.float32)

    def prefetched(self, bands: Indices, rows: slice, cols: slice, keep: Flags | None) -> Source:
        return replace(self, fused=self.fused.prefetched(self.inputs, rows, cols, keep))

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        first, own = self.fused.first.source, self.fused.split(self.inputs)[0][0]
        for part, lines in strips(rows, 2 * len(self.inputs) * result.shape[2]):
            scores = self._scores(
                as_spectra(first.read(own, lines, cols)), *window_pixels(lines, cols)
            )
            result[:, part] = scores[bands].reshape(len(bands), -1, result.shape[2])

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        first, own = self.fused.first.source, self.fused.split(self.inputs)[0][0]
        step = max(TILE_BYTES // (4 * len(self.inputs)), 1)
        tiles = ((ys[at : at + step], xs[at : at + step]) for at in range(0, len(ys), step))
        return np.hstack([self._scores(first.gather(own, *t), *t) for t in tiles])[bands].T

    def _scores(self, seen: Floats, ys: Indices, xs: Indices) -> Floats:
        """Return (output, pixel) scores, given what the first camera has ``seen``."""
        from napari_hsi.spectra.fusion.kernels import snv_scores

        first, second = (
            np.asarray(seen, np.float32),
            self.fused.second_at(self.inputs, ys, xs, seen),
        )
        return snv_scores(first, second, self.ends, self.centre, self.weights)


def _filtered(fused: FusedSource, inputs: Indices, step: Linear) -> FusedSource | None:
    """Return the fused source after a step, which each camera takes on its own grid."""
    cameras, outputs = [], []
    for camera, (bands, at), (gain, offset) in zip(
        (fused.first, fused.second), fused.split(inputs), [(1, 0), fused.level], strict=True
    ):
        outputs.append(own := np.flatnonzero(step.matrix[at].any(axis=0)))
        matrix = step.matrix[at][:, own]
        added = offset * matrix.sum(axis=0) + (0 if step.offset is None else step.offset[own])
        chain = Chain((Pick(bands), Linear(gain * matrix, added)))
        source = StepSource(camera.source, chain, len(own))
        cameras.append(replace(camera, source=source, kept=np.arange(len(own))))
    in_order = np.concatenate(outputs if fused.first_leads else outputs[::-1])
    if not all(map(len, outputs)) or not np.array_equal(in_order, range(step.matrix.shape[1])):
        return None
    return replace(fused, first=cameras[0], second=cameras[1], level=(1, 0))
