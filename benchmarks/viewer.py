"""The docks in a real window, on a simulated 4 GB scan. It needs a display: try xvfb-run.

Where NAPARI_HSI_PEER_PYTHON names a Python that has napari-sediment, both also open a 1 GB scan.
Each window runs in a process of its own, and reads a file that is in the system's cache.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import QUICK, Meter, figure, scratch

LINES, WIDTH, BANDS = (600, 400, 62) if QUICK else (6720, 1600, 186)


def empty_viewer():
    import napari
    from qtpy.QtWidgets import QApplication

    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    for _ in range(30):
        QApplication.processEvents()
        time.sleep(0.01)
    return viewer


def sediment(path):
    """Open the scan and select all bands, which it needs before it can plot a spectrum."""
    from napari_sediment.widgets.sediment_widget import SedimentWidget
    from torchvision import models

    # Its dock would download a network's weights, for a pixel classifier that is not used here.
    untrained = models.vgg16
    models.vgg16 = lambda weights: untrained()
    viewer = empty_viewer()
    widget = SedimentWidget(viewer)
    viewer.window.add_dock_widget(widget)
    meter, start = Meter(), time.perf_counter()
    widget.set_paths(path)
    widget._on_select_file()
    widget._on_click_select_all()
    assert len(viewer.layers["imcube"].data[:, 5, 5]) == BANDS
    return {"open": time.perf_counter() - start, "memory": meter.peak - meter.base}


def ours(path, everything):
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    viewer = empty_viewer()
    meter, start = Meter(), time.perf_counter()
    from support.window import Window, wait_until

    window = Window(viewer, None)
    docking = time.perf_counter() - start
    state, stalls = window.state, _watch_stalls(window)

    def until_new(action, signal, counts=lambda: True):
        """Return the seconds from an action to a result that has been handed to its layer."""
        ends = []
        slot = signal.connect(lambda: counts() and ends.append(time.perf_counter()))
        start = time.perf_counter()
        action()
        wait_until(lambda: ends, 300)
        signal.disconnect(slot)
        return ends[0] - start

    def until_drawn(action, derived):
        seconds = until_new(action, derived.changed, lambda: derived.is_current and derived.value)
        wait_until(lambda: not state.tasks.is_busy(), 300)
        return seconds

    def drop():
        viewer.open(str(path), plugin="napari-hsi")
        wait_until(lambda: window.layer("image") is not None and state.curves.plot.value)
        window.hover(*(side // 2 for side in state.opened.shape))

    found = {"dock": docking, "open": until_new(drop, state.curves.hovered)}
    wait_until(lambda: not state.tasks.is_busy(), 300)
    found["memory"] = meter.peak - meter.base
    if not everything:
        return found
    height, width = state.opened.shape
    found["hover"] = [
        until_new(lambda n=n: window.hover(height * n // 11, width // 2), state.curves.hovered)
        for n in range(1, 11)
        if not window.settle()
    ]
    found["band"] = [
        until_drawn(lambda nm=nm: state.picture.move_band(0, nm), state.picture.overlay)
        for nm in (700, 750, 800, 850, 900)
    ]
    found |= _selections(window, until_new)
    window.page("Objects")
    until_drawn(lambda: state.edit_recipe(mask="index"), state.masking.found)
    found["threshold"] = [
        until_drawn(lambda at=at: state.masking.set_threshold(at), state.masking.found)
        for at in (0.5, 0.55, 0.6)
    ]
    found["stroke"] = _strokes(window, path, until_drawn)
    return found | stalls


def _selections(window, until_new):
    """Time from letting go of a lasso, and from a click on the image, to lit pixels on a layer."""
    import numpy as np

    page, selecting = window.page("Explore"), window.state.selecting
    x, y = window.state.exploring.shown.xy
    bottom, top = np.percentile(y, (0.1, 99.9))
    released, lasso = [], page.plot._lassoed
    page.plot._lassoed = lambda *outline: (released.append(time.perf_counter()), lasso(*outline))
    lit, times = [], {"points": len(x), "lasso": [], "similar": []}
    selecting.lit.changed.connect(lambda: selecting.lit.value and lit.append(time.perf_counter()))
    for left, right in np.percentile(x, [(1, 60), (20, 99), (40, 99), (1, 90), (60, 99)]):
        lit.clear()
        window.lasso(page.plot, (left, bottom), (left, top), (right, top), (right, bottom))
        times["lasso"].append(lit[0] - released[-1])
        window.click(page.clear)
    height, width = window.state.opened.shape
    for n in range(1, 6):

        def click(n=n):
            window.stroke((height * n // 6, width // 2), wait=False)

        times["similar"].append(
            until_new(click, selecting.lit.changed, lambda: selecting.lit.value)
        )
        window.click(page.clear)
    return times


def _strokes(window, path, until_drawn):
    """Paint two classes where they truly are. The first result needs one stroke of each."""
    import numpy as np

    import napari_hsi as hsi

    truth, times = hsi.open_map(path.with_name(f"{path.stem}_labels.tif")).values, []
    for value, count in ((1, 1), (2, 4)):
        window.add_class(f"class of {value}")
        indices = np.argwhere(truth == value)
        for y, x in indices[len(indices) // 9 :: len(indices) // 5][:count]:

            def stroke(y=y, x=x):
                window.stroke((y, x), (y, x + 8), wait=False)

            if value == 1:
                stroke()
            else:
                times.append(until_drawn(stroke, window.state.learning.prediction))
    return times


def _watch_stalls(window):
    """Note the longest turn of our own timer, and of the whole event loop."""
    from qtpy.QtCore import QTimer

    longest, last = {"ours": 0.0, "loop": 0.0}, [time.perf_counter()]
    session = window.dock.widget().session

    def tick():
        start = time.perf_counter()
        session._tick()
        longest["ours"] = max(longest["ours"], time.perf_counter() - start)

    def beat():
        longest["loop"] = max(longest["loop"], time.perf_counter() - last[0])
        last[0] = time.perf_counter()

    session._timer.timeout.disconnect()
    session._timer.timeout.connect(tick)
    timer = QTimer(session)
    timer.timeout.connect(beat)
    timer.start(5)
    return longest


def in_a_window(python, job, path):
    home = str(path.parent / "home")
    env = os.environ | {"NAPARI_HSI_HOME": home, "NAPARI_CONFIG": f"{home}.yaml"}
    command = [python, __file__, "--window", job, str(path), *["--quick"] * QUICK]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def simulated(folder, lines):
    import napari_hsi as hsi

    path = hsi.samples.simulate_tray(folder, height=lines, width=WIDTH, bands=BANDS).path
    return path, f"{lines * WIDTH * BANDS * 2 / 1e9:.2g} GB"


def milliseconds(times):
    return f"{1000 * statistics.median(times):.0f} ms (worst {1000 * max(times):.0f})"


def main():
    with scratch() as folder:
        path, size = simulated(folder, LINES)
        found = in_a_window(sys.executable, "everything", path)
    figure("Open the docks", f"{found['dock']:.2f} s")
    figure(f"Drop a {size} scan: calibrated picture and a full spectrum", f"{found['open']:.2f} s")
    figure("Peak private memory above empty napari", f"{found['memory']:.0f} MB")
    figure("Hover to spectrum", milliseconds(found["hover"]))
    figure("Changed band to first picture", milliseconds(found["band"]))
    figure(f"Lasso on {found['points']:,} points to lit pixels", milliseconds(found["lasso"]))
    figure("Click to similar pixels in view", milliseconds(found["similar"]))
    figure("Changed threshold to first mask", milliseconds(found["threshold"]))
    figure("Start of a stroke to first map in view", milliseconds(found["stroke"]))
    figure("Longest stall while we hand over results", f"{1000 * found['ours']:.0f} ms")
    figure("Longest stall of any cause, with drawing", f"{1000 * found['loop']:.0f} ms")
    if peer := os.environ.get("NAPARI_HSI_PEER_PYTHON"):
        with scratch() as folder:
            path, size = simulated(folder, LINES // 4)
            we, they = in_a_window(sys.executable, "open", path), in_a_window(peer, "peer", path)
        for what, key, unit in (("Time", "open", "s"), ("Private memory", "memory", "MB")):
            cells = f"{we[key]:.4g} {unit} | {they[key]:.4g} {unit} | {they[key] / we[key]:.1f}x"
            job = f"{what} to a picture and a full spectrum, {size}"
            print(f"| {job} | napari-sediment | {cells} | its picture is not calibrated |")


if __name__ == "__main__" and "--window" in sys.argv:
    job, scan = sys.argv[2], Path(sys.argv[3])
    print(
        json.dumps(sediment(scan) if job == "peer" else ours(scan, job == "everything")), flush=True
    )
    os._exit(0)  # taking a window apart is slow, and is not what is measured
elif __name__ == "__main__":
    main()
