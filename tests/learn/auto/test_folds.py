import numpy as np
from support.data import leaf_spectra, leaf_table, table_of

from napari_hsi.learn.auto.folds import search_sample, search_split
from napari_hsi.learn.dataset import Dataset


def test_folds_keep_groups_whole_and_cut_only_a_lone_class():
    table = leaf_table(90, groups=3)
    groups = np.where(table.label == 3, 0, table.group)
    samples = Dataset.of(table.assign_coords(group=("sample", groups)))
    for fold in search_split(samples, 3, 0):
        train, test = (part[samples.targets[part] < 2] for part in (fold.train, fold.test))
        assert not set(groups[train]) & set(groups[test])
        assert 2 in samples.targets[fold.train]


def test_the_sample_keeps_enough_of_a_rare_class():
    labels = np.r_[np.ones(5000, int), np.full(30, 2)]
    sample = search_sample(Dataset.of(table_of(leaf_spectra(labels), label=labels)), 400, 0)
    assert 380 < len(sample) <= 402
    assert (sample.targets == 1).sum() >= 20
