"""The one menu that writes files and copies scripts. What is not there yet is greyed out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QApplication, QMenu, QWidget

from napari_hsi.gui.state import exports, model_exports
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.gui.state.exports import Savable
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import Action, add_action, menu_button
from napari_hsi.project.autosave import check_free

IsReady = Callable[[], object]
CUBES = "Cubes (*.hdr *.tif *.nc)"
PARTS = "WEKA (*.arff);;Tables (*.csv *.tsv *.xlsx)"


class ExportMenu:
    """``button`` opens it."""

    def __init__(self, state: DockState, parent: QWidget) -> None:
        self.state, self._parent = state, parent
        self.button = menu_button(state, "Export", {})
        menu: Any = self.button.menu()
        self._menu = menu
        self._needs: dict[Any, IsReady] = {}
        self._menu.aboutToShow.connect(self._grey_out)
        self._add_model()
        self._menu.addSeparator()
        self._add_spectra()
        self._add_score_plot()
        self._add_results()
        self._menu.addSeparator()
        self._add_scripts()

    def add(self, menu: QMenu, text: str, action: Action, is_ready: IsReady) -> None:
        """Add an entry."""
        self._needs[add_action(self.state, menu, text, action)] = is_ready

    def asking(self, name: str, kinds: str, save: Callable[[Path], object]) -> Action:
        """Return an action that asks for a file's name, and hands it to ``save``."""

        def action() -> None:
            entry = self.state.entry
            cube = "" if entry is None else entry.name.replace("/", "_")
            if path := dialogs.save_file(self._parent, "Export", name.format(cube=cube), kinds):
                save(path)

        return action

    def _add_model(self) -> None:
        state, learning, menu = self.state, self.state.learning, self._menu

        def the_map(suffix: str, kinds: str, save: Callable[[Path], object]) -> None:
            self.asking(f"{{cube}}_{learning.shown_map()[0]}.{suffix}", kinds, save)()

        def has_map() -> object:
            return learning.prediction.value

        save: Action = partial(the_map, "tif", dialogs.MAPS, partial(model_exports.save_map, state))
        self.add(menu, "Map of this cube…", save, has_map)
        save = partial(the_map, "svg", dialogs.FIGURES, partial(model_exports.save_figure, state))
        self.add(menu, "Figure of this cube and its map…", save, has_map)
        save = self.asking("model.hsi", dialogs.MODELS, partial(model_exports.save_model, state))
        self.add(menu, "Model…", save, lambda: state.project.model)
        save = self.asking(
            "recipe.toml", dialogs.RECIPES, partial(model_exports.save_recipe, state)
        )
        self.add(menu, "Recipe…", save, lambda: True)
        save = self.asking("{cube}_traits.xlsx", dialogs.TRAITS, state.measuring.export)
        self.add(menu, "Traits or polygons of its objects…", save, lambda: state.masking.captions)
        save = self.asking("fused.hdr", CUBES, state.pairing.save_fused)
        self.add(menu, "Fused cube…", save, lambda: state.entry and state.entry.opening.fuse_with)

    def _add_spectra(self) -> None:
        state, menu = self.state, self._menu.addMenu("Spectra")

        def labelled(text: str, name: str, kinds: str, write: Any, said: str = "{}") -> None:
            def save(path: Path) -> None:
                named = path.with_stem(said.format(path.stem))
                state.save_file(named, partial(write, state.latest(), path))

            self.add(menu, text, self.asking(name, kinds, save), lambda: state.learning.can_train)

        save = self.asking("spectra.csv", dialogs.TABLES, state.curves.export)
        self.add(menu, "In the plot…", save, lambda: state.curves.plot.value)
        save = self.asking("objects.csv", dialogs.TABLES, state.masking.export_spectra)
        self.add(menu, "Of each object of this cube…", save, lambda: state.masking.found.value)
        labelled("Of all that is labelled…", "spectra.csv", dialogs.SPECTRA, exports.write_spectra)
        text = "As a training and a test file (70/30)…"
        labelled(text, "spectra.arff", PARTS, exports.write_parts, "{}_*")
        text = "Histograms of their peaks and dips…"
        labelled(text, "extrema.svg", dialogs.FIGURES, exports.write_extrema)

    def _add_score_plot(self) -> None:
        exploring, menu = self.state.exploring, self._menu.addMenu("Score plot")
        loadings = partial(exploring.save_table, loadings=True)
        for text, action in {
            "Figure…": self.asking("score_plot.svg", dialogs.FIGURES, exploring.save_figure),
            "Table of scores…": self.asking("scores.csv", dialogs.TABLES, exploring.save_table),
            "Table of loadings…": self.asking("loadings.csv", dialogs.TABLES, loadings),
        }.items():
            self.add(menu, text, action, lambda: exploring.is_open and exploring.shown)

    def _add_results(self) -> None:
        state, checking, banding = self.state, self.state.checking, self.state.banding
        self._add_result("Score", "held-out predictions", checking.savable, checking.score)
        comparison = partial(exports.of_design, state.design)
        self._add_result("Comparison", "all scores", comparison, state.design)
        self._add_result("Bands", "the bands", banding.savable, banding.selected)
        self._add_result("Update", "the scores", state.updating.savable, state.updating)

        def history(path: Path) -> None:
            state.save_file(path, partial(exports.write_history, state.project, path))

        save = self.asking("models.csv", dialogs.TABLES, history)
        self.add(self._menu, "History of models…", save, lambda: state.project.history)

    def _add_result(self, title: str, rows: str, savable: Callable[[], Savable], of: Any) -> None:
        state, menu, stem = self.state, self._menu.addMenu(title), title.lower()

        def report(path: Path) -> None:
            state.save_file(path, partial(savable().write_report, path))

        def figures(folder: Path) -> None:
            check_free(folder)
            state.save_file(folder, partial(savable().write_figures, folder))

        def table(path: Path) -> None:
            state.save_file(path, partial(savable().write_table, path))

        for text, action in {
            "Report…": self.asking(f"{stem}.html", dialogs.REPORTS, report),
            "Figures, in a new folder…": self.asking(f"{stem} figures", dialogs.ANY, figures),
            f"Table of {rows}…": self.asking(f"{stem}.csv", dialogs.TABLES, table),
        }.items():
            self.add(menu, text, action, lambda: of.value)

    def _add_scripts(self) -> None:
        state, menu = self.state, self._menu.addMenu("Copy")

        def copy(what: str, text: Callable[[], str]) -> None:
            if (clipboard := QApplication.clipboard()) is not None:
                clipboard.setText(text())
                state.say(f"The {what} is on the clipboard.")

        def can_run() -> object:
            return state.running.is_ready

        action = partial(copy, "script", partial(model_exports.script, state))
        self.add(menu, "The training, as Python", action, lambda: state.current)
        action = partial(copy, "command", partial(state.running.copy, python=False))
        self.add(menu, "The run, as a command", action, can_run)
        action = partial(copy, "script", partial(state.running.copy, python=True))
        self.add(menu, "The run, as Python", action, can_run)

    def _grey_out(self) -> None:
        for entry, is_ready in self._needs.items():
            entry.setEnabled(bool(is_ready()))
        for entry in self._menu.actions():
            if (inner := entry.menu()) is not None:
                entry.setEnabled(any(self._needs[one]() for one in inner.actions()))
