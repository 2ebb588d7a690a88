import shutil
from pathlib import Path

import numpy as np
import pytest
from support.data import leaf_scene, write_envi
from support.paths import SAMPLE_DATA
from support.planted import planted_table

import napari_hsi as hsi


@pytest.fixture
def spectra(tmp_path):
    hsi.save_table(planted_table(180), tmp_path / "spectra.csv")
    return [tmp_path / "spectra.csv", "--label", "label", "--group", "group"]


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """Two trays with a gap between them, and their labels."""
    monkeypatch.chdir(tmp_path)
    (first, labels), (second, _) = leaf_scene(0), leaf_scene(1)
    values = np.concatenate([first, np.tile(first[:, :2], (1, 10, 1)), second], axis=1)
    labels = np.concatenate([labels, np.zeros((20, 36), int), labels])
    write_envi(Path("scan.hdr"), values)
    np.save("scan_labels.npy", labels)
    return values, labels


@pytest.fixture
def beside_the_sample_table(tmp_path, monkeypatch):
    shutil.copy(SAMPLE_DATA / "spectra.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
