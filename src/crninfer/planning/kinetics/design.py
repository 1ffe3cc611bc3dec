"""The runs that best tell the credible networks apart."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crninfer.errors import InputError, nearest
from crninfer.planning.kinetics.contrast import Rivals, contenders
from crninfer.planning.kinetics.search import RunSearch, Shop
from crninfer.planning.kinetics.sheet import PlannedRun, initial_table, run_names, sheet_of
from crninfer.planning.kinetics.space import (
    HELD_RUN,
    RangesLike,
    Space,
    choices,
    in_stock,
    loadings,
    setting_of,
)
from crninfer.planning.price_list import PricesLike, read_prices
from crninfer.results.record import Record

_FAINT = 4.0  # a deviance that noise alone often gives


@dataclass(frozen=True, eq=False)
class Design:
    rivals: Rivals
    runs: tuple[PlannedRun, ...]
    deviance: np.ndarray  # [j, i] what rival j is expected to lose if rival i is true
    notes: tuple[str, ...]

    @property
    def total(self) -> float:
        return sum(run.cost for run in self.runs)

    @property
    def sheet(self) -> pd.DataFrame:
        """The table to fill in."""
        return sheet_of(self.rivals.record, self.runs)

    @property
    def initial(self) -> pd.DataFrame:
        """The starting values of the earlier runs and of these, for `infer`."""
        return initial_table(self.rivals.record, self.runs)

    @property
    def contrasts(self) -> pd.DataFrame:
        """Each rival against the best network: the deviance by which the true one of the two would gain."""
        return pd.DataFrame(
            {
                "network": np.arange(2, len(self.deviance) + 1),
                "probability": self.rivals.probability[1:],
                "if_best_is_true": self.deviance[1:, 0],
                "if_it_is_true": self.deviance[0, 1:],
            }
        )


def design(
    result: Record,
    prices: PricesLike = None,
    batch: int = 1,
    budget: float | None = None,
    seed: int = 0,
    *,
    ranges: RangesLike = None,
    duration: float | None = None,
    samples: int | None = None,
    run_cost: float = 0.0,
    sample_cost: float = 0.0,
    owned: Iterable[str] = (),
) -> Design:
    """Plan the next runs from a result of `infer`. docs/design.md describes the arguments."""
    if not isinstance(result, Record):
        raise InputError("design needs a result of infer; open a saved one with crninfer.load(folder).")
    contenders(result)
    if not (0 <= run_cost < math.inf and 0 <= sample_cost < math.inf and seed >= 0):
        raise InputError("The cost of a run, the cost of a sample and the seed must each be zero or more.")
    space, listed = Space.of(result, ranges, duration, samples), read_prices(prices)
    stock = _inventory(result, listed, [owned] if isinstance(owned, str) else list(owned))
    shop = Shop(choices(result), listed, stock, run_cost + space.samples * sample_cost, batch, budget)
    rivals = Rivals.of(result, space)
    search = RunSearch(rivals, space, shop, np.random.default_rng(seed))
    found = list(iter(search.next_run, None))
    if not found:
        raise InputError(f"budget: no run within the ranges costs as little as {budget:g}.")
    bought = shop.batch(search.chosen)
    rows = zip(run_names(result, len(found)), found, bought.charges, bought.purchases)
    runs = tuple(PlannedRun(name, np.array(start), times, *bill) for name, (start, times), *bill in rows)  # type: ignore[arg-type]
    deviance = search.evidence.deviance()
    return Design(rivals, runs, deviance, (*_caveats(result, deviance), *_purchase_notes(shop, runs)))


def _inventory(record: Record, prices: Mapping[str, float], owned: list[str]) -> list[str]:
    for name in owned:
        if name not in choices(record):
            raise InputError(f"owned: {name!r} is not a species.{nearest(name, record.species)}")
    if prices and prices.keys().isdisjoint(choices(record)):
        hint = nearest(next(iter(prices)), record.species)
        raise InputError(f"prices: no item is one of the species {', '.join(record.species)}.{hint}")
    return [*in_stock(record), *loadings(record), *owned]


def _caveats(record: Record, deviance: np.ndarray) -> Iterable[str]:
    credible = len(record.credible)
    if not record.adequate:
        yield "No network fits the earlier data, so the truth is probably not among these rivals."
    if held := [name for name in record.data.conditions if name not in choices(record)]:
        setting, run = setting_of(record, np.zeros(len(record.species))), record.data.runs[HELD_RUN]
        yield f"Hold {', '.join(f'{name} at {setting[name]:g}' for name in held)}, as in run {run.name}."
    if credible == 1:
        yield "One network holds 95% of the probability already. This tests it against the runners-up."
    if credible > len(deviance):
        yield f"Of the {credible} credible networks, the first {len(deviance)} were compared."
    close = [
        j for j in range(1, len(deviance))[: max(credible - 1, 1)] if deviance[[0, j], [j, 0]].max() < _FAINT
    ]
    if close:
        yield (
            f"This will hardly tell network 1 from {', '.join(str(j + 1) for j in close)}. "
            "Wider ranges, a longer run, more samples or a larger batch may."
        )


def _purchase_notes(shop: Shop, runs: tuple[PlannedRun, ...]) -> Iterable[str]:
    if len(runs) < shop.size:
        yield f"Only {len(runs)} of {shop.size}: no other run is left within the ranges and the budget."
    used = np.any([run.start for run in runs], axis=0)
    new = [
        name for name, needed in zip(shop.species, used) if needed and name not in (*shop.owned, *shop.prices)
    ]
    if new:
        yield (
            f"No earlier run started with {', '.join(new)}, and no price is given, so this is taken as free. "
            f"Rule out what cannot be had, as with --range '{new[0]}=0'."
        )
