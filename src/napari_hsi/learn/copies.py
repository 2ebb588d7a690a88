"""Telling copies of a scan from separate scans, whose spectra can be equal by chance."""

import numpy as np
import pandas as pd

from napari_hsi.core.typing import Floats, Indices

FEWEST_COMPARED, MOST_COMPARED = 8, 24
"""Bands."""
COPIED_SHARE = 0.02
BEYOND_CHANCE = 3


def spectrum_codes(values: Floats, bands: Indices, rows: Indices) -> Indices:
    """Return a number for each row, which is the same for equal spectra."""
    # A few neighbouring bands, which lie together in memory, settle it for most tables.
    codes = _codes(values, bands[len(bands) // 2 :][:3], rows)
    repeated = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if len(repeated):
        bands = bands[np.unique(np.linspace(0, len(bands) - 1, MOST_COMPARED, dtype=int))]
        codes[repeated] = len(codes) + _codes(values, bands, rows[repeated])
    return codes


def copied_groups(spectra: Indices, groups: Indices) -> Indices:
    """Return the (2, pair) groups that share more spectra than chance explains.

    Where a sensor has few levels, spectra repeat within a group too, which shows how often.
    """
    if np.bincount(spectra).max() == 1:
        return np.empty((2, 0), int)
    count = int(groups.max()) + 1
    cells, repeats = np.unique(spectra.astype(np.int64) * count + groups, return_counts=True)
    spectrum, group = np.divmod(cells, count)
    sizes, kinds = np.bincount(groups), np.bincount(group, minlength=count)
    once = repeats == 1
    singles = np.bincount(group[once], minlength=count)
    # Sorted by spectrum, so the groups that share one follow each other.
    spectrum, group = spectrum[once], group[once]
    first = np.searchsorted(spectrum, spectrum)
    later = first != np.arange(len(first))
    pairs, shared = np.unique([group[first[later]], group[later]], axis=1, return_counts=True)
    chance = BEYOND_CHANCE * (sizes - kinds)[pairs].sum(axis=0)
    enough = shared >= COPIED_SHARE * sizes[pairs].min(axis=0)
    nearly_all = (shared >= 0.9 * singles[pairs].min(axis=0)) & (shared >= 20)
    return pairs[:, enough & ((shared > chance) | nearly_all)]


def _codes(values: Floats, bands: Indices, rows: Indices) -> Indices:
    frame = pd.DataFrame(values[np.ix_(rows, bands)].astype(np.float32))
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
