import shlex
import sys
from types import SimpleNamespace

import pytest
from support.command import run

import napari_hsi as hsi
from napari_hsi_cli.main import make_app


def test_the_demo_maps_a_tray_runs_again_and_keeps_a_users_files(tmp_path, capsys, monkeypatch):
    out, shown = tmp_path / "my demo", []
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    assert run("demo", "--out", out) == 0
    printed = capsys.readouterr().out
    assert "says nothing about real plants" in printed
    assert "says nothing about real plants" in (out / "report.html").read_text("utf-8")
    assert (out / "tray_new.png").read_bytes().startswith(b"\x89PNG")
    model, classes = hsi.load_model(out / "model.hsi"), hsi.open_map(out / "tray_new.tif").values
    assert (classes == model.predict(hsi.open_scan(out / "new" / "tray_new.hdr")).values).all()
    truth = hsi.open_map(out / "new" / "tray_new_labels.tif").values
    assert (classes == truth)[truth > 0].mean() > 0.85

    commands = {command.name for command in make_app().registered_commands}
    for line in printed.partition("Try next:\n")[2].splitlines():
        _, name, *arguments = shlex.split(line, posix=sys.platform != "win32")
        assert name in commands
        assert (
            name not in ("info", "classify") or run(name, *(a.strip('"') for a in arguments)) == 0
        )

    viewer = SimpleNamespace(show=lambda paths, model: shown.extend([*paths, model]))
    monkeypatch.setitem(sys.modules, "napari_hsi.gui.launch", viewer)
    monkeypatch.setattr("napari_hsi_cli.commands.demo.TRAYS", 2)
    assert run("demo", "--out", out, "--view") == 0
    assert shown == [out / "new" / "tray_new.hdr", out / "model.hsi"]

    (out / "model.hsi").write_text("retrained")
    assert run("demo", "--out", out) == 1
    assert [(out / name).read_text() for name in ("notes.txt", "model.hsi")] == [
        "mine",
        "retrained",
    ]


@pytest.mark.parametrize("name", ["report.html", "trays/tray_02.raw", "trays/DARKREF_tray_01.hdr"])
def test_a_file_that_is_in_the_way_stops_it_before_any_work(tmp_path, capsys, name):
    (tmp_path / "trays").mkdir()
    (tmp_path / name).write_text("mine")
    assert run("demo", "--out", tmp_path) == run("demo", "--out", tmp_path / name) == 1
    assert "would replace" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
