import numpy as np
import pytest
from support.envi_cases import COUNTS, WAVELENGTHS, Envi

from napari_hsi.core.errors import HsiError
from napari_hsi.io.envi.library import open_library


def test_a_library_that_spectral_wrote(tmp_path):
    from spectral import envi

    spectra = COUNTS[:, :3, 0].T.astype("f4")
    header = {"wavelength": list(WAVELENGTHS / 1000), "spectra names": ["oak", "ash", "elm"]}
    envi.SpectralLibrary(spectra, header).save(str(tmp_path / "trees"))
    for name in ("trees.hdr", "trees.sli"):
        table = open_library(tmp_path / name)
        np.testing.assert_array_equal(table, spectra)
        np.testing.assert_allclose(table["wavelength"], WAVELENGTHS)
        assert table["name"].values.tolist() == ["oak", "ash", "elm"]
    with pytest.raises(HsiError, match="is an image"):
        open_library(Envi().write(tmp_path)[0])
