import numpy as np
import pytest

from napari_hsi.learn.fit.stopping_split import held_out_for_stopping

PLACES = np.arange(3000)


def split(targets, groups):
    return held_out_for_stopping(targets, groups, 0.1, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("targets", "groups", "share"),
    [
        (PLACES // 1000, PLACES // 50, 0.1),
        (PLACES % 3, PLACES // 100, 0.1),
        (PLACES // 1000, PLACES // 500, 0.5),
    ],
)
def test_groups_stay_whole_with_every_class_in_both_parts(targets, groups, share):
    held = split(targets, groups)
    assert not set(groups[held]) & set(groups[~held])
    assert set(targets[held]) == set(targets[~held]) == {0, 1, 2}
    assert held.mean() == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("groups", [None, np.minimum(PLACES // 100, 20)])
def test_otherwise_each_class_gives_its_share(groups):
    targets = PLACES // 1000
    assert np.bincount(targets[split(targets, groups)]).tolist() == [100, 100, 100]


def test_a_class_of_one_sample_stays_in_training():
    targets = np.array([0] * 20 + [1, 1, 2])
    assert np.bincount(targets[split(targets, None)], minlength=3).tolist() == [2, 1, 0]
