from pathlib import Path

import pytest
from support.command import run
from support.paths import SAMPLE_DATA
from support.scoring import LDA, TABLE

pytestmark = pytest.mark.usefixtures("beside_the_sample_table")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("evaluate", *LDA, "--predictions", "spectra.csv"), "would replace the input"),
        (("compare", *LDA, "--out", "spectra.csv"), "would replace the input"),
        (("compare", *LDA, "--best", "spectra.csv"), "would replace the input"),
        (("tune", *LDA, "--out", "spectra.csv"), "would replace the input"),
        (("evaluate", *LDA, "--report", "report.pdf"), "ends in .html"),
        (("evaluate", *LDA, "--predictions", "p.json"), "Cannot save a table"),
        (("evaluate", *LDA, "--positive", "hots"), "Did you mean 'host'"),
        (("evaluate", *LDA, "--external", "spectra.csv"), "identical to training"),
        (("evaluate", "--pairwise", "tray", "--transfer", "tray"), "one at a time"),
        (("evaluate", *LDA, "--model", "model.hsi"), "its own recipe"),
        (("evaluate", "--external", "a.hdr", "--labels", "b.tif"), "external cubes too"),
        (("compare", "--ablation"), "no steps or scaling"),
        (("compare", *LDA, "--share", 10), "at most 1"),
        (("tune",), "name a classifier"),
        (("tune", *LDA, "--split", "80/20"), "three shares"),
    ],
)
def test_mistakes_get_one_line_and_change_nothing(arguments, message, capsys):
    assert run(*arguments, *TABLE) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert Path("spectra.csv").read_bytes() == (SAMPLE_DATA / "spectra.csv").read_bytes()
