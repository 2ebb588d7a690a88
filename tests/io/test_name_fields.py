import pytest

from napari_hsi.core.errors import DataError, RecipeError
from napari_hsi.io.name_fields import fields_from_name


@pytest.mark.parametrize(
    ("name", "pattern", "fields"),
    [
        (
            "x/wheat_03_dry_hot.bil.hdr",
            "{crop}_{day}_{t}",
            {"crop": "wheat", "day": "03", "t": "dry_hot"},
        ),
        ("plot_1.5", "plot_{dose}", {"dose": "1.5"}),
        ("C:\\scans\\oat\\D3_7.tif", "{crop}/d{day}_{}", {"crop": "oat", "day": "3"}),
        ("a+b (2).tif", "{x}+b ({n}).tif", {"x": "a", "n": "2"}),
        ("oat/capture/1.raw", "{crop}/capture/{}", {"crop": "oat"}),
    ],
)
def test_fields(name, pattern, fields):
    assert fields_from_name(name, pattern) == fields


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("wheat_3", "{a}_{b}_{c}"),
        ("axb", "{a}.{b}"),
        ("wheat", "{a}/{b}"),
        ("_" * 250, "{a}" + "_{}" * 100 + "x"),
    ],
)
def test_a_mismatch_is_an_error(name, pattern):
    with pytest.raises(DataError, match="does not fit the pattern"):
        fields_from_name(name, pattern)


@pytest.mark.parametrize("pattern", ["{a", "crop", "{a}_{a}", "{a}{b}", "{a}" + "_" * 500])
def test_a_bad_pattern_is_an_error(pattern):
    with pytest.raises(RecipeError, match="pattern"):
        fields_from_name("a_b", pattern)
