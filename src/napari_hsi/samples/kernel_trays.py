"""Simulated trays of kernels, with the lab sheet that goes with them."""

from pathlib import Path

import numpy as np
import pandas as pd

from napari_hsi.core.arguments import checked
from napari_hsi.core.files import atomic_path
from napari_hsi.core.ownership import chosen_names
from napari_hsi.core.paths import expanded
from napari_hsi.core.progress import Progress, silent, tracked
from napari_hsi.core.typing import Floats, PathLike
from napari_hsi.samples.camera import LineScanner
from napari_hsi.samples.canvas import Cloth
from napari_hsi.samples.optics import material
from napari_hsi.samples.simulate import check_counts, random_stream

WAVELENGTHS = np.linspace(950, 1750, 101)
ROWS, ACROSS, CELL = 3, 4, 26
FLAWED = (3, 7)
"""The tray and the number of a kernel with a piece of shell on it, in the first season."""

_PER_PERCENT = np.array([material(water=0.004), material(dry_matter=0.02)])
_SHELL = material(dry_matter=3.5, grey=0.25, water=0.003)


@checked
def simulate_kernels(
    folder: PathLike, count: int = 6, *, season: int = 1, seed: int = 0, progress: Progress = silent
) -> Path:
    """Write raw near-infrared scans of trays of 12 kernels, and a lab sheet of moisture and oil.

    In the first season, kernel 7 of the third tray has a piece of shell on it, and the oil of two
    kernels was not measured.

    Parameters
    ----------
    folder
        Where to write ``tray_01.hdr`` and so on, their references, and ``lab.csv``.
    count
        How many trays.
    season
        In each later season the kernels have darker skins, which misleads an older model.
    seed
        The seed of everything random.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    pathlib.Path
        The lab sheet.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> sheet = hsi.samples.simulate_kernels("kernels", 1)
    >>> list(hsi.read_sheet(sheet))
    ['tray', 'object', 'moisture (%)', 'oil (%)']
    """
    check_counts(count=(count, 1, 1000), season=(season, 1, 10))
    target, rows = expanded(folder), []
    skin = material(grey=0.04, black_dye=0.12 * (season - 1))
    for tray in tracked(range(1, count + 1), progress, "Simulating kernels"):
        name, rng = f"tray_{tray:02d}", random_stream(seed, 5, season, tray)
        contents = rng.uniform((4, 44), (13, 56), (ROWS * ACROSS, 2))
        scene = _scene(contents, skin, FLAWED[1] if (tray, season) == (FLAWED[0], 1) else 0, rng)
        scanner = LineScanner(WAVELENGTHS, scene.shape[1], rng, instability=0.003)
        scanner.write_scan(target, name, [scene], scene.shape[0], interleave="bil")
        measured = (contents + rng.normal(0, (0.15, 0.3), contents.shape)).round(2)
        if (tray, season) == (2, 1):
            measured[:2, 1] = np.nan
        rows += [(name, number, *values) for number, values in enumerate(measured, 1)]
    sheet = pd.DataFrame(rows, columns=["tray", "object", "moisture (%)", "oil (%)"])
    with chosen_names(), atomic_path(target / "lab.csv") as draft:
        sheet.to_csv(draft, index=False)
    return target / "lab.csv"


def _scene(contents: Floats, skin: Floats, flawed: int, rng: np.random.Generator) -> Cloth:
    """Lay the kernels out row by row. Each is wetter in its middle than at its edge."""
    canvas = Cloth(ROWS * CELL + 8, ACROSS * CELL + 8, rng)
    canvas.shade *= 0.4
    along = np.linspace(-1, 1, 21)
    for index, own in enumerate(contents):
        row, column = divmod(index, ACROSS)
        centre = complex(column + 0.5, row + 0.5) * CELL + 4 + 4j + rng.uniform(-1, 1)
        path = centre + 5 * along * np.exp(1j * rng.uniform(0, np.pi))
        kernel = canvas.stroke(path, rng.uniform(5, 6) * (1 - 0.25 * (along + 0.4) ** 2))
        wetness = 1.3 - 0.5 * kernel.across**2
        amounts = own * np.column_stack([wetness / wetness.mean(), np.ones(len(wetness))])
        pixels = amounts @ _PER_PERCENT + skin
        if index + 1 == flawed:
            pixels[kernel.along > 0.45] = _SHELL
        canvas.lay(kernel, pixels, kernel.rounded * rng.uniform(0.9, 1), 1, spread=0.02)
    return canvas
