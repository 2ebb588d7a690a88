import pytest

from napari_hsi.io.units import wavelengths_in_names


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("450|460|470", [450, 460, 470]),
        ("450|451|452", [450, 451, 452]),
        ("450,5|460,5", [450.5, 460.5]),
        ("0.45|0.55|1.0", [450, 550, 1000]),
        ("X450.5|X451.1", [450.5, 451.1]),
        ("leaf7_450.tif|leaf7_460.tif", [450, 460]),
        ("Resize (Band 1:a) (450.25)|Resize (Band 2:a) (452.5)", [450.25, 452.5]),
        ("1|2|3", None),
        ("10|20|30", None),
        ("2017|2019|2021", None),
        ("20170601|20190601", None),
        ("0.05|0.5|0.95", None),
        ("Band 301|Band 305", None),
        ("layer_301|layer_302", None),
        ("550|550|550", None),
        ("450|red", None),
    ],
)
def test_wavelengths_in_the_names_of_bands(names, expected):
    found = wavelengths_in_names(names.split("|"))
    assert (None if found is None else found.tolist()) == expected
