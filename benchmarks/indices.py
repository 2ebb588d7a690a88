"""An index and a composite of a raw scan, calibrated on the way."""

import warnings

import numpy as np
import rioxarray
from harness import QUICK, best_time, figure, race, scratch
from plain import indices, ndvi, some_bands

from napari_hsi.samples.simulate import simulate_tray
from napari_hsi.spectra.calibration import open_scan
from napari_hsi.spectra.composites import composite
from napari_hsi.spectra.indices import available_indices, index

NDVI, NATURAL = (800, 670), (640, 550, 460)


def with_spectral(scan, wavelengths):
    return some_bands(scan.path, wavelengths)


def with_xarray(scan, wavelengths):
    """The usual script: calibrate lazily, then pick the bands."""
    raw, white, dark = (
        rioxarray.open_rasterio(path.with_suffix(".raw"), chunks={"band": -1, "y": 48})
        for path in (scan.path, scan.white, scan.dark)
    )
    white, dark = (frames.astype(np.float32).mean("y").compute() for frames in (white, dark))
    cube = (raw - dark) / (white - dark)
    return cube.isel(band=indices(scan.path, wavelengths)).transpose("y", "x", "band").values


def stretched(bands):
    low, high = np.percentile(bands, (0.5, 99.5), axis=(0, 1))
    low, high = float(low.min()), max(float(high.max()), 0.15)
    return np.clip((bands - low) / (high - low), 0, 1) ** 0.6


def main():
    warnings.filterwarnings("ignore", "Dataset has no geotransform")
    height, width = (60, 80) if QUICK else (1500, 1800)
    with scratch() as folder:
        scan = simulate_tray(folder, height=height, width=width, plant_share=0.1)
        readers = {"spectral, bands first": with_spectral, "rioxarray + dask": with_xarray}
        race(
            f"NDVI of a raw {height} x {width} x 186 scan",
            lambda: index(open_scan(scan.path), "NDVI").values,
            {name: lambda read=read: ndvi(read(scan, NDVI)) for name, read in readers.items()},
            agree=lambda ours, theirs: np.allclose(ours, theirs, atol=1e-4),
        )
        cube = open_scan(scan.path)
        times = {
            name: best_time(lambda name=name: index(cube, name).values)[0]
            for name in available_indices(cube)
        }
        figure(
            f"Each of {len(times)} indices of the opened scan",
            f"{min(times.values()):.2g} to {max(times.values()):.2g} s",
        )
        race(
            "Stretched composite of the same",
            lambda: composite(open_scan(scan.path)).values,
            {
                name: lambda read=read: stretched(read(scan, NATURAL))
                for name, read in readers.items()
            },
            agree=lambda ours, theirs: f"mean difference {np.abs(ours - theirs).mean():.4f}",
        )


if __name__ == "__main__":
    main()
