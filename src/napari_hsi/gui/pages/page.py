"""What every page has: a scrolling body, a line that says what it needs, and one main button."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from qtpy.QtCore import QPoint, Qt, QTimer, Signal
from qtpy.QtWidgets import QAbstractItemView, QPushButton, QScrollArea, QVBoxLayout, QWidget

from napari_hsi.gui.canvas import Canvas
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.state.findings import Finding
from napari_hsi.gui.widgets.basics import Action, button, label, main_button, steady

LAYOUT_MS, NOTE_LINES = 30, 3


class Page(QWidget):
    """Subclasses write ``build`` and ``refresh``. A page is built when it is first opened."""

    title: ClassVar[str]
    roles: ClassVar[frozenset[str]] = frozenset()
    """The layers that are shown with it, besides the picture."""

    page_wanted = Signal(str)
    """The page of this title should take its place."""

    def __init__(self, state: DockState, canvas: Canvas) -> None:
        super().__init__()
        self.state, self.canvas, self.is_open = state, canvas, False
        self._is_built = False
        self._finding: Any = None
        self.note = label()
        content, self.scroll_area = QWidget(), QScrollArea()
        self._body = QVBoxLayout(content)
        self._body.setContentsMargins(2, 2, 4, 2)
        self._body.setSpacing(5)
        self._body.addStretch(1)
        self.scroll_area.setWidget(content)
        self.scroll_area.setWidgetResizable(True)
        self.scroll_area.setFrameShape(QScrollArea.Shape.NoFrame)
        self.scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._frame = QVBoxLayout(self)
        self._frame.setContentsMargins(4, 4, 4, 4)
        self._frame.addWidget(self.scroll_area, 1)
        self.note.setAlignment(Qt.AlignmentFlag.AlignBottom)
        self._frame.setSpacing(2)
        self._frame.addWidget(steady(self.note, NOTE_LINES))

    def build(self) -> None:
        """Make the widgets."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        raise NotImplementedError

    def open(self) -> None:
        """Become the page in view."""
        if not self._is_built:
            self._is_built = True
            self.build()
            self.watch(self.state.changed, self.state.tasks.changed)
        self.is_open, self._finding = True, None
        self.canvas.layers.focus(set(self.roles))
        self.canvas.layers.select_top()
        self._refresh_if_open()

    def leave(self) -> None:
        """Give way to another page."""
        self.is_open = False
        self.show_finding(None, False)  # it would not follow the cube or the labels from here on

    def show_finding(self, finding: Finding | None, is_stale: bool) -> None:
        """Lay an overlay on the picture. Its layer's name says if it is out of date."""
        if (finding, is_stale) != self._finding:
            self._finding, overlay = (finding, is_stale), finding.overlay if finding else None
            if overlay is not None and is_stale:
                overlay = replace(overlay, name=f"{overlay.name} (out of date)")
            self.canvas.layers.show("check", overlay)

    def watch(self, *signals: Any) -> None:
        """Refresh on these signals, while the page is in view."""
        for signal in signals:
            signal.connect(self._refresh_if_open)

    def add(self, *widgets: QWidget) -> None:
        """Put widgets in the body."""
        for widget in widgets:
            self._body.insertWidget(self._body.count() - 1, widget)

    def button(self, text: str, action: Action, tip: str = "") -> QPushButton:
        """Return a button whose errors go to the status line."""
        return button(self.state, text, action, tip)

    def set_main(self, text: str, action: Action) -> None:
        """Put the main button at the foot of the page."""
        self.main = main_button(self.state, text, action)
        self._frame.addWidget(self.main)

    def section(
        self, title: str, make: Callable[[], QWidget], *, unfolded: bool = False
    ) -> "Foldout":
        """Add a part that folds away. Its widgets are made when it is first unfolded."""
        section = Foldout(title, make, self._refresh_if_open)
        self.add(section)
        section.toggle.setChecked(unfolded)
        section.toggle.clicked.connect(lambda: self.reveal(section))
        return section

    def reveal(self, widget: QWidget) -> None:
        """Scroll to as much of a part as fits, from its top, once it has been laid out."""

        def scroll() -> None:
            bar: Any = self.scroll_area.verticalScrollBar()
            top = widget.mapTo(self.scroll_area.widget(), QPoint()).y()
            bar.setValue(min(top, max(bar.value(), top + widget.height() - bar.pageStep())))

        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.timeout.connect(scroll)
        timer.timeout.connect(timer.deleteLater)
        timer.start(LAYOUT_MS)

    def _refresh_if_open(self) -> None:
        if self.is_open:
            self.refresh()
            self._share_room()

    def _share_room(self) -> None:
        """Give the spare height to the parts that show a long list."""
        for index in range(self._body.count() - 1):
            item: Any = self._body.itemAt(index)
            part = item.widget()
            lists = [part, *part.findChildren(QAbstractItemView)]
            wanted = any(getattr(one, "wants_room", 0) and one.isVisibleTo(self) for one in lists)
            self._body.setStretch(index, 100 if wanted else 0)


class Foldout(QWidget):
    """A heading that folds its content away."""

    def __init__(self, title: str, make: Callable[[], QWidget], unfolded: Action) -> None:
        super().__init__()
        self._title, self._make, self._unfolded = title, make, unfolded
        self.content: QWidget | None = None
        self.toggle = QPushButton(f"▸  {title}")
        self.toggle.setCheckable(True)
        self.toggle.setStyleSheet(
            "text-align: left; font-weight: bold; padding: 4px; background: rgba(128, 128, 128, 45)"
        )
        self.toggle.toggled.connect(self._fold)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(4)
        self._layout.addWidget(self.toggle)

    @property
    def is_unfolded(self) -> bool:
        """Whether the content is made and shown."""
        return self.content is not None and self.toggle.isChecked()

    def _fold(self, unfolded: bool) -> None:
        if self.content is None:
            self.content = self._make()
            self._layout.addWidget(self.content)
        self.content.setVisible(unfolded)
        self.toggle.setText(f"{'▾' if unfolded else '▸'}  {self._title}")
        self._unfolded()
