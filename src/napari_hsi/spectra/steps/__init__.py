"""Steps: what is done to each spectrum, as ``hsi.steps``."""

from napari_hsi.spectra.steps.bands import (
    BandPick,
    Bin,
    Crop,
    DropBadBands,
    KeepBands,
    KeepCamera,
    Part,
    Resample,
)
from napari_hsi.spectra.steps.corrections import Detrend, Emsc, Msc, Snv
from napari_hsi.spectra.steps.filters import Absorbance, ContinuumRemoval, Difference, SavitzkyGolay
from napari_hsi.spectra.steps.step import Step
from napari_hsi.spectra.steps.step import bind_all as bind_all
from napari_hsi.spectra.steps.step import fit_steps as fit_steps

__all__ = [
    "Absorbance",
    "BandPick",
    "Bin",
    "ContinuumRemoval",
    "Crop",
    "Detrend",
    "Difference",
    "DropBadBands",
    "Emsc",
    "KeepBands",
    "KeepCamera",
    "Msc",
    "Part",
    "Resample",
    "SavitzkyGolay",
    "Snv",
    "Step",
]
