"""The manual's Python blocks and the examples run, in a folder that holds sample_data."""

import re
import runpy
import shutil

import pytest
from support.paths import ROOT, SAMPLE_DATA

BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.fixture(autouse=True)
def beside_the_sample_data(tmp_path, monkeypatch):
    shutil.copytree(SAMPLE_DATA, tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs(page, tmp_path):
    script = tmp_path / f"{page.stem.replace('-', '_')}_page.py"
    script.write_text("\n".join(BLOCK.findall(page.read_text("utf-8"))), "utf-8")
    assert "hsi" in runpy.run_path(str(script))


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_the_example_runs(example, capsys):
    out = runpy.run_path(str(example))["out"]
    assert "Macro F1" in capsys.readouterr().out
    assert list(out.glob("*.html"))
    assert list(out.glob("*.png"))


@pytest.mark.parametrize("path", [*PAGES, *ROOT.glob("examples/*.py")], ids=lambda path: path.name)
def test_only_public_names_are_shown(path):
    assert not re.search(r"^(from napari_hsi|import napari_hsi\.)", path.read_text("utf-8"), re.M)
