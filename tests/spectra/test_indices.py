import pickle

import numpy as np
import pytest
import spectral
from support.paths import MAIZE_KERNEL
from support.recording import recording_cube

import napari_hsi as hsi
from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import RecipeError, WavelengthError
from napari_hsi.core.table import make_table
from napari_hsi.io.cubes import open_cube
from napari_hsi.spectra.calibration import calibrate
from napari_hsi.spectra.index_catalogue import INDICES
from napari_hsi.spectra.indices import available_indices, check_formula, index, index_function

WAVELENGTHS = np.arange(400.0, 2401)
VALUES = np.random.default_rng(0).uniform(0.05, 0.6, (len(WAVELENGTHS), 4, 5)).astype("f4")


def r(wavelength):
    return VALUES[wavelength - 400].astype(float)


def contrast(a, b):
    return (a - b) / (a + b)


@pytest.fixture
def cube():
    return recording_cube(VALUES, WAVELENGTHS)[0]


EXPECTED = {
    "ndvi": contrast(r(800), r(670)),
    " NDVI-Cuscuta ": contrast(r(827), r(620)),
    "NDWI": contrast(r(1098), r(1655)),
    "ndwi-gao": contrast(r(860), r(1240)),
    "PRI": contrast(r(531), r(570)),
    "MCARI": (0.8 * r(700) - r(670) + 0.2 * r(550)) * r(700) / r(670),
    "REP": 700 + 20 * (r(670) + r(780) - 2 * r(700)) / (r(740) - r(700)),
    "WBI": r(900) / r(970),
    "NDNI": contrast(np.log10(r(1510)), np.log10(r(1680))),
    "SR / WBI": r(800) * r(970) / (r(670) * r(900)),
    "B3": r(402),
    "mean(R500:R600) - min(B1:B4)": VALUES[100:201].mean(axis=0) - VALUES[:4].min(axis=0),
}


@pytest.mark.parametrize("text", EXPECTED)
def test_values_match_numpy(cube, text, nothing_computed):
    with nothing_computed():
        result = index(cube, text)
    assert (result.dims, result.dtype) == (("y", "x"), np.float32)
    np.testing.assert_allclose(result, EXPECTED[text], rtol=1e-4, atol=1e-6)


def test_every_index_is_the_same_for_a_cube_and_a_table(cube):
    table = make_table(VALUES.reshape(len(VALUES), -1).T, Axis.of(cube), {"label": np.arange(20)})
    assert available_indices(table) == list(INDICES)
    for name in INDICES:
        of_table = index(table, name)
        assert np.isfinite(of_table).all()
        np.testing.assert_array_equal(of_table, index(cube, name).values.ravel())
    assert of_table["label"].values.tolist() == list(range(20))


def test_layout_does_not_matter(cube):
    odd = cube.compute()[::-1].transpose("x", "wavelength", "y").chunk(wavelength=700, x=2)
    np.testing.assert_array_equal(index(odd, "MCARI"), index(cube, "MCARI"))


def test_a_calibrated_index_reads_only_its_bands(cube):
    raw, source = recording_cube(VALUES, WAVELENGTHS, kind="counts")
    calibrated = calibrate(raw, white=cube[:, :1] * 0 + 2)
    assert len(source.bands_read) <= 16  # of a few pixels, to check the references
    source.bands_read.clear()
    result = index(calibrated, "NDVI").compute()
    assert source.bands_read == {270, 400}
    assert result.attrs["bands_used"] == [670, 800]


def test_counts_do_not_wrap_and_no_data_stays_in_its_pixel():
    counts, _ = recording_cube(np.array([[[60_000, 0]], [[20_000, 0]]], "u2"), [670, 800])
    np.testing.assert_array_equal(index(counts, "NDVI"), [[-0.5, np.nan]])


def test_the_function_pickles_and_leaves_its_rows_alone():
    _, function = index_function(Axis.make(1, [800]), "R800")
    rows = np.array([[np.inf], [2]], "f4")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(function))(rows), [np.nan, 2])
    assert rows[0, 0] == np.inf


def test_bad_bands_are_passed_over():
    axis = Axis.make(4, [667, 670, 800, 805], good=[1, 0, 1, 1])
    assert index_function(axis, "NDVI")[0].tolist() == [0, 2]
    assert index_function(axis, "mean(B1:B3)")[0].tolist() == [0, 2]


def test_a_coarse_camera_gets_a_wider_tolerance():
    assert index_function(Axis.make(12, np.arange(415, 895, 40)), "NDVI")[0].tolist() == [6, 10]


@pytest.mark.parametrize(
    ("axis", "text", "message"),
    [
        (Axis.make(186, np.linspace(407, 995, 186)), "ndwi", "NDWI .* 1098.07 nm.* 995 nm"),
        (Axis.make(2, [670, 900]), "NDVI", "800 nm.* 900 nm"),
        (Axis.make(12, np.arange(430, 910, 40)), "PRI", "531 and 570 nm.* 550 nm"),
        (Axis.make(3), "NDVI", "needs wavelengths"),
        (Axis.make(3), "B4", "band 4.* 1 to 3"),
        (Axis.make(2, good=[1, 0]), "B2", "marked bad"),
        (Axis.make(2, [670, 800], good=[0, 0]), "NDVI", "all 2 are marked bad"),
        (Axis.make(2, [500, 510]), "mean(R502:R508)", "none there"),
        (Axis.make(2, [500, 510]), "mean(R500:R900)", "900 nm.* 510 nm"),
    ],
)
def test_missing_bands_are_refused(axis, text, message):
    with pytest.raises(WavelengthError, match=message):
        index_function(axis, text)


def test_available_indices_follow_the_camera():
    swir = available_indices(Axis.make(288, np.linspace(950, 2518, 288)))
    assert swir == ["NDWI", "LWVI2", "NDNI", "NDLI", "CAI"]
    assert available_indices(Axis.make(5)) == []


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(RecipeError, match="Did you mean 'MCARI'"):
        check_formula("mcarri")


def test_real_kernel_matches_spectral(real_data):
    path = real_data / MAIZE_KERNEL
    kernel = open_cube(path)
    red, nir = (int(np.abs(kernel["wavelength"].values - w).argmin()) for w in (670, 800))
    counts = np.fromfile(path.with_suffix(".raw"), "<u2").reshape(kernel.sizes["y"], 580, -1)
    expected = spectral.ndvi(counts.transpose(0, 2, 1), red, nir)
    np.testing.assert_allclose(index(kernel, INDICES["NDVI"].formula), expected, atol=1e-6)


@pytest.mark.parametrize(
    "nm", [[475, 560, 668, 717, 842], [450, 560, 650, 730, 840], [560, 650, 730, 860]]
)
def test_a_drone_camera_gives_ndvi_and_ndre_from_its_broad_bands(nm):
    values = np.random.default_rng(0).uniform(0.05, 0.6, (len(nm), 3, 7)).astype("f4")
    cube, (red, edge, infrared) = hsi.as_cube(values, wavelengths=nm), values[-3:]
    for name, band in {"NDVI": red, "NDRE": edge}.items():
        np.testing.assert_allclose(cube.hsi.index(name), (infrared - band) / (infrared + band))
    assert "PSSRa" not in hsi.available_indices(cube)
