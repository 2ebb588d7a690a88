"""Steps, maps, extraction and validation on inputs of many shapes, against the plain way.

All scans are simulated. Each side starts from the file.
"""

import os
from functools import partial

import numpy as np
import spectral
from chemotools.scatter import MultiplicativeScatterCorrection
from harness import QUICK, best_time, figure, race, scratch
from main_job import PlainModel, differing, eager_script, ours
from plain import discriminant, held_out_f1, reflectance
from scipy.signal import savgol_filter

import napari_hsi as hsi

HEIGHT, WIDTH = (40, 100) if QUICK else (300, 900)
RECIPE = hsi.Recipe.load("cuscuta")


def plain_msc(values):
    return (
        MultiplicativeScatterCorrection()
        .fit_transform(values.reshape(-1, values.shape[2]))
        .reshape(values.shape)
    )


def close(mine, theirs):
    gaps = np.abs(np.moveaxis(mine, 0, 2) - theirs) / np.nanstd(theirs[np.isfinite(theirs)])
    return f"median gap {np.nanmedian(gaps):.0e} SD"


def steps(scan, size, names):
    centres = np.array(spectral.open_image(str(scan.path)).bands.centers)
    coarse = np.linspace(450, 950, 40)
    jobs = {
        "Calibrate": (lambda c: c, "NumPy", lambda v: v),
        "Smooth": (lambda c: c.hsi.savgol(), "SciPy", lambda v: savgol_filter(v, 13, 3)),
        "SNV": (
            lambda c: c.hsi.snv(),
            "NumPy",
            lambda v: (v - v.mean(2)[..., None]) / v.std(2)[..., None],
        ),
        "MSC": (lambda c: c.hsi.msc(), "chemotools", plain_msc),
        "Differences": (lambda c: c.hsi.difference(), "NumPy", np.diff),
        "Absorbance": (lambda c: c.hsi.absorbance(), "NumPy", lambda v: -np.log10(v)),
        "Bin": (lambda c: c.hsi.bin(2), "NumPy", lambda v: (v[..., ::2] + v[..., 1::2]) / 2),
        "Resample": (
            lambda c: c.hsi.resample(coarse, fwhm=12),
            "spectral",
            lambda v: v @ spectral.BandResampler(centres, coarse, None, [12] * 40).matrix.T,
        ),
        "Crop": (
            lambda c: c.hsi.crop(500, 900),
            "NumPy",
            lambda v: v[..., (centres >= 500) & (centres <= 900)],
        ),
        "Continuum removal": (
            lambda c: c.hsi.remove_continuum(),
            "spectral",
            lambda v: spectral.remove_continuum(v, centres),
        ),
    }
    for name in names:
        step, peer, plain = jobs[name]
        race(
            f"{name}, {size}",
            lambda step=step: step(hsi.open_scan(scan.path)).values,
            {peer: lambda plain=plain: plain(reflectance(scan.path))},
            agree=close,
        )


def uncached(job, scan):
    with scan.path.with_suffix(".raw").open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return job()


def maps(folder, model):
    plain = PlainModel(model)
    scenes = {
        "a 50 x 50 chip": {"height": 50, "width": 50},
        "almost no plant": {"plant_share": 1e-4},
        "80% plant": {"plant_share": 0.8},
        "20% plant": {},
    }
    for what, options in scenes.items():
        scan = hsi.samples.simulate_tray(
            folder, "map", **{"height": HEIGHT, "width": WIDTH} | options
        )
        script, mine = partial(eager_script, plain, scan), partial(ours, model, scan.path)
        race(f"Raw scan to map, {what}", mine, {"spectral + SciPy script": script}, agree=differing)
    peer, cube = {"spectral + SciPy script": script}, hsi.open_scan(scan.path)
    race(
        "The same, cube altered with xarray",
        lambda: model.predict(cube.clip(-9, 9)).values,
        peer,
        agree=differing,
    )
    race(
        "The same, every second row sliced with xarray",
        lambda: model.predict(hsi.open_scan(scan.path)[:, ::2]).values,
        {"spectral + SciPy script": lambda: plain.classify(reflectance(scan.path)[::2], 1, 0)},
        agree=differing,
    )
    if hasattr(os, "posix_fadvise"):
        peer = {"spectral + SciPy script": partial(uncached, script, scan)}
        race("The same, cold page cache", partial(uncached, mine, scan), peer, agree=differing)
    few = RECIPE.replace(bands={"wavelengths": model.wavelengths[40::50]}, mask=None)
    for recipe in (few.replace(bands=None), few):
        recipe = recipe.replace(classifier="lda")
        linear = hsi.train(recipe, hsi.extract(folder / "training", None, recipe))
        seconds, _ = best_time(partial(ours, linear, scan.path))
        reads = len(linear.needed_wavelengths)
        figure(f"Raw scan to map by LDA, no mask, reading {reads} bands", f"{seconds:.2g} s")
    from tifffile import imread
    from xarray import open_zarr

    readers = {
        "tif": imread,
        "zarr": lambda path: next(iter(open_zarr(path, consolidated=False).values())).values,
    }
    for suffix, read in readers.items():
        path = hsi.save_cube(cube, folder / f"reflectance.{suffix}")
        race(
            f"Reflectance .{suffix} to map",
            lambda path=path: model.predict(hsi.open_cube(path)).values,
            {
                "its library + SciPy": lambda r=read, p=path: plain.classify(
                    r(p).transpose(1, 2, 0), 1, 0
                )
            },
            agree=differing,
        )


def maps_of_another_camera(folder, bands):
    hsi.samples.simulate_trays(folder, 2, height=60, bands=bands)
    model = hsi.train(RECIPE, hsi.extract(folder, None, RECIPE))
    scan = hsi.samples.simulate_tray(folder, "map", height=HEIGHT, width=WIDTH, bands=bands)
    race(
        f"Raw scan to map, {bands} bands",
        partial(ours, model, scan.path),
        {"spectral + SciPy script": partial(eager_script, PlainModel(model), scan)},
        agree=differing,
    )


def learning(folder):
    scans = hsi.samples.simulate_trays(folder, 4, height=HEIGHT // 2, width=WIDTH // 2)
    truths = [hsi.open_map(scan.truth_path).values for scan in scans]
    recipe = RECIPE.replace(mask=None, classifier="lda")
    extract = partial(hsi.extract, [scan.path for scan in scans], truths, recipe)
    table = extract()
    race(
        f"Extract {len(table):,} pixels from 4 scans",
        extract,
        {
            "spectral + NumPy": lambda: np.concatenate(
                [reflectance(s.path)[t > 0] for s, t in zip(scans, truths, strict=True)]
            )
        },
        agree=partial(np.allclose, atol=1e-5),
    )
    some = table[:: max(len(table) // 1000, 1)][:1000]
    seconds, _ = best_time(partial(hsi.train, "auto", some), 1)
    figure(f"Train auto, {len(some):,} spectra, first call", f"{seconds:.2g} s")
    lda = discriminant()
    for part in (table[:: len(table) // 500], table):
        rows, labels, groups = part.values, part.label.values, part.group.values
        race(
            f"Evaluate LDA, {len(part):,} spectra",
            lambda part=part: hsi.evaluate(recipe, part).scores["f1_macro"],
            {"scikit-learn": partial(held_out_f1, rows, labels, groups)},
            agree=lambda a, b: f"F1 {a:.3f} and {b:.3f}",
        )
        race(
            f"Train LDA, {len(part):,} spectra; ours also calibrates and learns what is familiar",
            partial(hsi.train, recipe, part),
            {"scikit-learn": lambda r=rows, y=labels: lda.fit(savgol_filter(r, 13, 3), y)},
            agree=lambda a, b, p=part: (
                f"{(a.predict(p) == b.predict(savgol_filter(p, 13, 3))).values.mean():.1%} the same"
            ),
        )


def main():
    np.seterr(all="ignore")
    with scratch() as folder:
        large = hsi.samples.simulate_tray(folder, "large", height=HEIGHT, width=WIDTH)
        names = ["Calibrate", "Smooth", "SNV", "MSC", "Differences", "Absorbance", "Bin"]
        steps(large, f"{HEIGHT} x {WIDTH} x 186", [*names, "Resample", "Crop"])
        race(
            "Calibrate, with `.compute()` in place of `.values`",
            lambda: hsi.open_scan(large.path).compute().values,
            {"NumPy": partial(reflectance, large.path)},
            agree=close,
        )
        chip = hsi.samples.simulate_tray(folder, "chip", height=50, width=50)
        steps(chip, "50 x 50 x 186", ["Smooth", "SNV", "Continuum removal"])
        for bands in (30, 600):
            scan = hsi.samples.simulate_tray(
                folder, "other", height=HEIGHT, width=WIDTH, bands=bands
            )
            steps(scan, f"{HEIGHT} x {WIDTH} x {bands}", ["Smooth"])
        hsi.samples.simulate_trays(folder / "training", 3, height=60)
        maps(folder, hsi.train(RECIPE, hsi.extract(folder / "training", None, RECIPE)))
        for bands in (30, 600):
            maps_of_another_camera(folder / str(bands), bands)
        learning(folder / "learning")


if __name__ == "__main__":
    main()
