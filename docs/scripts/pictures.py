"""What the scripts that make the manual's pictures share."""

import contextlib
import os
import re
import runpy
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parents[1]
IMAGES = Path(sys.argv[1]).absolute() if len(sys.argv) > 1 else DOCS / "images"
"""Each script takes another folder as its argument."""


def keep_figure(path, name):
    """Put a figure among the manual's pictures, at the width of a page."""
    picture = Image.open(path).convert("RGB")
    picture.thumbnail((1100, 1100))
    picture.save(IMAGES / f"{name}.png", optimize=True)


def capture(window, name):
    """Keep a picture of the whole window, with 256 colours to make it small."""
    window.screenshot(path := IMAGES / f"{name}.png")
    small = Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    small.save(path, optimize=True)


def code_blocks(page, language):
    """Return the blocks of code on a page of the manual."""
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)


@contextlib.contextmanager
def page_run(page):
    """Run a page's Python in an empty folder, stay in that folder, and give its variables."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("page.py").write_text("\n".join(code_blocks(page, "python")), "utf-8")
        yield runpy.run_path("page.py")


@contextlib.contextmanager
def new_window():
    """Give a real window with nothing of the user's in it, and an empty folder."""
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(NAPARI_HSI_HOME=f"{home}/data", NAPARI_CONFIG=f"{home}/napari.yaml")
        sys.path.insert(0, str(DOCS.parent / "tests"))
        import napari
        import pytest
        from support.window import Window, close

        viewer = napari.Viewer()
        viewer.window.resize(1366, 768)
        window = Window(viewer, pytest.MonkeyPatch())
        yield window, Path(home)
        window.state.save_now()
        close(viewer)
