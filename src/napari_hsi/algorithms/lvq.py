"""Learning vector quantisation (Kohonen's LVQ1), in small batches."""

import numpy as np

from napari_hsi.algorithms.kmeans import kmeans, nearest
from napari_hsi.core.typing import Array, Floats

BATCH = 32
UPDATES = 200
RATE = 0.02


def lvq(rows: Floats, labels: Array, per_class: int, *, seed: int = 0) -> tuple[Floats, Array]:
    """Return prototypes and the label of each. A row belongs to its nearest prototype's class.

    Prototypes start as each class's k-means centres. Each is then pulled towards the rows that it
    wins rightly and pushed from those that it wins wrongly, at a rate that falls to zero.
    """
    classes = np.unique(labels)
    starts = [kmeans(rows[labels == label], per_class, seed=seed) for label in classes]
    owners = np.repeat(classes, [len(start) for start in starts])
    start = np.vstack(starts)
    prototypes, rng = start.copy(), np.random.default_rng(seed)
    for rate in np.linspace(RATE, 0, UPDATES, endpoint=False):
        batch = rng.integers(len(rows), size=BATCH)
        winners = nearest(rows[batch], prototypes)
        pulls = np.where(owners[winners] == labels[batch], rate, -rate)
        moves = (winners == np.arange(len(owners))[:, None]) * pulls
        prototypes += moves @ (rows[batch] - prototypes[winners])
    # Where classes overlap heavily, the pushes can drive prototypes away for good.
    best = max(prototypes, start, key=lambda found: (owners[nearest(rows, found)] == labels).sum())
    return best, owners
