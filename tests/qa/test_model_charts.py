import numpy as np
import pytest
from support.data import leaf_table

import napari_hsi as hsi
from napari_hsi.qa.inspection import Inspection
from napari_hsi.qa.model_charts import model_charts

OF_PLS = ["outliers", "leverage", "components", "coefficients", "vip", "scores", "loadings"]


def charts_of(recipe, table):
    model = hsi.train(recipe, table)
    return model, {one.name: one.charts for one in model_charts(Inspection(model, table))}


def test_the_charts_of_pls_hold_the_models_numbers():
    table = hsi.samples.kernel_table()
    table[5, 40:60] += 0.05
    model, charts = charts_of("pls", table := hsi.leave_out(table, 5, "wet"))
    assert list(charts) == OF_PLS
    np.testing.assert_allclose(charts["vip"][0].series[-1].y, model.vip())
    (out,) = (one for one in charts["outliers"][0].series if one.name == "left out")
    assert out.rows.tolist() == [5]
    np.testing.assert_allclose(
        [*out.x, *out.y], model.diagnostics(table).loc[5, ["t2", "q"]].astype(float)
    )
    assert charts["components"][0].series[-1].x == [model.recipe.classifier.n_components]
    assert (charts["components"][0].title, charts["components"][0].y_label) == (
        "moisture (%)",
        "RMSE (%)",
    )


def test_the_acceptance_plot_rejects_what_the_model_does():
    table = leaf_table(classes=2)
    model = hsi.train("simca", table[table["label"] == 1])
    (chart,) = next(
        o.charts for o in model_charts(Inspection(model, table)) if o.name == "acceptance"
    )
    rejected = next(one for one in chart.series if one.name == "rejected")
    assert rejected.rows.tolist() == np.flatnonzero(model.predict(table) == 0).tolist()
    assert (np.expm1(rejected.x) + np.expm1(rejected.y) > 1).all()


@pytest.mark.parametrize(("recipe", "names"), [("lda", ["coefficients"]), ("svm", [])])
def test_other_models_have_what_they_can(recipe, names):
    assert list(charts_of(recipe, leaf_table())[1]) == names


def test_an_absurd_held_out_value_is_named():
    table = hsi.samples.kernel_table()
    recipe = hsi.Recipe(classifier={"name": "pls", "n_components": 4})
    assert "Implausible" not in repr(hsi.evaluate(recipe, table))
    table[7, 75:95] *= 0.1
    assert "row 8 at" in hsi.evaluate(recipe, table).notes[0]


def test_the_methods_of_a_tuning_are_the_winners():
    tuning = hsi.tune("svm", leaf_table(), method="grid", space={"C": [37, 41]}, outer=False)
    assert f"C = {tuning.parameters['C']}" in hsi.methods_paragraph(tuning)
