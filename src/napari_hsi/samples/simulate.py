"""Seeded simulations of the three kinds of experiment, written as their cameras write them.

They are for trying and testing the software. A score on them says nothing about real plants.
"""

from collections.abc import Collection, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, choices
from napari_hsi.core.files import atomic_path
from napari_hsi.core.legend import Legend
from napari_hsi.core.ownership import chosen_names
from napari_hsi.core.paths import expanded
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.typing import Array, Floats, PathLike
from napari_hsi.io.envi.reader import INTERLEAVES
from napari_hsi.samples import spear_scene, tray_scene
from napari_hsi.samples.camera import NOTICE, LineScanner, SimulatedScan
from napari_hsi.samples.optics import absorption, drift, varied
from napari_hsi.samples.seedling_scene import CROPS, seedling_scene

CAMERAS = {"vnir": (407.0, 995.0, 186), "swir": (950.0, 2518.0, 288)}
"""The first and last wavelength in nm, and the usual number of bands."""
TREATMENTS = ("control", "inoculated")

_MOST_FILES = 10_000
_LARGEST_SEED = 2**63


@checked
def simulate_tray(
    folder: PathLike,
    name: str = "tray_01",
    *,
    height: int = 120,
    width: int = 160,
    bands: int | None = None,
    camera: str = "vnir",
    seed: int = 0,
    plant_share: float = 0.2,
    interleave: str = "bil",
    classes: Sequence[int | str] = tray_scene.LEGEND.names,
    panel: bool = False,
    foreign_object: bool = False,
    blemishes: bool = True,
    progress: Progress = silent,
) -> SimulatedScan:
    """Write the raw line scan of a host plant and four dodders on dark cloth.

    The files are ``name.hdr`` and ``.raw``, ``WHITEREF_name``, ``DARKREF_name`` and the truth,
    ``name_labels.tif``. Files of those names are replaced.

    Parameters
    ----------
    folder
        Where to write the files.
    name
        The name of the scan.
    height, width
        The size of an image in pixels.
    camera, bands
        "vnir" (407-995 nm, 186 bands unless given) or "swir" (950-2518 nm, 288 bands).
    seed
        The same seed and size give the same tray, with either camera.
    plant_share
        About how much of the tray the plants cover.
    interleave
        The order of the values in the file: "bil", "bip" or "bsq".
    classes
        Which of "host" (1) and "dodder A" to "dodder D" (2 to 5) are there.
    panel
        Cover the first 8% of the lines with a white panel.
    foreign_object
        Add a plastic tag, which is background in the truth.
    blemishes
        Add a few glints, which an NDVI mask loses, and crumbs of leaf, which it keeps.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    SimulatedScan
        The ``path`` of the scan and the ``truth_path`` of its labels.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> scan = hsi.samples.simulate_tray("trays", height=32, width=40, bands=50)
    >>> hsi.open_scan(scan.path).shape
    (50, 32, 40)
    """
    _check_choice("camera", camera, CAMERAS)
    _check_choice("interleave", interleave, INTERLEAVES)
    first, last, usual_bands = CAMERAS[camera]
    bands = usual_bands if bands is None else bands
    check_counts(height=(height, 8, 200_000), width=(width, 8, 10_000), bands=(bands, 2, 2_000))
    if not 0 < plant_share <= 0.8:
        raise DataError(f"plant_share is a fraction above 0 and up to 0.8, not {plant_share}.")
    legend = _tray_legend(classes)
    scenes = tray_scene.tray_scenes(
        height,
        width,
        random_stream(seed, 0),
        plant_share=plant_share,
        classes=legend.values,
        panel=panel,
        foreign_object=foreign_object,
        blemishes=blemishes,
    )
    scanner = LineScanner(np.linspace(first, last, bands).round(2), width, random_stream(seed, 1))
    return scanner.record(
        expanded(folder),
        name,
        scenes,
        height,
        legend,
        interleave=interleave,
        progress=progress,
    )


@checked
def simulate_trays(
    folder: PathLike, count: int = 4, *, seed: int = 0, progress: Progress = silent, **options: Any
) -> list[SimulatedScan]:
    """Write several simulated trays: ``tray_01``, ``tray_02`` and so on.

    Parameters
    ----------
    folder
        Where to write the files.
    count
        How many trays.
    seed
        The seed of everything random.
    progress
        Called with (done, total, what) as the job goes on.
    **options
        As for `simulate_tray`.

    Returns
    -------
    list of SimulatedScan
        The ``path`` of the scan and the ``truth_path`` of its labels, for each tray.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> scans = hsi.samples.simulate_trays("trays", 2, height=32, width=40, bands=50)
    >>> [scan.path.name for scan in scans]
    ['tray_01.hdr', 'tray_02.hdr']
    """
    check_counts(count=(count, 1, _MOST_FILES))
    what = "Simulating trays"
    return [
        simulate_tray(
            folder,
            f"tray_{number + 1:02d}",
            seed=int(random_stream(seed, 2, number).integers(_LARGEST_SEED)),
            progress=held_at(progress, number, count, what),
            **options,
        )
        for number in tracked(range(count), progress, what)
    ]


@checked
def simulate_seedlings(
    folder: PathLike,
    *,
    crops: Sequence[str] = ("wheat",),
    sets: int = 3,
    days: Sequence[int] = (4, 6, 8),
    count: int = 3,
    height: int = 40,
    width: int = 40,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Path]:
    """Write snapshots of cereal seedlings: reflectance x 10000 in TIFFs of 106 bands, 450-870 nm.

    They are named ``{crop}_{set}_{day}_{treatment}_{n}.tif``. The light drifts from day to day, and
    the disease grows with the days.

    Parameters
    ----------
    folder
        Where to write the files.
    crops
        Any of "wheat" and "barley".
    sets
        How often the experiment is repeated.
    days
        The days after inoculation, from 0 to 14.
    count
        The images for each crop, set, day and treatment.
    height, width
        The size of an image in pixels.
    seed
        The seed of everything random.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    list of pathlib.Path
        The images.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> paths = hsi.samples.simulate_seedlings("rust", sets=1, days=[4], count=1)
    >>> [path.name for path in paths]
    ['wheat_1_4_control_1.tif', 'wheat_1_4_inoculated_1.tif']
    """
    check_counts(sets=(sets, 1, 100), count=(count, 1, _MOST_FILES))
    check_counts(height=(height, 8, 410), width=(width, 8, 410))
    for crop in crops:
        _check_choice("crop", crop, CROPS)
    for day in days:
        check_counts(day=(day, 0, 14))
    wavelengths = np.linspace(450, 870, 106)
    absorbers, paths = absorption(wavelengths), []
    images = list(product(crops, range(1, sets + 1), days, TREATMENTS, range(1, count + 1)))
    for crop, batch, day, treatment, n in tracked(images, progress, "Simulating seedlings"):
        key = (3, list(CROPS).index(crop), batch, day)
        today, rng = (
            random_stream(seed, *key),
            random_stream(seed, *key, TREATMENTS.index(treatment), n),
        )
        leaf = varied(varied(CROPS[crop], 0.06, today), 0.06, rng)
        severity = (treatment == "inoculated") * (0.3 + day / 12) * rng.uniform(0.6, 1.2)
        scene = seedling_scene(height, width, leaf, severity, rng)
        image = scene.spectra(np.ones(scene.shape, bool), absorbers).reshape(height, width, -1)
        image *= drift(wavelengths, 0.06, today) * drift(wavelengths, 0.01, rng)
        image += 0.003 * rng.standard_normal(image.shape, np.float32)
        paths.append(expanded(folder) / f"{crop}_{batch}_{day}_{treatment}_{n}.tif")
        _write_snapshot(paths[-1], image, wavelengths)
    return paths


@checked
def simulate_spears(
    folder: PathLike,
    *,
    batches: int = 3,
    count: int = 2,
    spears: int = 6,
    height: int = 96,
    width: int = 128,
    touching: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> list[SimulatedScan]:
    """Write raw line scans of asparagus-like spears: 300 bands, 390-1036 nm.

    Parameters
    ----------
    folder
        Where to write the files.
    batches, count
        How many batches, and how many scans in each. They are named as ``batch1_scan01``.
    spears
        The spears in a scan. Half are infested, which shows most at the thick base.
    height, width
        The size of an image in pixels.
    touching
        Let the first two spears of each scan touch.
    seed
        The seed of everything random.
    progress
        Called with (done, total, what) as the job goes on.

    Returns
    -------
    list of SimulatedScan
        The ``path`` of the scan and the ``truth_path`` of its labels, for each scan.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> scans = hsi.samples.simulate_spears("spears", batches=1, count=1, height=48, width=48)
    >>> scans[0].path.name
    'batch1_scan01.hdr'
    """
    check_counts(batches=(batches, 1, 100), count=(count, 1, _MOST_FILES))
    check_counts(height=(height, 8, 2_000), width=(width, 32, 1_000))
    check_counts(spears=(spears, 1, height // 8))
    wavelengths = np.linspace(390, 1036, 300).round(2)
    scans: list[SimulatedScan] = []
    wanted, what = list(product(range(1, batches + 1), range(1, count + 1))), "Simulating spears"
    for batch, number in tracked(wanted, progress, what):
        flesh = varied(spear_scene.FLESH, 0.04, random_stream(seed, 4, batch))
        rng = random_stream(seed, 4, batch, number)
        scene = spear_scene.spear_scene(height, width, spears, flesh, rng, touching=touching)
        scan = LineScanner(wavelengths, width, rng).record(
            expanded(folder),
            f"batch{batch}_scan{number:02d}",
            [scene],
            height,
            spear_scene.LEGEND,
            interleave="bil",
            progress=held_at(progress, len(scans), len(wanted), what),
        )
        scans.append(scan)
    return scans


def random_stream(seed: int, *key: int) -> np.random.Generator:
    """Return a stream of its own for each key, so that one file does not depend on the others."""
    check_counts(seed=(seed, 0, _LARGEST_SEED))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def _tray_legend(classes: Sequence[int | str]) -> Legend:
    names = tray_scene.LEGEND.name_of
    wanted = [
        names.get(given, str(given)) if not isinstance(given, str) else given for given in classes
    ]
    for name in wanted or [""]:
        _check_choice("class", name, names.values())
    return Legend.make([value for value, name in names.items() if name in wanted], names)


def _write_snapshot(path: Path, image: Array, wavelengths: Floats) -> None:
    import tifffile

    items = {
        "wavelength": "{" + ", ".join(f"{wavelength:g}" for wavelength in wavelengths) + "}",
        "wavelength_units": "nm",
        "reflectance_scale_factor": 10_000,
    }
    xml = "".join(f'<Item name="{name}">{value}</Item>' for name, value in items.items())
    with chosen_names(), atomic_path(path) as draft:
        tifffile.imwrite(
            draft,
            np.rint(10_000 * image.clip(0)).astype(np.uint16),
            photometric="minisblack",
            planarconfig="contig",
            description=NOTICE,
            metadata=None,
            extratags=[(42112, "s", 0, f"<GDALMetadata>{xml}</GDALMetadata>", True)],
        )


def _check_choice(what: str, given: str, known: Collection[str]) -> None:
    if given not in known:
        raise DataError(f"The simulator has no {what} {given!r}. {choices(str(given), known)}")


def check_counts(**counts: tuple[int, int, int]) -> None:
    """Refuse any of these (value, lowest, highest) that is no whole number in its range."""
    for name, (value, low, high) in counts.items():
        if not isinstance(value, int | np.integer) or not low <= value <= high:
            raise DataError(f"{name} is a whole number from {low:,} to {high:,}, not {value!r}.")
