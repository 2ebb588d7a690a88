"""Small widgets. All text is plain, and an error that a user can cause goes to the status line."""

from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QColor, QFont, QFontMetrics, QIcon, QPixmap
from qtpy.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QVBoxLayout,
    QWidget,
)

from napari_hsi.core.errors import HsiError
from napari_hsi.gui.state.project_state import ProjectState

Action = Callable[[], object]
ACCENT = "#0072b2"
_STEADY_PIXELS, _WIDEST_LIST = 12, 600


def attempt(state: ProjectState, action: Action) -> None:
    """Do what the user asked for, or say why it cannot be done."""
    state.say("")
    try:
        action()
    except HsiError as error:
        state.complain(str(error))


def label(text: str = "", *, wrap: bool = True) -> QLabel:
    """Return a label that never reads its text as HTML and never widens the dock."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    policy = made.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    made.setSizePolicy(policy)
    return made


def tell(shown: QLabel, text: str) -> None:
    """Set the text of a label, which takes no room while it is empty."""
    shown.setText(text)
    shown.setVisible(bool(text))


def steady(shown: QLabel, lines: int) -> QScrollArea:
    """Return room of a fixed height for a label, so that nothing moves. More text scrolls."""
    made = QScrollArea()
    made.setStyleSheet(f"QLabel {{font-size: {_STEADY_PIXELS}px; padding: 0 2px; margin: 0}}")
    made.setWidget(shown)
    made.setWidgetResizable(True)
    made.setFrameShape(QScrollArea.Shape.NoFrame)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    font = QFont(shown.font())
    font.setPixelSize(_STEADY_PIXELS)
    made.setFixedHeight(lines * (QFontMetrics(font).lineSpacing() + 1) + 7)
    return made


def keep_room(widget: QWidget) -> None:
    """Let a widget hold its place while it is hidden."""
    policy = widget.sizePolicy()
    policy.setRetainSizeWhenHidden(True)
    widget.setSizePolicy(policy)


def button(state: ProjectState, text: str, action: Action, tip: str = "") -> QPushButton:
    """Return a button."""
    made = QPushButton(text)
    made.setToolTip(tip)
    made.clicked.connect(lambda: attempt(state, action))
    return made


def main_button(state: ProjectState, text: str, action: Action) -> QPushButton:
    """Return the one button of a page that stands out."""
    made = button(state, text, action)
    made.setStyleSheet(
        f"QPushButton {{background: {ACCENT}; color: white; font-weight: bold; padding: 7px}}"
        "QPushButton:hover {background: #1a86c6}"
        "QPushButton:disabled {background: rgba(128, 128, 128, 60); color: #8c8c8c}"
    )
    return made


def menu_button(state: ProjectState, text: str, actions: Mapping[str, Action]) -> QPushButton:
    """Return a button that opens a menu."""
    made = QPushButton(f"{text} ▾")
    made.setStyleSheet("QPushButton::menu-indicator {width: 0}")
    menu = QMenu(made)
    for name, action in actions.items():
        add_action(state, menu, name, action)
    made.setMenu(menu)
    return made


def add_action(state: ProjectState, menu: QMenu, text: str, action: Action) -> Any:
    """Add an entry to a menu, and return it."""
    entry: Any = menu.addAction(text.replace("&", "&&"))
    entry.triggered.connect(lambda: attempt(state, action))
    return entry


def row(*widgets: QWidget, stretch: QWidget | None = None) -> QWidget:
    """Return widgets side by side; ``stretch`` takes the spare room."""
    made = QWidget()
    _fill(QHBoxLayout(made), widgets, stretch)
    return made


def column(*widgets: QWidget) -> QWidget:
    """Return widgets one below another."""
    made = QWidget()
    stack(made, *widgets)
    return made


def stack(owner: QWidget, *widgets: QWidget) -> None:
    """Lay out widgets one below another, as all that ``owner`` holds."""
    _fill(QVBoxLayout(owner), widgets, None)


def form(rows: Mapping[str, QWidget]) -> QWidget:
    """Return widgets with a caption beside each."""
    made = QWidget()
    layout = QFormLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(3)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for caption, widget in rows.items():
        layout.addRow(caption, widget)
    return made


def swatch(color: str) -> QIcon:
    """Return a square of a colour."""
    square = QPixmap(14, 14)
    square.fill(QColor(color))
    return untinted_icon(square)


def untinted_icon(picture: QPixmap) -> QIcon:
    """Return an icon whose colours stay true when its row is selected."""
    icon = QIcon()
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
        icon.addPixmap(picture, mode)
    return icon


def ignore_wheel(widget: QWidget) -> None:
    """Let the wheel scroll the page past a widget, and not change its value."""
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_WheelFilter(widget))


class Choice(QComboBox):
    """A drop-down list of values with captions. Only the user's choices are reported."""

    def __init__(self, captions: Mapping[Any, str], chosen: Callable[[Any], object]) -> None:
        super().__init__()
        self._captions: dict[Any, str] = {}
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(9)
        self.offer(captions)
        self.activated.connect(lambda _: chosen(self.value))
        ignore_wheel(self)

    @property
    def value(self) -> Any:
        """The chosen value; None if there is none."""
        return list(self._captions)[self.currentIndex()] if self.currentIndex() >= 0 else None

    @property
    def values(self) -> list[Any]:
        """What there is to choose from."""
        return list(self._captions)

    def offer(self, captions: Mapping[Any, str]) -> None:
        """Change what there is to choose from, keeping the choice if it is still there."""
        if list(captions.items()) != list(self._captions.items()):
            before, self._captions = self.value, dict(captions)
            self.clear()
            self.addItems(list(captions.values()))
            if before in captions:
                self.select(before)

    def select(self, value: Any) -> None:
        """Show a value as chosen."""
        self.setCurrentIndex(list(self._captions).index(value) if value in self._captions else -1)

    def showPopup(self) -> None:
        view: Any = self.view()
        view.setMinimumWidth(min(view.sizeHintForColumn(0) + 24, _WIDEST_LIST))
        super().showPopup()

    def paintEvent(self, event: Any) -> None:
        """Draw as Qt does, but end a long caption in an ellipsis. The open list has it whole."""
        painter, option = QStylePainter(self), QStyleOptionComboBox()
        style: Any = self.style()
        self.initStyleOption(option)
        box, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        width = style.subControlRect(box, option, field, self).width()
        option.currentText = self.fontMetrics().elidedText(
            option.currentText, Qt.TextElideMode.ElideRight, width
        )
        painter.drawComplexControl(box, option)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class _WheelFilter(QObject):
    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False


def _fill(layout: Any, widgets: tuple[QWidget, ...], stretch: QWidget | None) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
