import numpy as np
import pytest
from support.data import leaf_scene, table_of, write_envi

import napari_hsi as hsi

CUBE, LABELS = leaf_scene()
LDA = hsi.Recipe(classifier="lda")


def test_cubes_of_one_name_stay_apart_in_a_join(tmp_path):
    paths = [write_envi(tmp_path / day / "tray.hdr", CUBE.values) for day in "ab"]
    joined = hsi.join_tables([hsi.extract(path, LABELS) for path in [*paths, paths[0]]])
    assert set(joined.cube.values) == {"a/tray", "b/tray"}


def test_groups_follow_their_cubes_and_a_file_keeps_one_name(tmp_path):
    a, b = ([write_envi(tmp_path / day / f"{n}.hdr", CUBE.values) for n in "xy"] for day in "ab")
    days = hsi.join_tables([hsi.extract(a, LABELS), hsi.extract(b, LABELS)])
    assert set(days.group.values) == {"a/x", "a/y", "b/x", "b/y"}
    more = hsi.join_tables([hsi.extract([a[0], b[0]], LABELS), hsi.extract(a[0], LABELS)])
    assert set(more.group.values) == {"a/x", "b/x"}


def test_cubes_without_a_file_are_known_by_their_values():
    cubes = [leaf_scene(seed)[0] for seed in range(3)]
    tables = [hsi.extract(cube, LABELS) for cube in [*cubes, cubes[0].chunk({"y": 5})]]
    joined = hsi.join_tables(tables)
    assert set(joined.cube.values) == set(hsi.extract(cubes, LABELS).cube.values)
    result = hsi.evaluate(LDA.replace(context={}), joined, cubes=cubes[::-1])
    assert result.method == "3 folds, whole cubes held out"
    assert hsi.evaluate_external(LDA, *tables[:2]).scores["accuracy"] == 1


def flat(level, label):
    return table_of(np.full((4, 10), level, "f4"), label=[label] * 4)


@pytest.mark.parametrize(
    "tables",
    [
        (flat(30, "rust"), flat(0.3, "rust")),
        (flat(0.3, "healthy"), flat(25, "rust")),
        (flat(30, "rust"), flat(3000, "rust")),
    ],
)
def test_tables_on_different_scales_are_refused(tables):
    with pytest.raises(hsi.HsiError, match="scale="):
        hsi.join_tables(tables)


@pytest.mark.parametrize("scale", [1, 100, 10_000])
def test_a_dark_class_joins_a_bright_one(scale):
    tables = [flat(0.015 * scale, "cloth"), flat(0.99 * scale, "panel"), flat(np.nan, "panel")]
    assert len(hsi.join_tables(tables)) == 12


def test_no_tables_cannot_be_joined():
    with pytest.raises(hsi.HsiError, match="no tables"):
        hsi.join_tables([])
