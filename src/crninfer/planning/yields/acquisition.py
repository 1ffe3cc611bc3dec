"""What measuring each row is worth, given the rows already in the batch."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr

from crninfer.planning.prices import Floats
from crninfer.planning.yields.belief import Belief, Pending

Acquisition = Callable[[Pending], Floats]

_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


def expected_improvement(pending: Pending) -> Floats:
    """E[max(value − best, 0)]. Pending rows are believed to hit their means, which spreads a batch out."""
    return expected_excess(pending, pending.best)


def expected_excess(pending: Pending, level: float) -> Floats:
    """E[max(value − level, 0)]."""
    sd = np.sqrt(pending.variance)
    z = (pending.belief.mean - level) / sd
    return sd * np.maximum(z * ndtr(z) + np.exp(-z * z / 2 - _LOG_ROOT_TWO_PI), 0)


def sample_maxima(belief: Belief, rng: np.random.Generator, count: int = 10) -> Floats:
    """Draws of the best value, from a Gumbel law with the quartiles it has if rows are independent."""
    sd = np.sqrt(belief.variance)
    low, high = (belief.mean - 2 * sd).max(), (belief.mean + 8 * sd).max()
    levels = np.log([0.25, 0.5, 0.75])
    first, median, third = (
        brentq(lambda x, p: log_ndtr((x - belief.mean) / sd).sum() - p, low, high, args=(p,), xtol=1e-3)
        for p in levels
    )
    offsets = np.log(-levels)
    scale = abs(third - first) / (offsets[0] - offsets[2])
    return np.maximum(rng.gumbel(median + scale * offsets[1], scale, count), belief.best)


def gibbon(belief: Belief, maxima: Floats) -> Acquisition:
    """GIBBON (Moss, Leslie, González and Rayson): a lower bound on the information about the best value.

    A row adds its own information, plus half the log of the share of its variance that pending rows leave.
    """
    measured = belief.variance + belief.noise
    gap = (maxima[:, None] - belief.mean) / np.sqrt(belief.variance)
    hazard = np.exp(-gap * gap / 2 - _LOG_ROOT_TWO_PI - log_ndtr(gap))
    shrinkage = np.clip(hazard * (gap + hazard), 0, 1)
    information = -np.log1p(-belief.variance / measured * shrinkage).mean(axis=0) / 2
    return lambda pending: information + np.log((pending.variance + belief.noise) / measured) / 2


ACQUISITIONS: dict[str, Callable[[Belief, np.random.Generator], Acquisition]] = {
    "gibbon": lambda belief, rng: gibbon(belief, sample_maxima(belief, rng)),
    "ei": lambda belief, rng: expected_improvement,
}
