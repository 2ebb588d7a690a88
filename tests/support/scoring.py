"""The simulated sample table, as the commands that score are given it."""

import napari_hsi as hsi

LDA = ("--classifier", "lda")
TABLE = ("spectra.csv", "--group", "tray")


def library_score(recipe):
    table = hsi.open_table("spectra.csv", group="tray")
    return hsi.evaluate(recipe, table).scores["f1_macro"]
