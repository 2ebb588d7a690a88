from itertools import islice

from napari_hsi.algorithms.genetic import evolve

WANTED = (3, 17, 40, 41, 58)


def overlap(subset):
    return len(set(subset) & set(WANTED))


def overlaps(subsets):
    return map(overlap, subsets)


def test_it_climbs_from_random_subsets_to_the_best_and_never_falls_back():
    bests = list(islice(evolve(overlaps, 60, 5, population=24), 60))
    assert bests[0] != WANTED == bests[-1]
    assert sorted(bests, key=overlap) == bests
    assert {len(set(best)) for best in bests} == {5}


def test_the_seed_decides():
    def run(seed):
        return list(islice(evolve(overlaps, 60, 5, population=8, seed=seed), 5))

    assert run(1) == run(1) != run(2)


def test_a_subset_of_everything_has_nowhere_to_go():
    assert list(islice(evolve(overlaps, 3, 3, population=4), 2)) == [(0, 1, 2)] * 2
