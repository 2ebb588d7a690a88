import numpy as np
import pytest
from sklearn.metrics import f1_score, root_mean_squared_error
from support.data import leaf_scene, leaf_table, write_envi

import napari_hsi as hsi

LDA = hsi.Recipe(classifier="lda")
NAMES = np.array(["", "sound", "rust", "burnt", "mould"])


def named(table):
    return table.assign_coords(label=("sample", NAMES[table.label.values]))


def later(**options):
    table = leaf_table(seed=1, **options)
    return table.assign_coords(group=table.group + 100)


def test_the_score_is_that_of_the_trained_model(tmp_path):
    table, locked = named(leaf_table(effect=0.004)), named(later(effect=0.004))
    model = hsi.train(LDA, table)
    expected = f1_score(locked.label, model.predict(locked), average="macro")
    saved = hsi.load_model(model.save(tmp_path / "model.hsi"))
    for result in [hsi.evaluate_external(LDA, table, locked), hsi.evaluate_model(saved, locked)]:
        assert result.scores["f1_macro"] == pytest.approx(expected)
        assert list(result.predictions["true"]) == list(locked.label.values)
        np.testing.assert_allclose(result.probabilities, model.probabilities(locked), atol=1e-6)


def test_regression():
    table, locked = (
        t.assign_coords(label=("sample", t.values[:, 50])) for t in (leaf_table(), later())
    )
    model = hsi.train(hsi.Recipe(classifier="pls"), table)
    expected = root_mean_squared_error(locked.label, model.predict(locked))
    assert hsi.evaluate_model(model, locked).scores["rmse"] == pytest.approx(expected, rel=1e-4)


def test_overlap_is_refused_or_noted():
    table = leaf_table()
    with pytest.raises(hsi.HsiError, match="shares groups with the training set: 0, 1"):
        hsi.evaluate_external(LDA, table, leaf_table(seed=1))
    copied = later()
    copied[:3] = table.values[:3]
    with pytest.raises(hsi.HsiError, match="3 spectra of the external set are identical"):
        hsi.evaluate_external(LDA, table, copied)
    assert "3 spectra" in hsi.evaluate_external(LDA, table, copied, allow_overlap=True).notes[0]
    with pytest.raises(hsi.HsiError, match="was trained on"):
        hsi.evaluate_model(hsi.train(LDA, table), table)


def test_cubes_of_one_name_in_two_folders_do_not_overlap(tmp_path):
    tables = []
    for seed, folder in enumerate("ab"):
        cube, labels = leaf_scene(seed)
        tables.append(hsi.extract(write_envi(tmp_path / folder / "scan.hdr", cube.values), labels))
    assert hsi.evaluate_external(LDA, *tables).scores["accuracy"] == 1
    with pytest.raises(hsi.HsiError, match="shares cubes"):
        hsi.evaluate_external(LDA, tables[0][::2], tables[0][1::2])


def test_trays_of_one_scan_overlap_with_the_scan_but_not_with_each_other(tmp_path):
    cube, labels = leaf_scene(0)
    values = np.concatenate([cube.values, leaf_scene(1)[0].values], axis=1)
    scan, (height, width) = hsi.open_cube(write_envi(tmp_path / "scan.hdr", values)), labels.shape
    trays = scan.hsi.trays(rectangles=[((top, top + height), (0, width)) for top in (0, height)])
    first, second = (hsi.extract(tray, labels) for tray in trays)
    assert hsi.evaluate_external(LDA, first, second).scores["accuracy"] == 1
    whole = hsi.extract(scan, np.vstack([0 * labels, labels]))
    for pair in [(first, whole), (whole, first), (first[::2], first[1::2])]:
        with pytest.raises(hsi.HsiError, match="shares"):
            hsi.evaluate_external(LDA, *pair)


def test_classes_match_by_name_whatever_their_numbers():
    model = hsi.train(LDA, hsi.Legend.make([1, 2, 3], dict(enumerate(NAMES))).attach(leaf_table()))
    turned = later().assign_coords(label=4 - later().label)
    turned = hsi.Legend.make([1, 2, 3], {3: "Sound", 2: "rust", 1: "burnt"}).attach(turned)
    for table in (turned, named(later()), later()):
        assert hsi.evaluate_model(model, table).scores["accuracy"] == 1


def test_unknown_and_missing_classes_are_named():
    model, table = hsi.train(LDA, named(leaf_table())), named(later(classes=4))
    result = hsi.evaluate_model(model, table)
    assert result.scored.sum() == 90
    assert "not scored: mould" in result.notes[-1]
    only_rust = hsi.evaluate_model(model, table[table.label == "rust"])
    assert only_rust.per_class.loc["rust", "recall"] == 1
    assert "burnt, sound" in only_rust.notes[-1]
    with pytest.raises(hsi.HsiError, match="but the labels are mould"):
        hsi.evaluate_model(model, table[table.label == "mould"])


def test_context_is_scored_as_the_map_has_it():
    (cube, labels), (other, _) = (leaf_scene(seed, effect=0.004) for seed in (0, 1))
    model = hsi.train(LDA.replace(context={}), hsi.extract(cube, labels))
    result = hsi.evaluate_model(model, hsi.extract(other, labels), cubes=other)
    assert np.array_equal(result.predicted + 1, model.predict(other).values[labels > 0])


def test_genotypes_that_differ_in_case_stay_apart():
    genotypes = np.array(["", "RR", "Rr", "rr"])
    table, locked = (
        t.assign_coords(label=("sample", genotypes[t.label])) for t in (leaf_table(), later())
    )
    assert hsi.evaluate_external(LDA, table, locked).scores["accuracy"] == 1
