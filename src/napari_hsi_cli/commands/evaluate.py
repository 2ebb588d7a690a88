from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from napari_hsi_cli.options import Inputs, RecipeOptions, SampleOptions, is_table_file
from napari_hsi_cli.outputs import (
    Positive,
    ReportOptions,
    check_frame_name,
    protect,
    with_positive,
    write_frame,
)
from napari_hsi_cli.terminal import (
    fail_if_cubes_failed,
    note,
    progress_bar,
    say,
    show,
    show_evaluation,
)
from napari_hsi_options import ScoringOptions

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.designs import Transfer
    from napari_hsi.learn.evaluation.result import Evaluation


def run(
    inputs: Inputs,
    recipes: RecipeOptions,
    samples: SampleOptions,
    reports: ReportOptions,
    scoring: ScoringOptions,
    positive: Positive = None,
    external: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="Train on all the inputs and score once on this table or these cubes.",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="Score this saved model on the inputs, with no training."),
    ] = None,
    pairwise: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Train on each data set and score on the others, as one pooled score.",
        ),
    ] = None,
    transfer: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Train on each crop or batch and score on each, as a grid of scores.",
        ),
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="CSV", help="Write each held-out prediction.")
    ] = None,
) -> None:
    """Score a recipe on whole groups that it has not seen.

    \b
    napari-hsi evaluate trays/ --recipe cuscuta --report report.html
    napari-hsi evaluate spectra.csv --label Type --group tray --positive rust
    napari-hsi evaluate spears.csv --recipe asparagus --external later.csv
    napari-hsi evaluate new_trays/ --model model.hsi
    napari-hsi evaluate trays/ --sheet lab.csv --label oil --label protein -r pls --by day
    """
    from napari_hsi.core.errors import RecipeError
    from napari_hsi.core.table import columns_of
    from napari_hsi.io.tables.columns import find_column
    from napari_hsi.learn.evaluation.designs import Transfer, evaluate_pairwise, evaluate_transfer
    from napari_hsi.learn.evaluation.evaluate import evaluate
    from napari_hsi.learn.evaluation.external import evaluate_external, evaluate_model
    from napari_hsi.learn.evaluation.result import Evaluation
    from napari_hsi.learn.training import train
    from napari_hsi.predict.model import load_model
    from napari_hsi.qa.inspection import has_insight

    designs = {"external": external, "model": model, "pairwise": pairwise, "transfer": transfer}
    _refuse_conflicts(designs, recipes, samples)
    if (scoring.permutations and any(designs.values())) or (scoring.by and transfer):
        raise RecipeError("--permutations is for folds, and --by for any score but --transfer.")
    reports.check()
    check_frame_name(predictions)
    saved = None if model is None else load_model(model)
    recipe = with_positive(recipes.load() if saved is None else saved.recipe, positive)
    outputs = [predictions, reports.report]
    with progress_bar() as progress:
        tables = [table := samples.table(inputs, recipe, progress)]
        protect(outputs, table, samples, recipes.recipe, model)
        cubes = None if recipe.context is None else samples.open_cubes(external or inputs) or None
        options: dict[str, Any] = asdict(scoring) | {"cubes": cubes}
        leak, allow_overlap = options.pop("leak"), options.pop("allow_overlap")
        by, permutations = options.pop("by"), options.pop("permutations")
        result: Evaluation | Transfer
        if saved is not None:
            result = evaluate_model(saved, table, allow_overlap=allow_overlap, **options)
            result = replace(result, recipe=recipe)
        elif external:
            tables.append(
                locked := replace(samples, leave_out=None).table(external, recipe, progress)
            )
            protect(outputs, locked, samples)
            result = evaluate_external(
                recipe, table, locked, allow_overlap=allow_overlap, progress=progress, **options
            )
        elif pairwise is not None:
            result = evaluate_pairwise(recipe, table, pairwise, progress=progress, **options)
        elif transfer is not None:
            result = evaluate_transfer(recipe, table, transfer, progress=progress, **options)
        else:
            result = evaluate(
                recipe,
                table,
                leak=leak,
                by=by,
                permutations=permutations,
                progress=progress,
                **options,
            )
        if saved is None and reports.wanted and isinstance(result, Evaluation):
            # The report shows the components and outliers of the model of all the samples.
            saved = train(recipe, table, progress=progress) if has_insight(result.recipe) else None
    if isinstance(result, Transfer):
        _show_transfer(result)
    else:
        if by is not None:
            columns = columns_of(result.samples.table)
            result = replace(result, by=find_column(by, columns, "the table"))
        _show(result, rounds=pairwise is not None)
    if predictions is not None:
        rows = result.predictions
        write_frame(rows.set_axis(rows.index + 1), predictions)
    reports.write(result, **({} if saved is None else {"model": saved, "table": table}))
    fail_if_cubes_failed(*tables)


def _refuse_conflicts(
    designs: dict[str, Any], recipes: RecipeOptions, samples: SampleOptions
) -> None:
    from napari_hsi.core.errors import RecipeError

    if len(chosen := [f"--{name}" for name, value in designs.items() if value]) > 1:
        raise RecipeError(f"{' and '.join(chosen)} are different ways to score. Use one at a time.")
    if designs["model"] and recipes != RecipeOptions():
        raise RecipeError(
            "A saved model has its own recipe. Leave out --recipe, --classifier and --seed."
        )
    scans = not all(map(is_table_file, designs["external"] or []))
    if scans and samples.labels and "{name}" not in samples.labels:
        raise RecipeError(
            f"--labels {samples.labels} would label the external cubes too. "
            "Name each cube's own file, as in --labels {name}_truth.tif."
        )


def _show(evaluation: "Evaluation", *, rounds: bool) -> None:
    show_evaluation(evaluation)
    if not evaluation.legend.names or "specificity" in evaluation.scores:
        return
    say("\nShares of each true class:")
    show(evaluation.confusion_shares)
    if rounds:
        wanted = ["f1_macro", "accuracy", "precision", "recall", "f1"]
        show(evaluation.fold_scores.filter(wanted).rename_axis("round"))


def _show_transfer(transfer: "Transfer") -> None:
    say(transfer.summary() + "\n")
    show(transfer.grid())
    show(transfer.table.filter(["f1_macro", "accuracy", "precision", "recall", "f1", "rmse", "r2"]))
    note(*transfer.notes)
