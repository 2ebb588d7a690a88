"""What a project remembers of earlier work. The large parts lie in files until they are needed."""

import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from napari_hsi.core.files import atomic_path
from napari_hsi.predict.model import Model
from napari_hsi.project.archive import write_archive
from napari_hsi.project.entries import new_id
from napari_hsi.recipes.recipe import Recipe

HISTORY = "history"
LOADED = "loaded "
KEPT_NAME = re.compile(r"[0-9a-f]{12}\.(npz|hsi)")


@dataclass(frozen=True)
class SearchWinner:
    """A recipe that a search picked on the project's own labels, so its score is biased."""

    recipe: Recipe
    honest_score: str
    """The search's score on samples that took no part in it; empty if it gave none."""
    stamp: str
    """That of the labels that were searched, with this recipe."""
    seen: tuple[str, ...] = ()
    """The ids of the cubes that were searched. Locking one later does not make it external."""
    slots: tuple[str, ...] = ()
    """The slots of the recipe that this search, or one that it built on, changed."""

    def to_stored(self) -> dict[str, Any]:
        """Return plain values, for JSON."""
        return vars(self) | {"recipe": self.recipe.to_dict()}

    @classmethod
    def from_stored(cls, stored: dict[str, Any] | None) -> Self | None:
        """Rebuild what ``to_stored`` gave."""
        if not stored:
            return None
        recipe = Recipe.from_dict(stored["recipe"])
        seen, slots = (tuple(map(str, stored.get(key, ()))) for key in ("seen", "slots"))
        return cls(recipe, str(stored["honest_score"]), str(stored["stamp"]), seen, slots)


@dataclass(eq=False)
class Kept:
    """A model or a result. It is held in memory only until it has been saved."""

    stored: Any
    """The value, or its file."""
    name: str

    @classmethod
    def of(cls, value: object) -> Self:
        """Give a value a file's name."""
        return cls(value, new_id() + (".hsi" if isinstance(value, Model) else ".npz"))

    @classmethod
    def in_folder(cls, folder: Path, name: str | None) -> Self | None:
        """Return what a project's folder holds under a name, unless it has been deleted."""
        if name is not None and not KEPT_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not a name of ours")
        path = folder / HISTORY / (name or "")
        return cls(path, name) if name and path.exists() else None

    def read(self, reader: Callable[[Path], Any]) -> Any:
        """Return the value."""
        stored = self.stored
        return reader(stored) if isinstance(stored, Path) else stored

    def save(self, folder: Path) -> None:
        """Write it to a project's folder, unless it is there."""
        stored, path = self.stored, folder / HISTORY / self.name
        if isinstance(stored, Model):
            stored.save(path)
        elif not isinstance(stored, Path):
            write_archive(stored, path, compress=True)
        elif stored.exists() and not path.exists():
            with atomic_path(path) as draft:
                shutil.copyfile(stored, draft)
        self.stored = path


@dataclass(frozen=True, eq=False)
class Record:
    """A model of the history: how it was set up, and what it scored."""

    number: int
    time: datetime
    stamp: str
    """That of the project at the time; for a loaded or updated model, ``LOADED`` and its own."""
    recipe: Recipe
    pick: SearchWinner | None = None
    label_column: str | None = None
    group_column: str | None = None
    from_tables: bool = False
    merges: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    further_labels: tuple[str, ...] = ()
    scheme: str = ""
    """What was held out; empty for a model that was never scored."""
    locked_stamp: str | None = None
    """That of the locked set, if the score is of it."""
    headline: str = ""
    brief: str = ""
    """The main score alone."""
    model: Kept | None = None
    """None if the recipe was scored and never trained."""
    score: Kept | None = None

    @property
    def setup(self) -> dict[str, Any]:
        """The fields that it has in common with a project."""
        return {name: getattr(self, name) for name in SETUP}

    @property
    def is_loaded(self) -> bool:
        """Whether its model was loaded or updated, and not trained on the project's labels."""
        return self.stamp.startswith(LOADED)

    @property
    def when(self) -> str:
        """The time as the window gives it."""
        return f"{self.time.day} {self.time:%b %Y, %H:%M}"

    def to_stored(self) -> dict[str, Any]:
        """Return plain values, for JSON."""
        return vars(self) | {
            "time": self.time.isoformat(timespec="seconds"),
            "recipe": self.recipe.to_dict(),
            "pick": self.pick and self.pick.to_stored(),
            "model": self.model and self.model.name,
            "score": self.score and self.score.name,
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any], folder: Path) -> Self:
        """Rebuild what ``to_stored`` gave."""
        texts: dict[str, Any] = {n: str(stored[n]) for n in ("scheme", "headline", "brief")}
        for name in ("label_column", "group_column", "locked_stamp"):
            texts[name] = None if stored[name] is None else str(stored[name])
        return cls(
            int(stored["number"]),
            datetime.fromisoformat(stored["time"]),
            str(stored["stamp"]),
            Recipe.from_dict(stored["recipe"]),
            SearchWinner.from_stored(stored["pick"]),
            from_tables=bool(stored["from_tables"]),
            merges={new: tuple(map(str, olds)) for new, olds in stored["merges"].items()},
            further_labels=tuple(map(str, stored.get("further_labels", ()))),
            model=Kept.in_folder(folder, stored["model"]),
            score=Kept.in_folder(folder, stored["score"]),
            **texts,
        )


SETUP = (
    "recipe",
    "pick",
    "label_column",
    "group_column",
    "from_tables",
    "merges",
    "further_labels",
)
