"""Masks that tell plant from background: fitted on a seeded sample, applied lazily."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from napari_hsi.algorithms.lvq import lvq
from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import map_spectra
from napari_hsi.core.cube import as_image, image_like
from napari_hsi.core.empty_bands import with_empty_bands_marked
from napari_hsi.core.errors import DataError
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.sampling import complete_rows, read_pixels
from napari_hsi.core.threads import one_blas_thread
from napari_hsi.core.typing import AnyArray
from napari_hsi.regions.auto_mask import AutoMask as AutoMask
from napari_hsi.regions.cleanup import Cleanup, clean_mask
from napari_hsi.regions.cluster_masks import KMeansMask as KMeansMask
from napari_hsi.regions.cluster_masks import LvqMask as LvqMask
from napari_hsi.regions.cluster_masks import XMeansMask as XMeansMask
from napari_hsi.regions.mask_base import SAMPLE_SIZE, with_good_bands
from napari_hsi.regions.mask_base import Mask as Mask
from napari_hsi.regions.selection_masks import LassoMask as LassoMask
from napari_hsi.regions.selection_masks import SimilarMask as SimilarMask
from napari_hsi.regions.threshold_masks import BrightnessMask as BrightnessMask
from napari_hsi.regions.threshold_masks import IndexMask as IndexMask
from napari_hsi.regions.threshold_masks import SpectralAngleMask as SpectralAngleMask


@checked
def make_mask(
    cube: xr.DataArray,
    mask: Mask | str | Mapping[str, Any] = "auto",
    *,
    cleanup: Cleanup | Mapping[str, Any] | None = None,
    seed: int = 0,
) -> xr.DataArray:
    """Separate the sample from the background.

    A mask that depends on the data reads a few thousand pixels now. If those are all of one
    material, it keeps only the pixels that look like living leaf, and says so in the result's
    ``note`` attribute. If ``auto`` finds the scene ambiguous, the attribute ``warning`` says why.

    Parameters
    ----------
    mask
        A mask's name, its settings as a dict, or an object of ``hsi.masks``.
    cleanup
        What to remove from the mask afterwards, such as specks and glare.
    seed
        The seed of the sample of pixels.

    Returns
    -------
    xarray.DataArray
        A lazy boolean (y, x) image: true on the sample, false elsewhere and where there is no data.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> plant = cube.hsi.mask({"name": "index", "index": "NDVI", "threshold": 0.4})
    >>> round(float(plant.mean()), 1)
    0.2
    """
    cube, mask = with_good_bands(cube), as_mask(mask)
    fixed = not isinstance(getattr(mask, "threshold", ""), str)
    if cube.chunks is None or not fixed:
        cube = with_empty_bands_marked(cube)
    with np.errstate(all="ignore"), one_blas_thread():
        rule = mask.fit(cube, seed)
    image = image_like(cube, map_spectra(rule, cube, rule.bands, dtype=bool, fill=False), "mask")
    if note := f"{rule.note} {rule.warning}".strip():
        image.attrs["note"] = note
    if rule.warning:
        image.attrs["warning"] = rule.warning
    return image if cleanup is None else clean_mask(image, cleanup, cube)


def as_mask(mask: Mask | str | Mapping[str, Any]) -> Mask:
    """Return the mask that a name or a dict describes."""
    if isinstance(mask, Mask):
        return mask
    return Mask.from_dict(mask if isinstance(mask, Mapping) else {"name": mask})


@checked
def mask_from_examples(
    cube: xr.DataArray, plant: AnyArray, background: AnyArray, *, prototypes: int = 3, seed: int = 0
) -> LvqMask:
    """Learn a mask from painted examples, by learning vector quantisation (LVQ).

    Parameters
    ----------
    cube
        The cube that the examples lie in.
    plant, background
        (y, x) images that are true on examples of each.
    prototypes
        How many prototype spectra to learn for each.
    seed
        The seed of everything random.

    Returns
    -------
    LvqMask
        The mask's settings. They hold the prototypes, so a recipe masks every cube alike.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> labels = hsi.open_labels("sample_data/tray_01_labels.tif", cube)
    >>> mask = hsi.mask_from_examples(cube, labels > 0, labels == 0, prototypes=1)
    >>> cube.hsi.mask(mask).shape
    (48, 64)
    """
    cube, settings = with_empty_bands_marked(with_good_bands(cube)), LvqMask(prototypes=prototypes)
    axis, rng, examples = Axis.of(cube), np.random.default_rng(seed), []
    for what, image in {"plant": plant, "background": background}.items():
        indices = np.flatnonzero(np.asarray(as_image(image, cube, f"{what} examples")) > 0)
        indices = np.sort(rng.choice(indices, min(len(indices), SAMPLE_SIZE), replace=False))
        rows = read_pixels(cube, *np.divmod(indices, cube.shape[2]), axis.good_bands)
        examples.append(complete_rows(rows))
        if not len(examples[-1]):
            raise DataError(f"No {what} pixel with data is painted. Paint a few strokes on it.")
    labels = np.repeat([True, False], [len(rows) for rows in examples])
    learned, is_plant = lvq(np.vstack(examples), labels, prototypes, seed=seed)
    stored: dict[str, Any] = {"kind": kind_of(cube)}
    if axis.wavelengths is None:  # bands are then matched by their index, so bad ones need one
        spectra = np.zeros((len(learned), len(axis)))
        spectra[:, axis.good] = learned
        learned = spectra
    else:
        stored["wavelengths"] = axis.wavelengths[axis.good]
    stored |= {"plant_spectra": learned[is_plant], "background_spectra": learned[~is_plant]}
    return replace(settings, **stored)
