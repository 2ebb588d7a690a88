from pathlib import Path
from typing import Annotated

from typer import Option

from napari_hsi_cli.options import Inputs, RecipeOptions, SampleOptions
from napari_hsi_cli.outputs import protect
from napari_hsi_cli.terminal import progress_bar, say


def run(
    inputs: Inputs,
    recipes: RecipeOptions,
    samples: SampleOptions,
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="The model file to write.")
    ] = Path("model.hsi"),
) -> None:
    """Train a model on a table or on labelled cubes.

    \b
    napari-hsi train trays/ --recipe cuscuta --out model.hsi
    napari-hsi train spectra.csv --label Type --group tray
    """
    from napari_hsi.learn.training import train

    recipe = recipes.load()
    with progress_bar() as progress:
        table = samples.table(inputs, recipe, progress)
        protect([out], table, samples, recipes.recipe)
        model = train(recipe, table, progress=progress)
    model.save(out)
    say(model)
    say(f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). To know how good it is, run evaluate.")
