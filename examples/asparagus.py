"""The asparagus paper, from raw scans of spears to a locked external set.

The spears are SIMULATED, so the scores say nothing about real ones. Results go to the folder
asparagus-example.
"""

from pathlib import Path

import napari_hsi as hsi

out = Path("asparagus-example")
scans = hsi.samples.simulate_spears(
    out / "scans", batches=2, count=5, spears=8, height=96, width=96
)
recipe = hsi.Recipe.load("asparagus").replace(decision={"positive": "infested"})


def extract(recipe, batch="batch1"):
    """The mean spectrum of each spear's part, calibrated and labelled by the files beside it."""
    return hsi.extract(out / "scans" / f"{batch}_scan??.hdr", None, recipe)


table, locked = extract(recipe), extract(recipe, "batch2")

# Which part of the spear tells most?
parts = {p: recipe.replace(unit={"name": "object", "part": p}) for p in ("base", "middle", "tip")}
print(hsi.compare(parts, extract))

# The paper's four classifiers on identical folds; whole scans are held out.
classifiers = {
    "SVM": recipe.classifier,
    "MLP": {"name": "neural-network", "hidden_layer_sizes": [100], "dropout": 0},
    "elastic net": {"name": "logistic", "l1_ratio": 0.5},
    "XGBoost": "xgboost",
}
comparison = hsi.compare({k: recipe.replace(classifier=v) for k, v in classifiers.items()}, table)
print(comparison)
hsi.save_report(comparison, out / "classifiers.html", notice="The spears are simulated.")

# The 6 x 6 grid of C and gamma, scored by an outer loop.
tuned = hsi.tune(recipe, table, method="grid")
print(tuned.summary())
hsi.figures.save_figures(tuned.evaluation, out / "figures", "png")

# Leave one block out, then RFE, inside the folds; and the variant for a cheaper camera.
selection = hsi.select_bands(recipe, table, method="lobo-rfe", validation="nested")
print(selection.summary(), selection.costs, sep="\n")
camera = hsi.select_bands(recipe, table, method="lobo-rfe", count=12, before_steps=True)
print(camera.summary())

# The later batch is scored once.
for name, chosen in {"all bands": tuned.recipe, "selected bands": selection.recipe}.items():
    print(f"{name}: {hsi.evaluate_external(chosen, table, locked).summary()}")

model = hsi.train(tuned.recipe, table)
cube = hsi.open_scan(scans[-1].path)
print(model.verdicts(cube))
hsi.figures.save_figure(hsi.figures.map_beside_cube(cube, model.predict(cube)), out / "spears.png")
