from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_hsi_cli.options import CubeOptions


def run(
    cubes: CubeOptions,
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE_OR_FOLDER...]", help="Scans, tables, a project or maps."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            "--model", "-m", metavar="FILE", help="A model to apply to each cube that is shown."
        ),
    ] = None,
) -> None:
    """Open scans, tables, a project or class maps in napari.

    \b
    napari-hsi view trays/
    napari-hsi view scan.hdr --model model.hsi
    """
    from napari_hsi.gui.launch import show

    show(paths or [], model, opening=cubes.opening)
