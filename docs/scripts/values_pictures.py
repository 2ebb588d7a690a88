"""Follow docs/values.md in a real window, regenerate its pictures, and run its commands.

xvfb-run -a -s "-screen 0 1600x1000x24" python docs/scripts/values_pictures.py [FOLDER]
"""

import subprocess
import sys

import numpy as np
from pictures import capture, code_blocks, new_window

import napari_hsi as hsi


def tour(window, sheet):
    from support.kernels import train_on_kernels

    train_on_kernels(window, sheet)
    page = window.page("Check")
    window.click(page.main)
    window.unfold(page.inspecting)
    window.click(page.outliers.next)
    page.reveal(page.inspecting)
    capture(window, "values-outlier")
    window.answer("ask_text", "a piece of shell on it")
    window.click(page.outliers.toggle)
    window.click(page.inspecting.toggle)
    window.viewer.reset_view()
    window.state.say("")
    page.reveal(page.verdict)
    window.hover(*np.round(window.state.masking.captions.places[5]))
    window.settle()
    capture(window, "values-score")
    window.click(window.page("Train").shown.pixels)
    for y, x in window.state.masking.captions.places[4:6].astype(int).tolist():
        window.state.curves.pin(y, x)  # a wet kernel and a dry one
    window.hover(-5, -5)
    window.settle()
    capture(window, "values-map")


def run_commands(folder):
    for page in ("values.md", "new-season.md"):
        for block in code_blocks(page, "console"):
            script = block.replace("napari-hsi ", f'"{sys.executable}" -m napari_hsi_cli ')
            subprocess.run(["sh", "-ec", script], cwd=folder, check=True)


if __name__ == "__main__":
    with new_window() as (window, home):
        tour(window, hsi.samples.simulate_kernels(home / "kernels"))
        run_commands(home)
