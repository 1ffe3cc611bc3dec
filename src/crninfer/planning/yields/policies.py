"""Ways to turn values and prices into a batch.

Price-scaled, price-subtracted, scan and greedy follow Schoepfer, Weinreich, Laplaza, Waser and Corminboeuf.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from crninfer.planning.prices import Basket, Floats
from crninfer.planning.yields.belief import Pending
from crninfer.planning.yields.choice import Choice, best_of
from crninfer.planning.yields.purchase import value_of_purchase

_RANKED = 100  # how far down its ranking scan or greedy looks


def random(choice: Choice) -> Basket:
    return _afford(choice.empty, range(len(choice.empty.allowed)))


def cost_blind(choice: Choice) -> Basket:
    return _by_score(choice, lambda values, cost: values)


def price_scaled(choice: Choice) -> Basket:
    """Divide value by 1 + ln(price). A price never helps: the divisor is at least 1, and scales up a loss."""

    def score(values: Floats, cost: Floats) -> Floats:
        divisor = 1 + np.log(np.maximum(cost, 1))
        return np.where(values > 0, values / divisor, values * divisor)

    return _by_score(choice, score)


def price_subtracted(choice: Choice) -> Basket:
    """Subtract price · max(value) / mean(price)."""
    return _by_score(choice, lambda values, cost: values - cost * abs(values.max()) / (cost.mean() or 1))


def cheapest_first(choice: Choice) -> Basket:
    """Open every second batch with the cheapest purchase; otherwise take the best rows that need none."""
    due = choice.measured // choice.empty.size % 2 == 0

    def pick(batch: Basket, pending: Pending) -> int:
        buying = batch.allowed & (batch.costs.outlay > 0)
        allowed = buying if due and buying.any() and not batch.rows else batch.allowed
        return best_of(choice.acquisition(pending), _cheapest(batch, allowed))

    return choice.fill(pick)


def scan(choice: Choice) -> Basket:
    """Go down the ranked batches to the first affordable one."""
    size = choice.empty.size
    ranking = _ranking(choice)
    while rows := list(islice(ranking, size)):
        batch = _afford(choice.empty, rows)
        if len(batch.rows) == size:
            return batch
    return _owned(choice)


def greedy(choice: Choice) -> Basket:
    """Grow the suggested batch until, taking its cheapest rows first, enough of them are affordable."""
    grown = np.zeros_like(choice.empty.allowed)
    for row in _ranking(choice):
        grown[row] = True
        batch = choice.empty
        while (allowed := grown & batch.allowed).any():
            batch = batch.add(best_of(-batch.costs.marginal, allowed))
        if len(batch.rows) == batch.size:
            return batch
    return _owned(choice)


def _by_score(choice: Choice, score: Callable[[Floats, Floats], Floats]) -> Basket:
    def pick(batch: Basket, pending: Pending) -> int:
        rows = np.flatnonzero(batch.allowed)
        return int(rows[score(choice.acquisition(pending)[rows], batch.costs.marginal[rows]).argmax()])

    return choice.fill(pick)


def _ranking(choice: Choice) -> Iterator[int]:
    """Rows in the order that a cost-blind planner with no budget would take them."""
    pending, left = Pending(choice.belief), np.ones_like(choice.empty.allowed)
    for _ in range(min(len(left), max(_RANKED, choice.empty.size))):
        row = best_of(choice.acquisition(pending), left)
        yield row
        left[row] = False
        pending = pending.add(row)


def _afford(batch: Basket, rows: Iterable[int]) -> Basket:
    for row in rows:
        if batch.allowed[row]:
            batch = batch.add(row)
    return batch


def _cheapest(batch: Basket, allowed: np.ndarray) -> np.ndarray:
    return allowed & (batch.costs.outlay == batch.costs.outlay[allowed].min())


def _owned(choice: Choice) -> Basket:
    """New conditions with what is owned; when those run out, the smallest purchase."""
    return choice.fill(
        lambda batch, pending: best_of(choice.acquisition(pending), _cheapest(batch, batch.allowed))
    )


POLICIES: dict[str, Callable[[Choice], Basket]] = {
    "value": value_of_purchase,
    "random": random,
    "cost-blind": cost_blind,
    "price-scaled": price_scaled,
    "price-subtracted": price_subtracted,
    "scan": scan,
    "greedy": greedy,
    "cheapest-first": cheapest_first,
}
