import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from support.paths import SAMPLE_DATA

import napari_hsi as hsi
from napari_hsi_cli.main import main


def run(*words):
    with pytest.raises(SystemExit) as end:
        main(["components", *map(str, words)])
    return end.value.code


def test_a_table_gives_scikit_learns_scores_and_loadings(tmp_path, capsys):
    path, files = SAMPLE_DATA / "spectra.csv", [tmp_path / n for n in ("s.csv", "l.csv", "f.svg")]
    options = ["--out", files[0], "--loadings", files[1], "--figure", files[2], "--color", "tray"]
    assert not run(path, "--prepare", "snv", "--count", 3, *options)
    table, model = hsi.open_table(path), PCA(3)
    expected = model.fit_transform(table.hsi.snv().values.astype(float))
    scores, loadings = pd.read_csv(files[0]), pd.read_csv(files[1])
    np.testing.assert_allclose(scores[["PC 1", "PC 2", "PC 3"]], expected, atol=1e-3)
    np.testing.assert_allclose(loadings["PC 2"], model.components_[1], atol=1e-4)
    assert list(scores["tray"]) == list(table["tray"].values)
    share = model.explained_variance_ratio_[0]
    assert f"{100 * share:.3f}" in capsys.readouterr().out
    assert f"PC 1 ({share:.1%})" in files[2].read_text(encoding="utf-8")


def test_pixels_and_objects_of_cubes_are_projected_as_in_python(tmp_path):
    paths, out = [SAMPLE_DATA / f"tray_0{n}.hdr" for n in (1, 2)], tmp_path / "scores.csv"
    cubes = list(map(hsi.open_scan, paths))
    masks = [cube.hsi.mask("index") for cube in cubes]
    assert not run(*paths, "--method", "mnf", "--mask", "index", "-o", out)
    second = pd.read_csv(out).query("cube == 'tray_02'")
    image = hsi.fit_mnf(cubes, 10, mask=masks).transform(cubes[1]).values
    assert len(second) == masks[1].sum()
    np.testing.assert_allclose(second["MNF 2"], image[1, second["y"], second["x"]], atol=1e-2)
    assert not run(*paths, "--objects", "--mask", "index", "-o", out)
    assert len(pd.read_csv(out)) == sum(int(hsi.find_objects(mask).max()) for mask in masks)


def test_mistakes_are_named_and_no_input_is_replaced(tmp_path, capsys):
    table = tmp_path / "spectra.csv"
    table.write_bytes(before := (SAMPLE_DATA / "spectra.csv").read_bytes())
    figure = ["--figure", tmp_path / "f.png"]
    for words, cause in [
        (["--method", "mnf"], "for cubes"),
        (["-o", table], "spectra.csv"),
        ([*figure, "--color", "trey"], "tray"),
        ([*figure, "--plot", 1, 11], "from 1 to 10"),
        ([SAMPLE_DATA / "tray_01.hdr"], "not both"),
    ]:
        assert run(table, *words) == 1
        assert cause in capsys.readouterr().err
    assert table.read_bytes() == before
