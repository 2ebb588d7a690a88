"""Simulated clusters."""

import numpy as np
from sklearn.datasets import make_blobs


def blobs(count):
    return make_blobs(900, 12, centers=count, random_state=count)[0].astype(np.float32)
