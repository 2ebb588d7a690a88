"""A linear model on a fused cube: each camera is scored on its own grid, and the scores are added.

Interpolation is linear too, so the result is the same, but a few scores cross from one grid to the
other instead of hundreds of bands.
"""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from napari_hsi.core.lazy import chunks_of, lazy_cube, source_of
from napari_hsi.core.source import TILE_BYTES, ComputedSource, Source, Subset, as_spectra, strips
from napari_hsi.core.typing import Array, Floats, Indices
from napari_hsi.predict.fused_snv import SnvScores
from napari_hsi.predict.linear import LinearPredictor
from napari_hsi.predict.scorer import Scorer
from napari_hsi.spectra.fusion.source import FusedSource
from napari_hsi.spectra.transform import Chain


def scored_by_camera(cube: xr.DataArray, scorer: Scorer) -> tuple[xr.DataArray, Scorer]:
    """Return a cube of each camera's scores and the scorer of that, or else what was given."""
    source = source_of(cube)
    fused = source.parent if isinstance(source, Subset) else source
    if not isinstance(fused, FusedSource):
        return cube, scorer
    before, model = scorer.shortest
    if not isinstance(model, LinearPredictor) or not isinstance(before, Chain):
        return cube, scorer
    inputs = source.bands[scorer.bands] if isinstance(source, Subset) else scorer.bands
    if min(len(bands) for bands, _ in fused.split(inputs)) <= model.width:
        return cube, scorer
    scores: Source | None
    if before.parts:
        scores = SnvScores.of(fused, inputs, before.parts, model)
    else:
        scores = _of_each_camera(fused, inputs, model)
    if scores is None:
        return cube, scorer
    bands = np.arange(scores.shape[0])
    if isinstance(source, Subset):
        scores = Subset(scores, bands, source.rows, source.cols)
    adding = np.tile(np.eye(model.width), (len(bands) // model.width, 1))
    total = LinearPredictor(np.zeros(len(bands)), adding, model.bias, pairwise=model.pairwise)
    scorer = Scorer(replace(scorer.model, predictor=total), bands, Chain(()))
    return lazy_cube(scores, {}, {}, chunks_of(cube)), scorer


def _of_each_camera(fused: FusedSource, inputs: Indices, model: LinearPredictor) -> Source:
    cameras, zeros = [], np.zeros(model.width)
    for camera, (bands, at), (gain, offset) in zip(
        (fused.first, fused.second), fused.split(inputs), [(1, 0), fused.level], strict=True
    ):
        own = LinearPredictor((model.centre[at] - offset) / gain, model.weights[at] * gain, zeros)
        scores = _Scores(camera.source, bands, own)
        cameras.append(replace(camera, source=scores, kept=np.arange(model.width)))
    return replace(fused, first=cameras[0], second=cameras[1], level=(1, 0))


@dataclass(eq=False)
class _Scores(ComputedSource):
    """The outputs of a linear model, as the bands of a source."""

    parent: Source
    inputs: Indices
    model: LinearPredictor

    def __post_init__(self) -> None:
        self.shape, self.dtype = (self.model.width, *self.parent.shape[1:]), np.dtype(np.float32)

    def fill(self, result: Array, bands: Indices, rows: slice, cols: slice) -> None:
        for part, lines in strips(rows, len(self.inputs) * result.shape[2]):
            outputs = self._outputs(as_spectra(self.parent.read(self.inputs, lines, cols)))
            result[:, part] = outputs[bands].reshape(len(bands), -1, result.shape[2])

    def gather(self, bands: Indices, ys: Indices, xs: Indices) -> Floats:
        step = max(TILE_BYTES // (4 * len(self.inputs)), 1)
        tiles = (slice(start, start + step) for start in range(0, len(ys), step))
        outputs = [self._outputs(self.parent.gather(self.inputs, ys[t], xs[t])) for t in tiles]
        return np.concatenate(outputs, axis=1)[bands].T

    def _outputs(self, rows: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.model.outputs(rows)
