import runpy
import shlex
import shutil
import socket
import threading

import numpy as np
import pandas as pd
from support.command import run

import napari_hsi as hsi
from napari_hsi.batch.classifier import CubeClassifier


def test_a_folder_is_tried_stopped_resumed_opened_and_copied(window, trays, tmp_path, monkeypatch):
    from qtpy.QtWidgets import QApplication
    from support.window import wait_until

    from napari_hsi.gui.widgets import dialogs

    recipe = hsi.Recipe(mask="index", classifier="lda")
    model = hsi.train(recipe, hsi.extract(trays[0].path.parent, None, recipe))
    scans = tmp_path / "Jo's $new; scans"
    shutil.copytree(trays[0].path.parent, scans)
    hsi.samples.simulate_tray(scans, "tray_04", height=30, width=30, camera="swir")
    window.state.learning.use(model)
    page, out = window.page("Run"), tmp_path / "Jo's $new; scans_maps"
    window.answer("open_folder", scans)
    window.click(page.pick_folder)
    window.click(page.trial)
    assert "Trial: Classified 2 of 3" in page.headline.text()

    gate, classify = threading.Event(), CubeClassifier._do

    def held(self, task, progress):
        assert task.name == "tray_01" or gate.wait(60)
        return classify(self, task, progress)

    monkeypatch.setattr(CubeClassifier, "_do", held)
    for _ in range(2):
        window.click(page.main, wait=False)
    wait_until(lambda: "1 of 4 cubes are done. About" in page.headline.text())
    window.click(page.stop, wait=False)
    gate.set()
    assert page.main.text() == "Resume"
    window.click(page.main)
    assert "finished by an earlier run" in page.headline.text()
    listed = page.sheet.rows.cubes
    assert listed[0].name == "tray_04"
    assert listed[1].check.suspicion >= listed[2].check.suspicion >= listed[3].check.suspicion
    window.click_row(page.sheet, 0)
    assert "nm" in window.message
    window.click_row(page.sheet, 2)
    assert window.state.entry.name == listed[2].name
    expected = model.predict(hsi.open_scan(listed[2].source)).values
    np.testing.assert_array_equal(window.pixels("check"), expected)
    opened = []
    monkeypatch.setattr(dialogs, "show_file", lambda path: opened.append(path) or True)
    window.click(page.report)
    assert opened == [out / "report.html"]

    shutil.rmtree(out)
    window.export("Copy", "The run, as a command")
    assert run(*shlex.split(QApplication.clipboard().text())[1:]) == 1  # the SWIR scan fails
    np.testing.assert_array_equal(hsi.open_map(listed[2].map_path), expected)
    shutil.rmtree(out)
    window.export("Copy", "The run, as Python")
    (tmp_path / "job.py").write_text(QApplication.clipboard().text(), encoding="utf-8")
    runpy.run_path(str(tmp_path / "job.py"))
    np.testing.assert_array_equal(hsi.open_map(listed[2].map_path), expected)

    window.state.learning.use(hsi.load_model(model.save(tmp_path / "again.hsi")))
    assert page.headline.text().startswith("Out of date")
    assert window.layer("check").name == "saved map (out of date)"


def test_results_of_another_folder_or_calibration_are_out_of_date(window, trays, tmp_path):
    from napari_hsi.spectra.opening import Opening

    recipe, state = hsi.Recipe(mask="index", classifier="lda"), window.state
    window.drop(trays[0].path)
    state.learning.use(hsi.train(recipe, hsi.extract(trays[0].path.parent, None, recipe)))
    page = window.page("Run")
    state.running.choose(out=tmp_path / "maps")
    window.click(page.main)
    for opening, is_stale in [
        (Opening(calibrate=False), True),
        (Opening(pixel_size_mm=(1, 1)), True),
        (Opening(), False),
    ]:
        state.sources.set_opening(opening)
        window.settle()
        assert page.headline.text().startswith("Out of date") == is_stale
        assert window.layer("check").name.endswith("(out of date)") == is_stale
    window.answer("open_folder", tmp_path)
    window.click(page.pick_folder)
    assert (
        f"Out of date: these are the results of {trays[0].path.parent.name}" in page.headline.text()
    )


def test_a_run_takes_the_pixel_size_and_a_lab_sheet(window, trays, tmp_path):
    from qtpy.QtWidgets import QApplication

    recipe = hsi.Recipe(mask="index", classifier="lda")
    window.drop(trays[0].path)
    window.state.learning.use(hsi.train(recipe, hsi.extract(trays[0].path, None, recipe)))
    data = window.page("Data")
    window.unfold(data.calibration)
    window.type(data.opening.widgets["pixel_size_mm"].native, "2, 3")
    (tmp_path / "lab.csv").write_text("file,water\ntray_01,dry\ntray_02,wet\ntray_03,wet\n")
    page = window.page("Run")
    window.state.running.choose(out=tmp_path / "maps")
    window.unfold(page.more)
    window.answer("open_file", tmp_path / "lab.csv")
    window.click(page.pick_sheet)
    window.click(page.main)
    areas = pd.read_csv(tmp_path / "maps/areas.csv")
    np.testing.assert_allclose(areas["area_mm2"], 6 * areas["pixels"])
    assert list(areas.groupby("cube")["water"].first()) == ["dry", "wet", "wet"]

    shutil.rmtree(tmp_path / "maps")
    window.export("Copy", "The run, as Python")
    exec(QApplication.clipboard().text(), {})
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "maps/areas.csv"), areas)
    window.export("Copy", "The run, as a command")
    assert "--pixel-size-mm 2.0x3.0" in QApplication.clipboard().text()

    shutil.rmtree(tmp_path / "maps")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        window.type(page.scheduler, address)
        window.click(page.main)
    assert page.headline.text().startswith(f"No scheduler answers at {address}.")
    window.type(page.scheduler, "127.0.0.1:port")
    window.click(page.main)
    assert "is not written as tcp://HOST:PORT" in page.headline.text()


def test_traits_are_listed_exported_and_measured_while_the_camera_scans(
    window, trays, tmp_path, capsys
):
    from qtpy.QtWidgets import QApplication
    from support.window import wait_until

    window.drop(trays[0].path)
    objects = window.page("Objects")
    window.state.edit_recipe(mask="index")
    window.unfold(objects.listing)
    window.type(objects.indices, "ndvi, PRI")
    expected = hsi.measure(trays[0].path, indices=["NDVI", "PRI"], mask="index")
    traits = ["length", "solidity", "PRI_mean"]
    np.testing.assert_allclose(objects.table.rows.frame[traits], expected[traits])
    window.answer("save_file", tmp_path / "one.csv")
    window.export("Traits")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "one.csv")[traits], expected[traits], 1e-6)

    page, camera = window.page("Run"), tmp_path / "camera"
    camera.mkdir()
    window.state.running.choose(folder=camera)
    window.choose(page.task, "measure traits")
    page.watching.setChecked(True)
    window.click(page.main, wait=False)
    for pattern, awaited in {"tray_01.*": "no white reference", "*_tray_01.*": "1 scan so"}.items():
        for file in trays[0].path.parent.glob(pattern):
            shutil.copy(file, camera)
        wait_until(lambda: awaited in page.headline.text())  # noqa: B023
    window.click(page.stop)
    assert page.headline.text().startswith("Measured 1 of 1")
    book = tmp_path / "camera_traits" / "traits.xlsx"
    np.testing.assert_allclose(
        hsi.read_sheet(book, worksheet="traits")[traits], expected[traits], 1e-6
    )
    page.watching.setChecked(False)
    window.unfold(page.more)
    window.export("Copy", "The run, as a command")
    assert run(*shlex.split(QApplication.clipboard().text())[1:]) == 0
    assert "finished by an earlier run" in capsys.readouterr().out
