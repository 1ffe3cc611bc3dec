"""Choose runs one at a time: first the starting values, within the budget, and then the sampling times."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from crninfer.errors import ComputationError
from crninfer.planning.kinetics.contrast import NO_EVIDENCE, Evidence, Rivals
from crninfer.planning.kinetics.space import Space
from crninfer.planning.prices import Basket, Costs

Start = tuple[float, ...]
_DRAWS, _CLIMBS, _SWEEPS = 48, 3, 4
_MOVED = 24  # samples, at most
_GOOD_ENOUGH = 0.95  # of the best run's gain, which the cheapest run that is chosen must reach


@dataclass(frozen=True, eq=False)
class Shop:
    """Runs as the rows of `Costs`: each needs the species that it starts with."""

    species: Sequence[str]
    prices: Mapping[str, float]
    owned: Sequence[str]
    run_cost: float
    size: int
    budget: float | None

    def batch(self, chosen: Sequence[Start], offers: Iterable[Start] = ()) -> Basket:
        """The batch that holds `chosen`, with `offers` as its further rows."""
        needs = [
            [name for name, amount in zip(self.species, start) if amount] for start in (*chosen, *offers)
        ]
        batch = Basket(Costs.of(needs, self.prices, self.run_cost).owning(self.owned), self.size, self.budget)
        for row in range(len(chosen)):
            batch = batch.add(row)
        return batch

    def quotes(self, chosen: Sequence[Start], offers: Iterable[Start]) -> dict[Start, float]:
        """What each of the offers that may come next would cost."""
        fresh = [start for start in dict.fromkeys(offers) if any(start) and start not in chosen]
        batch, first = self.batch(chosen, fresh), len(chosen)
        rows = zip(fresh, batch.allowed[first:], batch.costs.marginal[first:].tolist())
        return {start: cost for start, allowed, cost in rows if allowed}


@dataclass(eq=False)
class RunSearch:
    rivals: Rivals
    space: Space
    shop: Shop
    rng: np.random.Generator
    chosen: list[Start] = field(default_factory=list)
    evidence: Evidence = NO_EVIDENCE
    confusion: float = 1.0
    _left: dict[Start, float] = field(default_factory=dict)  # the confusion that a start would leave

    def next_run(self) -> tuple[Start, np.ndarray] | None:
        """Add the best run to the batch, and return its start and times; None without room or money."""
        quotes = self.shop.quotes(self.chosen, self._draws())
        if not quotes:
            return None
        self._left.clear()
        cheapest = min(quotes.values())
        for start in sorted(quotes, key=self._score)[:_CLIMBS]:
            self._climb(start, np.inf)
        self._climb(min((start for start in quotes if quotes[start] == cheapest), key=self._score), cheapest)
        gain = self.confusion - min(self._left.values())
        if not np.isfinite(gain):
            raise ComputationError(
                "A rival blows up in every run that was tried. Lower --range or --duration."
            )
        enough = self.confusion - gain + (1 - _GOOD_ENOUGH) * abs(gain)
        quotes = self.shop.quotes(
            self.chosen, (start for start, left in self._left.items() if left <= enough)
        )
        start = min(quotes, key=lambda start: (quotes[start], self._left[start]))
        by_time = Evidence.by_time(self.rivals.forecast(np.array(start), self.space.times))
        rows = self._schedule(by_time)
        self.chosen.append(start)
        self.evidence += by_time.over(rows)
        self.confusion = float(self.rivals.confusion(self.evidence))
        return start, self.space.times[rows]

    def _draws(self) -> list[Start]:
        """Random starts, mostly at the ends of their ranges, each also without what must be bought."""
        levels, low = self.space.levels, self.space.low
        picks = self.rng.choice(levels.shape[1], (_DRAWS, len(low)), p=[0.3, 0.1, 0.1, 0.1, 0.4])
        drawn = np.vstack([levels[np.arange(len(low)), picks], self.space.high])
        alone = np.where(np.eye(len(low), dtype=bool), self.space.high, low)
        unpaid = self.shop.batch(self.chosen).costs
        to_buy = np.isin(self.shop.species, np.array(unpaid.items, str)[unpaid.prices > 0])
        return list(map(tuple, np.vstack([drawn, alone, np.where(to_buy, low, drawn)]).tolist()))

    def _score(self, start: Start) -> float:
        if start not in self._left:
            try:
                forecast = self.rivals.forecast(np.array(start), self.space.times[self.space.regular])
                left = self.rivals.confusion(self.evidence + Evidence.by_time(forecast).over())
            except ComputationError:
                left = np.array(np.inf)
            self._left[start] = float(left)
        return self._left[start]

    def _climb(self, start: Start, most: float) -> None:
        """Change one species at a time, among the runs that cost at most `most`."""
        for _ in range(_SWEEPS):
            before = start
            for i, levels in enumerate(self.space.levels.tolist()):
                quotes = self.shop.quotes(self.chosen, ((*start[:i], x, *start[i + 1 :]) for x in levels))
                start = min([start, *(other for other in quotes if quotes[other] <= most)], key=self._score)
            if start == before:
                return

    def _schedule(self, by_time: Evidence) -> np.ndarray:
        """Move each sample to its best free time. Every third stays, to expose what no rival predicts."""
        rows = self.space.regular.copy()
        movable = (
            np.flatnonzero(np.arange(len(rows))[::-1] % 3 > 0) if len(rows) > 2 else np.arange(len(rows))
        )
        for sample in np.tile(self.rng.permutation(movable)[:_MOVED], 2):
            others = np.delete(rows, sample)
            left = self.rivals.confusion(self.evidence + by_time.over(others) + by_time)
            left[others] = np.inf
            rows[sample] = left.argmin()
        return np.sort(rows)
