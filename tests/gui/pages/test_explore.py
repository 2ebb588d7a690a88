import numpy as np
import pandas as pd
from matplotlib.path import Path as Polygon
from support.data import leaf_spectra

import napari_hsi as hsi


def right_half(window, page):
    """Lasso the right part of the plot, and return the outline that the mouse made."""
    (left, right), (bottom, top) = page.plot.getViewBox().viewRange()
    left = np.median(window.state.exploring.shown.xy[0]) + (right - left) / 5
    window.lasso(page.plot, (left, 0), (left, top), (right, top), (right, bottom), (left, bottom))
    return Polygon(window.state.selecting.outlines[-1])


def curve(window, name):
    return next(line for line in window.state.curves.plot.value.curves if line.name == name)


def test_lasso_click_and_region_are_linked_and_become_classes_and_masks(window, trays):
    from qtpy.QtCore import Qt

    window.drop(trays[0].path.parent)
    state, page, cube = window.state, window.page("Explore"), hsi.open_scan(trays[0].path)
    assert window.spectra.plot.getViewBox().height() >= 160
    outline, lit = right_half(window, page), window.pixels("selection") > 0
    scores = cube.hsi.pca(2).values.reshape(2, -1).T
    assert lit.sum() > 100
    assert (outline.contains_points(scores) != lit.ravel()).sum() <= 2
    spectra = cube.values[:, lit]
    np.testing.assert_allclose(curve(window, "selection").values, spectra.mean(axis=1), atol=1e-5)
    window.menu(page.masks, "Keep only")
    np.testing.assert_array_equal(state.masking.found.value.mask.pixels, lit)
    assert len(state.exploring.shown.points) == lit.sum()
    assert hsi.open_project(state.save_now()).recipe.mask == state.project.recipe.mask
    state.picture.choose(kind="pca")
    window.settle()
    np.testing.assert_allclose(state.picture.overlay.value.source, cube.hsi.pca(3, mask=lit))

    window.click(page.within)
    pixel = tuple(np.argwhere(lit)[lit.sum() // 2].tolist())
    window.stroke(pixel)
    page.limit.setValue(180)
    window.click(page.touching)
    patch = cube.hsi.similar(pixel, 0.128, touching=True).values
    np.testing.assert_array_equal(window.pixels("selection"), patch)
    window.answer("ask_text", "leaf")
    window.click(page.main)
    np.testing.assert_array_equal(state.project.labels(state.entry), patch)

    window.click(page.draw)
    window.stroke((10, 10), (10, 30), (25, 30), (25, 10), (18, 10))
    drawn, table = window.pixels("selection") > 0, state.exploring.shown.points.fitted.table
    assert drawn[12:24, 12:29].all()
    assert drawn.sum() <= 16 * 21
    np.testing.assert_array_equal(state.selecting.chosen, drawn[table["y"], table["x"]])
    spread = cube.values[:, drawn].std(axis=1)
    np.testing.assert_allclose(curve(window, "region 1").spread, spread, atol=1e-5)
    window.stroke((40, 50), modifier=Qt.KeyboardModifier.ShiftModifier)
    np.testing.assert_array_equal(window.viewer.layers["pins"].data, [[40, 50]])

    window.click(window.panel.header.next)
    assert state.selecting.selection is None
    window.click(window.panel.header.previous)
    window.layer("paint").undo()
    window.settle()
    assert not state.project.is_painted(state.entry)
    window.menu(window.panel.header.project, "New")
    window.settle()
    assert not window.viewer.layers


def test_rows_are_coloured_named_and_given_a_class(window, tmp_path):
    kinds = np.tile([1, 6], 20)
    frame = pd.DataFrame(leaf_spectra(kinds, effect=1), columns=range(400, 1001, 10))
    frame.assign(kind=np.where(kinds == 1, "sound", "<b>rust")).to_csv(
        tmp_path / "leaves.csv", index=False
    )
    window.drop(tmp_path / "leaves.csv")
    state, page = window.state, window.page("Explore")
    assert "&lt;b&gt;rust" in page.key.text()
    x, y = state.exploring.shown.xy
    window.click_point(page.plot, x[y.argmax()], y.max())
    assert page.note.text() == f"Selected: row {y.argmax() + 1}."
    right_half(window, page)
    window.answer("ask_text", "odd")
    window.click(page.main)
    cells = hsi.open_project(state.save_now()).tables[0].columns["selected"]
    np.testing.assert_array_equal(cells == "odd", x > 0)
