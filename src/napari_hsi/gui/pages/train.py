"""The Train page: label, choose a recipe, train, and see the map."""

from functools import cache

from qtpy.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QWidget

from napari_hsi.gui.pages.page import Page
from napari_hsi.gui.widgets import dialogs
from napari_hsi.gui.widgets.basics import (
    Choice,
    attempt,
    column,
    form,
    label,
    menu_button,
    row,
    steady,
    swatch,
    tell,
)
from napari_hsi.gui.widgets.forms import RecipeForm
from napari_hsi.gui.widgets.labelling import Labelling
from napari_hsi.gui.widgets.values import FurtherValues, ModelUpdate, ShownValue
from napari_hsi.project.labels import choose_labels, measured_columns, suited_recipe
from napari_hsi.project.project import Project
from napari_hsi.project.words import origin_of, recipe_details, recipe_sentence, reworded
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import PRESETS, Recipe

CAPTIONS = {
    "auto": "Automatic, for classes",
    "auto-regression": "Automatic, for values",
    "pls": "PLS regression",
    "pls-da": "PLS-DA, for classes",
    "simca": "One class (SIMCA)",
    "cuscuta": "Cuscuta paper: pixels",
    "stem-rust": "Stem rust paper: whole images",
    "asparagus": "Asparagus paper: objects",
}
SLOTS = (
    *("unit", "pixel_steps", "spectrum_steps", "bands", "scaling", "features", "classifier"),
    *("context", "decision"),
)


class TrainPage(Page):
    """Labels, the recipe and the model."""

    title = "Train"
    roles = frozenset({"map", "paint"})
    _uncovered: object = None
    """The model whose map the labels last gave way to."""
    _revealed: object = None

    def build(self) -> None:
        state, learning = self.state, self.state.learning
        self.source = Choice({}, self._choose_labels)
        self.group = Choice({}, lambda name: state.edit(group_column=name))
        self.group.setToolTip("Scores hold out all samples of a group together")
        self.columns = form({"Labels from": self.source, "Hold out": self.group})
        self.labelling, self.whole = Labelling(state, self.canvas), label()
        self.live = QCheckBox("Preview after each stroke")
        self.live.setChecked(learning.live)
        self.live.toggled.connect(learning.set_live)
        self.labels = QCheckBox("Show my labels")
        self.labels.setToolTip("They cover the map, so they are hidden after training")
        self.labels.clicked.connect(self.canvas.show_labels)
        self.canvas.tool_changed.connect(self._tick_labels)
        self.painting = row(self.labels, self.live)
        self.preset = Choice({}, lambda name: attempt(state, lambda: self._use_preset(name)))
        self.files = menu_button(
            state,
            "Load",
            {
                "A model, to apply it…": self._load_model,
                "A recipe…": self._load_recipe,
                "Back to my own recipe": learning.restore_recipe,
            },
        )
        self.legend = QListWidget()
        self.legend.setFlow(QListWidget.Flow.LeftToRight)
        self.legend.setWrapping(True)
        self.legend.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.legend.setFixedHeight(50)
        self._legend_of: object = None
        self.map_key = column(label("The map shows"), self.legend)
        self.sentence = label()
        self.further, self.shown = FurtherValues(state), ShownValue(state)
        self.add(self.columns, self.further, self.labelling, self.painting)
        self.add(form({"Recipe": row(self.preset, self.files, stretch=self.preset)}))
        self.add(steady(self.sentence, 2))
        self.add(self.shown)
        self.steps = self.section("Steps of the recipe", self._steps)
        self.about = self.section("About the trained model", self._about)
        self.updating = self.section("Update for a new season or camera", self._updating)
        self.add(self.labelling.beside, self.whole, self.map_key)
        self.set_main("Train", self._train)
        self.watch(learning.prediction.changed, state.sources.label_files.changed)
        learning.warm_up()

    def open(self) -> None:
        self._uncovered = None
        super().open()

    def refresh(self) -> None:
        state, project = self.state, self.state.project
        sources: dict[tuple[str | None, bool], str] = {}
        if project.entries or not project.tables:
            sources[None, False] = "painting"
        sources |= {(name, False): f"column {name}" for name in project.columns}
        sources |= {(name, False): f"column {name}, by object" for name in project.object_columns}
        where = " of the table" if project.entries else ""
        sources |= {(name, True): f"column {name}{where}" for name in project.table_columns}
        for measured in measured_columns(project):
            own = where if project.from_tables else ""
            sources[measured, project.from_tables] = f"column {measured}{own}, a value"
        if project.tables and project.recipe.classifier.floor is not None:
            sources[None, True] = "none: all rows are of one class"
        self.source.offer(sources)
        self.further.refresh()
        self.shown.refresh()
        self.source.select((project.label_column, project.from_tables))
        alone = "each group, or else each sample" if project.from_tables else "each cube"
        learned = set(project.label_columns) - {project.group_column}
        groups = {n: f"column {n}" for n in project.grouping_columns if n not in learned}
        self.group.offer({None: alone} | groups)
        self.group.select(project.group_column)
        self.columns.setVisible(len(sources) > 1 or project.from_tables)
        self.labelling.refresh()
        self.labelling.setVisible(not project.recipe.classifier.is_regression)
        self.painting.setVisible(project.label_column is None and not self.labelling.isHidden())
        whole = state.entry and project.label_column is None and state.entry.whole_class
        name = project.legend.name_of.get(whole or 0)
        tell(self.whole, f"Where it is not painted, this cube is {name}." if name else "")
        self._show_recipe(project.recipe)
        self._show_model()
        self._show_legend()
        self._uncover_new_map()
        training = state.tasks.is_busy("model")
        self.note.setText(state.learning.status)
        self.main.setEnabled(not training and state.learning.can_train)

    def _choose_labels(self, source: tuple[str | None, bool]) -> None:
        before = self.state.latest()
        self.state.update(choose_labels(before, source[0], from_tables=source[1]))
        is_same = self.state.project.recipe == before.recipe
        self.state.say("" if is_same else "The recipe was changed to suit these labels.")

    def _train(self) -> None:
        self.state.learning.train()
        self.canvas.put_down_brush()

    def _uncover_new_map(self) -> None:
        """Hide the labels once for each model, unless the user is at work on them."""
        project = self.state.project
        if project.model not in (None, self._uncovered) and not project.model_is_stale:
            self._uncovered = project.model
            if self.canvas.tool == "pan_zoom":
                self.canvas.show_labels(False)
        self._tick_labels()

    def _tick_labels(self) -> None:
        self.labels.setChecked("paint" in self.canvas.layers.roles)

    def _steps(self) -> QWidget:
        self.recipe = RecipeForm(self.state, SLOTS, self.state.edit_recipe)
        self.all_samples = QCheckBox("Use all samples, however long it takes")
        self.all_samples.clicked.connect(lambda on: self.state.edit_recipe(all_samples=on or None))
        return column(self.recipe, self.all_samples)

    def _show_recipe(self, recipe: Recipe) -> None:
        self.sentence.setText(recipe_sentence(recipe, of_rows=self.state.project.from_tables))
        alike = (n for n in CAPTIONS if _preset(n).classifier == recipe.classifier)
        name = next((n for n in alike if self._adapted(n) == recipe), None)
        own = {None: _whose(self.state.project)} if name is None else {}
        self.preset.offer(CAPTIONS | own)
        self.preset.select(name)
        if self.steps.is_unfolded:
            idle = ["unit", "pixel_steps", "context"] if self.state.project.from_tables else []
            idle += ["context"] if recipe.classifier.is_regression or not recipe.per_pixel else []
            self.recipe.show_value(recipe, idle)
            self.all_samples.setChecked(bool(recipe.all_samples))

    def _about(self) -> QWidget:
        self.details = label()
        return self.details

    def _updating(self) -> QWidget:
        self.model_update = ModelUpdate(self.state)
        return self.model_update

    def _show_model(self) -> None:
        model = self.state.project.model
        self.about.setVisible(model is not None)
        self.updating.setVisible(model is not None)
        if self.updating.is_unfolded:
            self.model_update.refresh()
            if (update := self.state.updating.value) not in (None, self._revealed):
                self._revealed = update
                self.reveal(self.model_update)
        if model is not None and self.about.is_unfolded:
            lines = [*recipe_details(model.recipe), *map(reworded, model.notes)]
            self.details.setText("\n".join(lines))

    def _adapted(self, preset: str) -> Recipe:
        project = self.state.project
        recipe = _with_mask_of(_preset(preset), project.recipe)
        if preset in PRESETS and not isinstance(recipe.classifier, Auto):
            return recipe
        if project.label_column is not None:
            recipe = recipe.replace(unit=project.recipe.unit)
        return suited_recipe(project, recipe) if preset == "auto" else recipe

    def _show_legend(self) -> None:
        """List the map's classes, unless the list of classes above does so already."""
        shown, project = self.state.learning.prediction.value, self.state.project
        legend = None if shown is None else shown.overlay.legend
        listed = set(zip(project.legend.names, project.legend.colors, strict=True))
        rows = [] if legend is None else list(zip(legend.names, legend.colors, strict=True))
        self.map_key.setVisible(not listed.issuperset(rows))
        if rows != self._legend_of:
            self._legend_of = rows
            self.legend.clear()
            for name, color in rows:
                self.legend.addItem(QListWidgetItem(swatch(color), name))

    def _use_preset(self, name: str | None) -> None:
        if name is None:
            return
        preset = _preset(name)
        self.state.edit(recipe=self._adapted(name))
        if preset.mask not in (None, self.state.project.recipe.mask):
            self.state.say(
                "Your mask is kept. For the preset's own, set the mask to none on the Objects "
                "page, and choose the preset again."
            )

    def _load_model(self) -> None:
        if path := dialogs.open_file(self, "Load a model", dialogs.MODELS):
            self.state.learning.load(path)

    def _load_recipe(self) -> None:
        if path := dialogs.open_file(self, "Load a recipe", dialogs.RECIPES):
            self.state.edit(recipe=Recipe.load(path))


_preset = cache(Recipe.load)


def _whose(project: Project) -> str:
    """Name a recipe that is no preset. A model's holds the settings that its training chose."""
    if project.model is not None and project.model_is_loaded:
        return f"From the {origin_of(project.model)} model"
    return (
        "From the search" if project.pick and project.pick.recipe == project.recipe else "Your own"
    )


def _with_mask_of(preset: Recipe, recipe: Recipe) -> Recipe:
    """A preset's mask takes the index of another preset's, but never of the user's own."""
    if preset.mask and recipe.mask in (None, *(_preset(name).mask for name in PRESETS)):
        return preset
    return preset.replace(mask=recipe.mask, cleanup=recipe.cleanup or preset.cleanup)
