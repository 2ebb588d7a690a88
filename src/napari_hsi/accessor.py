"""The ``.hsi`` accessor of cubes and tables. It only forwards, and imports on first use."""

from collections.abc import Callable, Sequence
from importlib import import_module
from types import MethodType
from typing import Any

import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.typing import AnyArray

Span = slice | Sequence[int | None]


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
    distance = _Forward("regions.similarity", "distance")
    similar = _Forward("regions.similarity", "similar")
    clusters = _Forward("regions.clusters", "cluster_map")
    memberships = _Forward("regions.clusters", "memberships")
    trays = _Forward("regions.tiles", "cut_trays")
    tiles = _Forward("regions.tiles", "cut_tiles")

    @checked
    def savgol(
        self, window: int | None = None, order: int | None = None, deriv: int | None = None
    ) -> xr.DataArray:
        """Smooth each spectrum, or take its derivative, with a Savitzky-Golay filter.

        Parameters
        ----------
        window
            The bands in the window, an odd number; by default 13.
        order
            The degree of the polynomial; by default 3.
        deriv
            Which derivative to take, per nm. By default it only smooths.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        References
        ----------
        Savitzky and Golay (1964). Smoothing and differentiation of data by simplified least squares
        procedures. Analytical Chemistry 36, 1627-1639.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> table.hsi.savgol(11, 2, deriv=1).shape
        (160, 93)
        """
        return self._step("savgol", window=window, order=order, deriv=deriv)

    @checked
    def snv(self, *, per_camera: bool | None = None) -> xr.DataArray:
        """Give each spectrum mean 0 and standard deviation 1: the standard normal variate.

        Parameters
        ----------
        per_camera
            In fused data, treat each camera's bands on their own.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        References
        ----------
        Barnes, Dhanoa and Lister (1989). Standard normal variate transformation and de-trending of
        near-infrared diffuse reflectance spectra. Applied Spectroscopy 43, 772-777.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> round(float(table.hsi.snv()[0].std()), 3)
        1.0
        """
        return self._step("snv", per_camera=per_camera)

    @checked
    def msc(self, reference: AnyArray | None = None) -> xr.DataArray:
        """Apply multiplicative scatter correction.

        Parameters
        ----------
        reference
            The spectrum to correct towards, with a value for each good band. By default it is the
            mean, of a cube from a sample of pixels that is read now.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        References
        ----------
        Geladi, MacDougall and Martens (1985). Linearization and scatter-correction for
        near-infrared reflectance spectra of meat. Applied Spectroscopy 39, 491-500.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> table.hsi.msc().shape
        (160, 93)
        """
        return self._step("msc", reference=reference)

    @checked
    def emsc(self, order: int | None = None, reference: AnyArray | None = None) -> xr.DataArray:
        """Apply extended multiplicative signal correction.

        Parameters
        ----------
        order
            The degree of the baseline polynomial; by default 2.
        reference
            As for `msc`.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        References
        ----------
        Martens and Stark (1991). Extended multiplicative signal correction and spectral
        interference subtraction: new preprocessing methods for near infrared spectroscopy. Journal
        of Pharmaceutical and Biomedical Analysis 9, 625-635.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> table.hsi.emsc(order=1).shape
        (160, 93)
        """
        return self._step("emsc", order=order, reference=reference)

    @checked
    def detrend(self, order: int | None = None) -> xr.DataArray:
        """Subtract from each spectrum the polynomial that fits it best.

        Parameters
        ----------
        order
            The degree of the polynomial; by default 2.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        References
        ----------
        Barnes, Dhanoa and Lister (1989). Standard normal variate transformation and de-trending of
        near-infrared diffuse reflectance spectra. Applied Spectroscopy 43, 772-777.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> table.hsi.snv().hsi.detrend().shape
        (160, 93)
        """
        return self._step("detrend", order=order)

    @checked
    def difference(self) -> xr.DataArray:
        """Subtract each band from the next.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> table.hsi.difference().shape
        (160, 92)
        """
        return self._step("difference")

    @checked
    def absorbance(self) -> xr.DataArray:
        """Turn reflectance into absorbance, log10(1 / R). It is NaN where R is not above 0.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> hsi.as_table([[0.1, 0.01]]).hsi.absorbance().values.round(3).tolist()
        [[1.0, 2.0]]
        """
        return self._step("absorbance")

    @checked
    def remove_continuum(self) -> xr.DataArray:
        """Divide each spectrum by its upper convex hull.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        References
        ----------
        Clark and Roush (1984). Reflectance spectroscopy: quantitative analysis techniques for
        remote sensing applications. Journal of Geophysical Research 89, 6329-6340.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> round(float(table.hsi.remove_continuum().max()), 3)
        1.0
        """
        return self._step("continuum-removal")

    @checked
    def bin(self, size: int | None = None) -> xr.DataArray:
        """Average runs of neighbouring bands.

        Parameters
        ----------
        size
            The bands in a bin; by default 2.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> table.hsi.bin(3).shape
        (160, 31)
        """
        return self._step("bin", size=size)

    @checked
    def resample(self, wavelengths: AnyArray, fwhm: float | None = None) -> xr.DataArray:
        """Resample each spectrum to other wavelengths, such as another camera's.

        Parameters
        ----------
        wavelengths
            The new wavelengths in nm.
        fwhm
            The width of the new bands in nm, for Gaussian responses. Without it, spectra are
            interpolated linearly.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> table.hsi.resample([550, 670, 800], fwhm=20).shape
        (160, 3)
        """
        return self._step("resample", wavelengths=wavelengths, fwhm=fwhm)

    @checked
    def drop_bad_bands(self, ranges: Sequence[tuple[float, float]] | None = None) -> xr.DataArray:
        """Leave out the bad bands.

        Parameters
        ----------
        ranges
            Further (from, to) ranges to leave out, in nm.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
        >>> table.hsi.drop_bad_bands([(400, 450)]).shape
        (160, 86)
        """
        return self._step("drop-bad-bands", ranges=ranges)

    @checked
    def crop(
        self,
        start: float | None = None,
        stop: float | None = None,
        *,
        y: Span | None = None,
        x: Span | None = None,
    ) -> xr.DataArray:
        """Keep a range of wavelengths, a window of pixels, or both.

        Parameters
        ----------
        start, stop
            The lowest and the highest wavelength to keep, in nm.
        y, x
            The (start, stop) pixels to keep of a cube or an image.

        Returns
        -------
        xarray.DataArray
            A lazy cube or a table, with the step recorded.

        Examples
        --------
        >>> import napari_hsi as hsi
        >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
        >>> cube.hsi.crop(500, 900, y=(0, 10)).shape
        (63, 10, 64)
        """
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
