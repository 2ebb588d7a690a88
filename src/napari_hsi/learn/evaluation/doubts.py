"""Held-out predictions that cannot be right."""

from typing import TYPE_CHECKING

import numpy as np

from napari_hsi.core.formatting import number_text
from napari_hsi.core.table import columns_of
from napari_hsi.core.wording import counted
from napari_hsi.learn.dataset import sample_name
from napari_hsi.predict.target import Values

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation


def absurd_predictions(evaluation: "Evaluation") -> list[str]:
    """Name the held-out predictions that lie far outside the measured values."""
    notes, columns = [], columns_of(evaluation.samples.table)
    for part in evaluation.by_target.values():
        if not isinstance(target := part.target, Values) or part.scored.sum() < 2:
            continue
        measured = target.present_in(part.truth[part.scored])[0]
        (low, high), (least, most) = measured.plausible_ranges[0], measured.ranges[0]
        if len(far := np.flatnonzero((part.predicted < low) | (part.predicted > high))):
            rows = part.samples.rows[part.indices[far[:5]]]
            named = (
                f"{sample_name(columns, row)} at {number_text(value)}"
                for row, value in zip(rows, part.predicted[far], strict=False)
            )
            notes.append(
                f"Implausible: {counted(len(far), 'prediction')} of {target.describe()} far "
                f"outside the measured {number_text(least)} to {number_text(most)}: "
                f"{'; '.join(named)}."
            )
    return notes
