"""Which dimension of an array holds the bands, when neither names nor wavelengths tell."""

from collections.abc import Sequence

import numpy as np

from napari_hsi.core.errors import DataError
from napari_hsi.core.sampling import complete_rows, grid_indices, sample_source
from napari_hsi.core.source import Source
from napari_hsi.io.stored import FEWEST_BANDS

MIN_ERROR_RATIO = 2.0
"""One end must explain the values this many times better than the other."""
SHARED = 0.3
"""Along the bands, at least this share of the change is the same in all pixels."""


def with_common_shape(usual: Source, others: Sequence[Source]) -> Source:
    """Return the way round in which all pixels rise and fall together, or else the usual one.

    Spectra share the lamp and much of their shape, whereas the lines of an image do not.
    """
    others = [source for source in others if FEWEST_BANDS <= source.shape[0] <= usual.shape[0]]
    if not others or (own := _shared_change(usual)) > SHARED:
        return usual
    shares = [_shared_change(source) for source in others]
    *_, second, best = sorted([own, *shares])
    return others[shares.index(best)] if best > max(SHARED, CLEARLY * second) else usual


def _shared_change(source: Source) -> float:
    bands = np.unique(np.linspace(0, source.shape[0] - 1, 12).astype(int))
    steps = np.diff(complete_rows(sample_source(source, bands, (8, 16))).astype(float), axis=1)
    if not steps.any():
        return 0.0
    sizes = np.linalg.norm(steps, axis=1, keepdims=True)
    # Once by size, for a sample on a flat ground, and once by count, for a few bright things.
    by_size = (steps.mean(axis=0) ** 2).sum() / (sizes**2).mean()
    return float(max(by_size, ((steps / sizes.clip(1e-30)).mean(axis=0) ** 2).sum()))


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
