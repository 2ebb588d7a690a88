import json

import numpy as np
import pytest
from support.data import leaf_table

import napari_hsi as hsi

NAMES = np.array([f"leaf {number}" for number in range(12)], object)
WHOLE = leaf_table(12).assign_coords(id=("sample", NAMES))
VIS, NIR = WHOLE[:, :45], WHOLE[:, 40:]


def test_rows_meet_by_name_and_each_is_levelled():
    nir = NIR.copy(data=NIR.values * np.linspace(0.7, 1.4, 12, dtype="f4")[:, None])
    names = [f"Leaf{number}_NIR.hdr" for number in range(12)]
    nir = nir.assign_coords(id=("sample", names), brix=("sample", np.arange(12.0)))
    fused = hsi.fuse(VIS[:-1], nir[:0:-1])
    np.testing.assert_allclose(fused, WHOLE[1:-1], rtol=1e-5)
    np.testing.assert_array_equal(fused["brix"], np.arange(1, 11))
    np.testing.assert_array_equal(fused["id"], NAMES[1:-1])
    assert set(fused.coords) - set(WHOLE.coords) == {"brix", "band", "good_band", "band_camera"}
    first, second = json.loads(fused.attrs["notes"])
    assert "leaf 0" in first
    assert "Leaf11" in second


def test_several_columns_can_name_a_sample():
    columns = {"cube": ("sample", ["a"] * 6 + ["b"] * 6), "object": ("sample", np.arange(12) % 6)}
    vis, nir = VIS.assign_coords(columns), NIR.assign_coords(columns)[::-1]
    with pytest.raises(hsi.HsiError, match="more than one row"):
        hsi.fuse(vis, nir)
    np.testing.assert_allclose(hsi.fuse(vis, nir, on=["cube", "object"]), WHOLE, rtol=1e-5)


def test_real_instruments(real_data):
    """Two spectrometers measured the same maize, each with a baseline of its own."""
    table = hsi.open_table(real_data / "benchmark/corn_instruments.csv.gz", kind="absorbance")
    one, other = (table[n : n + 80].assign_coords(id=("sample", range(80))) for n in (0, 80))
    steps = [
        np.abs(np.diff(hsi.fuse(one[:, :360], other[:, 340:], on="id", level=level))[:, 349]).max()
        for level in (True, False)
    ]
    assert steps[0] < 0.003 < 0.01 < steps[1]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (NIR.drop_vars("id"), "which column of the second"),
        (NIR.assign_coords(id=("sample", NAMES + "x")), "No sample"),
        (NIR.assign_coords(label=("sample", np.ones(12, int))), "label of leaf 1 is 2"),
    ],
)
def test_tables_that_do_not_belong_together_are_refused(second, cause):
    with pytest.raises(hsi.HsiError, match=cause):
        hsi.fuse(VIS, second)
