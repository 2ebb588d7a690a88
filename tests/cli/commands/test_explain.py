from support.command import run
from support.planted import PLANTED_NM, planted_table

import napari_hsi as hsi


def test_explain_lists_the_top_ten(spectra, tmp_path, capsys):
    hsi.train(hsi.Recipe(classifier="lda"), planted_table()).save(tmp_path / "model.hsi")
    assert run("explain", tmp_path / "model.hsi", *spectra, "--method", "permutation") == 0
    lines = capsys.readouterr().out.splitlines()[1:]
    assert len(lines) == 10
    assert sorted(float(line.split()[0]) for line in lines[:3]) == PLANTED_NM
