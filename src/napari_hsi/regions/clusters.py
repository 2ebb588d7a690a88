"""Maps of a cube's own clusters, for exploring it without labels."""

from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.algorithms.fuzzy import fuzzy_centres, fuzzy_shares
from napari_hsi.algorithms.kmeans import closeness, kmeans
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import computed_mask, map_spectra
from napari_hsi.core.cube import as_cube, image_like
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import RecipeError
from napari_hsi.core.legend import Legend
from napari_hsi.core.sampling import sample_inside
from napari_hsi.core.typing import Array, Floats
from napari_hsi.spectra.components import check_count

SAMPLE_SIZE = 8192
MAX_CLUSTERS = 255


def cluster_map(cube: xr.DataArray, n: int = 5, mask: Any = None, *, seed: int = 0) -> xr.DataArray:
    """Return a lazy (y, x) map of ``n`` k-means clusters, numbered from the darkest.

    The clusters are fitted now, on a seeded sample inside the (y, x) ``mask``. Pixels outside it
    or without data are 0. A cube with fewer distinct spectra than ``n`` gives fewer clusters.
    """
    check_count(n, "clusters", 2, MAX_CLUSTERS)
    cube = with_empty_bands_marked(as_cube(cube))
    keep, bands = computed_mask(mask, cube), Axis.of(cube).good_bands
    sample = sample_inside(cube, keep, SAMPLE_SIZE, seed=seed)
    centres = _darkest_first(kmeans(sample, n, seed=seed))

    def numbers(rows: Floats) -> Array:
        with np.errstate(invalid="ignore"):
            scores = closeness(rows, centres)
        return np.where(np.isfinite(scores[0]), scores.argmax(axis=0) + 1, 0)

    names = {number: f"cluster {number}" for number in range(1, len(centres) + 1)}
    values = map_spectra(numbers, cube, bands, mask=keep, dtype=np.uint8, fill=0)
    return Legend.make(names, names).attach(image_like(cube, values, "clusters"))


def memberships(
    cube: xr.DataArray, n: int = 3, mask: Any = None, *, fuzziness: float = 2.0, seed: int = 0
) -> xr.DataArray:
    """Return lazy (cluster, y, x) fuzzy c-means memberships, which sum to 1 in each pixel.

    A pixel that mixes two materials is shared between their clusters. Clusters are fitted and
    numbered as in ``cluster_map``; pixels outside the mask or without data are NaN. ``fuzziness``
    near 1 gives hard clusters.
    """
    check_count(n, "clusters", 2, MAX_CLUSTERS)
    if not 1 < fuzziness <= 10:
        raise RecipeError(f"The fuzziness must be above 1 and at most 10, not {fuzziness}.")
    cube = with_empty_bands_marked(as_cube(cube))
    keep, bands = computed_mask(mask, cube), Axis.of(cube).good_bands
    sample = sample_inside(cube, keep, SAMPLE_SIZE, seed=seed)
    centres = _darkest_first(fuzzy_centres(sample, n, fuzziness, seed=seed))

    def shares(rows: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return fuzzy_shares(rows, centres, fuzziness)

    values = map_spectra(shares, cube, bands, mask=keep, layers=len(centres))
    return image_like(cube, values, "memberships", cluster=np.arange(1, len(centres) + 1))


def _darkest_first(centres: Floats) -> Floats:
    return centres[np.argsort(centres.mean(axis=1))]
