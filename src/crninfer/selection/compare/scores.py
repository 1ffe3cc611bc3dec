"""The evidence for each fitted model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.selection.search.evidence import occam, prior_widths

# Before the data, each further parameter makes a model e times less probable. Laplace's approximation alone
# charges nothing for one that the data cannot see, which would leave a model level with its own special case.
_EACH = 2.0


class Entry(NamedTuple):
    score: float  # −2 ln of the evidence
    shooting: Shooting
    fit: Fit


def score_of(shooting: Shooting, fit: Fit) -> float:
    """Laplace's approximation for the parameters of the rates, and BIC's charge for every other unknown."""
    theta = shooting.problem.parameters
    rates, others = theta.having("rate"), ~theta.having("rate", "flaw")
    charge = occam(shooting, fit, laws=True, centred=True) + others.sum() * np.log(shooting.n_values)
    charge += _EACH * (len(fit.k) + rates.sum())
    if (own := rates & (np.arange(len(theta)) >= theta.n_shared)).any():  # which `occam` leaves to the runs
        se = Curvature.at(shooting, fit.point, shooting.evaluate(fit)).se[len(fit.k) :]
        charge += np.log1p((prior_widths(theta, fit.theta)[own] / se[own]) ** 2 / (2 * np.pi)).sum()
    return float(np.nan_to_num(fit.deviance + charge, nan=np.inf))


def _size(entry: Entry) -> int:
    return len(entry.fit.k) + sum(slot.role != "flaw" for slot in entry.shooting.problem.parameters.slots)


def ranking(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    """Best first. A model whose further unknowns buy no better fit is charged no less than the smaller one.

    Its fit may lie far out along a valley, where the data see nothing and Laplace's approximation fails.
    """
    found: dict[str, Entry] = {}
    for name, entry in sorted(entries.items(), key=lambda pair: _size(pair[1])):
        score = entry.score
        for other in found.values():
            more = _size(entry) - _size(other)
            if more and (behind := entry.fit.deviance - other.fit.deviance + _EACH * more) > 0:
                score = max(score, other.score + behind)
        found[name] = entry._replace(score=score)
    return dict(sorted(found.items(), key=lambda pair: pair[1].score))
