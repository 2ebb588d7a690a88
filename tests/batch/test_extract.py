import os

import pytest

import napari_hsi as hsi

OPENED = []


def noting_opener(path):
    OPENED.append(path.stem)
    return hsi.open_scan(path)


@pytest.mark.parametrize("unit", ["pixel", "object"])
def test_extraction_resumes(unit, model, scans, tmp_path):
    def extract():
        OPENED.clear()
        recipe = model.recipe.replace(unit=unit)
        options = {"pattern": "{day}/{tray}", "label": "tray", "opener": noting_opener}
        return hsi.extract(scans, None, recipe, resume=tmp_path / "parts", **options)

    first = extract()
    os.utime(scans / "day2" / "tray1.raw", (0, 0))
    assert extract().identical(first)
    assert OPENED == ["tray1"]
