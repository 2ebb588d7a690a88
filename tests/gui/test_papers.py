"""Each paper's work, done in the window on simulated scans, gives what the API gives."""

import numpy as np
import pandas as pd

import napari_hsi as hsi
from napari_hsi.learn.comparison.candidates import FEATURE_SPACES
from napari_hsi.project.words import candidate_caption

SMALL_FOREST = {"name": "random-forest", "n_estimators": 6, "max_depth": 8}


def design(window, name):
    page = window.page("Check")
    window.unfold(page.comparing)
    window.choose(page.designs.design, name)
    return page.designs


def start(window):
    window.click(window.page("Check").designs.start)
    assert not window.message
    return window.state.design.value.result


def compare(window, name, column=None):
    designs = design(window, name)
    if column:
        window.choose(designs.sets, column)
    return start(window)


def hold_out(window, scheme):
    page = window.page("Check")
    window.unfold(page.holding)
    window.choose(page.scheme, scheme)
    return page


def worded(candidates):
    return {candidate_caption(name): recipe for name, recipe in candidates.items()}


def save(window, menu, entry, path):
    window.export(menu, entry, to=path)
    assert window.message == f"Saved {path}"
    return path


def use_small_forest(window, folder):
    window.drop(folder)
    train = window.page("Train")
    window.click(train.labelling.beside)
    window.choose(train.preset, "cuscuta")
    fields = window.use_classifier("random-forest").recipe.slots["classifier"].settings.widgets
    for name in ("n_estimators", "max_depth"):
        window.type(fields[name].native, str(SMALL_FOREST[name]))
    return hsi.Recipe.load("cuscuta").replace(classifier=SMALL_FOREST)


def test_cuscuta_pixels_are_scored_checked_reduced_and_run(window, trays, tmp_path):
    folder = trays[0].path.parent
    recipe = use_small_forest(window, folder)
    window.click(window.page("Train").main)
    table = hsi.extract(folder, None, recipe)
    score, model = hsi.evaluate(recipe, table, leak=True), hsi.train(recipe, table)

    page, cube = window.page("Check"), hsi.open_scan(trays[0].path)
    np.testing.assert_array_equal(window.pixels("check"), model.predict(cube))
    areas = hsi.class_areas(model.predict(cube))
    assert page.key.topLevelItem(0).text(1).strip() == f"{areas['pixels'][0]:,} px"
    window.unfold(page.holding)
    window.click(page.holdout.widgets["leak"].native)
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
        here = cell[cell["cube"] == window.state.entry.name][["y", "x"]].values.tolist()
        assert np.argwhere(window.pixels("check")).tolist() == sorted(here)
        assert window.viewer.layers["place"].data.tolist()[0] in here
        visited.add(window.state.entry.name)
        if visited == set(cell["cube"]):
            break
        window.click(page.next)
    assert len(visited) == cell["cube"].nunique() > 1
    means = {curve.name: curve.values for curve in window.state.curves.plot.value.curves}
    expected = hsi.overlays.cell_spectra(score, true, predicted).predicted_mean
    np.testing.assert_allclose(means[f"mean {predicted}"], expected)
    save(window, "Score", "Report", tmp_path / "score.html")
    assert "shuffled" in (tmp_path / "score.html").read_text(encoding="utf-8")

    page = window.page("Bands")
    window.choose(page.search.widgets["method"].native, "elbow")
    window.type(page.search.widgets["count"].native, "6")
    window.click(page.search.widgets["before_steps"].native)
    window.choose(page.search.widgets["order"].native, "lime")
    window.type(page.search.widgets["max_samples"].native, "300")
    window.click(page.main)
    plain = hsi.extract(folder, None, recipe.replace(pixel_steps=()))
    options = {"method": "elbow", "count": 6, "before_steps": True, "order": "lime"}
    selection = hsi.select_bands(recipe, plain, validation="nested", max_samples=300, **options)
    assert page.verdict.sentence.text() == selection.summary().replace(" (elbow)", "")
    window.click(page.use)
    assert not page.verdict.stale.isVisible()
    small = hsi.train(selection.recipe, plain)
    np.testing.assert_array_equal(
        window.state.project.model.needed_wavelengths, selection.wavelengths
    )
    window.unfold(page.relying)
    window.click(page.explain)
    importances = window.state.banding.importances.value.importances
    np.testing.assert_allclose(importances, hsi.band_importance(small, plain), atol=1e-4)
    marked = [item.value() for item in page.top_means.plotItem.items if hasattr(item, "angle")]
    assert marked == list(importances.nlargest(10).index)
    bands = pd.read_csv(save(window, "Bands", "Table", tmp_path / "bands.csv"))
    np.testing.assert_allclose(bands["wavelength"][bands["kept"]], selection.wavelengths)

    page = window.page("Check")
    assert page.verdict.stale.isVisible()
    window.click(page.main)
    honest = selection.evaluation.summary()
    assert page.verdict.sentence.text() == f"Honest score, from the search: {honest}"
    assert page.verdict.aside.text().startswith("Optimistic")

    page = window.page("Run")
    window.answer("open_folder", tmp_path / "maps")
    window.click(page.pick_out)
    window.click(page.main)
    np.testing.assert_array_equal(hsi.open_map(tmp_path / "maps/tray_01.tif"), small.predict(cube))


def test_cuscuta_is_screened_split_tuned_and_exported(window, trays, tmp_path):
    folder = trays[0].path.parent
    recipe = use_small_forest(window, folder)
    table = hsi.extract(folder, None, recipe)

    designs = design(window, "The usual")
    window.type(designs.effort.widgets["percent_of_samples"].native, "10")
    window.type(designs.effort.widgets["repeats"].native, "3")
    screened = hsi.compare(
        worded(hsi.candidates.with_classifiers(recipe)), table, share=0.1, repeats=3
    )
    pd.testing.assert_frame_equal(start(window).fold_scores(), screened.fold_scores())
    assert "on 10% of the samples, 3 repeats" in designs.verdict.sentence.text()

    page = hold_out(window, "The test part")
    window.click(page.main)
    training, validation, test = hsi.split_table(table, (0.6, 0.2, 0.2))
    score = hsi.evaluate_external(recipe, training, test)
    pd.testing.assert_frame_equal(page.matrix.counts, score.confusion)
    name = test["cube"].values[0]
    assert window.state.entry.name == name
    errors = hsi.overlays.error_map(score, name, window.state.opened.shape)
    np.testing.assert_array_equal(window.pixels("check"), errors)

    design(window, "Tune the model: Bayesian")
    assert "greatest depth = 5..50" in designs.ranges.toPlainText()
    window.type(designs.ranges, "great depth = 2..9")
    window.click(designs.start)
    assert "Did you mean 'greatest depth'?" in window.message
    window.type(designs.ranges, "max_depth = 2..9")
    window.type(designs.effort.widgets["trials"].native, "3")
    window.choose(designs.tune_on, "a 60/20/20")
    options = {"space": {"max_depth": (2, 9)}, "trials": 3}
    tuned = hsi.tune(recipe, training, validation=validation, test=test, **options)
    assert start(window).summary() == tuned.summary()
    window.click(designs.use)
    assert window.state.project.model.recipe == tuned.recipe
    window.click(page.main)
    assert page.verdict.sentence.text() == f"Test part: {tuned.evaluation.summary()}"
    assert not page.verdict.aside.isVisible()

    written = save(window, "Spectra", "Of all", tmp_path / "pixels.arff")
    names = [hsi.Legend.of(table).name_of[value] for value in table["label"].values]
    named = table.drop_attrs(deep=False).assign_coords(label=("sample", names))
    expected = hsi.save_table(named, tmp_path / "api" / "pixels.arff")
    assert "dodder A" in written.read_text(encoding="utf-8")
    assert written.read_bytes() == expected.read_bytes()
    figure = window.export("Figure", to=tmp_path / "map.svg")
    assert "dodder A" in figure.read_text(encoding="utf-8")


def test_stem_rust_images_are_compared_between_sets_and_crops(window, tmp_path):
    options = {"sets": 3, "days": (8,), "count": 2, "height": 12, "width": 12}
    paths = sorted(
        hsi.samples.simulate_seedlings(tmp_path / "s", crops=("wheat", "barley"), **options)
    )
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
    expected = hsi.compare(worded(hsi.candidates.feature_grid("stem-rust")), table)
    pd.testing.assert_frame_equal(compare(window, "Feature").grid(), expected.grid())
    expected = hsi.compare(worded(hsi.candidates.ablation("stem-rust")), table_of)
    pd.testing.assert_frame_equal(compare(window, "Steps").fold_scores(), expected.fold_scores())

    designs = window.page("Check").designs
    save(window, "Comparison", "Report", tmp_path / "steps.html")
    assert "no preprocessing" in (tmp_path / "steps.html").read_text(encoding="utf-8")
    window.click(designs.use)
    assert window.state.project.model.recipe == expected.evaluations[expected.best].recipe
    page = window.page("Check")
    window.click(page.main)
    assert "no honest score" in page.verdict.sentence.text()

    window.choose(window.page("Train").preset, "stem-rust")
    window.click(hold_out(window, "Every group").holdout.widgets["mixed_batch"].native)
    window.click(page.main)
    expected = hsi.evaluate("stem-rust", table, mixed_batch=True)
    np.testing.assert_allclose(
        window.state.checking.need_score().probabilities, expected.probabilities
    )
    expected = hsi.compare(
        worded(hsi.candidates.ablation("stem-rust", FEATURE_SPACES)), table_of, mixed_batch=True
    )
    pd.testing.assert_frame_equal(compare(window, "Steps, in each").grid(), expected.grid())
    window.choose(design(window, "Tune the model: Bayesian").tune_on, "pairs of sets by set")
    window.type(designs.effort.widgets["trials"].native, "3")
    expected = hsi.tune("stem-rust", table, pairwise="set", trials=3, mixed_batch=True)
    assert start(window).summary() == expected.summary()
    figure = save(window, "Spectra", "Histograms", tmp_path / "extrema.svg")
    assert "Share with a maximum" in figure.read_text(encoding="utf-8")

    page = window.page("Run")
    window.click(page.trial)
    areas = pd.read_csv(tmp_path / "s_maps/trial/areas.csv")
    assert areas["cube"].nunique() == 3
    assert set(areas["day"]) == {8}


def test_asparagus_objects_are_scored_tuned_and_reduced(window, tmp_path):
    scans = hsi.samples.simulate_spears(tmp_path / "s", batches=3, count=1, height=64, width=48)
    window.drop(tmp_path / "s")
    train = window.page("Train")
    window.click(train.labelling.beside)
    window.choose(train.preset, "asparagus")
    table = hsi.extract(tmp_path / "s", None, "asparagus")
    score = hsi.evaluate("asparagus", table)
    page = window.page("Check")
    window.click(page.main)
    assert page.verdict.sentence.text() == score.summary()
    objects = window.state.masking.numbers()
    errors = hsi.overlays.error_map(score, scans[0].path.stem, objects.shape, objects=objects)
    np.testing.assert_array_equal(window.pixels("check"), errors)

    window.click_cell(page.matrix, 1, 1)
    name = score.legend.names[1]
    cell = hsi.overlays.cell_samples(score, name, name)
    assert window.state.entry.name == cell["cube"].iloc[0]
    numbers = cell[cell["cube"] == window.state.entry.name]["object"]
    expected = np.isin(window.state.masking.numbers(), numbers)
    np.testing.assert_array_equal(window.pixels("check"), expected)

    tuned = hsi.tune("asparagus", table, method="grid")
    assert compare(window, "Tune the model: grid").summary() == tuned.summary()

    page = window.page("Bands")
    window.choose(page.search.widgets["method"].native, "lobo-rfe")
    window.choose(page.validation, "cross-validated")
    window.click(page.main)
    selection = hsi.select_bands("asparagus", table, method="lobo-rfe", validation="once")
    np.testing.assert_array_equal(
        window.state.banding.need_selection().wavelengths, selection.wavelengths
    )
    assert "Optimistic" in page.verdict.sentence.text()


def test_asparagus_models_are_compared_and_scored_on_a_locked_set(window, tmp_path):
    scans = hsi.samples.simulate_spears(tmp_path / "s", batches=4, count=1, height=64, width=48)
    (later := tmp_path / "later").mkdir()
    for file in list(scans[-1].path.parent.glob(f"*{scans[-1].path.stem}*")):
        file.rename(later / file.name)
    window.drop(tmp_path / "s")
    window.click(window.page("Train").labelling.beside)
    window.choose(window.page("Train").preset, "asparagus")
    svm = hsi.Recipe.load("asparagus")
    table, locked = (hsi.extract(folder, None, svm) for folder in (tmp_path / "s", later))
    page = hold_out(window, "The locked")
    assert "Nothing is locked" in page.note.text()
    window.answer("open_folder", later)
    window.click(window.page("Data").add_locked)
    assert "have no labels" in window.page("Check").note.text()
    assert not page.main.isEnabled()
    window.click(window.page("Train").labelling.beside)

    others = {
        "MLP": {"name": "neural-network", "hidden_layer_sizes": [100], "dropout": 0},
        "elastic net": {"name": "logistic", "l1_ratio": 0.5},
        "XGBoost": "xgboost",
    }
    models = {"SVM": svm} | {name: svm.replace(classifier=own) for name, own in others.items()}
    result = compare(window, "SVM, MLP")
    assert {name: e.recipe for name, e in result.evaluations.items()} == models
    pd.testing.assert_frame_equal(result.fold_scores(), hsi.compare(models, table).fold_scores())
    figures = save(window, "Comparison", "Figures", tmp_path / "figures")
    assert (figures / "fold-scores.svg").exists()
    tip = svm.replace(unit={"name": "object", "part": "tip"})
    window.answer("open_files", [tip.save(tmp_path / "tip.toml")])
    expected = hsi.evaluate(tip, hsi.extract(tmp_path / "s", None, tip))
    assert compare(window, "Your recipe").evaluations["tip"].summary() == expected.summary()

    window.click(page.main)
    score = hsi.evaluate_external(svm, table, locked)
    assert page.verdict.sentence.text() == f"Locked set: {score.summary()}"
    rows = pd.read_csv(save(window, "Score", "Table", tmp_path / "held out.csv"))
    np.testing.assert_allclose(rows["probability"], score.predictions["probability"], rtol=1e-5)
    assert window.panel.header.cubes.currentText().endswith("(locked)")

    window.click(window.page("Train").main)
    window.state.paint(window.state.current, np.roll(window.state.labels, 1, axis=0))
    assert window.page("Check").verdict.stale.isVisible()
    assert not window.state.project.model_is_stale
    window.menu(window.page("Data").more, "Lock or unlock")
    assert window.state.project.model_is_stale
