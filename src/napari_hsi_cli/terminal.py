"""What commands print. Results go to standard output; progress and notes to standard error."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from napari_hsi.core.progress import Progress
    from napari_hsi.learn.evaluation.result import Evaluation
    from napari_hsi.qa.inspection import Inspection

MOST_SHOWN = 12


def say(text: object = "") -> None:
    """Print a result."""
    typer.echo(str(text))


def note(*texts: str) -> None:
    """Print remarks that are not the result."""
    for text in texts:
        typer.echo(f"Note: {text}", err=True)


def fail_if_cubes_failed(*tables: "xr.DataArray") -> None:
    """End with a failing status if extraction had to leave cubes out."""
    failed = [name for table in tables for name in json.loads(table.attrs.get("failures", "{}"))]
    if failed:
        from napari_hsi.core.errors import some_of

        typer.echo(f"Error: these cubes could not be used: {some_of(failed)}.", err=True)
        raise typer.Exit(1)


def show(frame: "pd.DataFrame", *, index: bool = True) -> None:
    """Print a table, followed by an empty line."""
    from napari_hsi.core.formatting import plain_table

    say(plain_table(frame, index=index) + "\n")


def show_evaluation(evaluation: "Evaluation") -> None:
    """Print the headline, the scores of each class, the confusion matrix and the notes."""
    from napari_hsi.core.formatting import plain_format

    say(evaluation.summary() + "\n")
    for frame in evaluation.tables().values():
        show(frame)
    if len(evaluation.by_target) == 1:
        say(", ".join(f"{name} {plain_format(n)(n)}" for name, n in evaluation.scores.items()))
    note(*evaluation.notes)


def show_outliers(inspection: "Inspection") -> None:
    """Print the samples that do not fit a model, if it can tell."""
    from napari_hsi.core.formatting import number_text

    if inspection.model.latents:
        say(inspection.outlier_sentence())
        if len(found := inspection.outliers):
            say(found.head(MOST_SHOWN).to_string(index=False, float_format=number_text) + "\n")
        if len(found) > MOST_SHOWN:
            say(
                f"These are the furthest {MOST_SHOWN}. A --report shows more, and plots them all.\n"
            )


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Yield a callback that draws a bar with the time left, on a terminal."""
    if not sys.stderr.isatty():
        from napari_hsi.core.progress import silent

        yield silent
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.SpinnerColumn(),
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
    )
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def report(done: int, total: int, what: str) -> None:
            if what != bar.tasks[0].description or done < bar.tasks[0].completed:
                bar.reset(task, total=total, description=what)
            bar.update(task, completed=done, total=total)

        yield report
