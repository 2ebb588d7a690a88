"""Confidence intervals of scores, from what they become as each group is left out in turn."""

import numpy as np

from napari_hsi.core.errors import RecipeError
from napari_hsi.core.typing import Floats, Indices


def check_level(level: float) -> None:
    """Refuse a confidence level that is not a share."""
    if not isinstance(level, float) or not 0 < level < 1:
        raise RecipeError(f"The level is a share between 0 and 1, such as 0.95, not {level!r}.")


def jackknife_variance(left_out: Floats) -> float:
    """Return the variance of a score, given its value without each group."""
    return float((len(left_out) - 1) * np.var(left_out))


def t_interval(value: float, variance: float, groups: int, level: float) -> tuple[float, float]:
    """Return Student's interval."""
    from scipy.special import stdtrit

    reach = float(stdtrit(groups - 1, (1 + level) / 2)) * variance**0.5
    return value - reach, value + reach


def share_interval(share: float, size: float, groups: int, level: float) -> tuple[float, float]:
    """Return the interval of a share that is as sure as one of ``size`` independent samples.

    The size shrinks for few groups, after Korn and Graubard (1998), Survey Methodology 24,
    193-201. The interval is Wilson's, widened to Clopper and Pearson's at 0 and 1.
    """
    from scipy.special import ndtri

    z, t = float(ndtri((1 + level) / 2)), t_interval(0, 1, groups, level)[1]
    pull = t**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    edge = ((1 - level) / 2) ** (1 / (size * (z / t) ** 2))
    return float(np.clip(centre - reach, 0, edge)), float(np.clip(centre + reach, 1 - edge, 1))


def effective_size(values: Floats, groups: Indices) -> float:
    """Return how many independent samples would tell as much about the mean of these values."""
    sizes = np.bincount(groups)
    used, count = sizes > 0, len(values)
    if (n_groups := int(used.sum())) == count or not (total := np.var(values)):
        return float(n_groups)
    means = np.bincount(groups, values)[used] / sizes[used]
    between = sizes[used] @ (means - values.mean()) ** 2
    within = (count * total - between) / (count - n_groups)
    typical = sizes @ sizes / count
    of_groups = max(between / (n_groups - 1) - within, 0) / (count / n_groups)
    return float(count / (1 + (typical - 1) * of_groups / (of_groups + within)))
