import numpy as np
import pytest
from support.recording import recording_cube

from napari_hsi.core.axis import Axis
from napari_hsi.core.errors import DataError
from napari_hsi.spectra.composites import GAMMA, composite, composite_bands, contrast_limits

WAVELENGTHS = np.arange(400.0, 1000, 10)
NATURAL = [24, 15, 6]
VALUES = np.random.default_rng(0).uniform(0.05, 0.6, (60, 30, 40)).astype("f4")


def cube_of(values=VALUES, **attrs):
    return recording_cube(values, WAVELENGTHS, **attrs)[0]


def test_unstretched_is_the_three_bands_and_lazy(nothing_computed):
    cube, source = recording_cube(VALUES, WAVELENGTHS)
    with nothing_computed():
        picture = composite(cube, (800, 550, 550), stretch=False)
    assert (picture.dims, source.values_read) == (("y", "x", "rgb"), 0)
    np.testing.assert_array_equal(picture, VALUES[[40, 15, 15]].transpose(1, 2, 0))


def test_stretch_matches_numpy_and_reads_three_bands():
    cube, source = recording_cube(VALUES, WAVELENGTHS)
    bands = VALUES[NATURAL].transpose(1, 2, 0)
    low, high = np.percentile(bands, (0.5, 99.5), axis=(0, 1))
    expected = np.clip((bands - low) / (high - low), 0, 1) ** GAMMA
    np.testing.assert_allclose(composite(cube), expected, atol=1e-4)
    np.testing.assert_allclose(contrast_limits(cube, NATURAL), np.c_[low, high], rtol=1e-6)
    assert source.bands_read == set(NATURAL)


def test_step_strides_before_reading_and_keeps_the_stretch():
    cube, source = recording_cube(VALUES, WAVELENGTHS)
    composite(cube, step=5, stretch=False).compute()
    assert source.values_read == 3 * 6 * 8
    assert composite(cube, step=4).equals(composite(cube)[::4, ::4])


def test_a_cube_that_only_dask_can_compute_gives_the_same():
    altered = (cube_of() + 0).chunk(wavelength=7, x=9).transpose("x", "y", "wavelength")
    np.testing.assert_array_equal(composite(altered), composite(cube_of()))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["counts", "reflectance"])
@pytest.mark.parametrize("fill", [np.nan, np.inf, 0, 1e9])
def test_empty_and_flat_cubes_stay_in_range(fill, kind):
    picture = composite(cube_of(np.full_like(VALUES, fill), kind=kind)).values
    assert ((picture >= 0) & (picture <= 1)).all()


def test_no_data_is_black():
    values = VALUES.copy()
    values[:, 3, 4] = np.nan
    assert composite(cube_of(values)).values[3, 4].max() < 1e-6


@pytest.mark.parametrize("panel_rows", [0, 5])
def test_a_tiny_plant_is_green_on_dark_cloth(panel_rows):
    values = VALUES / 100 + 0.02
    values[NATURAL, 20, 20] = 0.05, 0.11, 0.03
    values[:, :panel_rows] = 0.98
    picture = composite(cube_of(values, kind="reflectance")).values
    red, green, blue = picture[20, 20]
    assert blue < red < 0.5 < green < 1
    assert picture[25:].max() < 0.2


@pytest.mark.parametrize(
    ("axis", "which", "expected"),
    [
        (Axis.make(60, WAVELENGTHS), "Infrared", [800, 650, 550]),
        (Axis.make(60, WAVELENGTHS, good=WAVELENGTHS > 480), "natural", [640, 550, 490]),
        (Axis.make(31, np.arange(950, 2500, 50)), "natural", [1650, 1100, 2200]),
        (Axis.make(11, np.arange(900, 1750, 80)), "natural", [1540, 1300, 1060]),
        (Axis.make(11), "natural", [9, 6, 3]),
        (Axis.make(11), (1, 11, 2), [1, 11, 2]),
        (Axis.make(1), "natural", [1, 1, 1]),
    ],
)
def test_bands_are_chosen_for_any_camera(axis, which, expected):
    assert axis.positions[composite_bands(axis, which)].tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wavelengths": "natral"}, "Did you mean 'natural'"),
        ({"wavelengths": (640, 550)}, "three wavelengths"),
        ({"wavelengths": ("a", "b", "c")}, "wavelengths must be .* a number"),
        ({"wavelengths": (1650, 550, 460)}, "1650 nm.* 990 nm"),
        ({"step": 0}, "not 0"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(DataError, match=message):
        composite(cube_of(), **options)
