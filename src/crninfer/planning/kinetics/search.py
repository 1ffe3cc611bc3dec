"""Choose runs one at a time: first the starting values, within the budget, and then the sampling times."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crninfer.errors import ComputationError
from crninfer.planning.kinetics.aim import NO_EVIDENCE, Aim, Evidence
from crninfer.planning.kinetics.rivals import Rivals
from crninfer.planning.kinetics.sampling import Sampling, rounded
from crninfer.planning.prices import Basket, Costs
from crninfer.planning.runs.space import Space

Start = tuple[float, ...]
_DRAWS, _CLIMBS, _SWEEPS = 48, 3, 4
_COARSE, _FINE = (0.1, 0.3, 0.6), (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)  # across a range, besides its ends
_MOVED = 24  # samples, at most
_GOOD_ENOUGH = 0.95  # of the best run's gain, which the cheapest run that is chosen must reach


class Quote(NamedTuple):
    """Of two runs at one cost, the one that needs fewer doubtful species is the cheaper."""

    cost: float
    doubts: int


@dataclass(frozen=True, eq=False)
class Shop:
    """Runs as the rows of `Costs`: each needs the species that it starts with or is given."""

    space: Space
    prices: Mapping[str, float]
    owned: Sequence[str]
    run_cost: float
    size: int
    budget: float | None

    @cached_property
    def doubtful(self) -> set[str]:
        """The species that are neither in stock nor priced. One may be an intermediate that nobody can weigh out."""
        return {*self.space.record.species} - {*self.owned, *self.prices, *self.space.inherited}

    def doubts(self, start: Iterable[float]) -> list[str]:
        return [name for name in self.space.amounts(start) if name in self.doubtful]

    def batch(self, chosen: Sequence[Start], offers: Iterable[Start] = ()) -> Basket:
        """The batch that holds `chosen`, with `offers` as its further rows."""
        needs = [self.space.amounts(start) for start in (*chosen, *offers)]
        batch = Basket(Costs.of(needs, self.prices, self.run_cost).owning(self.owned), self.size, self.budget)
        for row in range(len(chosen)):
            batch = batch.add(row)
        return batch

    def quotes(self, chosen: Sequence[Start], offers: Iterable[Start]) -> dict[Start, Quote]:
        """What each of the offers that may come next would cost."""
        fresh = [
            start for start in dict.fromkeys(offers) if self.space.amounts(start) and start not in chosen
        ]
        batch, first = self.batch(chosen, fresh), len(chosen)
        rows = zip(fresh, batch.allowed[first:], batch.costs.marginal[first:].tolist())
        return {start: Quote(cost, len(self.doubts(start))) for start, allowed, cost in rows if allowed}


@dataclass(eq=False)
class RunSearch:
    rivals: Rivals
    aim: Aim
    sampling: Sampling
    shop: Shop
    rng: np.random.Generator
    evidence: Evidence = NO_EVIDENCE  # of the runs so far
    chosen: list[Start] = field(default_factory=list)
    _left: dict[Start, float] = field(default_factory=dict)  # the loss that a start would leave
    _rows: np.ndarray = field(init=False)  # the samples with which starts are compared

    def _levels(self, shares: Sequence[float] = _COARSE) -> np.ndarray:
        """[name, level] The values on offer."""
        low, high = self.shop.space.low, self.shop.space.high
        inner = [rounded(a + np.array(shares) * (b - a)).clip(a, b) for a, b in zip(low, high)]
        return np.column_stack([low, inner, high])

    def _by_time(self, start: Start, times: np.ndarray) -> Evidence:
        return self.aim.evidence(self.rivals.forecast(np.array(start), times))

    def next_run(self) -> tuple[Start, np.ndarray] | None:
        """Add the best run to the batch, and return its start and times; None without room or money."""
        quotes = self.shop.quotes(self.chosen, self._draws())
        if not quotes:
            return None
        self._left.clear()
        self._rows = self.sampling.regular
        cheapest = min(quotes.values())
        for start in sorted(quotes, key=self._score)[:_CLIMBS]:
            self._climb(start, Quote(np.inf, 0))
        self._climb(min((start for start in quotes if quotes[start] == cheapest), key=self._score), cheapest)
        least = min(self._left.values())
        if not np.isfinite(least):
            raise ComputationError(
                "A rival blows up in every run that was tried. Lower --range or --duration."
            )
        enough = least + (1 - _GOOD_ENOUGH) * abs(self.aim.loss(self.evidence) - least)
        quotes = self.shop.quotes(
            self.chosen, (start for start, left in self._left.items() if left <= enough)
        )
        start = min(quotes, key=lambda start: (quotes[start], self._left[start]))
        # The times suit the start, and then the start is tuned to those times.
        self._rows = self._schedule(self._by_time(start, self.sampling.times))
        self._left.clear()
        start = self._climb(start, quotes[start], _FINE)
        by_time = self._by_time(start, self.sampling.times)
        rows = self._schedule(by_time)
        self.chosen.append(start)
        self.evidence += by_time.over(rows)
        return start, self.sampling.times[rows]

    def _draws(self) -> list[Start]:
        """Random starts, mostly at the ends of their ranges, and also without what is dear or doubtful."""
        levels, low, high = self._levels(), self.shop.space.low, self.shop.space.high
        picks = self.rng.choice(levels.shape[1], (_DRAWS, len(low)), p=[0.3, 0.1, 0.1, 0.1, 0.4])
        drawn = np.vstack([levels[np.arange(len(low)), picks], high])
        alone = np.where(np.eye(len(low), dtype=bool), high, low)
        unpaid = self.shop.batch(self.chosen).costs
        to_buy = np.isin(self.shop.space.names, np.array(unpaid.items, str)[unpaid.prices > 0])
        lacking = to_buy | np.isin(self.shop.space.names, [*self.shop.doubtful])
        without = (np.where(each, low, drawn) for each in (to_buy, lacking))
        return list(map(tuple, np.vstack([drawn, alone, *without]).tolist()))

    def _score(self, start: Start) -> float:
        if start not in self._left:
            try:
                gained = self._by_time(start, self.sampling.times[self._rows]).over()
                left = self.aim.loss(self.evidence + gained)
            except ComputationError:
                left = np.array(np.inf)
            self._left[start] = float(left)
        return self._left[start]

    def _climb(self, start: Start, most: Quote, shares: Sequence[float] = _COARSE) -> Start:
        """Change one value at a time, among the runs that cost at most `most`."""
        for _ in range(_SWEEPS):
            before = start
            for i, levels in enumerate(self._levels(shares).tolist()):
                quotes = self.shop.quotes(self.chosen, ((*start[:i], x, *start[i + 1 :]) for x in levels))
                start = min([start, *(other for other in quotes if quotes[other] <= most)], key=self._score)
            if start == before:
                break
        return start

    def _schedule(self, by_time: Evidence) -> np.ndarray:
        """Move each sample to its best free time. Every third stays, to expose what no rival predicts."""
        rows = self.sampling.regular.copy()
        movable = (
            np.flatnonzero(np.arange(len(rows))[::-1] % 3 > 0) if len(rows) > 2 else np.arange(len(rows))
        )
        for sample in np.tile(self.rng.permutation(movable)[:_MOVED], 2):
            others = np.delete(rows, sample)
            left = self.aim.loss(self.evidence + by_time.over(others) + by_time)
            left[others] = np.inf
            rows[sample] = left.argmin()
        return np.sort(rows)
