import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_hsi_cli.options import CubeOptions


def run(
    cubes: CubeOptions,
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE_OR_FOLDER...]", help="Scans, folders, a project or maps."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            "--model", "-m", metavar="FILE", help="A model to apply to each cube that is shown."
        ),
    ] = None,
) -> None:
    """Open scans, a project or class maps in napari.

    \b
    napari-hsi view trays/
    napari-hsi view scan.hdr --model model.hsi
    """
    from napari_hsi.gui.launch import show
    from napari_hsi.project.entries import Opening

    # A project outlives the folder that the command was run in.
    white, dark = (str(path.resolve()) if path else None for path in (cubes.white, cubes.dark))
    wavelengths = cubes.wavelengths
    if wavelengths is not None and os.path.isfile(wavelengths):  # noqa: PTH113 (never raises)
        wavelengths = str(Path(wavelengths).absolute())
    opening = Opening(
        calibrate=not cubes.raw,
        white=white,
        dark=dark,
        white_region=cubes.white_region,
        wavelengths=wavelengths,
        scale=cubes.scale,
        variable=cubes.variable,
    )
    show(paths or [], model, opening=opening)
