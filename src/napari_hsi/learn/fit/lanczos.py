"""The few directions in which the solutions of ridge systems lie, by Lanczos's method."""

import math
from collections.abc import Callable

import numpy as np

from napari_hsi.core.typing import Floats

TOLERANCE = 1e-3
"""A bound on the solutions' relative error, which is mostly far smaller."""
NEGLIGIBLE = 1e-14


def solution_space(
    times: Callable[[Floats], Floats], rights: Floats, ridge: float, most: int
) -> tuple[Floats, Floats] | None:
    """Return orthonormal (axis, feature) rows, and a covariance matrix in their terms.

    ``times`` multiplies that matrix by a vector. The axes span its solutions for each row of
    ``rights``, with this or any larger ``ridge`` added. None means that ``most`` were too few.
    """
    _, lengths, first = np.linalg.svd(rights, full_matrices=False)
    count = int(np.count_nonzero(lengths > 1e-10 * lengths[0]))
    if not count or not ridge > 0:
        return None
    axes, matrix = np.empty((most + count, rights.shape[1])), np.zeros((most, most + count))
    axes[:count], next_check = first[:count], 16 * count
    in_axes = np.zeros((len(axes), len(rights)))
    in_axes[:count] = first[:count] @ rights.T
    for done in range(1, most + 1):
        known, step = axes[:count], times(axes[done - 1])
        matrix[done - 1, :count] = along = known.dot(step)
        step -= along.dot(known)
        step -= known.dot(step).dot(known)  # once is not enough in floating point
        if (length := math.sqrt(step.dot(step))) > NEGLIGIBLE * matrix[0, 0]:
            axes[count], matrix[done - 1, count] = step / length, length
            count += 1
        if done in (count, next_check):
            within, beyond = matrix[:done, :done], matrix[:done, done:count]
            solutions = np.linalg.solve(within + ridge * np.eye(done), in_axes[:done])
            errors = np.linalg.norm(beyond.T @ solutions, axis=0) / ridge
            if (errors <= TOLERANCE * np.linalg.norm(solutions, axis=0)).all():
                return axes[:done], within
            next_check += max(next_check // 6, 8)
    return None
