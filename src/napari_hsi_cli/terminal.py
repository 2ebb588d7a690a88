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
    say(frame.to_string(index=index, na_rep="-", float_format="{:.3f}".format) + "\n")


def show_evaluation(evaluation: "Evaluation") -> None:
    """Print the headline, the scores of each class, the confusion matrix and the notes."""
    say(evaluation.summary() + "\n")
    for frame in evaluation.tables().values():
        show(frame)
    say(", ".join(f"{name} {value:.3f}" for name, value in evaluation.scores.items()))
    note(*evaluation.notes)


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
