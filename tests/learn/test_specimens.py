import numpy as np
import pandas as pd
import pytest
from support.small_scans import table

import napari_hsi as hsi
from napari_hsi.learn.specimens import specimen_key, with_specimens_as_groups

PLANT, DAY = np.divmod(np.arange(36), 3)
STATE = np.array(["ctrl", "dry"])[PLANT % 2]
CUBES = np.array([f"scan{number}" for number in range(36)])
RANDOM = np.random.default_rng(0)
SPECTRA = RANDOM.uniform(0.2, 0.6, (12, 40))[PLANT] + RANDOM.normal(0, 0.002, (36, 40))


def scans(**columns):
    return table(SPECTRA, **{"cube": CUBES, "label": STATE} | columns)


def assert_plants(rows):
    groups = with_specimens_as_groups(rows)["group"].values
    np.testing.assert_array_equal(pd.factorize(groups)[0], PLANT)


@pytest.mark.parametrize("column", ["Plant ID", "Pflanze", "group"])
def test_spellings_of_a_plant_are_one_group(column):
    forms = ["Plant{}", "plant {} ", "PLANT_{:02}"]
    names = [forms[day].format(plant) for plant, day in zip(PLANT, DAY, strict=True)]
    assert_plants(scans(**{column: names}))


def test_other_names_stay_apart():
    names = ["1 11", "11 1", "1-1", "11", "1.05", "1.5", "-1", "1", "10", "Rr", "rr", "A100", "A10"]
    assert len(set(map(specimen_key, names))) == len(names)


@pytest.mark.parametrize("name", ["Plant ID", "Pflanze"])
@pytest.mark.parametrize("file", ["lab.csv", "lab.xlsx"])
def test_an_id_on_a_plants_first_row_holds_for_the_others(name, file, tmp_path):
    ids = np.where(DAY == 0, np.char.add("P", PLANT.astype(str)), "")
    remarks = np.where(np.isin(np.arange(36), [0, 5, 6, 20]), CUBES, "")
    sheet = pd.DataFrame({"file": CUBES, name: ids, "remark": remarks})
    path = hsi.save_table(sheet.assign(n=np.where(DAY, np.nan, PLANT)), tmp_path / file)
    rows = hsi.join_sheet(scans(), path).table
    assert_plants(rows)
    assert rows["remark"].values.tolist() == remarks.tolist()
    assert rows["n"].count() == 12


@pytest.mark.parametrize("occasion", ["day", "side"])
@pytest.mark.parametrize("field", ["rep", "Topf"])
def test_the_specimen_is_what_the_days_have_in_common(field, occasion):
    changing = {
        "weight": RANDOM.random(36),
        "operator": DAY % 2,
        "score": RANDOM.integers(3, size=36),
    }
    rows = scans(state=STATE, **{field: PLANT // 2 + 1, occasion: DAY}, **changing)
    assert_plants(rows)
    assert f"by state and {field}" in hsi.evaluate("lda", rows).summary()


def test_scans_that_share_only_their_treatment_and_day_stay_apart():
    assert "group" not in with_specimens_as_groups(scans(state=STATE, day=DAY)).coords


def test_the_headline_names_the_column_that_was_chosen(tmp_path):
    path = hsi.save_table(scans(Tray=PLANT), tmp_path / "spectra.csv")
    sheet = pd.DataFrame({"file": CUBES, "Tray": PLANT})
    for rows in (
        hsi.open_table(path, group="tray"),
        hsi.join_sheet(scans(), sheet, group="tray").table,
    ):
        assert "by Tray" in hsi.evaluate("lda", rows).summary()


def test_a_folder_for_each_plant():
    cubes = [f"P{plant}/scan_{day}" for plant, day in zip(PLANT, DAY, strict=True)]
    assert_plants(scans(cube=cubes, state=STATE, day=DAY))
