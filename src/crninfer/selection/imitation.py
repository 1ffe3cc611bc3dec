"""A network that fits only because it is flexible, as one does where a feed was not declared."""

from collections.abc import Iterator

import numpy as np

from crninfer.fitting.outcome import Outcome
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding
from crninfer.selection.search.prior import conserves_mass

_FEWEST = 5  # reactions; textbook open systems, such as logistic growth or a gene's expression, have fewer
_LEADING = 0.5  # the probability with which several runs can vouch for such a network
_BAND = 0.25, 0.75  # the quantiles of a curve that a swing must cross, which its noise does not


def _swings(curve: np.ndarray) -> int:
    """How often it goes from near its top to near its bottom, or back."""
    low, high = np.quantile(curve, _BAND)
    return int(np.count_nonzero(np.diff(curve[(curve < low) | (curve > high)] > high)))


def imitation(outcome: Outcome, problem: Problem, runs: int) -> Iterator[Finding]:
    """Reactions that outnumber the species and make matter from nothing can draw any few simple curves.

    Oscillations are beyond that, and so are several runs that single out one network.
    `runs` counts them before any was cut at a jump.
    """
    best = outcome.networks[0]
    size, species = len(best.estimates), len(best.network.species)
    if size < max(_FEWEST, species + 2) or conserves_mass(best.network.table, np.arange(size)):
        return
    if any(_swings(curve) > 3 for _, run in problem.traces for curve in run.T):
        return
    if runs == 1 or (best.probability or 0.0) < _LEADING:
        message = (
            f"It takes {size} reactions among {species} species to follow these curves, and they do not conserve "
            "mass, so they may only imitate the data. Declare any feed or withdrawal with --additions, and any "
            "unmeasured species with --hidden; or add runs from other starting amounts."
        )
        yield Finding("imitation", message, True)
