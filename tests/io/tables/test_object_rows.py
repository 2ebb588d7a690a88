"""A lab sheet with a row for each object, through every way in."""

import re

import numpy as np
import pandas as pd
import pytest
from support.almonds import MASK, RECIPE, assert_on_their_discs, discs, write_trays
from support.command import run

import napari_hsi as hsi


@pytest.fixture
def sheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_trays(tmp_path / "scans").sample(frac=1, random_state=0)


def without(sheet, scan, number):
    return sheet[(sheet["Scan"] != scan) | (sheet["Object"] != number)]


def test_extract_and_join_put_each_value_on_its_object(sheet):
    sheet.loc[sheet["Object"] == 2, "Scan"] = sheet["Scan"].str.upper() + ".hdr"
    sheet.to_csv("lab.csv", sep=";", decimal=",", index=False)
    table = hsi.extract("scans", None, RECIPE, sheet="lab.csv", label="Moisture", group="day")
    assert_on_their_discs(table, 36)
    assert table["group"].values[[0, -1]].tolist() == ["day 1", "day 3"]
    joined = hsi.join_sheet(hsi.extract("scans", None, RECIPE), "lab.csv", label="moisture")
    assert_on_their_discs(joined.table, 36)


def test_a_sheet_of_objects_brings_the_unit_and_the_mask(sheet):
    assert_on_their_discs(hsi.extract("scans", None, "pls", sheet=sheet, label="moisture"), 36)
    with pytest.raises(hsi.HsiError, match="Set the unit to object"):
        hsi.extract("scans", None, RECIPE.replace(unit="pixel"), sheet=sheet, label="moisture")


def test_one_cube_needs_no_column_of_names_and_is_not_taken_for_another(sheet):
    means = hsi.object_means(hsi.open_cube("scans/tray_1.hdr"), discs())
    own = sheet[sheet["Scan"] == "tray_1"].drop(columns="Scan")
    assert_on_their_discs(hsi.join_sheet(means, own).table, 12, "moisture")
    with pytest.raises(hsi.HsiError, match="has 12 objects, but the sheet lists 11"):
        hsi.join_sheet(means, own[1:], on="object")
    with pytest.raises(hsi.HsiError, match="names none of the cubes"):
        hsi.extract("scans/tray_1.hdr", None, RECIPE, sheet=sheet[sheet["Scan"] == "tray_2"])


def test_empty_cells_and_cubes_that_the_sheet_lacks_are_no_mismatch(sheet):
    sheet.loc[sheet["Object"] == 5, "moisture"] = np.nan
    table = hsi.extract(
        "scans", None, RECIPE, sheet=sheet[sheet["Scan"] != "tray_2"], label="moisture"
    )
    assert_on_their_discs(table, 22)
    assert "Not in the sheet: tray_2" in table.attrs["notes"]


def test_objects_without_paint_still_count(sheet):
    paint = np.isin(discs(), [3, 8]) * 1
    table = hsi.extract("scans", paint, RECIPE, sheet=sheet)
    assert table["object"].values.tolist() == [3, 8] * 3
    assert_on_their_discs(table, 6, "moisture")
    assert (
        "tray_1 has 10 objects with no label, and so with no row: 1, 2, 4" in table.attrs["notes"]
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: without(s, "tray_2", 12), "tray_2 has 12 objects, but the sheet lists 11"),
        (lambda s: pd.concat([s, s[:1].assign(Object=13)]), "but the sheet lists 13"),
        (lambda s: s.assign(Object=s["Object"] - 1), "lists object 0 of tray_1"),
        (lambda s: s.replace({"Object": {4: 3}}), "more than one row for object 3 of tray_1"),
        (lambda s: s.replace({"Object": {4: "4b"}}), "must hold object numbers, not '4b'"),
        (lambda s: s.assign(Scan=s["Scan"].where(s["Object"] == 1)), "on every row"),
        (lambda s: s.drop(columns="Scan"), "names none of the cubes"),
    ],
)
def test_a_sheet_that_does_not_fit_is_refused(sheet, change, message):
    with pytest.raises(hsi.HsiError, match=message):
        hsi.extract("scans", None, RECIPE, sheet=change(sheet), label="moisture")
    with pytest.raises(hsi.HsiError, match=message):
        hsi.join_sheet(hsi.extract("scans", None, RECIPE), change(sheet))


def test_a_column_of_words_called_object_is_an_ordinary_one(sheet):
    kinds = pd.DataFrame({"cube": ["tray_1", "tray_2", "tray_3"], "object": ["nut", "pea", "nut"]})
    table = hsi.extract("scans", None, RECIPE, sheet=kinds, label="object")
    assert table["label"].values[::12].tolist() == ["nut", "pea", "nut"]


@pytest.mark.parametrize("order", ["rows", "columns"])
def test_the_same_numbers_everywhere(sheet, order):
    recipe = RECIPE.replace(unit={"name": "object", "order": order})
    cube = hsi.open_scan("scans/tray_1.hdr")
    places = hsi.object_means(cube, hsi.find_objects(cube.hsi.mask(MASK), {"order": order}))
    assert (places["x"][1] > places["x"][0] + 20) == (order == "rows")
    table = hsi.extract("scans", None, recipe, sheet=sheet, label="moisture")
    hsi.train(recipe, table).save("model.hsi")
    pixels = hsi.Recipe(mask=MASK, unit={"name": "pixel", "order": order}, classifier="lda")
    noisy = cube + np.random.default_rng(0).normal(0, 0.002, cube.shape).astype("f4")
    voter = hsi.train(pixels, hsi.extract(noisy, (discs() > 0) * (1 + discs() % 2), pixels))
    found = [
        table[:12],
        hsi.extract(cube, (discs() > 0) * 1, recipe.replace(mask=None)),
        hsi.load_model("model.hsi").verdicts(cube),
        voter.verdicts(cube),
        hsi.classify("model.hsi", "scans/tray_1.hdr", "maps").objects,
    ]
    for rows in found:
        for column in ("object", "y", "x"):
            np.testing.assert_allclose(np.asarray(rows[column], float), places[column])


def test_the_commands_draw_the_values_and_refuse_a_wrong_count(sheet, tmp_path, capsys):
    sheet.to_csv("lab.csv", index=False)
    without(sheet, "tray_2", 7).to_csv("short.csv", index=False)
    RECIPE.save("r.toml")
    options = "scans", "-r", "r.toml", "--label", "moisture", "--sheet"
    assert run("train", *options, "short.csv", "-o", "model.hsi") == 1
    assert "tray_2 has 12 objects, but the sheet lists 11" in " ".join(
        capsys.readouterr().err.split()
    )
    assert run("train", *options, "lab.csv", "-o", "model.hsi") == 0

    def captions(report):
        return re.findall(r">(\d+)</tspan><tspan[^>]*>([\d.]+)<", report.read_text("utf-8"))

    assert run("classify", "model.hsi", "scans", "-o", "maps", "--sheet", "short.csv") == 1
    assert "tray_2 has 12 objects" in " ".join(capsys.readouterr().err.split())
    assert len(captions(tmp_path / "maps/report.html")) == 24
    assert run("classify", "model.hsi", "scans", "-o", "maps", "--sheet", "lab.csv") == 0
    assert run("classify", "model.hsi", "scans/tray_1.hdr", "-o", "maps", "--sheet", "lab.csv") == 0
    objects = pd.read_csv("maps/objects.csv")
    np.testing.assert_allclose(objects["verdict"], objects["moisture"], atol=1e-3)
    assert objects["day"].iloc[-1] == "day 3"

    table = hsi.extract("scans", None, RECIPE, sheet=sheet, label="moisture")
    scored = hsi.save_report(hsi.evaluate(RECIPE, table), "scored.html")
    expected = sorted(
        (str(n), f"{v:g}") for n, v in zip(sheet["Object"], sheet["moisture"], strict=True)
    )
    assert sorted(captions(tmp_path / "maps/report.html")) == sorted(captions(scored)) == expected
