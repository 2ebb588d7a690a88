from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from napari_hsi_cli.options import CubeOptions, is_table_file
from napari_hsi_cli.terminal import say

if TYPE_CHECKING:
    import xarray as xr


def run(
    paths: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Cubes, maps, tables, models, recipes or presets."),
    ],
    cubes: CubeOptions,
) -> None:
    """Describe a cube, map, table, model or recipe.

    \b
    napari-hsi info scan.hdr
    napari-hsi info cuscuta > my-recipe.toml
    """
    for given in paths:
        path = Path(given)
        suffix = path.suffix.lower()
        if suffix == ".toml" or (not suffix and not path.exists() and _is_preset(given)):
            from napari_hsi.recipes.recipe import Recipe

            say(Recipe.load(given).to_toml())
        elif suffix == ".hsi":
            from napari_hsi.predict.model import load_model

            say(load_model(path))
        elif is_table_file(path):
            from napari_hsi.io.tables.files import open_table

            _show(path, _table_facts(open_table(path, **cubes.for_tables)))
        else:
            _show_images(path, cubes)


def _is_preset(name: str) -> bool:
    from napari_hsi.recipes.recipe import PRESETS

    return name in PRESETS


def _show_images(path: Path, options: CubeOptions) -> None:
    from napari_hsi.io.finding import find_cubes, is_cube_file
    from napari_hsi.io.maps import open_map

    is_picture = path.suffix.lower() in (".tif", ".tiff", ".png") and path.is_file()
    if is_picture and not is_cube_file(path):
        _show(path, _map_facts(open_map(path)))
    else:
        for found in find_cubes(path) or [path]:
            _show(found, _cube_facts(found, options))


def _show(path: Path, facts: dict[str, object]) -> None:
    say(path)
    for name, fact in facts.items():
        if fact:
            say(f"  {name + ':':<13}{fact}")


def _cube_facts(path: Path, options: CubeOptions) -> dict[str, object]:
    from dataclasses import replace

    from napari_hsi.core.errors import HsiError
    from napari_hsi.core.kinds import kind_of
    from napari_hsi.spectra.fusion.alignment import Alignment

    # Two cameras are aligned on their calibrated values.
    cube = replace(options, calibrate=options.calibrate and bool(options.fuse_with)).open(path)
    try:
        references = options.open(path).attrs.get("references")
    except HsiError as error:
        references = f"not usable: {error}"
    return {
        **_grid_facts(cube),
        **_spectral_facts(cube),
        "Values": f"{cube.dtype}, {kind_of(cube) or 'unknown kind'}, {cube.nbytes / 1e6:,.1f} MB",
        "Fused": "fusion" in cube.attrs and Alignment.of(cube),
        "References": references or (kind_of(cube) != "reflectance" and "none found"),
    }


def _table_facts(table: "xr.DataArray") -> dict[str, object]:
    from napari_hsi.core.table import columns_of

    return {
        "Samples": f"{len(table):,}",
        **_spectral_facts(table),
        "Columns": ", ".join(columns_of(table)),
    }


def _map_facts(image: "xr.DataArray") -> dict[str, object]:
    from napari_hsi.core.legend import Legend

    legend = Legend.of(image)
    classes = legend and ", ".join(f"{value} {name}" for value, name in legend.name_of.items())
    return {**_grid_facts(image), "Values": str(image.dtype), "Classes": classes}


def _grid_facts(data: "xr.DataArray") -> dict[str, object]:
    from napari_hsi.core.grid import crs_of, pixel_size_mm

    size = pixel_size_mm(data)
    return {
        "Size": f"{data.sizes['y']} rows x {data.sizes['x']} columns",
        "Pixel": size and f"{size[0]:g} mm high, {size[1]:g} mm wide",
        "CRS": crs_of(data) and str(data.rio.crs)[:80],
    }


def _spectral_facts(data: "xr.DataArray") -> dict[str, object]:
    from napari_hsi.core.axis import Axis
    from napari_hsi.spectra.history import History, describe

    axis, steps = Axis.of(data), History.of(data).steps
    return {
        "Bands": str(axis),
        "Bad bands": int((~axis.good).sum()),
        "Steps": steps and describe(steps),
    }
