"""Draws the picture of docs/traits.md, by running that page.

python docs/scripts/traits_picture.py
"""

import contextlib
import re
import runpy
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    blocks = re.findall(
        r"^```python\n(.*?)^```", (DOCS / "traits.md").read_text("utf-8"), re.M | re.S
    )
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("page.py").write_text("\n".join(blocks), "utf-8")
        runpy.run_path("page.py")["figure"].savefig(DOCS / "images" / "traits-course.png", dpi=110)
