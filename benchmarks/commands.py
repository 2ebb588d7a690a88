"""Whole commands beside plain scripts, each in a new process with its imports.

The scans are simulated. The model is LDA on smoothed spectra with no mask, so that both sides do
the same work. With ``--large`` the long scan has 4 GB, and the scripts that hold all of it in
memory are left out.
"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import LARGE, QUICK, best_time, figure, race, scratch

import napari_hsi as hsi

RECIPE = hsi.Recipe.load("cuscuta").replace(mask=None, classifier="lda")


def run(*words):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def ours(out, *words):
    shutil.rmtree(out, ignore_errors=True)  # or a batch would only resume
    return run("-m", "napari_hsi_cli", *words)


plain = partial(run, Path(__file__).with_name("plain.py"))


def side_by_side(job, command, script, agree):
    if script is None:
        figure(job, f"{best_time(command)[0]:.3g} s")
    else:
        race(job, command, {"a plain script": script}, agree=lambda *_: agree())


def learning(folder, size):
    trays, out = folder / "trays", folder / "out"
    command, options = partial(ours, out), [trays, "-r", RECIPE.save(folder / "recipe.toml")]
    options += ["--max-per-class", 10**7]
    side_by_side(
        f"`extract`, {size}",
        partial(command, "extract", *options, "-o", folder / "ours.csv"),
        partial(plain, "extract", trays, folder / "theirs.csv"),
        lambda: len(pd.read_csv(folder / "theirs.csv")) == len(hsi.open_table(folder / "ours.csv")),
    )
    race(
        f"`evaluate`, {size}",
        partial(command, "evaluate", *options, "--no-leak"),
        {"a plain script": partial(plain, "evaluate", trays)},
        agree=lambda _, theirs: f"F1 {float(theirs):.3f} by the script",
    )
    side_by_side(
        f"`train`, {size}",
        partial(command, "train", *options, "-o", folder / "model.hsi"),
        partial(plain, "train", trays, folder / "model.joblib"),
        lambda: "compared by `classify`",
    )


def searches(folder, size):
    """These are only timed: no plain script runs beside them."""
    trays, out = folder / "trays", folder / "out"
    recipe = ["-r", folder / "recipe.toml"]
    jobs = {
        "compare": [trays, *recipe, "--classifier", "lda,pls-da", "--share", 0.1],
        "tune": [trays, *recipe, "--method", "grid", "-o", out / "tuned.toml"],
        "select-bands": [trays, *recipe, "--method", "elbow", "-o", out / "few.toml"],
        "explain": [folder / "model.hsi", trays],
        "tiles": [trays / "tray_01.hdr", "--size", 128, "--no-trays", "-o", out],
    }
    for name, words in jobs.items():
        side_by_side(f"`{name}`, {size}", partial(ours, out, name, *words), None, None)


def on_a_scan(folder, size, scan, fits_in_memory):
    out, theirs = folder / "out", folder / "theirs.tif"
    command = partial(ours, out)

    def close(opener, mine, other):
        return lambda: np.allclose(opener(mine), opener(other), atol=1e-4, equal_nan=True)

    def same_classes():
        same = hsi.open_map(out / "scan.tif").values == hsi.open_map(theirs).values
        return f"{same.mean():.2%} the same"

    side_by_side(
        f"`info`, {size}",
        partial(command, "info", scan),
        partial(plain, "info", scan),
        lambda: "ours also checks the references and the values",
    )
    side_by_side(
        f"`convert --index NDVI`, {size}",
        partial(command, "convert", scan, out / "ndvi.tif", "--index", "NDVI"),
        partial(plain, "save_ndvi", scan, theirs),
        close(hsi.open_map, out / "ndvi.tif", theirs),
    )
    side_by_side(
        f"`convert --calibrate`, {size}",
        partial(command, "convert", scan, out / "whole.hdr", "--calibrate"),
        partial(plain, "save_reflectance", scan, out / "theirs.hdr") if fits_in_memory else None,
        close(hsi.open_cube, out / "whole.hdr", out / "theirs.hdr"),
    )
    script = partial(plain, "classify", folder / "model.joblib", scan, theirs)
    side_by_side(
        f"`classify`, {size}",
        partial(command, "classify", folder / "model.hsi", scan, "-o", out),
        script if fits_in_memory else None,
        same_classes,
    )
    side_by_side(f"`masks`, ten methods, {size}", partial(command, "masks", scan), None, None)


def main():
    with scratch() as folder:
        for height, width in [(50, 50), *[(300, 450)] * (not QUICK)]:
            hsi.samples.simulate_trays(folder / "trays", 4, height=height, width=width)
            for jobs in (learning, searches):
                jobs(folder, f"4 scans of {height} x {width}")
        scans = {"a 50 x 50 chip": (50, 50)} | ({} if QUICK else {"1 GB": (1494, 1800)})
        for size, (height, width) in (scans | ({"4 GB": (5976, 1800)} if LARGE else {})).items():
            scan = hsi.samples.simulate_tray(folder, "scan", height=height, width=width, seed=9)
            on_a_scan(folder, size, scan.path, size != "4 GB")


if __name__ == "__main__":
    main()
