"""The stem-rust paper, from a folder of snapshots to transfer between crops.

The seedlings are SIMULATED, so the scores say nothing about real plants. The searches are kept
short. Results go to the folder stem-rust-example.
"""

from pathlib import Path

import napari_hsi as hsi

out = Path("stem-rust-example")
hsi.samples.simulate_seedlings(out / "images", crops=["wheat", "barley"], days=[4, 8], count=3)
recipe = hsi.Recipe.load("stem-rust").replace(decision={"positive": "inoculated"})


def extract(recipe, crop="*"):
    """One mean spectrum for each image, with the fields of its name."""
    fields = {"pattern": "{crop}_{set}_{day}_{treatment}_{n}", "label": "treatment", "group": "set"}
    return hsi.extract(out / "images" / f"{crop}_*.tif", None, recipe, **fields)


table = extract(recipe)
wheat = table[table.crop == "wheat"]
hsi.save_table(table, out / "spectra.csv")
hsi.figures.save_figure(hsi.figures.extrema_histograms(wheat), out / "extrema.png")

# What each preprocessing stage adds. Pixel steps come before the mean, so each needs the images.
print(hsi.compare(hsi.candidates.ablation(recipe), lambda stage: extract(stage, "wheat")))

# Four feature spaces by three models.
grid = hsi.compare(hsi.candidates.feature_grid(recipe), wheat).grid()
print(grid)
hsi.figures.save_figure(hsi.figures.score_grid(grid), out / "features-by-models.png")

# Bayesian search on rounds between the three wheat sets.
tuned = hsi.tune(recipe, wheat, pairwise="set", trials=8)
print(tuned.summary())
print(hsi.evaluate_pairwise(recipe, wheat, "set").fold_scores[["precision", "recall", "f1"]])

# Zero-shot transfer: train on one crop, test on the other.
transfer = hsi.evaluate_transfer(recipe, table, "crop")
print(transfer.grid("f1"))
print(transfer.evaluations["wheat", "barley"].confusion_shares)
hsi.save_report(transfer, out / "transfer.html", notice="The seedlings are simulated.")

# A verdict for every barley image, from a model that has seen only wheat.
model = hsi.train(tuned.recipe, wheat)
batch = hsi.classify(model, out / "images" / "barley_*.tif", out / "maps", pattern="{}_{}_{day}_{}")
print(batch.objects[["cube", "verdict", "probability"]].head())
