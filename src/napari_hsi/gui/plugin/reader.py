"""The reader: a dropped scan is shown in colour, or joins the project if the dock is open."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.cube import name_of
from napari_hsi.gui.placement import KEY, LayerData, layer_data
from napari_hsi.gui.plugin import drops
from napari_hsi.gui.plugin.files import holds_scan, holds_table, is_map
from napari_hsi.gui.state.overlays import Overlay, as_bytes, level_steps
from napari_hsi.io.finding import find_cubes, is_table_file
from napari_hsi.io.maps import open_map
from napari_hsi.project.folder import project_folder
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.composites import composite

NO_LAYERS: list[Any] = [(None,)]
"""Tells napari that the file was read, although no layer results."""


def get_reader(path: str | Sequence[str]) -> Callable[..., list[Any]] | None:
    """Return the reader, or None for files that are not scans, tables, maps or projects."""
    docked = drops.receiver() is not None

    def is_ours(one: Path) -> bool:
        if is_table_file(one) and not one.is_dir():
            return holds_table(one, any_sheet=docked)
        return bool(project_folder(one) or holds_scan(one, any_stack=docked) or is_map(one))

    return read if all(map(is_ours, _paths(path))) else None


def read(path: str | Sequence[str]) -> list[Any]:
    """Return the layers for these files."""
    paths = _paths(path)
    maps = [p for p in paths if not is_table_file(p) and is_map(p)]
    layers = [layer for p in maps for layer in map_layers(open_map(p), p.stem)]
    if others := [p for p in paths if p not in maps]:
        layers = _scan_layers(others) + layers
    return layers or NO_LAYERS


def _scan_layers(paths: Sequence[Path]) -> list[LayerData]:
    """Hand scans to the dock or, if it is closed, return a lazy picture of the first."""
    if drops.receiver() is None and any(project_folder(p) or is_table_file(p) for p in paths):
        import napari

        if (viewer := napari.current_viewer()) is None:
            return []
        viewer.window.add_plugin_dock_widget("napari-hsi", "Workflow")
    if (add := drops.receiver()) is not None:
        add(paths)
        return []
    return [picture_layer(paths)]


def picture_layer(paths: Sequence[Path], *, labels: bool = False) -> LayerData:
    """Return a lazy picture of the first scan. It remembers them all, for the dock."""
    cube = open_scan(find_cubes(paths)[0])
    steps = level_steps(cube.shape[1:])
    levels = [as_bytes(composite(cube, step=step).data) for step in steps]
    _, options, kind = layer_data(Overlay(name_of(cube), "colour", levels[0], cube))
    origin = replace(options["metadata"][KEY], paths=tuple(paths), with_labels=labels)
    # napari draws the smallest level again and again, for its thumbnail.
    return [*levels[:-1], levels[-1].compute()], options | {"metadata": {KEY: origin}}, kind


def map_layers(image: xr.DataArray, name: str) -> list[LayerData]:
    """Return a Labels layer for a class map or mask, and Image layers for any other map."""
    if image.ndim == 2:
        overlay = Overlay.of(name, image)
        return [layer_data(overlay, editable=overlay.kind == "classes")]
    parts = image[image.dims[0]].values
    return [
        layer
        for index, part in enumerate(parts)
        for layer in map_layers(image[index].drop_vars([image.dims[0]]), f"{name} {part}")
    ]


def _paths(path: str | Sequence[str]) -> list[Path]:
    return [Path(p).absolute() for p in ([path] if isinstance(path, str | Path) else path)]
