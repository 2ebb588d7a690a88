"""What checking costs for each cube of a batch, and the report of a whole experiment."""

import io

import numpy as np
from harness import QUICK, best_time, figure, race, scratch
from matplotlib.colors import ListedColormap
from matplotlib.image import imsave
from PIL import Image

import napari_hsi as hsi
from napari_hsi.predict.on_cubes import CubeMaps
from napari_hsi.qa.health import check_cube
from napari_hsi.qa.pictures import thumbnails
from napari_hsi.qa.report import BatchEntry, save_batch_report


def shares_of_every_pixel(model, cube):
    ordered = np.sort(model.probabilities(cube).values, axis=0)
    plant = np.isfinite(ordered[0])
    doubtful = (ordered[-1] - ordered[-2] < 0.5)[plant].mean()
    return doubtful, (model.unfamiliarity(cube).values[plant] > 1).mean()


def plain_thumbnails(cube, classes):
    """The usual script: stretch three bands, and save every second pixel with matplotlib."""
    bands = cube.sel(wavelength=[640, 550, 460], method="nearest").values[:, ::2, ::2]
    low, high = np.percentile(bands, (0.5, 99.5))
    colour, drawn = io.BytesIO(), io.BytesIO()
    imsave(colour, np.dstack(np.clip((bands - low) / (high - low), 0, 1) ** 0.6), format="jpeg")
    colors = ListedColormap(["black", *hsi.Legend.of(classes).colors])
    imsave(drawn, classes.values[::2, ::2], cmap=colors, vmin=0, vmax=colors.N, format="png")
    return colour.getvalue(), drawn.getvalue()


def likeness(ours, theirs):
    first, second = (Image.open(io.BytesIO(pair[0])).resize((64, 64)) for pair in (ours, theirs))
    return f"mean difference {np.abs(np.subtract(first, second, dtype=float)).mean() / 255:.3f}"


def main():
    side, cubes = (60, 8) if QUICK else (410, 864)
    with scratch() as folder:
        scan = hsi.samples.simulate_tray(folder, height=side, width=side, bands=106)
        recipe = hsi.Recipe.load("cuscuta").replace(decision={"calibrate": False})
        model = hsi.train(recipe, hsi.extract(scan.path, None, recipe, max_per_class=300))
        cube = hsi.open_scan(scan.path)
        maps = CubeMaps(model, cube)
        classifying, classes = best_time(lambda: model.predict(cube).compute())
        jobs = {
            "check": lambda: check_cube(maps, classes.values),
            "thumbnails": lambda: thumbnails(cube, classes),
            "areas": lambda: hsi.class_areas(classes),
        }
        race(
            f"Doubt and unfamiliar material in a {side} x {side} x 106 cube",
            jobs["check"],
            {"scoring every pixel": lambda: shares_of_every_pixel(model, cube)},
            agree=lambda ours, theirs: (
                f"within {np.abs(np.subtract((ours.doubtful, ours.unfamiliar), theirs)).max():.3f}"
            ),
            repeats=10,
        )
        race(
            "Its two thumbnails",
            jobs["thumbnails"],
            {"xarray + matplotlib": lambda: plain_thumbnails(cube, classes)},
            agree=likeness,
            repeats=10,
        )
        checking, parts = best_time(lambda: [job() for job in jobs.values()], 10)
        figure(
            "Check, thumbnails and areas, as a share of classifying",
            f"{checking / classifying:.1%}",
        )
        result = hsi.evaluate(recipe, hsi.extract(scan.path, None, recipe, max_per_class=300))
        seconds, _ = best_time(lambda: hsi.save_report(result, folder / "score.html"))
        figure("Report of an evaluation", f"{seconds:.2f} s")
        seconds, _ = best_time(lambda: hsi.overlays.error_map(result, None, cube).values)
        figure("Map of held-out errors", f"{seconds:.2g} s")
        entries = [BatchEntry(f"cube_{number}", *parts) for number in range(cubes)]
        seconds, path = best_time(
            lambda: save_batch_report(folder / "report.html", model=model, entries=entries)
        )
        figure(f"Report of {cubes} cubes", f"{seconds:.2f} s, {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
