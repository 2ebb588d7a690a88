"""napari's sample data. It is written once to our own folder, so that projects can point at it."""

from dataclasses import replace
from pathlib import Path

from napari_hsi.core.files import atomic_path
from napari_hsi.gui.placement import KEY, LayerData
from napari_hsi.gui.plugin.reader import map_layers, picture_layer
from napari_hsi.io.maps import open_map
from napari_hsi.io.save import save_cube
from napari_hsi.project.autosave import data_home


def simulated_trays() -> list[LayerData]:
    """Four simulated raw scans of a host plant and four dodders, with references and labels."""
    folder = simulated_folder()
    return _layers(folder, folder / "simulated_tray_1_labels.tif")


def simulated_folder() -> Path:
    """Return the folder of the simulated trays, writing them if they are not there."""
    from napari_hsi.samples.simulate import simulate_tray

    folder = data_home() / "samples" / "simulated trays"
    if not folder.exists():
        with atomic_path(folder) as draft:
            for number in range(1, 5):
                simulate_tray(draft, f"simulated_tray_{number}", seed=number)
    return folder


def indian_pines() -> list[LayerData]:
    """The real AVIRIS scene, by Baumgardner, Biehl and Landgrebe (2015), under CC BY 3.0."""
    from napari_hsi.samples import public as scene

    folder = data_home() / "samples" / "Indian Pines"
    if not folder.exists():
        cube, labels = scene.indian_pines()
        with atomic_path(folder) as draft:
            save_cube(cube, draft / "indian_pines.hdr")
            save_cube(labels, draft / "indian_pines_labels.tif")
            (draft / "CREDIT.md").write_text(f"{scene.CREDIT}\n", encoding="utf-8")
    return _layers(folder, folder / "indian_pines_labels.tif")


def _layers(folder: Path, first_labels: Path) -> list[LayerData]:
    [(data, options, kind)] = map_layers(open_map(first_labels), first_labels.stem)
    origin = replace(options["metadata"][KEY], paths=(folder,))
    return [
        picture_layer([folder], labels=True),
        (data, options | {"metadata": {KEY: origin}}, kind),
    ]
