import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.envi_cases import BANDS, COUNTS, DIFFERENCES, TYPES, WAVELENGTHS, Envi, braces
from support.imports import loaded_by

from napari_hsi.core.errors import HsiError
from napari_hsi.core.grid import transform_of
from napari_hsi.core.kinds import kind_of
from napari_hsi.core.legend import Legend
from napari_hsi.core.sampling import read_pixels
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.envi.header import MAX_HEADER_BYTES
from napari_hsi.io.maps import open_map

SINGLE = {name: change for group in DIFFERENCES.values() for name, change in group.items()}


def opened(folder, fields=None, **options):
    return open_cube(Envi().but(fields).write(folder)[0], **options)


@pytest.mark.parametrize("name", SINGLE)
def test_each_difference_by_header_and_by_data_file(tmp_path, name):
    case = Envi().but(**SINGLE[name])
    for path in case.write(tmp_path):
        case.check(open_cube(path))


@settings(max_examples=120)
@given(
    st.tuples(*(st.sampled_from([{}, *group.values()]) for group in DIFFERENCES.values())),
    st.sampled_from(["cube", "leaf [2]", "2024.05.01", "blåbær 葉", "a.b", "tray (1)"]),
)
def test_differences_in_combination(tmp_path_factory, changes, stem):
    case = Envi()
    for change in changes:
        case = case.but(**change)
    for path in case.write(tmp_path_factory.mktemp("envi") / "día [1].x", stem):
        case.check(open_cube(path))


@pytest.mark.parametrize("code", TYPES)
def test_raw_numbers_keep_their_type(tmp_path, code):
    cube = open_cube(Envi(stored=COUNTS % 200).but({"data type": code}).write(tmp_path)[0])
    assert cube.dtype == TYPES[code]
    assert kind_of(cube) == (None if cube.dtype.kind == "f" else "counts")
    np.testing.assert_array_equal(cube, COUNTS % 200)


def test_a_header_with_the_extension_wins(tmp_path):
    mine = Envi(names=("{}.bil.hdr", "{}.bil"))
    rival = Envi({"interleave": "bsq"}, COUNTS + 1, names=("{}.hdr", "{}.bsq"))
    paths = [case.write(tmp_path) for case in (mine, rival)]
    (tmp_path / "cube.png").write_bytes(b"a preview")
    for case, pair in zip((mine, rival), paths, strict=True):
        for path in pair:
            case.check(open_cube(path))


def test_two_data_files_for_one_header_are_named(tmp_path):
    header, data = Envi().write(tmp_path)
    (tmp_path / "cube.raw").write_bytes(data.read_bytes())
    with pytest.raises(HsiError, match=r"cube.img, cube.raw"):
        open_cube(header)
    Envi().check(open_cube(data))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"lines": 7}, "has 720 bytes.*calls for 840.*cut short"),
        ({"lines": 2_000_000_000}, "240,000,000,000"),
        ({"lines": 3}, "has 720 bytes.*calls for 360"),
        ({"bands": 11, "wavelength": None}, "has 720 bytes.*calls for 660"),
        ({"lines": 0}, "0 lines"),
        ({"lines": -6}, "'lines'.*whole number"),
        ({"lines": "six"}, "'lines'.*a number"),
        ({"samples": None}, "no 'samples'"),
        ({"interleave": None}, "no 'interleave'"),
        ({"interleave": "bpi"}, "bil, bip or bsq"),
        ({"data type": 6}, "real numbers"),
        ({"byte order": 2}, "0 or 1"),
        ({"file compression": 1}, "compressed"),
        ({"major frame offsets": "{4, 0}"}, "major frame offsets"),
        ({"minor frame offsets": "{0, 2}"}, "minor frame offsets"),
        ({"wavelength": braces([*WAVELENGTHS, 990, 1040])}, "14 wavelengths for 12 bands"),
        ({"wavelength": braces(["nan", *WAVELENGTHS[1:]])}, "not numbers"),
        ({"wavelength": "{400, 410"}, "never closed"),
        ({"bbl": "{1, 0}"}, "2 good values for 12 bands"),
        ({"data gain values": "{1, 2}"}, "2 gain values for 12 bands"),
        ({"data gain values": "{1e300}"}, "too large"),
        ({"reflectance scale factor": -1}, "positive"),
        ({"map info": "{UTM, 1, 1}"}, "six numbers"),
        ({"napari_hsi": "[1]"}, "damaged"),
        ({"description": "x" * MAX_HEADER_BYTES}, "a header may have"),
    ],
)
def test_refusals_name_the_cause(tmp_path, fields, message):
    for path in Envi(fields).write(tmp_path):
        with pytest.raises(HsiError, match=message):
            open_cube(path)


def test_a_missing_half_is_named(tmp_path):
    for lost, message in enumerate(["has no ENVI header", "data file .* is missing"]):
        pair = Envi().write(tmp_path)
        pair[lost].unlink()
        with pytest.raises(HsiError, match=message):
            open_cube(pair[1 - lost])


def test_too_many_bands(tmp_path):
    header, _ = Envi(stored=np.zeros((20_001, 1, 2)), wavelengths=None).write(tmp_path)
    with pytest.raises(HsiError, match="20,001 bands; from 1 to 20,000"):
        open_cube(header)


_KEYS = ["bands", "lines", "header offset", "wavelength", "fwhm", "bbl", "data ignore value"]
_KEYS += ["data gain values", "class names", "class lookup", "pixel size", "ceiling", "bit depth"]
_VALUES = ["nan", "inf", "-1", "0", "1e400", "{", "{}", "{1,2}", "{a, b}", "1,5", "\0", "9" * 5000]


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(_KEYS), st.sampled_from(_VALUES) | st.text(), max_size=3))
def test_any_header_gives_a_cube_or_our_error(tmp_path_factory, fields):
    header, _ = Envi().write(tmp_path_factory.mktemp("envi"))
    extra = "".join(f"{key} = {value}\n" for key, value in fields.items())
    header.write_bytes(header.read_bytes() + extra.encode(errors="replace"))
    try:
        assert open_cube(header).values.size
    except HsiError as error:
        assert "\n" not in str(error)
        assert "Check that the file is whole" not in str(error)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tint": 12.5}, {"exposure": 12.5}),
        ({";Exposure (ms)": "4,5"}, {"exposure": 4.5}),
        ({"description": "{\nIntegration time = 8000\n}"}, {"exposure": 8000}),
        ({"shutter": 9.9, "bit depth": 12}, {"exposure": 9.9, "saturation": 4095}),
        ({"ceiling": 4000, "reflectance scale factor": 4000}, {"saturation": 1, "kind": None}),
        ({"data ignore value": 65535}, {"kind": "counts"}),
        ({"pixel size": "{0.0002, 0.0005}"}, {"pixel_size_mm": (0.5, 0.2)}),
        ({"pixel size": "{2, 5, units=Millimeters}"}, {"pixel_size_mm": (5, 2)}),
        ({"wavelength units": None}, {"inferred_unit": "nanometres"}),
        ({"shutter": "open"}, {"exposure": None, "snapshot": None, "inferred_unit": None}),
    ],
)
def test_what_cameras_note(tmp_path, fields, expected):
    attrs = opened(tmp_path, fields).attrs
    for key, value in expected.items():
        assert attrs.get(key) == pytest.approx(value)


def test_a_users_options_replace_the_files(tmp_path):
    fields = {"reflectance scale factor": 100, "wavelength": "{1, 2}"}
    cube = opened(tmp_path, fields, scale=4000, wavelengths=WAVELENGTHS[::-1])
    np.testing.assert_allclose(cube, COUNTS[::-1] / 4000, rtol=1e-6)
    assert (cube.dtype, kind_of(cube)) == (np.float32, "reflectance")
    assert json.loads(cube.attrs["inputs"]) == [str(tmp_path / n) for n in ("cube.hdr", "cube.img")]


@pytest.mark.parametrize("scale", [0, -1, float("nan"), float("inf"), "ten"])
def test_a_bad_scale(tmp_path, scale):
    with pytest.raises(HsiError, match="scale"):
        opened(tmp_path, scale=scale)


def test_band_numbers_are_not_wavelengths(tmp_path):
    assert "wavelength" not in opened(tmp_path, {"wavelength": braces(range(1, 13))}).coords


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        (4, ((4, 2), (5,))),
        ({"y": 3, "x": 2, "wavelength": 1}, ((3, 3), (2, 2, 1))),
        ((1, -1, 4), ((6,), (4, 1))),
        ({"y": (1, 5)}, ((1, 5), (5,))),
        ("auto", ((6,), (5,))),
    ],
)
def test_chunks_hold_whole_spectra(tmp_path, nothing_computed, chunks, expected):
    with nothing_computed():
        assert opened(tmp_path, chunks=chunks).chunks == ((BANDS,), *expected)


@pytest.mark.parametrize("chunks", [0, 2.5, "big", {"rows": 2}, {"y": (1, 2)}])
def test_bad_chunks(tmp_path, chunks):
    with pytest.raises(HsiError, match="chunk"):
        opened(tmp_path, chunks=chunks)


@pytest.mark.parametrize("name", ["ignore value", "gain and offset"])
@pytest.mark.parametrize("code", [12, 3])
def test_gathered_and_pickled_values_are_scaled_too(tmp_path, name, code):
    case = Envi({"data type": code}).but(**SINGLE[name])
    cube = open_cube(case.write(tmp_path)[0])
    ys, xs, bands = np.array([5, 0, 2]), np.array([1, 3, 3]), np.array([9, 2, 3, 0, 7])
    expected = case.values[bands][:, ys, xs].T
    np.testing.assert_allclose(read_pixels(cube, ys, xs, bands), expected, rtol=1e-6)
    case.check(pickle.loads(pickle.dumps(cube)))


@pytest.mark.parametrize(
    ("zone", "epsg"),
    [
        ("55, H, WGS-84, units  meters, rotation  0.000", 32755),
        ("10, S, WGS-84, units  meters, rotation  0.000", 32610),
        ("55, S, WGS-84, units=Meters", 32755),
        ("33, North, WGS-84", 32633),
    ],
)
def test_utm_hemispheres(tmp_path, zone, epsg):
    info = f"{{UTM, 1, 1, 500000, 4000000, 2, 3, {zone}}}"
    cube = opened(tmp_path, {"history": "x" * 20_000, "map info": info})
    assert cube.rio.crs.to_epsg() == epsg
    assert transform_of(cube).to_gdal() == (500_000, 2, 0, 4_000_000, 0, -3)


@pytest.mark.parametrize("degrees", [0, 30, -100])
def test_a_rotated_grid_turns_about_its_reference_pixel(tmp_path, degrees):
    info = f"{{UTM, 3.5, 5, 500000, 4000000, 2, 2, 33, North, WGS-84, rotation={degrees}}}"
    a, b, c, d, e, f = transform_of(opened(tmp_path, {"map info": info}))[:6]
    assert (2.5 * a + 4 * b + c, 2.5 * d + 4 * e + f) == pytest.approx((5e5, 4e6), abs=1e-6)
    assert np.degrees(np.arctan2(d, a)) == pytest.approx(degrees)


def test_a_plain_cube_and_map_load_no_heavy_library(tmp_path):
    header, _ = Envi().write(tmp_path)
    script = (
        "from napari_hsi.io.cubes import open_cube; from napari_hsi.io.save import save_cube;"
        "save_cube(open_cube(sys.argv[1])[0] > 1120, sys.argv[2])"
    )
    loaded = loaded_by(script, header, tmp_path / "map.tif")
    assert not loaded & {"rasterio", "h5py", "zarr", "spectral"}


def test_a_classification_that_spectral_wrote(tmp_path):
    from spectral import envi

    classes, colors = (COUNTS[0] % 3).astype("u1"), [[0, 0, 0], [255, 0, 0], [0, 128, 1]]
    path = str(tmp_path / "classes.hdr")
    envi.save_classification(path, classes, class_names=["-", "leaf", "rust"], class_colors=colors)
    found = open_map(path)
    np.testing.assert_array_equal(found, classes)
    assert Legend.of(found) == Legend((1, 2), ("leaf", "rust"), ("#ff0000", "#008001"))
