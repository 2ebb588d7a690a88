"""The sentence that a result begins with, and its notes."""

from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_hsi.gui.state.study import STALE
from napari_hsi.gui.widgets.basics import keep_room, label, stack, tell
from napari_hsi.project.words import reworded

LONGEST_NOTE = 240


class Verdict(QWidget):
    """Shows a result in words, under a warning once it is out of date."""

    def __init__(self, *, bold: bool = False) -> None:
        super().__init__()
        self.stale, self.sentence = label(STALE), label()
        self.aside, self.notes = label(), label()
        self.sentence.setStyleSheet("font-weight: bold" if bold else "")
        self.notes.setStyleSheet("font-size: 8pt")
        self.stale.setWordWrap(False)
        self.stale.setStyleSheet("border-left: 4px solid #d55e00; padding: 0 2px; font-size: 8pt")
        keep_room(self.stale)
        parts = self.stale, self.sentence, self.aside, self.notes
        stack(self, *parts)
        for part in parts:
            part.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def show_result(
        self, sentence: str, notes: Sequence[str], is_stale: bool, aside: str = ""
    ) -> None:
        """Show these words. The ``aside`` lies between the sentence and the notes."""
        self.stale.setVisible(is_stale)
        self.sentence.setText(sentence)
        notes = [*map(reworded, notes)]
        cut = (n[:LONGEST_NOTE] + ("… (see the report)" if n[LONGEST_NOTE:] else "") for n in notes)
        tell(self.aside, aside)
        tell(self.notes, "\n".join(cut))
