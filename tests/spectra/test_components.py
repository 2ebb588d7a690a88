import numpy as np
import pytest
import spectral
import xarray as xr
from sklearn.decomposition import PCA
from support.shapes import scene
from tensorly.datasets import load_indian_pines

import napari_hsi as hsi
from napari_hsi.core.errors import RecipeError
from napari_hsi.spectra.components import fit_pca, mnf, pca


@pytest.fixture(scope="module")
def pines():
    values = np.asarray(load_indian_pines().tensor)[:70, :80, ::4]
    return xr.DataArray(values, dims=("y", "x", "wavelength"))


def test_pca_equals_scikit_learn(pines):
    ours, model = pca(pines, 4), PCA(4)
    theirs = model.fit_transform(pines.values.reshape(-1, 50))
    assert ours.dims == ("component", "y", "x") and ours.chunks
    np.testing.assert_allclose(ours.values.reshape(4, -1).T, theirs, atol=0.01)
    np.testing.assert_allclose(ours["explained_variance"], model.explained_variance_)
    np.testing.assert_allclose(ours["explained_variance_ratio"], model.explained_variance_ratio_)


def test_mnf_equals_spectral(pines):
    fitted = spectral.mnf(
        spectral.calc_stats(pines.values), spectral.noise_from_diffs(pines.values)
    )
    ours, theirs = mnf(pines, 4), fitted.reduce(pines.values, num=4).transpose(2, 0, 1)
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-3)
    np.testing.assert_allclose(ours["explained_variance"], fitted.napc.eigenvalues[:4], rtol=1e-6)


@pytest.mark.parametrize("transform", [pca, mnf])
def test_mask_no_data_bad_bands_and_chunks(transform):
    cube = scene(np.tile(np.linspace(0, 1, 40), (30, 1)))
    cube = cube.assign_coords(good_band=("wavelength", np.arange(61) > 0))
    cube[0], cube[9, 5, 5] = np.nan, np.nan
    inside = np.indices((30, 40))[1] < 30
    whole = transform(cube, 2, mask=inside)
    np.testing.assert_allclose(whole[:, :, :30], transform(cube[1:, :, :30], 2), atol=1e-3)
    np.testing.assert_allclose(whole, transform(cube.chunk(y=7), 2, mask=inside), atol=1e-3)
    assert whole[0].isnull().sum() == (~inside).sum() + 1
    with pytest.raises(RecipeError, match="from 1 to 60"):
        transform(cube, 61)


@pytest.mark.parametrize("transform", [pca, mnf])
def test_a_flat_cube_gives_zeros(transform):
    assert not transform(scene(np.ones((9, 9)), noise=0), 2).values.any()


def test_pca_of_a_table_equals_scikit_learn(grape_berries):
    model = PCA(3, svd_solver="full").fit(grape_berries.values.astype(float))
    fitted, scores = fit_pca(grape_berries, 3), grape_berries.hsi.pca(3)
    np.testing.assert_allclose(fitted.loadings, model.components_, atol=1e-5)
    np.testing.assert_allclose(
        fitted.explained_variance_ratio, model.explained_variance_ratio_, 1e-5
    )
    expected = model.transform(grape_berries.values)
    np.testing.assert_allclose(scores, expected, atol=1e-6 * np.abs(expected).max())
    np.testing.assert_array_equal(scores["label"], grape_berries["label"])
    np.testing.assert_array_equal(fitted.loadings["wavelength"], grape_berries["wavelength"])


def test_one_fit_to_cubes_and_a_table_projects_each_alike(pines):
    left, right = pines[:, :40], pines[:, 40:]
    rows = hsi.as_table(pines.values[0])
    inside = np.indices((70, 40))[0] < 30
    fitted = fit_pca([left, right, rows], 2, mask=[None, inside, None])
    pooled = np.concatenate([left.values.reshape(-1, 50), right.values[inside], rows])
    model = PCA(2).fit(pooled)
    np.testing.assert_allclose(fitted.loadings, model.components_, atol=1e-5)
    np.testing.assert_allclose(fitted.transform(pines)[:, 0].T, fitted.transform(rows), atol=0.01)


def test_an_empty_cell_costs_its_row_and_an_empty_band_costs_none(pines):
    values = pines.values[0].astype(float)
    values[3, 7], values[:, 20] = np.nan, np.nan
    fitted = fit_pca(table := hsi.as_table(values), 2)
    assert fitted.loadings.sizes["wavelength"] == 49
    assert np.flatnonzero(fitted.transform(table).isnull().any("component")).tolist() == [3]


def test_other_steps_kinds_and_bands_are_refused(grape_berries):
    fitted = fit_pca(hsi.as_table(grape_berries, kind="absorbance"))
    for other, cause in [
        (grape_berries.hsi.snv(), "snv"),
        (hsi.as_table(grape_berries, kind="counts"), "counts"),
        (grape_berries[:, 5:], "lack 5"),
    ]:
        with pytest.raises(hsi.DataError, match=cause):
            fitted.transform(other)


def test_mnf_of_several_cubes_pools_their_signal_and_their_noise(pines):
    halves = [pines[:35], pines[35:]]
    steps = [(h.values[:-1, :-1] - h.values[1:, 1:]).reshape(-1, 50) for h in halves]
    noise = spectral.GaussianStats(np.zeros(50), np.cov(np.vstack(steps), rowvar=False) / 2)
    theirs, ours = spectral.mnf(spectral.calc_stats(pines.values), noise), hsi.fit_mnf(halves, 4)
    np.testing.assert_allclose(ours.explained_variance, theirs.napc.eigenvalues[:4], rtol=1e-6)
    expected = theirs.reduce(pines.values, num=4).transpose(2, 0, 1)
    np.testing.assert_allclose(np.abs(ours.transform(pines)), np.abs(expected), atol=1e-3)
    with pytest.raises(hsi.DataError, match="Use PCA"):
        hsi.fit_mnf(hsi.sample_pixels(pines, 100))
