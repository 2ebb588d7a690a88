"""Each paper's work, done in the window on simulated scans, gives what the API gives."""

import numpy as np
import pandas as pd

import napari_hsi as hsi


def compare(window, design, column=None):
    page = window.page("Check")
    window.unfold(page.comparing)
    window.choose(page.designs.design, design)
    if column:
        window.choose(page.designs.column, column)
    window.click(page.designs.start)
    return window.bench.design.value.result


def test_cuscuta_pixels_are_scored_checked_reduced_and_run(window, trays, tmp_path):
    folder = trays[0].path.parent
    window.drop(folder)
    train = window.page("Train")
    window.click(train.labelling.beside)
    window.choose(train.preset, "cuscuta")
    window.click(window.use_classifier("lda").main)
    recipe = hsi.Recipe.load("cuscuta").replace(classifier="lda")
    table = hsi.extract(folder, None, recipe)
    score, model = hsi.evaluate(recipe, table, leak=True), hsi.train(recipe, table)

    page, cube = window.page("Check"), hsi.open_scan(trays[0].path)
    np.testing.assert_array_equal(window.pixels("check"), model.predict(cube))
    areas = hsi.class_areas(model.predict(cube))
    assert page.key.topLevelItem(0).text(1).strip() == f"{areas['pixels'][0]:,} px"
    window.click(page.main)
    assert page.verdict.sentence.text() == score.summary()
    assert "shuffled" in score.summary()
    pd.testing.assert_frame_equal(page.matrix.counts, score.confusion)
    drawn = {
        "Errors": hsi.overlays.error_map(score, "tray_01", cube),
        "Predictions": hsi.overlays.held_out_map(score, "tray_01", cube),
        "Unfamiliar": model.unfamiliarity(cube) > 1,
        "Doubt": hsi.overlays.doubt(model.probabilities(cube)),
    }
    for view, expected in drawn.items():
        window.choose(page.view, view)
        np.testing.assert_allclose(window.pixels("check"), expected, atol=1e-5)
    window.click(page.next)
    worst = hsi.overlays.doubtful_regions(drawn["Doubt"], min_size=1)[["y", "x"]].values.tolist()
    assert window.viewer.layers["place"].data.tolist()[0] in worst

    mistakes = score.confusion.values * (1 - np.eye(*score.confusion.shape))
    row, column = np.unravel_index(mistakes.argmax(), mistakes.shape)
    true, predicted = score.confusion.index[row], score.confusion.columns[column]
    cell, visited = hsi.overlays.cell_samples(score, true, predicted), set()
    window.click_cell(page.matrix, row, column)
    for _ in range(len(cell)):
        here = cell[cell["cube"] == window.bench.entry.name][["y", "x"]].values.tolist()
        assert np.argwhere(window.pixels("check")).tolist() == sorted(here)
        assert window.viewer.layers["place"].data.tolist()[0] in here
        visited.add(window.bench.entry.name)
        if visited == set(cell["cube"]):
            break
        window.click(page.next)
    assert len(visited) == cell["cube"].nunique() > 1
    means = {curve.name: curve.values for curve in window.bench.curves.plot.value.curves}
    expected = hsi.overlays.cell_spectra(score, true, predicted).predicted_mean
    np.testing.assert_allclose(means[f"mean {predicted}"], expected)
    window.answer("save_file", tmp_path / "score.html")
    window.click(page.report)
    assert "shuffled" in (tmp_path / "score.html").read_text(encoding="utf-8")

    page = window.page("Bands")
    window.choose(page.search.widgets["method"].native, "elbow")
    window.type(page.search.widgets["count"].native, "6")
    window.click(page.search.widgets["before_steps"].native)
    window.click(page.main)
    plain = hsi.extract(folder, None, recipe.replace(pixel_steps=()))
    options = {"method": "elbow", "count": 6, "before_steps": True, "validation": "nested"}
    selection = hsi.select_bands(recipe, plain, **options)
    assert page.verdict.sentence.text() == selection.summary()
    window.click(page.use)
    assert not page.verdict.stale.isVisible()
    small = hsi.train(selection.recipe, plain)
    np.testing.assert_array_equal(
        window.bench.project.model.needed_wavelengths, selection.wavelengths
    )
    window.unfold(page.relying)
    window.click(page.explain)
    importances = window.bench.banding.importances.value
    np.testing.assert_allclose(importances, hsi.band_importance(small, plain), atol=1e-4)

    page = window.page("Check")
    assert page.verdict.stale.isVisible()
    window.click(page.main)
    assert "optimistic" in page.verdict.notes.text()

    page = window.page("Run")
    window.answer("open_folder", tmp_path / "maps")
    window.click(page.pick_out)
    window.click(page.main)
    np.testing.assert_array_equal(hsi.open_map(tmp_path / "maps/tray_01.tif"), small.predict(cube))


def test_stem_rust_images_are_compared_between_sets_and_crops(window, tmp_path):
    options = {"sets": 2, "days": (8,), "count": 2, "height": 12, "width": 12}
    paths = sorted(hsi.simulate_seedlings(tmp_path / "s", crops=("wheat", "barley"), **options))
    pattern = "{crop}_{set}_{day}_{treatment}_{n}"
    window.drop(tmp_path / "s")
    window.answer("ask_text", pattern)
    window.click(window.page("Data").from_names)
    train = window.page("Train")
    window.choose(train.source, "column treatment")
    window.choose(train.group, "column set")
    window.choose(train.preset, "stem-rust")

    def table_of(recipe):
        return hsi.extract(paths, None, recipe, pattern=pattern, label="treatment", group="set")

    table = table_of("stem-rust")
    expected = hsi.evaluate_pairwise("stem-rust", table, "set")
    pd.testing.assert_frame_equal(
        compare(window, "Train on", "set").fold_scores, expected.fold_scores
    )
    expected = hsi.evaluate_transfer("stem-rust", table, "crop")
    pd.testing.assert_frame_equal(compare(window, "Transfer", "crop").grid(), expected.grid())
    expected = hsi.compare(hsi.feature_grid("stem-rust"), table)
    pd.testing.assert_frame_equal(compare(window, "Feature").grid(), expected.grid())
    expected = hsi.compare(hsi.ablation("stem-rust"), table_of)
    pd.testing.assert_frame_equal(compare(window, "Steps").fold_scores(), expected.fold_scores())

    designs = window.page("Check").designs
    window.answer("save_file", tmp_path / "steps.html")
    window.click(designs.report)
    assert "no preprocessing" in (tmp_path / "steps.html").read_text(encoding="utf-8")
    window.click(designs.use)
    assert window.bench.project.model.recipe == expected.evaluations[expected.best].recipe
    page = window.page("Run")
    window.click(page.trial)
    areas = pd.read_csv(tmp_path / "s_maps/trial/areas.csv")
    assert areas["cube"].nunique() == 3
    assert set(areas["day"]) == {8}


def test_asparagus_objects_are_scored_tuned_and_reduced(window, tmp_path):
    scans = hsi.simulate_spears(tmp_path / "s", batches=3, count=1, height=64, width=48)
    window.drop(tmp_path / "s")
    train = window.page("Train")
    window.click(train.labelling.beside)
    window.choose(train.preset, "asparagus")
    table = hsi.extract(tmp_path / "s", None, "asparagus")
    score = hsi.evaluate("asparagus", table, leak=True)
    page = window.page("Check")
    window.click(page.main)
    assert page.verdict.sentence.text() == score.summary()
    objects = window.bench.masking.numbers()
    errors = hsi.overlays.error_map(score, scans[0].path.stem, objects.shape, objects=objects)
    np.testing.assert_array_equal(window.pixels("check"), errors)

    window.click_cell(page.matrix, 1, 1)
    name = score.legend.names[1]
    cell = hsi.overlays.cell_samples(score, name, name)
    assert window.bench.entry.name == cell["cube"].iloc[0]
    numbers = cell[cell["cube"] == window.bench.entry.name]["object"]
    expected = np.isin(window.bench.masking.numbers(), numbers)
    np.testing.assert_array_equal(window.pixels("check"), expected)

    tuned = hsi.tune("asparagus", table, method="grid")
    assert compare(window, "Tune the classifier: grid").summary() == tuned.summary()

    page = window.page("Bands")
    window.choose(page.search.widgets["method"].native, "lobo-rfe")
    window.choose(page.validation, "cross-validated")
    window.click(page.main)
    selection = hsi.select_bands("asparagus", table, method="lobo-rfe", validation="once")
    np.testing.assert_array_equal(
        window.bench.banding.need_selection().wavelengths, selection.wavelengths
    )
    assert "Optimistic" in page.verdict.sentence.text()
