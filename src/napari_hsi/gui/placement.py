"""From an overlay to the arguments of a napari layer. Every layer of ours is placed here."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from napari.layers import Image
from napari.utils.colormaps import (
    Colormap,
    CyclicLabelColormap,
    DirectLabelColormap,
    label_colormap,
)

from napari_hsi.core.legend import Legend
from napari_hsi.gui.state.overlays import RAMPS, Overlay, display_scale, level_steps

KEY = "napari-hsi"
"""The entry of a layer's metadata that holds its ``Origin``."""

LayerData = tuple[Any, dict[str, Any], str]


@dataclass(frozen=True, eq=False, repr=False)
class Origin:
    """What a layer was made from."""

    source: xr.DataArray
    """What saving the layer writes, or the grid and legend for its own pixels."""
    editable: bool = False
    """Whether the layer's own pixels count, since they can be painted on."""
    paths: tuple[Path, ...] = ()
    """What the reader was given, for a dock that opens later."""
    with_labels: bool = False
    title: str = ""
    """What the colour bar of a layer of values says."""


def layer_data(overlay: Overlay, *, editable: bool = False) -> LayerData:
    """Return the data, the options and the type of the layer that shows an overlay."""
    pixels = overlay.pixels
    options: dict[str, Any] = {
        "name": overlay.name,
        "scale": display_scale(overlay.source),
        "multiscale": not editable,
        "cache": False,
        "metadata": {KEY: Origin(overlay.source, editable, title=overlay.title)},
    }
    data = pixels if editable else [pixels[::step, ::step] for step in level_steps(pixels.shape)]
    if overlay.kind == "classes":
        return data, options | class_style(overlay.legend), "labels"
    if overlay.kind == "colour":
        return data, options | {"rgb": True, "contrast_limits": (0, 255)}, "image"
    name = overlay.colormap
    colormap = Colormap(list(RAMPS[name]), name=name) if name in RAMPS else name
    style = {"rgb": False, "contrast_limits": overlay.limits, "colormap": colormap}
    return data, options | style, "image"


def warm_up_images() -> None:
    """Have napari load its units and filters with the dock, and not when a scan is dropped.

    Its registry of units cannot safely be built in another thread.
    """
    Image(np.zeros((64, 64), np.uint8))


def warm_up_labels() -> None:
    """Have napari compile its colouring of classes, which would else stall the first such layer."""
    class_style(Legend.make([1]))["colormap"].map(np.zeros((2, 2), np.uint8))


def class_style(legend: Legend | None) -> dict[str, Any]:
    """Return the colours of a Labels layer, and the names that the status bar shows."""
    colormap: CyclicLabelColormap | DirectLabelColormap
    if legend is None:
        return {"colormap": label_colormap()}
    colors: dict[Any, str] = {None: "#808080", 0: "transparent"}
    colors.update(legend.color_of)
    colormap = DirectLabelColormap(color_dict=colors)
    names = pd.DataFrame({"index": [0, *legend.values], "class": ["", *legend.names]})
    return {"colormap": colormap, "features": names}
