"""The default policy: buy a compound when what it unlocks beats what is owned, for the money."""

from collections.abc import Iterator

import numpy as np

from crninfer.planning.prices import Basket, Costs, Floats, Rows
from crninfer.planning.yields.acquisition import expected_improvement
from crninfer.planning.yields.belief import Pending
from crninfer.planning.yields.choice import Choice, best_of

EFFORT = 0.07
"""The bench work of an experiment, as a share of a typical price. Lower is thriftier and slower."""

_OFFERS = 8
_ROWS_AN_OFFER = 24
_DRAWS = 256


def value_of_purchase(choice: Choice) -> Basket:
    """Take each row from the offer with the largest gain / (price + effort).

    An offer is a set of items to buy, and its gain is the expected improvement of the best of the rows
    that it unlocks. Buying nothing offers the improvement of one row. Only ratios of prices enter, so
    the currency does not matter.
    """
    draws = choice.rng.standard_normal((_ROWS_AN_OFFER, _DRAWS))
    effort = EFFORT * _typical_price(choice.empty.costs)

    def pick(batch: Basket, pending: Pending) -> int:
        improvement = expected_improvement(pending)
        expense = batch.costs.marginal + effort

        def rate(rows: Rows) -> float:
            unlocked = _joint_gain(pending, rows, draws) if batch.costs.outlay[rows[0]] else 0.0
            return max(unlocked, improvement[rows[0]]) / expense[rows[0]]

        row = int(max(_offers(batch, improvement / expense), key=rate)[0])
        if choice.acquisition_name == "ei":
            return row
        return best_of(choice.acquisition(pending), _alike(batch, row) & (expense <= expense[row]))

    return choice.fill(pick)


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


def _joint_gain(pending: Pending, rows: Rows, draws: Floats) -> float:
    factor = np.linalg.cholesky(pending.covariance(rows) + 1e-8 * np.eye(len(rows)))
    samples = pending.belief.mean[rows, None] + factor @ draws[: len(rows)]
    return float(np.maximum(samples.max(axis=0) - pending.best, 0).mean())
