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
from napari_hsi.core.typing import AnyArray, Flags, Floats, Indices
from napari_hsi.core.wording import counted
from napari_hsi.spectra.history import History, describe
from napari_hsi.spectra.steps import Step
from napari_hsi.spectra.transform import transform_rows

SAMPLE_SIZE = 25_000


@dataclass(frozen=True)
class Projection:
    """Components of the good bands, strongest first."""

    mean: Floats
    weights: Floats
    """(band, component)"""
    variances: Floats
    """Of every component, also those that are not kept."""

    def __call__(self, rows: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return (rows - self.mean) @ self.weights


@dataclass(frozen=True, eq=False, repr=False)
class Components:
    """Fitted components, strongest first, as `fit_pca` returns them."""

    _projection: Projection
    _axis: Axis
    """The bands that were used."""
    _steps: tuple[Step, ...]
    _kind: Kind | None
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
        _refuse_other_values(data, self._steps, self._kind)
        bands, coords = _indices_in(Axis.of(data), self._axis), self._coords()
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
    is_list = isinstance(data, list | tuple)
    given: Any = data if is_list else [data]
    masks: Any = [mask] * len(given) if mask is None or not is_list else mask
    if not given or not isinstance(masks, list | tuple) or len(masks) != len(given):
        raise DataError(
            "Give at least one cube or table and, if any masks, a list of one for each."
        )
    parts = [_cube_or_table(*pair) for pair in zip(given, masks, strict=True)]
    parts = [part if is_table(part) else with_empty_bands_marked(part) for part in parts]
    steps, kind = History.of(parts[0]).steps, next(filter(None, map(kind_of, parts)), None)
    count = max(SAMPLE_SIZE // max(sum(not is_table(part) for part in parts), 1), 2)
    axis = Axis.of(parts[0])
    for part in parts:
        _refuse_other_values(part, steps, kind)
        found = _indices_in(Axis.of(part), axis)
        axis = axis[(found >= 0) & _usable_bands(part)[found]]
    if not len(axis):
        raise WavelengthError("The data have no good band in common. Resample them to one set.")
    samples = []
    for part, inside in zip(parts, masks, strict=True):
        bands = _indices_in(Axis.of(part), axis)
        if is_table(part):
            samples.append(complete_rows(part.values[:, bands]))
        else:
            keep = computed_mask(inside, part)
            samples.append(sample_spectra(part, count, bands, keep=keep, seed=seed))
    if len(sample := np.concatenate(samples)) < 2:
        where = "" if all(inside is None for inside in masks) else " in the mask"
        raise DataError(f"Found {len(sample)} spectra with data{where}; at least 2 are needed.")
    check_count(n, "components", 1, len(axis))
    return Components(_project(sample, np.eye(len(axis)), n), axis, steps, kind)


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
    cube = with_empty_bands_marked(as_cube(cube))
    keep, axis = computed_mask(mask, cube), Axis.of(cube)
    sample, differences = sample_pairs(cube, keep, SAMPLE_SIZE, seed=seed)
    check_count(n, "components", 1, sample.shape[1])
    if len(differences) < 2:
        raise DataError(f"MNF needs neighbouring pixels with data, and {name_of(cube)} has none.")
    projection, steps = fit_mnf(sample, differences, n), History.of(cube).steps
    return Components(projection, axis[axis.good], steps, None, "mnf").transform(cube, mask=keep)


def fit_mnf(sample: Floats, differences: Floats, n: int) -> Projection:
    """Fit components to spectra, given differences between neighbours as the noise."""
    noise, directions = np.linalg.eigh(_covariance(differences) / 2)
    # Smoothed or repeated bands leave directions that hold only rounding error.
    floor = max(noise[-1] * 1e-9, float(np.mean(sample[:256] ** 2)) * 1e-12, 1e-30)
    return _project(sample, directions / np.sqrt(np.maximum(noise, floor)), n)


def check_count(n: Any, what: str, least: int, most: int) -> None:
    """Refuse a number of components or clusters that is out of range."""
    if not isinstance(n, int | np.integer) or not least <= n <= most:
        raise RecipeError(f"The number of {what} must be from {least} to {most}, not {n!r}.")


def _covariance(rows: Floats) -> Floats:
    return np.atleast_2d(np.cov(rows, rowvar=False))


def _project(sample: Floats, whitening: Floats, n: int) -> Projection:
    variances, directions = np.linalg.eigh(whitening.T @ _covariance(sample) @ whitening)
    weights = whitening @ directions[:, ::-1][:, :n]
    # A component's sign is arbitrary, so its largest weight is made positive.
    weights *= np.sign(np.take_along_axis(weights, np.abs(weights).argmax(axis=0)[None], axis=0))
    mean = sample.mean(axis=0, dtype=float).astype(np.float32)
    return Projection(mean, weights.astype(np.float32), np.maximum(variances[::-1], 0))


def _cube_or_table(data: xr.DataArray, mask: Any) -> xr.DataArray:
    if not is_table(data):
        return as_cube(data)
    if mask is not None:
        raise DataError("A mask is for a cube. Of a table, select the rows instead.")
    return as_table(data)


def _usable_bands(data: xr.DataArray) -> Flags:
    """Mark the good bands. Of a table, those with many empty cells go, to keep its rows."""
    good = Axis.of(data).good
    if is_table(data) and good.any():
        good[good] = ~dead_bands(~np.isfinite(data.values)[:, good])
    return good


def _indices_in(axis: Axis, wanted: Axis) -> Indices:
    """Return the index in ``axis`` of each wanted band, or -1 if it has no good one there."""
    if (axis.wavelengths is None) != (wanted.wavelengths is None):
        return np.full(len(wanted), -1)
    positions = axis.positions
    nearest = np.searchsorted((positions[1:] + positions[:-1]) / 2, wanted.positions)
    # Where detectors overlap a wavelength repeats, and then the band's number decides.
    exact = {key: index for index, key in enumerate(zip(axis.band, positions, strict=True))}
    keys = zip(wanted.band, wanted.positions, nearest, strict=True)
    found = np.array([exact.get((band, position), index) for band, position, index in keys], int)
    tolerance = np.minimum(axis.spacing()[found] / 4, 0.5)
    is_near = np.abs(positions[found] - wanted.positions) <= tolerance
    return np.where(is_near & axis.good[found], found, -1)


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
