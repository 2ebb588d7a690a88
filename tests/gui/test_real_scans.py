"""Real scans in a real window."""

import numpy as np
from PIL import Image
from support.paths import SALAMI_DAYS, SALAMI_NM
from support.small_scans import overlap


def test_salami_is_mapped_without_its_plate(window, real_data):
    folder = real_data / "salami"
    window.drop(folder)
    data = window.page("Data")
    window.unfold(data.calibration)
    window.type(data.opening.widgets["wavelengths"].native, ",".join(map(str, SALAMI_NM)))
    window.click(data.everywhere)
    window.click(window.page("Objects").main)
    train = window.use_classifier("lda")
    for entry, day in zip(window.state.project.entries, SALAMI_DAYS, strict=True):
        window.state.turn_to(entry.id)
        window.settle()
        window.answer("open_file", folder / f"annotation_day{day}.png")
        window.menu(train.labelling.other, "Import")
    classes, legend = train.labelling.classes, window.state.project.legend
    for row, color in reversed(list(enumerate(legend.colors))):
        if color not in ("#00ff00", "#0000ff"):
            window.click_row(classes.list, row)
            window.answer("confirm", True)
            window.menu(classes.more, "Delete")
    window.click(train.main)
    slice_ = np.array(Image.open(folder / "annotation_day28.png").convert("RGB")).any(axis=2)
    assert overlap(np.asarray(window.layer("map").data[0]) > 0, slice_) > 0.9
    window.click(window.page("Check").main)
    assert window.state.checking.need_score().scores["f1_macro"] >= 0.98
