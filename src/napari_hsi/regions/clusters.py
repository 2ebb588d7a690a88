"""Maps of a cube's own clusters, for exploring it without labels."""

import numpy as np
import xarray as xr

from napari_hsi.algorithms.fuzzy import fuzzy_centres, fuzzy_shares
from napari_hsi.algorithms.kmeans import closeness, kmeans
from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import computed_mask, map_spectra
from napari_hsi.core.cube import image_like
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import RecipeError
from napari_hsi.core.legend import Legend
from napari_hsi.core.sampling import sample_inside
from napari_hsi.core.typing import AnyArray, Array, Floats
from napari_hsi.regions.mask_base import with_good_bands
from napari_hsi.spectra.components import check_count

SAMPLE_SIZE = 8192
MAX_CLUSTERS = 255


@checked
def cluster_map(
    cube: xr.DataArray, n: int = 5, mask: AnyArray | None = None, *, seed: int = 0
) -> xr.DataArray:
    """Cluster the pixels by k-means.

    Parameters
    ----------
    n
        The number of clusters.
    mask
        The (y, x) pixels to cluster.
    seed
        The seed of the sample of pixels that the clusters are fitted to, now.

    Returns
    -------
    xarray.DataArray
        A lazy (y, x) map, numbered from the darkest cluster. Pixels outside the mask or without
        data are 0. A cube with fewer distinct spectra than ``n`` gives fewer clusters.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> int(cube.hsi.clusters(4).max())
    4
    """
    check_count(n, "clusters", 2, MAX_CLUSTERS)
    cube = with_empty_bands_marked(with_good_bands(cube))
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


@checked
def memberships(
    cube: xr.DataArray,
    n: int = 3,
    mask: AnyArray | None = None,
    *,
    fuzziness: float = 2.0,
    seed: int = 0,
) -> xr.DataArray:
    """Cluster the pixels by fuzzy c-means, which shares a mixed pixel between clusters.

    Parameters
    ----------
    n
        The number of clusters.
    mask
        The (y, x) pixels to cluster.
    fuzziness
        Above 1. Values near 1 give hard clusters.
    seed
        The seed of the sample of pixels that the clusters are fitted to, now.

    Returns
    -------
    xarray.DataArray
        Lazy (cluster, y, x) memberships that sum to 1 in each pixel, with the darkest cluster
        first. Pixels outside the mask or without data are NaN.

    References
    ----------
    Bezdek, Ehrlich and Full (1984). FCM: the fuzzy c-means clustering algorithm. Computers &
    Geosciences 10, 191-203.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> cube.hsi.memberships(2).shape
    (2, 48, 64)
    """
    check_count(n, "clusters", 2, MAX_CLUSTERS)
    if not 1 < fuzziness <= 10:
        raise RecipeError(f"The fuzziness must be above 1 and at most 10, not {fuzziness}.")
    cube = with_empty_bands_marked(with_good_bands(cube))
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
