import pytest

from napari_hsi.gui.state.field_text import from_text, to_text
from napari_hsi.recipes.committee import Committee

SMOOTHED = "savgol(window=11, order=2) > lda(shrinkage=0.01)"


@pytest.mark.parametrize("members", [(SMOOTHED,), (SMOOTHED, "snv > standard > metric-kernel")])
def test_a_committee_survives_its_form(members):
    assert Committee(from_text(to_text(members), tuple[str, ...])) == Committee(members)
