import numpy as np

import napari_hsi as hsi

WAVELENGTHS = np.linspace(500, 900, 6)
LEAF, STEM, STONE = np.array([[1, 2, 1, 5, 6, 6], [2, 3, 3, 4, 4, 4], [5, 2, 6, 1, 5, 2]]) / 10


def trained(**slots):
    rows = np.repeat([LEAF, STEM], 60, axis=0) + np.random.default_rng(0).normal(0, 0.01, (120, 6))
    table = hsi.as_table(rows, wavelengths=WAVELENGTHS)
    table = table.assign_coords(label=("sample", np.repeat(["leaf", "stem"], 60)))
    return hsi.train(hsi.Recipe(classifier="lda", **slots), table)


def two_objects(left, right):
    values, mask = np.tile(LEAF, (12, 12, 1)), np.zeros((12, 12), bool)
    values[2:10, 1:5], values[2:10, 7:11], mask[2:10, 1:5], mask[2:10, 7:11] = left, right, 1, 1
    return values, mask


def test_an_object_of_mostly_unfamiliar_pixels_gets_no_class():
    values, mask = two_objects(LEAF, STONE)
    values[2, 7:11] = STEM
    cube = hsi.as_cube(values.transpose(2, 0, 1), wavelengths=WAVELENGTHS)
    found = trained(decision={"leave_unfamiliar": True}).verdicts(cube, mask=mask)
    assert found["verdict"].tolist() == ["leaf", ""]
    assert found["share(stem)"].tolist() == [0, 1 / 8]
    assert found["problem"].tolist() == ["", "it is unlike the training material"]


def test_a_map_of_objects_is_painted_a_strip_at_a_time():
    values, mask = two_objects(LEAF, STEM)
    cube = hsi.as_cube(values.transpose(2, 0, 1), wavelengths=WAVELENGTHS).chunk(y=5)
    found = trained(unit="object").predict(cube, mask=mask)
    assert found.chunks[0] == (5, 5, 2)
    np.testing.assert_array_equal(found, mask * np.where(np.arange(12) < 6, 1, 2))
