"""The part of the Data page that pairs cubes with a second camera's."""

from dataclasses import fields

from qtpy.QtWidgets import QWidget

from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.state.pairing import CameraPicture
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import button, column, label, menu_button, row, stack
from napari_hsi.gui.widgets.forms import SettingsForm
from napari_hsi.spectra.opening import PAIRING, Opening

ALIGNMENTS = "Alignments (*.toml)"


class SecondCamera(QWidget):
    """Two ways to pair, and then what came of it and its settings."""

    def __init__(self, state: DockState) -> None:
        super().__init__()
        self.state, pairing = state, state.pairing
        self.summary = label()
        self.folder = button(state, "Pair with a folder…", self._pair_all, "All cubes, by name")
        self.scan = button(state, "Pair with one scan…", self._pair_one, "This cube alone")
        tip = "Outlines should run on unbroken from square to square"
        self.board = button(state, "Checkerboard", pairing.show_checkerboard, tip)
        self.more = menu_button(
            state,
            "Alignment",
            {
                "Save it, and use it for all pairs…": self._keep,
                "Use a saved one…": self._load,
                "Click matching points…": lambda: pairing.draw_both(self._pick_points),
                "Go back to one camera": pairing.unpair,
            },
        )
        self.form = SettingsForm(state, Opening(), pairing.set)
        shown = set(PAIRING) - {"fuse_with"}
        self.form.hide_fields([spec.name for spec in fields(Opening) if spec.name not in shown])
        self.paired = column(row(self.board, self.more), self.form)
        stack(self, self.summary, row(self.folder, self.scan), self.paired)

    def refresh(self) -> None:
        """Bring the widgets in line with the state."""
        opening = Opening() if self.state.entry is None else self.state.entry.opening
        self.summary.setText(self.state.pairing.summary)
        self.paired.setVisible(opening.fuse_with is not None)
        self.form.show_value(opening)

    def _pair_all(self) -> None:
        if folder := dialogs.open_folder(self, "The folder of the second camera's scans"):
            self.state.pairing.pair(folder)

    def _pair_one(self) -> None:
        if path := dialogs.open_file(self, "The second camera's scan of this scene"):
            self.state.pairing.pair(path, only_this=True)

    def _keep(self) -> None:
        if path := dialogs.save_file(self, "Save the alignment", "rig.toml", ALIGNMENTS):
            self.state.pairing.keep_alignment(path)

    def _load(self) -> None:
        if path := dialogs.open_file(self, "Use a saved alignment", ALIGNMENTS):
            self.state.pairing.use_alignment(path)

    def _pick_points(self, pictures: list[CameraPicture]) -> None:
        from napari_hsi.gui.widgets.points import PointPicker

        def use() -> None:
            if path := dialogs.save_file(self, "Save the alignment", "rig.toml", ALIGNMENTS):
                self.state.pairing.align_by(pictures, self.picker.pairs, path)

        self.picker = PointPicker(self, pictures)
        self.picker.accepted.connect(use)
        self.picker.open()
