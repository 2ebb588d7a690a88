from pathlib import Path
from typing import Annotated

from typer import Option

from napari_hsi_cli.options import Background, Inputs, RecipeOptions, SampleOptions
from napari_hsi_cli.outputs import Output, ReportOptions, is_model, protect
from napari_hsi_cli.terminal import fail_if_cubes_failed, progress_bar, say, show_outliers


def run(
    inputs: Inputs,
    recipes: RecipeOptions,
    samples: SampleOptions,
    reports: ReportOptions,
    out: Annotated[
        Path | None,
        Option(
            "--out", "-o", metavar="FILE", help="The model file to write, by default model.hsi."
        ),
    ] = None,
    background: Background = None,
) -> None:
    """Train a model on a table or on labelled cubes.

    \b
    napari-hsi train trays/ --recipe cuscuta --out model.hsi
    napari-hsi train spectra.csv --label Type --group tray
    napari-hsi train trays/ --sheet lab.csv --label oil --label protein -r pls --report model.html
    """
    from napari_hsi.extraction.record import Extraction
    from napari_hsi.learn.training import train
    from napari_hsi.qa.inspection import Inspection

    reports.check()
    recipe, output = recipes.load(), Output(out, "model.hsi", is_model)
    with progress_bar() as progress:
        table = samples.table(inputs, recipe, progress)
        protect([output.path, reports.report], table, samples, recipes.recipe)
        if recipes.classifier and recipes.recipe in ("auto", "auto-regression") and not recipe.mask:
            # Only the classifier was replaced, so the preset still takes its mask.
            recipe = recipe.replace(mask=(Extraction.of(table) or Extraction()).fitting_mask)
        model = train(recipe, table, progress=progress)
    if background:
        model = model.with_background(background)
    with output.naming():
        out = model.save(output.path)
    say(model)
    show_outliers(Inspection(model, table))
    say(f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). To know how good it is, run evaluate.")
    reports.write(model, table=table)
    fail_if_cubes_failed(table)
