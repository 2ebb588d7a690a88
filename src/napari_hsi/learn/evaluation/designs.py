"""Ways to hold samples out other than folds: three parts, pairs of data sets, transfer."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from napari_hsi.core.arguments import checked
from napari_hsi.core.errors import DataError, HsiError, RecipeError
from napari_hsi.core.formatting import number_text, plain_table
from napari_hsi.core.notebook import ShownInNotebooks
from napari_hsi.core.progress import Progress, held_at, silent, tracked
from napari_hsi.core.table import PARTS, as_table, columns_of
from napari_hsi.core.typing import Indices
from napari_hsi.core.wording import in_sentence, title_of
from napari_hsi.io.tables.columns import find_column
from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.evaluation.evaluate import evaluate_split
from napari_hsi.learn.evaluation.result import Evaluation
from napari_hsi.learn.failures import noting_failure
from napari_hsi.learn.groups import Groups, find_groups, lone_classes, with_copies_together
from napari_hsi.learn.splits import FOLDS, Fold, Split, assign_folds, buffer_for, held_out
from napari_hsi.learn.training import dataset_for, recipe_and_samples, suited_to
from napari_hsi.learn.validation import Cubes, Folds, Validation
from napari_hsi.recipes.classifier import Auto
from napari_hsi.recipes.recipe import Recipe, RecipeLike, as_recipe

SHARES = (0.6, 0.2, 0.2)
MAX_SETS = 30


@checked
def split_table(
    table: xr.DataArray,
    shares: Sequence[float] = SHARES,
    *,
    group: str | None = None,
    regression: bool = False,
    recipe: RecipeLike = None,
    seed: int = 0,
) -> tuple[xr.DataArray, ...]:
    """Split a table into training, validation and test parts that share no group.

    An image stays whole, as do the tiles of one tray and the copies of one scan. A class that some
    part lacks is named in the notes of every model and score from the parts.

    Parameters
    ----------
    table
        Labelled spectra, as from `extract` or `open_table`.
    shares
        The sizes of two or three parts, in any unit. They are met as nearly as whole groups allow.
    group
        The column whose groups stay whole. By default they are found as by `evaluate`.
    regression
        Whether the labels are measured values, even where they are a few whole numbers.
    recipe
        Take the labels as this recipe does. By default they are taken as by ``auto``.
    seed
        The seed of everything random.

    Returns
    -------
    tuple of xarray.DataArray
        The training, validation and test tables or, for two shares, training and test.

    Notes
    -----
    A split is refused if there are fewer groups than parts, or if fewer than two classes reach
    every part.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> [len(part) for part in hsi.split_table(table, (50, 25, 25))]
    [80, 40, 40]
    """
    if len(shares) not in PARTS or not all(0 < share < np.inf for share in shares):
        raise RecipeError(f"Give two or three shares above 0, such as 60, 20, 20; not {shares}.")
    reader = Recipe(classifier=Auto(regression=True)) if regression else as_recipe(recipe)
    samples = dataset_for(suited_to(reader, table := as_table(table)), table)
    groups, names = find_groups(samples, group), PARTS[len(shares)]
    merged_groups = with_copies_together(samples, groups)[0]
    if merged_groups.count < len(shares):
        copies = "" if merged_groups is groups else " that are not copies of each other"
        raise DataError(
            f"{len(shares)} parts need at least {len(shares)} {groups.what}, but there are only "
            f"{merged_groups.count}{copies}. Add some, or name a column with smaller groups."
        )
    part_of = assign_folds(samples, merged_groups, [share / sum(shares) for share in shares], seed)
    kept = np.ones(len(samples), bool)
    for later in range(1, len(shares) if groups.buffer else 0):
        clear = held_out(samples, part_of == later, "", groups.buffer).train
        kept &= (part_of >= later) | np.isin(np.arange(len(samples)), clear)
    indices = [np.flatnonzero(kept & (part_of == number)) for number in range(len(shares))]
    notes = json.dumps(
        [*samples.notes, *_part_notes(samples, groups, dict(zip(names, indices, strict=True)))]
    )
    classes = json.dumps(samples.legend.names)
    parts = [samples[own].to_table().assign_attrs(notes=notes, classes=classes) for own in indices]
    if groups.are_samples:
        return tuple(parts)
    # The parts keep what they were split by, so that they are known not to overlap.
    values = groups.codes if groups.names is None else groups.names[groups.codes]
    return tuple(
        part.assign_coords(group=("sample", values[own]))
        for part, own in zip(parts, indices, strict=True)
    )


def pairwise_split(samples: Dataset, column: str) -> Split:
    """Return a fold for each ordered pair of a column's values: train on one, score the other."""
    sets, members = _sets(samples, column)
    folds = tuple(
        Fold(f"{one} > {other}", members[one], members[other])
        for one, other in itertools.permutations(members, 2)
    )
    method = f"{len(folds)} rounds, trained on one {column} and scored on another"
    return Split(folds, method, sets)


@checked
def evaluate_pairwise(
    recipe: RecipeLike,
    table: xr.DataArray,
    column: str,
    *,
    cubes: Cubes | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Train on each data set and score on each other one: three sets make six rounds.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    table
        Labelled spectra, as from `extract` or `open_table`.
    column
        The column that names each sample's data set.
    cubes
        The cubes that the table came from. Only a recipe with spatial context needs them.
    progress
        Called with (done, total, what) as the job goes on.
    **options
        Further options of validation, as in `evaluate`.

    Returns
    -------
    Evaluation
        Its ``fold_scores`` has a row for each round.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> len(hsi.evaluate_pairwise("lda", table, "tray").fold_scores)
    12
    """
    recipe, samples = recipe_and_samples(recipe, table)
    column = find_column(column, columns_of(samples.table), "the table")
    split = pairwise_split(samples, column)
    result = evaluate_split(recipe, samples, split, Validation.of(cubes=cubes, **options), progress)
    return replace(result, notes=(*result.notes, *spanning_notes(samples, column)))


@dataclass(frozen=True, eq=False, repr=False)
class Transfer(ShownInNotebooks):
    """How a recipe carries over between crops or batches."""

    column: str
    names: tuple[str, ...]
    evaluations: dict[tuple[str, str], Evaluation]
    """By (trained on, tested on)."""
    failures: dict[tuple[str, str], str]
    notes: tuple[str, ...]

    @property
    def main_score(self) -> str:
        """The score that ``grid`` shows by default."""
        return next(iter(self.evaluations.values())).main_score

    def grid(self, score: str | None = None) -> pd.DataFrame:
        """Return a score by training set (rows) and test set; NaN where there is none."""
        scores = self.table
        if (score := score or self.main_score) not in scores:
            raise DataError(f"There is no score {score!r}. Choose from: {', '.join(scores)}.")
        rows, columns = (pd.Index(self.names, name=name) for name in scores.index.names)
        return scores[score].unstack().reindex(index=rows, columns=columns)

    @property
    def table(self) -> pd.DataFrame:
        """Every score of every pair."""
        index = pd.MultiIndex.from_tuples(self.evaluations, names=["trained on", "tested on"])
        return pd.DataFrame([result.scores for result in self.evaluations.values()], index)

    @property
    def predictions(self) -> pd.DataFrame:
        """The held-out predictions of every pair, with what each was trained on."""
        pairs = self.evaluations.items()
        return pd.concat([e.predictions.assign(trained_on=one) for (one, _), e in pairs])

    def summary(self) -> str:
        """Return the headline: the mean score within sets, and between them."""
        scores = self.table[self.main_score]
        same = np.array([one == other for one, other in scores.index])
        cases = {f"within a {self.column}": same, f"from one {self.column} to another": ~same}
        means = [
            f"{number_text(scores[at].mean())} {words}" for words, at in cases.items() if at.any()
        ]
        return f"Mean {in_sentence(self.main_score)} {', and '.join(means)}."

    def tables(self) -> dict[str, pd.DataFrame]:
        return {title_of(self.main_score): self.grid()}

    def __repr__(self) -> str:
        grid = plain_table(self.grid())
        return "\n".join([grid, self.summary(), *self.notes])


@checked
def evaluate_transfer(
    recipe: RecipeLike,
    table: xr.DataArray,
    column: str,
    *,
    folds: Folds = FOLDS,
    cubes: Cubes | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Transfer:
    """Train on each crop or batch and test on each, to see how well a recipe transfers.

    Parameters
    ----------
    recipe
        A `Recipe`, the name of a preset or classifier, a TOML file or a scikit-learn estimator.
    table
        Labelled spectra, as from `extract` or `open_table`.
    column
        The column that names each sample's crop or batch.
    folds
        Where a set is tested on itself, its own groups are held out in this many folds.
    cubes
        The cubes that the table came from. Only a recipe with spatial context needs them.
    progress
        Called with (done, total, what) as the job goes on.
    **options
        Further options of validation, as in `evaluate`.

    Returns
    -------
    Transfer
        A score for each pair. A pair that cannot be scored is named in the notes.

    Examples
    --------
    >>> import napari_hsi as hsi
    >>> table = hsi.open_table("sample_data/spectra.csv", group="tray")
    >>> table["season"] = ("sample", [2025] * 80 + [2026] * 80)
    >>> hsi.evaluate_transfer("lda", table, "season").grid().shape
    (2, 2)
    """
    recipe, samples = recipe_and_samples(recipe, table)
    column = find_column(column, columns_of(samples.table), "the table")
    sets, members = _sets(samples, column)
    validation = Validation.of(folds, cubes=cubes, **options)
    pairs, what = list(itertools.product(members, repeat=2)), "Testing transfer"
    evaluations, errors = {}, dict[tuple[str, str], HsiError]()
    for done, (one, other) in enumerate(tracked(pairs, progress, what)):
        with noting_failure((one, other), errors):
            if one == other:
                part, split = _split_within(recipe, samples[members[one]], validation)
            else:
                part = samples[np.concatenate([members[one], members[other]])]
                tested = np.arange(len(part)) >= len(members[one])
                method = f"trained on {column} {one}, scored on {other}"
                fold = held_out(part, tested, other)
                split = Split((fold,), method, Groups(tested.astype(int), sets.what))
            inner = held_at(progress, done, len(pairs), what)
            evaluations[one, other] = evaluate_split(recipe, part, split, validation, inner)
    if not evaluations:
        raise next(iter(errors.values()))
    notes = [f"Trained on {a} and tested on {b}: {error}" for (a, b), error in errors.items()]
    notes += [note for result in evaluations.values() for note in result.notes]
    if any(result.split.groups.are_samples for result in evaluations.values()):
        notes.append(f"Within a {column} no groups could be held out, so the diagonal may be high.")
    notes += spanning_notes(samples, column)
    failures = {pair: str(error) for pair, error in errors.items()}
    return Transfer(column, tuple(members), evaluations, failures, tuple(dict.fromkeys(notes)))


def spanning_notes(samples: Dataset, column: str) -> list[str]:
    """Say so if a group, such as a plant that was scanned on several days, is in two sets."""
    if (values := samples.column("group")) is None:
        values = samples.column("cube")
    if values is None:
        return []
    spread = pd.Series(find_groups(samples, column).codes).groupby(values).nunique()
    if not len(shared := spread.index[spread > 1]):
        return []
    return [
        f"{len(shared)} groups (such as {shared[0]}) occur in more than one {column}. If they are "
        f"the same plants or images, scores from one {column} to another are too high."
    ]


def _sets(samples: Dataset, column: str) -> tuple[Groups, dict[str, Indices]]:
    sets = find_groups(samples, column)
    if sets.names is None or not 2 <= sets.count <= MAX_SETS:
        raise DataError(
            f"The column {column!r} must have 2 to {MAX_SETS} different values, but has "
            f"{sets.count:,}. Name the column of the data set, crop or batch."
        )
    return sets, {str(name): np.flatnonzero(sets.codes == n) for n, name in enumerate(sets.names)}


def _split_within(
    recipe: Recipe, samples: Dataset, validation: Validation
) -> tuple[Dataset, Split]:
    groups = find_groups(samples)
    if groups.count == 1:  # the set is itself the group, so smaller ones must do
        groups = find_groups(
            replace(samples, table=samples.table.drop_vars("group", errors="ignore"))
        )
    return samples, validation.split(samples, recipe.seed, buffer=buffer_for(recipe), groups=groups)


def _part_notes(samples: Dataset, groups: Groups, parts: dict[str, Indices]) -> list[str]:
    if empty := [name for name, indices in parts.items() if not len(indices)]:
        raise DataError(f"Too few samples are left for the {empty[0]} part. Label more.")
    notes = []
    if groups.are_samples:
        notes.append(
            "The table has no groups, so rows were assigned one by one. If several come from one "
            "plant, image or batch, name that column as the group, or the scores are too high."
        )
    if not samples.legend.names:
        return notes
    present, lone, gaps = np.unique(samples.targets), lone_classes(samples, groups), []
    found = {name: np.unique(samples.targets[indices]) for name, indices in parts.items()}
    for code in present:
        if lacking := [name for name, codes in found.items() if code not in codes]:
            cause = "one group only" if code in lone else f"too few {groups.what}"
            gaps.append(
                f"{samples.legend.names[code]} lies in {cause}, so it is not in the "
                f"{' or '.join(lacking)} part and cannot be scored there."
            )
    if len(present) - len(gaps) < min(2, len(present)):
        raise DataError(
            f"Fewer than two classes reach every part. {' '.join(gaps[:3])} "
            f"Label each class in at least {len(parts)} {groups.what}."
        )
    return notes + gaps
