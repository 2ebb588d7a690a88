from pathlib import Path
from typing import Annotated

from typer import Option

from napari_hsi_cli.options import Inputs, RecipeOptions, SampleOptions, parse_shares
from napari_hsi_cli.terminal import fail_if_cubes_failed, note, progress_bar, say


def run(
    inputs: Inputs,
    recipes: RecipeOptions,
    samples: SampleOptions,
    out: Annotated[
        Path,
        Option(
            "--out",
            "-o",
            metavar="FILE",
            help="Ends in .arff, .csv, .tsv or .xlsx. The files get _training and _test added.",
        ),
    ],
    shares: Annotated[
        str, Option(metavar="70/30", help="Training and test; or training, validation and test.")
    ] = "70/30",
) -> None:
    """Write a training and a test table that share no group, for WEKA or other programs.

    \b
    napari-hsi split trays/ --recipe cuscuta --out pixels.arff
    napari-hsi split spectra.csv --label Type --group plant --shares 60/20/20 --out parts.csv
    """
    from napari_hsi.core.table import notes_of
    from napari_hsi.core.wording import counted
    from napari_hsi.io.tables.files import check_table_suffix, save_parts
    from napari_hsi.learn.evaluation.designs import split_table

    check_table_suffix(out)
    recipe, wanted = recipes.load(), parse_shares(shares, "--shares", counts=(2, 3))
    with progress_bar() as progress:
        table = samples.table(inputs, recipe, progress)
    parts = split_table(table, wanted, recipe=recipe, seed=recipe.seed)
    for part, path in zip(parts, save_parts(parts, out), strict=True):
        count = len(set(part["group"].values)) if "group" in part.coords else 0
        groups = f" of {counted(count, 'group')}" if count else ""
        say(f"Wrote {path}: {len(part):,} rows{groups}.")
    note(*notes_of(parts[0]))
    fail_if_cubes_failed(table)
