import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_hsi.core.errors import FileError, HsiError, WavelengthError
from napari_hsi.io.wavelength_lists import parse_wavelengths


@pytest.mark.parametrize(
    "typed",
    [
        [450, 454, 458],
        np.array([0.45, 0.454, 0.458]),
        "450-458",
        "450 nm – 458 nm",
        "450:458:4",
        "450-458 at 4 nm",
        "450 to 460 step 4",
        "0,45-0,458 µm",
        "450,454,458",
        "[450, 454, 458]",
        "450,0; 454,0; 458,0",
        "450nm 454nm 458nm",
    ],
)
def test_typed_wavelengths(typed):
    np.testing.assert_allclose(parse_wavelengths(typed, 3), [450, 454, 458])


@pytest.mark.parametrize(
    "text",
    [
        "450.5\n460\n455\n",
        "450,5\r\n460\r\n455\r\n",
        "450,5\n460,0\n455,0\n",
        "450.5,460,455",
        "wavelength = {450.5,\n 460, 455}",
        "Camera 2\n\nBand;Wellenlänge (µm)\n1;0,4505\n2;0,46\n3;0,455\n;\n",
        ",nm\n0,450.5\n1,460\n2,455\n",
        "fwhm,wavelength\n4,450.5\n4,460\n4,455\n",
        "band,wavelength,note\n,nm,\n1,450.5,ok\n2,460,ok\n3,455,noisy\n",
        "Band\tFile\t\tCamera\tNote\n1\t2\t\t450.5\tok\n2\t3\t\t460\tok\n3\t4\t\t455\t\n",
        "150 450.5\n151 460\n152 455\n",
        "450.5\t4\n460\t4\n455\t4\n",
        "band,1,2,3\nwavelength,450.5,460,455\n",
    ],
)
def test_files_keep_their_order(tmp_path, text):
    (tmp_path / "w.csv").write_text(text, encoding="utf-8-sig")
    assert parse_wavelengths(str(tmp_path / "w.csv"), 3).tolist() == [450.5, 460, 455]


def test_an_index_is_not_taken_for_the_whole_part():
    assert parse_wavelengths("0,397\n1,398\n2,400", 3).tolist() == [397, 398, 400]


def test_band_numbers_are_not_taken_for_micrometres(tmp_path):
    (tmp_path / "w.csv").write_text("band\n1\n2\n3\n")
    with pytest.raises(WavelengthError, match="band numbers"):
        parse_wavelengths(tmp_path / "w.csv", 3)


@pytest.mark.parametrize(
    "text",
    ["990.5\n1,000.5\n", "990,5\n1.000,5\n", "990,5\n1 000,5\n", "cm-1\n10095.911\n9995.0025\n"],
)
def test_thousands_marks_and_wavenumbers(tmp_path, text):
    (tmp_path / "w.txt").write_text(text)
    np.testing.assert_allclose(parse_wavelengths(tmp_path / "w.txt", 2), [990.5, 1000.5])


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("turn", [False, True])
def test_a_workbook(tmp_path, header, turn):
    frame = pd.DataFrame({"Wavelength": [450.5, 460, 455]})
    with pd.ExcelWriter(tmp_path / "w.xlsx") as book:
        pd.DataFrame({"Camera": ["FX10"]}).to_excel(book, sheet_name="notes", index=False)
        (frame.T if turn else frame).to_excel(book, header=header, index=header)
    assert parse_wavelengths(tmp_path / "w.xlsx", 3).tolist() == [450.5, 460, 455]


def test_a_real_list_beside_file_and_band_numbers(real_data):
    path = real_data / "potted-plants" / "wavelength_foldid.txt"
    np.testing.assert_array_equal(parse_wavelengths(path, 243), np.loadtxt(path, skiprows=1)[:, 0])


def test_real_list(real_data):
    path = real_data / "specim-lines-with-refs" / "wavelengths.csv"
    np.testing.assert_allclose(parse_wavelengths(path, 448), pd.read_csv(path).iloc[:, 1])


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("450-874 at 4 nm", "107 wavelengths for 3 bands"),
        ([450, 460], "2 wavelengths were given for 3 bands"),
        ("450\nabc\n470", "Line 2"),
        ("green", "no wavelengths"),
        ([0, 450, 460], "above 0"),
        (["a", "b", "c"], "must be numbers"),
    ],
)
def test_mistakes_are_named(typed, message):
    with pytest.raises(WavelengthError, match=message):
        parse_wavelengths(typed, 3)


def test_a_gap_in_a_column_is_named(tmp_path):
    (tmp_path / "w.csv").write_text("band,wavelength\n1,NaN\n2,460\n3,470\n")
    with pytest.raises(WavelengthError, match="Row 2"):
        parse_wavelengths(tmp_path / "w.csv", 3)


def test_a_missing_file_is_named():
    with pytest.raises(FileError, match=r"absent\.txt"):
        parse_wavelengths("absent.txt", 3)


@given(st.text("0123456789,.;:-e \nnmµ~", max_size=20))
def test_any_text_gives_wavelengths_or_a_message(text):
    with contextlib.suppress(HsiError):
        assert parse_wavelengths(text, 2).shape == (2,)
