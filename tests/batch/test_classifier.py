"""Batches of measured values, and what a report says of a whole batch."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from support.data import leaf_scene, write_envi

import napari_hsi as hsi
from napari_hsi.samples.kernels import WAVELENGTHS, kernel_reflectance

NAMES = ["moisture (%)", "oil (%)"]


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    path = hsi.save_table(hsi.samples.kernel_table(), tmp_path_factory.mktemp("lab") / "t.csv")
    table = hsi.open_table(path, label=NAMES)
    mask = {"name": "brightness", "threshold": 0.05}
    pls = {"name": "pls", "n_components": 4}
    return hsi.train(hsi.Recipe(mask=mask, unit="object", classifier=pls), table)


def write_tray(path, *moistures):
    """Write a kernel of each moisture. Its left half is one point drier, and its right wetter."""
    values = np.full((len(WAVELENGTHS), 12, 12 * len(moistures)), 0.01)
    for number, moisture in enumerate(moistures):
        for left, change in ((2, -1), (6, 1)):
            spectrum = kernel_reflectance(np.array([moisture + change, 20, 50]))
            values[:, 2:10, 12 * number + left :][..., :4] = spectrum[:, None, None]
    values += np.random.default_rng(0).normal(0, 0.002, values.shape)
    return write_envi(path, values.astype("f4"), wavelengths=WAVELENGTHS)


def test_each_value_gets_a_column_an_interval_and_a_layer(calibration, tmp_path):
    scan = write_tray(tmp_path / "in" / "tray.hdr", 7, 11)
    by_object = hsi.classify(calibration, scan, tmp_path / "out")
    rows, layers = by_object.objects, hsi.open_map(tmp_path / "out" / "tray.tif")
    assert rows["predicted(moisture (%))"].tolist() == pytest.approx([7, 11], abs=0.4)
    table = hsi.object_means(cube := hsi.open_scan(scan), hsi.find_objects(calibration.mask(cube)))
    low, high = calibration.intervals(table)
    np.testing.assert_allclose(rows[[f"low({n})" for n in NAMES]], low, 1e-4)
    np.testing.assert_allclose(rows[[f"high({n})" for n in NAMES]], high, 1e-4)
    assert layers["target"].values.tolist() == NAMES
    assert np.ptp(layers.values[0, 2:10, 2:10]) == 0

    by_pixel = hsi.classify(calibration, scan, tmp_path / "out", unit="pixel")
    moisture = hsi.open_map(tmp_path / "out" / "tray.tif").values[0, 2:10]
    assert [moisture[:, 2:6].mean(), moisture[:, 6:10].mean()] == pytest.approx([6, 8], abs=0.4)
    assert by_pixel.objects.equals(rows)
    again = hsi.classify(calibration.per_pixel(), scan, tmp_path / "other", unit="object")
    assert again.objects.equals(rows)
    traits = hsi.measure(scan, model=calibration.per_pixel())
    assert traits["moisture (%)_sd"].tolist() == pytest.approx([1, 1], abs=0.3)


def test_an_absurd_value_is_flagged_and_leaves_the_shared_scale_alone(calibration, tmp_path):
    for name, moistures in {"a": (7, 9), "b": (9, 11), "c": (9, 9, 45)}.items():
        write_tray(tmp_path / "in" / f"{name}.hdr", *moistures)
    model, out = calibration.for_target(NAMES[0]), tmp_path / "out"
    result = hsi.classify(model, tmp_path / "in", out)
    assert result.objects["implausible"].tolist() == [False] * 6 + [True]
    assert "far outside the calibration in 1 of 3 objects" in result.objects["warning"][6]
    assert [path.name for path in out.glob("*.implausible.tif")] == ["c.implausible.tif"]
    assert hsi.open_map(out / "c.implausible.tif").values[:, 24:].sum() == 64
    page = result.report.read_text("utf-8")
    low, high = re.search(r"moisture \(%\)</strong> (\S+) <i.*?</i> ([\d.]+)", page).groups()
    assert 6.5 < float(low) < 8 < 10 < float(high) < 11.5
    maps = re.findall(r'alt="Map" src="data:image/png;base64,([^"]+)', page)
    c, a, b = (
        np.array(Image.open(io.BytesIO(base64.b64decode(m))).convert("RGB"), int) for m in maps
    )
    if a[6, 6, 1] > b[6, 6, 1]:
        a, b = b, a
    assert np.abs(a[6, 18] - b[6, 6]).max() < 8 < np.abs(a[6, 6] - b[6, 6]).max()
    assert c[6, 30].tolist() == [255, 42, 42]


def test_the_report_tells_of_drift_scores_and_the_class_of_a_whole_image(model, tmp_path):
    for number in range(3):
        values = leaf_scene(number)[0].values
        write_envi(tmp_path / "same" / f"{number}.hdr", values)
        values[45:50] *= 1.3
        write_envi(tmp_path / "drifted" / f"{number}.hdr", values)
    table = hsi.extract([leaf_scene(n)[0] for n in (5, 6)], leaf_scene()[1], model.recipe)
    scored = hsi.evaluate(model.recipe, table)
    same = hsi.classify(model, tmp_path / "same", tmp_path / "a", evaluation=scored)
    page = same.report.read_text("utf-8")
    assert "Macro F1" in page
    assert "drifted as a whole" not in page
    drifted = hsi.classify(model, tmp_path / "drifted", tmp_path / "b")
    assert "drifted as a whole: 3 of 3" in drifted.report.read_text("utf-8")

    write_envi(tmp_path / "one.hdr", leaf_scene()[0].values[:, :12, :12])
    page = hsi.classify(model, tmp_path / "one.hdr", tmp_path / "c", unit="object").report
    assert "=host (probability" in page.read_text("utf-8")


def test_a_model_of_one_class_counts_the_pixels_that_it_rejects(tmp_path):
    random, wavelengths = np.random.default_rng(0), np.linspace(500, 900, 12)
    spectra = np.linspace(0.3, 0.6, 12) + random.normal(0, 0.005, (200, 12))
    table = hsi.as_table(spectra, wavelengths=wavelengths)
    mask = {"name": "brightness", "threshold": 0.1}
    model = hsi.train(hsi.Recipe(mask=mask, classifier={"name": "simca", "n_components": 1}), table)
    good, values = spectra.mean(axis=0), np.full((7, 24, 12), 0.01)
    values[1:6, 1:11] = values[1:6, 13:23] = good
    values[1:6, 10] = values[1:6, 15:23] = good[::-1]
    path = hsi.save_cube(hsi.as_cube(values, wavelengths=wavelengths), tmp_path / "tray.tif")
    result = hsi.classify(model, path, tmp_path / "maps")
    assert result.areas.set_index("class")["share"].to_dict() == {
        "genuine": 0.55,
        "(no class)": 0.45,
    }
    assert result.objects["verdict"].fillna("").tolist() == ["genuine", ""]
    assert result.objects["problem"][1] == "no class accepts it"
    assert "unlike the training material" in result.cubes[0].warning
    assert "(no class)" in result.report.read_text("utf-8")
    np.testing.assert_allclose(hsi.measure(path, model=model)["share(genuine)"], [0.9, 0.2])
    with pytest.raises(hsi.RecipeError, match="do not hold for each object"):
        hsi.classify(model, path, tmp_path / "maps", unit="object")


def test_the_report_gives_the_held_out_score_that_a_class_model_holds(tmp_path):
    cube, labels = leaf_scene()
    model = hsi.train("pls-da", hsi.extract(cube, labels, max_per_class=40))
    (score,) = model.curves[0].query("chosen")["f1_macro"]
    result = hsi.classify(model, write_envi(tmp_path / "a.hdr", cube.values), tmp_path / "out")
    assert f"F1 was {score:.2f}" in result.report.read_text("utf-8")
