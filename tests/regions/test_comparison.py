import pytest

from napari_hsi.io.cubes import open_cube
from napari_hsi.io.maps import open_map
from napari_hsi.regions.comparison import compare_masks
from napari_hsi.samples.simulate import simulate_tray
from napari_hsi.spectra.calibration import calibrate


def test_comparison_on_a_simulated_tray_with_a_white_panel(tmp_path):
    scan = simulate_tray(tmp_path, bands=62, panel=True)
    cube = calibrate(open_cube(scan.path), white=scan.white, dark=scan.dark)
    truth = open_map(scan.truth_path).values > 0
    result = compare_masks(cube, truth=truth)
    summary = result.summary
    assert "needs a band at" in summary.note["NDWI, k-means"]
    assert set(result.masks) == set(summary.index) - {"NDWI, k-means"}
    assert (summary.iou.drop(["NDWI, k-means", "brightness, Otsu"]) > 0.9).all()
    kept = result.masks["3-means"].values
    assert summary.dice["3-means"] == pytest.approx(
        2 * (kept & truth).sum() / (kept.sum() + truth.sum())
    )
    assert summary.share["3-means"] == kept.mean()
    assert "X-means" in repr(result)
    assert list(compare_masks(cube, ["lvq", "lvq"]).summary.index) == ["lvq", "lvq (2)"]
