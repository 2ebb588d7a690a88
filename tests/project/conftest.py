import pytest

import napari_hsi as hsi
from napari_hsi.project import classes, cubes
from napari_hsi.project.project import Project


@pytest.fixture
def scans(tmp_path):
    return hsi.samples.simulate_trays(
        tmp_path / "study" / "scans", 3, height=40, width=48, bands=31
    )


@pytest.fixture
def project(scans):
    """Three simulated trays with their true labels."""
    made = Project(recipe=hsi.Recipe(mask="index", classifier="lda"))
    made = cubes.add_cubes(made, [scan.path for scan in scans])
    for entry, path in classes.label_files(made.entries):
        made = classes.import_labels(made, entry, classes.read_labels(entry, path))
    return made
