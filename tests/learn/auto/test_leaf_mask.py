import numpy as np
import pytest
from support.data import leaf_scene, leaf_table

import napari_hsi as hsi
from napari_hsi.learn.auto.leaf_mask import with_leaf_mask
from napari_hsi.learn.samples import Samples

CUBE, LABELS = leaf_scene()
LEAVES = hsi.extract(CUBE, LABELS)


def test_auto_leaves_out_a_background_that_it_never_saw(tmp_path):
    model = hsi.load_model(hsi.train(LEAVES).save(tmp_path / "m.hsi"))
    np.testing.assert_array_equal(model.predict(CUBE), LABELS)
    assert "NDVI > 0.3" in model.notes[0]


@pytest.mark.parametrize(
    ("table", "slots"),
    [
        (hsi.extract(CUBE, LABELS + 1), {}),
        (hsi.extract(CUBE[:20], LABELS), {}),
        (hsi.extract((4000 * CUBE.clip(0)).astype("u2").assign_attrs(kind="counts"), LABELS), {}),
        (leaf_table(), {}),
        (LEAVES, {"bands": {"wavelengths": [460, 500, 540]}}),
        (LEAVES, {"mask": "k-means"}),
    ],
    ids=["painted background", "no NDVI", "counts", "no images", "few bands", "own mask"],
)
def test_other_models_stay_as_they_are(table, slots):
    model = hsi.train(hsi.Recipe(classifier="lda", **slots), table)
    assert with_leaf_mask(model, Samples.of(table)) is model
