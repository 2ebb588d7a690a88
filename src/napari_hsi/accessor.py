"""The ``.hsi`` accessor of cubes and tables. It only forwards, and imports on first use."""

from collections.abc import Callable, Sequence
from importlib import import_module
from types import MethodType
from typing import Any

import xarray as xr


class _Forward:
    """A method that is a free function of the data, with that function's own docstring."""

    def __init__(self, module: str, function: str) -> None:
        self.module, self.function = module, function

    def __get__(self, accessor: "HsiAccessor | None", _owner: type) -> Callable[..., Any]:
        function = getattr(import_module(f"napari_hsi.{self.module}"), self.function)
        return function if accessor is None else MethodType(function, accessor._data)


@xr.register_dataarray_accessor("hsi")
class HsiAccessor:
    """Hyperspectral operations. On a cube they are lazy; steps work on tables too."""

    def __init__(self, data: xr.DataArray) -> None:
        self._data = data

    apply = _Forward("spectra.apply", "apply_steps")
    calibrate = _Forward("spectra.calibration", "calibrate")
    index = _Forward("spectra.indices", "index")
    composite = _Forward("spectra.composites", "composite")
    pca = _Forward("spectra.components", "pca")
    mnf = _Forward("spectra.components", "mnf")
    transform = _Forward("spectra.transformer", "transform")
    mask = _Forward("regions.masks", "make_mask")
    clusters = _Forward("regions.clusters", "cluster_map")
    memberships = _Forward("regions.clusters", "memberships")
    trays = _Forward("regions.tiles", "cut_trays")
    tiles = _Forward("regions.tiles", "cut_tiles")

    def savgol(
        self, window: int | None = None, order: int | None = None, deriv: int | None = None
    ) -> xr.DataArray:
        """Savitzky-Golay smoothing, by default (13, 3), or its derivative per nm."""
        return self._step("savgol", window=window, order=order, deriv=deriv)

    def snv(self) -> xr.DataArray:
        """Standard normal variate: each spectrum gets mean 0 and deviation 1."""
        return self._step("snv")

    def msc(self, reference: Any = None) -> xr.DataArray:
        """Multiplicative scatter correction, by default towards the mean spectrum."""
        return self._step("msc", reference=reference)

    def emsc(self, order: int | None = None, reference: Any = None) -> xr.DataArray:
        """Extended multiplicative signal correction, by default with a quadratic baseline."""
        return self._step("emsc", order=order, reference=reference)

    def detrend(self, order: int | None = None) -> xr.DataArray:
        """Each spectrum less the polynomial, by default quadratic, that fits it best."""
        return self._step("detrend", order=order)

    def difference(self) -> xr.DataArray:
        """Each band subtracted from the next."""
        return self._step("difference")

    def absorbance(self) -> xr.DataArray:
        """log10(1 / reflectance)."""
        return self._step("absorbance")

    def remove_continuum(self) -> xr.DataArray:
        """Each spectrum divided by its upper convex hull."""
        return self._step("continuum-removal")

    def bin(self, size: int | None = None) -> xr.DataArray:
        """The mean of each run of ``size`` neighbouring bands."""
        return self._step("bin", size=size)

    def resample(self, wavelengths: Any, fwhm: float | None = None) -> xr.DataArray:
        """Other wavelengths: interpolated or, given their width, through Gaussian responses."""
        return self._step("resample", wavelengths=wavelengths, fwhm=fwhm)

    def drop_bad_bands(self, ranges: Sequence[tuple[float, float]] | None = None) -> xr.DataArray:
        """Leave out the bad bands, and any (from, to) ranges in nm."""
        return self._step("drop-bad-bands", ranges=ranges)

    def crop(
        self, start: float | None = None, stop: float | None = None, *, y: Any = None, x: Any = None
    ) -> xr.DataArray:
        """Keep the bands from ``start`` to ``stop`` nm, and (start, stop) pixels in y and x."""
        from napari_hsi.core.grid import cut

        data = (
            self._data
            if start is None and stop is None
            else self._step("crop", start=start, stop=stop)
        )
        return data if y is None and x is None else cut(data, y, x)

    def _step(self, name: str, **parameters: Any) -> xr.DataArray:
        from napari_hsi.spectra.apply import apply_steps
        from napari_hsi.spectra.steps import Step

        given = {key: value for key, value in parameters.items() if value is not None}
        return apply_steps(self._data, [Step.from_dict({"name": name} | given)])
