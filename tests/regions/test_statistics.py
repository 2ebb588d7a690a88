import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.core.regions import Regions
from napari_hsi.core.runs import Runs
from napari_hsi.regions.statistics import class_counts, region_statistics

RANDOM = np.random.default_rng(0)
MASKS = np.zeros((5, 30, 40), bool)
MASKS[0, 2:25, 3:30], MASKS[1, 20:, 25:], MASKS[3, 0, 0], MASKS[4, 27, :4] = True, True, True, True
REGIONS = Regions(
    (30, 40), np.arange(1, 6), Runs.joined(Runs.of(m * (n + 1)) for n, m in enumerate(MASKS))
)
REGIONS = REGIONS.with_runs(REGIONS.runs.with_values(REGIONS.runs.value - 1))


@pytest.mark.parametrize("chunks", [{}, {"y": 7}, {"y": 4, "x": 11}])
def test_overlapping_empty_and_cut_regions_equal_numpy(chunks):
    values = RANDOM.normal(700, 0.5, (2, 30, 40)).astype("f4")
    values[0, 5:9], values[1, 27] = np.nan, np.nan
    cube = hsi.as_cube(values.copy(), wavelengths=[500, 600]).chunk(chunks)
    found = region_statistics(
        lambda block, _: block.read(np.arange(2)).reshape(2, -1), 2, cube, REGIONS, (0, 0.3, 1)
    )
    for index, mask in enumerate(MASKS):
        for layer in range(2):
            own = values[layer][mask].astype(float)
            own = own[~np.isnan(own)]
            ours = [at[layer, index] for at in (found.mean, found.sd, *found.quantiles)]
            theirs = [own.mean(), own.std(), *np.quantile(own, (0, 0.3, 1))] if len(own) else np.nan
            np.testing.assert_allclose(ours, theirs, 1e-6)


def test_class_counts():
    classes = RANDOM.integers(0, 5, (30, 40)).astype("u1")
    expected = [[(classes[mask] == value).sum() for value in (4, 2)] for mask in MASKS]
    assert class_counts(classes, (4, 2), REGIONS).tolist() == expected
