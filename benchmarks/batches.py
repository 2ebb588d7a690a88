"""Start-up, and batches of Cubert-sized cubes: links to 24 distinct simulated files."""

import itertools
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial

import psutil
from distributed import Client, LocalCluster
from harness import QUICK, best_time, figure, scratch

import napari_hsi as hsi

COUNT, SIDE = (40, 60) if QUICK else (864, 410)
COMMAND = [sys.executable, "-m", "napari_hsi_cli"]


def seconds(*command):
    return best_time(partial(subprocess.run, command, check=True, capture_output=True), 5)[0]


def start_up(folder):
    base = seconds(sys.executable, "-c", "import xarray, dask.array")
    ours = seconds(sys.executable, "-c", "import xarray, dask.array, napari_hsi")
    figure(
        "`import napari_hsi`, above xarray and dask",
        f"{ours - base:.2f} s (they take {base:.2f} s)",
    )
    figure("`napari-hsi --help`", f"{seconds(*COMMAND, '--help'):.2f} s")
    scans, outputs = hsi.samples.simulate_trays(folder, 2), itertools.count()
    table = hsi.extract(folder, None, "cuscuta", max_per_class=300)
    for name in ("neural-network", "lightgbm"):
        model = hsi.train(hsi.Recipe.load("cuscuta").replace(classifier=name), table).save(
            folder / "m.hsi"
        )
        runs = (
            [*COMMAND, "classify", model, scans[0].path, "-o", folder / f"out{n}"] for n in outputs
        )
        taken, _ = best_time(
            lambda runs=runs: subprocess.run(next(runs), check=True, capture_output=True)
        )
        figure(f"`napari-hsi classify`, a 120 x 160 x 186 scan, {name}", f"{taken:.2f} s")


@contextmanager
def private_memory():
    """Yield a list that fills with readings in MB, of this process and its workers."""
    readings, stop = [], threading.Event()

    def watch():
        while not stop.wait(0.5):
            with suppress(psutil.Error):
                family = [psutil.Process(), *psutil.Process().children()]
                memory = [process.memory_info() for process in family]
                readings.append(sum(m.rss - getattr(m, "shared", 0) for m in memory) / 1e6)

    threading.Thread(target=watch).start()
    try:
        yield readings
    finally:
        stop.set()


def timed(job, out):
    shutil.rmtree(out, ignore_errors=True)
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def one_by_one(model, paths, out):
    """The single-cube job: open, predict, save."""
    for path in paths:
        hsi.save_cube(model.predict(hsi.open_cube(path)), out / path.name)


def batches(folder):
    files = hsi.samples.simulate_seedlings(
        folder / "distinct", days=[4, 8], count=2, height=SIDE, width=SIDE
    )
    (folder / "links").mkdir()
    links = [folder / "links" / f"{files[n % 24].stem}-{n}.tif" for n in range(COUNT)]
    for number, link in enumerate(links):
        os.link(files[number % 24], link)
    fields, out, some = (
        {"pattern": "{}_{}_{day}_{state}_{}", "label": "state"},
        folder / "out",
        links[: COUNT // 4],
    )
    with private_memory() as memory:
        taken = timed(partial(hsi.extract, links, None, "stem-rust", **fields), out)
    figure(f"Extract {COUNT} stem-rust spectra", f"{taken:.3g} s; {growth(memory)}")
    pixels = hsi.Recipe.load("cuscuta").replace(mask="k-means")
    for name, recipe in {"stem-rust": "stem-rust", "pixel network": pixels}.items():
        model = hsi.train(recipe, hsi.extract(files, None, recipe, max_per_class=1000, **fields))
        single = timed(partial(one_by_one, model, files, out), out) / len(files)
        with private_memory() as memory:
            taken = timed(partial(hsi.classify, model, links, out), out)
        figure(
            f"Classify {COUNT} cubes, {name}",
            f"{taken:.3g} s, {taken / COUNT / single - 1:+.0%} on "
            f"{1000 * single:.0f} ms a cube; {growth(memory)}",
        )
        figure(
            "Resume when all are done",
            f"{best_time(partial(hsi.classify, model, links, out), 1)[0]:.2g} s",
        )
        one = timed(partial(hsi.classify, model, links, out, workers=1), out)
        figure("Two local workers against one", f"{one / taken:.2f}x")
    one, two = (on_cluster(partial(hsi.classify, model, some, out), out, n) for n in (1, 2))
    figure(f"Two workers of a dask cluster against one, {len(some)} cubes", f"{one / two:.2f}x")


def on_cluster(job, out, workers):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        client.run(lambda: hsi.classify.__name__)  # imports are not timed
        return timed(job, out)


def growth(readings):
    quarter = max(len(readings) // 4, 1)
    early, most = max(readings[:quarter], default=0), max(readings, default=0)
    return f"{early:.0f} MB in the first quarter, {most:.0f} MB at most"


if __name__ == "__main__":
    with scratch() as folder:
        start_up(folder / "start")
        batches(folder)
