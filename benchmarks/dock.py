"""Each page's main button in a real window, beside the API doing the same. It needs a display.

The scans are simulated. The API goes first, so that imports are not timed, and a button's time
runs until all the work that it starts is done, overlays included.
"""

import os
import sys
import time
from pathlib import Path

from harness import QUICK, best_time, scratch
from viewer import empty_viewer

import napari_hsi as hsi

RECIPE = hsi.Recipe.load("cuscuta").replace(classifier="logistic")


def through_the_api(folder):
    def table():
        return hsi.extract(folder, None, RECIPE)

    first, rows = next(iter(hsi.find_cubes(folder))), table()
    model, outputs = hsi.train(RECIPE, rows), iter(range(99))
    return {
        "Objects": lambda: hsi.compare_masks(hsi.open_scan(first)),
        "Train": lambda: hsi.train(RECIPE, table()).predict(hsi.open_scan(first)).values,
        "Check": lambda: hsi.evaluate(RECIPE, rows),
        "Bands": lambda: hsi.select_bands(RECIPE, rows, validation="nested"),
        "Run": lambda: hsi.classify(model, folder, folder.parent / f"maps{next(outputs)}"),
    }


def compare(window, folder, size):
    from support.window import wait_until

    seconds = {page: best_time(job)[0] for page, job in through_the_api(folder).items()}
    window.menu(window.panel.header.project, "New")
    window.drop(folder)
    window.click(window.page("Train").labelling.beside)
    window.choose(window.page("Train").preset, "cuscuta")
    window.use_classifier("logistic")
    for title, theirs in seconds.items():
        button = window.page(title).main
        text, start = button.text(), time.perf_counter()
        window.click(button, wait=False)
        wait_until(lambda: not window.state.tasks.is_busy(), 600)
        ours = time.perf_counter() - start
        times = f"{ours:.3g} s | {theirs:.3g} s | {theirs / ours:.1f}x"
        print(f"| {text}, {size} | our API | {times} | {window.message} |", flush=True)


def main():
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    with scratch() as home:
        os.environ |= {"NAPARI_HSI_HOME": str(home), "NAPARI_CONFIG": str(home / "napari.yaml")}
        from support.window import Window

        window = Window(empty_viewer(), None)
        for height, width in [(50, 50), *[(600, 900)] * (not QUICK)]:
            folder = home / str(height) / "trays"
            hsi.samples.simulate_trays(folder, 4, height=height, width=width)
            compare(window, folder, f"4 scans of {height} x {width}")
    os._exit(0)  # taking a window apart is slow, and is not what is measured


if __name__ == "__main__":
    main()
