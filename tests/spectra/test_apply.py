"""What holds for every step."""

import numpy as np
import pytest
from support.data import cube_of, leaf_spectra, table_of, write_envi
from support.recording import record_bands_of_files

import napari_hsi as hsi
from napari_hsi.core.axis import Axis
from napari_hsi.spectra.apply import apply_steps
from napari_hsi.spectra.steps import Step, fit_steps

VALUES = np.abs(leaf_spectra(np.arange(12 * 14) % 4).T.reshape(61, 12, 14)) + np.float32(0.01)
PARAMETERS = {
    "resample": {"wavelengths": [450, 555, 800]},
    "crop": {"start": 500, "stop": 900},
    "drop-bad-bands": {"ranges": [[600, 650]]},
    "keep-bands": {"wavelengths": [450, 560, 800]},
}
STEPS = [Step.from_dict({"name": name} | PARAMETERS.get(name, {})) for name in Step.kinds()]
ROWS = table_of(VALUES.reshape(61, -1).T)
every_step = pytest.mark.parametrize(
    "step",
    [fit_steps((step,), ROWS.values, Axis.of(ROWS), ROWS.values[:, 0])[0] for step in STEPS],
    ids=lambda step: step.name,
)


@every_step
def test_any_layout_gives_the_result_of_the_table(step, tmp_path, nothing_computed):
    table = apply_steps(table_of(VALUES.reshape(61, -1).T), [step])
    plain = cube_of(VALUES)
    cubes = [
        plain,
        plain.chunk({"wavelength": 7, "x": 5}),
        plain.transpose("x", "wavelength", "y").chunk(),
    ]
    for interleave in ("bil", "bip", "bsq"):
        path = write_envi(tmp_path / f"{interleave}.hdr", VALUES, interleave=interleave)
        cubes += [hsi.open_cube(path), hsi.open_cube(path, chunks={"y": 5, "x": 6})]
    for cube in cubes:
        with nothing_computed():
            result = apply_steps(cube, [step])
        assert result.chunks is not None
        assert result.dtype == np.float32
        expected = table.values.T.reshape(-1, 12, 14)
        np.testing.assert_array_equal(result.wavelength, table.wavelength)
        np.testing.assert_allclose(result, expected, rtol=1e-3, atol=2e-5)
        np.testing.assert_allclose(
            result[1::2, 3::2, ::-3], expected[1::2, 3::2, ::-3], rtol=1e-3, atol=2e-5
        )


@every_step
def test_no_data_stays_in_its_pixel(step):
    values = VALUES.copy()
    values[:, 3, 4] = np.nan
    missing = apply_steps(cube_of(values), [step]).isnull().values
    assert missing[:, 3, 4].all()
    assert missing.any(axis=0).sum() == 1


@every_step
def test_toml_round_trip(step):
    recipe = hsi.Recipe(pixel_steps=[step])
    assert hsi.Recipe.from_toml(recipe.to_toml()) == recipe


def test_a_chain_equals_its_steps_one_by_one():
    lazy = stepwise = cube_of(VALUES)
    for name in ("savgol", "crop", "difference", "snv", "bin"):
        step = Step.from_dict({"name": name} | PARAMETERS.get(name, {}))
        lazy, stepwise = apply_steps(lazy, [step]), apply_steps(stepwise, [step]).compute()
    np.testing.assert_allclose(lazy, stepwise, atol=2e-3)


def test_an_altered_cube_is_not_mistaken_for_its_file(tmp_path):
    cube = hsi.open_cube(write_envi(tmp_path / "scan.hdr", VALUES))
    np.testing.assert_allclose((2 * cube).hsi.savgol(), 2 * cube.hsi.savgol(), atol=1e-6)
    cube[:, 0, 0] = 7
    np.testing.assert_allclose(cube.hsi.savgol()[:, 0, 0], 7, rtol=1e-5)


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (lambda cube: cube.hsi.index("NDVI"), 2),
        (lambda cube: cube[:, 2:9].hsi.index("NDVI"), 2),
        (lambda cube: cube.hsi.savgol(5, 2).hsi.index("NDVI"), 10),
        (lambda cube: cube[:, ::5, ::4].hsi.index("NDVI"), 2),
        (lambda cube: cube.hsi.composite(), 3),
        (lambda cube: cube.sel(wavelength=700), 1),
    ],
)
def test_only_the_bands_that_are_needed_are_read(make, count, tmp_path, monkeypatch):
    path = write_envi(tmp_path / "scan.hdr", VALUES)
    cube = hsi.open_cube(path).hsi.calibrate(white=cube_of(np.ones_like(VALUES)))
    read = record_bands_of_files(monkeypatch)
    make(cube).compute()
    assert len(read) == count


@pytest.mark.parametrize("step", ["snv", "detrend", "savgol", "msc", "emsc", "drop_bad_bands"])
def test_an_empty_band_spoils_a_table_no_more_than_a_cube(step):
    values, wavelengths = np.random.default_rng(0).random((30, 120)), 400 + 2.0 * np.arange(120)
    values[:, 70:72] = np.nan
    table = hsi.as_table(values, wavelengths=wavelengths)
    cube = hsi.as_cube(values.reshape(5, 6, 120), wavelengths=wavelengths)
    ours, expected = (getattr(data.hsi, step)() for data in (table, cube))
    assert ours.notnull().sum() == 30 * 118
    np.testing.assert_allclose(ours, expected.values.reshape(-1, 30).T, atol=1e-4)
    assert getattr(table[0].hsi, step)().notnull().sum() == 118


def test_a_gap_in_one_row_leaves_the_other_rows_their_band():
    values = np.random.default_rng(0).random((5, 20))
    values[0, 3] = np.nan
    assert hsi.as_table(values).hsi.snv()[1:].notnull().all()
