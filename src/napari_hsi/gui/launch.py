"""Opening napari with the docks, from a script or the command line."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_hsi.core.errors import HsiError, MissingDependencyError
from napari_hsi.core.typing import PathLike

if TYPE_CHECKING:
    from napari_hsi.spectra.opening import Opening

ROOMY = 1500, 900
_NO_BINDING = 3
_PROBE = f"""
try:
    import qtpy
except ImportError:
    raise SystemExit({_NO_BINDING})
from qtpy.QtGui import QOpenGLContext
from qtpy.QtWidgets import QApplication
application = QApplication([])
raise SystemExit(0 if QOpenGLContext().create() else "OpenGL is not available")
"""


def check_window() -> None:
    """Raise if no window can open. Qt would abort this process, so a child tries."""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise HsiError("There is no display to open a window on. Run this on a desktop.")
    tried = subprocess.run([sys.executable, "-c", _PROBE], capture_output=True, check=False)
    if tried.returncode == _NO_BINDING:
        raise MissingDependencyError(
            "A window needs PyQt6 or PySide6, and neither loads. In the napari-hsi folder, run: "
            'pip install --prefer-binary ".[all]". '
            "On Linux, the system also needs libGL and libEGL."
        )
    if tried.returncode:
        lines = tried.stderr.decode(errors="replace").strip().splitlines() or ["it crashed"]
        reason = lines[-1] if lines[0].startswith("Traceback") else lines[0]
        raise HsiError(f"Qt cannot open a window here: {reason}")


def show(
    paths: PathLike | Iterable[PathLike] = (),
    model: PathLike | None = None,
    *,
    opening: "Opening | None" = None,
    labels: bool = False,
    block: bool = True,
) -> Any:
    """Open cubes, folders, tables, maps or a project in napari, and return the viewer.

    Parameters
    ----------
    model
        A model file to apply to each cube that is shown.
    opening
        References, wavelengths and scale for the cubes.
    labels
        Import the label files that lie beside the cubes.
    block
        Wait until the window is closed.
    """
    from napari_hsi.gui.plugin.files import is_map
    from napari_hsi.io.finding import find_cubes, is_table_file
    from napari_hsi.io.formats import existing
    from napari_hsi.io.maps import open_map
    from napari_hsi.predict.model import load_model
    from napari_hsi.project.folder import open_project, project_folder

    # All that can be refused is read first, so that an error is a line and not an empty window.
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    folders = [folder for path in given if (folder := project_folder(path))]
    tables = [existing(path) for path in given if is_table_file(path)]
    maps = {path: open_map(path) for path in given if not is_table_file(path) and is_map(path)}
    scans = [p for p in given if not (p in maps or is_table_file(p) or project_folder(p))]
    cubes = [cube for path in scans for cube in find_cubes(path)]
    if scans and not cubes:
        raise HsiError(f"No cube, map or project was found in {', '.join(map(str, scans))}.")
    if len(folders) > 1:
        raise HsiError(f"One project can be open at a time, not {len(folders)}.")
    project = open_project(folders[0]) if folders else None
    loaded = None if model is None else load_model(model)
    if not _has_application():
        check_window()

    import napari

    from napari_hsi.gui.plugin.reader import map_layers

    viewer = napari.Viewer(title="napari-hsi")
    _, workflow = viewer.window.add_plugin_dock_widget("napari-hsi", "Workflow")
    _make_room(workflow.window())
    state = workflow.session.state
    if project is not None:
        state.start_with(project, folders[0])
    if loaded is not None:
        state.learning.use(loaded)
    if cubes or tables:
        state.sources.add([*cubes, *tables], opening, labels=labels)
    if state.project.model is not None:
        workflow.panel.turn_to("Train")
    for path, image in maps.items():
        for layer in map_layers(image, path.stem):
            viewer.add_layer(napari.layers.Layer.create(*layer))
    if block:
        napari.run()
    return viewer


def _make_room(window: Any) -> None:
    """napari sizes its window before the docks are in it. A larger one is left as it is."""
    from qtpy.QtCore import QSize

    screen = window.screen().availableGeometry()
    frame = window.frameSize() - window.size()
    wanted = QSize(*ROOMY).boundedTo(screen.size() - frame).expandedTo(window.size())
    if wanted != window.size():
        window.resize(wanted)
        window.move(screen.center() - window.frameGeometry().center() + window.pos())


def _has_application() -> bool:
    widgets = sys.modules.get("qtpy.QtWidgets")
    return widgets is not None and widgets.QApplication.instance() is not None
