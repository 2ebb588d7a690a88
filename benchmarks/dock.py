"""Each page's main button in a real window, beside the API doing the same. It needs a display.

The scans are simulated. The API goes first, so that imports are not timed, and a button's time
runs until all the work that it starts is done, overlays included. Then come the waits for a first,
provisional map and score, and for a cancelled fit to stop.
"""

import os
import sys
import threading
import time
from functools import partial
from pathlib import Path

from harness import QUICK, best_time, figure, scratch
from viewer import empty_viewer

import napari_hsi as hsi

RECIPE = hsi.Recipe.load("cuscuta").replace(classifier="logistic")
CANCELLED = ("auto", "logistic", "random-forest", "lightgbm", "neural-network", "svm")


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


def seconds_until(condition, action):
    from support.window import wait_until

    start = time.perf_counter()
    action()
    wait_until(condition, 600)
    return f"{time.perf_counter() - start:.3g} s"


def cancel(window, key):
    """Cancel as the button does, and return how long the worker took to end."""
    name = f"napari-hsi-{key}"
    waited = seconds_until(
        lambda: all(thread.name != name for thread in threading.enumerate()),
        lambda: window.state.tasks.cancel_key(key),
    )
    window.settle()
    return waited


def first_results(window, size):
    """The live preview is off, since it would be the first map before Train is pressed."""
    from support.window import pause

    state, learning, score = window.state, window.state.learning, window.state.checking.score
    learning.set_live(False)
    for name in ("auto", "cuscuta"):
        state.edit(recipe=hsi.Recipe.load(name), model=None)
        press = partial(window.click, window.page("Train").main, wait=False)
        figure(
            f"Train to a first map, {name}, {size}",
            seconds_until(lambda: learning.prediction.value, press),
        )
        cancel(window, "model")
        score.forget()
        press = partial(window.click, window.page("Check").main, wait=False)
        figure(
            f"Score to a first figure, {name}, {size}", seconds_until(lambda: score.value, press)
        )
        cancel(window, "score")
    window.page("Train")
    for name in CANCELLED[: 2 if QUICK else None]:
        state.edit(recipe=hsi.Recipe.load(name), model=None)
        learning.train()
        pause(0.2 if QUICK else 6)
        waited = cancel(window, "model") if state.tasks.is_busy("model") else "done before"
        figure(f"Cancel to the end of the fit, {name}, {size}", waited)
    learning.set_live(True)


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
            first_results(window, f"4 scans of {height} x {width}")
    os._exit(0)  # taking a window apart is slow, and is not what is measured


if __name__ == "__main__":
    main()
