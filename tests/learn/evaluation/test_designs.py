import itertools

import numpy as np
import pytest
from sklearn.metrics import f1_score
from support.data import leaf_scene, leaf_table

import napari_hsi as hsi
from napari_hsi.regions.tiles import cut_tiles

LDA = hsi.Recipe(classifier="lda")


def with_sets(table):
    return table.assign_coords(set=("sample", np.array(list("abc"))[table.group.values // 2]))


def by_hand(table, one, other):
    test = table[table.set == other]
    predicted = hsi.train(LDA, table[table.set == one]).predict(test)
    return f1_score(test.label, predicted, average="macro")


def test_parts_keep_groups_whole_and_meet_the_shares():
    table = leaf_table(n=300, groups=10)
    parts = hsi.split_table(table, (60, 20, 20))
    assert list(map(len, parts)) == [180, 60, 60]
    assert sorted(g for part in parts for g in set(part.group.values)) == list(range(10))
    assert parts[1].equals(hsi.split_table(table)[1])
    assert not parts[1].equals(hsi.split_table(table, seed=1)[1])


def test_tiles_of_a_tray_stay_together():
    scenes = {name: leaf_scene(seed) for seed, name in enumerate("abcde")}
    tiles = [
        t for n, (c, _) in scenes.items() for t in cut_tiles(c.assign_attrs(piece=n), (12, 36))
    ]
    labels = [half for _, image in scenes.values() for half in np.split(image, 2)]
    parts = hsi.split_table(hsi.extract(tiles, labels, LDA))
    trays = [{name[0] for name in part.cube.values} for part in parts]
    assert list(map(len, trays)) == [3, 1, 1]
    assert set().union(*trays) == set("abcde")


def test_parts_of_one_image_are_kept_apart_by_a_buffer():
    labels = np.repeat([1, 2], 12)[:, None] * np.ones(36, int)
    parts = hsi.split_table(hsi.extract(leaf_scene()[0], labels, LDA))
    for one, other in itertools.combinations(parts, 2):
        gaps = [np.abs(one[dim].values[:, None] - other[dim].values) for dim in "yx"]
        assert np.maximum(*gaps).min() > 2
    assert hsi.evaluate_external(LDA, parts[0], parts[2]).scored.all()


def test_too_few_groups_and_lone_classes_are_explained():
    with pytest.raises(hsi.HsiError, match="3 parts need at least 3 groups, but there are only 2"):
        hsi.split_table(leaf_table(groups=2))
    table = leaf_table()
    with pytest.raises(hsi.HsiError, match="lies in one group only"):
        hsi.split_table(table.assign_coords(group=table.label.variable))
    table["label"].values[:5] = 9
    train, _, test = hsi.split_table(table)
    assert 9 in train.label
    notes = hsi.evaluate_external(LDA, train, test).notes
    assert any("9 lies in one group only" in note for note in notes)


def test_three_sets_make_six_rounds():
    table = with_sets(leaf_table(effect=0.006))
    result = hsi.evaluate_pairwise(LDA, table, "set")
    expected = {f"{a} > {b}": by_hand(table, a, b) for a, b in itertools.permutations("abc", 2)}
    assert result.fold_scores["f1_macro"].to_dict() == pytest.approx(expected)
    assert not result.notes


def test_groups_in_two_sets_are_noted():
    table = leaf_table().assign_coords(day=("sample", np.arange(120) % 2))
    assert "more than one day" in hsi.evaluate_pairwise(LDA, table, "day").notes[-1]
    with pytest.raises(hsi.HsiError, match="2 to 30 different values"):
        hsi.evaluate_pairwise(LDA, table.assign_coords(day=table.day * 0), "day")


def test_the_transfer_grid_holds_out_its_diagonal():
    table = with_sets(leaf_table(effect=0.006))
    grid = hsi.evaluate_transfer(LDA, table, "set").grid()
    assert grid.loc["a", "c"] == pytest.approx(by_hand(table, "a", "c"))
    assert grid.loc["b", "b"] == hsi.evaluate(LDA, table[table.set == "b"]).scores["f1_macro"]
    assert grid.loc["b", "b"] < by_hand(table, "b", "b")


def test_a_pair_that_cannot_be_scored_stops_nothing():
    table = with_sets(leaf_table())
    result = hsi.evaluate_transfer(LDA, table[(table.set != "c") | (table.label == 1)], "set")
    assert result.grid().loc["c"].isna().all()
    assert result.grid().loc["a", "b"] == 1
    assert ("c", "a") in result.failures


@pytest.mark.parametrize("seed", range(4))
def test_copies_of_a_scan_stay_in_one_part(seed):
    table = leaf_table(240, groups=8)
    table[30:60] = table.values[:30]
    parts = hsi.split_table(table, seed=seed)
    assert any({0, 1} <= set(part.group.values) for part in parts)


def test_measured_values_are_split_without_being_named_so():
    parts = hsi.split_table(hsi.samples.kernel_table(), (80, 20))
    assert [len(part) for part in parts] == [48, 12]


def test_one_class_can_be_split_but_has_no_bands_to_select():
    table = hsi.samples.kernel_table().assign_coords(label=("sample", ["genuine"] * 60))
    assert [len(part) for part in hsi.split_table(table, recipe="simca")] == [36, 12, 12]
    with pytest.raises(hsi.DataError, match="every sample is genuine"):
        hsi.select_bands("simca", table)
