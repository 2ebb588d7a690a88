from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication

from napari_hsi.gui.napari_internals import drop_targets


def drop_on_canvas(window, path):
    data, target = QMimeData(), drop_targets(window.viewer)[0]
    data.setUrls([QUrl.fromLocalFile(str(path))])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(target, QDragEnterEvent(QPoint(50, 50), *how))
    QApplication.sendEvent(target, QDropEvent(QPointF(50, 50), *how))
    window.settle()


def test_scans_join_the_project_unasked_and_other_files_stay_with_napari(
    window, trays, tmp_path, monkeypatch
):
    left = []
    monkeypatch.setattr(
        drop_targets(window.viewer)[0], "_qt_open", lambda paths, **_: left.extend(paths)
    )
    drop_on_canvas(window, trays[0].path.parent)
    assert len(window.state.project.entries) == len(trays)
    (other := tmp_path / "photo.jpg").write_bytes(b"")
    drop_on_canvas(window, other)
    assert left == [str(other)]
