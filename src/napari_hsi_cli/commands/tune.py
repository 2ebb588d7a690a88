from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from napari_hsi_cli.options import Inputs, RecipeOptions, SampleOptions, parse_shares
from napari_hsi_cli.outputs import Output, ReportOptions, check_frame_name, protect, write_frame
from napari_hsi_cli.terminal import fail_if_cubes_failed, note, progress_bar, say
from napari_hsi_options import ValidationOptions


def run(
    inputs: Inputs,
    recipes: RecipeOptions,
    samples: SampleOptions,
    validation: ValidationOptions,
    reports: ReportOptions,
    out: Annotated[
        Path | None,
        Option(
            "--out", "-o", metavar="TOML", help="The recipe file to write, by default tuned.toml."
        ),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="bayesian or grid.")] = "bayesian",
    space: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUES",
            help="A parameter to search: C=1,10,100 or max_depth=5..50 or C=0.1..100:log. "
            "May be repeated. A step's goes by its name: savitzky-golay.window=5,11. "
            "By default, the method's usual space.",
        ),
    ] = None,
    trials: Annotated[int | None, Option(help="How many points to try, by default 30.")] = None,
    pairwise: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Choose by training on one data set and scoring another."),
    ] = None,
    split: Annotated[
        str | None,
        Option(metavar="60/20/20", help="Use training, validation and test parts, not folds."),
    ] = None,
    outer: Annotated[
        bool, Option(help="Repeat the search inside each fold, for an honest score.")
    ] = True,
    max_samples: Annotated[
        int | None, Option(min=0, help="Rows that the search uses, by default 20,000; 0 uses all.")
    ] = None,
    trials_out: Annotated[Path | None, Option(metavar="CSV", help="Write every trial.")] = None,
) -> None:
    """Find a recipe's best parameters, and write them as a recipe.

    \b
    napari-hsi tune spears.csv --recipe asparagus --method grid
    napari-hsi tune trays/ --recipe cuscuta --split 60/20/20 --out tuned.toml
    napari-hsi tune spectra.csv --label Type --classifier logistic --space C=0.01..100:log
    """
    from napari_hsi.learn.evaluation.designs import split_table
    from napari_hsi.learn.tuning.spaces import as_space, parse_space
    from napari_hsi.learn.tuning.tune import tune

    recipe, given = recipes.load(), parse_space(space) if space else None
    as_space(given, recipe, grid=method == "grid")  # before any cube is read
    check_frame_name(trials_out)
    reports.check()
    output = Output(out, "tuned.toml")
    shares = None if split is None else parse_shares(split, "--split", counts=(3,))
    options: dict[str, Any] = asdict(validation) | ({} if trials is None else {"trials": trials})
    options |= {} if max_samples is None else {"max_samples": max_samples or None}
    with progress_bar() as progress:
        table = samples.table(inputs, recipe, progress)
        protect([output.path, trials_out, reports.report], table, samples, recipes.recipe)
        if shares is not None:
            table, options["validation"], options["test"] = split_table(
                table, shares, recipe=recipe, seed=recipe.seed
            )
        result = tune(
            recipe,
            table,
            method=method,
            space=given,
            pairwise=pairwise,
            outer=outer,
            cubes=None if recipe.context is None else samples.open_cubes(inputs) or None,
            progress=progress,
            **options,
        )
    (top,) = result.tables().values()
    say(top.to_string(na_rep="-", float_format="{:.4g}".format) + "\n")
    say(result.summary())
    note(*result.notes)
    with output.naming():
        out = result.recipe.save(output.path)
    say(f"Wrote {out}. Train with it: --recipe {out}")
    write_frame(result.trials, trials_out)
    reports.write(result)
    fail_if_cubes_failed(table)
