"""Opening, reading and writing cubes, beside tifffile, xarray, rioxarray and spectral.

The data are simulated. Every job opens its file afresh, so nothing comes from our cache.
"""

import warnings
from pathlib import Path

import numpy as np
import rioxarray
import tifffile
import xarray as xr
from harness import QUICK, best_time, figure, race, scratch
from spectral import envi

from napari_hsi.io.cubes import open_cube
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.references import find_references
from napari_hsi.io.save import save_cube

SHAPE = (12, 40, 40) if QUICK else (160, 640, 512)
WAVELENGTHS = np.linspace(400, 1000, SHAPE[0])
THREE = slice(2, None, SHAPE[0] // 3)


def simulated() -> xr.DataArray:
    """Return smooth spectra with sensor noise, which compress about as scans do."""
    noise = np.random.default_rng(0).integers(0, 40, SHAPE, np.uint16)
    curve = (1500 + 1000 * np.sin(WAVELENGTHS / 90)).astype(np.uint16)
    dims = ("wavelength", "y", "x")
    return xr.DataArray(noise + curve[:, None, None], {"wavelength": WAVELENGTHS}, dims, "cube")


def empty_envi(stem: Path, bands: int, lines: int, samples: int) -> Path:
    """Write a header and a data file of zeros, which takes no room on most file systems."""
    listed = ", ".join(map(str, np.linspace(400, 1000, bands).round(2)))
    header = stem.with_suffix(".hdr")
    header.write_text(
        f"ENVI\nbands = {bands}\nlines = {lines}\nsamples = {samples}\ndata type = 12\n"
        f"interleave = bil\nbyte order = 0\nwavelength = {{{listed}}}\n"
    )
    with stem.with_suffix(".raw").open("wb") as file:
        file.truncate(2 * bands * lines * samples)
    return header


def opening(folder: Path) -> None:
    header = empty_envi(folder / "large", 186, 6 if QUICK else 6000, 1800)
    figure("Open a 4 GB ENVI file", f"{1000 * best_time(lambda: open_cube(header))[0]:.2g} ms")
    (batch := folder / "batch").mkdir()
    for name in ["white", "dark", *(f"leaf_{n}" for n in range(8 if QUICK else 864))]:
        empty_envi(batch / name, 106, 2, 2)
    seconds, found = best_time(lambda: [find_references(scan) for scan in find_cubes(batch)])
    figure(f"Find {len(found)} cubes and their references", f"{seconds:.2g} s")


def race_reading(what: str, path: Path, peer: str, whole, three) -> None:
    def ours(bands):
        return open_cube(path).values if bands is None else open_cube(path)[bands].values

    # On a virtual machine, the first runs of either side wait for memory that was never used.
    race(f"Read {what}", lambda: ours(None), {peer: whole}, agree=np.array_equal, repeats=7)
    race(f"Read 3 bands of {what}", lambda: ours(THREE), {peer: three}, agree=np.array_equal)


def reading_tiff(folder: Path, cube: xr.DataArray) -> None:
    for what, compression in {"a multi-page TIFF": None, "an LZW multi-page TIFF": "lzw"}.items():
        tifffile.imwrite(
            path := folder / f"{compression}.tif", cube.values, compression=compression
        )
        race_reading(
            what,
            path,
            "tifffile",
            lambda path=path: tifffile.imread(path),
            lambda path=path: tifffile.imread(path, key=THREE),
        )


def reading_arrays(folder: Path, cube: xr.DataArray) -> None:
    chunks = (4, 16, SHAPE[2]) if QUICK else (16, 64, SHAPE[2])
    packed = {"cube": {"zlib": True, "complevel": 1, "chunksizes": chunks}}
    cube.to_netcdf(folder / "plain.nc", engine="h5netcdf")
    cube.to_netcdf(folder / "packed.nc", engine="h5netcdf", encoding=packed)
    cube.to_dataset().to_zarr(folder / "cube.zarr", encoding={"cube": {"chunks": chunks}})
    files = {"netCDF": "plain.nc", "compressed netCDF": "packed.nc", "Zarr": "cube.zarr"}
    for what, name in files.items():

        def theirs(bands=slice(None), path=folder / name):
            with xr.open_dataarray(path) as data:
                return data[bands].values

        race_reading(what, folder / name, "xarray", theirs, lambda read=theirs: read(THREE))


def converting(folder: Path, cube: xr.DataArray) -> None:
    header = save_cube(cube, folder / "scan.hdr")

    def gdal() -> xr.DataArray:
        scan = rioxarray.open_rasterio(folder / "scan.img", chunks={"band": -1, "y": 128})
        return scan.drop_attrs().rename("cube")

    def spectral(path: Path) -> None:
        envi.save_image(str(path), envi.open(str(header)), force=True)

    peers = {
        ".hdr": ("spectral", spectral),
        ".tif": ("rioxarray", lambda path: gdal().rio.to_raster(path)),
        ".nc": ("rioxarray + xarray", lambda path: gdal().to_netcdf(path, engine="h5netcdf")),
        ".zarr": ("rioxarray + xarray", lambda path: gdal().to_zarr(path, mode="w")),
    }
    for suffix, (name, write) in peers.items():
        theirs = folder / f"theirs{suffix}"
        race(
            f"Convert ENVI to {suffix}",
            lambda suffix=suffix: save_cube(open_cube(header), folder / f"ours{suffix}"),
            {name: lambda write=write, theirs=theirs: write(theirs)},
            agree=lambda ours, _, theirs=theirs: np.array_equal(open_cube(ours), open_cube(theirs)),
        )


def main() -> None:
    warnings.simplefilter("ignore")
    cube = simulated()
    with scratch() as folder:
        opening(folder)
    for job in (reading_tiff, reading_arrays, converting):
        with scratch() as folder:
            job(folder, cube)


if __name__ == "__main__":
    main()
