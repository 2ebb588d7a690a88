"""Colour bars on the canvas."""

import numpy as np
import pytest

import napari_hsi as hsi


def shown(window):
    window.settle()
    bars = window.dock.widget().session.canvas.color_bars.bars
    return [bar.scale for bar in bars if bar.isVisible()]


def test_each_layer_of_values_has_a_bar_that_follows_it(window, trays, tmp_path):
    window.drop(trays[0].path)
    assert not shown(window)
    views = window.page("Data").views
    window.choose(views.kind, "Index")
    (scale,) = shown(window)
    assert (scale.title, scale.colormap.name) == ("NDVI", "viridis")
    assert scale.limits == pytest.approx(window.layer("image").contrast_limits)
    window.layer("image").contrast_limits, window.layer("image").colormap = (0.2, 0.5), "magma"
    (scale,) = shown(window)
    assert (scale.limits, scale.colormap.name) == ((0.2, 0.5), "magma")
    for typed, title in {"REP": "REP (nm)", "R800 / R670": "R800 / R670"}.items():
        window.type(views.index.lineEdit(), typed)
        assert shown(window)[0].title == title
    window.choose(views.kind, "One band")
    assert shown(window)[0].title.startswith("reflectance at ")
    window.layer("image").visible = False
    values = hsi.open_scan(trays[0].path).hsi.index("R800 * 100").rename("moisture (%)")
    window.drop(hsi.save_cube(values, tmp_path / "moisture.tif"))
    assert [scale.title for scale in shown(window)] == ["moisture (%)"]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ((0, 1), ["0", "0.2", "0.4", "0.6", "0.8", "1"]),
        ((-0.31, 0.31), ["-0.2", "0", "0.2"]),
        ((718.2, 721.9), ["719", "720", "721"]),
    ],
)
def test_ticks_are_round(application, limits, expected):
    from napari_hsi.gui.widgets.color_bar import ticks

    assert list(ticks(*limits).values()) == expected


def test_figures_have_the_colours_of_the_window():
    from matplotlib import colormaps
    from matplotlib.colors import LinearSegmentedColormap

    from napari_hsi.qa.pictures import VALUE_COLORMAP, VALUE_COLORS

    ours, steps = LinearSegmentedColormap.from_list("", VALUE_COLORS), np.linspace(0, 1, 50)
    np.testing.assert_allclose(ours(steps), colormaps[VALUE_COLORMAP](steps), atol=0.08)
