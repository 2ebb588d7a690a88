import json

import numpy as np
import pytest
from scipy.signal import savgol_filter
from support.data import leaf_scene, write_envi

import napari_hsi as hsi

PIXELS = hsi.Recipe.load("cuscuta")
OBJECTS = PIXELS.replace(unit="object")
CUBE, LABELS = leaf_scene()


def test_pixels_are_the_labelled_ones_in_the_mask():
    labels = LABELS.copy()
    labels[0] = 1
    table = hsi.extract(CUBE.chunk({"y": 5, "x": 11}), labels, PIXELS)
    np.testing.assert_array_equal(table, CUBE.values[:, LABELS > 0].T)
    np.testing.assert_array_equal(table.label, LABELS[table.y, table.x])
    assert len(np.unique(table.region)) == 6


def test_the_cap_is_seeded_and_spread_over_the_cubes():
    cubes = [leaf_scene(seed)[0] for seed in range(8)]
    table = hsi.extract(cubes, LABELS, PIXELS, max_per_class=40)
    assert np.bincount(table.label).tolist() == [0, 40, 40, 40]
    assert len(set(table.group.values)) == 8
    assert "at most 40" in table.attrs["notes"]
    assert table.equals(
        hsi.extract([cube.chunk({"y": 3}) for cube in cubes], LABELS, PIXELS, max_per_class=40)
    )
    assert not table.equals(hsi.extract(cubes, LABELS, PIXELS.replace(seed=1), max_per_class=40))


def test_classes_are_matched_by_name_across_cubes():
    def named(*names):
        return hsi.Legend.make([1, 2, 3], dict(enumerate(names, 1))).attach(
            CUBE[0].copy(data=LABELS)
        )

    table = hsi.extract([CUBE] * 3, [named("a", "b", "c"), named("c", "A", "d"), "b"], PIXELS)
    names = np.array([hsi.Legend.of(table).name_of[value] for value in table.label.values])
    codes = LABELS[LABELS > 0] - 1
    assert names.tolist() == [
        *np.array(list("abc"))[codes],
        *np.array(list("cad"))[codes],
        *"b" * len(codes),
    ]


def test_objects_are_averaged_after_the_pixel_steps():
    table = hsi.extract(CUBE, LABELS, OBJECTS.replace(pixel_steps=["savgol", "snv"]))
    rows = savgol_filter(CUBE.values[:, 2:10, 2:10].reshape(61, -1).T, 13, 3)
    expected = ((rows - rows.mean(1, keepdims=True)) / rows.std(1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(table[0], expected, atol=1e-5)
    assert table.label.values.tolist() == [1, 2, 3, 1, 2, 3]


def test_a_click_labels_an_object_and_two_classes_part_it():
    clicks = np.zeros_like(LABELS)
    clicks[4, 4], clicks[3:5, 15], clicks[7:9, 19] = 7, 1, 2
    table = hsi.extract(CUBE, clicks, OBJECTS)
    assert list(zip(table.label.values, table.area.values, strict=True)) == [
        (7, 64),
        (1, 2),
        (2, 2),
    ]
    assert "4 objects" in table.attrs["notes"]


def test_a_folder_keeps_a_row_for_every_cube(tmp_path):
    for name in ("wheat_3_sick", "wheat_3_well", "wheat_4_sick", "wheat_4_well", "stray"):
        write_envi(tmp_path / f"{name}.hdr", CUBE.values)
    write_envi(tmp_path / "wheat_5_well.hdr", CUBE.values[:, :2])
    (tmp_path / "wheat_4_well.raw").write_bytes(b"cut")
    recipe = OBJECTS.replace(unit="image")
    table = hsi.extract(
        tmp_path, None, recipe, pattern="{crop}_{day}_{state}", label="state", group="day"
    )
    assert table.label.values.tolist() == ["", "sick", "well", "sick", "well", "well"]
    assert [bool(problem) for problem in table.problem.values] == [0, 0, 0, 0, 1, 1]
    assert list(json.loads(table.attrs["failures"])) == ["wheat_4_well", "wheat_5_well"]
    notes = " ".join(hsi.train(recipe.replace(classifier="svm"), table).notes)
    assert all(name in notes for name in ("stray", "wheat_4_well", "wheat_5_well"))


def test_a_model_inherits_the_mask_and_unit_that_made_its_table():
    table = hsi.extract([CUBE, leaf_scene(1)[0]], LABELS, OBJECTS)
    model = hsi.train(hsi.Recipe(classifier="lda"), table)
    assert (model.recipe.mask, model.recipe.unit, model.recipe.pixel_steps) == (
        OBJECTS.mask,
        OBJECTS.unit,
        OBJECTS.pixel_steps,
    )


@pytest.mark.parametrize(
    ("cubes", "labels", "words"),
    [
        (CUBE, LABELS.T, r"\(36, 24\).*24 rows"),
        (CUBE, 0 * LABELS, "all 0"),
        (CUBE, LABELS / 2, "whole numbers"),
        (CUBE, LABELS == 0, "mask.*keeps none"),
        (CUBE, None, "no labels"),
        ([CUBE, CUBE], [LABELS], "1 labels for 2 cubes"),
        ([CUBE, CUBE[:-2]], LABELS, "other wavelengths"),
    ],
)
def test_bad_input_names_the_cause(cubes, labels, words):
    with pytest.raises(hsi.HsiError, match=words):
        hsi.extract(cubes, labels, PIXELS)


def test_labels_with_coordinates_are_lined_up_or_refused():
    cube = CUBE.assign_coords(y=5000 - 0.5 * np.arange(24))
    labels = cube[0].copy(data=np.where(np.arange(24)[:, None] < 12, LABELS, 0))
    assert (hsi.extract(cube.sortby("y"), labels).y >= 12).all()
    with pytest.raises(hsi.HsiError, match="different places"):
        hsi.extract(cube[:, 12:], labels[:12])


@pytest.mark.parametrize("recipe", ["auto", "stem-rust"])
def test_the_odd_cubes_out_never_win(tmp_path, recipe):
    values = leaf_scene()[0].values
    a, b, c = (write_envi(tmp_path / f"{name}.hdr", values) for name in "abc")
    odd = write_envi(tmp_path / "odd.hdr", values[:-5], wavelengths=np.linspace(400, 900, 56))
    with pytest.raises(hsi.HsiError, match=r"odd cannot be used with a, b.*other wavelengths"):
        hsi.extract([odd, a, b, c], "leaf", recipe)
    with pytest.raises(hsi.HsiError, match="a cannot be used with odd"):
        hsi.extract([a, odd], "leaf", recipe)
    assert list(json.loads(hsi.extract([a, odd, b], "leaf", recipe).failures)) == ["odd"]


def test_paths_may_start_at_the_home_folder(tmp_path, monkeypatch):
    home, work = tmp_path / "home", tmp_path / "work"
    scan = hsi.samples.simulate_tray(work, "tray", height=20, width=20, bands=12)
    home.mkdir()
    labels = hsi.open_map(scan.truth_path.rename(home / "tray.tif")).values
    monkeypatch.chdir(work)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    assert len(hsi.extract(scan.path, "~/{name}.tif", resume="~/kept")) == (labels > 0).sum()
    assert hsi.extract(scan.path, regions="~/{name}.tif")["area"].sum() == (labels > 0).sum()
    assert (home / "kept").is_dir()
    assert not (work / "~").exists()


def test_steps_are_fitted_to_the_first_cube_that_can_be_read(tmp_path):
    cut, whole = hsi.samples.simulate_trays(tmp_path, 2, height=30, width=40, bands=20)
    cut.path.with_suffix(".raw").write_bytes(b"12")
    recipe = hsi.Recipe(mask="index", unit="image", pixel_steps=["msc"])
    table = hsi.extract([cut.path, whole.path], "leaf", recipe)
    assert list(json.loads(table.attrs["failures"])) == ["tray_01"]
    np.testing.assert_array_equal(table[1:], hsi.extract(whole.path, "leaf", recipe))


def test_two_values_of_one_name_both_count_in_what_the_mask_loses():
    table = hsi.extract(CUBE, LABELS, PIXELS, names={1: "leaf", 2: "leaf"})
    assert json.loads(table.attrs["mask_loss"])["leaf"] == [np.isin(LABELS, [1, 2]).sum(), 0]


def test_a_cube_with_no_good_band_is_refused():
    cube = CUBE.assign_coords(good_band=("wavelength", np.zeros(len(CUBE), bool)))
    for job in (lambda: hsi.extract(cube, LABELS), cube.hsi.clusters, cube.hsi.memberships):
        with pytest.raises(hsi.HsiError, match="Every band"):
            job()


def test_means_of_counts_that_were_calibrated_by_hand_are_not_counts():
    table = hsi.object_means(CUBE.assign_attrs(kind="counts"), LABELS)
    np.testing.assert_array_equal(
        table.hsi.index("NDVI"), hsi.object_means(CUBE, LABELS).hsi.index("NDVI")
    )
