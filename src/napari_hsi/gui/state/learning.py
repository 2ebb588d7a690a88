"""Training, and the map of the cube in view: the model's, or the live preview."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from napari_hsi.core.blocks import computed
from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.masking import Masking
from napari_hsi.gui.state.predictions import (
    Prediction,
    model_map,
    of_one_value,
    preview_map,
    provisional_map,
)
from napari_hsi.gui.state.preview import Previewer, rehearse
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.state.tasks import Work, let_it_show
from napari_hsi.predict.model import Model, load_model
from napari_hsi.project.first_look import FirstLook
from napari_hsi.project.history import with_model, with_model_kept
from napari_hsi.project.project import Project
from napari_hsi.project.records import SearchWinner
from napari_hsi.project.training_set import what_training_needs
from napari_hsi.project.words import model_sentence, origin_of, reworded
from napari_hsi.recipes.recipe import Recipe

KEPT = "To get your earlier recipe back, choose Load > Back to my own recipe, on Train."
PROVISIONAL = "Until it is done, the map is provisional: a quick linear model made it."


class Learning:
    """What the Train page does, and the map that results."""

    def __init__(self, state: ProjectState, masking: Masking) -> None:
        self._state, self._masking, self._previewer = state, masking, Previewer()
        self.live, self.maps_pixels, self._value = True, False, ""
        self.previous: Model | None = None
        """The model before the latest training."""
        self._provisional: Model | None = None
        state.started.connect(self._forget)
        state.tasks.changed.connect(self._drop_provisional)
        self.prediction = Derived[Prediction](state.tasks, "map", "Mapping")
        state.changed.connect(self._follow)
        masking.found.changed.connect(self._follow)

    @property
    def caption(self) -> str:
        """The name of the map's layer, which says what it is and whether it still holds."""
        shown = self.prediction.value
        if shown is None:
            return "map"
        if shown.is_preview:
            return "map (preview)"
        if shown.is_provisional:
            return "map (provisional)"
        stale = self._state.project.model_is_stale or not self.prediction.is_current
        return "map (out of date)" if stale else "map"

    @property
    def status(self) -> str:
        """In words, what the map is, or what training still needs."""
        project, shown = self._state.project, self.prediction.value
        if self._state.tasks.is_busy("model"):
            is_quick = shown is not None and (shown.is_preview or shown.is_provisional)
            return "Working on the model…" + (f" {PROVISIONAL}" if is_quick else "")
        if self.prediction.problem:
            return self.prediction.problem
        if shown is not None and shown.is_preview:
            lacks_background = project.recipe.mask is None and not project.legend.background
            unmasked = " With no mask, paint the background as a class too."
            preview = "The map is a quick preview from your strokes. Train fits the real recipe."
            return preview + (unmasked if lacks_background else "")
        if project.model is None:
            return what_training_needs(project) or "Ready to train."
        if project.model_is_stale and project.returned_at == project.stamp:
            return "This earlier model is in use. It did not learn from your latest labels."
        if project.model_is_stale:
            return "The model is out of date: labels or settings have changed. Train again."
        origin = "Trained" if project.trained_on else origin_of(project.model).capitalize()
        return f"{origin}. {model_sentence(project.model, of_rows=project.from_tables)}"

    @property
    def can_train(self) -> bool:
        """Whether the project has what training needs."""
        return what_training_needs(self._state.project) is None

    @property
    def value_names(self) -> list[str]:
        """The values that the model, or else the next one, predicts."""
        project = self._state.project
        if project.model is None or project.model_is_stale:
            return project.label_columns
        return list(getattr(project.model.target, "names", ()))

    @property
    def shown_value(self) -> str | None:
        """The one of them that maps and charts show."""
        return (
            self._value if self._value in self.value_names else next(iter(self.value_names), None)
        )

    def show_values(self, name: str | None, per_pixel: bool) -> None:
        """Choose the value that is shown, and whether a model of objects maps each pixel."""
        self._value, self.maps_pixels = name or "", per_pixel
        self._state.changed.emit()

    def as_shown(self, model: Model) -> Model:
        """Return the model whose one map the canvas shows for this one."""
        return of_one_value(model, self.shown_value, self.maps_pixels)

    def set_live(self, live: bool) -> None:
        """Switch the live preview on or off."""
        self.live = live
        self._follow()

    def warm_up(self) -> None:
        """Load what the preview needs, so that the first stroke does not wait for it."""
        self._state.tasks.run("warm up", lambda _: rehearse())

    def train(self, then: Callable[[], object] = lambda: None) -> None:
        """Fit the recipe. A second call while it runs does nothing."""
        state, project = self._state, self._state.latest()
        if (missing := what_training_needs(project)) is not None:
            raise DataError(missing)

        wants_first = state.opened is not None and not self._wants_preview(project)

        def fit(progress: Progress) -> Iterator[tuple[Model, bool]]:
            look = FirstLook(project, progress)
            if wants_first and (first := look.model()) is not None:
                yield first, False
                let_it_show(progress)
            from napari_hsi.learn.training import train

            yield train(project.recipe, look.table(), progress=progress), True

        def take(found: tuple[Model, bool]) -> None:
            model, is_final = found
            self._provisional = None if is_final else model
            if not is_final:
                self._follow()
                return
            self.previous = state.project.model
            state.update(with_model(state.latest(), model, project))
            state.say(" ".join(map(reworded, model.notes)))
            then()

        if not state.tasks.is_busy("model"):
            state.tasks.run("model", fit, take, title="Training", only_reads=True)

    def load(self, path: Path) -> None:
        """Read a saved model and use it."""
        self.replace_model(lambda _: load_model(path), self.use)

    def replace_model(self, read: Work, take: Callable[[Any], object]) -> None:
        """Read a model, in place of any training that is under way."""
        self._state.tasks.run("model", read, take, title="Loading")

    def use(self, model: Model) -> None:
        """Apply a model that was trained elsewhere. Its recipe becomes the project's."""
        self._state.update(with_model_kept(self._state.latest()))
        kept = self._replace_recipe(model.recipe, model=model, trained_on=None)
        self._state.say(f"The model's recipe is now in use. {KEPT}" if kept else "")

    def take_up(self, recipe: Recipe, searched: Project, honest_score: str) -> None:
        """Make the winner of a search on a project the recipe, and train it."""
        seen = {entry.id for entry in searched.sources}
        slots = {s for s, value in vars(recipe).items() if value != getattr(searched.recipe, s)}
        if (earlier := searched.pick_in_use) is not None:
            slots.update(earlier.slots)
            seen.update(earlier.seen)
            honest_score = ""  # the earlier search saw what this one held out
        stamp = replace(searched, recipe=recipe).stamp
        pick = SearchWinner(recipe, honest_score, stamp, tuple(sorted(seen)), tuple(sorted(slots)))
        self._replace_recipe(recipe, pick=pick)
        self._state.tasks.drop("model")
        self.train(lambda: self._state.say(f"Trained. {KEPT}"))

    def restore_recipe(self) -> None:
        """Go back to the recipe that a loaded model's or a search's replaced."""
        if (earlier := self._state.project.earlier_recipe) is None:
            raise DataError("No recipe of yours has been replaced.")
        self._state.edit(recipe=earlier, earlier_recipe=None)

    def mapper(self, model: Model) -> Callable[[Progress], xr.DataArray]:
        """Return work that gives a model's map of the cube in view: at once, if it is there."""
        opened, shown, batch = self._state.opened, self.prediction.value, self.batch(model)
        assert opened is not None
        model = self.as_shown(model)
        if shown and shown.model is model and shown.is_complete and self.prediction.is_current:
            return lambda _: shown.overlay.source
        return lambda progress: list(model_map(model, opened, batch, progress))[-1].overlay.source

    def shown_map(self) -> tuple[str, Callable[[Progress], xr.DataArray]]:
        """Return what the canvas shows, "map" or "preview", and work that gives it whole."""
        self._state.need_cube()
        if (shown := self.prediction.value) is None:
            if self._wants_preview(self._state.project):
                raise DataError(self.prediction.problem or "The preview is still being made.")
            return "map", self.mapper(self.need_model())
        source = shown.overlay.source

        def whole(progress: Progress) -> xr.DataArray:
            return computed(source, progress=progress, what="Mapping")

        return "preview" if shown.is_preview or shown.is_provisional else "map", whole

    def need_model(self) -> Model:
        """Return the model, or say that there is none."""
        if (model := self._state.project.model) is None:
            raise DataError("There is no model yet. Press Train, or load one.")
        return model

    def batch(self, model: Model) -> str | None:
        """Return the day, or other batch, by which a model scales the cube in view."""
        state = self._state
        entry = state.project.entry(state.opened.entry.id) if state.opened else None
        return None if entry is None else state.project.batch_of(entry, model.recipe)

    def _replace_recipe(self, recipe: Recipe, **changes: Any) -> bool:
        """Return whether a recipe of the user's own had to be put aside."""
        project = self._state.latest()
        loaded = project.model.recipe if project.model and project.trained_on is None else None
        is_own = project.recipe not in (recipe, project.pick and project.pick.recipe, loaded)
        earlier = project.recipe if is_own else project.earlier_recipe
        self._state.edit(recipe=recipe, earlier_recipe=earlier, **changes)
        return is_own and earlier != Recipe()

    def _forget(self) -> None:
        self.previous = None

    def _drop_provisional(self) -> None:
        if self._provisional is not None and not self._state.tasks.is_busy("model"):
            self._provisional = None
            self._follow()

    def _wants_preview(self, project: Project) -> bool:
        is_old = project.model_is_stale and project.returned_at != project.stamp
        unsettled = project.model is None or is_old
        paints = (project.paint[e.id] for e in project.labelled() if e.id in project.paint)
        classes = {value for paint in paints for value in paint.counts}
        return self.live and unsettled and project.learns_from_paint and len(classes) > 1

    def _follow(self) -> None:
        opened, project, found = self._state.opened, self._state.project, self._masking.found.value
        if opened is not None and self._wants_preview(project):
            mask = None if found is None else found.mask.pixels
            shown, region = self.prediction.value, self._state.in_view
            before = shown.overlay.pixels if shown is not None and shown.is_preview else None
            work = partial(preview_map, self._previewer, project, opened, mask, region, before)
            paint = [
                (e.source, project.paint[e.id]) for e in project.labelled() if e.id in project.paint
            ]
            self.prediction.follow(opened, (paint, project.legend, found), work)
        elif opened is not None and (model := self._provisional) is not None:
            batch, model = self.batch(model), self.as_shown(model)
            work = partial(provisional_map, model, opened, batch)
            self.prediction.follow(opened, (model, batch), work)
        elif opened is not None and (model := project.model) is not None:
            batch, model = self.batch(model), self.as_shown(model)
            self.prediction.follow(opened, (model, batch), partial(model_map, model, opened, batch))
        else:
            self.prediction.follow(opened, None, None)
