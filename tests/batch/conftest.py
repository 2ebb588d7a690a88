import pytest
from support.data import leaf_scene, write_envi

import napari_hsi as hsi


@pytest.fixture(scope="module")
def model():
    recipe = hsi.Recipe.load("cuscuta").replace(classifier="lda")
    return hsi.train(recipe, hsi.extract(*leaf_scene(), recipe, names={1: "=host"}))


@pytest.fixture
def scans(tmp_path):
    """Two days of raw scans with the same names, each with references of its own."""
    for day in (1, 2):
        for number in range(3):
            folder, lamp = tmp_path / "scans" / f"day{day}", 2000 * day + 300 * number
            reflectance = leaf_scene(10 * day + number)[0].values
            write_envi(folder / f"tray{number}.hdr", (100 + lamp * reflectance).astype("u2"))
            for role, level in {"WHITEREF": 100 + lamp, "DARKREF": 100}.items():
                write_envi(
                    folder / f"{role}_tray{number}.hdr",
                    (0 * reflectance[:, :2] + level).astype("u2"),
                )
    return tmp_path / "scans"
