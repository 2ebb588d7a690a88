"""Simulated near-infrared spectra of kernels, with the values that a laboratory would measure."""

import numpy as np
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.table import make_table
from napari_hsi.core.typing import Floats
from napari_hsi.samples.simulate import check_counts

WAVELENGTHS = np.linspace(950, 1700, 126)
_BANDS = {
    "moisture (%)": ((970, 35, 0.1), (1450, 50, 1.6)),
    "protein (%)": ((1020, 30, 0.05), (1510, 35, 0.5), (1690, 20, 0.2)),
    "oil (%)": ((1210, 25, 0.5), (1390, 25, 0.25)),
}
"""The centre, width and strength of each constituent's absorption bands."""
_USUAL = {"moisture (%)": (9, 2), "protein (%)": (20, 2.5), "oil (%)": (50, 3)}


def kernel_reflectance(contents: Floats, wavelengths: Floats = WAVELENGTHS) -> Floats:
    """Return the spectra of (..., constituent) contents in per cent, by Beer's law."""
    absorption = [
        sum(
            height * np.exp(-(((wavelengths - centre) / width) ** 2))
            for centre, width, height in bands
        )
        for bands in _BANDS.values()
    ]
    return 0.7 * 10 ** -(contents / 100 @ np.array(absorption))


@checked
def kernel_table(count: int = 60, *, seed: int = 0) -> xr.DataArray:
    """Simulate the mean spectra of kernels on five trays. They show no real accuracy.

    Parameters
    ----------
    count
        How many kernels.
    seed
        The seed of everything random.

    Returns
    -------
    xarray.DataArray
        A table with columns of moisture, protein and oil. Moisture is its label, and the tray its
        group.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> hsi.samples.kernel_table().shape
    (60, 126)
    """
    check_counts(count=(count, 1, 10**7), seed=(seed, 0, 2**63))
    random = np.random.default_rng(seed)
    means, deviations = np.transpose(list(_USUAL.values()))
    contents = random.normal(means, deviations, (count, len(_USUAL)))
    spectra = kernel_reflectance(contents) * random.normal(1, 0.05, (count, 1))
    spectra += random.normal(0, 0.002, spectra.shape)
    measured = (contents + random.normal(0, 0.15, contents.shape)).round(2)
    columns = dict(zip(_USUAL, measured.T, strict=True))
    columns |= {"label": measured[:, 0], "group": np.arange(count) * 5 // count + 1}
    axis = Axis.make(len(WAVELENGTHS), WAVELENGTHS)
    return make_table(spectra.astype(np.float32), axis, columns, {"kind": "reflectance"})
