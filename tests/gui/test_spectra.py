import numpy as np
import pytest

import napari_hsi as hsi


def test_hover_pins_stages_band_lines_and_export(window, trays, tmp_path):
    from qtpy.QtCore import Qt
    from support.window import drag_line

    window.drop(trays[0].path.parent)
    spectra, cube = window.spectra, hsi.open_scan(trays[0].path)
    window.state.edit_recipe(pixel_steps=["snv"])
    stages = {"Raw": hsi.open_cube(trays[0].path), "Model": cube.hsi.snv(), "Reflectance": cube}
    for column, (stage, expected) in enumerate(stages.items(), start=40):
        window.choose(spectra.stage, stage)
        window.hover(30, column)
        window.settle()
        np.testing.assert_array_equal(spectra.hovered.xData, cube.wavelength)
        np.testing.assert_allclose(spectra.hovered.yData, expected[:, 30, column], atol=1e-5)

    drag_line(spectra.plot, spectra.lines[0], 850)
    window.settle()
    bands = [line.value() for line in spectra.lines]
    assert bands == pytest.approx([850, 550, 460], abs=7)
    np.testing.assert_allclose(window.pixels("image"), cube.hsi.composite(bands) * 255, atol=0.51)

    window.stroke((10, 12), modifier=Qt.KeyboardModifier.ShiftModifier)
    window.click(window.panel.header.next)
    window.add_class("leaf")
    window.stroke((20, 20), (20, 40))
    window.export("Spectra", "In the plot", to=tmp_path / "plotted.csv")
    painted = hsi.open_scan(trays[1].path).values[:, window.pixels("paint") == 1]
    expected = [painted.mean(axis=1), cube[:, 10, 12], painted.std(axis=1)]
    table = hsi.open_table(tmp_path / "plotted.csv")
    assert list(table["name"].values) == ["leaf", "tray_01 (10, 12)", "leaf SD"]
    np.testing.assert_allclose(table, expected, atol=1e-5)
