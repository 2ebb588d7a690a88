import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.command import run
from support.data import cube_of, leaf_scene, write_envi

import napari_hsi as hsi
from napari_hsi.traits.course import Course, course_means

CUBE, LABELS = leaf_scene()
PATCHES = hsi.find_objects(LABELS)


def box(name, left, top, right, bottom, **more):
    corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
    geometry = {"type": "Polygon", "coordinates": [corners]}
    return {"type": "Feature", "geometry": geometry, "properties": {"plot": name, **more}}


PLOTS = {
    "features": [
        box("a", 0, 0, 24, 12, height=3),
        box("b", 24, 0, 36, 24),
        box("far", 90, 0, 99, 9),
    ]
}


def test_sizes_and_indices_are_those_of_each_objects_pixels():
    cube = CUBE.assign_attrs(pixel_size_mm=(0.5, 2.0))
    found = hsi.measure(cube, indices=["ndvi", "r = R800 / R670"], quantiles=[0.1], spectrum=True)
    assert found["object"].tolist() == [1, 2, 3, 4, 5, 6]
    sizes = found[["area", "area_mm2", "length", "length_mm", "width_mm", "height_mm"]]
    np.testing.assert_allclose(sizes.to_numpy(float), [[64, 64, 8, 16, 4, 4]] * 6)
    red, infrared = (CUBE.sel(wavelength=nm).values for nm in (670, 800))
    for row in found.to_dict("records"):
        inside = row["object"] == PATCHES
        ndvi = ((infrared - red) / (infrared + red))[inside]
        expected = ndvi.mean(), ndvi.std(), np.quantile(ndvi, 0.1), (infrared / red)[inside].mean()
        names = "NDVI_mean", "NDVI_sd", "NDVI_q10", "r_mean", "800"
        assert [row[n] for n in names] == pytest.approx([*expected, infrared[inside].mean()], 1e-4)


def test_regions_keep_their_names_and_a_mask_gives_their_cover(model):
    sheet = pd.DataFrame({"plot": ["b", "a"], "yield": [2.5, 1.5]})
    whole = hsi.measure(CUBE, PLOTS, sheet=sheet).set_index("name")
    assert whole["area"].to_dict() == {"a": 288, "b": 288, "far": 0}
    assert whole.loc["a", ["height_", "height", "yield"]].tolist() == [3, 12, 1.5]
    assert "no pixel" in whole.loc["far", "problem"]
    masked = hsi.measure(CUBE, PLOTS, model=model)
    assert masked["cover"][:2].tolist() == pytest.approx([128 / 288] * 2)
    assert masked[["share(=host)", "share(2)", "share(3)"]][:2].to_numpy().tolist() == [
        [0.5, 0.5, 0],
        [0, 0, 1],
    ]
    without = hsi.measure(CUBE, model=model.with_background(3), unit="image").iloc[0]
    assert (without["area"], without["share(2)"]) == (256, 0.5)
    assert "share(3)" not in without


def test_a_speck_does_not_stretch_a_whole_plant():
    cube = CUBE.copy()
    cube.values[:, 0, 35] = cube.values[:, 4, 4]
    found = hsi.measure(cube, mask={"name": "index", "threshold": 0.5}, unit="image")
    assert found[["area", "height", "spread"]].to_numpy().tolist() == [[384, 20, 32]]


def test_a_cube_without_objects_or_indices_says_so():
    bare = cube_of(np.full((61, 9, 9), 0.05, "f4"), kind="reflectance")
    found = hsi.measure([bare, CUBE], mask={"name": "index", "threshold": 0.5}, spectrum=True)
    assert found["problem"].tolist() == ["no plant or object was found"] + [""] * 6
    counts = (CUBE * 4000).astype("u2").assign_attrs(kind="counts")
    assert "NDVI_mean" not in hsi.measure(counts, PATCHES)
    with pytest.raises(hsi.DataError, match="NDVI needs reflectance"):
        hsi.measure(counts, PATCHES, ["NDVI"])
    with pytest.raises(hsi.RecipeError, match="NDVI"):
        hsi.measure(CUBE, indices=["NDVJ"])


def test_the_command_writes_a_workbook_and_a_report_and_resumes(scans, tmp_path, capsys):
    out, pattern = tmp_path / "traits.xlsx", "day{day}/{treatment}"
    arguments = "measure", scans, "-o", out, "--pattern", pattern, "--plot", "NDVI_mean"
    assert run(*arguments) == 0
    book = pd.read_excel(out, None, engine="openpyxl")
    expected = hsi.measure(scans, pattern=pattern)
    assert list(book["traits"]) == list(expected) == book["columns"]["column"].tolist()
    np.testing.assert_allclose(book["traits"]["NDVI_mean"], expected["NDVI_mean"], 1e-6)
    unexplained = book["columns"]["meaning"].str.startswith("From the file names")
    assert book["columns"]["column"][unexplained].tolist() == ["day", "treatment"]
    assert "NDVI_mean against day" in out.with_suffix(".html").read_text("utf-8")
    shutil.rmtree(scans / "day1")
    assert run(*arguments[:-1], "NDVJ") == 0
    told = capsys.readouterr()
    assert "6 finished by an earlier run" in told.out
    assert "Nothing is plotted" in told.err
    out.unlink()
    assert len(hsi.measure(scans, out=out, plot=["area"])) == 18


def test_changed_regions_are_measured_again_and_inputs_are_never_replaced(tmp_path):
    scan, plots = write_envi(tmp_path / "a.hdr", CUBE.values), tmp_path / "a.geojson"
    for count in (2, 1):
        plots.write_text(json.dumps({"features": PLOTS["features"][:count]}))
        found = hsi.measure(scan, tmp_path / "{name}.geojson", out=tmp_path / "t.csv")
        assert (len(found), found.attrs["notes"]) == (count, [])
    with pytest.raises(hsi.FileError, match="replace the input"):
        hsi.measure(scan, plots, out=plots)
    (tmp_path / "mine.html").write_text("notes")
    with pytest.raises(hsi.FileError, match=r"mine\.html"):
        hsi.measure(scan, out=tmp_path / "mine.csv")


def test_polygons_come_back_as_the_same_pixels(tmp_path):
    from affine import Affine

    from napari_hsi.core.grid import grid_coords

    grid = grid_coords(24, 36, Affine(0.05, 0, 500_000, 0, -0.05, 4_000_000), "EPSG:32611")
    cube, out = CUBE.assign_coords(grid), tmp_path / "objects.geojson"
    found = hsi.measure(cube, out=out)
    back = hsi.open_regions(out, cube)
    np.testing.assert_array_equal(back.image(), PATCHES)
    np.testing.assert_allclose(back.fields["NDVI_mean"], found["NDVI_mean"])
    assert "outline" not in found


def test_intervals_are_over_plants_and_not_their_pieces():
    values = np.random.default_rng(0).normal(size=12)
    table = pd.DataFrame({"Day": "03", "pot": np.arange(12) // 3, "area": values})
    means = course_means(Course().completed(table.columns).plants(table, "area")).iloc[0]
    expected = stats.ttest_1samp(values.reshape(4, 3).mean(axis=1), 0).confidence_interval()
    assert means[["at", "plants", "low", "high"]].tolist() == pytest.approx([3, 4, *expected])


def test_classify_maps_and_lists_only_the_regions(model, tmp_path):
    scan = write_envi(tmp_path / "a.hdr", CUBE.values)
    result = hsi.classify(model, scan, tmp_path / "out", regions=PLOTS)
    assert result.objects["name"].tolist() == ["a", "b", "far"]
    assert result.objects["share(3)"][:2].tolist() == [0, 1]
    expected = LABELS.copy()
    expected[12:, :24] = 0
    np.testing.assert_array_equal(hsi.open_map(result.cubes[0].map_path), expected)
    assert hsi.classify(model, scan, tmp_path / "out", regions=PLOTS).cubes[0].resumed
    assert len(hsi.classify(model, scan, tmp_path / "out").objects) == 6


def test_the_summary_of_traits_keeps_the_digits_of_an_index(tmp_path):
    write_envi(tmp_path / "tray.hdr", CUBE.values)
    assert run("measure", tmp_path / "tray.hdr", "-o", tmp_path / "t.csv") == 0
    ndvi = pd.read_csv(tmp_path / "t.csv")["NDVI_mean"]
    assert f">{ndvi.mean():.3f}" in (tmp_path / "t.html").read_text("utf-8")


def test_fields_of_plain_numbers_are_numbers(tmp_path):
    for name in ("11_007_0.5", "2_7_1", "stray"):
        write_envi(tmp_path / f"{name}.hdr", CUBE.values)
    options = {"pattern": "{day}_{pot}_{dose}"}
    traits = hsi.measure(tmp_path, unit="image", **options)
    table = hsi.extract(tmp_path, None, hsi.Recipe(unit="image"), **options)
    for found in (traits, table["day"].to_dataframe("-")):
        assert found["day"].dropna().sort_values().tolist() == [2, 11]
        assert found["dose"].dropna().tolist() == [0.5, 1]
        assert found["pot"].tolist() == ["007", "7", ""]
