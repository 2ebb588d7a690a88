"""The notches in the outlines of objects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from napari_hsi.core.jit import jit
from napari_hsi.core.typing import Array, Floats, Indices

MAX_NOTCH_ANGLE = np.radians(145)
"""The widest opening of a notch."""


@dataclass(frozen=True)
class Notches:
    """Sorted by their objects."""

    owners: Indices
    indices: Floats
    """(notch, 2) rows and columns"""
    headings: Floats
    """Unit vectors that point on into the object."""
    openings: Floats
    grains: Floats
    """For each notch, the unit vector along which most of its object's outline runs."""

    def __getitem__(self, which: Array | slice) -> "Notches":
        return Notches(*(values[which] for values in vars(self).values()))

    @property
    def forwards(self) -> Floats:
        """The cosine between each heading and the grain."""
        return (self.headings * self.grains).sum(axis=1)


def find_notches(objects: Indices, arms: Indices, spacing: Floats) -> Notches:
    """Find where outlines turn inwards, as seen over the length in ``arms`` of each object.

    The image has two pixels of background around it.
    """
    blurred = ndimage.gaussian_filter(objects > 0, 0.6, output=np.float32)
    found, doubled = _trace(blurred, objects, arms, *spacing)
    found = found[np.argsort(found[:, 0].real, kind="stable")]
    owners = found[:, 0].real.astype(int)
    grains = np.exp(0.5j * np.angle(doubled[owners]))
    places, headings, grains = (np.column_stack([z.real, z.imag]) for z in (*found.T[1:3], grains))
    return Notches(owners, places / spacing, headings, found[:, 3].real, grains)


@jit()
def _trace(
    blurred: Floats, objects: Indices, arms: Indices, down: float, across: float
) -> tuple[Array, Array]:
    """Follow each outline at half height. Points and directions are complex: y + xi."""
    height, width = blurred.shape
    seen, doubled = np.zeros((height, width), np.bool_), np.zeros(len(arms), np.complex128)
    found = [(0j, 0j, 0j, 0j)]
    for top in range(1, height - 1):
        for left in range(1, width - 1):
            if blurred[top, left] <= 0.5 or blurred[top, left - 1] > 0.5 or seen[top, left]:
                continue
            # A pixel inside, and the step to its neighbour outside.
            y, x, out_y, out_x, outline = top, left, 0, -1, [0j][:0]
            while not (out_x == -1 and seen[y, x]):
                seen[y, x] |= out_x == -1
                share = (blurred[y, x] - 0.5) / (blurred[y, x] - blurred[y + out_y, x + out_x])
                outline.append(complex((y + share * out_y) * down, (x + share * out_x) * across))
                on_y, on_x = out_x, -out_y
                if blurred[y + on_y + out_y, x + on_x + out_x] > 0.5:
                    y, x, out_y, out_x = y + on_y + out_y, x + on_x + out_x, -on_y, -on_x
                elif blurred[y + on_y, x + on_x] > 0.5:
                    y, x = y + on_y, x + on_x
                else:
                    out_y, out_x = on_y, on_x
            outline.append(outline[0])
            owner = objects[top - 1 : top + 2, left - 1 : left + 2].max()
            doubled[owner] += _add_notches(np.array(outline), owner, arms[owner], found)
    return np.array(found)[1:], doubled


@jit()
def _add_notches(outline: Array, owner: int, arm: int, found: list[Any]) -> complex:
    """Add one outline's notches, and return the sum of its squared directions."""
    along = np.zeros(len(outline))
    for n in range(1, len(outline)):
        along[n] = along[n - 1] + abs(outline[n] - outline[n - 1])
    count = round(along[-1])
    if count < 4 * arm:
        return 0j
    points, openings, at, doubled = np.empty(count, np.complex128), np.empty(count), 0, 0j
    for n in range(count):
        step = n * along[-1] / count
        while along[at + 1] <= step:
            at += 1
        share = (step - along[at]) / (along[at + 1] - along[at])
        points[n] = outline[at] + share * (outline[at + 1] - outline[at])
    for n in range(count):
        back, on = points[n - arm] - points[n], points[(n + arm) % count] - points[n]
        doubled += _unit(on) ** 2  # squaring makes opposite directions agree
        openings[n] = np.angle(back * on.conjugate()) % (2 * np.pi) + 1e-9 * n  # breaks ties
    for n in range(count):
        if openings[n] >= MAX_NOTCH_ANGLE:
            continue
        if openings[n] == openings[np.arange(n - arm, n + arm + 1) % count].min():
            back, on = points[n - arm] - points[n], points[(n + arm) % count] - points[n]
            heading = _unit(-_unit(back) - _unit(on))
            found.append((complex(owner), points[n], heading, complex(openings[n])))
    return doubled


@jit()
def _unit(vector: complex) -> complex:
    return vector / max(abs(vector), 1e-12)
