"""Principal components and the minimum noise fraction, fitted on a sample and applied lazily."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis, dead_bands
from napari_hsi.core.blocks import computed_mask, map_spectra
from napari_hsi.core.cube import as_cube, image_like, is_table, name_of, other_coords
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError, RecipeError, WavelengthError
from napari_hsi.core.kinds import Kind, kind_of
from napari_hsi.core.sampling import complete_rows, sample_pairs, sample_spectra
from napari_hsi.core.table import as_table
from napari_hsi.core.typing import AnyArray, Flags, Floats
from napari_hsi.core.wording import counted
from napari_hsi.spectra.history import History, describe
from napari_hsi.spectra.projection import Projection, indices_in, mnf_projection, pca_projection
from napari_hsi.spectra.steps import Step
from napari_hsi.spectra.transform import transform_rows

SAMPLE_SIZE = 25_000


@dataclass(frozen=True, eq=False, repr=False)
class Components:
    """Fitted components, strongest first, as `fit_pca` and `fit_mnf` return them."""

    _projection: Projection
    _axis: Axis
    """The bands that were used."""
    steps: tuple[Step, ...]
    """What the spectra had been through."""
    kind: Kind | None
    """What their values were, such as reflectance."""
    _name: str = "pca"

    @property
    def loadings(self) -> xr.DataArray:
        """The weight of each band, as (component, wavelength). The largest of each is positive."""
        coords = self._axis.coords() | self._coords()
        dims = ("component", "wavelength")
        return xr.DataArray(self._projection.weights.T.copy(), coords, dims, "loadings")

    @property
    def mean(self) -> xr.DataArray:
        """The mean spectrum, which is subtracted before projecting."""
        return xr.DataArray(self._projection.mean.copy(), self._axis.coords(), "wavelength", "mean")

    @property
    def explained_variance(self) -> Floats:
        """The variance of each component."""
        return self._projection.variances[: self._projection.weights.shape[1]].copy()

    @property
    def explained_variance_ratio(self) -> Floats:
        """Each component's share of the total variance."""
        return self.explained_variance / (self._projection.variances.sum() or 1.0)

    @property
    def names(self) -> list[str]:
        """What each is called in tables: PC 1, or MNF 1."""
        stem = "PC" if self._name == "pca" else "MNF"
        return [f"{stem} {number + 1}" for number in range(len(self.explained_variance))]

    @property
    def titles(self) -> list[str]:
        """The names with each one's share of the variance, as on an axis."""
        shares = zip(self.names, self.explained_variance_ratio, strict=True)
        return [f"{name} ({share:.1%})" for name, share in shares]

    @checked
    def transform(self, data: xr.DataArray, *, mask: AnyArray | None = None) -> xr.DataArray:
        """Project a cube or a table on the components.

        Parameters
        ----------
        data
            A cube or table with the bands, and after the steps, of the fitted spectra.
        mask
            A (y, x) mask of a cube. Pixels outside it are NaN.

        Returns
        -------
        xarray.DataArray
            The scores: a lazy (component, y, x) image, or (sample, component) with the table's
            columns. A spectrum with a missing value has NaN.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> hsi.fit_pca(table, 2).transform(cube).dims
        ('component', 'y', 'x')
        """
        data = _cube_or_table(data, mask)
        _refuse_other_values(data, self.steps, self.kind)
        bands, coords = indices_in(Axis.of(data), self._axis), self._coords()
        if (bands < 0).any():
            raise WavelengthError(
                f"The components need {self._axis}, but the data have {Axis.of(data)} and lack "
                f"{np.count_nonzero(bands < 0)} of them as good bands. "
                "Fit them to both, or resample the data."
            )
        if is_table(data):
            scores = transform_rows(self._projection, data.values, bands)
            dims = ("sample", "component")
            return xr.DataArray(scores, other_coords(data) | coords, dims, self._name)
        keep, n = computed_mask(mask, data), len(coords["component"])
        values = map_spectra(self._projection, data, bands, mask=keep, layers=n)
        return image_like(data, values, self._name, component=coords["component"]).assign_coords(
            coords
        )

    def __repr__(self) -> str:
        shares = ", ".join(f"{share:.1%}" for share in self.explained_variance_ratio[:6])
        return f"<{counted(len(self.explained_variance), 'component')} of {self._axis}: {shares}>"

    def _coords(self) -> dict[str, Any]:
        return {
            "component": np.arange(1, len(self.explained_variance) + 1),
            "explained_variance": ("component", self.explained_variance),
            "explained_variance_ratio": ("component", self.explained_variance_ratio),
        }


@checked
def fit_pca(
    data: xr.DataArray | Sequence[xr.DataArray],
    n: int = 3,
    *,
    mask: AnyArray | Sequence[AnyArray | None] | None = None,
    seed: int = 0,
) -> Components:
    """Fit principal components once, for their loadings or to project other data on them.

    Spectra are centred but not scaled. Every complete row of a table is used, and a seeded sample
    of 25,000 pixels is shared equally among the cubes. Only bands that are good in all are used.

    Parameters
    ----------
    data
        A cube or a table, or a list of them.
    n
        The number of components.
    mask
        The (y, x) pixels of a cube to fit to. With a list, a mask or None for each item.
    seed
        The seed of the sample of pixels.

    Returns
    -------
    Components
        The loadings and the explained variance, and a method ``transform``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> components = hsi.fit_pca(table, 2)
    >>> components.loadings.dims
    ('component', 'wavelength')
    >>> components.transform(table).dims
    ('sample', 'component')
    """
    parts, masks = _listed(data, mask)
    axis, steps, kind = _in_common(parts)
    count, samples = _share(parts), []
    for part, inside in zip(parts, masks, strict=True):
        bands = indices_in(Axis.of(part), axis)
        if is_table(part):
            samples.append(complete_rows(part.values[:, bands]))
        else:
            keep = computed_mask(inside, part)
            samples.append(sample_spectra(part, count, bands, keep=keep, seed=seed))
    if len(sample := np.concatenate(samples)) < 2:
        where = "" if all(inside is None for inside in masks) else " in the mask"
        raise DataError(f"Found {len(sample)} spectra with data{where}; at least 2 are needed.")
    check_count(n, "components", 1, len(axis))
    return Components(pca_projection(sample, n), axis, steps, kind)


@checked
def fit_mnf(
    cubes: xr.DataArray | Sequence[xr.DataArray],
    n: int = 3,
    *,
    mask: AnyArray | Sequence[AnyArray | None] | None = None,
    seed: int = 0,
) -> Components:
    """Fit the minimum noise fraction once, for its loadings or to project other data on it.

    The noise is estimated from each sampled pixel's difference from its lower right neighbour.

    Parameters
    ----------
    cubes
        A cube, or a list of them. A sample of 25,000 pixels is shared equally among them.
    n
        The number of components.
    mask
        The (y, x) pixels of a cube to fit to. With a list, a mask or None for each cube.
    seed
        The seed of the sample of pixels.

    Returns
    -------
    Components
        As from `fit_pca`. Scores are in units of the noise, whose variance is 1.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> hsi.fit_mnf(cube, 2).names
    ['MNF 1', 'MNF 2']
    """
    parts, masks = _listed(cubes, mask)
    if any(map(is_table, parts)):
        raise DataError("MNF needs neighbouring pixels, and a table has none. Use PCA.")
    axis, steps, kind = _in_common(parts)
    check_count(n, "components", 1, len(axis))
    count, pairs = _share(parts), []
    for part, inside in zip(parts, masks, strict=True):
        bands, keep = indices_in(Axis.of(part), axis), computed_mask(inside, part)
        pairs.append(sample_pairs(part, keep, count, bands=bands, seed=seed))
    sample, differences = map(np.concatenate, zip(*pairs, strict=True))
    if len(differences) < 2:
        where = name_of(parts[0]) if len(parts) == 1 else "each cube"
        raise DataError(f"MNF needs neighbouring pixels with data, and {where} has none.")
    return Components(mnf_projection(sample, differences, n), axis, steps, kind, "mnf")


@checked
def pca(
    data: xr.DataArray, n: int = 3, *, mask: AnyArray | None = None, seed: int = 0
) -> xr.DataArray:
    """Return the scores of the first principal components of a cube or a table.

    They are fitted now. For the loadings, or to project other data too, use `fit_pca`.

    Parameters
    ----------
    n
        The number of components.
    mask
        The (y, x) pixels of a cube to fit to. The others are NaN.
    seed
        The seed of the 25,000 pixels of a cube that are fitted to.

    Returns
    -------
    xarray.DataArray
        A lazy (component, y, x) image, or (sample, component). Its coordinates
        ``explained_variance`` and ``explained_variance_ratio`` hold each one's variance and share.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> table.hsi.pca(2).dims
    ('sample', 'component')
    >>> bool(cube.hsi.pca(3)["explained_variance_ratio"].sum() > 0.9)
    True
    """
    keep = None if is_table(_cube_or_table(data, mask)) else computed_mask(mask, as_cube(data))
    return fit_pca(data, n, mask=keep, seed=seed).transform(data, mask=keep)


@checked
def mnf(
    cube: xr.DataArray, n: int = 3, *, mask: AnyArray | None = None, seed: int = 0
) -> xr.DataArray:
    """Return the components of a cube with the most signal for their noise.

    This is the minimum noise fraction. The noise is estimated from each sampled pixel's
    difference from its lower right neighbour.

    Parameters
    ----------
    n
        The number of components.
    mask
        The (y, x) pixels to fit to. The others are NaN.
    seed
        The seed of the 25,000 pixels that are fitted to.

    Returns
    -------
    xarray.DataArray
        A lazy (component, y, x) image in units of the noise, so the coordinate
        ``explained_variance`` is 1 for a component of pure noise.

    References
    ----------
    Green, Berman, Switzer and Craig (1988). A transformation for ordering multispectral data in
    terms of image quality with implications for noise removal. IEEE Transactions on Geoscience
    and Remote Sensing 26, 65-74.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> cube.hsi.mnf(3).dims
    ('component', 'y', 'x')
    """
    keep = computed_mask(mask, cube := as_cube(cube))
    return fit_mnf(cube, n, mask=keep, seed=seed).transform(cube, mask=keep)


def check_count(n: Any, what: str, least: int, most: int) -> None:
    """Refuse a number of components or clusters that is out of range."""
    if not isinstance(n, int | np.integer) or not least <= n <= most:
        raise RecipeError(f"The number of {what} must be from {least} to {most}, not {n!r}.")


def _listed(data: Any, mask: Any) -> tuple[list[xr.DataArray], Sequence[Any]]:
    is_list = isinstance(data, list | tuple)
    given = data if is_list else [data]
    masks = [mask] * len(given) if mask is None or not is_list else mask
    if not given or not isinstance(masks, list | tuple) or len(masks) != len(given):
        raise DataError(
            "Give at least one cube or table and, if any masks, a list of one for each."
        )
    parts = [_cube_or_table(*pair) for pair in zip(given, masks, strict=True)]
    return list(map(with_empty_bands_marked, parts)), masks


def _in_common(parts: list[xr.DataArray]) -> tuple[Axis, tuple[Step, ...], Kind | None]:
    """Return the good bands, the steps and the kind of values that all share."""
    steps, kind = History.of(parts[0]).steps, next(filter(None, map(kind_of, parts)), None)
    axis = Axis.of(parts[0])
    for part in parts:
        _refuse_other_values(part, steps, kind)
        found = indices_in(Axis.of(part), axis)
        axis = axis[(found >= 0) & usable_bands(part)[found]]
    if not len(axis):
        raise WavelengthError("The data have no good band in common. Resample them to one set.")
    return axis, steps, kind


def _share(parts: list[xr.DataArray]) -> int:
    """Return how many pixels are sampled from each cube."""
    return max(SAMPLE_SIZE // max(sum(not is_table(part) for part in parts), 1), 2)


def _cube_or_table(data: xr.DataArray, mask: Any) -> xr.DataArray:
    if not is_table(data):
        return as_cube(data)
    if mask is not None:
        raise DataError("A mask is for a cube. Of a table, select the rows instead.")
    return as_table(data)


def usable_bands(data: xr.DataArray) -> Flags:
    """Mark the good bands. Of a table, those with many empty cells go, to keep its rows."""
    good = Axis.of(data).good
    if is_table(data) and good.any():
        good[good] = ~dead_bands(~np.isfinite(data.values)[:, good])
    return good


def _refuse_other_values(data: xr.DataArray, steps: tuple[Step, ...], kind: Kind | None) -> None:
    if (own := History.of(data).steps) != steps:
        raise DataError(
            f"The components are of spectra after {describe(steps)}, but these have been through "
            f"{describe(own)}. Apply the same steps to all."
        )
    if kind is not None and (found := kind_of(data)) not in (None, kind):
        raise DataError(
            f"The components are of {kind}, but these are {found}. Calibrate all alike."
        )
