"""Saving cubes and maps, in the format that the extension names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.cube import as_cube, inputs_of
from napari_hsi.core.drafts import remove_drafts
from napari_hsi.core.errors import DataError, FileError, HsiError
from napari_hsi.core.files import atomic_path, locked
from napari_hsi.core.grid import transform_of, with_current_transform
from napari_hsi.core.legend import Legend
from napari_hsi.core.ownership import check_output, has_contents, is_ours, refuse_overwriting
from napari_hsi.core.paths import expanded
from napari_hsi.core.progress import Progress, silent
from napari_hsi.core.typing import PathLike
from napari_hsi.io.band_files import looks_like_labels
from napari_hsi.io.classes import is_class_map
from napari_hsi.io.folders import forget_listing
from napari_hsi.io.formats import holds_cube, is_zarr_store, read_stored
from napari_hsi.io.record import Record
from napari_hsi.io.sidecars import write_class_names

ENVI_SUFFIXES = (".hdr", ".img", ".raw", ".dat", ".bil", ".bip", ".bsq")
SUFFIXES = (".tif", ".tiff", *ENVI_SUFFIXES, ".zarr", ".nc", ".png")


@checked
def save_cube(data: xr.DataArray, path: PathLike, *, progress: Progress = silent) -> Path:
    """Save a cube, class map, mask, index or layered image.

    Cubes are computed and written block by block. The file appears only once it is whole, and never
    replaces an input, labels, or a cube that napari-hsi did not write.

    Parameters
    ----------
    data
        A cube or an image.
    path
        The extension chooses the format: .tif (GeoTIFF), .hdr or .img, .raw, .dat, .bil, .bip, .bsq
        (ENVI), .zarr, .nc (netCDF) or, for a (y, x) image, .png.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Notes
    -----
    ENVI is written as BIL unless the extension says otherwise, netCDF as version 4 without
    compression, and Zarr as compressed version 3. A PNG holds a class map as a palette, or an index
    as 16-bit grey. What a format has no field for is kept in one entry, ``napari_hsi``.

    GeoTIFF holds any grid, and a georeferenced class map gets an ``.aux.xml`` for QGIS. ENVI cannot
    hold a sheared grid, and shows commas and braces in class names as ``;`` and ``()``. Other
    programs do not see the grid of a PNG, and may not see a rotated one in netCDF or Zarr.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> cube = hsi.open_scan("sample_data/tray_01.hdr")
    >>> hsi.save_cube(cube.hsi.index("NDVI"), "ndvi.tif").name
    'ndvi.tif'
    """
    target = expanded(path)
    suffix = target.suffix.lower()
    if suffix not in SUFFIXES:
        raise FileError(f"Cannot save {target.name}: end the name in {', '.join(SUFFIXES)}.")
    if suffix in ENVI_SUFFIXES:
        remove_drafts([target.parent])  # a killed run may have left the old pair aside
        forget_listing(target.parent)
    data = _in_file_order(data)
    if target.exists():
        with locked(target):  # or another run could replace it while it is being looked at
            _refuse_folder(target)
            _refuse_measurements(target, data)
            _refuse_labels(target, data)
    record = Record.of(data)
    data = with_current_transform(data)
    if suffix in ENVI_SUFFIXES:
        from napari_hsi.io.envi.writer import write_envi

        target = write_envi(data, target, record, progress)
    else:
        with atomic_path(target, inputs=inputs_of(data)) as draft:
            _writer(suffix)(data, draft, record, progress)
        is_for_gis = suffix in (".tif", ".tiff") and transform_of(data) is not None
        if is_for_gis and is_class_map(data) and (legend := Legend.of(data)) is not None:
            write_class_names(target, legend)
    forget_listing(target.parent)
    return target


def _writer(suffix: str) -> Callable[[xr.DataArray, Path, Record, Progress], None]:
    if suffix == ".png":
        from napari_hsi.io.png import write_png

        return write_png
    if suffix in (".zarr", ".nc"):
        from napari_hsi.io.arrays.writer import write_netcdf, write_zarr

        return write_zarr if suffix == ".zarr" else write_netcdf
    from napari_hsi.io.tiff.writer import write_tiff

    return write_tiff


def _refuse_folder(target: Path) -> None:
    """Only a Zarr store may be replaced by another: any other folder holds someone's files."""
    if not target.is_dir():
        return
    if target.suffix.lower() != ".zarr" or (not is_zarr_store(target) and has_contents(target)):
        raise FileError(f"{target} is a folder. Use another name.")


def _refuse_measurements(target: Path, data: xr.DataArray) -> None:
    """Refuse to replace a scan or a reference, which cannot be made again."""
    if not has_contents(target):
        return
    refuse_overwriting(target, inputs_of(data))
    try:
        is_scan = holds_cube(target) and read_stored(target).record is None
    except HsiError:
        # It may hold several cubes or be cut short; ours do neither.
        raise FileError(
            f"{target} is open in another program, or is a file that napari-hsi did not write. "
            "Close it, use another name, or delete it first."
        ) from None
    if is_scan:
        raise FileError(
            f"{target} is a cube that napari-hsi did not write. "
            "Use another name, or delete it first."
        )


def _refuse_labels(target: Path, data: xr.DataArray) -> None:
    """Labels of any name give way only to labels, and not to something that was computed."""
    are_labels = data.ndim == 2 and data.dtype.kind in "iu" and data.name in (None, "labels")
    if are_labels or not has_contents(target) or is_ours(target):
        return
    try:
        old = read_stored(target, as_map=True)
        drawn = old.record is None or old.record.name == "labels"
        found = drawn and looks_like_labels(old)
    except HsiError:
        return
    if found:
        check_output(target)  # where the name tells, its message is the plainer
        raise FileError(f"{target} seems to hold labels. Use another name, or delete it first.")


def _in_file_order(data: Any) -> xr.DataArray:
    if not isinstance(data, xr.DataArray) or not {"y", "x"} <= set(data.dims) or data.ndim > 3:
        found = f"dimensions {data.dims}" if hasattr(data, "dims") else f"a {type(data).__name__}"
        raise DataError(
            f"Only a DataArray with y, x and at most one more dimension can be saved as a cube "
            f"or map, but this is {found}. Tables are saved with save_table."
        )
    if data.dtype.kind not in "biuf" or data.dtype.itemsize > 8 or 0 in data.shape:
        raise DataError(f"Cannot save {data.size} values of type {data.dtype}: give real numbers.")
    return as_cube(data) if "wavelength" in data.dims else data.transpose(..., "y", "x")
