"""Labels shuffled as chance could have given them: by whole groups, never by their rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from napari_hsi.learn.dataset import Dataset
from napari_hsi.learn.groups import Groups


def with_shuffled_labels(samples: Dataset, groups: Groups, random: np.random.Generator) -> Dataset:
    """Return the samples with their labels passed round.

    Groups that have one label each trade labels with each other. In a group with several, such as
    a tray or a batch, its labelled regions or else its rows do.
    """
    labels = (
        pd.DataFrame(samples.targets)
        .groupby(list(range(samples.targets[0].size)), dropna=False)
        .ngroup()
    )
    is_pure = (labels.groupby(groups.codes).nunique() == 1).to_numpy()[groups.codes]
    keys = {"group": groups.codes, "label": labels}
    cubes, regions = samples.column("cube"), samples.column("region")
    if regions is not None:
        keys |= {"cube": np.where(is_pure, 0, 0 if cubes is None else pd.factorize(cubes)[0])}
    keys["part"] = np.where(is_pure, 0, np.arange(len(samples)) if regions is None else regions)
    unit_of = pd.DataFrame(keys).groupby(list(keys), dropna=False).ngroup().to_numpy()
    firsts = np.unique(unit_of, return_index=True)[1]
    pools = np.where(is_pure, -1, groups.codes)[firsts]
    source = np.empty_like(firsts)
    source[np.argsort(pools, kind="stable")] = firsts[
        np.lexsort((random.random(len(pools)), pools))
    ]
    return replace(samples, targets=samples.targets[source[unit_of]])
