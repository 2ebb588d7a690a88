import numpy as np
import pandas as pd
import pytest
import xarray as xr

import napari_hsi as hsi


def test_a_data_frame_gives_the_table_of_its_file(real_data, grape_berries):
    frame = pd.read_csv(real_data / "grape-berries" / "grapes.csv", sep=None, engine="python")
    table = hsi.as_table(frame, label="lab", group="test")
    np.testing.assert_array_equal(table, grape_berries)
    for name in ("wavelength", "label", "group"):
        np.testing.assert_array_equal(table[name], grape_berries[name])


@pytest.mark.parametrize(
    "data",
    [
        [[30, 10], [40, 20]],
        pd.DataFrame({"nir": [30, 40], "red": [10, 20], "note": ["a", "b"]}),
        pd.DataFrame([[30, 10], [40, 20]], index=["a", "b"]),
    ],
)
def test_wavelengths_labels_and_scale_are_given(data):
    labels = pd.Series(["leaf", None], index=[7, 3], dtype="category")
    table = hsi.as_table(data, wavelengths=[0.8, 0.67], label=labels, group=[1, 2], scale=100)
    np.testing.assert_allclose(table, [[0.1, 0.3], [0.2, 0.4]])
    assert table["wavelength"].values.tolist() == [670, 800]
    assert table["label"].values.tolist() == ["leaf", ""]
    assert table["group"].values.tolist() == [1, 2]
    assert table.attrs["kind"] == "reflectance"


def test_anyones_data_array():
    coords = {"wavelengths": ("b", [0.67, 0.8], {"units": "um"}), "brix": ("fruit", [9.5, 11, 12])}
    array = xr.DataArray([[1, 2, 3], [4, 5, 6]], coords, ("b", "fruit"))
    table = hsi.as_table(array, label="brix")
    assert table.sel(wavelength=800).values.tolist() == [4, 5, 6]
    assert table["label"].values.tolist() == [9.5, 11, 12]


def test_labels_of_another_length_are_refused():
    with pytest.raises(hsi.DataError, match="each of the 2 rows"):
        hsi.as_table(np.ones((2, 4)), label=[1, 2, 3])


def test_the_column_of_groups_is_remembered_and_a_sheet_joins_once():
    frame = pd.DataFrame({"name": ["a", "b"], "tray": [1, 2], "500": 0.1, "600": 0.2})
    table = hsi.as_table(frame, group="tray")
    assert table.attrs["grouped_by"] == "tray"
    sheet = pd.DataFrame({"name": ["a", "b"], "oil": [1, np.nan]})
    joined = hsi.join_sheet(table, sheet).table
    assert set(hsi.join_sheet(joined, sheet).table.coords) == set(joined.coords)
