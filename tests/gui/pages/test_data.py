import shutil

import numpy as np
import pytest

import napari_hsi as hsi


def test_every_view_shows_what_the_api_gives(window, trays):
    window.drop(trays[0].path)
    page, cube = window.page("Data"), hsi.open_scan(trays[0].path)
    assert "WHITEREF_tray_01" in page.facts.text()
    assert "Saturated" in page.facts.text()
    views = {
        "One band": cube.sel(wavelength=800, method="nearest"),
        "Clusters": cube.hsi.clusters(5),
        "Fuzzy": cube.hsi.memberships(5)[0],
        "Index": cube.hsi.index("NDVI"),
    }
    for name, expected in views.items():
        window.choose(page.views.kind, name)
        np.testing.assert_allclose(window.pixels("image"), expected, atol=1e-5)
    window.type(page.views.index.lineEdit(), "R1650 / R800")
    assert "1650" in page.views.problem.text()
    assert np.isnan(window.pixels("image")).all()
    for name, expected in {"Principal": cube.hsi.pca(), "Minimum": cube.hsi.mnf()}.items():
        window.choose(page.views.kind, name)
        assert (
            np.corrcoef(window.pixels("image")[..., 0].flat, expected[0].values.flat)[0, 1] > 0.95
        )
    assert len(window.viewer.layers) == 1
    window.menu(page.more, "Show all bands")
    assert window.viewer.layers[-1].data.shape == cube.shape


def test_references_by_hand_a_white_panel_and_trays(window, tmp_path):
    scan = hsi.samples.simulate_tray(tmp_path / "scan", height=100, width=60, bands=31, panel=True)
    (tmp_path / "alone").mkdir()
    for path in (scan.path.with_suffix(".raw"), scan.path):
        alone = shutil.copy(path, tmp_path / "alone")
    window.drop(alone)
    page, raw = window.page("Data"), hsi.open_cube(alone)
    assert "Not calibrated" in page.facts.text()
    window.unfold(page.calibration)
    for button, path in [(page.white, scan.white), (page.dark, scan.dark)]:
        window.answer("open_file", path)
        window.click(button)
    np.testing.assert_array_equal(window.state.opened.cube, hsi.open_scan(scan.path))

    window.unfold(page.regions)
    window.click(page.as_white)
    assert "drag a rectangle" in window.message
    window.click(page.draw)
    window.stroke((0.8, 9.8), (3, 30), (5.8, 49.8))
    window.click(page.as_white)
    expected = raw.hsi.calibrate(white_region=((1, 6), (10, 50)), dark=scan.dark)
    np.testing.assert_array_equal(window.state.opened.cube, expected)

    window.click(page.draw)
    window.stroke((9.6, -4), (30, 30), (49.6, 70))
    window.stroke((59.6, 4.6), (70, 30), (89.6, 54.6))
    window.click(page.as_trays)
    window.click(window.panel.header.next)
    assert window.panel.header.count.text() == "2 / 2"
    np.testing.assert_array_equal(window.state.opened.cube, expected[:, 60:90, 5:55])


def test_grey_panels_give_an_empirical_line(window, tmp_path):
    truth = np.full((5, 60, 60), 0.3)
    truth[:, :20, :20], truth[:, :20, 40:] = 0.05, 0.5
    counts = hsi.as_cube((200 + 4000 * truth).astype("u2"), wavelengths=[475, 560, 668, 717, 842])
    window.drop(hsi.save_cube(counts, tmp_path / "flight.tif"))
    page = window.page("Data")
    window.unfold(page.regions)
    window.click(page.draw)
    window.stroke((3, 43), (10, 50), (16, 56))
    window.stroke((3, 3), (10, 10), (16, 16))
    window.answer("ask_text", "50%, 0,05")
    window.click(page.as_panels)
    np.testing.assert_allclose(window.state.opened.cube, truth, atol=1e-6)
    for text in ("5%,50%", "0.05,0.5", ".05 .5"):
        window.state.sources.use_as_panels([((3, 16), (3, 16)), ((3, 16), (43, 56))], text)
        np.testing.assert_allclose(window.state.entry.open(), truth, atol=1e-6)


def test_a_layer_from_elsewhere_gets_wavelengths_scale_and_pixel_size(window, trays):
    values = (hsi.open_scan(trays[0].path).values.clip(0) * 10_000).astype(np.uint16)
    own = window.viewer.add_image(values.transpose(1, 2, 0), name="<b>mine</b>", rgb=False)
    page = window.page("Data")
    window.menu(page.more, "Use the selected layer as a cube (bands last)")
    assert "without wavelengths" in page.facts.text()
    assert page.views.kind.currentText() == "False colour"
    window.choose(page.views.kind, "Index")
    assert "needs wavelengths" in page.views.problem.text()
    assert "Data page" in page.views.problem.text()
    window.unfold(page.calibration)
    for name, text in {"wavelengths": "407-995", "scale": "10000", "pixel_size_mm": "3, 1"}.items():
        window.type(page.opening.widgets[name].native, text)
    np.testing.assert_allclose(window.state.opened.cube, values / 10_000, rtol=1e-6)
    assert tuple(window.layer("image").scale) == (3, 1)
    assert page.views.kind.itemText(0) == "Natural colour"
    assert np.nanmax(window.pixels("image")) > 0.8
    window.type(page.opening.widgets["wavelengths"].native, "500, 600, 700")
    assert "62" in page.facts.text()
    assert own in window.viewer.layers


def test_a_real_capture_and_a_swir_cube(window, real_data, tmp_path):
    header = hsi.find_cubes(real_data / "corn-kernel")[0]
    window.drop(header)
    expected = hsi.open_scan(header).hsi.composite().values * 255
    np.testing.assert_allclose(window.pixels("image"), expected, atol=0.51)
    window.drop(
        hsi.samples.simulate_tray(tmp_path / "swir", height=30, width=30, camera="swir").path
    )
    assert [line.value() for line in window.spectra.lines] == pytest.approx(
        [1650, 1100, 2200], abs=4
    )


def test_files_dropped_on_the_dock_cells_typed_in_and_a_cube_that_has_moved(window, tmp_path):
    from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
    from qtpy.QtGui import QDragEnterEvent, QDropEvent
    from qtpy.QtWidgets import QApplication
    from support.window import LEFT, NO_KEY

    hsi.samples.simulate_trays(tmp_path / "scans", 2, height=20, width=20, bands=31)
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(str(tmp_path / "scans"))])
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(
            window.panel, kind(QPointF(9, 9), Qt.DropAction.CopyAction, files, LEFT, NO_KEY)
        )
    window.settle()
    table = window.page("Data").table
    cell = table.rows.index(1, 1)
    table.edit(cell)
    window.type(table.indexWidget(cell), " rust ")
    assert window.state.project.entries[1].fields == {"class": "rust"}

    shutil.move(tmp_path / "scans", tmp_path / "elsewhere")
    window.click_row(table, 1)
    assert "Find moved cubes" in window.message
    assert not window.pixels("image").any()
    window.answer("open_folder", tmp_path / "elsewhere")
    window.menu(window.panel.header.project, "Find moved")
    assert window.pixels("image").shape == (20, 20, 3)


def test_a_file_of_reflectance_is_not_called_uncalibrated(window, real_data):
    window.drop(next((real_data / "resonon-pika-crop").glob("*.bip")))
    text = window.page("Data").facts.text()
    assert "as stored" in text
    assert "Not calibrated" not in text + window.spectra.stage.currentText()


def test_tiles_keep_their_labels_and_are_held_out_together(window, trays):
    window.state.sources.add([tray.path for tray in trays[:2]], labels=True)
    window.settle()
    page, cube = window.page("Data"), hsi.open_scan(trays[0].path)
    before = window.state.project.table()
    window.unfold(page.regions)
    window.answer("ask_number", 50)
    window.click(page.as_tiles)
    project = hsi.open_project(window.state.save_now())
    for name, tile in zip(project.names[:-1], cube.hsi.tiles(50), strict=True):
        np.testing.assert_array_equal(project.cube(name), tile)
    groups = project.table()["group"].values
    assert sorted(groups) == sorted(before["cube"].values)


def test_a_complaint_goes_once_the_setting_is_mended(window, trays):
    window.drop(trays[0].path)
    page = window.page("Data")
    window.unfold(page.calibration)
    fields = {name: widget.native for name, widget in page.opening.widgets.items()}
    window.type(fields["wavelengths"], "400, 500")
    assert "62 bands" in window.message
    window.type(fields["wavelengths"], "")
    assert window.message == ""
    window.type(fields["scale"], "10000")
    assert "taking 10000 as 100%. No white or dark reference" in page.facts.text()
    window.type(fields["pixel_size_mm"], "not_known")
    assert '"pixel size, mm"' in window.message
    assert "'not_known'" in window.message
