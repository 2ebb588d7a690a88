"""The held-out score, the overlay that the Check page shows, and the places worth a look."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, some_of
from napari_hsi.core.formatting import number_text
from napari_hsi.gui.state import findings
from napari_hsi.gui.state.curves import Curves, PlotLine
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.exports import Savable
from napari_hsi.gui.state.findings import Finding
from napari_hsi.gui.state.learning import Learning
from napari_hsi.gui.state.overlays import PINK
from napari_hsi.gui.state.project_state import ProjectState, Spot
from napari_hsi.gui.state.study import STALE, Study
from napari_hsi.gui.state.tasks import Work
from napari_hsi.project.history import with_score
from napari_hsi.project.project import Project
from napari_hsi.project.scoring import Holdout, Score, scores, what_scoring_needs
from napari_hsi.qa.charts import Chart
from napari_hsi.qa.mistakes import cell_samples, cell_spectra, worst_samples
from napari_hsi.qa.score_charts import scores_by_chart

if TYPE_CHECKING:
    from napari_hsi.learn.evaluation.result import Evaluation

VIEWS = {
    "errors": "Errors, when held out",
    "held out": "Predictions, when held out",
    "chosen": "The chosen samples",
    "map": "The model's map",
    "doubt": "Doubt",
    "unfamiliar": "Unfamiliar material",
    "changed": "What retraining changed",
}
OF_THE_SCORE = ("errors", "held out", "chosen")
NOT_THE_MODEL = "This score is of new models trained on these labels, and not of the one in use."
PATCH = 24
"""The pixels of a cell are visited in squares of this side."""
PLOTTED = 20


@dataclass(frozen=True, eq=False)
class Chosen:
    """A cell of the confusion matrix, or a point of a regression."""

    name: str
    samples: pd.DataFrame
    cell: tuple[str, str] | None = None


def locked_stamp(project: Project) -> tuple[str, str | None]:
    """Return what a score on the locked set rests on, besides the training."""
    return project.locked_set.stamp, project.model_stamp if project.model_is_loaded else None


class Checking:
    """What the Check page shows and does."""

    def __init__(self, state: ProjectState, learning: Learning, curves: Curves) -> None:
        self._state, self._learning, self._curves = state, learning, curves
        self.score: Study[Score] = Study(state, "score", "Scoring")
        self.scheme, self.holdout = "folds", Holdout()
        self.finding = Derived[Finding](state.tasks, "check", "Drawing")
        self.by: str | None = None
        self.each = Derived[tuple[Chart, str]](state.tasks, "score each", "Scoring")
        """The score for each value of the column ``by``."""
        self.view, self._is_watched = "map", False
        self.chosen: Chosen | None = None
        self._visited: tuple[Any, int] = (None, 0)
        self._objects = findings.ObjectCache()
        state.changed.connect(self._follow)
        self.score.changed.connect(self._take_score)

    @property
    def is_stale(self) -> bool:
        """Whether the overlay is of earlier labels or settings."""
        old = (
            self.score.is_stale if self.view in OF_THE_SCORE else self._state.project.model_is_stale
        )
        return old or not self.finding.is_current

    @property
    def is_of_model(self) -> bool:
        """Whether the score is a final and honest one, of the model in use."""
        project, score = self._state.project, self.score.value
        if score is None or score.is_provisional or score.aside:
            return False
        if project.model_is_loaded:
            return self.score.reads is locked_stamp and not self.score.is_stale
        return project.trained_on == self.score.stamp

    @property
    def caveat(self) -> str:
        """What must stand before a score that could be taken for a loaded or updated model's."""
        misleads = self._state.project.model_is_loaded and self.score.reads is not locked_stamp
        return NOT_THE_MODEL if misleads else ""

    @property
    def needs(self) -> str:
        """What the user must do before the view can be drawn."""
        if self._state.opened is None:
            return "Overlays need a cube."
        if self.view in OF_THE_SCORE and self.score.value is None:
            return "Press Score to see this."
        if self.view == "chosen" and self.chosen is None:
            return "Click in the chart above."
        if self.view not in OF_THE_SCORE and self._state.project.model is None:
            return "Train a model to see this."
        if self.view == "changed" and self._learning.previous is None:
            return "Correct the labels and retrain to see this."
        return ""

    def watch(self, is_watched: bool) -> None:
        """Draw overlays only while the page is in view, since each may read the whole cube."""
        self._is_watched = is_watched
        if not is_watched:
            self._choose(None)
        self._follow()

    def evaluate(self) -> None:
        """Score the recipe on what the scheme holds out."""
        state, scheme = self._state, self.scheme

        def keep(score: Score, scored: Project) -> None:
            if not score.is_provisional:
                state.update(with_score(state.latest(), scored, scheme, score))

        reads = locked_stamp if scheme == "locked" else lambda _: None
        needs = partial(what_scoring_needs, scheme)
        self.score.start(partial(scores, scheme, self.holdout), reads, keep, needs)

    def savable(self) -> Savable:
        """Return the score with each held-out prediction."""
        evaluation, found = self.need_score(), self.score.value
        if found is not None and found.is_provisional:
            raise DataError("This score is provisional. Export the final one.")
        if found is not None and not found.has_spectra:
            raise DataError("The spectra of this earlier score were not kept. Score again.")
        notices = [STALE] if self.score.is_stale else []
        notices += filter(None, [self.caveat])
        if found is not None and found.aside:
            notices += [found.headline, found.aside]
        rows, project = evaluation.predictions, self._state.project
        if self.each.value is not None:
            evaluation = replace(evaluation, by=self.by)
        is_alike = self.is_of_model or project.trained_on == self.score.stamp
        model = project.model if is_alike else None
        return Savable(evaluation, rows.set_axis(rows.index + 1), " ".join(notices), model)

    def score_each(self, column: str | None) -> None:
        """Give the score for each value of a column too."""
        self.by = column
        self._follow()

    def shown_score(self) -> "Evaluation":
        """Return the evaluation, or of several values that of the one in view."""
        parts = self.need_score().by_target
        return parts.get(self._learning.shown_value or "") or next(iter(parts.values()))

    def show(self, view: str) -> None:
        """Draw another overlay."""
        self.view = view
        if view != "chosen":
            self._choose(None)
        self.finding.forget()
        self._follow()

    def retrain(self) -> None:
        """Train on the corrected labels, and then show what that changed."""
        had_model = self._state.project.model is not None
        self._learning.train(lambda: self.show("changed" if had_model else "map"))

    def choose_cell(self, true: str, predicted: str) -> None:
        """Go to the samples of a cell, and plot them against the means of the two classes."""
        evaluation = self.need_score()
        samples = cell_samples(evaluation, true, predicted)
        if samples.empty:
            raise DataError(f"No sample of {true} was taken for {predicted}.")
        found = cell_spectra(evaluation, true, predicted, count=PLOTTED)
        axis, legend = Axis.of(evaluation.samples.table), evaluation.legend
        name = f"{true}, right" if true == predicted else f"{true} taken for {predicted}"
        curves = [PlotLine(name, "#909090", axis, row, is_faint=True) for row in found.spectra]
        for label, mean in {true: found.true_mean, predicted: found.predicted_mean}.items():
            if mean is not None:
                color = legend.colors[legend.names.index(label)]
                curves.append(PlotLine(f"mean {label}", color, axis, mean))
        self._choose(Chosen(name, samples, (true, predicted)), tuple(curves))

    def choose_point(self, index: int) -> None:
        """Go to one held-out sample of a regression, and plot it against the mean of all."""
        evaluation = self.shown_score()
        sample, table = evaluation.predictions.iloc[[index]], evaluation.samples.table
        name = " predicted as ".join(
            number_text(sample[n].iloc[0], 4) for n in ("true", "predicted")
        )
        axis, others = Axis.of(table), evaluation.samples.subsample(2000, 0).rows
        curves = (
            PlotLine(name, PINK, axis, table.values[sample.index[0]]),
            PlotLine("mean of all", "#56b4e9", axis, table.values[others].mean(axis=0)),
        )
        self._choose(Chosen(name, sample), curves)

    def visit_next(self) -> None:
        """Go to the next place that the view points at, the worst first."""
        if needs := self.needs:
            raise DataError(needs)
        tour: Any
        if self.view in OF_THE_SCORE:
            evaluation = self.shown_score()
            samples = self.chosen.samples if self.chosen else worst_samples(evaluation, 5000)
            spots, tour = self._spots_of(samples), (evaluation, self.chosen)
        elif (found := self.finding.value) is None or not self.finding.is_current:
            raise DataError(self.finding.problem or "The overlay is still being drawn.")
        else:
            spots, tour = found.spots, (found, None)
        if not spots:
            self._state.say("There is no such place here.")
            return
        index = (self._visited[1] + 1) % len(spots) if self._visited[0] == tour else 0
        self._visited = tour, index
        self._state.go_to(spots[index])
        self._state.say(f"Place {index + 1} of {len(spots):,}: {spots[index].note}.")

    def need_score(self) -> "Evaluation":
        """Return the evaluation, or say that there is none."""
        if self.score.value is None:
            raise DataError("There is no score yet. Press Score.")
        return self.score.value.evaluation

    def _choose(self, chosen: Chosen | None, curves: tuple[PlotLine, ...] = ()) -> None:
        self.chosen, score = chosen, self.score.value
        curves = curves if score is not None and score.has_spectra else ()
        self._curves.set_extra(curves, self.need_score().samples.history.steps if chosen else ())
        if chosen is not None and self.score.project.from_tables:
            rows = some_of([str(row + 1) for row in sorted(chosen.samples.index)], 20)
            self._state.say(f"{chosen.name}: row {rows}.")
        elif chosen is not None:
            self.show("chosen")
            self.visit_next()
        elif self.view == "chosen":
            self.view = "errors"

    def _spots_of(self, samples: pd.DataFrame) -> list[Spot]:
        if self.score.project.from_tables:
            return []
        scored, kept = self.score.project, {entry.id for entry in self._state.project.entries}
        id_of = {entry.name: entry.id for entry in scored.entries if entry.id in kept}
        samples = samples[samples["cube"].isin(id_of)].reset_index(drop=True)
        if "object" in samples:
            sizes = 2 * np.sqrt(samples["area"]) if "area" in samples else [PATCH] * len(samples)
            notes = [f"object {number}" for number in samples["object"]]
        else:
            patches = samples.groupby(
                [samples["cube"], samples["y"] // PATCH, samples["x"] // PATCH]
            )
            count = patches["y"].transform("size")
            samples = samples.assign(count=count)[patches.cumcount() == count // 2]
            samples = samples.sort_values("count", ascending=False, kind="stable")
            sizes, notes = [PATCH / 2] * len(samples), [f"{n:,} px" for n in samples["count"]]
        rows = zip(samples["cube"], samples["y"], samples["x"], sizes, notes, strict=True)
        return [Spot(id_of[c], y, x, size, f"{note} of {c}") for c, y, x, size, note in rows]

    def _take_score(self) -> None:
        self.show("map" if self.score.value is None else "errors")
        if self.score.value is not None and self._is_watched and self.score.project.labelled():
            scored = set(self.need_score().predictions["cube"].unique())
            ids = [entry.id for entry in self.score.project.entries if entry.name in scored]
            if ids and self._state.current not in ids and self._state.project.entry(ids[0]):
                self._state.turn_to(ids[0])

    def _follow(self) -> None:
        if self.score.value is None or self.by is None:
            self.each.follow(None, None, None)
        else:
            shown, by = self.shown_score(), self.by
            self.each.follow(shown, by, lambda _: _for_each(shown, by))
        if not self._is_watched or self.needs:
            self.finding.follow(None, None, None)
        else:
            self.finding.follow(self._state.opened, *self._work())

    def _work(self) -> tuple[Any, Work]:
        opened, view, learning = self._state.opened, self.view, self._learning
        assert opened is not None
        if view in OF_THE_SCORE:
            evaluation, entry = self.shown_score(), self.score.project.entry(opened.entry.id)
            name = entry.name if entry and entry.source == opened.entry.source else None
            name = None if self.score.project.from_tables else name
            chosen = (self.chosen.name, self.chosen.samples.index) if self.chosen else None
            # With no mask, the samples are the painted regions and not the one object of the cube.
            drawn = evaluation.recipe.mask is None and self.score.project.is_painted(opened.entry)
            objects = None if drawn else self._objects
            work = partial(findings.of_score, view, evaluation, opened, name, chosen, objects)
            return (view, evaluation, self.chosen), work
        model, before = learning.need_model(), learning.previous
        if view == "changed" and before is not None:
            maps = learning.mapper(before), learning.mapper(model)
            return (view, before, learning.as_shown(model)), partial(
                findings.of_change, opened, *maps
            )
        batch = learning.batch(model)
        if view == "map":
            return (view, learning.as_shown(model), batch), partial(
                findings.of_map, learning.mapper(model)
            )
        draw = findings.of_doubt if view == "doubt" else findings.of_unfamiliar
        return (view, model, batch), partial(draw, opened, model, batch)


def _for_each(evaluation: "Evaluation", column: str) -> tuple[Chart, str]:
    by_column = replace(evaluation, by=column)
    *_, scores = by_column.tables().values()
    return scores_by_chart(by_column, scores), by_column.remarks()[0]
