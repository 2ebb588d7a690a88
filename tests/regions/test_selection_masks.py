from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path
from support.shapes import ellipse, scene

import napari_hsi as hsi
from napari_hsi.masks import LassoMask, SimilarMask
from napari_hsi.regions.lasso import Lasso

PLANT = ellipse((40, 60), (20, 30), (12, 20), 0.3)
CUBE = scene(PLANT, light=np.linspace(0.6, 1.2, 60))


def around_the_plant(cube):
    components = hsi.fit_pca(cube, 3)
    x, y = components.transform(cube).values[:2, PLANT]
    left, right, low, high = x.min() - 0.1, x.max() + 0.1, y.min() - 1, y.max() + 1
    outline = [(left, low), (right, low), (right, high), (left, high)]
    return LassoMask.of(components, 1, 2, [outline])


def test_a_lasso_holds_the_points_that_matplotlib_finds():
    random = np.random.default_rng(0)
    turn = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    star = (np.array([np.cos(turn), np.sin(turn)]) * random.uniform(0.5, 2, 40)).T * (1e3, 1e-3)
    points = random.normal(size=(20_000, 2)).astype(np.float32) * (1e3, 1e-3)
    assert (Lasso([star]).holds(*points.T) != Path(star).contains_points(points)).mean() < 0.005
    wild = np.array([np.nan, np.inf, -np.inf, 1e30])
    assert not Lasso([star, [(0, 0), (1, 0), (2, 0)]]).holds(wild, np.zeros(4)).any()


@pytest.mark.parametrize("prepare", [lambda cube: cube, lambda cube: cube.hsi.snv()])
def test_a_lasso_masks_another_cube_and_survives_a_recipe_file(prepare, tmp_path):
    mask = replace(around_the_plant(prepare(CUBE)), within=hsi.masks.AutoMask())
    recipe = hsi.Recipe.load(hsi.Recipe(mask=mask).save(tmp_path / "recipe.toml"))
    assert recipe.mask == mask
    np.testing.assert_array_equal(CUBE[:, ::-1].hsi.mask(recipe.mask), PLANT[::-1])


@pytest.mark.parametrize("cube", [CUBE, CUBE.drop_vars("wavelength")], ids=["nm", "numbers"])
def test_selections_are_kept_or_left_out_within_another_mask(cube):
    cube = cube.copy()
    cube[:, 0, 0] = np.nan
    plant = SimilarMask.of(cube, (20, 30), 0.15)
    np.testing.assert_array_equal(cube.hsi.mask(plant), cube.hsi.similar((20, 30), 0.15))
    np.testing.assert_array_equal(cube.hsi.mask(plant), PLANT)
    rest = cube.hsi.mask(replace(around_the_plant(cube), keep="outside")).values
    assert not rest[0, 0] and rest.sum() == (~PLANT).sum() - 1
    shade = SimilarMask.of(cube, (20, 14), 0.15, "euclidean")
    both = cube.hsi.mask(replace(shade, keep="outside", within=plant)).values
    np.testing.assert_array_equal(both, PLANT & ~cube.hsi.mask(shade).values)
    assert 0 < both.sum() < PLANT.sum()


def test_other_values_other_bands_and_no_selection_are_refused():
    mask = SimilarMask.of(CUBE.assign_attrs(kind="reflectance"), (20, 30), 0.1)
    with pytest.raises(hsi.DataError, match="Calibrate"):
        CUBE.assign_attrs(kind="radiance").hsi.mask(mask)
    with pytest.raises(hsi.WavelengthError, match="lacks 5"):
        CUBE[5:].hsi.mask(mask)
    with pytest.raises(hsi.RecipeError, match="Explore page"):
        CUBE.hsi.mask("lasso")
