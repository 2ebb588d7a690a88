"""Simulated tables in which a few bands carry all the signal."""

import numpy as np

from support.data import table_of

PLANTED = [7, 22, 33]
PLANTED_NM = [470, 620, 730]


def planted_table(n=360, bands=40, effect=4.0, seed=0):
    """White noise, 10 nm apart from 400 nm; each class but the last is raised in one band."""
    labels = np.arange(n) % 4
    rows = np.random.default_rng(seed).standard_normal((n, bands), np.float32)
    for code, band in enumerate(PLANTED):
        rows[labels == code, band] += effect
    wavelengths = 400 + 10.0 * np.arange(bands)
    return table_of(rows + 10, wavelengths, label=labels + 1, group=np.arange(n) * 6 // n)


def planted_values(n=240):
    """The same noise, with a measured value that is the sum of the planted bands."""
    table = planted_table(n, effect=0)
    noise = np.random.default_rng(1).normal(0, 0.1, n)
    return table.assign_coords(label=("sample", table.values[:, PLANTED].sum(axis=1) + noise))
