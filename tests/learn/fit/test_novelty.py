import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support.dense import training_data

import napari_hsi as hsi
from napari_hsi.algorithms.scores import roc_auc
from napari_hsi.learn.fit.novelty import fit_novelty
from napari_hsi.predict.novelty import Novelty
from napari_hsi.samples.public import indian_pines
from napari_hsi.samples.simulate import simulate_tray


def material(n, width, *, seed, groups=None, classes=3):
    """Classes with a few strong directions of variation, noise, and a shift for each group."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    directions, means = fixed.normal(size=(5, width)), fixed.normal(size=(4, width))
    codes = np.arange(n) % classes
    rows = 100 + means[codes] + random.normal(size=(n, 5)) @ directions
    rows += random.normal(0, 0.1, rows.shape)
    if groups is not None:
        rows += random.normal(0, 0.2, (groups.max() + 1, width))[groups]
    return rows.astype("f4"), codes


def test_with_few_features_it_is_the_mahalanobis_distance():
    rows, codes = material(600, 6, seed=0)
    means = np.array([rows[codes == code].mean(axis=0, dtype=float) for code in range(3)])
    precision = np.linalg.inv(np.cov((rows - means[codes]).T, ddof=3))
    novelty = fit_novelty(training_data(rows, codes, 3))
    expected = cdist(means, rows, "mahalanobis", VI=precision)
    for layout in (rows, np.asfortranarray(rows)):
        np.testing.assert_allclose(novelty.distances(layout), expected, rtol=5e-3)


@pytest.mark.parametrize(
    ("n", "width", "most"), [(15, 500, 0.1), (60, 2000, 0.05), (4000, 50, 0.04)]
)
def test_new_familiar_samples_pass(n, width, most):
    novelty = fit_novelty(training_data(*material(n, width, seed=0), 3))
    rows, codes = material(800, width, seed=1, classes=4)
    assert (novelty(rows[codes < 3]) > 1).mean() < most
    if n > 15:
        assert (novelty(rows[codes == 3]) > 1).all()
    assert sum(array.nbytes for array in novelty.arrays().values()) < 130 * width + 1000


def test_the_limit_holds_on_new_groups():
    groups = np.arange(600) // 100
    rows, codes = material(600, 100, seed=0, groups=groups)
    new, _ = material(600, 100, seed=1, groups=np.arange(600) // 10)
    assert (fit_novelty(training_data(rows, codes, 3, groups))(new) > 1).mean() < 0.1
    shuffled = np.random.default_rng(0).permutation(600)
    assert (fit_novelty(training_data(rows[shuffled], codes[shuffled], 3))(new) > 1).mean() > 0.9


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize(("n", "width"), [(2, 1), (2, 30), (5, 30), (40, 1)])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_and_constant_tables(n, width, n_classes, spread):
    rows, codes = material(n, width, seed=0, classes=2)
    novelty = Novelty.from_arrays(
        fit_novelty(training_data(rows * spread, codes, n_classes)).arrays()
    )
    assert (novelty(rows * spread) <= 1.0001).all()
    assert (novelty(np.full((1, width), 1e36, "f4")) > 1).all()
    assert novelty(rows[:0]).shape == (0,)


@pytest.mark.parametrize("name", ["centre", "axes", "deviations", "means", "limits"])
def test_saved_arrays_are_checked(name):
    arrays = fit_novelty(training_data(*material(60, 20, seed=0), 3)).arrays()
    damage = [arrays[name][1:], arrays[name] * np.nan, arrays[name].astype(int)]
    for array in damage + [arrays[name] * 0] * (name in ("deviations", "limits")):
        with pytest.raises(ValueError, match="array|limits"):  # noqa: RUF043
            Novelty.from_arrays(arrays | {name: array})


def test_the_simulated_plastic_tag_is_flagged(tmp_path):
    options = {"height": 60, "width": 80, "bands": 60, "blemishes": False}
    scans = [simulate_tray(tmp_path / "train", f"t{n}", seed=n, **options) for n in range(3)]
    model = hsi.train(hsi.Recipe(classifier="lda"), hsi.extract([scan.path for scan in scans]))
    plain = simulate_tray(tmp_path, "plain", seed=9, **options)
    tagged = simulate_tray(tmp_path, "tagged", seed=9, foreign_object=True, **options)
    before, after = (hsi.open_cube(scan.path).hsi.calibrate() for scan in (plain, tagged))
    tag = abs(after - before).mean("wavelength").values > 0.15
    plants = hsi.open_labels(tagged.truth_path, after).values > 0
    flagged = model.unfamiliarity(after).values > 1
    assert tag.sum() > 10
    assert flagged[tag & ~plants].mean() > 0.95
    assert flagged[plants].mean() < 0.05


def test_a_class_left_out_of_indian_pines_is_flagged():
    pixels = hsi.extract(*indian_pines(), max_per_class=150)
    steel, held = pixels.label.values == 16, (pixels.y // 15 + pixels.x // 15).values % 2 == 1
    model = hsi.train(hsi.Recipe(scaling="standard", classifier="lda"), pixels[~held & ~steel])
    distances = model.unfamiliarity(pixels[held | steel]).values
    assert roc_auc(steel[held | steel], distances) > 0.95
    assert (distances[~steel[held | steel]] > 1).mean() < 0.05
