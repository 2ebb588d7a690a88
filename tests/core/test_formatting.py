import pandas as pd
import pytest

from napari_hsi.core.formatting import number_text, percent, plain_table
from napari_hsi.core.wording import score_text
from napari_hsi.qa.page import Table


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([11370.2, 0.645, 0.0, 5.0], ["11,370", "0.645", "0", "5"]),
        ([0.912, 0.00041, 0.047, 1e-17], ["0.912", "0.00041", "0.047", "0.000"]),
        ([718.31, 718.64], ["718.31", "718.64"]),
    ],
)
def test_a_cell_keeps_its_meaning_beside_its_neighbours(values, shown):
    assert [row[0] for row in Table.of(pd.DataFrame({"value": values}), "").rows] == shown


def test_plain_text_keeps_small_and_large_numbers():
    assert plain_table(pd.DataFrame({"rmse": [52.0, 0.00041]})).split()[2::2] == [
        "52.000",
        "0.00041",
    ]
    assert [number_text(n) for n in (12345.6, 999.7, 0.1234)] == ["12346", "1000", "0.123"]
    assert (score_text("rmse", 1234.0), score_text("miss_rate", 0.004)) == ("1234", "0.004")
    assert [percent(n) for n in (0, 0.002, 0.5, 0.998, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
