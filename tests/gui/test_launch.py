import sys

import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.gui import launch
from napari_hsi_cli.main import main


def fails_with(arguments, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["view", *map(str, arguments)])
    assert stopped.value.code == 1
    [line] = capsys.readouterr().err.splitlines()
    return line


def test_view_applies_a_model_with_the_commands_options(
    no_tracebacks, trays, tmp_path, monkeypatch
):
    import napari
    from support.window import Window, close

    recipe = hsi.Recipe(mask="index", classifier="lda")
    model = hsi.train(recipe, hsi.extract(trays[1].path, None, recipe))
    monkeypatch.setattr(napari, "run", lambda: None)
    options = ["--model", model.save(tmp_path / "m.hsi"), "--white", trays[2].white]
    with pytest.raises(SystemExit) as stopped:
        main(["view", *map(str, [trays[0].path, trays[0].truth_path, *options])])
    assert stopped.value.code == 0
    window = Window(napari.current_viewer(), monkeypatch)
    try:
        cube = hsi.open_scan(trays[0].path, white=trays[2].white)
        np.testing.assert_array_equal(window.pixels("map"), model.predict(cube))
        assert "tray_01_labels" in window.viewer.layers
        frame, screen = window.panel.window(), window.panel.screen().availableGeometry()
        assert frame.frameSize().height() >= min(screen.height(), 900)
    finally:
        close(window.viewer)


def test_bad_input_is_one_line_before_any_window(trays, tmp_path, capsys):
    assert "no file or folder" in fails_with([tmp_path / "absent.hdr"], capsys)
    assert "No cube" in fails_with([tmp_path], capsys)
    assert "tray_01.hdr" in fails_with(["--model", trays[0].path], capsys)


def test_no_binding_and_no_display_are_one_line_each(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(launch, "_has_application", lambda: False)
    (tmp_path / "qtpy.py").write_text("raise ImportError('No Qt bindings could be found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert "pip install" in fails_with([], capsys)
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in fails_with([], capsys)
