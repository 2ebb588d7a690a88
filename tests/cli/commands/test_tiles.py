import pytest
from support.command import run

import napari_hsi as hsi

pytestmark = pytest.mark.usefixtures("scan")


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
