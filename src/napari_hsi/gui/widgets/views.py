"""The controls that choose what the picture shows."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QSlider, QSpinBox, QWidget

from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.state.picture import VIEWS, views_for
from napari_hsi.gui.widgets.basics import Choice, form, ignore_wheel, label, stack, tell

MOST_CLUSTERS = 30


class ViewChooser(QWidget):
    """A list of views, with the one control that the chosen view needs."""

    def __init__(self, state: DockState) -> None:
        super().__init__()
        self.state, picture = state, state.picture
        self.kind = Choice(VIEWS, lambda kind: picture.choose(kind=kind))
        self.band = QSlider(Qt.Orientation.Horizontal)
        self.band.valueChanged.connect(self._choose_band)
        self.index = QComboBox()
        self.index.setEditable(True)
        self.index.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.index.setToolTip("An index, or a formula such as (R800 - R670) / (R800 + R670)")
        self.index.activated.connect(self._choose_index)
        if (editor := self.index.lineEdit()) is not None:
            editor.editingFinished.connect(self._choose_index)
        self.clusters, self.member = self._counter("clusters", 2), self._counter("member", 1)
        self.problem = label()
        self._parts = {
            form({"band": self.band}): {"band"},
            form({"index": self.index}): {"index"},
            form({"clusters": self.clusters}): {"clusters", "memberships"},
            form({"share of cluster": self.member}): {"memberships"},
            label("Drag the R, G and B lines in the Spectra dock."): {"custom"},
        }
        stack(self, form({"Show": self.kind}), *self._parts, self.problem)
        for widget in (self.band, self.index):
            ignore_wheel(widget)
        picture.overlay.when_changed(self._refresh)
        picture.facts.when_changed(self._list_indices)

    def _counter(self, name: str, least: int) -> QSpinBox:
        box = QSpinBox()
        box.setRange(least, MOST_CLUSTERS)
        box.setKeyboardTracking(False)
        box.setValue(getattr(self.state.picture.view, name))
        box.valueChanged.connect(lambda count: self.state.picture.choose(**{name: count}))
        ignore_wheel(box)
        return box

    def _choose_band(self, number: int) -> None:
        if (opened := self.state.opened) is not None:
            self.state.picture.move_band(0, float(opened.axis.positions[number]))

    def _choose_index(self, *_: object) -> None:
        self.state.picture.choose(index=self.index.currentText().strip())

    def _list_indices(self) -> None:
        facts = self.state.picture.facts.value
        self.index.clear()
        self.index.addItems([] if facts is None else facts.indices)
        self.index.setEditText(self.state.picture.view.index)

    def _refresh(self) -> None:
        picture, opened = self.state.picture, self.state.opened
        self.kind.offer(VIEWS if opened is None else views_for(opened.axis))
        self.kind.select(picture.view.kind)
        for widget, kinds in self._parts.items():
            widget.setVisible(picture.view.kind in kinds)
        self.member.setMaximum(picture.view.clusters)
        tell(self.problem, picture.overlay.problem)
        if opened is not None and picture.view.kind == "band":
            self.band.blockSignals(True)
            self.band.setRange(0, len(opened.axis) - 1)
            self.band.setValue(int(picture.view.bands(opened.axis)[0]))
            self.band.blockSignals(False)
