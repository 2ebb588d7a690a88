import numpy as np
import pytest

import napari_hsi as hsi


@pytest.fixture
def opened(tmp_path):
    def open_text(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return hsi.open_table(tmp_path / "t.csv", **options)

    return open_text


@pytest.mark.parametrize(
    "text",
    [
        "Wavelength (nm),Absorbance (AU)\n550,0.9\n670,1.3\n800,0.3\n",
        "nm,leaf 1\n,Abs\n550,0.9\n670,1.3\n800,0.3\n",
        "id,abs_550,abs_670,abs_800\na,0.9,1.3,0.3\n",
        "Wavelength (nm),Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)\n"
        "550,0.9,10000,1259\n670,1.3,11000,551\n800,0.3,12000,6014\n",
    ],
)
def test_a_heading_says_that_spectra_are_absorbance(opened, text):
    table = opened(text)
    np.testing.assert_allclose(table, [[0.9, 1.3, 0.3]], rtol=1e-6)
    with pytest.raises(hsi.HsiError, match="holds absorbance"):
        table.hsi.index("NDVI")


def test_a_lab_value_called_absorbance_says_nothing_of_the_spectra(opened):
    assert "kind" not in opened("id,Absorbance,550,670\na,0.9,0.1,0.2\n").attrs


@pytest.mark.parametrize("scale", [None, 100])
@pytest.mark.parametrize(
    "text",
    [
        "id,450,550,650\n5% salt,10.1%,20%,\nb,11%,21%,31%\n",
        "id;450;550;650\n5% salt;10,1 %;20 %;\nb;11 %;21 %;31 %\n",
    ],
)
def test_cells_with_per_cent_signs_are_fractions(opened, text, scale):
    table = opened(text, scale=scale)
    np.testing.assert_allclose(table, [[0.101, 0.2, np.nan], [0.11, 0.21, 0.31]], rtol=1e-6)
    assert table["id"].values.tolist() == ["5% salt", "b"]


def test_a_year_before_a_few_bands_is_no_band(opened):
    with pytest.raises(hsi.HsiError, match="column 2023"):
        opened("id,2023,450,550,650\na,5,.1,.2,.3\nb,6,.1,.2,.3\n")
    assert opened("id,2020,1650,850\na,.1,.2,.3\n").shape == (1, 3)


def test_a_wavelength_that_r_numbered_again_is_a_band(opened):
    table = opened('"","X450.5","X550.5","X650.5","X650.5.1"\n"1",.1,.2,.3,.31\n"2",.1,.2,.3,.32\n')
    np.testing.assert_allclose(table[0], [0.1, 0.2, 0.3, 0.31], rtol=1e-6)
