"""Traits beside a PlantCV script, and batches of many objects, plots, cubes and captures.

PlantCV needs an environment of its own: name its Python in PLANTCV_PYTHON. All data are simulated.
Name parts to run only those: plantcv, objects, mosaic, folder, watch.
"""

import os
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import QUICK, Meter, best_time, figure, race, scratch
from regions import write_mosaic

import napari_hsi as hsi

MASK = {"name": "index", "threshold": 0.5}
ROLES = ("WHITEREF_", "DARKREF_", "")


def write_tray(folder, side, bands, across):
    """Write a raw scan of ``across`` squared elliptic leaves, with its references."""
    random, nm = np.random.default_rng(0), np.linspace(400, 1000, bands)
    ys, xs = (np.indices((side, side)) % (side / across) - side / across / 2) * across / side
    leaves = (ys + xs / 2) ** 2 / 0.12 + xs**2 / 0.05 < 1
    leaf = 0.06 + 0.4 / (1 + np.exp((715 - nm) / 12))
    scene = np.where(leaves[:, None], leaf[:, None], 0.08) + random.normal(
        0, 0.003, (side, bands, side)
    )
    folder.mkdir()
    for role, values in zip(ROLES, (np.ones_like(scene[:20]), 0 * scene[:20], scene), strict=True):
        (100 + 3000 * values).astype("u2").tofile(folder / f"{role}tray.raw")
        (folder / f"{role}tray.hdr").write_text(
            f"ENVI\nbands = {bands}\nlines = {len(values)}\nsamples = {side}\ndata type = 12\n"
            "interleave = bil\nbyte order = 0\nwavelength units = nm\n"
            f"wavelength = {{{', '.join(map(str, nm))}}}\n"
        )
    return folder


def copy_tray(source, folder, number, copy=os.link):
    folder.mkdir(exist_ok=True)
    for file in (source / f"{role}tray{end}" for role in ROLES for end in (".raw", ".hdr")):
        copy(file, folder / f"{file.stem}{number:05}{file.suffix}")


def measured(job):
    meter, start = Meter(), time.perf_counter()
    job()
    return f"{time.perf_counter() - start:.3g} s, {meter.peak:.0f} MB in all"


def plantcv(folder):
    count, side, bands = (2, 120, 61) if QUICK else (100, 400, 151)
    tray, scans = write_tray(folder / "tray", side, bands, 3), folder / "scans"
    for number in range(count):
        copy_tray(tray, scans, number)
        if number + 1 in (count // 10, count):
            used = measured(lambda: hsi.measure(scans, mask=MASK))
            figure(f"Traits of {number + 1} scans of {side} x {side} x {bands}", used)
    if (python := os.environ.get("PLANTCV_PYTHON")) is None:
        return figure("PlantCV", "not run: PLANTCV_PYTHON is not set")

    def table(*command):
        out = folder / f"{time.monotonic_ns()}.csv"
        subprocess.run([*command, out], check=True, capture_output=True)
        return pd.read_csv(out).round({"x": 3, "y": 3}).sort_values(["cube", "y", "x"])

    def agree(ours, theirs):
        same = {"area": "area", "height": "height", "spread": "width", "x": "x", "y": "y"}
        same |= {"NDVI_mean": "mean_index_ndvi", "NDVI_median": "med_index_ndvi"}
        same |= {"NDVI_sd": "std_index_ndvi"}
        gap = np.abs(ours[list(same)].to_numpy() - theirs[list(same.values())].to_numpy()).max()
        return f"sizes, centres and NDVI within {gap:.1g}"

    recipe = hsi.Recipe(mask=MASK).save(folder / "mask.toml")
    command = sys.executable, "-m", "napari_hsi_cli", "measure", scans, "-r", recipe, "-o"
    script = Path(__file__).with_name("traits_in_plantcv.py")
    return race(
        f"The command on {count} scans, with its report",
        lambda: table(*command),
        {"A PlantCV script": lambda: table(python, "-I", script, scans)},
        agree=agree,
    )


def objects(folder):
    across = 10 if QUICK else 224
    scan = write_tray(folder / "seeds", 14 * across, 7 if QUICK else 16, across) / "tray.hdr"
    mask = {"name": "brightness", "threshold": 0.13}
    for out in (None, folder / "seeds.csv"):
        used = measured(lambda: hsi.measure(scan, None, ["B6 / B3"], mask=mask, out=out))  # noqa: B023
        figure(f"Traits of {across**2:,} objects{', saved with a report' if out else ''}", used)


def mosaic(folder):
    side, count, plot = (200, 20, (25, 20)) if QUICK else (12_000, 2_000, (200, 250))
    scan, plots = write_mosaic(folder, side, count, plot)
    what, trained = f"{count:,} plots on {side:,} x {side:,}", []

    def everything():
        trained.append(hsi.train("lda", hsi.extract(scan, plots, "lda")))
        hsi.classify(trained[0], scan, folder / "whole")

    table = hsi.extract(scan, plots, "lda", max_per_class=500)
    spectra = pd.DataFrame(table.values, columns=table.wavelength.values)
    spectra.assign(**dict(zip("abc", table.values.T[:3], strict=True))).to_csv(
        folder / "lab.csv", index=False
    )
    values = hsi.train("pls", hsi.open_table(folder / "lab.csv", label=["a", "b", "c"]))
    jobs = {
        f"Traits of {what}": lambda: hsi.measure(
            scan, plots, ["NDVI", "NDRE"], out=folder / "t.csv"
        ),
        "From those polygons to a model, the whole map and its report": everything,
        "A whole map of three values": lambda: hsi.classify(values, scan, folder / "values"),
        "The map and table of the plots alone": lambda: hsi.classify(
            trained[0], scan, folder / "plots", regions=plots
        ),
    }
    for name, job in jobs.items():
        figure(name, measured(job))


def folder(home):
    tray = write_tray(home / "small", 24, 61, 2)
    model = hsi.train(
        hsi.Recipe(mask=MASK, classifier="simca"), hsi.extract(tray, "leaf", hsi.Recipe(mask=MASK))
    )
    for count in (5, 20) if QUICK else (500, 20_000):
        for number in range(count):
            copy_tray(tray, scans := home / f"{count} scans", number)
        paths = [scans / f"tray{number % count:05}.hdr" for number in range(count // 5)]
        first, _ = best_time(lambda: hsi.open_scan(paths[0]), 1)  # noqa: B023
        seconds, _ = best_time(lambda: [hsi.open_scan(path).shape for path in paths])  # noqa: B023
        each = f"{1000 * seconds / len(paths):.3g} ms, after {first:.2g} s for the first"
        figure(f"open_scan among {count:,} cubes", each)
        used = measured(lambda: hsi.classify(model, scans, home / f"{count} maps"))  # noqa: B023
        figure(f"classify on {count:,} cubes", used)


def watch(home):
    tray, count = write_tray(home / "capture", 48, 61, 2), 4 if QUICK else 2_000
    recipe = hsi.Recipe(mask=MASK, classifier="simca")
    model = hsi.train(recipe, hsi.extract(tray, "leaf", recipe))
    jobs = {
        "measure": partial(hsi.measure, mask=MASK, out=home / "traits.xlsx"),
        "classify": partial(hsi.classify, model, out=home / "maps"),
    }
    for name, job in jobs.items():
        (camera := home / name).mkdir()
        delays, memory = watched(partial(job, camera), partial(copy_tray, tray, camera), count)
        late = f"{np.median(delays):.2g} s typically, {np.quantile(delays, 0.99):.2g} s for 99%"
        used = f"{memory[len(memory) // 10]:.0f} MB after a tenth, {memory[-1]:.0f} MB at the end"
        what = f"{name} --watch on {count:,} captures, five a second"
        figure(f"{what}: until each is in the tables and the report", f"{late}; {used}")
        start = time.monotonic()
        job(camera, watch=True, on_summary=partial(restarted, start), progress=stop)


def watched(job, capture, count):
    """Return the delay of each capture, and readings of the memory."""
    written, delays, memory = {}, [], []

    def scan():
        for number in range(count):
            time.sleep(0.2)
            capture(number, shutil.copy)
            written[f"tray{number:05}"] = time.monotonic()

    def note(result):
        if len(delays) < count:
            new = [written.pop(cube.name) for cube in result.cubes if cube.name in written]
            delays.extend(time.monotonic() - at for at in new)
            memory.extend([Meter.now()] * len(new))

    threading.Thread(target=scan, daemon=True).start()
    job(watch=True, on_summary=note, progress=lambda *_: len(delays) < count or stop())
    return delays, memory


def stop(*_):
    raise hsi.CancelledError


def restarted(start, result):
    figure("Starting it again, and stopping it at once", f"{time.monotonic() - start:.2g} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (plantcv, objects, mosaic, folder, watch)}
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        with scratch() as place:
            parts[name](place)
