import numpy as np
from support.drawings import cube_on

import napari_hsi as hsi
from napari_hsi.core import runs


def test_a_sample_drawn_strip_by_strip_is_the_one_drawn_at_once(monkeypatch):
    labels = np.random.default_rng(0).choice(4, (60, 80), p=[0.2, 0.7, 0.095, 0.005])
    at_once = hsi.extract(cube_on(), labels, "lda", max_per_class=50)
    monkeypatch.setattr(runs, "STRIP_PIXELS", 100)
    in_strips = hsi.extract(cube_on(), labels, "lda", max_per_class=50)
    for column in ("y", "x", "label", "region", "sample_weight"):
        np.testing.assert_allclose(in_strips[column], at_once[column])
    totals = np.bincount(in_strips["label"], in_strips["sample_weight"])
    np.testing.assert_allclose(totals[1:], np.bincount(labels.ravel())[1:])
