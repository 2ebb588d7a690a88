import numpy as np
import pytest

import napari_hsi as hsi

LABELS = ["label", "moisture (%)"]


def rmse(model, table):
    return float(np.sqrt(((model.predict(table) - table.label) ** 2).mean()))


@pytest.fixture(scope="module")
def corn(real_data):
    """The same 80 samples on three instruments."""
    table = hsi.open_table(real_data / "benchmark/corn_instruments.csv.gz", label="label")
    return {name: table[table.group == name].drop_vars("group") for name in ("m5", "mp5")}


@pytest.fixture(scope="module")
def kernels():
    return hsi.samples.kernel_table(260).drop_vars("group")


@pytest.fixture(scope="module")
def model(kernels):
    return hsi.train("pls", kernels[:60])


def test_five_samples_carry_corn_to_another_instrument(corn):
    before, after = [], []
    for seed in range(6):
        order = np.random.default_rng(seed).permutation(80)
        model, new = hsi.train("pls", corn["m5"][np.sort(order[:50])]), corn["mp5"]
        before.append(rmse(model, new[order[55:]]))
        after.append(rmse(hsi.update(model, new[order[50:55]]), new[order[55:]]))
    assert np.mean(before) > 0.8
    assert np.mean(after) < 0.2


def test_without_drift_it_costs_little(model, kernels):
    errors = [
        rmse(hsi.update(model, kernels[start : start + 5], training=kernels[:60]), kernels[160:])
        for start in range(60, 120, 5)
    ]
    assert np.mean(errors) < 1.03 * rmse(model, kernels[160:])


def test_slope_and_bias_are_those_of_a_straight_line(model, kernels):
    new = kernels[60:80].assign_coords(label=2 * kernels.label[60:80] + 1)
    updated = hsi.update(model, new)
    assert "slope and bias" in updated.notes[-1]
    line = np.polyfit(model.predict(new), new.label, 1)
    np.testing.assert_allclose(updated.predict(new), np.polyval(line, model.predict(new)), 1e-4)


def test_paired_samples_standardise_a_shifted_camera(model, kernels):
    shifted = kernels.copy(data=np.hstack([kernels[:, 2:], kernels[:, -2:]]) * 0.9)
    updated = hsi.update(model, shifted[60:90].drop_vars(LABELS), paired=kernels[60:90])
    assert rmse(updated, shifted[160:]) < 1.2 * rmse(model, kernels[160:])
    assert rmse(model, shifted[160:]) > 2 * rmse(model, kernels[160:])


def test_a_camera_with_other_wavelengths_is_resampled(model, kernels, tmp_path):
    coarse = kernels[:, np.r_[0:125:2, 125]]
    hsi.update(model, coarse[60:70]).save(tmp_path / "new.hsimodel")
    updated = hsi.load_model(tmp_path / "new.hsimodel")
    assert rmse(updated, coarse[160:]) < 2 * rmse(model, kernels[160:])


def test_with_no_references_it_centres_and_says_what_that_assumes(model, kernels):
    drifted = kernels.copy(data=kernels.values + 0.05 * np.sin(np.linspace(0, 9, 126)))
    updated = hsi.update(model, drifted[60:160].drop_vars(LABELS))
    assert "assumes" in updated.notes[-1]
    assert rmse(updated, drifted[160:]) < 0.5 * rmse(model, drifted[160:])


def test_classes_follow_a_new_lamp(kernels):
    table = kernels.assign_coords(label=("sample", np.where(kernels.label > 9, "wet", "dry")))
    model = hsi.train("lda", table[:100])
    weights = model.coefficients().diff("class").values[0]
    lit = table.copy(data=table.values + 30 * weights / (weights @ weights))
    updated = hsi.update(model, lit[100:130], training=table[:100])
    before, after = ((m.predict(lit[130:]) == lit.label[130:]).mean() for m in (model, updated))
    assert before < 0.65
    assert after > 0.85


def test_bad_input_is_explained(model, kernels):
    with pytest.raises(hsi.HsiError, match="same samples"):
        hsi.update(model, kernels[:5], paired=kernels[:6])
    with pytest.raises(hsi.HsiError, match="refit needs the training table"):
        hsi.update(model, kernels[:5], method="refit")


def test_paired_tables_in_another_order_are_refused(kernels, model):
    old = kernels[:8].assign_coords(ID=("sample", list("abcdefgh")))
    with pytest.raises(hsi.DataError, match="Row 1 is h in the new table, but a in the paired"):
        hsi.update(model, old[::-1], paired=old)


def test_an_update_names_the_classes_that_have_no_reference(kernels):
    is_rich = kernels.label > kernels.label.median()
    table = kernels.assign_coords(label=("sample", np.where(is_rich, "rich", "lean")))
    updated = hsi.update(hsi.train("lda", table[:100]), table[table.label == "rich"][-6:])
    assert updated.notes[-2].endswith("not scored: lean.")


def test_centring_ignores_samples_that_are_left_out(model, kernels):
    new = kernels[60:100].drop_vars(LABELS)
    spoilt = hsi.leave_out(new.copy(data=new.values * np.r_[3, np.ones(39)][:, None]), 0, "glare")
    ours, theirs = (hsi.update(model, rows).predict(new) for rows in (spoilt, new[1:]))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    with pytest.raises(hsi.RecipeError, match="bias needs references"):
        hsi.update(model, new, method="bias")
