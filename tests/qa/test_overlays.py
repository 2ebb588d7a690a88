from functools import cache

import numpy as np
import pytest
import xarray as xr
from support import results

import napari_hsi as hsi
from napari_hsi.regions.objects import find_objects

overlays = hsi.overlays
CUBES, LABELS = results.scenes(0.006)


@cache
def evaluated(**slots):
    recipe = results.MASKED.replace(**slots)
    return hsi.evaluate(recipe, hsi.extract(CUBES, LABELS, recipe))


@pytest.mark.parametrize("slots", [{}, {"unit": "object"}, {"classifier": "pls"}])
def test_the_held_out_map_is_that_of_a_model_that_never_saw_the_cube(slots):
    recipe = results.MASKED.replace(**slots)
    blind = hsi.train(recipe, hsi.extract(CUBES[::2], LABELS[::2], recipe))
    expected, given = blind.predict(CUBES[1]).values, {"objects": find_objects(LABELS[1])}
    drawn = overlays.held_out_map(evaluated(**slots), "b", CUBES[1], **given)
    errors = overlays.error_map(evaluated(**slots), "b", (24, 36), **given)
    np.testing.assert_allclose(drawn, expected, atol=1e-3)
    if blind.is_regression:
        np.testing.assert_allclose(errors, expected - LABELS[1], atol=1e-3)
    else:
        assert (errors == (LABELS[1] > 0) * (1 + (expected != LABELS[1]))).all()
        assert hsi.Legend.of(drawn) == blind.legend


def test_objects_without_their_image_are_dots_at_their_centres():
    result = evaluated(unit="object")
    dots = overlays.held_out_map(result, "a", (24, 36)).values
    whole = overlays.held_out_map(result, "a", (24, 36), objects=find_objects(LABELS[0])).values
    assert find_objects(dots, hsi.Recipe(unit="pixel").unit).max() == 6
    assert (dots[dots > 0] == whole[dots > 0]).all()


def test_a_cell_gives_its_samples_and_spectra():
    result = evaluated()
    cell = overlays.cell_samples(result, 1, "2")
    assert len(cell) == result.confusion.loc["1", "2"] > 0
    assert cell["probability"].is_monotonic_decreasing
    for row in cell.head().itertuples():
        assert LABELS["abc".index(row.cube)][row.y, row.x] == 1
        assert overlays.held_out_map(result, row.cube, (24, 36))[row.y, row.x] == 2
    found, table = overlays.cell_spectra(result, "1", "2", count=3), result.samples.table
    assert len(found.spectra) == 3
    assert np.isin(found.spectra, table.values[cell.index]).all()
    np.testing.assert_allclose(found.predicted_mean, table[table.label == 2].mean("sample"), 1e-4)
    assert not len(overlays.cell_spectra(result, "1", "(no class)").spectra)


def test_the_worst_samples():
    worst = overlays.worst_samples(evaluated(), 5)
    assert len(worst) == 5
    assert (worst["true"] != worst["predicted"]).all()
    result = results.regression()
    largest = np.abs(result.predicted - result.truth).max()
    assert abs(overlays.worst_samples(result)["error"].iloc[0]) == largest


def test_doubt_is_lazy_and_is_one_less_the_lead(nothing_computed):
    model = results.model(effect=0.006)
    layers = model.probabilities(CUBES[0])
    with nothing_computed():
        doubt = overlays.doubt(layers)
    ordered = np.sort(layers.values, axis=0)
    np.testing.assert_allclose(doubt, 1 - (ordered[-1] - ordered[-2]), atol=1e-6)
    assert (np.isnan(doubt) == (LABELS[0] == 0)).all()
    assert overlays.doubt(model.probabilities(evaluated().samples.table)).dims == ("sample",)


def test_doubtful_regions_come_worst_first():
    image = np.full((20, 20), np.nan)
    image[1:3, 1:4], image[10:15, 10:15], image[18, 0], image[5:8, 5:8] = 0.9, 0.6, 1, 0.2
    image[11, 14] = 0.8
    regions = overlays.doubtful_regions(image)
    assert regions["pixels"].tolist() == [25, 6]
    assert regions.iloc[0].tolist() == pytest.approx([11, 14, 25, 0.608, 10, 15, 10, 15])
    assert overlays.doubtful_regions(image, threshold=1).empty


def test_changes_are_by_name_lazy_and_include_lost_pixels(nothing_computed):
    def named(row, *names):
        legend = hsi.Legend.make(range(1, len(names) + 1), dict(enumerate(names, 1)))
        return legend.attach(xr.DataArray([row], dims=("y", "x")).chunk())

    before = named([1, 1, 2, 2, 0, 0], "host", "weed")
    after = named([2, 1, 3, 0, 2, 0], "dodder", "host", "weed")
    with nothing_computed():
        change = overlays.changed(before, after)
    names = hsi.Legend.of(change).name_of | {0: ""}
    assert [names[v] for v in change.values[0]] == ["", "dodder", "", "(no class)", "host", ""]
    counts = overlays.change_counts(before, after)
    assert counts.to_numpy().tolist() == [[1, 1, 0, 0], [0, 0, 1, 1], [0, 1, 0, 1]]
    assert overlays.changed([[1, 255]], np.array([[0, 255]], "u1")).values.tolist() == [[1, 0]]
    assert overlays.changed([[1.0]], [[3.5]]).item() == 2.5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: overlays.error_map(evaluated(), "d", (24, 36)), "a, b, c"),
        (lambda: overlays.error_map(evaluated(), "a", (10, 36)), "10 rows"),
        (lambda: overlays.error_map(results.evaluation(), None, (9, 9)), "where its samples lie"),
        (lambda: overlays.cell_samples(evaluated(), "1", "weed"), "no class 'weed'"),
        (lambda: overlays.cell_samples(results.regression(), 1, 2), "no confusion matrix"),
        (lambda: overlays.doubt(CUBES[0]), "probabilities"),
        (lambda: overlays.changed([[1]], [[1, 2]]), "differ in size"),
        (lambda: overlays.changed([[1]], [[1.5]]), "cannot be compared"),
    ],
)
def test_misuse_names_the_cause(call, cause):
    with pytest.raises(hsi.HsiError, match=cause):
        call()
