"""The contents of the Workflow dock: the cube switcher, the pages and the status line."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QVBoxLayout, QWidget

from napari_hsi.gui.canvas import Canvas
from napari_hsi.gui.pages.bands import BandsPage
from napari_hsi.gui.pages.check import CheckPage
from napari_hsi.gui.pages.data import DataPage
from napari_hsi.gui.pages.explore import ExplorePage
from napari_hsi.gui.pages.objects import ObjectsPage
from napari_hsi.gui.pages.page import Page
from napari_hsi.gui.pages.run import RunPage
from napari_hsi.gui.pages.train import TrainPage
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.header import CubeBar
from napari_hsi.gui.widgets.status import Status

PAGES: tuple[type[Page], ...] = (
    DataPage,
    ExplorePage,
    ObjectsPage,
    TrainPage,
    CheckPage,
    BandsPage,
    RunPage,
)


class Panel(QWidget):
    """One page at a time, between the switcher and the status line. Files can be dropped on it."""

    def __init__(self, state: DockState, canvas: Canvas, show_spectra: Callable[[], None]) -> None:
        super().__init__()
        self.state, self.canvas = state, canvas
        self.header, self.status = CubeBar(state, show_spectra), Status(state)
        state.sources.tables.ask = lambda *question: dialogs.ask_choice(self, *question)
        self.pages = {kind.title: kind(state, canvas) for kind in PAGES}
        self.tabs = QTabWidget()
        for title, page in self.pages.items():
            self.tabs.addTab(page, title)
            page.page_wanted.connect(self.turn_to)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(4)
        layout.addWidget(self.header)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self.status)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(370)
        self.setAcceptDrops(True)
        self.tabs.currentChanged.connect(self._enter)
        state.started.connect(self._start)
        self._enter()

    def turn_to(self, title: str) -> Any:
        """Show a page, and return it."""
        self.tabs.setCurrentWidget(self.pages[title])
        return self.pages[title]

    def sizeHint(self) -> QSize:
        return QSize(380, 600)

    def dragEnterEvent(self, event: Any) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: Any) -> None:
        self.state.sources.add(
            [u.toLocalFile() for u in event.mimeData().urls() if u.isLocalFile()]
        )
        event.acceptProposedAction()

    def _start(self) -> None:
        if not (self.state.project.entries or self.state.project.tables):
            self.turn_to("Data")

    def _enter(self) -> None:
        self.canvas.put_down_brush()
        for page in self.pages.values():
            if page.is_open:
                page.leave()
        list(self.pages.values())[self.tabs.currentIndex()].open()
