import pytest
from support.envi_cases import Envi

from napari_hsi.io.captures import scan_of
from napari_hsi.io.finding import find_cubes, is_cube_file


def write(folder, *stems, data="{}.raw"):
    return [Envi(names=("{}.hdr", data)).write(folder, stem)[0] for stem in stems]


@pytest.mark.parametrize("folder_name", ["capture", "results"])
@pytest.mark.parametrize("references", [[], ["WHITEREF_7"], ["WHITEREF_7", "DARKREF_7"]])
def test_a_specim_capture_is_one_scan(tmp_path, folder_name, references):
    raw, *_ = write(tmp_path / "7" / "capture", "7", *references)
    (result,) = write(tmp_path / "7" / folder_name, "REFLECTANCE_7", data="{}.dat")
    chosen = raw if len(references) == 2 else result
    assert find_cubes(tmp_path) == [tmp_path / "7"]
    assert scan_of(tmp_path / "7") == chosen
    assert find_cubes(tmp_path / "*/*/*.hdr") == find_cubes([raw, result]) == [chosen]
    assert find_cubes(tmp_path / "*/*/REFL*.hdr") == find_cubes(result) == [result]
    raw.with_suffix(".raw").unlink()
    assert scan_of(tmp_path / "7") == result


def test_a_capture_of_which_only_the_results_were_kept(tmp_path):
    (result,) = write(tmp_path / "7" / "results", "REFLECTANCE_7", data="{}.dat")
    assert is_cube_file(tmp_path / "7")
    assert [scan_of(tmp_path / "7")] == find_cubes(tmp_path) == [result]


@pytest.mark.parametrize(
    ("stems", "chosen"),
    [
        ("raw_0_rd raw_0_rd_rf whiteReference darkReference", "raw_0"),
        ("raw_0_rd raw_0_rd_rf darkReference", "raw_0_rd_rf"),
        ("raw_0_rd raw_0_rd_rf raw_0_rd_rf_or", "raw_0_rd_rf_or"),
        ("raw_0_rd darkReference", "raw_0_rd"),
        ("raw_0_rd whiteReference", "raw_0"),
    ],
)
def test_a_headwall_capture_is_one_scan(tmp_path, stems, chosen):
    write(tmp_path / "flight", "raw_0", *stems.split(), data="{}")
    assert find_cubes(tmp_path) == [tmp_path / "flight"]
    assert scan_of(tmp_path / "flight").stem == chosen


def test_other_scans_are_all_kept(tmp_path):
    kept = write(tmp_path, "raw_0_rf", "raw_2000_rf", "wheat", "wheat_rf", "REFLECTANCE_a")
    write(tmp_path, "raw_0", "raw_2000")
    kept += write(tmp_path / "day 2", "a", "raw_0", "b")
    assert set(find_cubes(tmp_path)) == set(kept)
