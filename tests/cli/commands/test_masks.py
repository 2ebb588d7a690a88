from pathlib import Path

import numpy as np
import pytest
from support.command import run

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("scan")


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
