import numpy as np
import pytest
import rasterio
import tifffile
from affine import Affine
from npe2 import PluginManifest
from PIL import Image
from support.envi_cases import COUNTS, Envi

import napari_hsi as hsi
from napari_hsi.core.grid import grid_coords


@pytest.fixture
def get_reader():
    from napari_hsi.gui.plugin.reader import get_reader

    return get_reader


def test_the_manifest_names_things_that_exist(application):
    manifest = PluginManifest.from_distribution("napari-hsi")
    manifest.validate_imports()
    assert [widget.display_name for widget in manifest.contributions.widgets] == ["Workflow"]


def test_other_programs_files_are_declined(get_reader, tmp_path):
    tifffile.imwrite(tmp_path / "photo.tif", np.zeros((20, 20, 3), np.uint8))
    tifffile.imwrite(tmp_path / "grey.tif", np.zeros((20, 20), np.uint16))
    tifffile.imwrite(tmp_path / "z_stack.tif", np.zeros((40, 20, 20), np.uint16))
    (tmp_path / "sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n\0\0\0\0")
    (tmp_path / "brain.hdr").write_bytes((348).to_bytes(4, "little") + bytes(344))
    (tmp_path / "brain.img").write_bytes(bytes(64))
    np.save(tmp_path / "volume.npy", np.zeros((20, 20, 20)))
    for path in [*tmp_path.iterdir(), tmp_path, tmp_path / "absent.hdr"]:
        assert get_reader(str(path)) is None, path


def test_a_tiff_with_a_header_and_a_folder_of_bands_are_ours(get_reader, tmp_path):
    header, data = Envi({"file type": "TIFF"}, names=("{}.hdr", "{}.tif")).write(tmp_path / "a")
    tifffile.imwrite(data, COUNTS.astype("u2"), photometric="minisblack")
    (folder := tmp_path / "b").mkdir()
    for number in range(40):
        Image.fromarray(COUNTS[number % 12].astype("u2")).save(folder / f"{number}_0_0.png")
        if number == 9:
            assert get_reader(str(folder)) is None
    for path in (header, data, folder):
        [(levels, _, kind)] = get_reader(str(path))(str(path))
        assert (kind, levels[0].shape) == ("image", (6, 5, 3))


def test_a_scan_is_a_lazy_pyramid_of_calibrated_colours(get_reader, tmp_path):
    scan = hsi.samples.simulate_tray(tmp_path, height=1100, width=16, bands=31)
    [(levels, options, kind)] = get_reader(str(tmp_path))(str(tmp_path))
    expected = hsi.open_cube(scan.path).hsi.calibrate().hsi.composite().values * 255
    assert (kind, options["rgb"], len(levels)) == ("image", True, 3)
    assert hasattr(levels[0], "dask")
    for step, level in zip((1, 2, 4), levels, strict=True):
        np.testing.assert_allclose(level, expected[::step, ::step], atol=0.51)


def test_a_dock_opened_later_adopts_the_scan_and_later_drops_join_it(viewer, trays, monkeypatch):
    from support.window import Window

    [picture] = viewer.open(str(trays[1].path), plugin="napari-hsi")
    [truth] = viewer.open(str(trays[1].truth_path), plugin="napari-hsi")
    assert list(truth.features["class"])[1:] == list(trays[1].legend.names)
    np.testing.assert_allclose(truth.get_color(2), [230 / 255, 159 / 255, 0, 1], atol=1e-6)
    window = Window(viewer, monkeypatch)
    assert window.layer("image") is picture
    window.drop(trays[0].path.parent)
    assert window.state.project.names == ["tray_02", "tray_01", "tray_03"]
    assert list(viewer.layers) == [picture, truth]
    assert truth.visible


def test_the_samples_open_with_their_labels_with_or_without_the_dock(viewer, monkeypatch):
    from support.window import Window

    picture, labels = viewer.open_sample("napari-hsi", "simulated_trays")
    assert "simulated" in picture.name
    assert labels.data.max() == 5
    window = Window(viewer, monkeypatch)
    assert len(window.state.project.labelled()) == 4
    window.menu(window.panel.header.project, "New")
    viewer.open_sample("napari-hsi", "indian_pines")
    window.settle()
    page = window.page("Train")
    np.testing.assert_array_equal(window.pixels("paint"), hsi.samples.indian_pines()[1])
    assert page.labelling.classes.list.topLevelItem(15).text(0) == "Stone-Steel-Towers"


def test_a_georeferenced_cube_is_shown_near_the_origin_and_saved_in_place(window, trays, tmp_path):
    transform = Affine(0.01, 0, 500_000, 0, -0.02, 5_200_000)
    cube = hsi.open_scan(trays[0].path).assign_coords(grid_coords(60, 80, transform, "EPSG:32633"))
    window.drop(hsi.save_cube(cube, tmp_path / "field.tif"))
    picture = window.layer("image")
    np.testing.assert_allclose([*picture.scale, *picture.translate], [2, 1, 0, 0])
    picture.save(str(tmp_path / "cube.hdr"), plugin="napari-hsi")
    picture.save(str(tmp_path / "picture.png"), plugin="napari-hsi")
    np.testing.assert_array_equal(hsi.open_cube(tmp_path / "cube.hdr"), cube)
    np.testing.assert_array_equal(Image.open(tmp_path / "picture.png"), window.pixels("image"))

    window.choose(window.page("Data").views.kind, "Index")
    window.choose(window.page("Objects").method.slots["mask"].kinds, "index")
    window.add_class("leaf")
    window.stroke((20, 20), (20, 40))
    assert window.pixels("paint")[20, 30] == 1
    for role in ("image", "mask", "paint"):
        window.layer(role).save(str(tmp_path / f"{role}.tif"), plugin="napari-hsi")
        with rasterio.open(tmp_path / f"{role}.tif") as saved:
            assert saved.crs.to_epsg() == 32633
            assert saved.transform.almost_equals(transform)
            np.testing.assert_array_equal(saved.read(1), window.pixels(role))
    assert hsi.Legend.of(hsi.open_map(tmp_path / "paint.tif")).names == ("leaf",)
    with pytest.raises(hsi.HsiError, match="replace the input"):
        window.layer("paint").save(str(tmp_path / "field.tif"), plugin="napari-hsi")
