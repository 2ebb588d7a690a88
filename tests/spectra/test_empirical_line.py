import json

import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi_cli.main import main

NM = [475, 560, 668, 717, 842]
DARK, GREY, BRIGHT = ((0, 4), (0, 4)), ((0, 4), (6, 10)), ((0, 4), (12, 16))
PANELS = [(DARK, 0.04), (GREY, 0.22), (BRIGHT, 0.5)]


def flight(noise=0.0, ceiling=65535):
    """Counts with another gain and haze in each band, and the reflectance behind them."""
    random = np.random.default_rng(0)
    truth = random.uniform(0.02, 0.45, (5, 12, 16))
    for (rows, cols), reflectance in PANELS:
        truth[:, slice(*rows), slice(*cols)] = reflectance
    gain, haze = np.array([[30, 40, 35, 50, 90], [2.0, 1.5, 1, 0.7, 0.4]])[..., None, None] * 1000
    counts = (truth * gain + haze + noise * random.normal(size=truth.shape)).clip(0, ceiling)
    return hsi.as_cube(counts.round().astype("u2"), wavelengths=NM), truth


def test_the_line_is_numpys_through_the_panels():
    cube, truth = flight(noise=100)
    found = cube.hsi.calibrate(panels=PANELS)
    for band, counts in enumerate(cube.values):
        seen = [np.median(counts[slice(*rows), slice(*cols)]) for (rows, cols), _ in PANELS]
        line = np.polyfit(seen, [0.04, 0.22, 0.5], 1)
        np.testing.assert_allclose(found[band], np.polyval(line, counts), atol=1e-6)
    np.testing.assert_allclose(found, truth, atol=0.015)
    assert found.attrs["kind"] == "reflectance"


def test_text_polygons_and_certificates_give_the_same(tmp_path):
    cube, truth = flight()
    path = hsi.save_cube(cube, tmp_path / "flight.tif")
    (tmp_path / "grey.csv").write_text("wavelength,reflectance\n400,22\n600,22\n900,22\n")
    features = [
        {
            "properties": {"Reflectanc": known},
            "geometry": {"type": "Polygon", "coordinates": [[[x, 0], [x + 4, 0], [x + 4, 4]]]},
        }
        for x, known in {0: "4 %", 6: "grey.csv", 12: "0,5", 900: "0.9"}.items()
    ]
    (tmp_path / "panels.geojson").write_text(json.dumps({"features": features}))
    for number, panels in enumerate(["0 4 0 4 = 0.04; 0,4,12,16=50%", tmp_path / "panels.geojson"]):
        out = tmp_path / f"{number}.tif"
        with pytest.raises(SystemExit, match="0"):
            main(["convert", str(path), str(out), "--panels", str(panels)])
        np.testing.assert_allclose(hsi.open_cube(out), truth, atol=1e-4)


def test_a_saturated_panel_is_left_out_of_that_band():
    cube, truth = flight(ceiling=32767)
    found = cube.hsi.calibrate(panels=PANELS)
    np.testing.assert_allclose(found[4].values[truth[4] < 0.3], truth[4][truth[4] < 0.3], atol=1e-4)
    assert cube.hsi.calibrate(panels=PANELS[::2]).good_band.values.tolist() == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("panels", "cause"),
    [
        (PANELS[:1], "two or more panels"),
        ([(DARK, 0.5), (BRIGHT, 0.04)], "swapped"),
        ([(DARK, 0.5), (BRIGHT, 0.5)], "alike"),
        ([(DARK, 0.04), (GREY, 0.4), (BRIGHT, 0.5)], "panel 2 is off"),
        ([(DARK, 0.04), (((0, 4), (12, 99)), 0.5)], "reaches beyond"),
        ([(DARK, 4), (BRIGHT, 50)], "fraction"),
        ("0 4 0 = 0.04; 0 4 12 16 = 0.5", "top bottom left right"),
        ("410,438,12,60", "top bottom left right"),
    ],
)
def test_panels_that_give_no_line_are_refused(panels, cause):
    with pytest.raises(hsi.HsiError, match=cause):
        flight()[0].hsi.calibrate(panels=panels)
