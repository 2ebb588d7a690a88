import json

import numpy as np
import pytest
from support import results
from support.data import cube_of, leaf_scene, write_envi

import napari_hsi as hsi
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.qa.health import CubeCheck, check_cube

OBJECTS = results.MASKED.replace(unit="object")


def checked(cube, model=None):
    maps = CubeMaps(model or results.model(), cube)
    return check_cube(maps, maps.prediction().values)


def test_an_ordinary_cube_raises_no_suspicion():
    cube, labels = leaf_scene(7)
    check = checked(cube)
    assert check.suspicion < 1
    assert (check.reasons, check.saturated) == ((), None)
    assert check.masked == pytest.approx((labels == 0).mean())
    assert CubeCheck.from_dict(json.loads(json.dumps(check.to_dict()))) == check == checked(cube)


@pytest.mark.parametrize("leave", [False, True])
def test_the_sampled_share_of_unfamiliar_material_is_near_that_of_all_pixels(leave):
    model = results.model(results.MASKED.replace(decision={"leave_unfamiliar": leave}))
    cube, labels = leaf_scene(7)
    cube.values[45:50, labels == 2] += 0.3
    check = checked(cube, model)
    whole = (model.unfamiliarity(cube).values[labels > 0] > 1).mean()
    assert check.unfamiliar == pytest.approx(whole, abs=0.06)
    assert check.suspicion > 1
    assert "unlike the training material" in check.reasons[0]


def test_classes_that_cannot_be_told_apart_are_in_doubt():
    model, (cube, labels) = results.model(effect=0.003), leaf_scene(7, effect=0.003)
    whole = (hsi.overlays.doubt(model.probabilities(cube)).values[labels > 0] > 0.5).mean()
    check = checked(cube, model)
    assert check.doubtful == pytest.approx(whole, abs=0.06)
    assert "in doubt" in check.reasons[0]


@pytest.mark.parametrize("recipe", [results.MASKED, OBJECTS])
def test_an_empty_mask_is_the_most_suspicious(recipe):
    cloth = cube_of(np.full((61, 9, 9), 0.05, "f4"), kind="reflectance")
    check = checked(cloth, results.model(recipe))
    assert (check.masked, check.reasons) == (1, ("Nothing was classified: the mask is empty",))
    assert check.suspicion > 1 / 0.05


def test_an_object_model_is_checked_on_its_objects():
    cube, _ = leaf_scene(7)
    cube.values[45:50] += 0.3
    assert "100% of the 6 objects are unlike" in checked(cube, results.model(OBJECTS)).reasons[0]


def test_saturation_is_found_behind_the_calibration_or_from_the_header(tmp_path):
    cube, labels = leaf_scene(7)
    counts = (cube.values * 4000).clip(0).astype("u2")
    white = cube_of(np.full((61, 2, 36), 4000, "u2"))
    assert checked(cube_of(counts).hsi.calibrate(white=white)).saturated == 0
    for ceiling, attrs in [(4095, {}), (3900, {"ceiling": 3900})]:
        counts[50:, labels == 1] = ceiling
        raw = hsi.open_cube(write_envi(tmp_path / f"{ceiling}.hdr", counts, **attrs))
        check = checked(raw.hsi.calibrate(white=white))
        assert check.saturated == pytest.approx(1 / 3, abs=0.06)
        assert "saturated" in check.reasons[0]


def test_a_regression_has_a_range_and_no_doubt():
    check = checked(leaf_scene(7)[0], results.model(results.MASKED.replace(classifier="pls")))
    assert check.doubtful == 0
    assert check.value_ranges[0] == pytest.approx((1, 3), abs=0.5)
    assert CubeCheck.from_dict(json.loads(json.dumps(check.to_dict()))) == check
