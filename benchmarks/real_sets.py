"""auto on real tables, beside a tuned PLS or LDA, a tuned SVM and the papers' presets.

python benchmarks/real_sets.py [SET ...]

NAPARI_HSI_TEST_DATA names the folder of the real data. The baselines and their splits come from
baselines.py, which lies in the folder "tools" beside it.
"""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np

import napari_hsi as hsi

DATA = Path(os.environ.get("NAPARI_HSI_TEST_DATA", "."))
LOCKED = (
    "cassava_drymatter",
    "grain_protein_micronir",
    "milk_powder",
    "seed_quality",
    "strawberry_puree_mir",
)
"""No choice in auto was made by looking at these."""


def presets():
    """Return the papers' recipes for tables that have no images and no days."""
    found = [
        hsi.Recipe.load(name).replace(mask=None, unit=None)
        for name in ("cuscuta", "stem-rust", "asparagus")
    ]
    found[1] = found[1].replace(scaling={"name": "channel", "by": ""})
    return found


def coverage(baselines, data):
    """Return auto's error, and the share of held-out values within their 90% intervals."""
    errors, inside = [], []
    for train, test in baselines.splits(data):
        model, table = (
            hsi.train("auto-regression", baselines.table(data, train)),
            baselines.table(data, test),
        )
        low, high = model.intervals(table, 0.9)
        errors.append(model.predict(table) - table.label)
        inside.append((low <= table.label) & (table.label <= high))
    return np.sqrt(np.mean(np.concatenate(errors) ** 2)), np.concatenate(inside).mean()


def main():
    sys.path.insert(0, str(DATA.parent / "tools"))
    import baselines

    names = [word for word in sys.argv[1:] if word[0] != "-"]
    names = names or sorted(
        path.name.removesuffix(".csv.gz") for path in DATA.glob("benchmark/*.gz")
    )
    print("| Set | Locked | PLS or LDA | SVM | Best preset | auto | Ratio | In 90% interval |")
    print("|---|---|---|---|---|---|---|---|")
    ratios = {}
    for name in names:
        data = baselines.load(name)
        expert, svm = (
            baselines.score(data, method) for method in (baselines.expert, baselines.svm)
        )
        if data.regression:
            ours, inside = coverage(baselines, data)
            ratio, preset, held = ours / expert, "", f"{inside:.0%}"
        else:
            best = min(
                baselines.score(data, partial(baselines.auto, recipe=one)) for one in presets()
            )
            ours, preset, held = baselines.score(data, baselines.auto), f"{best:.3f}", ""
            ratio = (ours + 0.01) / (min(expert, svm, best) + 0.01)
        kind, part = (
            "values" if data.regression else "classes",
            "locked" if name in LOCKED else "open",
        )
        for key in ((kind, part), (kind, "all")):
            ratios.setdefault(key, []).append(ratio)
        cells = (
            name,
            "yes" if name in LOCKED else "",
            f"{expert:.3f}",
            f"{svm:.3f}",
            preset,
            f"{ours:.3f}",
            f"{ratio:.2f}",
            held,
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    for (kind, part), found in sorted(ratios.items()):
        print(f"Geometric mean for {kind}, {part} sets: {np.exp(np.log(found).mean()):.3f}")


if __name__ == "__main__":
    main()
