import numpy as np
import pytest
from support.data import leaf_scene, leaf_table

import napari_hsi as hsi
from napari_hsi.extraction.relabelling import parse_merges


def test_merging_classes():
    table = hsi.extract(*leaf_scene(), names={1: "host", 2: "a", 3: "b"})
    merged = hsi.merge_classes(table, {"parasite": ["A", 3]})
    assert hsi.Legend.of(merged).name_of == {1: "host", 2: "parasite"}
    np.testing.assert_array_equal(merged.label, np.minimum(table.label, 2))
    texts = table.assign_coords(
        label=("sample", np.array(list("xyz"))[table.label.values - 1])
    ).drop_attrs()
    assert set(hsi.merge_classes(texts, {"w": ["y", "z"]}).label.values) == {"x", "w"}


@pytest.mark.parametrize(
    ("merges", "words"),
    [
        ({"a": [1, 2], "b": [1, 3]}, "1 is in two merges"),
        ({"a": []}, "lists no class"),
        ({"a": 7}, "no class 7"),
    ],
)
def test_a_merge_that_makes_no_sense_is_refused(merges, words):
    with pytest.raises(hsi.HsiError, match=words):
        hsi.merge_classes(leaf_table(), merges)


def test_two_names_can_be_swapped():
    table = hsi.extract(*leaf_scene(), names={1: "a", 2: "b", 3: "c"})
    swapped = hsi.merge_classes(table, {"a": "b", "b": "a"})
    assert hsi.Legend.of(swapped).name_of == {1: "b", 2: "a", 3: "c"}


def test_typed_merges_into_one_class_add_up():
    assert parse_merges(["a=x", "b=y", "a=z"]) == {"a": ["x", "z"], "b": ["y"]}
