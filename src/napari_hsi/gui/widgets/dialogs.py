"""Questions to the user. Each returns nothing if it is dismissed."""

import html
from collections.abc import Sequence
from pathlib import Path

from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QColor, QDesktopServices
from qtpy.QtWidgets import QColorDialog, QFileDialog, QInputDialog, QMessageBox, QWidget

from napari_hsi.io.label_formats import DRAWING_SUFFIXES, IMAGE_SUFFIXES

ANY = "All files (*)"
TABLES = "Tables (*.csv *.tsv *.txt *.xlsx)"
TRAITS = "Workbooks (*.xlsx);;Tables (*.csv *.tsv);;Polygons (*.geojson)"
LABELS = f"Labels and regions ({' '.join(f'*{s}' for s in IMAGE_SUFFIXES + DRAWING_SUFFIXES)})"
MAPS = "Maps (*.tif *.hdr *.png *.nc)"
MODELS = "Models (*.hsi)"
RECIPES = "Recipes (*.toml)"
REPORTS = "Web pages (*.html)"
FIGURES = "Figures (*.svg *.pdf *.png)"
SPECTRA = "Tables (*.csv *.tsv *.xlsx);;WEKA (*.arff)"

_last = {"folder": Path()}
"""Where the latest dialog ended, and so where the next begins."""


def open_files(parent: QWidget, title: str, kinds: str = ANY) -> list[Path]:
    """Ask for several files."""
    names = QFileDialog.getOpenFileNames(parent, title, _start(), kinds)[0]
    return [path for name in names if (path := _path(name))]


def open_file(parent: QWidget, title: str, kinds: str = ANY) -> Path | None:
    """Ask for a file."""
    filters = kinds if kinds == ANY else f"{kinds};;{ANY}"
    return _path(QFileDialog.getOpenFileName(parent, title, _start(), filters)[0])


def open_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for a folder."""
    return _path(QFileDialog.getExistingDirectory(parent, title, _start()))


def save_file(parent: QWidget, title: str, name: str, kinds: str = ANY) -> Path | None:
    """Ask for a name to save under. Without an extension it gets that of ``name``."""
    path = _path(QFileDialog.getSaveFileName(parent, title, _start(name), kinds)[0])
    if path is None or path.suffix or not Path(name).suffix:
        return path
    path = path.with_suffix(Path(name).suffix)
    return path if not path.exists() or confirm(parent, f"Replace {path.name}?") else None


def show_file(path: Path) -> bool:
    """Open a file in the program that the system has for it, and say whether that worked."""
    return QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))


def ask_text(parent: QWidget, title: str, question: str, text: str = "") -> str:
    """Ask for a line of text. The question must be our own words."""
    answer, accepted = QInputDialog.getText(parent, title, question, text=text)
    return answer.strip() if accepted else ""


def ask_number(parent: QWidget, title: str, question: str, number: int, least: int) -> int | None:
    """Ask for a whole number. The question must be our own words."""
    answer, accepted = QInputDialog.getInt(parent, title, question, number, least)
    return answer if accepted else None


def ask_choice(parent: QWidget, question: str, answers: Sequence[str]) -> str | None:
    """Ask for one of a few answers."""
    plain = f"<p>{html.escape(question)}</p>"
    answer, accepted = QInputDialog.getItem(parent, "napari-hsi", plain, answers, editable=False)
    return answer if accepted else None


def ask_color(parent: QWidget, color: str) -> str | None:
    """Ask for a colour."""
    chosen = QColorDialog.getColor(QColor(color), parent)
    return chosen.name() if chosen.isValid() else None


def confirm(parent: QWidget, question: str) -> bool:
    """Ask before something that cannot be undone."""
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, "napari-hsi", "", buttons.Yes | buttons.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    box.setDefaultButton(buttons.No)
    return box.exec() == buttons.Yes


def _start(name: str = "") -> str:
    return str(_last["folder"] / name)


def _path(name: str) -> Path | None:
    if name:
        _last["folder"] = Path(name).parent
    return Path(name) if name else None
