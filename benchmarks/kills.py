"""Kills every kind of writer at random moments, runs pairs of jobs at once, and counts losses.

python benchmarks/kills.py [--quick] [--seed N]

A writer replaces its output again and again, with two versions in turn. After the kill, the output
must be one of them whole, the user's own files untouched, and the next run must work and leave no
draft. The status is 1 if anything was lost.
"""

import contextlib
import io
import multiprocessing
import os
import random
import shutil
import sys
import time
import zipfile
from collections import Counter
from functools import cache, partial
from itertools import count, cycle, islice

import numpy as np
import pandas as pd
import xarray as xr
from harness import QUICK, scratch

import napari_hsi as hsi
from napari_hsi.core.drafts import remove_drafts
from napari_hsi.core.files import write_text
from napari_hsi.gui.state.dock_state import DockState
from napari_hsi.project.autosave import Autosaver
from napari_hsi.qa.report import save_batch_report
from napari_hsi_cli.main import main as command_line

KILLS, PAIRS = (16, 7) if QUICK else (200, 20)
SCANS, SHAPE, OWN = 3, (40, 48), "a file of the user's own"


def make_inputs(data):
    """Two days of scans with the same names, and a table, a model and a project."""
    for version, classifier in enumerate(["lda", "tree"]):
        day = data / f"day{version}"
        hsi.samples.simulate_trays(day, SCANS, height=40, width=48, bands=40, seed=version)
        recipe = hsi.Recipe.load("cuscuta").replace(classifier=classifier)
        table = hsi.extract(day, None, recipe)
        hsi.save_table(table[::5], day / "table.csv")
        hsi.train(recipe, table).save(data / f"{version}.hsi")
    state = DockState()
    state.sources.add([data / "day0"], labels=True)
    finish(state)
    state.save_as(data / "project")
    state.save_now()
    state.tasks.close()


def finish(state):
    while state.tasks.is_busy():
        state.tasks.deliver()
        time.sleep(0.005)
    state.tasks.deliver()


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            command_line(list(map(str, words)))
        except SystemExit as stop:
            assert not stop.code, f"{words[0]} failed: {stop.__cause__}"


@cache
def model(data, version):
    return hsi.load_model(data / f"{version}.hsi")


@cache
def cube(version):
    # Of one size in bytes, so that a header beside the other's data would open without an error.
    shape = [(20, 60, 80), (40, 30, 80)][version]
    values = np.random.default_rng(version).random(shape, np.float32)
    return xr.DataArray(values, dims=("wavelength", "y", "x"))


def save_cube(name, data, out, version):
    image = (cube(version)[0] * 5).astype("u1") if name.startswith("map") else cube(version)
    hsi.save_cube(image, out / name)


def save_table(name, data, out, version):
    hsi.save_table(pd.DataFrame(cube(version).values[0]), out / name)


def save_figure(data, out, version):
    figure = hsi.figures.map_beside_cube(cube(version), cube(version)[0])
    hsi.figures.save_figure(figure, out / "figure.png")


def paint(data, out, version):
    project, saver = hsi.open_project(out), Autosaver(lambda error: None)
    saver.take_up(project, out)
    saver.save(project.with_paint(project.entries[0].id, np.full(SHAPE, 1 + version)), out)
    saver.wait()


def extract(data, out, version):
    with contextlib.chdir(out):
        command("extract", data / f"day{version}", "--recipe", "cuscuta")


def tiles(data, out, version):
    scan, raw = data / "day0" / "tray_01.hdr", ["--raw"] if version else []
    command("tiles", scan, "--no-trays", "--size", 24, "--out", out, *raw)


def read_cube(name, out):
    opened = (hsi.open_map if name.startswith("map") else hsi.open_cube)(out / name)
    return {name: (opened.shape, opened.values.tobytes())}


def read_files(patterns, out):
    paths = [path for pattern in patterns for path in out.glob(pattern)]
    return {path.relative_to(out): path.read_bytes() for path in paths}


def read_workbook(out):
    with zipfile.ZipFile(out / "table.xlsx") as file:
        return {"sheet": file.read("xl/worksheets/sheet1.xml")}


def read_project(out):
    project = hsi.open_project(out)
    return {entry.name: project.labels(entry).tobytes() for entry in project.entries}


def files(*patterns):
    return partial(read_files, patterns)


WRITERS = {
    **{
        name: (partial(save_cube, name), partial(read_cube, name))
        for name in ("cube.hdr", "cube.tif", "cube.nc", "cube.zarr", "map.img", "map.png")
    },
    "table.csv": (partial(save_table, "table.csv"), files("table.csv")),
    "table.xlsx": (partial(save_table, "table.xlsx"), read_workbook),
    "model": (lambda data, out, v: model(data, v).save(out / "m.hsi"), files("m.hsi")),
    "recipe": (lambda data, out, v: model(data, v).recipe.save(out / "r.toml"), files("r.toml")),
    "figure": (save_figure, files("figure.png")),
    "report": (
        lambda data, out, v: save_batch_report(out / "r.html", model=model(data, v), entries=[]),
        files("r.html"),
    ),
    "project": (paint, read_project),
    "classify": (
        lambda data, out, v: hsi.classify(model(data, v), data / "day0", out),
        files("[!.]*.tif", "[!.]*.csv"),
    ),
    "extract": (extract, files("spectra.csv")),
    "tiles": (tiles, files("[!.]*.tif")),
}


def new_folder(name, data, out):
    if name in ("project", "two windows"):
        shutil.copytree(data / "project", out)
    write_text(out / "notes.txt", OWN)
    return out


def left_over(out):
    return [path.name for path in out.rglob(".*") if ".partial" in path.name]


def keep_writing(name, data, out, pipe):
    write = WRITERS[name][0]
    for turn in count():
        began = time.perf_counter()
        write(data, out, turn % 2)
        if turn == 1:
            pipe.send(time.perf_counter() - began)


def kill(context, name, data, out, versions, chance):
    """Return how the kill ended."""
    (write, read), (ours, theirs) = WRITERS[name], context.Pipe(duplex=False)
    process = context.Process(target=keep_writing, args=(name, data, out, theirs))
    process.start()
    theirs.close()
    time.sleep(ours.recv() * chance.uniform(0, 2))
    process.kill()
    process.join()
    outcome = "left a draft" if left_over(out) else "between writes"
    if name == "cube.zarr" and not (out / name).exists():
        remove_drafts([out])
        outcome = "put back by the next run"
    found = read(out)
    assert found.keys() == versions[0].keys(), f"found only {list(found)}"
    for key, content in found.items():
        assert content in (versions[0][key], versions[1][key]), f"{key} is neither version"
    write(data, out, 0)
    assert read(out) == versions[0], "the next run gave another result"
    assert not left_over(out), f"the next run left {left_over(out)}"
    assert (out / "notes.txt").read_text() == OWN
    return outcome


def two_days(data, out, which):
    hsi.classify(model(data, 0), data / f"day{which}", out)


def check_two_days(data, out):
    areas = pd.read_csv(out / "areas.csv").drop_duplicates("cube")
    assert len(areas) == areas.file.nunique() == 2 * SCANS
    for row in areas.itertuples():
        expected = model(data, 0).predict(hsi.open_scan(row.file))
        assert np.array_equal(hsi.open_map(out / f"{row.cube}.tif"), expected)


def two_tables(data, out, which):
    command("classify", data / "0.hsi", data / f"day{which}" / "table.csv", "--out", out)


def check_two_tables(data, out):
    assert len({path.read_bytes() for path in out.rglob("*.verdicts.csv")}) == 2


def window(data, out, which, barrier):
    os.environ["NAPARI_HSI_HOME"] = str(out / "home")
    state = DockState()
    state.start_with(hsi.open_project(out), out)
    barrier.wait()
    state.paint(state.project.entries[which].id, np.full(SHAPE, 1 + which))
    with contextlib.suppress(hsi.HsiError):
        state.save_now()
    finish(state)
    state.save_now()
    state.tasks.close()


def check_windows(data, out):
    projects = [hsi.open_project(file) for file in out.rglob("napari-hsi-project.json")]
    for which in (0, 1):
        assert any((p.labels(p.entries[which]) == 1 + which).all() for p in projects)


def one_name(name, data, out, which):
    for _ in range(1 if name in ("extract", "classify") else 10):
        WRITERS[name][0](data, out, which)


SIMULTANEOUS = {
    "two days into one folder": (two_days, check_two_days),
    "two windows": (window, check_windows),
    "two tables of one name": (two_tables, check_two_tables),
    **{n: (partial(one_name, n), None) for n in ("cube.hdr", "cube.zarr", "extract", "classify")},
}


def one_of_a_pair(name, data, out, which, barrier):
    if name == "two windows":
        window(data, out, which, barrier)
    else:
        model(data, which)
        barrier.wait()
        SIMULTANEOUS[name][0](data, out, which)


def pair(context, name, data, out, versions):
    barrier = context.Barrier(2, timeout=120)
    runs = [
        context.Process(target=one_of_a_pair, args=(name, data, out, n, barrier)) for n in (0, 1)
    ]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    assert [run.exitcode for run in runs] == [0, 0], "a run failed"
    if check := SIMULTANEOUS[name][1]:
        check(data, out)
    else:
        assert WRITERS[name][1](out) in versions[name], "the outputs are a mix of the two runs"
    assert not left_over(out), f"they left {left_over(out)}"
    assert (out / "notes.txt").read_text() == OWN
    return "both finished"


def tally(what, names, trial):
    """Run the trials, print their outcomes, and return the number of losses."""
    outcomes = Counter()
    for number, name in enumerate(names):
        try:
            outcomes[trial(f"{what} {number}", name)] += 1
        except (AssertionError, hsi.HsiError, OSError) as error:
            outcomes["lost"] += 1
            print(f"LOST in {name}: {error!r}", flush=True)
    lost = outcomes.pop("lost", 0)
    details = ", ".join(f"{number} {outcome}" for outcome, number in outcomes.most_common())
    print(f"{len(names)} {what} of {len(set(names))} kinds: {lost} lost anything ({details})")
    return lost


def main():
    chance = random.Random(
        int(sys.argv[sys.argv.index("--seed") + 1]) if "--seed" in sys.argv else 0
    )
    context = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload(["napari_hsi.gui.state.dock_state", "napari_hsi.batch.classify"])
    with scratch() as folder:
        os.environ["NAPARI_HSI_HOME"] = str(folder / "home")
        make_inputs(data := folder / "inputs")
        versions = {}
        for name, (write, read) in WRITERS.items():
            out, versions[name] = new_folder(name, data, folder / name), []
            for version in (0, 1):
                write(data, out, version)
                versions[name].append(read(out))
            assert versions[name][0] != versions[name][1], name

        def killed(index, name):
            out = new_folder(name, data, folder / index)
            return kill(context, name, data, out, versions[name], chance)

        def paired(index, name):
            return pair(context, name, data, new_folder(name, data, folder / index), versions)

        lost = tally("kills", list(islice(cycle(WRITERS), KILLS)), killed)
        lost += tally("pairs", list(islice(cycle(SIMULTANEOUS), PAIRS)), paired)
    sys.exit(1 if lost else 0)


if __name__ == "__main__":
    main()
