import numpy as np
import pytest
import xarray as xr
from scipy import ndimage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC
from support.shapes import VNIR, scene
from tensorly.datasets import load_indian_pines

from napari_hsi.core.errors import DataError
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.maps import open_map
from napari_hsi.regions.context import Context, smooth_probabilities
from napari_hsi.samples.simulate import simulate_tray
from napari_hsi.spectra.calibration import calibrate

YS, XS = np.indices((80, 80))


def smooth(values, cube, **settings):
    layers = xr.DataArray(np.asarray(values, np.float32), dims=("class", "y", "x"))
    return smooth_probabilities(layers, cube, Context(**settings)).values


def noisy_votes(truth):
    votes = truth ^ (np.random.default_rng(0).random(truth.shape) < 0.15)
    return np.stack([~votes, votes])


def test_without_edges_it_is_nearly_a_gaussian():
    votes = noisy_votes(XS > 40) * 1.0
    ours = smooth(votes, scene(XS * 0.0), sigma=3, edge_sensitivity=0)
    theirs = ndimage.gaussian_filter(votes, (0, 3, 3))
    np.testing.assert_allclose(ours[:, 12:-12, 12:-12], theirs[:, 12:-12, 12:-12], atol=0.03)


@pytest.mark.parametrize("chunks", [{"y": 9}, {"y": 33, "x": 25}])
def test_chunks_change_nothing_and_shares_still_sum_to_one(chunks):
    cube, inside = scene(XS > 40), np.hypot(YS - 30, XS - 40) < 25
    votes = np.where(inside, noisy_votes(XS > 40), np.nan)
    whole = smooth(votes, cube)
    np.testing.assert_allclose(smooth(votes, cube.chunk(chunks)), whole, atol=1e-6)
    np.testing.assert_allclose(whole.sum(axis=0), np.where(inside, 1, np.nan), atol=1e-5)


def test_building_computes_nothing(nothing_computed):
    layers = xr.DataArray(noisy_votes(XS > 40), {"class": ["a", "b"]}, ("class", "y", "x")).chunk()
    with nothing_computed():
        result = smooth_probabilities(layers, scene(XS > 40), Context())
    assert result.chunks and result["class"].values.tolist() == ["a", "b"]
    with pytest.raises(DataError, match="rows"):
        smooth_probabilities(layers[:, 1:], scene(XS > 40), Context())


def test_nothing_crosses_a_gap_in_the_mask():
    votes = np.where(XS == YS, np.nan, np.stack([XS > YS, XS < YS]))
    np.testing.assert_allclose(smooth(votes, scene(XS * 0.0)), votes, atol=1e-6)


def test_influence_ends_at_the_reach():
    result = smooth([(YS == 40) & (XS == 40)], scene(XS * 0.0), sigma=2, edge_sensitivity=0)
    assert np.abs(np.argwhere(result[0]) - 40).max() == Context(sigma=2).reach


def test_faint_two_pixel_stems_survive_under_uneven_light():
    stems = (XS // 2 == 15) | (YS // 2 == 25) | ((XS + YS) // 3 == 40)
    plant = np.pad(np.ones((70, 70), bool), 5)
    cube = scene(plant, light=1 + 0.15 * np.sin(YS / 5) * np.cos(XS / 7))
    cube += stems * (0.03 * np.exp(-(((VNIR - 590) / 50) ** 2)))[:, None, None]
    votes = noisy_votes(stems)
    found = smooth(np.where(plant, votes, np.nan), cube)[1] > 0.5
    assert found[stems & plant].mean() > 0.95
    assert found[~stems & plant].mean() < 0.01
    assert (ndimage.gaussian_filter(votes[1] * 1.0, 2) > 0.5)[stems & plant].mean() < 0.7


@pytest.mark.parametrize("plant_share", [0.2, 0.5, 0.8])
def test_simulated_dodder_is_not_smoothed_away(tmp_path, plant_share):
    scan = simulate_tray(tmp_path, bands=62, plant_share=plant_share, seed=11)
    cube = calibrate(open_cube(scan.path), white=scan.white, dark=scan.dark)
    truth = open_map(scan.truth_path).values
    rows, labels = cube.values[:, truth > 0].T, truth[truth > 0]
    model = LinearDiscriminantAnalysis("lsqr", 0.02).fit(rows[::4], labels[::4])
    layers = np.full((5, *truth.shape), np.nan)
    layers[:, truth > 0] = model.predict_proba(rows).T
    before, after = (
        balanced_accuracy_score(labels, one[:, truth > 0].argmax(axis=0) + 1)
        for one in (layers, smooth(layers, cube))
    )
    assert after > before - 0.01


def test_beats_gaussian_smoothing_on_indian_pines():
    data = load_indian_pines()
    image, truth = np.asarray(data.tensor, np.float32), np.asarray(data.ticks[0])
    squares = (np.indices(truth.shape) // 15).sum(axis=0) % 2 == 0
    train = squares & (truth > 0)
    test = (truth > 0) & ~ndimage.binary_dilation(squares, np.ones((5, 5)))
    scaled = (image - image[train].mean(axis=0)) / image[train].std(axis=0)
    predicted = SVC(C=100).fit(scaled[train], truth[train]).predict(scaled.reshape(-1, 200))
    votes = (predicted.reshape(truth.shape) == np.arange(1, 17)[:, None, None]) * 1.0
    cube = xr.DataArray(image, dims=("y", "x", "wavelength"))
    gaussian, ours = (
        (one.argmax(axis=0) + 1 == truth)[test].mean()
        for one in (ndimage.gaussian_filter(votes, (0, 2, 2)), smooth(votes, cube))
    )
    assert gaussian < 0.92 < ours
