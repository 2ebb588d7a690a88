"""A real napari window. Tests that need one skip, and say why, where none can open."""

import gc
import logging
import os
import sys
from functools import cache
from pathlib import Path

import pytest

import napari_hsi as hsi
from napari_hsi.gui.launch import check_window


@cache
def _why_no_window():
    try:
        check_window()
    except hsi.HsiError as error:
        return str(error)
    return None


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Keep napari, Qt and Mesa out of the user's own settings and caches."""
    home = tmp_path_factory.mktemp("settings")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_CONFIG", str(home / "napari.yaml"))
        for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(home / name))
        yield


@pytest.fixture(autouse=True)
def _own_data_home(tmp_path, monkeypatch):
    monkeypatch.setenv("NAPARI_HSI_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def application(_own_settings):
    if (reason := _why_no_window()) is not None:
        pytest.skip(f"needs a window (try xvfb-run): {reason}")
    from napari.qt import get_qapp
    from napari.resources._icons import build_theme_svgs
    from napari.settings import get_settings

    # napari wrote its icons on import, which may have been before the cache folder was changed.
    for theme in ("dark", "light"):
        build_theme_svgs(theme, "builtin")
    # NAPARI_CONFIG comes too late if an earlier test has imported napari.
    get_settings().config_path = Path(os.environ["NAPARI_CONFIG"])
    return get_qapp()


@pytest.fixture
def no_tracebacks(application, monkeypatch, caplog):
    """Fail on errors that Qt slots and worker threads would only print."""
    from napari.utils.notifications import notification_manager

    raised = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: raised.append(error))
    monkeypatch.setattr(notification_manager, "receive_error", lambda *a, **k: raised.append(a[1]))
    yield
    if raised:
        raise raised[0]
    logged = [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
    assert not logged, logging.Formatter().format(logged[0])


@pytest.fixture
def viewer(no_tracebacks):
    import napari
    from support.window import close

    made = napari.Viewer()
    made.window.resize(1366, 768)
    yield made
    close(made)
    # Qt objects must not be left for a worker thread's collection to delete.
    gc.collect()


@pytest.fixture
def window(viewer, monkeypatch):
    """A viewer with the docks open, and a user's hands on it."""
    from support.window import Window

    return Window(viewer, monkeypatch)


@pytest.fixture(scope="session")
def trays(tmp_path_factory):
    """Three simulated raw scans with references and true labels."""
    return hsi.samples.simulate_trays(
        tmp_path_factory.mktemp("trays"), 3, height=60, width=80, bands=62
    )
