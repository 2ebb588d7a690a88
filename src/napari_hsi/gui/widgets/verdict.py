"""The sentence that a result begins with, and its notes."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hsi.gui.state.study import STALE
from napari_hsi.gui.widgets.basics import label

LONGEST_NOTE = 240


class Verdict(QWidget):
    """Shows a result's summary, under a warning once it is out of date."""

    def __init__(self, *, bold: bool = False) -> None:
        super().__init__()
        self.stale, self.sentence, self.notes = label(STALE), label(), label()
        self.stale.setStyleSheet("border-left: 4px solid #d55e00; padding: 2px")
        self.sentence.setStyleSheet("font-weight: bold" * bold)
        self.notes.setStyleSheet("font-size: 8pt")
        self._shown: Any = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for part in (self.stale, self.sentence, self.notes):
            part.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            layout.addWidget(part)

    def show_result(self, result: Any, is_stale: bool) -> None:
        """Show anything that has a ``summary()`` and ``notes``."""
        self.stale.setVisible(is_stale)
        if result is not self._shown:
            self._shown = result
            self.sentence.setText(result.summary())
            cut = (
                n[:LONGEST_NOTE] + "… (see the report)" * bool(n[LONGEST_NOTE:])
                for n in result.notes
            )
            self.notes.setText("\n".join(cut))
            self.notes.setVisible(bool(result.notes))
