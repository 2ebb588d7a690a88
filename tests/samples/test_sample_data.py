import numpy as np
import pandas as pd
import tifffile
from support.paths import SAMPLE_DATA

from napari_hsi.samples.sample_data import write_sample_data


def test_the_stored_files_are_what_the_simulator_writes(tmp_path):
    write_sample_data(tmp_path)
    stored = {path.name for path in SAMPLE_DATA.glob("[!.]*")} - {"README.md"}
    assert stored == {path.name for path in tmp_path.iterdir()}
    for name in stored:
        pair = SAMPLE_DATA / name, tmp_path / name
        if name.endswith(".raw"):
            # Processors round float32 differently, which can move a count by one.
            np.testing.assert_allclose(*(np.fromfile(p, "<u2").astype(int) for p in pair), atol=1)
        elif name.endswith(".tif"):
            np.testing.assert_array_equal(*map(tifffile.imread, pair))
        elif name.endswith(".csv"):
            pd.testing.assert_frame_equal(*map(pd.read_csv, pair), atol=0.005)
        else:
            assert pair[0].read_text() == pair[1].read_text()
