import ast
from pathlib import Path

import numpy as np
import pytest

from napari_hsi import gui
from napari_hsi.gui import napari_internals
from napari_hsi.gui.state.project_state import Spot


def test_no_other_module_reaches_into_private_parts():
    found = []
    for path in Path(gui.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            names = []
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") != "self":
                names = [node.attr]
            elif isinstance(node, ast.ImportFrom | ast.Import):
                dotted = [getattr(node, "module", "") or "", *(name.name for name in node.names)]
                names = ".".join(dotted).split(".")
            found += [path.name for name in names if name[:1] == "_" and name[:2] != "__"]
    assert set(found) == {"napari_internals.py"}


def test_this_napari_has_them_all(window, trays, caplog):
    window.drop(trays[0].path)
    window.add_class("a")
    caplog.set_level("DEBUG", napari_internals.__name__)
    for call in ("canvas_size", "finish_zooming", "use_canvas_context"):
        getattr(napari_internals, call)(window.viewer)
    napari_internals.forget_extent(window.layer("paint"))
    assert napari_internals.forget_strokes(window.layer("paint"))
    assert "Cannot" not in caplog.text


@pytest.fixture
def other_napari(monkeypatch):
    """Our calls meet objects that have none of the private parts; napari's own still work."""
    for module in (gui.canvas, gui.layers, gui.marker, gui.numbers, gui.session):
        for name, call in list(vars(module).items()):
            is_ours = getattr(call, "__module__", "") == napari_internals.__name__
            # napari 0.10 itself needs that one, or the driver may crash.
            if is_ours and name != "use_canvas_context":
                monkeypatch.setattr(module, name, lambda _, *rest, call=call: call(object(), *rest))


def test_the_dock_works_without_them_and_no_undo_crosses_cubes(window, other_napari, trays):
    napari_internals.use_canvas_context(object())
    window.drop(trays[0].path.parent)
    window.add_class("a")
    window.stroke((10, 10), (10, 60))
    first = window.pixels("paint").copy()
    window.click(window.panel.header.next)
    window.click(window.page("Train").labelling.tools["paint"])
    window.stroke((10, 10), (10, 60))
    window.click(window.panel.header.previous)
    window.layer("paint").undo()
    window.settle()
    assert first.any()
    np.testing.assert_array_equal(window.pixels("paint"), first)

    window.state.edit_recipe(mask="index")
    window.page("Objects")
    assert len(window.viewer.layers["numbers"].data)
    window.state.go_to(Spot(window.state.current, 20, 30, 5, ""))
    window.settle()
    np.testing.assert_array_equal(window.viewer.layers["place"].data, [[20, 30]])
