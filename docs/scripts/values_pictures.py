"""Follow docs/values.md in a real window, regenerate its pictures, and run its commands.

xvfb-run -a -s "-screen 0 1600x1000x24" python docs/scripts/values_pictures.py [FOLDER]
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def capture(window, name):
    from PIL import Image

    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs" / "images"
    window.screenshot(path := folder / f"values-{name}.png")
    small = Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    small.save(path, optimize=True)


def tour(window, sheet):
    from support.kernels import train_on_kernels

    train_on_kernels(window, sheet)
    page = window.page("Check")
    window.click(page.main)
    window.unfold(page.inspecting)
    window.click(page.outliers.next)
    page.reveal(page.inspecting)
    capture(window, "outlier")
    window.answer("ask_text", "a piece of shell on it")
    window.click(page.outliers.toggle)
    window.click(page.inspecting.toggle)
    window.viewer.reset_view()
    window.state.say("")
    page.reveal(page.verdict)
    capture(window, "score")
    window.click(window.page("Train").shown.pixels)
    capture(window, "map")


def run_commands(folder):
    for page in ("values.md", "new-season.md"):
        text = (ROOT / "docs" / page).read_text("utf-8")
        for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
            script = block.replace("napari-hsi ", f'"{sys.executable}" -m napari_hsi_cli ')
            subprocess.run(["sh", "-ec", script], cwd=folder, check=True)


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(NAPARI_HSI_HOME=f"{home}/data", NAPARI_CONFIG=f"{home}/napari.yaml")
        sys.path.insert(0, str(ROOT / "tests"))
        import napari
        import pytest
        from support.window import Window, close

        import napari_hsi as hsi

        sheet = hsi.samples.simulate_kernels(Path(home) / "kernels")
        viewer = napari.Viewer()
        viewer.window.resize(1366, 768)
        window = Window(viewer, pytest.MonkeyPatch())
        tour(window, sheet)
        window.state.save_now()
        close(viewer)
        run_commands(home)


if __name__ == "__main__":
    main()
