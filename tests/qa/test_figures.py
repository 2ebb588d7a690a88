import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.metrics import confusion_matrix, roc_curve
from support import results
from support.data import leaf_scene, leaf_table, table_of

import napari_hsi as hsi
from napari_hsi.qa.plots.scores import roc_points

figures = hsi.figures


def texts(figure):
    figure.draw_without_rendering()
    return [text.get_text() for text in figure.findobj(Text) if text.get_visible()]


@pytest.mark.parametrize("normalize", [False, True])
def test_the_confusion_matrix_holds_scikit_learns_numbers_and_the_names_as_typed(normalize):
    result = results.evaluation()
    figure = figures.confusion_matrix(result, normalize=normalize)
    shown = [float(text.get_text()) for text in figure.axes[0].texts]
    expected = confusion_matrix(
        result.truth, result.predicted, normalize="true" if normalize else None
    )
    np.testing.assert_allclose(shown, expected.ravel(), atol=0.0051)
    assert results.NAMES[1] in texts(figure)


def test_roc_points_equal_scikit_learns():
    random = np.random.default_rng(0)
    positive = random.random(300) < 0.3
    evidence = (positive + random.normal(size=300)).round(1)
    expected = roc_curve(positive, evidence, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_points(positive, evidence), expected, atol=1e-12)


def test_roc_has_a_plot_for_each_class_and_a_curve_for_each_fold():
    result = results.evaluation()
    assert [len(axes.lines) for axes in figures.roc_curves(result).axes] == [5 + 2] * 3
    assert len(figures.roc_curves(result, positive=results.NAMES[2]).axes) == 1


def test_class_means_break_at_gaps_and_mark_the_top_bands():
    table = results.table()[:, np.r_[:20, 30:61]]
    importances = pd.Series(np.arange(51.0), table.wavelength.values)
    figure = figures.class_means(table, importances=importances, top=2)
    drawn = figure.axes[0].lines[0].get_ydata()
    assert np.isnan(drawn[20])
    first = table[table.label == sorted(results.NAMES)[0]].mean("sample")
    np.testing.assert_allclose(drawn[~np.isnan(drawn)], first, rtol=1e-4)
    assert [text.get_text() for text in figure.axes[0].texts] == ["990", "1000"]
    assert {results.NAMES[1], "2 most important bands"} <= set(texts(figure))


def test_extrema_are_counted_at_their_bands():
    rows = np.array([[0, 2, 1, 3, 4], [0, 1, 2, 3, 0]] * 2, "f4")
    upper, lower = figures.extrema_histograms(table_of(rows, label=list("abab"))).axes
    assert upper.patches[0].get_data().values.tolist() == [1, 0, 0]
    assert lower.patches[0].get_data().values.tolist() == [0, 1, 0]


def test_sixteen_long_names_neither_overlap_nor_leave_the_figure():
    table = leaf_table(320, 16, 2)
    names = [f"Buildings, grass, trees and drives {label}" for label in table.label.values]
    result = hsi.evaluate(results.LDA, table.assign_coords(label=("sample", names)))
    figure = figures.confusion_matrix(result)
    figure.draw_without_rendering()
    labels = figure.axes[0].get_yticklabels()
    boxes = [label.get_window_extent() for label in labels]
    assert len({label.get_text() for label in labels}) == 16
    assert all(box.x0 >= 0 and box.count_overlaps(boxes) == 1 for box in boxes)


def test_maps_masks_and_a_cell():
    cube, labels = leaf_scene()
    shown = texts(figures.map_beside_cube(cube, results.model().predict(cube), title="a$b$_"))
    assert {f"{results.NAMES[1]} (33%)", "background", "a$b$_"} <= set(shown)
    assert len(figures.map_beside_cube(cube, np.where(labels, labels, np.nan)).axes) == 3
    compared = hsi.compare_masks(cube, ["index", "brightness"], truth=labels)
    assert "index\nkeeps 44%, IoU 1.00" in texts(figures.masks(compared, cube))
    figure = figures.cell_spectra(results.evaluation(), *results.NAMES[1:])
    count = results.evaluation().confusion.loc[results.NAMES[1], results.NAMES[2]]
    assert len(figure.axes[0].lines) == count + 2


@pytest.mark.parametrize(
    ("kind", "start"), [("svg", b"<?xml"), (".PDF", b"%PDF"), ("png", b"\x89P")]
)
def test_saving_leaves_only_the_files_and_changes_no_setting(tmp_path, kind, start):
    settings = mpl.rcParams.copy()
    paths = figures.save_figures(results.regression(), tmp_path / "new", kind)
    assert [path.stem for path in paths] == ["predicted-against-measured", "fold-scores"]
    assert set(paths) == set((tmp_path / "new").iterdir())
    assert all(path.read_bytes().startswith(start) for path in paths)
    assert dict.__eq__(settings, mpl.rcParams)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: figures.save_figures(results.evaluation(), ".", "docx"), "svg, pdf, png"),
        (lambda: figures.figures_of(results.table()), "must be an Evaluation, .* not a DataArray"),
        (lambda: figures.confusion_matrix(results.regression()), "Only classes"),
        (lambda: figures.predicted_against_measured(results.evaluation()), "of classes"),
        (lambda: figures.fold_scores(results.evaluation(), score="f2"), "no score 'f2'"),
        (lambda: figures.score_grid(pd.DataFrame([["a"]])), "only numbers"),
        (lambda: figures.class_means(results.table(), importances=[1, 2]), "by wavelength"),
    ],
)
def test_misuse_names_the_cause(call, cause):
    with pytest.raises(hsi.HsiError, match=cause):
        call()
