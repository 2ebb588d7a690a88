from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from napari_hsi_cli.options import CubeOptions
from napari_hsi_cli.outputs import named_after
from napari_hsi_cli.terminal import progress_bar, say

if TYPE_CHECKING:
    import xarray as xr


def run(
    scan: Annotated[Path, Argument(help="A long scan.")],
    cubes: CubeOptions,
    out: Annotated[
        Path,
        Option("--out", "-o", metavar="DIR", file_okay=False, help="The folder to write to."),
    ],
    size: Annotated[
        int | None,
        Option(min=1, help="The side of a tile in pixels. Without it, trays stay whole."),
    ] = None,
    width: Annotated[
        int | None, Option(min=1, help="The width of a tile, if it is not square.")
    ] = None,
    trays: Annotated[
        bool, Option(help="Cut at the gaps between trays. If not, the scan is one tray.")
    ] = True,
    mask: Annotated[
        str, Option(metavar="METHOD", help="The mask method that finds the trays.")
    ] = "k-means",
    min_gap: Annotated[
        int | None, Option(min=1, help="The fewest empty rows between trays.")
    ] = None,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Labels to cut too. By default NAME_labels.tif beside the scan."
        ),
    ] = None,
) -> None:
    """Cut a long scan into trays and tiles.

    They are saved as NAME_tray1_tile1.tif and so on, calibrated if references are found. Each file
    says which tray it is from, so that validation holds out whole trays.

    \b
    napari-hsi tiles scan.hdr --size 512 --out tiles/
    """
    from napari_hsi.core.cube import inputs_of, name_of
    from napari_hsi.core.errors import FileError, RecipeError
    from napari_hsi.core.files import locked
    from napari_hsi.core.ownership import check_output
    from napari_hsi.core.progress import held_at, tracked
    from napari_hsi.extraction.jobs import labels_beside
    from napari_hsi.io.labels import open_labels
    from napari_hsi.io.save import save_cube
    from napari_hsi.regions.tiles import cut_tiles, cut_trays

    if width is not None and size is None:
        raise RecipeError("--width needs --size, which is then the height of a tile.")
    cube = cubes.open(scan)
    labels = labels or labels_beside(Path(cube.attrs["source"]))
    image = None if labels is None else open_labels(labels, cube)
    # Each piece carries its position in the scan, by which its labels are cut.
    cube = cube.assign_coords({f"scan_{dim}": (dim, range(cube.sizes[dim])) for dim in "yx"})
    found = cut_trays(cube, mask, min_gap=min_gap) if trays else [cube]
    pieces: dict[str, xr.DataArray] = {}
    for number, tray in enumerate(found, start=1):
        name = f"{name_of(cube)}_tray{number}"
        if size is None:
            pieces[name] = tray
        else:
            tiles = cut_tiles(tray, (size, width or size))
            pieces |= {f"{name}_tile{n}": tile for n, tile in enumerate(tiles, start=1)}
    files = {out / f"{n}.tif": piece.drop_vars(["scan_y", "scan_x"]) for n, piece in pieces.items()}
    if image is not None:
        cut = {name: _under(image, piece) for name, piece in pieces.items()}
        files |= {out / f"{name}_labels.tif": part for name, part in cut.items() if part.any()}
    with progress_bar() as progress, locked(out / name_of(cube), progress), named_after(cube):
        earlier = (p for p in out.glob("*.tif") if p.name.startswith(f"{name_of(cube)}_tray"))
        if stale := sorted(set(earlier) - set(files)):
            raise FileError(
                f"{out} holds {stale[0].name} from another cut of this scan, whose pixels would "
                "be counted twice. Use an empty folder."
            )
        for path in files:
            check_output(path, inputs_of(cube if image is None else image))
        for done, path in enumerate(tracked(list(files), progress, "Saving")):
            save_cube(files[path], path, progress=held_at(progress, done, len(files), "Saving"))
    tiled = f"{len(pieces)} tiles of " if size is not None else ""
    say(f"Wrote {tiled}{len(found)} {'tray' if len(found) == 1 else 'trays'} to {out}")


def _under(image: "xr.DataArray", piece: "xr.DataArray") -> "xr.DataArray":
    return image.isel(y=piece["scan_y"].values, x=piece["scan_x"].values)
