"""A genetic search for the best subset of a given size."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from napari_hsi.core.typing import Indices

Subset = tuple[int, ...]
"""Indices, in ascending order."""

MUTATION_STEPS = (-2, -1, 1, 2)


def evolve(
    fitness: Callable[[list[Subset]], Iterable[float]],
    total: int,
    size: int,
    *,
    population: int,
    starts: Sequence[Subset] = (),
    seed: int = 0,
) -> Iterator[Subset]:
    """Yield the fittest ``size`` of ``total`` indices after each generation, without end.

    The first generation is ``starts`` and random subsets. Each child draws its indices from two
    parents, each the fitter of a random pair, and has one index mutated. The fittest of parents
    and children survive, so the best is never lost. ``fitness`` gets all new subsets at once.
    """
    random, known = np.random.default_rng([seed, size]), dict[Subset, float]()
    drawn = (random.choice(total, size, replace=False) for _ in range(population - len(starts)))
    members = [*starts, *map(as_subset, drawn)]
    while True:
        members = list(dict.fromkeys(members))
        if new := [member for member in members if member not in known]:
            known.update(zip(new, fitness(new), strict=True))
        members = sorted(members, key=known.__getitem__, reverse=True)[:population]
        yield members[0]
        parents = random.integers(len(members), size=(population, 2, 2)).min(axis=2)
        members += [_child(members[a], members[b], total, random) for a, b in parents.tolist()]


def as_subset(indices: Indices | Sequence[int]) -> Subset:
    """Return the indices as a sorted tuple, so that equal subsets compare equal."""
    return tuple(sorted(map(int, indices)))


def _child(mother: Subset, father: Subset, total: int, random: np.random.Generator) -> Subset:
    shared = set(mother) & set(father)
    either = sorted(set(mother) ^ set(father))
    random.shuffle(either)
    indices = [*sorted(shared), *either[: len(mother) - len(shared)]]
    at = random.integers(len(indices))
    # Neighbouring bands are alike, so a small step refines a band that was found at random.
    nudged = indices[at] + MUTATION_STEPS[random.integers(len(MUTATION_STEPS))]
    new = nudged if random.random() < 0.5 else int(random.integers(total))
    if 0 <= new < total and new not in indices:
        indices[at] = new
    return tuple(sorted(indices))
