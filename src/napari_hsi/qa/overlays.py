"""Where a model is wrong, unsure or has changed, as images to lay over a cube."""

from napari_hsi.qa.changes import change_counts, changed
from napari_hsi.qa.doubts import doubt, doubtful_regions
from napari_hsi.qa.mistakes import (
    cell_samples,
    cell_spectra,
    error_map,
    held_out_map,
    worst_samples,
)

__all__ = [
    "cell_samples",
    "cell_spectra",
    "change_counts",
    "changed",
    "doubt",
    "doubtful_regions",
    "error_map",
    "held_out_map",
    "worst_samples",
]
