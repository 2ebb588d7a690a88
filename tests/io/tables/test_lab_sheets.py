import numpy as np
import pandas as pd
import pytest

import napari_hsi as hsi
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, FileError
from napari_hsi.core.table import make_table
from napari_hsi.io.tables.files import save_table
from napari_hsi.io.tables.lab_sheets import join_sheet, read_sheet

SHEET = "Harvest\n\nTray;Probe;Größe;Class\n1;Leaf 1.hdr;1,5;rust\n2;leaf2;;Rust\n2;leaf9;3;ok\n"


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "lab.csv").write_text(SHEET, encoding="utf-8-sig")
    return tmp_path / "lab.csv"


def table_of(**columns):
    size = len(next(iter(columns.values())))
    return make_table(np.zeros((size, 2), np.float32), Axis.make(2), columns)


def test_read_sheet(sheet):
    expected = pd.read_csv(sheet, sep=";", decimal=",", skiprows=2, encoding="utf-8-sig")
    pd.testing.assert_frame_equal(read_sheet(sheet), expected)


def test_real_sheet(real_data):
    path = real_data / "neon-tree-crowns" / "labels.csv"
    pd.testing.assert_frame_equal(read_sheet(path), pd.read_csv(path))


def test_join_keeps_every_row_and_reports_both_sides(sheet):
    table = table_of(cube=["leaf2", "LEAF1", "leaf3", "leaf2"], label=[""] * 4)
    joined = join_sheet(table, sheet, label="class", group="tray")
    assert joined.table.label.values.tolist() == ["Rust", "Rust", "", "Rust"]
    np.testing.assert_array_equal(joined.table.group, [2, 1, np.nan, 2])
    assert (joined.only_in_table, joined.only_in_sheet) == (("leaf3",), ("leaf9",))
    assert str(joined) == "Not in the sheet: leaf3. Not in the table: leaf9."
    with pytest.raises(FileError, match="replace the input"):
        save_table(joined.table, sheet)


def test_labels_are_replaced_only_on_request():
    table = table_of(id=[7, 8], label=["a", "b"])
    frame = pd.DataFrame({"day": [7, 8], "ID": [8.0, 7.0], "label": ["y", "x"]})
    kept = join_sheet(table, frame).table
    assert (kept.label.values.tolist(), kept.label_2.values.tolist()) == (["a", "b"], ["x", "y"])
    assert join_sheet(table, frame, label="label").table.label.values.tolist() == ["x", "y"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"name": ["a", "A.tif", "b"]}, "more than one row for a, A.tif"),
        ({"name": ["x", "y"]}, r"No name in the table \(a, b\)"),
        ({"left": ["a", "b"], "right": ["b", "a"]}, "'left' or 'right'"),
    ],
)
def test_doubtful_joins_are_refused(columns, message):
    with pytest.raises(DataError, match=message):
        join_sheet(table_of(cube=["a", "b"]), pd.DataFrame(columns))


def test_named_columns():
    table, frame = table_of(pot=["a", "b"]), pd.DataFrame({"l": ["a", "b"], "r": ["b", "a"]})
    with pytest.raises(DataError, match="on="):
        join_sheet(table, frame)
    assert join_sheet(table, frame, on="Pot", column="R").table.l.values.tolist() == ["b", "a"]


def test_a_workbook_with_spectra_and_a_lab_sheet_is_read_and_never_replaced(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as book:
        spectra = {"sample": ["a", "b"]} | {str(nm): [0.1, 0.2] for nm in range(400, 500, 10)}
        pd.DataFrame(spectra).to_excel(book, sheet_name="spectra", index=False)
        lab = pd.DataFrame({"sample": ["b", "a"], "state": ["dry", "wet"]})
        lab.to_excel(book, sheet_name="lab", index=False)
    table = hsi.join_sheet(hsi.open_table(path), path, label="state").table
    assert table["label"].values.tolist() == ["wet", "dry"]
    with pytest.raises(hsi.HsiError, match="spectra, lab, and all would be lost"):
        hsi.save_table(lab, path)


@pytest.mark.parametrize(
    ("names", "listed", "rows"),
    [
        (["plot 1 11", "plot 11 1"], ["plot 11 1", "plot 1 11"], [1, 0]),
        (["plot 1 11", "plot 111", "plot 2"], ["Plot11 1.hdr", "Plot2", "PLOT 111"], [-1, 2, 1]),
        (["a bc", "ab c"], ["ab c", "a bc"], [1, 0]),
        (["a bc", "ab c"], ["ab c"], [-1, 0]),
        (["red leaf"], ["RedLeaf.tif"], [0]),
        (["Rr 1", "rr 1"], ["rr 1", "Rr 1"], [1, 0]),
        (["Rr 1", "rr 1"], ["rr 1"], [-1, 0]),
        (["Leaf 1", "leaf1"], ["leaf 1"], [0, 0]),
        (["day1/a", "day2/a"], ["day2\\a.hdr", "day1\\a.hdr"], [1, 0]),
        (["day1/a.hdr", "day2/a.hdr"], ["day2/a.hdr"], [-1, 0]),
        (["day1/a.hdr", "day2/a.hdr"], ["a"], [0, 0]),
        (["1 101", "11 101"], ["11 101", "1 101"], [1, 0]),
    ],
)
def test_names_that_differ_are_not_mixed_up(tmp_path, names, listed, rows):
    pd.DataFrame({"sample": listed, "row": range(len(listed))}).to_csv(
        tmp_path / "lab.csv", index=False
    )
    joined = join_sheet(table_of(cube=names), tmp_path / "lab.csv").table
    assert np.nan_to_num(joined.row, nan=-1).tolist() == rows


def test_a_name_that_two_rows_could_mean_is_refused():
    with pytest.raises(DataError, match="more than one row for day1/a"):
        join_sheet(table_of(cube=["a"]), pd.DataFrame({"file": ["day1/a.hdr", "day2/a.hdr"]}))


@pytest.mark.parametrize(
    ("units", "size", "sweetness"),
    [
        ("", "Größe", "Süße"),
        (";µg;°Brix\n", "Größe (µg)", "Süße (°Brix)"),
        (";-;-\n", "Größe", "Süße"),
        ("Unit;[g];\n", "Größe (g)", "Süße"),
    ],
)
@pytest.mark.parametrize("total", ["", "Total;3;\n"])
def test_units_and_totals_are_no_samples(tmp_path, units, size, sweetness, total):
    text = f"Probe;Größe;Süße\n{units}a\xa01;1;11,5\nb;2;12\n{total}"
    (tmp_path / "lab.csv").write_bytes(text.encode("cp1252"))
    expected = pd.DataFrame({"Probe": ["a 1", "b"], size: [1, 2], sweetness: [11.5, 12]})
    pd.testing.assert_frame_equal(read_sheet(tmp_path / "lab.csv"), expected)


def test_a_row_of_units_leaves_the_headings_that_have_a_role_or_a_unit(tmp_path):
    (tmp_path / "lab.csv").write_text("scan,object,day,oil (%),mass\n,no.,d,%,g\na,1,2,3,4\n")
    assert list(read_sheet(tmp_path / "lab.csv")) == [
        "scan",
        "object",
        "day",
        "oil (%)",
        "mass (g)",
    ]


@pytest.mark.parametrize("heading", ["Left out", "LEFT_OUT", "left-out"])
def test_the_column_of_samples_to_leave_out_may_be_typed_loosely(tmp_path, heading):
    (tmp_path / "lab.csv").write_text(f"id,oil,{heading}\na,1,\nb,2,wet\n")
    assert read_sheet(tmp_path / "lab.csv")["left_out"].tolist() == ["", "wet"]
