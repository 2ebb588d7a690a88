import contextlib
import csv
import datetime
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError, FileError, HsiError
from napari_hsi.core.legend import Legend
from napari_hsi.core.table import columns_of, make_table
from napari_hsi.io.tables import rows
from napari_hsi.io.tables.files import open_table, save_table

CLEAN = "id,Type,weight,500,550.5,600\n007,Äpfel,1.5,0.1,0.25,-0.3\n008,pear,2,0.4,,1200.5\n"
VALUES = np.float32([[0.1, 0.25, -0.3], [0.4, np.nan, 1200.5]])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMATS = ["csv", "tsv", "xlsx"]


@pytest.fixture
def opened(tmp_path):

    def open_text(text, encoding="utf-8", **options):
        (tmp_path / "in.csv").write_bytes(text.encode(encoding))
        return open_table(tmp_path / "in.csv", **options)

    return open_text


def headed(*bands):
    return CLEAN.replace("500,550.5,600", ",".join(bands))


def requoted(text):
    return "".join('"' + line.replace(";", '","') + '"\n' for line in text.splitlines())


def processed(n_rows=3, n_bands=4):
    axis = Axis.make(
        n_bands,
        400 + np.arange(n_bands) / 3,
        band=np.arange(n_bands) + 5,
        good=np.arange(n_bands) != 1,
        fwhm=np.full(n_bands, 2.5),
    )
    attrs = {
        "kind": "reflectance",
        "steps": json.dumps([{"name": "snv"}]),
        "original_axis": json.dumps(axis.to_dict()),
        "legend": Legend.make([1, 2], {1: "1", 2: "NA"}).to_json(),
    }
    values = np.random.default_rng(0).normal(size=(n_rows, n_bands)).astype(np.float32)
    values[0, 1] = np.nan
    columns = {"label": np.resize(["1", "NA"], n_rows), "object": np.arange(n_rows)}
    return make_table(values, axis, columns, attrs)


def assert_same_table(read, table):
    xr.testing.assert_equal(read, table)
    assert {key: read.attrs[key] for key in table.attrs} == table.attrs


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("Ä", "A\u0308").replace("0.4", "\uff10.4"), "utf-8"),
        (CLEAN + "Total,,3.5,0.5,0.25,1200.2\n", "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8-sig"),
        (EUROPEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (EUROPEAN, "cp1252"),
        (EUROPEAN.replace("1200,5", "1.200,5"), "utf-8"),
        (EUROPEAN.replace(";", "\t"), "utf-16"),
        (requoted(EUROPEAN), "utf-8"),
        ("sep=;\n" + EUROPEAN, "utf-8"),
        ("Trial 4, May\nOperator;Jo;;;;\n;;;;;\n" + EUROPEAN + ";;;;;\n\n", "utf-8"),
        (CLEAN.replace("\n", ",\n"), "utf-8"),
        (CLEAN.replace(",", " , "), "utf-8"),
        (CLEAN.replace(",,", ",#N/A,").replace("-0.3", "−0.3"), "utf-8"),
        (CLEAN.replace("1200.5", '"1,200.5"'), "utf-8"),
        (CLEAN.replace("008", CLEAN.split("\n")[0] + "\n008"), "utf-8"),
        ("," + CLEAN.replace("007", "0,007").replace("008", "1,008"), "utf-8"),
        (headed("500 nm", "550.5nm", "600 (nm)"), "utf-8"),
        (headed("X500", "X550.5", "X600"), "utf-8"),
        (headed("R_500", "r_550.5", "R_600"), "utf-8"),
        (headed("0.5", "0.5505", "0.6"), "utf-8"),
        (
            "600,id,500,Type,550.5,weight\n-0.3,007,0.1,Äpfel,0.25,1.5\n1200.5,008,0.4,pear,,2",
            "utf-8",
        ),
    ],
)
def test_as_people_save_it(opened, text, encoding):
    table = opened(text, encoding, label=" type")
    np.testing.assert_array_equal(table, VALUES)
    assert table.wavelength.values.tolist() == [500, 550.5, 600]
    assert {name: values.tolist() for name, values in columns_of(table).items()} == {
        "id": ["007", "008"],
        "Type": ["Äpfel", "pear"],
        "weight": [1.5, 2],
        "label": ["Äpfel", "pear"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("0.4", "wet"), "Row 5, column '500' .*'wet'"),
        (CLEAN + "009,pear,2,0.4", "Row 4 .* 4 cells, but its header has 6"),
        ("500,600,id\n1,2,a\n1,2,3,b\n1,2,c\n", "Row 3 .* 4 cells"),
        (CLEAN.replace("pear", "pear, ripe"), "Row 3 .* 7 cells"),
        (CLEAN.replace("pear", '"pear'), "Row 3 .*never closed"),
        ("id\t500\t600\na\t1,234\t987\n", "1,234 could have a decimal mark or a thousands"),
        ("id;500;600\na;1.234;987\n", r"1\.234 could have"),
        ("a,0.31,0.52,0.43\nb,0.4,0.5,0.6\n", "Add a header"),
        ("a,810,920,850,990\nb,800,900,860,980\n", "Add a header"),
        ("id,R_500,R_600,T_500,T_600\na,1,2,3,4\n", "two sets"),
        ("id,500,500\na,1,2\n", "headed 500"),
        ("2019,400,410,420,430,440\n1,2,3,4,5,6\n", "column 2019"),
        ("id,9000,8000\na,1,2\n", "wavenumbers"),
        ("id,mass\na,1\n", "No column"),
        ("", "no rows"),
        ("id,500,600\n", "no rows"),
    ],
)
def test_doubt_gets_a_message(opened, text, message):
    with pytest.raises(HsiError, match=message):
        opened(text)


def test_labels_and_groups(opened):
    text = (
        "Label,Tray No,plot,band,500\nrust,1,1.1,a,0\n Rust ,1,1.10,a,0\nRust,2,2,a,0\nNA,2,2,a,0\n"
    )
    table = opened(text, group="trayno")
    assert table.label.values.tolist() == ["Rust", "Rust", "Rust", ""]
    assert table.group.values.tolist() == [1, 1, 2, 2]
    assert table["plot"].values.tolist() == ["1.1", "1.10", "2", "2"]
    assert table.band.values.tolist() == [1]
    assert table.band_2.values.tolist() == ["a"] * 4
    with pytest.raises(DataError, match="Did you mean 'Label'"):
        opened(text, label="Lable")


def test_a_displaced_label_is_kept(opened):
    table = opened("label,Type,500\na,b,0\n", label="Type")
    assert (table.label.item(), table.label_2.item()) == ("b", "a")


def test_given_wavelengths_and_scale(opened):
    table = opened("id,rep1,rep2,1,2,3\na,1,1,10,20,30\n", wavelengths="700-500", scale=100)
    np.testing.assert_allclose(table, [[0.3, 0.2, 0.1]])
    assert table.wavelength.values.tolist() == [500, 600, 700]
    assert table.attrs["kind"] == "reflectance"


def test_a_sample_may_be_called_total(opened):
    assert len(opened(CLEAN + "Total,,1,0.3,0.3,0.3\n")) == 3


def test_wavenumbers(opened):
    assert opened("10000 cm-1,5000 cm-1\n1,2\n").wavelength.values.tolist() == [1000, 2000]


@pytest.mark.parametrize(
    ("name", "label", "first"),
    [
        ("myrtle-rust/myrtle.csv", "Type", 1),
        ("grape-berries/grapes.csv", "lab", 6),
        ("coffee-nir/coffee_classification.csv", "Coffee Type", 1),
    ],
)
def test_real_tables_match_pandas(real_data, name, label, first):
    table, frame = open_table(real_data / name, label=label), pd.read_csv(real_data / name)
    np.testing.assert_array_equal(table, frame.iloc[:, first:].to_numpy(np.float32))
    assert table.label.values.tolist() == frame[label].tolist()
    for column in frame.columns[:first]:
        assert table[column].values.tolist() == frame[column].tolist()
    assert ("wavelength" in table.coords) == ("coffee" not in name)
    np.testing.assert_array_equal(Axis.of(table).positions, frame.columns[first:].astype(float))


def test_the_benchmark_tables_match_pandas(real_data):
    paths = sorted((real_data / "benchmark").glob("*.csv.gz"))
    assert paths
    for path in paths:
        table, frame = open_table(path), pd.read_csv(path)
        bands = frame.iloc[:, -table.sizes["wavelength"] :]
        assert not any(name[0].isdigit() for name in frame.columns.drop(bands.columns))
        np.testing.assert_array_equal(np.sort(table), np.sort(bands.to_numpy(np.float32)))


def test_blocks_of_rows_keep_their_order_and_their_odd_cells(opened):
    values = np.arange(3000 * 200, dtype=np.float32).reshape(3000, 200)
    frame = pd.DataFrame(values, columns=range(400, 600)).assign(note=np.arange(3000) + 5)
    table = opened(frame.to_csv(index=False).replace(",300001.0,", ",N.D.,"))
    values[1500, 1] = np.nan
    np.testing.assert_array_equal(table, values)
    np.testing.assert_array_equal(table.note, frame.note)


def test_numbers_agree_with_python(opened):
    cells = [
        "1e-3",
        "-2.5E+4",
        ".5",
        "5.",
        "+1",
        " 2",
        "1" * 25,
        "0." + "0" * 20 + "7" * 30,
        "1e-200",
    ]
    table = opened("500,600\n" + "".join(f"{cell},{cell}\n" for cell in cells) + "NA,1\n1,\n-,1e99")
    np.testing.assert_allclose(table[:-3, 1], np.float32([float(cell) for cell in cells]), 2e-7)
    np.testing.assert_array_equal(table[-3:], [[np.nan, 1], [1, np.nan], [np.nan, np.nan]])
    for wrong in ("1e", "1.2.3", "e5", "1-"):
        with pytest.raises(DataError, match="Row 2, column '600'"):
            opened(f"500,600\n1,{wrong}\n")


def test_workbooks(tmp_path, monkeypatch):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Notes"])
    book.active.append(["none"])
    page = book.create_sheet("May")
    for row in (["Trial"], [], ["id", 500, "550,5", 600], ["007", 0.1, "0,25", -0.3], ["x", 0.4]):
        page.append(row)
    book.save(path)
    table = open_table(path)
    np.testing.assert_array_equal(table, np.float32([[0.1, 0.25, -0.3], [0.4, np.nan, np.nan]]))
    assert table.id.values.tolist() == ["007", "x"]
    book.copy_worksheet(page)
    book.save(path)
    with pytest.raises(FileError, match="more than one table"):
        open_table(path)
    xr.testing.assert_equal(open_table(path, worksheet="may"), table)
    with pytest.raises(FileError, match="no sheet 'June'"):
        open_table(path, worksheet="June")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2000)
    with pytest.raises(FileError, match="damaged"):
        open_table(path)
    monkeypatch.setattr(rows, "MAX_BYTES", 1000)
    with pytest.raises(FileError, match="1,000 bytes once unpacked"):
        open_table(path)


def test_workbook_cells_keep_their_meaning_and_row(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    page = book.active
    for row in (
        [],
        [None, "id", "day", 500, 600],
        [None, 7, datetime.datetime(2024, 5, 1), 1, "#N/A"],
        [None, "a", datetime.datetime(2024, 5, 2, 9, 30), 0.5, 2],
    ):
        page.append(row)
    book.create_sheet("empty")
    book.copy_worksheet(page).sheet_state = "hidden"
    book.save(path)
    table = open_table(path)
    np.testing.assert_array_equal(table, [[1, np.nan], [0.5, 2]])
    assert {name: values.tolist() for name, values in columns_of(table).items()} == {
        "id": ["7", "a"],
        "day": ["2024-05-01", "2024-05-02 09:30:00"],
    }
    page["E4"] = "#REF!"
    book.save(path)
    with pytest.raises(DataError, match=r"Row 4, column '600' .*#REF!"):
        open_table(path)
    page["XFD1048576"] = "stray"
    book.save(path)
    with pytest.raises(FileError, match="too large"):
        open_table(path)


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [("1.234", "1.234,5", [1234, 1234.5]), ("1,234", "0,5", [1.234, 0.5]), ("7", "0,5", [7, 0.5])],
)
def test_a_late_row_settles_the_decimal_mark(opened, first, last, expected):
    table = opened("id;500\n" + f"a;{first}\n" * 30 + f"b;{last}\n")
    np.testing.assert_array_equal(table[[20, -1], 0], np.float32(expected))


def test_too_many_rows_are_refused(opened, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 3)
    assert len(opened(CLEAN)) == 2
    with pytest.raises(FileError, match="over 3 rows"):
        opened(CLEAN + "009,pear,2,1,2,3\n")


def test_a_spectral_library(real_data):
    table = open_table(next((real_data / "resonon-pika-crop").glob("*.spec")))
    assert table.sizes == {"sample": 1, "wavelength": 240}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("n_bands", [4, 2200])
def test_the_record_survives(tmp_path, suffix, n_bands):
    table = processed(n_bands=n_bands)
    assert_same_table(open_table(save_table(table, tmp_path / f"t.{suffix}")), table)


def test_the_record_survives_sorting_and_deleting(tmp_path):
    table, path = processed(2000), tmp_path / "t.csv"
    frame = pd.read_csv(save_table(table, path), keep_default_na=False)
    assert frame.shape == (2000, 7)
    frame[1:][::-1].drop(columns="400").to_csv(path, index=False, sep=";")
    assert_same_table(open_table(path), table[:0:-1, 1:])


def test_rows_processed_otherwise_are_refused(tmp_path):
    tables = processed(), processed().assign_attrs(steps="[]")
    frames = [pd.read_csv(save_table(table, tmp_path / "t.csv")) for table in tables]
    pd.concat(frames).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match="made differently"):
        open_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "axis",
    [
        Axis.make(3),
        Axis.make(3, band=[400, 410, 420]),
        Axis.make(3, [1, 2, 3]),
        Axis.make(3, [500, 500, 600]),
        Axis.make(3, [8000, 9000, 10000]),
        Axis.make(6, [450, 460, 470, 480, 490, 2200]),
    ],
)
def test_any_axis_comes_back(tmp_path, axis):
    table = make_table(np.ones((2, len(axis)), np.float32), axis, {"b4": [1, 2], "r2": [3, 4]})
    assert_same_table(open_table(save_table(table, tmp_path / "t.csv")), table)


def test_a_plain_table_is_written_plainly(opened, tmp_path):
    save_table(opened(CLEAN), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8-sig") == CLEAN.replace(",2,", ",2.0,")


@pytest.mark.parametrize("suffix", FORMATS)
def test_formulas_stay_text(tmp_path, suffix):
    words = ["=1+1", "+a", "-5", "@x", "'=b", 'a;=c,"d"\ne', "#REF!"]
    table = make_table(-np.ones((7, 1), np.float32), Axis.make(1, [500]), {"=note": words})
    path = save_table(table, tmp_path / f"t.{suffix}")
    assert_same_table(open_table(path), table)
    if suffix == "xlsx":
        page = openpyxl.load_workbook(path).active
        assert {cell.data_type for cell in page["A"]} == {"s"}
        assert page["B2"].value == -1
    else:
        with path.open(newline="") as file:
            cells = list(csv.reader(file, delimiter="," if suffix == "csv" else "\t"))
        assert not any(row[0].startswith(tuple("=+-@")) for row in cells)
        assert cells[1][1] == "-1"


@pytest.mark.parametrize("suffix", FORMATS)
def test_frames(tmp_path, suffix):
    frame = pd.DataFrame({"n": [-1, 2], "f1": [0.1, np.nan], "ok": [True, False]})
    frame = frame.set_axis(pd.Index(["a", "b"], name="class"))
    path = save_table(frame, tmp_path / f"t.{suffix}")
    separator = "," if suffix == "csv" else "\t"
    read = (
        pd.read_excel(path, engine="openpyxl")
        if suffix == "xlsx"
        else pd.read_csv(path, sep=separator)
    )
    pd.testing.assert_frame_equal(read, frame.reset_index())


@pytest.mark.parametrize("labels", [["leaf rust", "a,b", ""], [1, 2, np.nan]])
def test_arff_opens_in_scipy(tmp_path, labels):
    table = processed().assign_coords(label=("sample", labels))
    data, meta = arff.loadarff(save_table(table, tmp_path / "my table.arff"))
    assert meta.types() == ["numeric"] * 3 + ["nominal"]
    names = [Legend.of(table).name_of.get(label, label) for label in labels[:2]]
    assert data["label"].astype(str).tolist() == [*names, "?"]
    np.testing.assert_array_equal(data["400"].astype(np.float32), table[:, 0])


def test_no_output_replaces_its_input(opened, tmp_path):
    table = opened(CLEAN)
    with pytest.raises(FileError, match="replace the input"):
        save_table(table, tmp_path / "in.csv")
    with pytest.raises(FileError, match=r"\.xlsx"):
        save_table(table, tmp_path / "out.ods")
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text('015,.;"\n\te- ', max_size=6))
def test_any_edit_gives_a_table_or_a_message(tmp_path_factory, number, length, text):
    path = tmp_path_factory.mktemp("edit") / "t.csv"
    path.write_bytes((CLEAN[:number] + text + CLEAN[number + length :]).encode())
    with contextlib.suppress(HsiError):
        assert open_table(path).dims == ("sample", "wavelength")


def test_genotypes_keep_their_case(tmp_path):
    rows = "".join(
        f"{name},1,2\n" for name in ["Rr", "rr", "AaBb", "aabb", "Rust", "rust ", "Rust"]
    )
    (tmp_path / "t.csv").write_text("label,500,600\n" + rows)
    assert set(open_table(tmp_path / "t.csv").label.values) == {
        "Rr",
        "rr",
        "AaBb",
        "aabb",
        "Rust",
    }


@pytest.mark.parametrize("labels", [[5, 2, 5], [5, np.nan, 2]])
def test_classes_are_written_by_name_and_come_back_as_values(tmp_path, labels):
    legend = Legend.make([2, 5], {2: "host", 5: "dodder"})
    table = make_table(np.eye(3, dtype="f4"), Axis.make(3, [400, 410, 420]), {"label": labels})
    path = save_table(legend.attach(table), tmp_path / "pixels.csv")
    assert pd.read_csv(path)["label"][0] == "dodder"
    np.testing.assert_array_equal(open_table(path)["label"], labels)
    assert Legend.of(open_table(path)) == legend
    assert "{dodder,host}" in save_table(legend.attach(table), tmp_path / "a.arff").read_text()
    path.write_text(path.read_text("utf-8").replace("\ndodder,", "\nrust,", 1), "utf-8")
    assert open_table(path)["label"].values[0] == "rust"
    assert Legend.of(open_table(path)) is None


def test_arff_has_no_twin_names_and_no_empty_list_of_classes(tmp_path):
    """WEKA refuses both."""
    frame = pd.DataFrame([[1.0, 2.0, "", "a"]], columns=["400", "400", "note", "label"])
    meta = arff.loadarff(save_table(frame, tmp_path / "a.arff"))[1]
    assert meta.names() == ["400", "400_2", "note", "label"]
    assert meta.types() == ["numeric"] * 3 + ["nominal"]


def test_a_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$lab.csv").write_text(CLEAN, "utf-8")
    np.testing.assert_equal(
        open_table(save_table(open_table("~$lab.csv"), "~b.csv")).values, VALUES
    )


@pytest.mark.parametrize("suffix", FORMATS)
def test_saved_gaps_are_not_taken_for_merged_cells(tmp_path, suffix):
    cells = ["a", "", "b", "", "c", "", "d", ""]
    table = make_table(np.ones((8, 2), "f4"), Axis.make(2), {"label": cells, "group": cells})
    read = open_table(save_table(table, tmp_path / f"gaps.{suffix}"))
    assert read.label.values.tolist() == read.group.values.tolist() == cells
