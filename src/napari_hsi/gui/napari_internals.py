"""Every use of napari's private parts. Where a new napari lacks one, only a nicety is lost."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

USUAL_CANVAS = (500, 700)


def canvas_widget(viewer: Any) -> Any:
    """Return the Qt widget of the canvas, or else None."""
    with _guarded("find the canvas"):
        return viewer.window._qt_viewer.canvas.native
    return None


def canvas_size(viewer: Any) -> tuple[int, int]:
    """Return the height and width of the canvas on the screen, or else usual ones."""
    widget = canvas_widget(viewer)
    return USUAL_CANVAS if widget is None else (int(widget.height()), int(widget.width()))


def drop_targets(viewer: Any) -> list[Any]:
    """Return the widgets of the canvas that take dropped files."""
    with _guarded("find what takes dropped files"):
        from qtpy.QtWidgets import QWidget

        whole = viewer.window._qt_viewer
        return [one for one in (whole, *whole.findChildren(QWidget)) if one.acceptDrops()]
    return []


def allow_welcome(viewer: Any, is_allowed: bool) -> None:
    """Let napari show its "Drag file(s) here" on a canvas without layers, or keep it from that."""
    with _guarded("switch the welcome screen"):
        viewer.window._qt_viewer.show_welcome_screen = is_allowed


def finish_zooming(viewer: Any) -> None:
    """napari would else tell the layers of a new zoom while their list is half changed."""
    with _guarded("redraw the canvas"):
        viewer.window._qt_viewer.canvas.on_draw(None)


def use_canvas_context(viewer: Any) -> None:
    """napari 0.10 frees a removed layer's buffers in whichever OpenGL context is current.

    If that is not the canvas's, the next picture of another size crashes the driver.
    """
    with _guarded("switch to the canvas's OpenGL context"):
        viewer.window._qt_viewer.canvas.native.makeCurrent()


def forget_extent(layer: Any) -> None:
    """napari would keep a hidden layer's old size, even once shown, and frame the view by that."""
    with _guarded("renew a layer's size"):
        layer._clear_extent()


def forget_strokes(layer: Any) -> bool:
    """Empty a Labels layer's undo history, and say whether that was possible."""
    with _guarded("empty the undo history"):
        layer._reset_history()
        return True
    return False


def strokes_of(layer: Any) -> Any:
    """Return a Labels layer's undo history, for ``restore_strokes``."""
    with _guarded("read the undo history"):
        return layer._undo_history, layer._redo_history
    return None


def restore_strokes(layer: Any, strokes: Any) -> None:
    """Give a Labels layer the undo history that it had with the same pixels."""
    with _guarded("restore the undo history"):
        layer._undo_history, layer._redo_history = strokes


@contextmanager
def _guarded(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a private call may change in any way
        logging.getLogger(__name__).debug("Cannot %s in this napari: %r", what, error)
