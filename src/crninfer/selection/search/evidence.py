"""Refine the leading scores by how finely each network's constants must be tuned.

BIC charges every constant ln N. Laplace's approximation charges more for one that the data pin down, such
as a spurious reaction that must be tiny, and less for one that they barely see. It needs a prior on the
constants, which BIC does not, so the score takes the mean of the two charges.
"""

from collections.abc import Sequence

import numpy as np

from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.parallel import Workers
from crninfer.selection.search.pool import WINDOW, Scored

_MEDIAN = 3.0  # of the prior μ / (μ + k)², in natural constants; its tail is heavy, for fast steps
_MOST = 600  # networks


def _occam(shooting: Shooting, fit: Fit) -> float:
    """−2 ln of the share of the prior's volume that the data leave, with θ profiled out."""
    median, m = _MEDIAN * shooting.problem.natural_k[fit.rows], len(fit.rows)
    found = shooting.evaluate(fit)
    information = shooting.reduced(found).hessian if found.blocks.size else found.hessian
    width = np.append((median + fit.k) ** 2 / median, 1e3 * shooting.problem.parameters.size)[
        : len(information)
    ]
    scaled = information * width * width[:, None] / (2 * np.pi) + np.eye(len(width))
    return float(np.linalg.slogdet(scaled)[1] - np.linalg.slogdet(scaled[m:, m:])[1])


def refined(shooting: Shooting, ranked: Sequence[Scored], workers: Workers) -> list[Scored]:
    """The serious contenders, ranked again."""
    close = sum(score < ranked[0][0] + WINDOW + 4 for score, _ in ranked)
    leaders, each = ranked[: min(max(close, 4), _MOST)], np.log(max(shooting.n_values, 8.0))
    charges = workers.map(lambda entry: _occam(shooting, entry[1]), leaders)
    scored = [
        (score + (charge - each * len(fit.rows)) / 2, fit) for (score, fit), charge in zip(leaders, charges)
    ]
    return sorted((entry for entry in scored if np.isfinite(entry[0])), key=lambda entry: entry[0]) or list(
        leaders
    )
