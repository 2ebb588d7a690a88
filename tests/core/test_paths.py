import pytest
from support.data import leaf_table

import napari_hsi as hsi


def test_a_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = hsi.train("lda", leaf_table())
    model.save("~$model.hsi")
    assert hsi.load_model("~$model.hsi").legend == model.legend
    with pytest.raises(hsi.HsiError):
        hsi.Recipe.load("~$recipe.toml")
