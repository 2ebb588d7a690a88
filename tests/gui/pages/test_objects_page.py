import numpy as np
import pytest

import napari_hsi as hsi


def test_from_thumbnails_to_exported_objects(window, tmp_path):
    from support.window import drag_line

    [scan] = hsi.samples.simulate_spears(
        tmp_path / "s", batches=1, count=1, spears=4, height=48, width=64
    )
    page, cube = window.page("Objects"), hsi.open_scan(scan.path)
    assert "Add a cube" in page.note.text()
    assert not page.main.isEnabled()
    window.drop(scan.path)
    window.click(page.main)
    assert window.state.project.recipe.mask.name == "auto"
    window.click(page.compare)
    names = [page.thumbnails.item(n).text() for n in range(page.thumbnails.count())]
    window.click_row(page.thumbnails, names.index("brightness, Otsu"))
    np.testing.assert_array_equal(window.pixels("mask"), cube.hsi.mask("brightness"))

    drag_line(page.plot, page.threshold, 0.15)
    window.settle()
    mask = window.state.project.recipe.mask
    assert mask.threshold == pytest.approx(0.15, abs=0.01)
    window.unfold(page.cleaning)
    cleanup = page.cleanup.slots["cleanup"]
    window.choose(cleanup.kinds, "on")
    window.type(cleanup.settings.widgets["erode"].native, "1")
    np.testing.assert_array_equal(window.pixels("mask"), cube.hsi.mask(mask, cleanup={"erode": 1}))

    window.unfold(page.listing)
    window.click(page.apart)
    numbers = window.pixels("objects")
    assert len(page.table.rows.frame) == numbers.max() == 4
    window.stroke(np.argwhere(numbers == 3).mean(axis=0))
    assert page.table.currentIndex().row() == 2
    assert window.spectra.key.item(0).text() == "object 3"
    window.click_row(page.table, 0)
    centre = np.argwhere(numbers == 1).mean(axis=0)
    np.testing.assert_allclose(window.viewer.scene.camera.center[-2:], centre, atol=0.51)
    window.answer("save_file", tmp_path / "objects.csv")
    window.click(page.export)
    means = [cube.values[:, numbers == n].mean(axis=1) for n in range(1, 5)]
    np.testing.assert_allclose(hsi.open_table(tmp_path / "objects.csv"), means, atol=1e-5)

    window.add_class("sound")
    window.click(window.page("Train").labelling.tools["object"])
    window.stroke(centre)
    np.testing.assert_array_equal(window.state.labels, numbers == 1)

    window.add_class("cloth")
    window.click(window.page("Train").labelling.tools["paint"])
    window.stroke((0, 0), (0, 30))
    window.unfold(window.page("Objects").examples)
    window.choose(page.background, "cloth")
    for button in (page.lvq, page.angle):
        window.click(button)
        assert (window.pixels("mask") == (numbers > 0)).mean() > 0.9
    assert window.state.project.recipe.mask.name == "spectral-angle"


def test_the_mask_is_pink_and_a_far_threshold_stays_in_reach(window, trays):
    window.drop(trays[0].path)
    page = window.page("Objects")
    window.click(page.compare)
    window.click_row(page.thumbnails, 1)
    np.testing.assert_allclose(window.layer("mask").get_color(1) * 255, (255, 79, 216, 255), atol=1)
    window.state.masking.set_threshold(3)
    window.settle()
    low, high = page.plot.getViewBox().viewRange()[0]
    assert low < 0.5 < page.threshold.value() == 3 < high


def test_missing_wavelengths_are_asked_for_in_the_words_of_the_window(window):
    window.state.sources.add_array(np.ones((9, 6, 7), np.float32), "bare", bands_last=False)
    window.settle()
    window.state.edit_recipe(mask="index")
    note = window.page("Objects").note.text()
    assert "on the Data page" in note
    assert "--wavelengths" not in note
