"""Mask methods side by side on one cube."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.blocks import compute, computed_mask
from napari_hsi.core.cube import as_cube
from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.typing import AnyArray, Flags
from napari_hsi.regions.cleanup import Cleanup
from napari_hsi.regions.masks import (
    AutoMask,
    BrightnessMask,
    IndexMask,
    KMeansMask,
    LvqMask,
    Mask,
    SpectralAngleMask,
    XMeansMask,
    as_mask,
    make_mask,
)

MaskLike = Mask | str | Mapping[str, Any]
USUAL_MASKS: Mapping[str, Mask] = {
    "auto": AutoMask(),
    "NDVI > 0.75": IndexMask("NDVI", 0.75),
    "NDVI, Otsu": IndexMask("NDVI", "otsu"),
    "NDWI, k-means": IndexMask("NDWI", "k-means"),
    "brightness, Otsu": BrightnessMask(),
    "spectral angle": SpectralAngleMask(),
    **{f"{count}-means": KMeansMask(clusters=count) for count in (2, 3, 4)},
    "X-means": XMeansMask(),
    "LVQ": LvqMask(),
}


@dataclass(frozen=True)
class MaskComparison:
    """What each method gave."""

    summary: pd.DataFrame
    """A row for each method: ``seconds``, ``share`` kept, ``iou`` and ``dice``, and a ``note``."""
    masks: dict[str, xr.DataArray]
    """The computed mask of each method that could run."""
    settings: dict[str, Mask]
    """The settings of each method, for a recipe."""

    def __repr__(self) -> str:
        return self.summary.to_string(float_format="{:.3f}".format, na_rep="")


@checked
def compare_masks(
    cube: xr.DataArray,
    masks: Mapping[str, MaskLike] | Sequence[MaskLike] | None = None,
    *,
    truth: AnyArray | None = None,
    cleanup: Cleanup | Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> MaskComparison:
    """Compute several masks of a cube now, to choose among them.

    Parameters
    ----------
    cube
        The cube.
    masks
        A list of masks, or a dict that names them; by default the usual ones.
    truth
        A (y, x) image that is not 0 on the plant. Each mask's overlap with it is reported.
    cleanup
        What to remove from each mask.
    seed
        The seed of everything random.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    MaskComparison
        The ``masks``, and a ``summary`` with the time and the share of pixels of each. A method
        that cannot run on this cube has the reason as its ``note``.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> list(hsi.compare_masks(cube, ["index", "brightness"]).masks)
    ['index', 'brightness']
    """
    cube = as_cube(cube)
    settings, truth = _named(USUAL_MASKS if masks is None else masks), computed_mask(truth, cube)
    found: dict[str, xr.DataArray] = {}
    rows: list[dict[str, Any]] = []
    what = "Comparing masks"
    for done, name in enumerate(tracked(list(settings), progress, what)):
        start = time.perf_counter()
        try:
            lazy = make_mask(cube, settings[name], cleanup=cleanup, seed=seed)
        except (DataError, RecipeError) as error:
            rows.append({"note": str(error)})
            continue
        kept = compute(lazy, progress=held_at(progress, done, len(settings), what))
        row: dict[str, Any] = {"seconds": time.perf_counter() - start, "share": kept.mean()}
        rows.append(row | _overlap(kept, truth) | {"note": lazy.attrs.get("note", "")})
        found[name] = lazy.copy(data=kept)
    columns = ["seconds", "share", *([] if truth is None else ["iou", "dice"]), "note"]
    summary = pd.DataFrame(rows, pd.Index(list(settings), name="method"), columns)
    return MaskComparison(summary, found, settings)


def _named(masks: Mapping[str, Any] | Sequence[Any]) -> dict[str, Mask]:
    if isinstance(masks, Mapping):
        return {name: as_mask(mask) for name, mask in masks.items()}
    named: dict[str, Mask] = {}
    for index, mask in enumerate(map(as_mask, [masks] if isinstance(masks, str) else masks), 1):
        name = mask.describe()
        named[f"{name} ({index})" if name in named else name] = mask
    return named


def _overlap(kept: Flags, truth: Flags | None) -> dict[str, float]:
    if truth is None:
        return {}
    either = np.count_nonzero(kept | truth)
    iou = np.count_nonzero(kept & truth) / either if either else 1.0
    return {"iou": iou, "dice": 2 * iou / (1 + iou)}
