"""Regenerate docs/images from a real window on simulated trays.

xvfb-run -a -s "-screen 0 1600x1000x24" python docs/scripts/screenshots.py

With a folder as its argument, it writes every page there in both themes instead.
"""

import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PUBLISHED = ("data", "explore", "cell", "check", "tune", "bands", "run")


def capture(window, name):
    from PIL import Image

    window.state.say("")
    if len(sys.argv) > 1:
        for theme in ("light", "dark"):
            window.viewer.theme = theme
            window.screenshot(Path(sys.argv[1]) / f"{name}-{theme}.png")
    elif name in PUBLISHED:
        path = ROOT / "docs" / "images" / f"{name}.png"
        path.parent.mkdir(exist_ok=True)
        window.screenshot(path)
        small = Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
        small.save(path, optimize=True)


def explore(window):
    import numpy as np

    page = window.page("Explore")
    angles = np.linspace(0, 2 * np.pi, 24)
    window.lasso(
        page.plot, *np.column_stack([np.cos(angles), np.sin(angles)]) * (0.4, 0.1) + (0.62, -0.03)
    )
    capture(window, "explore")


def tour(window, folder):
    import numpy as np

    from napari_hsi.spectra.opening import Opening

    window.drop(folder)
    window.state.sources.set_opening(Opening(pixel_size_mm=(0.5, 0.5)), everywhere=True)
    window.state.save_as(folder.parent / "simulated trays")
    for pixel in ((60, 80), (20, 30)):
        window.state.curves.pin(*pixel)
    window.settle()
    capture(window, "data")
    window.click(window.spectra.clear)

    window.click(window.page("Objects").compare)
    window.choose(window.page("Objects").method.slots["mask"].kinds, "index")
    capture(window, "objects")
    explore(window)

    page = window.page("Train")
    window.click(page.labelling.beside)
    window.use_classifier("lda")
    window.click(page.steps.toggle)
    window.click(page.main)
    capture(window, "train")

    page = window.page("Check")
    window.click(page.main)
    capture(window, "errors")
    counts = page.matrix.counts.to_numpy()
    mistakes = counts * (1 - np.eye(*counts.shape))
    window.click_cell(page.matrix, *np.unravel_index(mistakes.argmax(), counts.shape))
    capture(window, "cell")
    window.choose(page.view, "Doubt")
    window.click(page.next)
    window.unfold(page.correcting)
    capture(window, "doubt")
    window.choose(page.view, "Predictions")
    window.viewer.reset_view()
    capture(window, "check")

    window.click(page.correcting.toggle)
    window.unfold(page.holding)
    window.choose(page.scheme, "The locked")
    capture(window, "holdout")
    window.choose(page.scheme, "Every group")
    window.click(page.holding.toggle)
    window.unfold(page.comparing)
    window.type(page.designs.effort.widgets["percent_of_samples"].native, "2")
    window.click(page.designs.start)
    capture(window, "compare")
    window.choose(page.designs.design, "Tune the model: Bayesian")
    window.choose(page.designs.tune_on, "a 60/20/20")
    window.click(page.designs.start)
    capture(window, "tune")
    window.click(page.designs.use)
    window.click(page.main)
    capture(window, "picked")
    window.menu(window.page("Train").files, "Back to my own")
    window.click(window.page("Train").main)

    window.menu(window.page("Train").files, "Back to my own recipe")
    window.click(window.page("Train").main)
    page = window.page("Bands")
    capture(window, "search")
    window.choose(page.search.widgets["method"].native, "elbow")
    window.click(page.main)
    capture(window, "bands")
    window.unfold(page.relying)
    window.click(page.explain)
    capture(window, "lime")

    window.click(window.page("Run").main)
    capture(window, "run")
    window.unfold(window.page("Run").more)
    capture(window, "cluster")
    page = window.page("Data")
    for section in (page.calibration, page.regions):
        window.unfold(section)
    capture(window, "settings")


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(NAPARI_HSI_HOME=f"{home}/data", NAPARI_CONFIG=f"{home}/napari.yaml")
        sys.path.insert(0, str(ROOT / "tests"))
        import napari
        from support.window import Window, close

        import napari_hsi as hsi

        folder = Path(home) / "simulated" / "trays"
        hsi.samples.simulate_trays(folder, 4, height=150, width=240, bands=62)
        viewer = napari.Viewer()
        viewer.window.resize(1366, 768)
        window = Window(viewer, None)
        tour(window, folder)
        window.state.save_now()
        close(viewer)


if __name__ == "__main__":
    main()
