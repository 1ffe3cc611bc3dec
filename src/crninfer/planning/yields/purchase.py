"""The default policy: buy a compound when what it unlocks beats what is owned, for the money."""

from collections.abc import Iterator

import numpy as np

from crninfer.planning.prices import Basket, Costs, Floats, Rows
from crninfer.planning.yields.acquisition import expected_excess
from crninfer.planning.yields.belief import Pending
from crninfer.planning.yields.choice import Choice, best_of

EFFORT = 0.14
"""The bench work of an experiment, as a share of a typical price. Lower is thriftier and slower."""

_HASTE = (
    10.0  # how much dearer a batch's further purchases count, since the first one's results may spare them
)
_HEADROOM = 0.1  # in standard units; there is always this much to gain, even at the ceiling
_OFFERS = 8
_ROWS_AN_OFFER = 24
_DRAWS = 256


def value_of_purchase(choice: Choice) -> Basket:
    """Buy if some offer has a larger gain / (price + effort) than what is owned.

    An offer is a set of items to buy, and its gain is the expected improvement of the best of the rows
    that it unlocks. Buying nothing offers the improvement of one row. Between purchases the expense counts
    twice over, as gain / expense²: the price of an untried compound is known, and its gain is mostly a guess.
    Only ratios of prices enter, so the currency does not matter.
    """
    draws = choice.rng.standard_normal((_ROWS_AN_OFFER, _DRAWS))
    effort = EFFORT * _typical_price(choice.empty.costs)

    def pick(batch: Basket, pending: Pending) -> int:
        (low, high), outlay = _room(pending), batch.costs.outlay
        improvement = expected_excess(pending, low) - (expected_excess(pending, high) if high < np.inf else 0)
        expense = batch.costs.fixed + effort + outlay * (_HASTE if any(batch.purchases) else 1.0)

        def rate(rows: Rows) -> float:
            best = _best_values(pending, rows, draws).clip(low, high).mean() if outlay[rows[0]] else low
            return max(best - low, improvement[rows[0]]) / expense[rows[0]]

        rates = {int(rows[0]): rate(rows) for rows in _offers(batch, improvement / expense)}
        row = max(rates, key=lambda row: rates[row])
        if outlay[row]:
            row = max((row for row in rates if outlay[row]), key=lambda row: rates[row] / expense[row])
        if choice.acquisition_name == "ei":
            return row
        return best_of(choice.acquisition(pending), _alike(batch, row) & (expense <= expense[row]))

    return choice.fill(pick)


def _room(pending: Pending) -> tuple[float, float]:
    """The values between which a gain counts. A yield that is predicted at over 100% is worth no more than that."""
    belief = pending.belief
    low = max(min(pending.best, belief.ceiling - _HEADROOM), belief.best)
    return low, max(belief.ceiling, low + _HEADROOM)


def _typical_price(costs: Costs) -> float:
    """The geometric mean of the listed prices; failing those, of the rows' own costs."""
    for amounts in (costs.listed, costs.fixed):
        if amounts.any():
            return float(np.exp(np.log(amounts[amounts > 0]).mean()))
    return 1.0


def _alike(batch: Basket, row: int) -> np.ndarray:
    """The allowed rows that call for the same purchases as `row`."""
    return batch.allowed & (batch.costs.missing == batch.costs.missing[row]).all(axis=1)


def _offers(batch: Basket, promise: Floats) -> Iterator[Rows]:
    """The leading rows, best first, of each of the most promising offers."""
    left = batch.allowed.copy()
    for _ in range(_OFFERS):
        if left.any():
            rows = np.flatnonzero(_alike(batch, best_of(promise, left)))
            left[rows] = False
            yield rows[np.argsort(-promise[rows], kind="stable")[:_ROWS_AN_OFFER]]


def _best_values(pending: Pending, rows: Rows, draws: Floats) -> Floats:
    """[draw] The best value among these rows."""
    factor = np.linalg.cholesky(pending.covariance(rows) + 1e-8 * np.eye(len(rows)))
    return (pending.belief.mean[rows, None] + factor @ draws[: len(rows)]).max(axis=0)
