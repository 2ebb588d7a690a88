"""What each release saved opens with the same results. The scans in here are simulated."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

import napari_hsi as hsi
from napari_hsi.project.history import read_score

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.npz"))
MODELS = [model for release in RELEASES for model in sorted(release.glob("*.hsi"))]
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def assert_same(found, release, name):
    """Another processor's rounding may tip the odd pixel."""
    with np.load(release / "expected.npz") as expected:
        assert np.isclose(found, expected[name], 1e-3, 1e-3, equal_nan=True).mean() > 0.995


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_models(path):
    model, cube = hsi.load_model(path), hsi.open_scan(path.parent / "scan" / "tray.hdr")
    assert_same(model.predict(cube), path.parent, path.stem)
    assert_same(
        model.unfamiliarity(cube).values[::3, ::3], path.parent, f"{path.stem} unfamiliarity"
    )
    if not model.is_regression:
        probabilities = model.probabilities(cube).values[:, ::3, ::3]
        assert_same(probabilities, path.parent, f"{path.stem} probabilities")
        assert model.legend.names[0] == "host"
    elif model.errors:
        ends = [end.values[..., ::3, ::3] for end in model.intervals(cube)]
        assert_same(ends, path.parent, f"{path.stem} intervals")


@every_release
def test_recipes(release):
    stored = tomllib.loads((release / "recipe.toml").read_text("utf-8"))
    assert hsi.Recipe.load(release / "recipe.toml").to_dict() == stored


@every_release
def test_projects(release, tmp_path):
    project = hsi.open_project(shutil.copytree(release, tmp_path / "copy") / "project")
    assert_same(project.model.predict(project.cube("tray")), release, "project")
    assert_same(project.labels(project.entries[0]), release, "paint")
    assert not project.model_is_stale
    assert project.entries[0].fields == {"day": "4"}
    assert "dodder" in hsi.Legend.of(project.table()).names


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
def test_scores_in_the_history(release, tmp_path):
    project = hsi.open_project(shutil.copytree(release, tmp_path / "copy") / "project")
    (record,) = project.history
    assert_same(read_score(record).evaluation.scores["f1_macro"], release, "score")
