from pathlib import Path

import numpy as np
import pytest
from support.command import run
from support.data import leaf_scene, write_envi

import napari_hsi as hsi


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    """Two trays with a gap between them, and their labels."""
    monkeypatch.chdir(tmp_path)
    (first, labels), (second, _) = leaf_scene(0), leaf_scene(1)
    values = np.concatenate([first, np.tile(first[:, :2], (1, 10, 1)), second], axis=1)
    labels = np.concatenate([labels, np.zeros((20, 36), int), labels])
    write_envi(Path("scan.hdr"), values)
    np.save("scan_labels.npy", labels)
    return values, labels


def test_masks_are_scored_saved_and_drawn(scan, capsys):
    methods = "--mask", "k-means", "--mask", "index, index=NDVI, threshold=0.6"
    files = "--out", "masks", "--figure", "masks.png"
    assert run("masks", "scan.hdr", *methods, "--truth", "scan_labels.npy", *files) == 0
    assert capsys.readouterr().out.count("1.000 1.000") == 2
    saved = [hsi.open_map(path).values for path in Path("masks").iterdir()]
    assert np.array_equal(saved, [scan[1] > 0] * 2)
    assert Path("masks.png").read_bytes().startswith(b"\x89PNG")


def test_a_figure_never_replaces_the_truth(capsys):
    hsi.save_cube(hsi.open_labels("scan_labels.npy", hsi.open_cube("scan.hdr")), "truth.png")
    assert run("masks", "scan.hdr", "--truth", "truth.png", "--figure", "truth.png") == 1
    assert "would replace the input" in capsys.readouterr().err


def test_tiles_keep_every_labelled_pixel_and_are_grouped_by_tray(scan, capsys):
    assert run("tiles", "scan.hdr", "--size", 20, "--min-gap", 8, "--out", "tiles") == 0
    assert "8 tiles of 2 trays" in capsys.readouterr().out
    table = hsi.extract("tiles")
    assert set(table.group.values) == {"scan tray 1", "scan tray 2"}
    values, labels = scan
    expected = zip(labels[labels > 0], map(tuple, values[:, labels > 0].T), strict=True)
    found = zip(table.label.values, map(tuple, table.values), strict=True)
    assert sorted(found) == sorted(expected)


def test_another_cut_in_the_same_folder_is_refused(capsys):
    assert run("tiles", "scan.hdr", "--no-trays", "--size", 40, "--out", "tiles") == 0
    assert run("tiles", "scan.hdr", "--no-trays", "--out", "tiles") == 1
    assert "counted twice" in capsys.readouterr().err
