import pandas as pd
import pytest
from support.command import run
from support.paths import SAMPLE_DATA
from support.planted import PLANTED_NM

import napari_hsi as hsi


def test_select_bands_prints_the_held_out_score_and_writes_its_files(spectra, tmp_path, capsys):
    files = ["--out", tmp_path / "few.toml", "--report", tmp_path / "few.html"]
    files += ["--figures", tmp_path / "figures"]
    options = ["--classifier", "lda", "--method", "elbow", "--folds", 3]
    assert run("select-bands", *spectra, *options, *files) == 0
    assert "Held-out macro F1" in capsys.readouterr().out
    assert list(hsi.Recipe.load(tmp_path / "few.toml").bands.wavelengths) == PLANTED_NM
    assert "470" in (tmp_path / "few.html").read_text("utf-8")
    assert (tmp_path / "figures" / "elbow-curve.svg").exists()


def test_camera_bands_from_cubes_to_a_model_and_its_explanation(tmp_path, capsys):
    recipe, model, cubes = (
        tmp_path / "few.toml",
        tmp_path / "few.hsi",
        [SAMPLE_DATA / "tray_0?.hdr"],
    )
    cubes += ["--max-per-class", 100]
    options = ["--count", 6, "--before-steps", "--validation", "none", "--method", "elbow"]
    assert (
        run("select-bands", *cubes, "-r", "cuscuta", "--classifier", "lda", *options, "-o", recipe)
        == 0
    )
    assert "needs only these bands" in capsys.readouterr().out
    assert run("train", *cubes, "-r", recipe, "-o", model) == 0
    assert run("explain", model, *cubes, "-o", tmp_path / "bands.csv") == 0
    wanted = hsi.Recipe.load(recipe).pixel_steps[0].wavelengths
    assert pd.read_csv(tmp_path / "bands.csv")["wavelength"].tolist() == pytest.approx(wanted)


def test_a_wrong_name_is_refused_before_the_work(capsys):
    assert run("select-bands", "missing.csv", "--report", "bands.pdf") == 1
    assert "ends in .html" in capsys.readouterr().err
    assert run("explain", "missing.hsi", "missing.csv", "--out", "bands.png") == 1
    assert "Cannot save a table" in capsys.readouterr().err


def test_an_input_is_never_replaced(spectra, capsys):
    assert run("select-bands", *spectra, "--out", spectra[0]) == 1
    assert "would replace the input" in capsys.readouterr().err
