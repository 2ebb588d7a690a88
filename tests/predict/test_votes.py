import numpy as np
import pytest

from napari_hsi.predict import votes


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_scores_agree_with_votes_through_cycles_and_ties(n_classes):
    pairs = list(zip(*np.triu_indices(n_classes, 1), strict=True))
    margins = np.random.default_rng(0).integers(-2, 3, (len(pairs), 500)).astype(np.float32)
    expected = np.zeros((n_classes, 500), int)
    for (first, second), margin in zip(pairs, margins, strict=True):
        expected[np.where(margin > 0, first, second), np.arange(500)] += 1
    np.testing.assert_array_equal(votes.tally(margins), expected)
    np.testing.assert_array_equal(votes.scores(margins).argmax(axis=0), expected.argmax(axis=0))
