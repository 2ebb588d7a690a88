"""The history of models as the Check page shows it, and the score that outlives the window."""

from functools import partial

from napari_hsi.core.errors import DataError
from napari_hsi.core.progress import Progress
from napari_hsi.gui.state.checking import Checking, locked_stamp
from napari_hsi.gui.state.derived import Derived
from napari_hsi.gui.state.learning import Learning
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.predict.model import Model, load_model
from napari_hsi.project import history
from napari_hsi.project.records import Record


class ModelHistory:
    """Compares two models, goes back to one, and brings back the score of a reopened project."""

    def __init__(self, state: ProjectState, learning: Learning, checking: Checking) -> None:
        self._state, self._learning, self._checking = state, learning, checking
        self.comparison = Derived[str](state.tasks, "two models")
        state.started.connect(self._bring_back_score)

    def record(self, number: int | None) -> Record | None:
        """Return the model of this number."""
        return next((one for one in self._state.project.history if one.number == number), None)

    def compare(self, one: Record | None, other: Record | None) -> None:
        """Work out how two models differ."""
        work = (lambda _: history.compared(one, other)) if one and other else None
        self.comparison.follow(self._state.project.history, (one, other), work)

    def go_back(self, number: int | None) -> None:
        """Make an earlier recipe and model the project's, with their score."""
        state, record = self._state, self._need(number)

        def read(progress: Progress) -> Model | None:
            return None if record.model is None else record.model.read(load_model)

        def take(model: Model | None) -> None:
            self._learning.previous = state.project.model
            state.update(history.gone_back(state.latest(), record, model))
            self._bring_back_score()
            if model is None:
                state.say(f"Model {number} was scored but never trained. It is being trained now.")
                state.tasks.drop("model")
                self._learning.train()
            else:
                state.say(f"Model {number}, of {record.when}, is in use again.")

        self._learning.replace_model(read, take)

    def remove(self, number: int | None) -> None:
        """Take a model out of the history, and its files out of the project's folder."""
        self._state.update(history.without(self._state.latest(), self._need(number)))

    def _need(self, number: int | None) -> Record:
        if (record := self.record(number)) is None:
            raise DataError("Select a model in the table first.")
        return record

    def _bring_back_score(self) -> None:
        project, study = self._state.project, self._checking.score
        study.forget()
        if (record := self.record(project.score_shown)) is not None and record.score is not None:
            read = partial(history.read_score, record)
            if record.locked_stamp is None:
                study.bring_back(read, record.stamp)
            elif record.is_loaded:
                was = record.locked_stamp, record.stamp
                study.bring_back(read, project.stamp, locked_stamp, was)
            else:
                study.bring_back(read, record.stamp, locked_stamp, (record.locked_stamp, None))
