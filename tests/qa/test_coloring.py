import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.qa.coloring import Coloring


@pytest.mark.parametrize(
    ("cells", "names", "values"),
    [
        (["b", "", "a", None], ("a", "b"), [2, 0, 1, 0]),
        (["10", "2", "", "2"], ("2", "10"), [2, 1, 0, 1]),
        (["1.5", "", "2"], None, [1.5, np.nan, 2]),
        (list(range(9)), None, list(range(9))),
        (["", ""], (), [0, 0]),
    ],
)
def test_a_column_gives_classes_or_values(cells, names, values):
    found = Coloring.of("column", np.array(cells, object))
    assert (found.legend and found.legend.names) == names
    np.testing.assert_array_equal(found.values, values)


def test_the_figure_has_each_row_in_the_colour_of_its_class_or_value():
    random = np.random.default_rng(0)
    table = hsi.as_table(random.random((30, 6)), wavelengths=range(500, 560, 10))
    table = table.assign_coords(
        label=("sample", ["a", "b", "c"] * 10), oil=("sample", random.random(30))
    )
    components = hsi.fit_pca(table, 3)
    figure = hsi.figures.score_plot(components, table, 3, 1)
    drawn = figure.axes[0].collections[-1].get_offsets()
    expected = components.transform(table).values[:, [2, 0]]
    np.testing.assert_allclose(np.sort(drawn, axis=0), np.sort(expected, axis=0))
    assert [text.get_text() for text in figure.legends[0].texts] == ["a", "b", "c"]
    assert hsi.figures.score_plot(components, table, color="oil").axes[-1].get_ylabel() == "oil"
