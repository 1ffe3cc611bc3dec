"""Refine the leading scores by how finely each network's constants must be tuned.

BIC charges every constant ln N. Laplace's approximation charges more for one that the data pin down, such
as a spurious reaction that must be tiny, and less for one that they barely see. It needs a prior on the
constants, which BIC does not, so the score takes three parts of its charge to one of BIC's.
"""

from collections.abc import Sequence

import numpy as np

from crninfer.fitting.assessment.findings import share
from crninfer.fitting.residuals.quadratic import gram_rows
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.parallel import Workers
from crninfer.problem.parameters import Parameters
from crninfer.selection.search.pool import WINDOW, Scored, Search
from crninfer.selection.search.posterior import TEMPERING

_MEDIAN = 3.0  # of the prior μ / (μ + k)², in natural constants; its tail is heavy, for fast steps
_DISSENT = 0.2  # enough that nothing on which the searches disagree is called sure
_MOST = 600  # networks


def prior_widths(theta: Parameters, values: np.ndarray) -> np.ndarray:
    """[θ] One over the prior's density. A magnitude has a constant's prior, centred on its typical size."""
    broad = np.fmin((theta.size + values) ** 2 / theta.size, theta.bounds[1] - theta.bounds[0])
    return np.where(theta.positive, broad, 2 * theta.size)


def occam(shooting: Shooting, fit: Fit, laws: bool = False, centred: bool = False) -> float:
    """−2 ln of the share of the prior's volume that the data leave to the constants, with θ profiled out.

    With `laws`, the parameters of the rates are charged too: a magnitude as if its prior were as broad as a
    constant's, and one without a prior as if it could lie anywhere within twice its size. If that prior is
    `centred` on the magnitude's typical size, one that runs off to where it does nothing is still charged.
    """
    theta, found = shooting.problem.parameters, shooting.evaluate(fit)
    information = shooting.reduced(found).hessian if found.blocks.size else found.hessian
    shared, median = slice(theta.n_shared), _MEDIAN * shooting.problem.natural_k[fit.rows]
    charged = (theta.having("rate") & laws)[shared]
    width = (
        prior_widths(theta, fit.theta) if centred else np.where(theta.positive, 4 * fit.theta, 2 * theta.size)
    )
    width = np.where(theta.precision > 0, np.sqrt(2 * np.pi / np.maximum(theta.precision, 1e-300)), width)[
        shared
    ]
    information = information - np.diag(np.append(0 * median, theta.precision[shared] * charged))
    width = np.append((median + fit.k) ** 2 / median, np.where(charged, width, 1e3 * theta.size[shared]))
    scaled = information * width * width[:, None] / (2 * np.pi) + np.eye(len(width))
    rest = len(median) + np.flatnonzero(~charged)
    return float(np.linalg.slogdet(scaled)[1] - np.linalg.slogdet(scaled[np.ix_(rest, rest)])[1])


def refined(shooting: Shooting, ranked: Sequence[Scored], workers: Workers) -> list[Scored]:
    """The serious contenders, ranked again."""
    close = sum(score < ranked[0][0] + WINDOW + 4 for score, _ in ranked)
    leaders, each = ranked[: min(max(close, 4), _MOST)], np.log(max(shooting.n_values, 8.0))
    charges = workers.map(lambda entry: occam(shooting, entry[1]), leaders)
    scored = [
        (score + 0.75 * (charge - each * len(fit.rows)), fit)
        for (score, fit), charge in zip(leaders, charges)
    ]
    return sorted((entry for entry in scored if np.isfinite(entry[0])), key=lambda entry: entry[0]) or list(
        leaders
    )


def with_dissent(search: Search, ranked: list[Scored]) -> list[Scored]:
    """Where independent searches did not agree on the best network, they may all have missed a better one.

    The networks at which they ended, if these fit about as well, then keep a share of the probability.
    """
    if not search.dissent or search.confirmed:
        return ranked
    record, best = ranked[0]
    ends = (search.pool.get(rows.tobytes(), (np.inf, best))[1] for rows in search.dissent)
    rivals = {fit.rows.tobytes(): fit for fit in ends if fit.deviance < best.deviance + WINDOW}
    rivals.pop(best.rows.tobytes(), None)
    level = record + 2 * TEMPERING * np.log(max(len(rivals), 1) * (1 - _DISSENT) / _DISSENT)
    scored = {fit.rows.tobytes(): (score, fit) for score, fit in ranked}
    scored |= {key: (min(level, scored.get(key, (np.inf,))[0]), fit) for key, fit in rivals.items()}
    return sorted(scored.values(), key=lambda entry: entry[0])


def hiding_note(shooting: Shooting, fit: Fit, price: float) -> str:
    """How slow a reaction that is not in the network would have to be for the data not to call for it."""
    q, network = shooting.linearise(fit), shooting.problem.network
    gram = gram_rows(q, fit.rows)
    own = gram[:, fit.rows] + np.diag(1e-10 * q.diagonal[fit.rows] + 1e-100)
    curvature = q.diagonal - (gram * np.linalg.solve(own, gram)).sum(axis=0)
    absent = np.setdiff1d(np.flatnonzero(~shooting.problem.fixed), fit.rows)
    shares = np.sqrt(price / np.maximum(curvature[absent], 1e-200)) / shooting.problem.natural_k[absent]
    said = []
    if len(absent) and (typical := np.median(shares)) <= 1:
        said.append(
            "A typical reaction that is not listed could hide in these data if, over a run, it turned over "
            f"less than about {share(typical)} of its scarcest species."
        )
    if blind := np.count_nonzero(shares > 1):
        example = network.reactions[absent[shares.argmax()]].equation
        said.append(
            f"Of {len(absent):,} candidates, {blind:,} could hide even at full pace, such as {example}."
        )
    return " ".join(said)
