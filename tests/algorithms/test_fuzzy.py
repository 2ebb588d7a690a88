import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support.blobs import blobs

from napari_hsi.algorithms.fuzzy import fuzzy_centres, fuzzy_shares


@pytest.mark.parametrize("fuzziness", [1.5, 2, 3])
def test_fuzzy_c_means_satisfies_bezdeks_equations(fuzziness):
    rows = blobs(3).astype(float)
    centres = fuzzy_centres(rows, 3, fuzziness)
    distances = cdist(rows, centres)
    shares = 1 / ((distances[:, :, None] / distances[:, None]) ** (2 / (fuzziness - 1))).sum(axis=2)
    np.testing.assert_allclose(fuzzy_shares(rows, centres, fuzziness), shares, atol=1e-9)
    means = [np.average(rows, axis=0, weights=share**fuzziness) for share in shares.T]
    np.testing.assert_allclose(centres, means, atol=2e-3)
    np.testing.assert_allclose(fuzzy_shares(centres, centres, fuzziness), np.eye(3), atol=1e-6)
