"""The part of the Data page that shows a table of spectra."""

from dataclasses import fields

import pandas as pd
from qtpy.QtWidgets import QWidget

from napari_hsi.core.axis import Axis
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.wording import counted
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.widgets.basics import label, stack
from napari_hsi.gui.widgets.forms import SettingsForm
from napari_hsi.gui.widgets.table import TableView
from napari_hsi.project.tables import TABLE_SETTINGS, TableEntry
from napari_hsi.spectra.opening import Opening

ROW = "row "
"""No column of the user's ends in a space, so none can clash."""


class TableRows(QWidget):
    """What the chosen table holds. A click on a row plots its spectrum."""

    def __init__(self, state: DockState) -> None:
        super().__init__()
        self.state, self.facts = state, label()
        self._shown: str | None = None
        self.rows = TableView(self._plot)
        stack(self, self.facts, self.rows)

    def show_table(self, table: TableEntry) -> None:
        """List the cells beside the spectra."""
        if table.id != self._shown:
            self._shown, data = table.id, table.data
            facts = [counted(len(data), "sample"), str(Axis.of(data)), kind_of(data)]
            self.facts.setText(f"{table.path.name}: {', '.join(filter(None, facts))}.")
            self.rows.show_frame(pd.DataFrame({ROW: range(1, len(data) + 1)} | table.columns))

    def _plot(self, row: int) -> None:
        self.state.curves.show_row(row)


def table_settings(state: DockState) -> SettingsForm:
    """Return the form of how the chosen table is read."""
    made = SettingsForm(state, Opening(), state.sources.tables.read_again)
    made.hide_fields([spec.name for spec in fields(Opening) if spec.name not in TABLE_SETTINGS])
    return made
