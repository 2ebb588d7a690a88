"""The small simulated files that the manual's examples use."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.cube import name_of
from napari_hsi.core.files import atomic_path
from napari_hsi.core.ownership import chosen_names
from napari_hsi.core.sampling import read_pixels
from napari_hsi.core.typing import PathLike
from napari_hsi.io.maps import open_map
from napari_hsi.samples.camera import SimulatedScan
from napari_hsi.samples.simulate import simulate_trays
from napari_hsi.spectra.calibration import open_scan

_ROWS_PER_CLASS = 8


def write_sample_data(folder: PathLike) -> list[SimulatedScan]:
    """Write four small trays, and ``spectra.csv`` with the reflectance of some of their pixels."""
    scans = simulate_trays(folder, 4, height=48, width=64, bands=93)
    rows = [
        _rows(open_scan(scan.path), open_map(scan.truth_path), value, name)
        for scan in scans
        for value, name in scan.legend.name_of.items()
    ]
    with chosen_names(), atomic_path(Path(folder) / "spectra.csv") as draft:
        pd.concat(rows).to_csv(draft, index=False, float_format="%.4f", lineterminator="\n")
    return scans


def _rows(cube: xr.DataArray, truth: xr.DataArray, value: int, name: str) -> pd.DataFrame:
    ys, xs = np.nonzero(truth.values == value)
    picked = np.linspace(0, len(ys) - 1, _ROWS_PER_CLASS).astype(int)
    columns = [f"{wavelength:.2f}" for wavelength in cube["wavelength"].values]
    rows = pd.DataFrame(read_pixels(cube, ys[picked], xs[picked]), columns=columns)
    rows.insert(0, "label", name)
    rows.insert(1, "tray", name_of(cube))
    return rows
