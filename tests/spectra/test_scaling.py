import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from support.data import leaf_spectra

from napari_hsi.predict.preparation import scaler
from napari_hsi.spectra.scaling import Channel, MinMax, Standard

ROWS = leaf_spectra(np.arange(20) % 3).astype(float)


def test_scalings_equal_scikit_learn_and_the_paper():
    rows = np.column_stack([ROWS, np.full(20, 0.3)])
    for ours, theirs in [(MinMax(), MinMaxScaler()), (Standard(), StandardScaler())]:
        np.testing.assert_allclose(
            scaler(ours.statistics(rows))(rows), theirs.fit_transform(rows), atol=1e-9
        )
    expected = (ROWS - ROWS.mean(axis=0)) / ROWS.std(axis=0).max()
    np.testing.assert_allclose(scaler(Channel().statistics(ROWS))(ROWS), expected, atol=1e-9)
