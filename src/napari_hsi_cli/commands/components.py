from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from napari_hsi_cli.options import CubeOptions, Inputs
from napari_hsi_cli.outputs import check_frame_name, write_frame
from napari_hsi_cli.terminal import progress_bar, say, show

if TYPE_CHECKING:
    from napari_hsi.extraction.exploring import Exploration, Method
    from napari_hsi.recipes.recipe import Recipe
    from napari_hsi.spectra.steps import Step


def run(
    inputs: Inputs,
    cubes: CubeOptions,
    method: Annotated[Literal["pca", "mnf"], Option(help="MNF is for cubes.")] = "pca",
    count: Annotated[int, Option(min=2, max=100, help="The most components to fit.")] = 10,
    prepare: Annotated[
        Literal["none", "snv", "derivative"], Option(help="What the spectra go through first.")
    ] = "none",
    mask: Annotated[
        str | None, Option(metavar="NAME", help="Use only what this mask, such as auto, keeps.")
    ] = None,
    objects: Annotated[
        bool, Option("--objects", help="A point for each object of the mask, by default auto.")
    ] = False,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="Save the scores as a table.")
    ] = None,
    loadings: Annotated[
        Path | None, Option(metavar="FILE", help="Save the loadings as a table.")
    ] = None,
    figure: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw scores, loadings and variance, as .png, .svg or .pdf."),
    ] = None,
    plot: Annotated[
        tuple[int, int], Option(metavar="X Y", help="The two components of the figure.")
    ] = (1, 2),
    color: Annotated[
        str | None, Option(metavar="COLUMN", help="Colour the points by a column, or by cube.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="The seed of the sampling.")] = 0,
) -> None:
    """Fit a PCA or an MNF to pixels, objects or the rows of tables.

    Of cubes, 100,000 random pixels are shared equally.

    \b
    napari-hsi components spectra.csv --prepare snv --color variety --figure pca.png
    napari-hsi components scans/ --objects --out scores.csv --loadings loadings.csv
    """
    import pandas as pd

    from napari_hsi.core.cube import inputs_of
    from napari_hsi.core.errors import FileError
    from napari_hsi.core.ownership import check_output
    from napari_hsi.extraction.exploring import PREPARATIONS
    from napari_hsi.recipes.recipe import Recipe

    outputs = [path for path in (out, loadings, figure) if path is not None]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise FileError("The scores and the loadings need a file each. Give two names.")
    for path in (out, loadings):
        check_frame_name(path)
    if figure is not None:
        from napari_hsi.qa.plots.layout import checked_format

        checked_format(figure.suffix)
    recipe = Recipe().replace(mask=mask or ("auto" if objects else None), seed=seed)
    found = _explore(inputs, cubes, recipe, objects, method, PREPARATIONS[prepare], count)
    for path in outputs:
        check_output(path, [*inputs, *inputs_of(found.table)])
    components, drawn = found.components, None
    if figure is not None:
        from napari_hsi.qa.plots.components import column_coloring, score_figure

        drawn = score_figure(
            components, found.scores.values, *plot, column_coloring(found.table, color)
        )
    shares = 100 * components.explained_variance_ratio
    say(f"{len(found.table):,} spectra of {len(components.mean)} bands.\n")
    show(pd.DataFrame({"variance (%)": shares, "in all (%)": shares.cumsum()}, components.names))
    write_frame(found.score_frame(), out)
    write_frame(found.loading_frame(), loadings)
    if figure is not None and drawn is not None:
        from napari_hsi.qa.plots.layout import save_figure

        say(f"Wrote {save_figure(drawn, figure)}")


def _explore(
    inputs: list[Path],
    cubes: CubeOptions,
    recipe: "Recipe",
    by_object: bool,
    method: "Method",
    steps: "tuple[Step, ...]",
    count: int,
) -> "Exploration":
    from napari_hsi.core.errors import DataError
    from napari_hsi.core.progress import tracked
    from napari_hsi.extraction.exploring import Exploration, Scene, pixels_of_each
    from napari_hsi.extraction.joining import join_tables
    from napari_hsi.extraction.naming import cube_names
    from napari_hsi.io.finding import find_cubes
    from napari_hsi.io.tables.files import open_table
    from napari_hsi_cli.options import is_table_file

    if any(map(is_table_file, inputs)):
        if not all(map(is_table_file, inputs)):
            raise DataError("Give either tables or cubes, not both.")
        if method == "mnf" or recipe.mask is not None:
            raise DataError("MNF, --mask and --objects are for cubes, and a table has no pixels.")
        tables = [open_table(path, **cubes.for_tables) for path in inputs]
        return Exploration.of_table(join_tables(tables), steps, count)
    if not (paths := find_cubes(inputs)):
        raise DataError(f"No cube was found in {', '.join(map(str, inputs))}.")
    named = list(zip(cube_names(paths), paths, strict=True))
    with progress_bar() as progress:
        scenes = (
            Scene.of(name, cubes.open(path), recipe, by_object=by_object)
            for name, path in tracked(named, progress, "Reading")
        )
        each = pixels_of_each(len(paths))
        return Exploration.of_scenes(scenes, each, recipe, method, steps, count)
