"""The Cuscuta paper's flow diagram, from raw scans to class maps.

The trays are SIMULATED, so the scores say nothing about real plants. The searches are kept short.
Results go to the folder cuscuta-example.
"""

from pathlib import Path

import napari_hsi as hsi

out = Path("cuscuta-example")
scans = hsi.samples.simulate_trays(out / "scans", 5, height=48, width=96)
swir = hsi.samples.simulate_tray(out / "swir", camera="swir", height=48, width=96)

# Calibrate, and compare the segmentation methods on both cameras.
cubes = [hsi.open_scan(scan.path) for scan in scans]
labels = [hsi.open_map(scan.truth_path) for scan in scans]
masks = hsi.compare_masks(cubes[0], truth=labels[0])
print(masks.summary)
print(hsi.compare_masks(hsi.open_scan(swir.path), truth=hsi.open_map(swir.truth_path)).summary)
hsi.figures.save_figure(hsi.figures.masks(masks, cubes[0]), out / "masks.png")

# Cut the trays into tiles. The split keeps the tiles of a tray together.
recipe = hsi.Recipe.load("cuscuta")
tiles, tile_labels = [], []
for cube, truth in zip(cubes, labels, strict=True):
    for tile in cube.hsi.tiles(48):
        if (under := truth.sel(y=tile.y, x=tile.x)).any():
            tiles.append(tile)
            tile_labels.append(under)
table = hsi.extract(tiles, tile_labels, recipe)
training, validation, test = hsi.split_table(table, (0.6, 0.2, 0.2))

# Screen classifiers on a share of the data.
candidates = hsi.candidates.with_classifiers(recipe, ["random-forest", "tree", "lda"])
print(hsi.compare(candidates, training, share=0.2, repeats=3))

# Tune the network and the forest on the validation part, and score them on the test part.
forest = recipe.replace(classifier={"name": "random-forest", "n_estimators": 40})
parts = {"validation": validation, "test": test}
tuned_forest = hsi.tune(forest, training, space={"max_depth": (5, 50)}, trials=3, **parts)
tuned = hsi.tune(recipe, training, trials=2, **parts)
print(tuned_forest.summary(), tuned.summary(), sep="\n")
hsi.save_report(tuned.evaluation, out / "species.html", notice="The trays are simulated.")

# Host or parasite.
merge = {"parasite": ["dodder A", "dodder B", "dodder C", "dodder D"]}
binary = [hsi.merge_classes(part, merge) for part in (training, test)]
print(hsi.evaluate_external(tuned_forest.recipe, *binary).summary())

# Explain the network with LIME, and look for fewer bands without the test part.
model = hsi.train(tuned.recipe, training)
importances = hsi.band_importance(model, validation, method="lime")
hsi.figures.save_figure(hsi.figures.class_means(table, importances=importances), out / "lime.png")
for method in ("elbow", "genetic"):
    selection = hsi.select_bands(tuned_forest.recipe, training, method=method)
    score = hsi.evaluate_external(selection.recipe, training, test).scores["f1_macro"]
    print(f"{method}: {len(selection.wavelengths)} bands, macro F1 {score:.2f} on the test part")
    hsi.figures.save_figure(hsi.figures.elbow_curve(selection), out / f"{method}.png")

# Add the pixels that the model got wrong on the validation tray, retrain, and map the test tray.
wrong = validation[model.predict(validation) != validation.label]
model = hsi.train(tuned.recipe, hsi.join_tables([training, wrong]))
size = model.save(out / "species.hsi").stat().st_size
print(f"{hsi.evaluate_model(model, test).summary()} The model file has {size / 1e6:.1f} MB.")
unseen = hsi.open_scan(test.file.values[0])
classes = model.predict(unseen).compute()
hsi.save_cube(classes, out / "classes.tif")
hsi.figures.save_figure(hsi.figures.map_beside_cube(unseen, classes), out / "classes.png")
