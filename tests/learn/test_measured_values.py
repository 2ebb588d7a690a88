"""Calibrations, beside scikit-learn and chemotools."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_predict

import napari_hsi as hsi
from napari_hsi.core.table import with_label_columns
from napari_hsi.learn.dataset import holds_measured_values

CONSTITUENTS = ["label", "moisture", "oil", "starch"]


def pls(size):
    return hsi.Recipe(classifier={"name": "pls", "n_components": size})


@pytest.fixture(scope="module")
def kernels():
    return hsi.samples.kernel_table()


@pytest.fixture(scope="module")
def both(kernels):
    """Our PLS and scikit-learn's."""
    return hsi.train(pls(4), kernels), PLSRegression(4).fit(kernels.astype(float), kernels.label)


@pytest.mark.parametrize(
    ("name", "labels"),
    [("corn_instruments", CONSTITUENTS), ("leaf_nitrogen", ["label", "lma", "water"])],
)
def test_several_targets_match_scikit_learn(real_data, name, labels):
    table = hsi.open_table(real_data / f"benchmark/{name}.csv.gz", label=labels)[:80]
    folds = KFold(5, shuffle=True, random_state=0)
    scores = hsi.evaluate(pls(8), table, folds=folds).scores
    for label in labels:
        truth = table[label].values
        theirs = cross_val_predict(PLSRegression(8), table.values.astype(float), truth, cv=folds)
        expected = np.sqrt(np.mean((theirs - truth) ** 2))
        assert scores[f"rmse({label})"] == pytest.approx(expected, rel=1e-3)


def test_a_target_with_gaps_is_fitted_to_the_rows_that_have_it(kernels, tmp_path):
    oil = kernels["oil (%)"].values.copy()
    oil[::3] = np.nan
    gappy = kernels.assign_coords({"oil (%)": ("sample", oil)})
    hsi.train("pls", hsi.as_table(gappy, label=["moisture (%)", "oil (%)"])).save(
        tmp_path / "m.zip"
    )
    found = hsi.load_model(tmp_path / "m.zip").predict(kernels)
    assert found.dims == ("sample", "target")
    alone = hsi.train("pls", kernels.assign_coords(label=("sample", oil))).predict(kernels)
    np.testing.assert_allclose(found.sel(target="oil (%)"), alone, rtol=1e-4)


def test_coefficients_are_in_the_units_of_the_input(both, kernels):
    model, theirs = both
    np.testing.assert_allclose(model.coefficients(), theirs.coef_[0], rtol=1e-3, atol=1e-4)
    smoothed = hsi.train(pls(4).replace(pixel_steps=["savgol"], scaling="standard"), kernels)
    weights = smoothed.coefficients()
    by_hand = kernels.values @ weights.values + weights.intercept.item()
    np.testing.assert_allclose(by_hand, smoothed.predict(kernels), atol=2e-3)


def test_scores_and_loadings_match_scikit_learn(both, kernels):
    model, theirs = both
    np.testing.assert_allclose(model.scores(kernels), theirs.x_scores_, atol=2e-3)
    np.testing.assert_allclose(model.loadings().T, theirs.x_loadings_, atol=1e-4)


def test_vip_and_distances_match_chemotools(both, kernels):
    from chemotools.feature_selection import VIPSelector
    from chemotools.outliers import HotellingT2

    (model, theirs), rows = both, kernels.values.astype(float)
    np.testing.assert_allclose(model.vip(), VIPSelector(theirs).fit(rows).feature_scores_, 1e-3)
    found = model.diagnostics(kernels)
    np.testing.assert_allclose(
        found.t2, HotellingT2(theirs).fit(rows).predict_residuals(rows), 0.02
    )
    residuals = (rows - theirs.inverse_transform(theirs.transform(rows))) / rows.std(0, ddof=1)
    np.testing.assert_allclose(found.q, (residuals**2).sum(axis=1), 1e-2)


def test_pls_takes_the_fewest_components_within_one_standard_error(kernels):
    model = hsi.train("pls", kernels)
    (curve,) = model.curves
    within = curve.index[curve.rmse <= curve.rmse.min() + curve.standard_error]
    assert model.recipe.classifier.n_components == within[0] < 8


def test_the_six_samples_with_alcohol_stand_out(real_data):
    table = hsi.open_table(real_data / "octane/octane.csv")
    found = hsi.train("simca", table).diagnostics(table)
    assert {25, 26, 36, 37, 38, 39} == set(found.nlargest(6, "q").index + 1)
    assert found.nlargest(6, "q").outlier.all()


def test_simca_rejects_other_herbs(real_data):
    genuine, test = (
        hsi.open_table(real_data / f"oregano/{name}.csv", label="cla") for name in ("train", "test")
    )
    rejected = hsi.train("simca", genuine).unfamiliarity(test) > 1
    assert rejected[test.label == "nontarget"].mean() >= 0.9
    assert rejected[test.label == "target"].sum() <= 1


def test_intervals_hold_their_level_and_widen_for_strange_spectra(kernels):
    model, new = (
        hsi.train("pls", hsi.samples.kernel_table(300).drop_vars("group")),
        hsi.samples.kernel_table(500, seed=1),
    )
    low, high = model.intervals(new.drop_vars("group"), level=0.8)
    assert 0.75 < ((low <= new.label) & (new.label <= high)).mean() < 0.87
    odd = model.intervals(new.copy(data=new.values + 0.05 * np.sin(np.arange(126))))
    assert ((odd[1] - odd[0]).values > 2 * (high - low).values).all()


def test_intervals_hold_on_a_new_instrument(real_data):
    table = hsi.open_table(real_data / "benchmark/corn_instruments.csv.gz", label="label")
    inside = []
    for name in ("m5", "mp5", "mp6"):
        new = table[table.group == name]
        low, high = hsi.train("auto", table[table.group != name]).intervals(new)
        inside.append((low <= new.label) & (new.label <= high))
    assert np.mean(inside) > 0.85


def test_absurd_values_are_flagged(both, kernels):
    model, weights = both[0], both[0].coefficients().values
    absurd = kernels.copy(data=kernels.values - 70 * weights / (weights @ weights))
    assert model.predict(absurd).max() < -50
    assert model.implausible(model.predict(absurd)).all()
    assert not model.implausible(model.predict(kernels)).any()
    with pytest.raises(hsi.HsiError, match="predict"):
        model.implausible(kernels)


def test_a_sample_that_is_left_out_is_named_and_not_learned(kernels):
    spoilt = kernels.assign_coords(label=kernels.label + 30 * (np.arange(60) == 7))
    assert hsi.train(pls(4), spoilt).diagnostics(spoilt).outlier[7]
    result = hsi.evaluate(pls(4), hsi.leave_out(spoilt, 7, "typing error"))
    assert "typing error" in " ".join(result.notes)
    assert result.scores["rmse"] < 0.5 < result.with_left_out.scores["rmse"]


@pytest.mark.parametrize(
    ("labels", "size", "message"),
    [
        ([5.0] * 10, 2, "nothing to predict"),
        (np.arange(10.0), 12, "at least 13 samples"),
        ([*map(str, range(9)), "n.d?"], 2, "n.d?"),
    ],
)
def test_bad_input_is_explained(kernels, labels, size, message):
    with pytest.raises(hsi.HsiError, match=message):
        hsi.train(pls(size), kernels[:10].assign_coords(label=("sample", labels)))


def test_values_in_whole_numbers_are_told_from_numbered_classes():
    table, random = hsi.samples.kernel_table(900), np.random.default_rng(0)
    clay, varieties = random.normal(40, 12, 900).round(), random.integers(1, 60, 900)
    assert holds_measured_values(table.assign_coords(label=("sample", clay)))
    assert not holds_measured_values(table.assign_coords(label=("sample", varieties)))


def test_samples_are_left_out_by_name():
    table = hsi.samples.kernel_table(6).assign_coords(ID=("sample", [f"K{n}" for n in range(6)]))
    for names, rows in [("k 2", [2]), (["K1", "rows 5-6"], [1, 4, 5]), (table.ID[:2], [0, 1])]:
        assert np.flatnonzero(hsi.leave_out(table, names, "wet").left_out == "wet").tolist() == rows
    with pytest.raises(hsi.DataError, match="No sample is called 'K9'"):
        hsi.leave_out(table, "K9", "wet")


def test_columns_may_be_named_loosely_and_only_days_have_an_order():
    table = hsi.samples.kernel_table(90).drop_vars("group")
    table["Seed lot"] = ("sample", np.repeat(["A", "B", "C"], 30))
    table.values[:30] = table.values[:30][::-1].copy()
    result = hsi.evaluate(pls(4), table, by="seedlot")
    assert result.remarks() == ["It is not clearly above chance for Seed lot A."]
    assert result.scores_by("SEED LOT").index.name == "Seed lot"
    assert hsi.evaluate_transfer(pls(4), table, "seed lot").column == "Seed lot"
    assert len(hsi.evaluate_pairwise(pls(4), table, "seed lot").fold_scores) == 6


@pytest.fixture(scope="module")
def two_values():
    return with_label_columns(hsi.samples.kernel_table(80), ["moisture (%)", "oil (%)"])


def test_a_model_is_scored_on_the_values_that_were_measured(two_values):
    model, new = hsi.train(pls(4), two_values[:48]), two_values[48:]
    result = hsi.evaluate_model(model, new.drop_vars(["label", "moisture (%)"]))
    both = hsi.evaluate_model(model, new)
    assert result.scores["rmse"] == pytest.approx(both.scores["rmse(oil (%))"])
    assert "No references were given for moisture (%)." in repr(result)


def test_labels_of_another_value_are_noticed(two_values):
    protein = with_label_columns(two_values, ["protein (%)"])
    with pytest.raises(hsi.DataError, match="but the labels are protein"):
        hsi.update(hsi.train(pls(4), two_values[:48]), protein[48:])
    model = hsi.train(pls(4), with_label_columns(two_values, ["oil (%)"])[:48])
    assert "but the labels are protein" in repr(hsi.evaluate_model(model, protein[48:]))


@pytest.mark.parametrize("method", ["elbow", "lobo-rfe"])
def test_bands_are_selected_for_several_values_with_gaps(two_values, method):
    table = two_values.assign_coords({"oil (%)": two_values["oil (%)"].where(np.arange(80) % 9)})
    kept = hsi.select_bands("ridge", table[:, ::3], method=method, count=6).wavelengths
    for absorption in (1210, 1450):  # of oil and of water, in the simulation
        assert np.abs(kept - absorption).min() < 35


def test_a_test_set_is_not_given_by_fold_numbers(two_values):
    with pytest.raises(hsi.DataError, match="a true or false"):
        hsi.evaluate(pls(4), two_values, test=np.arange(80) % 5)


def test_a_value_that_the_test_set_lacks_leaves_the_others_scored(two_values):
    held = two_values.group == 1
    table = two_values.assign_coords({"oil (%)": two_values["oil (%)"].where(~held)})
    result = hsi.evaluate(pls(4), table, test=held)
    assert result.summary().startswith("moisture (%): RMSE 0.")
    assert np.isnan(result.interval("rmse(oil (%))")).all()


def test_scores_are_given_by_date(two_values):
    dates = np.datetime64("2026-05-09", "ns") + np.arange(80) % 2 * np.timedelta64(1, "D")
    table = two_values.assign_coords(date=("sample", dates))
    scores = hsi.evaluate(pls(4), table).scores_by("date")
    assert scores.index.day.tolist() == [9, 10]
    assert scores["samples"].tolist() == [40, 40]
