"""Each step's formula, against an independent reference."""

import numpy as np
import pytest
import spectral
from chemotools.baseline import PolynomialCorrection
from chemotools.scatter import (
    ExtendedMultiplicativeScatterCorrection,
    MultiplicativeScatterCorrection,
    StandardNormalVariate,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from support.data import WAVELENGTHS, leaf_spectra, table_of

import napari_hsi as hsi

ROWS = np.abs(leaf_spectra(np.arange(12) % 4)).astype(float) + 0.01
TABLE = table_of(ROWS)


@given(st.integers(1, 14), st.integers(0, 5), st.integers(0, 2))
def test_savgol_equals_scipy(half, order, deriv):
    window = 2 * half + 1
    order = min(order, window - 1)
    deriv = min(deriv, order)
    expected = savgol_filter(ROWS, window, order, deriv, delta=10)
    np.testing.assert_allclose(TABLE.hsi.savgol(window, order, deriv), expected, atol=1e-9)


def test_savgol_stops_at_a_gap():
    wavelengths = np.where(np.arange(61) < 30, WAVELENGTHS, WAVELENGTHS + 100)
    expected = [savgol_filter(part, 9, 2, 1, delta=10) for part in (ROWS[:, :30], ROWS[:, 30:])]
    found = table_of(ROWS, wavelengths).hsi.savgol(9, 2, 1)
    np.testing.assert_allclose(found, np.hstack(expected), atol=1e-12)


def test_savgol_stops_at_a_bad_band():
    spoiled = TABLE.where(TABLE.wavelength != 700, 99)
    found = spoiled.assign_coords(good_band=spoiled.wavelength != 700).hsi.savgol(9, 2).values
    np.testing.assert_allclose(found[:, :30], savgol_filter(ROWS[:, :30], 9, 2))
    np.testing.assert_allclose(found[:, 31:], savgol_filter(ROWS[:, 31:], 9, 2))
    assert np.isnan(found[:, 30]).all()


def test_a_missing_value_reaches_only_its_own_window():
    rows = ROWS.copy()
    rows[0, 30] = np.nan
    found = table_of(rows).hsi.savgol(5, 2)
    assert np.flatnonzero(found.isnull()).tolist() == [28, 29, 30, 31, 32]


def test_snv_and_msc_equal_chemotools():
    np.testing.assert_allclose(TABLE.hsi.snv(), StandardNormalVariate().fit_transform(ROWS))
    np.testing.assert_allclose(
        TABLE.hsi.msc(), MultiplicativeScatterCorrection().fit_transform(ROWS)
    )


@pytest.mark.parametrize("order", [0, 1, 2, 4])
def test_emsc_and_detrending_equal_chemotools(order):
    expected = ExtendedMultiplicativeScatterCorrection(order=order).fit_transform(ROWS)
    np.testing.assert_allclose(TABLE.hsi.emsc(order), expected, atol=1e-9)
    expected = PolynomialCorrection(order=order).fit_transform(ROWS)
    np.testing.assert_allclose(TABLE.hsi.detrend(order), expected, atol=1e-9)


def test_a_flat_spectrum_has_no_snv():
    assert table_of(np.full((2, 61), 0.3, "f4")).hsi.snv().isnull().all()


def test_difference_absorbance_and_bin():
    np.testing.assert_allclose(TABLE.hsi.difference(), np.diff(ROWS))
    np.testing.assert_allclose(TABLE.hsi.absorbance(), np.log10(1 / ROWS))
    assert table_of(np.array([[0.0, -1.0, 1.0]])).hsi.absorbance().isnull().values.tolist() == [
        [1, 1, 0]
    ]
    expected = TABLE.coarsen(wavelength=4, boundary="pad").mean()
    np.testing.assert_allclose(TABLE.hsi.bin(4), expected)
    np.testing.assert_allclose(TABLE.hsi.bin(4).wavelength, expected.wavelength)


def test_continuum_removal_equals_spectral():
    np.testing.assert_allclose(
        TABLE.hsi.remove_continuum(), spectral.remove_continuum(ROWS, WAVELENGTHS)
    )


def test_resample_interpolates_or_convolves():
    new = [455.0, 612.5, 903.0]
    np.testing.assert_allclose(
        TABLE.hsi.resample(new), [np.interp(new, WAVELENGTHS, row) for row in ROWS]
    )
    resampler = spectral.BandResampler(WAVELENGTHS, new, None, [30] * 3)
    np.testing.assert_allclose(TABLE.hsi.resample(new, 30), [resampler(row) for row in ROWS])


def test_crop_and_drop_bad_bands():
    assert TABLE.hsi.crop(500, 520).wavelength.values.tolist() == [500, 510, 520]
    marked = TABLE.assign_coords(good_band=TABLE.wavelength != 400)
    assert marked.hsi.drop_bad_bands([(425, 995)]).wavelength.values.tolist() == [410, 420, 1000]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: t.hsi.savgol(12, 3), "odd"),
        (lambda t: t.hsi.savgol(5, 7), "order"),
        (lambda t: t.hsi.savgol(101, 3), "61 bands"),
        (lambda t: t.hsi.crop(2000, 2100), "no good band"),
        (lambda t: t.hsi.resample([1500]), "1500"),
        (lambda t: t.hsi.msc([1, 2]), "2 values"),
        (lambda t: t.drop_vars("wavelength").hsi.crop(500), "needs wavelengths"),
    ],
)
def test_bad_parameters_name_the_cause(call, words):
    with pytest.raises(hsi.HsiError, match=words):
        call(TABLE)
