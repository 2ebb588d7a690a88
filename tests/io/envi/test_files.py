"""TIFFs that have an ENVI header, and those that only lie beside one."""

import numpy as np
import pytest
import tifffile
from support.envi_cases import COUNTS, Envi

from napari_hsi.core.errors import HsiError
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.finding import find_cubes
from napari_hsi.io.save import save_cube

FIELDS = {"reflectance scale factor": 10_000, "data ignore value": 1100}
CASE = Envi(FIELDS, values=np.where(COUNTS == 1100, np.nan, COUNTS / 10_000))


def write_tiff(path, values=COUNTS, **options):
    options = {"planarconfig": "separate", "photometric": "minisblack"} | options
    tifffile.imwrite(path, values.astype("u2"), **options)
    return path


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize(
    ("header", "data", "file_type"),
    [
        ("{}.hdr", "{}.tif", "TIFF"),
        ("{}.HDR", "{}.TIFF", "ENVI Standard"),
        ("{}.tif.hdr", "{}.tif", None),
        ("{}.hdr", "{}.dat", "TIFF"),
    ],
)
def test_a_tiff_with_a_header(tmp_path, header, data, file_type, compression):
    paths = CASE.but({"file type": file_type}, names=(header, data)).write(tmp_path)
    write_tiff(paths[1], compression=compression)
    (tmp_path / "cube.tfw").write_text("1\n0\n0\n-1\n0\n0\n")
    assert find_cubes(tmp_path) == find_cubes(paths) == [paths[0]]
    for path in (*paths, tmp_path):
        CASE.check(open_cube(path))


def test_the_header_tells_where_the_bands_are_and_an_alpha_band_is_none(tmp_path):
    header, data = CASE.but({"file type": "TIFF"}, names=("{}.hdr", "{}.tif")).write(tmp_path)
    tifffile.imwrite(data, COUNTS.astype("u2").transpose(1, 2, 0))
    CASE.check(open_cube(header))
    write_tiff(data, np.concatenate([COUNTS, COUNTS[:1] > 1110]), extrasamples=[0] * 11 + [2])
    CASE.but(values=np.where(COUNTS[0] > 1110, CASE.values, np.nan)).check(open_cube(header))
    write_tiff(data, COUNTS[:, :4])
    with pytest.raises(HsiError, match=r"\(12, 4, 5\), but cube.hdr says \(12, 6, 5\)"):
        open_cube(data)


def test_the_header_of_a_raw_file_is_not_that_of_its_copy_or_picture(tmp_path):
    header, data = CASE.write(tmp_path)
    copy = write_tiff(tmp_path / "cube.tif")
    assert find_cubes(tmp_path) == [header, copy]
    np.testing.assert_array_equal(open_cube(copy), COUNTS)
    data.unlink()
    write_tiff(copy, COUNTS[:3])
    with pytest.raises(HsiError, match="is missing"):
        open_cube(header)


def test_our_own_tiff_takes_nothing_from_an_old_header(tmp_path):
    counts = open_cube(Envi().write(tmp_path / "raw")[0])
    CASE.but({"file type": "TIFF"}).write(tmp_path)[1].unlink()
    Envi().check(open_cube(save_cube(counts, tmp_path / "cube.tif")))


def test_saving_beside_a_tiff_leaves_it_its_header(tmp_path):
    _, data = CASE.but(names=("{}.hdr", "{}.tif")).write(tmp_path)
    save_cube(open_cube(write_tiff(data))[0], tmp_path / "cube.img")
    CASE.check(open_cube(data))
