"""Time and memory at the usual size and at ten times that, on simulated data.

Each job runs in a new process. Memory is its peak above what it held when the job began.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from harness import QUICK, Meter, figure, scratch

import napari_hsi as hsi

RECIPE = hsi.Recipe.load("cuscuta").replace(classifier="lda")
LINES, CUBES, OBJECTS, ROWS = (20, 2, 20, 200) if QUICK else (300, 80, 5_000, 20_000)


def long_scan(folder, times):
    return hsi.open_scan(folder / f"scan{times}.hdr")


def many_rows(folder, times):
    table = hsi.extract(folder / "trays", None, RECIPE)
    return table[np.arange(ROWS * times) % len(table)]


def mapping(folder, times):
    model, cube = hsi.load_model(folder / "model.hsi"), long_scan(folder, times)
    return lambda: hsi.save_cube(model.predict(cube), folder / "map.tif")


def converting(folder, times):
    return lambda: hsi.save_cube(long_scan(folder, times).hsi.savgol(), folder / "smooth.hdr")


def batch(folder, times):
    (links := folder / f"links{times}").mkdir(exist_ok=True)
    for number in range(len(list(links.iterdir())), CUBES * times):
        os.link(folder / "small.tif", links / f"{number}.tif")
    return lambda: hsi.classify(folder / "model.hsi", links, folder / f"out{time.time_ns()}")


def objects(folder, times):
    cube = long_scan(folder, 1)
    numbers = np.linspace(1, OBJECTS * times + 0.999, cube[0].size).astype(int)
    return lambda: hsi.object_means(cube, numbers.reshape(cube.shape[1:]))


def training(folder, times):
    table = many_rows(folder, times)
    return lambda: hsi.train(RECIPE, table)


def evaluating(folder, times):
    table = many_rows(folder, times)
    return lambda: hsi.evaluate(RECIPE, table)


def tables(folder, times):
    table = many_rows(folder, times)
    return lambda: hsi.open_table(hsi.save_table(table, folder / "table.csv"))


JOBS = {
    f"Classify and save a scan of {LINES:,} lines": mapping,
    "Calibrate, smooth and save it": converting,
    f"Classify {CUBES} small cubes": batch,
    f"Mean spectra of {OBJECTS:,} objects": objects,
    f"Train LDA on {ROWS:,} rows": training,
    "Evaluate it": evaluating,
    "Save and open that table": tables,
}


def measure(name, folder, times):
    JOBS[name](folder, 1)()  # imports are not timed
    job, meter, start = JOBS[name](folder, times), Meter(), time.perf_counter()
    job()
    return time.perf_counter() - start, meter.peak - meter.base


def main():
    with scratch() as folder:
        small = hsi.samples.simulate_trays(folder / "trays", 4)[0]
        hsi.save_cube(hsi.open_scan(small.path), folder / "small.tif")
        hsi.train(RECIPE, hsi.extract(folder / "trays", None, RECIPE)).save(folder / "model.hsi")
        for times in (1, 10):
            hsi.samples.simulate_tray(folder, f"scan{times}", height=LINES * times, width=900)
        for name in JOBS:
            command = [sys.executable, __file__, *["--quick"] * QUICK, "--job", name, folder]
            usual, tenfold = (
                json.loads(subprocess.check_output([*command, str(times)])) for times in (1, 10)
            )
            figure(
                name,
                f"{usual[0]:.2g} s and {usual[1]:.0f} MB; at ten times the size, "
                f"{tenfold[0] / usual[0]:.1f} times as long and {tenfold[1]:.0f} MB",
            )


if __name__ == "__main__" and "--job" in sys.argv:
    print(json.dumps(measure(sys.argv[-3], Path(sys.argv[-2]), int(sys.argv[-1]))))
elif __name__ == "__main__":
    main()
