import pickle

import numpy as np
import pytest
import tifffile
from imagecodecs import png_encode
from PIL import Image
from scipy.ndimage import gaussian_filter

from napari_hsi.core.errors import HsiError
from napari_hsi.core.sampling import read_pixels
from napari_hsi.io import tiles
from napari_hsi.io.cubes import open_cube
from napari_hsi.io.finding import find_cubes, is_cube_file

RANDOM = np.random.default_rng(0)
SCENES = gaussian_filter(RANDOM.random((12, 40, 50)), (0, 2, 2))
SCENES = (SCENES - SCENES.min()) / np.ptp(SCENES)
PHOTOS = (255 * SCENES).astype("u1")
BANDS = (np.linspace(120, 250, 12)[:, None, None] * SCENES[0] + 4 * SCENES).astype("u1")
DEEP = BANDS.astype("u2") * 200 + 7


def write(folder, images, name="{}_0_0.png", numbers=range(2, 14)):
    folder.mkdir(exist_ok=True)
    for number, image in zip(numbers, images, strict=True):
        path, image = folder / name.format(number), np.ascontiguousarray(image)
        if path.suffix == ".tif":
            tifffile.imwrite(path, image)
        else:
            path.write_bytes(png_encode(image))
    return folder


def in_colour(values, alpha=None):
    return np.stack([values] * 3 + ([] if alpha is None else [alpha + 0 * values]), axis=-1)


@pytest.mark.parametrize("room", [tiles.BLOCK_BYTES, 1000], ids=["cached", "unpacked"])
@pytest.mark.parametrize(
    ("images", "values"),
    [
        (BANDS, BANDS),
        (DEEP, DEEP),
        (in_colour(BANDS), BANDS),
        (in_colour(BANDS, 255), BANDS),
        (in_colour(DEEP), DEEP),
    ],
)
def test_numbered_pngs_are_bands_in_the_order_of_their_numbers(
    tmp_path, monkeypatch, images, values, room
):
    monkeypatch.setattr(tiles, "BLOCK_BYTES", room)
    folder = write(tmp_path / "plant", images)
    write(folder, BANDS > 99, "mask_{}.tif")
    (folder / "preview.png").write_bytes(png_encode(in_colour(PHOTOS[0])))
    assert find_cubes(tmp_path) == [folder]
    cube = open_cube(folder)
    assert (cube.dtype, "wavelength" in cube.coords) == (values.dtype, False)
    ys, xs = np.array([39, 0, 17]), np.array([0, 49, 17])
    np.testing.assert_array_equal(read_pixels(cube, ys, xs), values[:, ys, xs].T)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cube)), values)
    np.testing.assert_array_equal(cube[[5, 1], 3:30:4, 17:], values[[5, 1], 3:30:4, 17:])


@pytest.mark.parametrize("name", ["leaf_{}nm.PNG", "{}.png", "img_{}.png", "7_{}.tif"])
def test_wavelengths_in_the_names(tmp_path, name):
    wavelengths = range(900, 1140, 20)
    cube = open_cube(write(tmp_path / "plant", BANDS, name, wavelengths))
    np.testing.assert_array_equal(cube["wavelength"], wavelengths)
    np.testing.assert_array_equal(cube, BANDS)


def test_what_is_transparent_is_no_data(tmp_path):
    alpha = 255 * (PHOTOS > 90).astype("u1")
    cube = open_cube(write(tmp_path / "plant", in_colour(BANDS, alpha)))
    np.testing.assert_array_equal(cube, np.where(alpha, BANDS, np.nan))


OBJECTS = np.kron(np.arange(80).reshape(8, 10), np.ones((5, 5))).astype("u2")
NO_CUBES = {
    "colour photos": (np.stack([BANDS, PHOTOS, PHOTOS], axis=-1), "{}.png", range(12)),
    "grey photos": (PHOTOS, "plant_{}.png", range(12)),
    "a camera's photos": (PHOTOS, "IMG_{}.png", range(1200, 1236, 3)),
    "deep photos": (PHOTOS * np.uint16(200), "photo_{}.png", range(12)),
    "a time lapse": (BANDS, "day{}.png", range(12)),
    "classes": ([PHOTOS[0] // 64] * 12, "plant_{}.png", range(12)),
    "deep classes": (DEEP // 9000, "plant_{}.tif", range(12)),
    "numbered objects": ([OBJECTS] * 12, "plant_{}.png", range(12)),
    "masks": (255 * (BANDS > 99).astype("u1"), "plant_{}.png", range(400, 520, 10)),
    "named labels": (DEEP, "plant_{}_labels.png", range(12)),
}


@pytest.mark.parametrize("name", NO_CUBES)
def test_photos_and_labels_are_no_cube(tmp_path, name):
    folder = write(tmp_path / "plant", *NO_CUBES[name])
    assert find_cubes(tmp_path) == []
    assert not is_cube_file(folder)
    with pytest.raises(HsiError, match="add 'bands' to the folder's name"):
        open_cube(folder)


@pytest.mark.parametrize("mode", ["1", "P"])
def test_masks_and_palettes_that_pillow_wrote(tmp_path, mode):
    for number in range(6):
        Image.fromarray(255 * (PHOTOS[0] > 99).astype("u1")).convert(mode).save(
            tmp_path / f"{number}.png"
        )
    assert find_cubes(tmp_path) == []


def test_the_name_of_the_folder_settles_it(tmp_path):
    np.testing.assert_array_equal(open_cube(write(tmp_path / "plant bands", PHOTOS)), PHOTOS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (png_encode(BANDS[0])[:-40], "cut short"),
        (png_encode(BANDS[0, :9]), "has 9 x 50 pixels"),
        (png_encode(np.dstack(list(PHOTOS[:3]))), "has colour"),
    ],
    ids=["cut", "small", "colour"],
)
@pytest.mark.parametrize("number", [2, 8, 13])
def test_an_odd_file_is_named(tmp_path, content, message, number):
    folder = write(tmp_path / "plant", BANDS)
    (folder / f"{number}_0_0.png").write_bytes(content)
    assert find_cubes(tmp_path) == [folder]
    with pytest.raises(HsiError, match=rf"\b{number}_0_0.png .*{message}"):
        open_cube(folder).compute()


def test_real_plants(real_data):
    folders = find_cubes(real_data / "potted-plants")
    assert [folder.name for folder in folders] == ["maize-tall", "plant-young"]
    for folder in folders:
        values = open_cube(folder).values
        assert len(values) == 243
        for band in (0, 8, 98, 242):
            with Image.open(folder / f"{band + 2}_0_0.png") as image:
                np.testing.assert_array_equal(values[band], np.asarray(image)[..., 0])


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_a_bmp_for_each_band(tmp_path, mode):
    values = np.random.default_rng(0).integers(1, 255, (6, 13, 15), np.uint8)
    for nm, band in zip(range(410, 470, 10), values, strict=True):
        Image.fromarray(band).convert(mode).save(tmp_path / f"{nm}.bmp")
    cube = open_cube(tmp_path)
    np.testing.assert_array_equal(cube, values)
    np.testing.assert_array_equal(cube.wavelength, range(410, 470, 10))
