import os

import numpy as np
import pytest
from support.envi_cases import COUNTS, Envi

from napari_hsi.core.errors import HsiError
from napari_hsi.core.kinds import kind_of
from napari_hsi.io import folders
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.finding import find_cubes, is_cube_file
from napari_hsi.io.references import find_references, is_reference
from napari_hsi.io.save import save_cube


def write(folder, *stems, data="{}.raw"):
    return [Envi(names=("{}.hdr", data)).write(folder, stem)[0] for stem in stems]


@pytest.mark.parametrize(
    ("white", "dark"),
    [
        ("WHITEREF_leaf [1]", "DARKREF_leaf [1]"),
        ("whiteReference", "darkReference"),
        ("White", "black"),
        ("white_reference_crop", "dark current"),
        ("leaf [1]_white", "leaf [1]-dark"),
        ("2024_white_ref", "ref_dark"),
        ("white_01", "dark_01"),
    ],
)
def test_names_of_references(tmp_path, white, dark):
    scan, *references = write(tmp_path, "leaf [1]", white, dark)
    (tmp_path / f"{white}.png").write_bytes(b"a preview")
    for path in (scan, scan.with_suffix(".raw"), tmp_path):
        assert list(find_references(path)) == references
    assert [is_reference(path) for path in (scan, *references)] == [False, True, True]
    assert find_cubes(tmp_path) == find_cubes(sorted(tmp_path.iterdir())) == [scan]


@pytest.mark.parametrize(
    "samples",
    [
        ["cabbage_01", "white_cabbage_01", "dark_chocolate", "blackberry", "whitefly"],
        ["grape_red", "grape_white", "black_currant"],
        ["red_1", "white_1"],
        ["leaf", "white_1", "white_2", "white_3", "white_4"],
    ],
)
def test_samples_are_not_references(tmp_path, samples):
    paths = write(tmp_path, *samples)
    assert find_references(paths[0]) == (None, None)
    assert find_cubes(tmp_path) == sorted(paths)


def test_a_scans_own_reference_wins_and_anothers_is_not_taken(tmp_path):
    one, two, own, _ = write(tmp_path, "1", "2", "WHITEREF_1", "WHITEDARKREF_1")
    assert find_references(two) == (None, None)
    (shared,) = write(tmp_path, "white")
    assert (find_references(one), find_references(two)) == ((own, None), (shared, None))


def test_two_candidates_are_named(tmp_path):
    scan, *_ = write(tmp_path, "leaf", "white_ref_am", "white_ref_pm")
    with pytest.raises(HsiError, match=r"white_ref_am.hdr, white_ref_pm.hdr"):
        find_references(scan)


def test_capture_folders(tmp_path):
    specim, headwall, resonon, hyspex = (tmp_path / "day 1" / name for name in "abcd")
    _, *references = write(specim / "capture", "a", "WHITEREF_a", "DARKREF_a")
    result, _ = Envi({"data type": 4}).write(specim / "results", "REFLECTANCE_a")
    write(headwall, "raw_0", "whiteReference", "darkReference", data="{}")
    bil, _ = Envi(names=("{}.bil.hdr", "{}.bil")).write(resonon, "leaf")
    Envi(stored=COUNTS[:, :1, :1], names=("{}.spec.hdr", "{}.spec")).write(resonon, "mean")
    (vnir,) = write(hyspex, "leaf_VNIR", data="{}.hyspex")
    for folder in (specim, headwall, resonon, hyspex):
        assert is_cube_file(folder)
        np.testing.assert_array_equal(open_cube(folder), COUNTS)
    assert list(find_references(open_cube(specim).attrs["source"])) == references
    assert find_references(headwall).dark == headwall / "darkReference.hdr"
    assert find_cubes(tmp_path) == [specim, headwall, bil, vnir]
    assert kind_of(open_cube(result)) == "reflectance"
    write(hyspex, "leaf_SWIR", data="{}.hyspex")
    with pytest.raises(HsiError, match=r"2 cubes: leaf_SWIR.hdr, leaf_VNIR.hdr"):
        open_cube(hyspex)


def test_a_folder_called_capture_does_not_hide_its_neighbours(tmp_path):
    scans = write(tmp_path / "capture", "a") + write(tmp_path / "more", "b")
    assert find_cubes(tmp_path) == scans


def test_patterns_and_literal_names(tmp_path):
    folder = tmp_path / "trial [2]"
    first, second, odd = write(folder, "leaf1", "leaf2", "leaf[12]")
    assert find_cubes([folder / "leaf?.*"]) == [first, second]
    assert find_cubes([odd, odd.with_suffix(".raw"), folder / ".." / folder.name / odd.name]) == [
        odd
    ]
    assert find_cubes(str(tmp_path / "**" / "*2.hdr")) == [second]
    with pytest.raises(HsiError, match="no file or folder"):
        find_cubes([folder / "stem*"])


def test_damaged_cubes_are_listed_and_other_files_are_not(tmp_path):
    good, cut, headless, blank, _ = write(tmp_path, "a", "b", "c", "d", ".1f.partial")
    cut.with_suffix(".raw").write_bytes(b"short")
    headless.unlink()
    blank.write_bytes(b"")
    (tmp_path / "sky.hdr").write_bytes(b"#?RADIANCE\n")
    layers = open_cube(good).rename(wavelength="component")
    for suffix in (".tif", ".hdr", ".zarr", ".nc"):
        save_cube(layers, tmp_path / f"layers{suffix}")
        save_cube(layers[0] > 0, tmp_path / "maps" / f"mask{suffix}")
    assert find_cubes(tmp_path) == [good, cut, headless.with_suffix(".raw"), blank]
    assert not any(is_cube_file(tmp_path / name) for name in ("sky.hdr", "layers.tif", "nothing"))


def test_a_batch_lists_its_folder_once(tmp_path, monkeypatch):
    write(tmp_path, "white", *(f"leaf{number}" for number in range(20)))
    os.utime(tmp_path, (1e9, 1e9))
    monkeypatch.setattr(folders, "_LISTING_SECONDS", np.inf)
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    for scan in find_cubes(tmp_path):
        open_cube(find_references(scan).white)
    assert listed.count(tmp_path) == 1
