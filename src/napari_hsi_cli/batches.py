"""What ``classify`` and ``measure`` share: their options, and what they print."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from napari_hsi_cli.options import Field, Layer, Margin, Pattern, Scheduler, Sheet
from napari_hsi_cli.terminal import note, progress_bar, say

if TYPE_CHECKING:
    from napari_hsi.batch.results import BatchResult, CubeResult


@dataclass(frozen=True)
class BatchOptions:
    """Fields, regions, and how the run goes."""

    pattern: Pattern = None
    sheet: Sheet = None
    regions: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Plots or other polygons, or an image of numbers. Each gets a row. {name} is each "
            "cube's name.",
        ),
    ] = None
    field: Field = None
    margin: Margin = None
    layer: Layer = None
    watch: Annotated[
        bool, Option("--watch", help="Go on with each scan that arrives, until Ctrl+C.")
    ] = False
    workers: Annotated[int | None, Option(min=1, help="Cores to use; by default all.")] = None
    scheduler: Scheduler = None

    @contextmanager
    def running(self) -> Iterator[dict[str, Any]]:
        """Yield the API's options. A watch prints a line for each scan in place of a bar."""
        options = vars(self) | {"margin": self.margin or 0}
        if self.watch:
            note("Watching for scans. Press Ctrl+C to stop.")
            yield options | {"on_result": _show_cube}
            return
        with progress_bar() as progress:
            yield options | {"progress": progress}


def show_batch(result: "BatchResult", report: Path) -> None:
    """Print the notes, the counts and the failures. Any failure ends in a failing status."""
    from napari_hsi.core.errors import some_of

    note(*result.notes)
    for cube in result.suspicious[:5]:
        note(f"{cube.name}: {cube.warning}.")
    if len(result.failures) < len(result.cubes):
        say(f"{result.summary()} Open {report}")
    names_of: dict[str, list[str]] = {}
    for name, cause in result.failures.items():
        names_of.setdefault(cause, []).append(name)
    for cause, names in names_of.items():
        typer.echo(f"Error: {some_of(names)}: {cause}", err=True)
    if result.failures:
        raise typer.Exit(1)


def _show_cube(cube: "CubeResult") -> None:
    from napari_hsi.core.formatting import percent

    if cube.error is not None or (cube.warning and not cube.resumed):
        lead = "Waiting for" if cube.is_waiting else "Error:" if cube.error else "Warning:"
        # The bell reaches someone who is looking at the tray.
        typer.echo(f"\a{lead} {cube.name}: {cube.error or cube.warning}", err=True)
    if cube.error is None and not cube.resumed:
        shares = zip(cube.areas.get("share", ()), cube.areas.get("class", ()), strict=True)
        largest = ", ".join(
            f"{percent(s)} {name}" for s, name in sorted(shares, reverse=True)[:3] if s
        )
        say(f"{cube.name}: {cube.verdict or largest or 'done'}")
