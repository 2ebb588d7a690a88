"""Each mask, clean-up, objects and the check maps of a simulated scan, beside the plain way."""

import numpy as np
import plain
import spectral
from harness import QUICK, best_time, figure, race, scratch
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.measure import regionprops
from skimage.morphology import remove_small_holes, remove_small_objects
from sklearn.cluster import KMeans

import napari_hsi as hsi
from napari_hsi.qa import overlays
from napari_hsi.regions.cleanup import clean_mask

HEIGHT, WIDTH = (60, 100) if QUICK else (700, 1100)
EIGHT_WAYS = np.ones((3, 3))


def share_the_same(ours, theirs):
    return f"{np.mean(ours == theirs):.2%} the same"


def above_otsu(values):
    return values > threshold_otsu(values)


def masks(path, leaf):
    def by_angle():
        return spectral.spectral_angles(plain.reflectance(path), leaf[None])[..., 0] < 0.3

    def by_clusters():
        values = plain.reflectance(path)
        fit = KMeans(2, random_state=0).fit(values.reshape(-1, values.shape[2]))
        return fit.labels_.reshape(values.shape[:2]) == fit.cluster_centers_.mean(1).argmax()

    def by_index():
        return above_otsu(plain.ndvi(plain.some_bands(path, (800, 670))).clip(-1, 1))

    angle = {"name": "spectral-angle", "reference": leaf, "threshold": 0.3}
    jobs = [
        ("NDVI and Otsu", "index", "two bands + scikit-image", by_index),
        (
            "brightness",
            "brightness",
            "scikit-image",
            lambda: above_otsu(plain.reflectance(path).mean(2)),
        ),
        ("spectral angle", angle, "spectral", by_angle),
        ("k-means", "k-means", "scikit-learn", by_clusters),
        ("X-means", "x-means", "scikit-learn's 2-means", by_clusters),
        ("LVQ", "lvq", "scikit-learn's 2-means", by_clusters),
    ]
    for name, mask, peer, script in jobs:
        race(
            f"Mask by {name}, {HEIGHT} x {WIDTH} x 186",
            lambda mask=mask: hsi.open_scan(path).hsi.mask(mask).values,
            {peer: script},
            agree=share_the_same,
        )


def objects(cube, mask):
    def tidy():
        large = remove_small_objects(mask, max_size=19, connectivity=2)
        return ndimage.binary_erosion(remove_small_holes(large, max_size=10), border_value=1)

    def numbered():
        large = remove_small_objects(mask, max_size=19, connectivity=2)
        return ndimage.label(large, EIGHT_WAYS)[0]

    cleanup = {"min_size": 20, "holes": 10, "erode": 1}
    race(
        "Clean a mask",
        lambda: clean_mask(mask, cleanup, cube).values,
        {"scikit-image + SciPy": tidy},
        agree=share_the_same,
    )
    race(
        "Find objects",
        lambda: hsi.find_objects(mask),
        {"scikit-image + SciPy": numbered},
        agree=lambda a, b: np.array_equal(a > 0, b > 0) and a.max() == b.max(),
    )


def check_maps(model, cube):
    layers, classes = model.probabilities(cube).compute(), model.predict(cube).compute()
    before = classes.copy(data=np.roll(classes.values, 1, axis=1))

    def margin():
        ordered = np.sort(layers.values, axis=0)
        return 1 - (ordered[-1] - ordered[-2])

    def regions():
        found = regionprops(ndimage.label(doubt.values > 0.5, EIGHT_WAYS)[0], doubt.values)
        return sorted(found, key=lambda region: -region.area * region.intensity_mean)

    doubt = overlays.doubt(layers).compute()
    race(
        "Doubt from probabilities",
        lambda: overlays.doubt(layers).values,
        {"NumPy": margin},
        agree=lambda a, b: np.allclose(a, b, atol=1e-6, equal_nan=True),
    )
    race(
        "Doubtful regions",
        lambda: overlays.doubtful_regions(doubt),
        {"scikit-image": regions},
        agree=lambda a, b: f"ours lists {len(a):,} of {len(b):,}",
    )
    race(
        "Areas of the classes",
        lambda: hsi.class_areas(classes),
        {"NumPy": lambda: np.unique(classes.values, return_counts=True)[1]},
        agree=lambda a, b: set(a["pixels"]) <= set(b),
    )
    seconds, _ = best_time(lambda: overlays.changed(before, classes).values)
    figure("What changed between two maps", f"{seconds:.2g} s")


def main():
    with scratch() as folder:
        scan = hsi.samples.simulate_tray(folder, height=HEIGHT, width=WIDTH, seed=11)
        cube, truth = hsi.open_scan(scan.path), hsi.open_map(scan.truth_path).values
        masks(scan.path, hsi.object_means(cube, truth == 1).values[0])
        objects(cube, cube.hsi.mask("index").values)
        recipe = hsi.Recipe.load("cuscuta").replace(classifier="logistic")
        check_maps(hsi.train(recipe, hsi.extract(cube, truth, recipe, max_per_class=300)), cube)


if __name__ == "__main__":
    main()
