"""Figures of cubes, maps and masks."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from PIL.Image import Image

from napari_hsi.core.arguments import checked
from napari_hsi.core.axis import Axis
from napari_hsi.core.blocks import compute
from napari_hsi.core.cube import as_cube, as_image, image_like, name_of
from napari_hsi.core.errors import DataError
from napari_hsi.core.formatting import percent
from napari_hsi.core.legend import Legend
from napari_hsi.core.typing import AnyArray
from napari_hsi.qa.areas import class_areas, class_values, full_legend, value_counts
from napari_hsi.qa.pictures import (
    VALUE_COLORS,
    false_colour,
    map_picture,
    value_limits,
    value_title,
)
from napari_hsi.qa.plots.layout import finished, label, new_panels, side_legend, swatches
from napari_hsi.regions.comparison import MaskComparison
from napari_hsi.spectra.composites import Which, composite_bands, is_true_to

MOST_LISTED = 40
_SIZE, _MASK_SIZE = 900, 400
_MASK = Legend((1,), ("kept",), ("#ffffff",))


@checked
def map_beside_cube(
    cube: xr.DataArray,
    class_map: AnyArray,
    *,
    wavelengths: Which = "natural",
    title: str | None = None,
) -> Figure:
    """Draw a cube in colour beside its map, with a legend or for values a colour bar.

    Parameters
    ----------
    cube
        The cube.
    class_map
        Its map of classes or values, which is computed now.
    wavelengths
        As for ``cube.hsi.composite``.
    title
        By default, the cube's name.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> classes = hsi.open_map("sample_data/tray_01_labels.tif")
    >>> figure = hsi.figures.map_beside_cube(cube, classes)
    """
    cube = as_cube(cube)
    values = compute(as_image(class_map, cube, "map"))
    image = image_like(cube, values, "map")
    if (given := Legend.of(class_map)) is not None:
        image = given.attach(image)
    colour = false_colour(cube, size=_SIZE, wavelengths=wavelengths)
    figure, (left, right) = _panels_for(colour, 2, 3.8, across=2)
    is_value, quantity = values.dtype.kind == "f", label(value_title(class_map), 40)
    heading = f"Map of {quantity}" if is_value else "Class map"
    _show(left, colour, _colour_title(cube, wavelengths))
    _show(right, map_picture(image, size=_SIZE), heading)
    figure.suptitle(label(name_of(cube, "") if title is None else title, 80))
    if is_value:
        shades = LinearSegmentedColormap.from_list("values", VALUE_COLORS)
        scale = ScalarMappable(Normalize(*value_limits(values) or (0, 1)), shades)
        figure.colorbar(scale, ax=[left, right], shrink=0.8, extend="both", label=quantity)
        figure.set_figwidth(figure.get_figwidth() + 1)
    else:
        legend = full_legend(image, value_counts(class_values(values)))
        areas = class_areas(image).nlargest(MOST_LISTED, "pixels").sort_index()
        names = [
            f"{label(n, 40, 1)} ({percent(s)})"
            for n, s in zip(areas["class"], areas["share"], strict=True)
        ]
        colors = [*(legend.color_of[value] for value in areas["value"]), "#000000"]
        is_taken = "background" in map(str.casefold, areas["class"])
        side_legend(figure, swatches(colors), [*names, "no class" if is_taken else "background"])
    return finished(figure)


@checked
def masks(comparison: MaskComparison, cube: xr.DataArray | None = None) -> Figure:
    """Draw compared masks side by side.

    Parameters
    ----------
    comparison
        A result of `compare_masks`.
    cube
        A cube to draw first.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> comparison = hsi.compare_masks(cube, ["index", "brightness"])
    >>> figure = hsi.figures.masks(comparison, cube)
    """
    if not comparison.masks:
        raise DataError("None of the masks could be made; the comparison's notes say why.")
    pictures = (
        []
        if cube is None
        else [(_colour_title(as_cube(cube)), false_colour(as_cube(cube), size=_MASK_SIZE))]
    )
    for name, mask in comparison.masks.items():
        row = comparison.summary.loc[name]
        facts = f"keeps {percent(row['share'])}" + (
            f", IoU {row['iou']:.2f}" if "iou" in row else ""
        )
        pictures.append(
            (f"{label(name, 26, 1)}\n{facts}", map_picture(_MASK.attach(mask), size=_MASK_SIZE))
        )
    figure, panels = _panels_for(pictures[0][1], len(pictures), 2.3, across=4)
    for axes, (title, picture) in zip(panels, pictures, strict=True):
        _show(axes, picture, title)
    return finished(figure)


def _colour_title(cube: xr.DataArray, wavelengths: Which = "natural") -> str:
    axis = Axis.of(cube)
    positions = axis.positions[composite_bands(axis, wavelengths)]
    used = ", ".join(f"{at:.0f}" for at in positions)
    if axis.wavelengths is None:
        return f"False colour\n(bands {used})"
    return f"{'Natural' if is_true_to('natural', positions) else 'False'} colour\n({used} nm)"


def _panels_for(
    picture: Image, count: int, side: float, *, across: int
) -> tuple[Figure, list[Axes]]:
    """Give each panel the picture's proportions, and stack pictures that are very wide."""
    stretch = float(np.clip(np.sqrt(picture.width / picture.height), 0.5, 2))
    across = max(across // 2, 1) if stretch > 1.5 else across
    width = side * stretch
    height = min(width * picture.height / picture.width, 2 * side)
    return new_panels(count, width, max(height, 0.8) + 0.45, across=across, margin=0.25)


def _show(axes: Axes, picture: Image, title: str) -> None:
    axes.imshow(np.asarray(picture.convert("RGB")))
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()
