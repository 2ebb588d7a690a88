import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import napari_hsi as hsi
from napari_hsi.core.axis import Axis
from napari_hsi.core.table import columns_of, make_table

NM = np.arange(400, 1200, 20)
SPECTRA = (np.outer([1, 1.3, 0.8], 0.1 + 0.4 / (1 + np.exp((715 - NM) / 40)))).round(4)
PREAMBLE = "".join(f"Setting {n}: on, {n} ms\n" for n in range(90))


@pytest.fixture
def opened(tmp_path):
    def open_text(text, **options):
        (tmp_path / "leaf.txt").write_text(text, "utf-8")
        return hsi.open_table(tmp_path / "leaf.txt", **options)

    return open_text


def down(form):
    """Write a row for each band: its number n, wavelength w and the values a, b and c."""
    rows = enumerate(zip(NM, *SPECTRA, strict=True), 1)
    lines = (
        form.format(n=n, w=w, um=w / 1000, k=1e7 / w, a=a, b=b, c=c) for n, (w, a, b, c) in rows
    )
    return "".join(line + "\n" for line in lines)


def columns(table):
    return {name: values.tolist() for name, values in columns_of(table).items()}


ONE, THREE = down("{w},{a}"), down("{w},{a},{b},{c}")


@pytest.mark.parametrize(
    "text",
    [
        ONE,
        down("{w}\t{a}"),
        down("  {w:8.2f}   {a}"),
        down("{w:.18e} {a:.18e}"),
        down("{w};{a}").replace(".", ","),
        down("{w:.3f}\t{a}").replace(".", ","),
        down("{w:,}\t{a}"),
        down("{w:,.1f}\t{a}"),
        down("{um},{a}"),
        down("{w} nm,{a}"),
        "x,y\n" + ONE,
        "Wavelength (nm),Reflectance (%)\n" + ONE,
        "Wellenlänge;%R\n" + down("{w};{a}"),
        "# wavelength reflectance\n" + down("{w} {a}"),
        "Wavenumber [cm-1],Absorbance\n" + down("{k},{a}"),
        "XUNITS,1/CM\nXYDATA\n" + down("{k},{a}") + "\n[Comments]\n",
        PREAMBLE + ">>>>>Begin Spectral Data<<<<<\n" + down("{w}\t{a}") + ">>>>>End<<<<<\n",
        "band,wavelength,fwhm,reflectance\n" + down("{n},{w},5,{a}"),
    ],
    ids=lambda text: text[:30],
)
def test_one_spectrum_down_a_column(opened, text):
    table = opened(text)
    np.testing.assert_array_equal(table, np.float32(SPECTRA[:1]))
    np.testing.assert_allclose(table.wavelength, NM)
    assert table["name"].values.tolist() == ["leaf"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (THREE, {"name": ["leaf 1", "leaf 2", "leaf 3"]}),
        ("Wavelength,a,b,c\n" + THREE, {"name": ["a", "b", "c"]}),
        ("Trial 4,,,\n\nnm,a,b,c\n-,-,-,-\n" + THREE, {"name": ["a", "b", "c"]}),
        ("Wavelength,a,b,c\nnm,%R,%R,%R\n" + THREE, {"name": ["a", "b", "c"]}),
        (",0,1,2\n" + THREE, {"name": [0, 1, 2]}),
        ("Wavelength,401,402,403\n" + THREE, {"name": [401, 402, 403]}),
        ("wl,T1,T2,T3\n" + THREE, {"name": ["T1", "T2", "T3"]}),
        (",wl,a,b,c\n" + down("{n},{w},{a},{b},{c}"), {"name": ["a", "b", "c"]}),
        ("a,b,c,lambda\n" + down("{a},{b},{c},{w}"), {"name": ["a", "b", "c"]}),
        ('nm,"a, wet",b,c\n' + THREE, {"name": ["a, wet", "b", "c"]}),
        ("id,1,2,3\nday,5,5,6\n" + THREE, {"id": [1, 2, 3], "day": [5, 5, 6]}),
        (
            "nm,a,b,c\nlabel,ok,rust,ok\n" + THREE + "Brix,1.5,2,3\n",
            {"name": ["a", "b", "c"], "label": ["ok", "rust", "ok"], "Brix": [1.5, 2, 3]},
        ),
        (
            "a,,b,,c,,\n" + "Wavelength (nm),Abs," * 3 + "\n" + down("{w},{a},{w},{b},{w},{c},"),
            {"name": ["a", "b", "c"]},
        ),
        (
            "id,day,wavelength,value\n" + down("a,1,{w},{a}\nb,1,{w},{b}\na,2,{w},{c}"),
            {"id": ["a", "b", "a"], "day": [1, 1, 2]},
        ),
        (
            "nm,value,id\n" + down("{w},{a},a") + down("{w},{b},b") + down("{w},{c},c"),
            {"id": ["a", "b", "c"]},
        ),
    ],
    ids=lambda text: str(text)[:30],
)
def test_many_spectra_down_columns(opened, text, expected):
    table = opened(text)
    np.testing.assert_array_equal(table, np.float32(SPECTRA))
    assert table.wavelength.values.tolist() == NM.tolist()
    assert columns(table) == expected


def test_counts_and_gaps_down_columns(opened):
    table = opened("400,,,900\n410,1200,1300,1400\n420,1250,NA,1500\n430,1210,1350,1450\n")
    np.testing.assert_array_equal(table[:, 0], [np.nan, np.nan, 900])
    assert table.shape == (3, 4)


@pytest.mark.parametrize("corner", ["plot", "", "Wavelength"])
def test_samples_that_are_numbered_like_wavelengths_stay_rows(opened, corner):
    frame = pd.DataFrame(SPECTRA, [401, 402, 403], NM).rename_axis(corner)
    np.testing.assert_array_equal(opened(frame.to_csv()), np.float32(SPECTRA))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nm,a\n" + ONE.replace("440,", "44O,"), "Row 4 .*'44O' where its wavelength"),
        ("nm,a\n" + ONE.replace("400,", ","), "band that is headed ''"),
        ("nm,a,b\n500,1,2\n600,3,wet\n", "Row 3, column 3 .*'wet'"),
        ("nm,a,b,c\n" + THREE + "1200,0.5", "Row 42 .* 2 cells"),
        ("nm,a\n" + ONE.replace(".", ","), "names 2 columns, but the rows below it have 3"),
        ("nm,a,nm,b\n500,1,505,2\n600,3,605,4\n", "different wavelengths"),
        ("id,nm,R\na,500,1\na,600,2\nb,500,3\nb,600,4\nc,500,5\n", "same wavelengths"),
        ("Wavelength,401,402\n500,1,5\n600,3,2\n", "Both the first row and the first column"),
        (down("{k},{a}"), "nm or wavenumbers"),
        ("plot,yield,N\n401,5,2\n402,3,4\n403,6,3\n", "No column"),
        ("id,500,510,52O,530,540\na,1,1.1,1.2,1.3,1.4\n", "headed '52O'"),
        ("id,500,500,600,600\n,mean,sd,mean,sd\na,1,2,3,4\n", "several sets"),
        ("id,500,600,700,500,600,700\na,1,2,3,4,5,6\n", "several sets"),
        ("a,810,820,820,830,840\nb,800,815,820,825,850\n", "Add a header"),
    ],
    ids=lambda text: text[:30],
)
def test_doubt_gets_a_message(opened, text, message):
    with pytest.raises(hsi.HsiError, match=message):
        opened(text)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_real_table_transposed(real_data, tmp_path, suffix):
    source = real_data / "grape-berries" / "grapes.csv"
    frame = pd.read_csv(source).T.reset_index()
    write = frame.to_csv if suffix == "csv" else frame.to_excel
    write(tmp_path / f"t.{suffix}", header=False, index=False)
    table = hsi.open_table(tmp_path / f"t.{suffix}", label="lab")
    xr.testing.assert_equal(table, hsi.open_table(source, label="lab"))


def test_a_saved_table_keeps_its_steps_when_transposed(opened, tmp_path):
    table = make_table(np.float32(SPECTRA), Axis.make(len(NM), NM), {"id": list("abc")}).hsi.snv()
    frame = pd.read_csv(hsi.save_table(table, tmp_path / "t.csv"), header=None, dtype=str)
    read = opened(frame.T.to_csv(header=False, index=False))
    xr.testing.assert_equal(read, table)
    assert read.attrs["steps"] == table.attrs["steps"]


def test_a_workbook_with_columns_of_spectra_and_a_lab_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as book:
        lab = pd.DataFrame({"sample": ["c", "b", "a"], "brix": [3, 2, 1]})
        lab.to_excel(book, sheet_name="lab", index=False)
        pd.read_csv(io.StringIO("nm,a,b,c\n" + THREE)).to_excel(book, sheet_name="R", index=False)
    assert hsi.join_sheet(hsi.open_table(path), path).table.brix.values.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "header",
    [
        "id,mass,1000,1250,2000,2500\ncm-1,,10000,8000,5000,4000",
        "id,mass,10000,8000,5000,4000\n,,1000,1250,2000,2500",
        "id,mass,10000,8000,5000,4000\n,g,cm-1,cm-1,cm-1,cm-1",
        "id,mass,1000,1250,2000,2500\n,g,nm,nm,nm,nm",
        "id,mass,1000,1250,2000,2500\n-,g,%,%,%,%",
        "id,mass,1000,1250,2000,2500\n-,-,-,-,-,-",
        "id,mass,1000,1250,2000,2500\nFWHM,,5,5,6,6\nBand,,1,2,3,4",
        "id,mass,1000,1250,2000,2500\n,,Band 1,Band 2,Band 3,Band 4",
        "id,mass,1000,1250,2000,2500\n,,one,two,three,four",
        "id,mass,B1,B2,B3,B4\n,,1000,1250,2000,2500",
        "id,mass,B1,B2,B3,B4\nWavelength (µm),,1,1.25,2,2.5",
        "id,mass,A,B,C,D\n,g,1000 nm,1250 nm,2000 nm,2500 nm",
        ",,1,2,3,4\nid,mass,1000,1250,2000,2500",
        "id,mass,Reflectance,,,\n,,1000,1250,2000,2500",
        ",,1000,1250,2000,2500\n,,R,R,R,R\nid,mass,,,,",
    ],
)
def test_more_header_rows_are_no_samples(opened, header):
    table = opened(header + "\na,1.5,0.1,0.2,0.3,0.4\nb,2,0.2,0.2,0.3,0.5\n")
    assert table.wavelength.values.tolist() == [1000, 1250, 2000, 2500]
    assert columns(table) == {"id": ["a", "b"], "mass": [1.5, 2]}
    np.testing.assert_array_equal(table[0], np.float32([0.1, 0.2, 0.3, 0.4]))


@pytest.mark.parametrize(
    "text",
    [
        "id,1,2,3,4\na,400,500,600,700\nb,40,50,60,70\n",
        "1,2,3,4\n400,500,600,700\n410,520,590,720\n",
        "id,1,2,3,4\n,400,500,600,700\nb,410,520,590,720\n",
        "id,500,600,700\nNM,1,2,3\nb,1,2,3\n",
        "id,500,600,700\na,,,\nb,1,2,3\n",
        "id,500,600,700\na,0.5,0.6,0.7\nb,0.1,0.2,0.3\n",
    ],
)
def test_a_first_sample_is_no_header(opened, text):
    assert len(opened(text)) == 2


def test_wavenumbers_named_in_the_corner(opened):
    table = opened("Wavenumber (cm-1),2500,2000\na,1,2\n")
    assert table.wavelength.values.tolist() == [4000, 5000]


@pytest.mark.parametrize(
    "bands", [[990, 1000, 1000, 1010], [990, 1000, 1010, 1000, 1010, 1020], [400, 400, 401, 401]]
)
def test_repeated_wavelengths_are_all_kept(opened, bands):
    values = np.arange(len(bands)) + 0.5
    order = np.argsort(bands, kind="stable")
    frame = pd.DataFrame([values], pd.Index(["a"], name="id"), bands)
    for text in (frame.to_csv(), frame.T.rename_axis("nm").to_csv()):
        table = opened(text)
        assert table.wavelength.values.tolist() == sorted(bands)
        assert table.values[0].tolist() == values[order].tolist()


def test_a_model_learns_from_repeated_wavelengths(opened):
    random, bands = np.random.default_rng(0), np.sort([*NM, 1000])
    values = np.repeat([bands / 2000, 1 - bands / 2000], 20, 0) + random.normal(0, 0.01, (40, 41))
    labels = pd.Index(np.repeat(["a", "b"], 20), name="label")
    table = opened(pd.DataFrame(values, labels, bands).to_csv())
    recipe = hsi.Recipe(pixel_steps=[{"name": "savgol"}, {"name": "snv"}], classifier="lda")
    assert hsi.train(recipe, table).predict(table).values.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("bands", "wavelengths"),
    [
        ("A,B,C", "450-650"),
        ("Y,Z,AA", "450-650"),
        ("Band A,Band B,Band C", "450-650"),
        ("Blue,Green,Red edge", "450-650"),
        ("G,NIR1,NIR2", "450-650"),
        ("F,R,I", [450, 550, 650]),
    ],
)
def test_lettered_bands(opened, bands, wavelengths):
    text = f"mass,pH,id,{bands}\n200,7,a,1,2,3\n300,6,b,4,5,6\n400,6,c,7,8,9\n"
    table = opened(text, wavelengths=wavelengths)
    assert table.values[0].tolist() == [1, 2, 3]
    assert table.wavelength.values.tolist() == [450, 550, 650]
    assert list(columns(table)) == ["mass", "pH", "id"]


def test_bands_of_any_name_need_a_wavelength_each(opened):
    text = "plot,brix,first,second\n1,11.5,1,2\n"
    assert opened(text, wavelengths=[500, 600], label="Brix").values.tolist() == [[1, 2]]
    for wavelengths in ("500-600", [500, 600]):
        with pytest.raises(hsi.HsiError, match=r"not clear which columns .*brix, first, second"):
            opened(text, wavelengths=wavelengths)
    with pytest.raises(hsi.HsiError, match="give wavelengths="):
        opened(text)


CELLS = ["", "nm", "Wavelength", "id", "a", "-", "1", "2", "0.5", "500", "600", "700", "%", "band"]


@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=5), max_size=6),
    st.sampled_from(",; "),
    st.sampled_from([None, "400-500"]),
)
def test_any_layout_gives_a_table_or_a_message(tmp_path_factory, cells, separator, wavelengths):
    path = tmp_path_factory.mktemp("layout") / "t.csv"
    path.write_text("\n".join(map(separator.join, cells)))
    try:
        table = hsi.open_table(path, wavelengths=wavelengths)
    except hsi.HsiError as error:
        assert "t.csv" in str(error)
    else:
        assert table.size > 0


@pytest.mark.parametrize("header", ["550,,730,800", "550,,,800", "550,670,Unnamed: 3,800"])
def test_a_blank_heading_among_a_few_bands_is_refused(opened, header):
    with pytest.raises(hsi.HsiError, match=r"seems to have a band|names each band"):
        opened(f"id,{header}\na,0.1,0.04,0.3,0.5\nb,0.12,0.05,0.32,0.6\n")


@pytest.mark.parametrize("header", [",670,730,800", "550,670,730,"])
def test_a_blank_heading_beside_the_bands_is_noted(opened, header):
    table = opened(f"id,{header}\na,0.1,0.04,0.3,0.5\nb,0.12,0.05,0.32,0.6\n")
    assert "numbers with no heading" in table.attrs["notes"]
    assert "notes" not in opened(",550,670\n7,0.1,0.04\n3,0.12,0.05\n").attrs
