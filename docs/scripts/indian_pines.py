"""Run the Indian Pines tutorial as the page gives it, and keep its pictures in docs/images."""

import contextlib
import re
import runpy
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parents[1]
WIDTH = 1100

if __name__ == "__main__":
    page = (DOCS / "indian-pines.md").read_text("utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("tutorial.py").write_text("\n".join(blocks), "utf-8")
        runpy.run_path("tutorial.py")
        for path in Path().glob("*.png"):
            picture = Image.open(path).convert("RGB")
            picture.thumbnail((WIDTH, WIDTH))
            picture.quantize(256, Image.Quantize.FASTOCTREE).save(
                DOCS / "images" / f"pines-{path.name}", optimize=True
            )
