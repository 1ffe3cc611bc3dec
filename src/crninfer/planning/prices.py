"""Prices, inventory, budget and batch, whatever the experiments are for.

An experiment is a row. It has a cost of its own, paid every time, and it needs items, each paid once.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crninfer.errors import InputError

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

NOTHING = -1
"""Fills a slot of `Costs.needs` that asks for no item."""

_ROUNDING = 1e-12  # so that 0.1 + 0.2 fits a budget of 0.3, in any currency


@dataclass(frozen=True, eq=False)
class Costs:
    """What each row would cost now. An owned item is one whose price has fallen to zero."""

    items: tuple[str, ...]
    listed: Floats  # [item], the price list
    prices: Floats  # [item], what is left to pay
    needs: Rows  # [row, slot], an item or NOTHING; no item twice in a row
    fixed: Floats  # [row]
    remoteness: Callable[[int], Floats] | None = None
    """For a given item, the share of each item's listed price that is left to pay once it is owned."""

    @classmethod
    def of(cls, needs: Sequence[Iterable[str]], prices: Mapping[str, float], fixed: ArrayLike = 0.0) -> Costs:
        """From the names that each row needs, with nothing owned. A name without a price is free."""
        number = {item: i for i, item in enumerate(prices)}
        wanted = [sorted({number[item] for item in row if item in number}) for row in needs]
        slots = np.full((len(wanted), max(map(len, wanted), default=0)), NOTHING)
        for row, items in zip(slots, wanted):
            row[: len(items)] = items
        listed = np.array(list(prices.values()), dtype=float)
        return cls(tuple(prices), listed, listed, slots, np.zeros(len(wanted)) + np.asarray(fixed, float))

    @cached_property
    def _due(self) -> Floats:
        return np.append(self.prices, 0.0)[self.needs]

    @cached_property
    def missing(self) -> Rows:
        """`needs`, without the items that are owned or free."""
        return np.where(self._due > 0, self.needs, NOTHING)

    @cached_property
    def outlay(self) -> Floats:
        """[row] The price of the items that a row still needs."""
        return self._due.sum(axis=1)

    @cached_property
    def marginal(self) -> Floats:
        """[row] The whole cost of running a row next."""
        return self.fixed + self.outlay

    def to_buy(self, row: int) -> dict[str, float]:
        return {self.items[i]: float(self.prices[i]) for i in self.missing[row] if i != NOTHING}

    def owning(self, names: Iterable[str]) -> Costs:
        """The costs with these items in the inventory."""
        held = set(names)
        return self._holding(np.flatnonzero([item in held for item in self.items]))

    def after(self, rows: int | Sequence[int] | Rows) -> Costs:
        """The costs once these rows have been run."""
        items = np.unique(self.needs[rows])
        return self._holding(items[items != NOTHING])

    def among(self, rows: Rows) -> Costs:
        """The same inventory, for these rows alone."""
        return replace(self, needs=self.needs[rows], fixed=self.fixed[rows])

    def _holding(self, items: Rows) -> Costs:
        prices = self.prices.copy()
        prices[items] = 0.0
        if self.remoteness:
            for item in items:
                prices = np.minimum(prices, self.listed * self.remoteness(item))
        return self if np.array_equal(prices, self.prices) else replace(self, prices=prices)


@dataclass(frozen=True, eq=False)
class Basket:
    """Rows chosen so far. It cannot overspend, repeat a row or charge an item twice."""

    costs: Costs  # with the purchases of `rows` already owned
    size: int
    budget: float | None = None
    rows: tuple[int, ...] = ()
    charges: tuple[float, ...] = ()
    purchases: tuple[dict[str, float], ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.size, int | np.integer) or self.size < 1:
            raise InputError(f"batch must be a whole number of at least 1, not {self.size!r}.")
        if self.budget is not None and not self.budget >= 0:
            raise InputError(f"budget must be zero or more, not {self.budget}.")

    @property
    def total(self) -> float:
        return float(sum(self.charges))

    @cached_property
    def allowed(self) -> NDArray[np.bool_]:
        """[row] Which rows may come next: none once the batch is full."""
        limit = np.inf if self.budget is None else self.budget * (1 + _ROUNDING)
        allowed = (self.total + self.costs.marginal <= limit) & (len(self.rows) < self.size)
        allowed[list(self.rows)] = False
        return allowed

    def add(self, row: int) -> Basket:
        if not self.allowed[row]:
            raise ValueError(f"row {row} is taken, or the batch has no room or money for it")
        return replace(
            self,
            costs=self.costs.after(row),
            rows=(*self.rows, int(row)),
            charges=(*self.charges, float(self.costs.marginal[row])),
            purchases=(*self.purchases, self.costs.to_buy(row)),
        )
