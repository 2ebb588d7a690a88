import gc
import os
import pickle
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from support.data import write_envi

import napari_hsi as hsi
from napari_hsi.core import mappings, raw_file
from napari_hsi.core.source import MappedSource

VALUES = np.arange(24, dtype="u2").reshape(2, 3, 4)


@pytest.fixture(params=["mapped where that is safe", "positioned reads"])
def either_way(request, monkeypatch):
    if request.param == "positioned reads":
        monkeypatch.setattr(mappings, "_lease", lambda file: False)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("axes", ["".join(axes) for axes in permutations("byx")])
@pytest.mark.parametrize(("gap", "piece"), [(0, 1), (40, 300), (2**14, 2**21)])
def test_every_layout_gives_what_numpy_picks(tmp_path, monkeypatch, axes, gap, piece):
    monkeypatch.setattr(raw_file, "GAP_BYTES", gap)
    monkeypatch.setattr(raw_file, "PIECE_BYTES", piece)
    random, path = np.random.default_rng(gap), tmp_path / "cube.raw"

    def span(size):
        start = int(random.integers(size))
        return slice(start, int(random.integers(start, size + 1)), int(random.integers(1, 4)))

    for shape, dtype in [
        ((23, 11, 13), ">u2"),
        ((1, 9, 7), "f4"),
        ((9, 1, 7), "u1"),
        ((9, 7, 1), "f8"),
    ]:
        values = random.integers(0, 250, shape).astype(dtype)
        path.write_bytes(b"odd" + values.transpose([*map("byx".index, axes)]).tobytes())
        source = pickle.loads(pickle.dumps(MappedSource(path, shape, dtype, axes, 3)))
        everything = np.arange(shape[0]), slice(0, shape[1]), slice(0, shape[2])
        some = (
            (random.integers(shape[0], size=count), span(shape[1]), span(shape[2]))
            for count in range(25)
        )
        for bands, rows, cols in [everything, (everything[0][2:9], *everything[1:]), *some]:
            expected = values[bands][:, rows, cols]
            window, filled = source.read(bands, rows, cols), source.empty(expected.shape)
            source.fill(filled, bands, rows, cols)
            assert window.dtype.isnative
            np.testing.assert_array_equal(window, expected)
            np.testing.assert_array_equal(filled, expected)
            ys, xs = (random.integers(size, size=1 + len(bands)) for size in shape[1:])
            np.testing.assert_array_equal(source.gather(bands, ys, xs), values[bands][:, ys, xs].T)


def test_many_open_cubes_keep_few_files_mapped(tmp_path):
    path = write_envi(tmp_path / "scan.hdr", VALUES)
    cubes = [hsi.open_cube(path) for _ in range(2 * mappings.MOST_KEPT)]
    for cube in cubes * 2:
        np.testing.assert_array_equal(cube, VALUES)
    assert len(mappings._kept) <= mappings.MOST_KEPT
    del cubes, cube
    gc.collect()
    assert not mappings._kept


@pytest.mark.usefixtures("either_way")
def test_a_file_that_was_replaced_is_not_read_as_the_old_one(tmp_path):
    cube = hsi.open_cube(write_envi(tmp_path / "scan.hdr", VALUES))
    copy = hsi.open_cube(hsi.save_cube(cube, tmp_path / "copy.hdr"))
    np.testing.assert_array_equal(copy, VALUES)
    hsi.save_cube(cube[:, :2], tmp_path / "copy.hdr")
    with pytest.raises(hsi.HsiError, match="has changed"):
        copy.compute()


@pytest.mark.usefixtures("either_way")
def test_what_was_read_outlives_its_file_and_no_writer_is_kept_waiting(tmp_path):
    (path := tmp_path / "cube.raw").write_bytes(VALUES.tobytes())
    source = MappedSource(path, VALUES.shape, VALUES.dtype, "byx")
    whole = np.arange(2), slice(0, 3), slice(0, 4)
    window = source.read(*whole)
    os.close(os.open(path, os.O_WRONLY | os.O_TRUNC | getattr(os, "O_NONBLOCK", 0)))
    np.testing.assert_array_equal(window, VALUES)
    with pytest.raises(hsi.HsiError, match="has changed"):
        source.read(*whole)


OVERWRITING = """
import os, sys, threading, numpy as np, napari_hsi as hsi
from napari_hsi.core import mappings
if sys.argv[2] == "positioned":
    mappings._lease = lambda file: False
path, size = sys.argv[1], os.path.getsize(sys.argv[1])
for turn in range(20):
    np.ones(size // 2, "u2").tofile(path)
    cube = hsi.open_cube(path)
    writer = threading.Timer(0.001 * turn, os.truncate, [path, 0])
    writer.start()
    try:
        while True:
            assert cube.values.min() == 1
    except hsi.HsiError as error:
        assert "has changed" in str(error), error
    writer.join()
"""


@pytest.mark.parametrize("way", ["mapped", "positioned"])
def test_a_scan_that_is_overwritten_while_it_is_read_gives_an_error(tmp_path, way):
    header = write_envi(tmp_path / "scan.hdr", np.ones((50, 400, 400), "u2"))
    command = [sys.executable, "-c", OVERWRITING, header.with_suffix(".raw"), way]
    assert subprocess.run(command, timeout=120).returncode == 0
