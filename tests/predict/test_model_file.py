import io
import json
import zipfile

import numpy as np
import pytest
from support.data import leaf_scene, leaf_table, write_envi
from support.imports import loaded_by

import napari_hsi as hsi


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    recipe = hsi.Recipe.load("cuscuta").replace(classifier="lda")
    return hsi.train(recipe, leaf_table()).save(tmp_path_factory.mktemp("model") / "model.hsi")


def rewritten(saved, target, **changes):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        members = {name: old.read(name) for name in old.namelist()}
        members["model.json"] = json.dumps(
            json.loads(members["model.json"]) | changes.pop("json", {})
        )
        for name, content in (members | {f"{k}.npy": v for k, v in changes.items()}).items():
            if content is not None:
                new.writestr(name, content)
    return target


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_the_file_is_json_and_plain_arrays(saved):
    with zipfile.ZipFile(saved) as archive:
        assert json.loads(archive.read("model.json"))["version"] == 2
        for name in archive.namelist()[1:]:
            assert np.load(io.BytesIO(archive.read(name)), allow_pickle=False).dtype.kind in "biuf"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"json": {"version": 99}}, "version 99.*Upgrade"),
        ({"json": {"family": "os"}}, "damaged"),
        ({"json": {"classes": [1, 2]}}, "classes"),
        ({"json": {"rule": {"temperature": 0}}}, "decision rule"),
        ({"examples": None}, "lacks 'examples'"),
        ({"scale": npy(np.ones((2, 5)))}, "scaling"),
        ({"scale": npy(np.ones((2, 61)))}, "no longer gives the results"),
        ({"scale": npy(np.array([{}], object))}, "does not hold"),
        ({"scale": npy(np.ones((2, 61))).replace(b"61), }    ", b"999999), }")}, "does not hold"),
        ({"padding": bytes(50_000_000)}, "unpacks to"),
    ],
)
def test_a_damaged_file_names_the_cause(changes, words, saved, tmp_path):
    with pytest.raises(hsi.HsiError, match=words):
        hsi.load_model(rewritten(saved, tmp_path / "bad.hsi", **dict(changes)))


def test_a_cut_or_flipped_file_is_an_error_or_the_same_model(saved, tmp_path):
    content, table, random = saved.read_bytes(), leaf_table(), np.random.default_rng(0)
    for index in random.integers(len(content), size=40):
        for damaged in (content[:index], content[:index] + b"\xff" + content[index + 1 :]):
            (tmp_path / "bad.hsi").write_bytes(damaged)
            try:
                model = hsi.load_model(tmp_path / "bad.hsi")
            except hsi.HsiError:
                continue
            assert (model.predict(table) == table.label).all()


def test_importing_and_classifying_load_no_heavy_library(saved, tmp_path):
    scan = write_envi(tmp_path / "scan.hdr", leaf_scene()[0].values)
    script = (
        "import napari_hsi as hsi;"
        "hsi.load_model(sys.argv[1]).predict(hsi.open_cube(sys.argv[2])).compute()"
    )
    assert not loaded_by(script, saved, scan) & {"sklearn", "lightgbm", "numba", "qtpy", "napari"}
