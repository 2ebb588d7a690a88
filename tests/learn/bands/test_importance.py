import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.inspection import permutation_importance
from support.data import leaf_table
from support.planted import PLANTED_NM, planted_table, planted_values

import napari_hsi as hsi

LDA = hsi.Recipe(scaling="min-max", classifier={"name": "lda", "shrinkage": 0.0})


@pytest.mark.parametrize("method", ["lime", "permutation"])
@pytest.mark.parametrize(("classifier", "make"), [("lda", planted_table), ("pls", planted_values)])
def test_planted_bands_come_first(method, classifier, make):
    model = hsi.train(LDA.replace(classifier=classifier), make())
    found = hsi.band_importance(model, make(), method=method)
    assert sorted(found.nlargest(3).index) == PLANTED_NM
    assert (found.name, found.index.name, len(found)) == (method, "wavelength", 40)


def test_permutation_importance_is_scikit_learns():
    train, test = planted_table(), planted_table(1200, seed=1)
    reference = LinearDiscriminantAnalysis().fit(train.values, train.label.values)
    expected = permutation_importance(
        reference, test.values, test.label.values, scoring="f1_macro", random_state=0
    )
    found = hsi.band_importance(hsi.train(LDA, train), test, method="permutation")
    assert found.max() > 0.2
    np.testing.assert_allclose(found, expected.importances_mean, atol=0.02)


def test_features_are_traced_back_to_bands_and_steps_are_not_repeated():
    table = leaf_table()
    model = hsi.train(LDA.replace(pixel_steps=["snv"], features="differences"), table)
    found = hsi.band_importance(model, table)
    np.testing.assert_array_equal(found.index, table.wavelength)
    np.testing.assert_allclose(hsi.band_importance(model, table.hsi.snv()), found, atol=1e-3)


def test_bad_input_is_named():
    table = planted_table()
    model = hsi.train(LDA, table)
    with pytest.raises(hsi.HsiError, match="Did you mean 'lime'"):
        hsi.band_importance(model, table, method="lim")
    with pytest.raises(hsi.HsiError, match="has the class 5"):
        hsi.band_importance(model, table.assign_coords(label=table.label + 1), method="permutation")
    with pytest.raises(hsi.HsiError, match="counts, percent or reflectance"):
        hsi.band_importance(model, table * 1e4)


def test_classes_match_by_name_whatever_their_numbers():
    table = hsi.Legend.make([1, 2, 3], {1: "a", 2: "b", 3: "c"}).attach(leaf_table())
    turned = table.assign_coords(label=4 - table.label)
    turned = hsi.Legend.make([1, 2, 3], {3: "a", 2: "b", 1: "c"}).attach(turned)
    model = hsi.train(LDA, table)
    found = [hsi.band_importance(model, t, method="permutation") for t in (table, turned)]
    assert found[0].max() > 0.01
    np.testing.assert_array_equal(*found)
