import pickle

import numpy as np
import pytest
import rioxarray  # noqa: F401 (registers .rio)
import xarray as xr
from scipy import ndimage
from support.cameras import scene, split
from support.data import cube_of, write_envi
from support.recording import recording_cube

import napari_hsi as hsi
from napari_hsi.core.axis import Axis
from napari_hsi.core.sampling import read_pixels

POSE = {"pixel": (1.5, 2), "turn": 4, "mirror": (1, -1), "field": (0.85, 0.85), "shift": (3, 2)}
SAME = hsi.Alignment()


@pytest.fixture(scope="module")
def pair():
    return split(scene(), **POSE)


@pytest.fixture(scope="module")
def truth(pair):
    return hsi.Alignment(pair.matrix[:2].tolist())


def test_a_split_cube_comes_back_whole():
    cube = scene()
    fused = hsi.fuse(cube[:15], 1.3 * cube[11:, ::-1] + 0.04)
    np.testing.assert_array_equal(fused.wavelength, cube.wavelength)
    np.testing.assert_array_equal(fused.band_camera, [1] * 13 + [2] * 11)
    np.testing.assert_array_equal(fused[:13], cube[:13])
    np.testing.assert_allclose(fused, cube, atol=2e-3)
    assert fused.chunks is not None
    assert fused.attrs["kind"] == "reflectance"


def test_the_second_camera_is_interpolated_as_scipy_does(pair, truth):
    fused = hsi.fuse(pair.first, pair.second, alignment=truth, level=False).values
    there = np.tensordot(pair.matrix[:2], [*np.indices((90, 120)), np.ones((90, 120))], 1)
    expected = ndimage.map_coordinates(pair.second.values[-1], there, order=1, mode="nearest")
    size = np.array(pair.second.shape[1:])[:, None, None]
    inside = ((there > -0.5) & (there < size - 0.5)).all(axis=0)
    np.testing.assert_array_equal(np.isnan(fused), np.broadcast_to(~inside, fused.shape))
    np.testing.assert_allclose(fused[-1][inside], expected[inside], atol=1e-6)


def test_a_finer_second_camera_is_averaged_and_may_have_the_shorter_wavelengths():
    cube = scene()
    coarse = cube.coarsen(y=3, x=2).mean()
    rig = hsi.Alignment([[3, 0, 1], [0, 2, 0.5]])
    fused = hsi.fuse(coarse[10:], cube[:14], alignment=rig, level=False)
    np.testing.assert_allclose(fused, coarse, atol=1e-6)
    np.testing.assert_array_equal(fused.band_camera, [1] * 12 + [2] * 12)


def test_no_data_in_either_camera_is_no_data_in_every_band():
    first, second = scene()[:14].copy(), scene()[10:].copy()
    first[:, 5, 6], second[:, 20, 30], second[:, 40, 50] = np.nan, np.nan, 0
    first[3, 60, 60] = second[7, 70, 70] = np.nan
    fused = hsi.fuse(first, second, alignment=SAME)
    expected = np.zeros(fused.shape, bool)
    expected[:, [5, 20, 40], [6, 30, 50]] = expected[3, 60, 60] = expected[17, 70, 70] = True
    np.testing.assert_array_equal(fused.isnull(), expected)
    for band in (0, 3, 17, 23):
        np.testing.assert_array_equal(fused[band].isnull(), expected[band])


@pytest.mark.parametrize("layout", ["bil", "bip", "bsq", "dask", "mixed"])
def test_the_result_does_not_depend_on_how_the_cubes_are_held(pair, layout, tmp_path):
    cubes = [pair.first.copy(), pair.second.copy()]
    cubes[0][:, 30:33, 40], cubes[1][:, 20, 20:24] = np.nan, np.nan
    expected = hsi.fuse(*cubes).values
    if layout in ("dask", "mixed"):
        cubes[1] = cubes[1].chunk({"wavelength": 5, "y": 17}) * 1
        cubes[0] = cubes[0].chunk({"x": 50}) * 1 if layout == "dask" else cubes[0]
    else:
        cubes = [
            write_envi(
                tmp_path / f"{n}.hdr", c.values, interleave=layout, wavelengths=c.wavelength.values
            )
            for n, c in enumerate(cubes)
        ]
    fused = pickle.loads(pickle.dumps(hsi.fuse(*cubes))) if layout == "bsq" else hsi.fuse(*cubes)
    same = {"rtol": 0, "atol": 1e-4}
    np.testing.assert_allclose(fused, expected, **same)
    np.testing.assert_allclose(fused[1::5, 7::3, ::-4], expected[1::5, 7::3, ::-4], **same)
    ys, xs, bands = np.array([31, 0, 45, 89]), np.array([40, 0, 60, 9]), np.array([20, 2, 15, 3])
    np.testing.assert_allclose(
        read_pixels(fused, ys, xs, bands), expected[bands][:, ys, xs].T, **same
    )


def test_blocks_that_only_dask_computes_meet_without_seams():
    pair = split(scene(shape=(300, 300), bands=40), **POSE)
    rig = hsi.Alignment(pair.matrix[:2].tolist())
    lazy = hsi.fuse(pair.first, pair.second.chunk({"y": 40}) * 1, alignment=rig)
    assert lazy.data.npartitions > 1
    np.testing.assert_allclose(lazy, hsi.fuse(pair.first, pair.second, alignment=rig), atol=1e-5)


def test_only_the_bands_and_pixels_needed_are_read(pair, truth):
    (first, ours), (second, theirs) = (
        recording_cube(cube.values, cube.wavelength.values) for cube in (pair.first, pair.second)
    )
    fused = hsi.fuse(first, second, alignment=truth)
    for source in (ours, theirs):
        source.bands_read, source.values_read = set(), 0
    assert np.isfinite(fused[:, 40:44, 50:54].hsi.index("R470 / R540")).all()
    assert ours.bands_read == {1, 2}
    assert len(theirs.bands_read) == 1  # to know where it has data
    assert np.isfinite(fused[-1, 40:44, 50:54]).all()
    assert ours.values_read + theirs.values_read < 200


@pytest.mark.parametrize(("level", "step"), [(True, 1), (False, 1.4)])
def test_the_step_is_levelled_between_bands_that_do_not_coincide(level, step):
    shade = scene().values[5]
    low, high = np.arange(900, 1001, 3.2), np.arange(951, 1100, 5.5)
    first, second = (cube_of(nm[:, None, None] / 1000 * shade, nm) for nm in (low, high))
    fused = hsi.fuse(first, 1.4 * second, alignment=SAME, level=level)
    assert np.diff(fused.wavelength).min() > 1.6
    ratio = (fused / (fused.wavelength / 1000)).values / shade
    np.testing.assert_allclose(ratio[fused.band_camera == 2], step, rtol=1e-3)


def test_noise_does_not_bias_the_level():
    pair = split(scene(), gain=0.7, noise=0.5, pixel=(2, 2))
    fused = hsi.fuse(pair.first, pair.second)
    assert float(fused[-1].mean()) == pytest.approx(float(scene()[-1].mean()), rel=0.02)


def test_absorbance_is_levelled_by_an_offset():
    cube = (-np.log10(scene())).assign_attrs(kind="absorbance")
    second = (cube[10:] + 0.2).assign_attrs(kind="absorbance")
    np.testing.assert_allclose(hsi.fuse(cube[:14], second, alignment=SAME), cube, atol=1e-4)


def test_bad_bands_stay_bad_and_do_not_move_the_join():
    cube = scene().assign_coords(good_band=("wavelength", ~np.isin(np.arange(24), [13, 20])))
    fused = hsi.fuse(cube[:14], cube[10:], alignment=SAME)
    np.testing.assert_array_equal(fused.good_band, cube.good_band)
    assert Axis.of(fused).cameras() == [slice(0, 12), slice(12, 24)]


def test_the_join_can_be_chosen_and_a_third_camera_added():
    cube = scene()
    two = hsi.fuse(cube[:10], cube[6:18], alignment=SAME, join_at=float(cube.wavelength[9]))
    three = hsi.fuse(two, cube[18:], alignment=SAME)
    np.testing.assert_array_equal(three.band_camera, [1] * 10 + [2] * 8 + [3] * 6)
    np.testing.assert_allclose(three, cube, atol=1e-4)


def test_the_first_cube_keeps_its_place_on_the_map(tmp_path):
    cube = scene().assign_coords(y=100 - np.arange(90.0), x=np.arange(120.0) + 7)
    first = cube[:14].rio.write_crs(32611).rio.write_transform()
    saved = hsi.open_cube(hsi.save_cube(hsi.fuse(first, scene()[10:]), tmp_path / "a.tif"))
    assert saved.rio.transform() == first.rio.transform()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a, b: (a, a), "same camera twice"),
        (lambda a, b: (a, b.drop_vars("wavelength")), "needs wavelengths"),
        (lambda a, b: (a, b.hsi.snv()), "Fuse first"),
        (lambda a, b: (a, b.assign_attrs(kind="radiance")), "Calibrate both"),
        (lambda a, b: (a, b * np.nan), "no data"),
        (lambda a, b: (a, b[:, :4]), "at least 16 rows"),
        (lambda a, b: (a, b.values), "hsi.as_cube"),
        (
            lambda a, b: (a, xr.DataArray(b.values[:, 0].T, dims=("sample", "wavelength"))),
            "of each",
        ),
    ],
)
def test_what_cannot_be_fused_is_refused(change, cause):
    with pytest.raises(hsi.HsiError, match=cause):
        hsi.fuse(*change(scene()[:14], scene()[10:]))


def test_the_checkerboard_shows_a_misalignment():
    cube = scene()

    def broken_edges(rig):
        board = hsi.checkerboard(hsi.fuse(cube[:14], cube[10:], alignment=rig), squares=9).values
        return np.nanstd(np.abs(np.diff(board, axis=1))[:, 9::10])

    assert broken_edges(hsi.Alignment([[1, 0, 3], [0, 1, 3]])) > 1.5 * broken_edges(SAME)
    with pytest.raises(hsi.HsiError, match="not fused"):
        hsi.checkerboard(cube)
