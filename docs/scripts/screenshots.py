"""Regenerate the pictures of the tutorial from a real window on simulated trays.

xvfb-run -a -s "-screen 0 1600x1000x24" python docs/scripts/screenshots.py [FOLDER]
"""

import numpy as np
import pictures
from scipy.ndimage import binary_erosion

import napari_hsi as hsi
from napari_hsi.spectra.opening import Opening


def capture(window, name):
    window.state.say("")
    pictures.capture(window, name)


def explore(window):
    page = window.page("Explore")
    angles = np.linspace(0, 2 * np.pi, 24)
    window.lasso(
        page.plot, *np.column_stack([np.cos(angles), np.sin(angles)]) * (0.4, 0.1) + (0.62, -0.03)
    )
    capture(window, "explore")


def tour(window, folder):
    window.drop(folder)
    window.state.sources.set_opening(Opening(pixel_size_mm=(0.5, 0.5)), everywhere=True)
    window.state.save_as(folder.parent / "simulated trays")
    for pixel in ((60, 80), (20, 30)):
        window.state.curves.pin(*pixel)
    window.settle()
    capture(window, "data")
    window.click(window.spectra.clear)

    window.state.edit_recipe(mask="index")
    explore(window)
    window.state.edit_recipe(mask=None)

    page, truth = window.page("Train"), hsi.open_map(folder / "tray_01_labels.tif").values
    for name, where in {"host": truth == 1, "dodder": truth > 1, "cloth": truth == 0}.items():
        window.add_class(name)
        window.layer("paint").brush_size = 3
        inside = np.argwhere(binary_erosion(where))
        for y, x in inside[np.random.default_rng(0).choice(len(inside), 8)]:
            window.stroke((y, x), (y + 1, x), wait=False)
    window.menu(page.labelling.classes.more, "Background")
    window.layer("map").opacity = 0.35
    capture(window, "train")
    window.layer("map").opacity = 0.6
    window.answer("confirm", True)
    for _ in range(3):
        window.menu(page.labelling.classes.more, "Delete")

    window.click(page.labelling.beside)
    window.state.edit_recipe(mask="index")
    for classifier in ("pls-da", "lda"):
        window.state.edit_recipe(classifier=classifier)
        window.click(window.page("Train").main)
        window.click(window.page("Check").main)
    page = window.page("Check")
    counts = page.matrix.counts.to_numpy()
    mistakes = counts * (1 - np.eye(*counts.shape))
    window.click_cell(page.matrix, *np.unravel_index(mistakes.argmax(), counts.shape))
    capture(window, "cell")
    window.choose(page.view, "Predictions")
    window.viewer.reset_view()
    capture(window, "check")
    window.unfold(page.earlier)
    window.choose(page.models.other, "Compare with 1")
    capture(window, "history")

    window.click(window.page("Run").main)
    capture(window, "run")


if __name__ == "__main__":
    with pictures.new_window() as (window, home):
        hsi.samples.simulate_trays(home / "simulated" / "trays", 4, height=150, width=240, bands=62)
        tour(window, home / "simulated" / "trays")
