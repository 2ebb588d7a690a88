from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_hsi_cli.options import CubeOptions, is_table_file
from napari_hsi_cli.terminal import progress_bar, say


def run(
    source: Annotated[Path, Argument(help="A cube, a map or a table.")],
    target: Annotated[
        Path,
        Argument(
            help="Ends in .hdr, .tif, .zarr, .nc or .png; for a table .csv, .tsv, .xlsx or .arff."
        ),
    ],
    cubes: CubeOptions,
    reflectance: Annotated[
        bool, Option("--calibrate", help="Write reflectance, using the references beside the scan.")
    ] = False,
    index: Annotated[
        str | None,
        Option(
            metavar="INDEX",
            help="Write this index or formula of the calibrated cube, such as NDVI.",
        ),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of a table that holds the class.")
    ] = None,
) -> None:
    """Write a cube, map or table in another format, or an index of a cube.

    Values are kept as they are unless you ask for reflectance or give references.

    \b
    napari-hsi convert scan.hdr reflectance.tif --calibrate
    napari-hsi convert scan.hdr ndvi.tif --index NDVI
    napari-hsi convert spectra.xlsx spectra.arff --label Type
    """
    from dataclasses import replace

    from napari_hsi.core.errors import DataError
    from napari_hsi.io.finding import is_cube_file
    from napari_hsi.io.maps import open_map
    from napari_hsi.io.save import save_cube

    if is_table_file(source):
        from napari_hsi.io.tables.files import open_table, save_table

        if reflectance or index:
            raise DataError(f"--calibrate and --index are for cubes, but {source.name} is a table.")
        say(f"Wrote {save_table(open_table(source, label=label, **cubes.for_tables), target)}")
        return
    if source.is_file() and not is_cube_file(source) and not (reflectance or index):
        data = open_map(source)
    else:
        wanted = reflectance or index or cubes.fuse_with or cubes.opening.references
        data = replace(cubes, calibrate=cubes.calibrate and bool(wanted)).open(source)
        if reflectance and "references" not in data.attrs:
            data = data.hsi.calibrate()
        if index is not None:
            data = data.hsi.index(index)
    with progress_bar() as progress:
        save_cube(data, target, progress=progress)
    say(f"Wrote {target}")
