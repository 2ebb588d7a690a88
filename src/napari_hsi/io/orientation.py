"""Which dimension of an array holds the bands, when neither names nor wavelengths tell."""

from collections.abc import Sequence

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.sampling import complete_rows, grid_indices, sample_source
from napari_hsi.core.source import Source
from napari_hsi.io.stored import FEWEST_BANDS

MIN_ERROR_RATIO = 2.0
"""One end must explain the values this many times better than the other."""
FEWEST_LINES = 64
SHARED = 0.4
"""Along the bands, at least this share of the change is the same in all pixels."""


def with_common_shape(usual: Source, others: Sequence[Source]) -> Source:
    """Return the way round in which all pixels rise and fall together, or else the usual one.

    Spectra share the lamp and much of their shape, whereas the lines of an image do not.
    """
    # A small crop across one edge changes alike in all pixels too.
    shorter = [
        source
        for source in others
        if FEWEST_BANDS <= source.shape[0] <= usual.shape[0]
        and min(source.shape[1:]) >= FEWEST_LINES
    ]
    if not shorter:
        return usual
    own = _shared_change(usual)
    for source in sorted(shorter, key=lambda source: source.shape[0]):
        bands, *sides = source.shape
        are_few = 2 * FEWEST_BANDS <= bands < min(sides) / 2
        if (own > SHARED / 2 and not are_few) or (share := _shared_change(source)) < SHARED:
            continue
        rivals = [usual, *(other for other in others if other is not source)]
        if share > MIN_ERROR_RATIO * max(map(_shared_change, rivals)):
            return source
        # The rows of a tray are alike too, but they have edges, which spectra have not.
        if are_few and MIN_ERROR_RATIO * _roughness(source) < min(map(_roughness, rivals)):
            return source
    return usual


def _shared_change(source: Source) -> float:
    bands = np.unique(np.linspace(0, source.shape[0] - 1, 12).astype(int))
    steps = np.diff(complete_rows(sample_source(source, bands, (16, 12))).astype(float), axis=1)
    if not steps.any():
        return 0.0
    return float(np.linalg.norm(steps.sum(axis=0)) / np.linalg.norm(steps, axis=1).sum()) ** 2


def bands_are_at_the_other_end(usual: Source, turned: Source) -> bool:
    """Say whether ``turned`` is the right way round, going by a sample of the values.

    A scene has few materials, so all its spectra are mixtures of a few. Its lines cross objects in
    ever other places, and are not. Where both ends look alike, the shorter one holds the bands
    only if it is also the usual one.
    """
    errors = [_unexplained(source) for source in (usual, turned)]
    if max(errors) > MIN_ERROR_RATIO * min(errors) and max(errors) > 1e-4:
        return errors[1] < errors[0]
    steps = [_roughness(source) for source in (usual, turned)]
    if max(steps) > MIN_ERROR_RATIO * min(steps):
        return steps[1] < steps[0]
    if usual.shape[0] <= turned.shape[0]:
        return False
    raise DataError(
        f"This array may have {usual.shape[0]} or {turned.shape[0]} bands, and its values do not "
        "show which. Give the wavelengths with their step, as in 450:870:4, or as a list."
    )


def _spectra(source: Source) -> np.ndarray:
    lines, columns = grid_indices(source.shape, (16, 32))
    ys, xs = lines.repeat(len(columns)), np.tile(columns, len(lines))
    return np.nan_to_num(source.gather(np.arange(source.shape[0]), ys, xs), posinf=0, neginf=0)


def _unexplained(source: Source) -> float:
    """Return the share of the spectra's variation that two components leave."""
    spectra = _spectra(source)
    squares = np.linalg.svd(spectra - spectra.mean(axis=0), compute_uv=False) ** 2
    return float(squares[2:].sum() / (squares.sum() or 1))


def _roughness(source: Source) -> float:
    """Return how large the sharpest steps from band to band are."""
    steps = np.abs(np.diff(_spectra(source), 2, axis=1))
    return float(np.mean(steps**4) ** 0.25) if steps.size else 0.0
