from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from napari_hsi_cli.options import CubeOptions, is_table_file
from napari_hsi_cli.outputs import named_after
from napari_hsi_cli.terminal import note, progress_bar, say

if TYPE_CHECKING:
    import xarray as xr

    from napari_hsi.spectra.opening import Opening


@dataclass(frozen=True)
class PairOptions(CubeOptions):
    """How cubes and tables are opened."""

    fuse_with: Annotated[str | None, Option(hidden=True)] = None  # it is the second argument


def run(
    first: Annotated[Path, Argument(help="A cube, whose grid is kept; a folder; or a table.")],
    second: Annotated[Path, Argument(help="The same of the other camera or instrument.")],
    cubes: PairOptions,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="PATH", help="The cube, folder or table to write."),
    ] = None,
    save_alignment: Annotated[
        Path | None, Option(metavar="TOML", help="Keep the alignment, for --alignment.")
    ] = None,
    points: Annotated[
        Path | None,
        Option(metavar="CSV", help="Matching points: first_y, first_x, second_y, second_x."),
    ] = None,
    checkerboard: Annotated[
        Path | None,
        Option(metavar="PNG", help="Where the checkerboard goes; by default beside the result."),
    ] = None,
    on: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Tables: the column that names a sample. May be repeated."),
    ] = None,
) -> None:
    """Join two cameras' cubes into one, or two instruments' tables.

    Folders pair by name. The other commands need no fused files: give them --fuse-with.

    \b
    napari-hsi fuse vnir/tray.hdr swir/tray.hdr --out tray.hdr
    napari-hsi fuse vnir/board.hdr swir/board.hdr --save-alignment rig.toml
    napari-hsi fuse vnir/ swir/ --alignment rig.toml --out fused/
    napari-hsi fuse vis.csv nir.csv --on sample --out both.csv
    """
    from napari_hsi.core.errors import DataError
    from napari_hsi.io.finding import find_cubes, is_cube_file

    if cubes.fuse_with is not None:
        raise DataError("fuse takes the second camera as its second argument, not --fuse-with.")
    if is_table_file(first) != is_table_file(second):
        raise DataError("Fuse two cubes or two tables, not one of each.")
    if is_table_file(first):
        if out is None or save_alignment or points or checkerboard or cubes.alignment:
            raise DataError("Tables are joined by sample: give --out, and no alignment or points.")
        _fuse_tables(first, second, cubes, on, out)
        return
    if on:
        raise DataError("--on is for tables. Cubes are joined pixel by pixel.")
    opening = replace(cubes, fuse_with=str(second)).opening
    if first.is_file() or is_cube_file(first):
        _fuse_pair(first, opening, points, out, save_alignment, checkerboard)
    elif out is None or save_alignment or points or checkerboard:
        raise DataError(
            "For folders, give --out. Points, --save-alignment and --checkerboard are for one "
            "pair, whose alignment the folders can then reuse with --alignment."
        )
    elif scans := find_cubes(first):
        _fuse_folders(scans, opening, out)
    else:
        raise DataError(f"No cube was found in {first}.")


def _fuse_pair(
    first: Path,
    opening: "Opening",
    points: Path | None,
    out: Path | None,
    rig: Path | None,
    board: Path | None,
) -> None:
    from napari_hsi.core.cube import inputs_of
    from napari_hsi.core.ownership import check_output
    from napari_hsi.io.save import save_cube
    from napari_hsi.spectra.fusion.alignment import Alignment
    from napari_hsi.spectra.fusion.checkerboard import checkerboard
    from napari_hsi.spectra.fusion.fuse import fuse

    if points is None:
        fused = opening.opener(first)
    else:
        fused = fuse(
            *opening.open_both(first),
            alignment=opening.alignment,
            points=points,
            level=opening.level,
            join_at=opening.join_at,
        )
    say(_described(fused))
    for path in filter(None, (out, rig, board)):
        check_output(path, inputs_of(fused))
    if rig is not None:
        say(f"Wrote {Alignment.of(fused).save(rig)}")
    if out is not None:
        with progress_bar() as progress:
            say(f"Wrote {save_cube(fused, out, progress=progress)}")
    if board is not None:
        say(f"Wrote {save_cube(checkerboard(fused), board)}")
    elif beside := out or rig:
        say(f"Wrote {_save_board_beside(fused, beside)}. Outlines in it should run on unbroken.")
    else:
        note("Nothing was written. Give --out, --save-alignment or --checkerboard.")


def _fuse_folders(scans: list[Path], opening: "Opening", out: Path) -> None:
    from napari_hsi.core.errors import FileError, HsiError
    from napari_hsi.core.files import is_disk_full
    from napari_hsi.core.progress import held_at, tracked
    from napari_hsi.extraction.naming import cube_names
    from napari_hsi.io.save import SUFFIXES, save_cube

    if out.suffix.lower() in SUFFIXES or out.is_file():
        raise FileError(f"Each pair gets a file of its own, so --out is a folder, not {out.name}.")
    names, failed = cube_names(scans), False
    with progress_bar() as progress:
        for done, scan in enumerate(tracked(scans, progress, "Fusing")):
            try:
                fused, target = opening.opener(scan), out / f"{names[done]}.tif"
                with named_after(fused):
                    save_cube(fused, target, progress=held_at(progress, done, len(scans), "Fusing"))
                _save_board_beside(fused, target)
                say(f"Wrote {target}. {_described(fused)}")
            except HsiError as error:
                if is_disk_full(error):
                    raise
                typer.echo(f"Error: {names[done]}: {error}", err=True)
                failed = True
    if failed:
        raise typer.Exit(1)


def _fuse_tables(
    first: Path, second: Path, cubes: CubeOptions, on: list[str] | None, out: Path
) -> None:
    from napari_hsi.core.table import notes_of
    from napari_hsi.io.tables.files import open_table, save_table
    from napari_hsi.spectra.fusion.fuse import fuse

    ours = open_table(first, **cubes.for_tables)
    theirs = open_table(second, **replace(cubes, wavelengths=cubes.second_wavelengths).for_tables)
    table = fuse(ours, theirs, on=on or None, level=cubes.level, join_at=cubes.join_at)
    say(f"Wrote {save_table(table, out)}: {len(table):,} rows of {table.shape[1]} bands.")
    note(*notes_of(table))


def _save_board_beside(fused: "xr.DataArray", path: Path) -> Path:
    from napari_hsi.core.cube import stem_of
    from napari_hsi.core.ownership import chosen_names
    from napari_hsi.io.save import save_cube
    from napari_hsi.spectra.fusion.checkerboard import checkerboard

    name = stem_of(path).removesuffix(".toml")
    with chosen_names(remedy="Move or delete it, or give --checkerboard."):
        return save_cube(checkerboard(fused), path.with_name(f"{name}_checkerboard.png"))


def _described(fused: "xr.DataArray") -> str:
    from napari_hsi.spectra.fusion.cubes import describe_fusion

    return " ".join(describe_fusion(fused))
