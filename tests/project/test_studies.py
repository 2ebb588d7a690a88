import pytest

import napari_hsi as hsi
from napari_hsi.core.progress import silent
from napari_hsi.learn.tuning.spaces import as_space
from napari_hsi.project import classes, cubes
from napari_hsi.project.project import Project
from napari_hsi.project.scoring import Holdout
from napari_hsi.project.studies import (
    TUNINGS,
    Effort,
    Request,
    run_design,
    typed_space,
    usual_ranges,
)


@pytest.mark.parametrize("design", TUNINGS)
@pytest.mark.parametrize("name", ["svm", "lda", "random-forest", "lightgbm", "neural-network"])
def test_the_ranges_that_are_offered_are_the_default_space(name, design):
    recipe, grid = hsi.Recipe(classifier=name), design == "grid"
    typed = typed_space(text := usual_ranges(recipe.classifier, design), recipe.classifier)
    assert "_" not in text
    spaces = [repr(as_space(given, recipe, grid=grid)) for given in (typed, None)]
    assert len({text.replace("(", "[").replace(")", "]") for text in spaces}) == 1


def test_a_column_of_sets_named_label_does_not_replace_the_labels(scans):
    project = cubes.add_cubes(Project(recipe=hsi.Recipe(classifier="lda")), [t.path for t in scans])
    for entry, tray, crop in zip(project.entries, scans, "aab", strict=True):
        project = cubes.set_cell(project, entry, "label", crop)
        project = classes.import_labels(project, entry, hsi.open_map(tray.truth_path))
    outcome = run_design(Request("pairwise", Effort(), Holdout(), "label"), project, silent)
    assert outcome.result.legend.names == project.legend.names
    assert list(outcome.table.index) == ["a > b", "b > a"]
