"""Which end of a bare array holds the bands, when neither names nor a count of wavelengths tell."""

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.sampling import grid_indices
from napari_hsi.core.source import Source

MIN_ERROR_RATIO = 2.0
"""One end must explain the values this many times better than the other."""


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
