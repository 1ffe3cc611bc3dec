"""The runs that best tell the credible networks apart, or that best tighten the parameters."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crninfer.data.additions_table import AdditionsLike
from crninfer.errors import InputError, nearest
from crninfer.planning.kinetics.aim import Aim
from crninfer.planning.kinetics.contrast import Contrast
from crninfer.planning.kinetics.precision import Precision
from crninfer.planning.kinetics.rivals import Rivals, contenders
from crninfer.planning.kinetics.sampling import Sampling
from crninfer.planning.kinetics.search import RunSearch, Shop
from crninfer.planning.kinetics.sheet import PlannedRun, additions_table, initial_table, run_names, sheet_of
from crninfer.planning.price_list import PricesLike, read_prices
from crninfer.planning.runs.earlier import HELD_RUN, in_stock, levels_seen
from crninfer.planning.runs.space import RangesLike, Space
from crninfer.results.record import Record

_FAINT = 4.0  # a deviance that noise alone often gives
# The weight of the best network's precision beside the contrast. A search may have missed the truth, and a run that
# pins the constants down also shows what is missing. Weights from 0 to 1 did about equally well in trials.
_HEDGE = 0.3
_SLIGHT = 0.9  # of an interval's width, if a run leaves so much


@dataclass(frozen=True, eq=False)
class Design:
    rivals: Rivals
    runs: tuple[PlannedRun, ...]
    deviance: np.ndarray  # [j, i] what rival j is expected to lose if rival i is true
    precision: (
        pd.DataFrame
    )  # each `quantity`, its `value`, and its 95% half-width `now` and `after` these runs
    notes: tuple[str, ...]

    @property
    def total(self) -> float:
        return sum(run.cost for run in self.runs)

    @property
    def sheet(self) -> pd.DataFrame:
        """The table to fill in."""
        return sheet_of(self.rivals.space, self.runs)

    @property
    def initial(self) -> pd.DataFrame:
        """The starting values of the earlier runs and of these, for the next analysis."""
        return initial_table(self.rivals.space, self.runs)

    @property
    def additions(self) -> pd.DataFrame | None:
        """Those of the earlier runs and of these, if any has some."""
        return additions_table(self.rivals.space, self.runs)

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
    target: str | Iterable[str] = (),
    ranges: RangesLike = None,
    additions: AdditionsLike = None,
    duration: float | None = None,
    samples: int | None = None,
    run_cost: float = 0.0,
    sample_cost: float = 0.0,
    owned: Iterable[str] = (),
) -> Design:
    """Plan the next runs from a result. docs/design.md describes the arguments."""
    if not isinstance(result, Record):
        raise InputError("design needs a result; open a saved one with crninfer.load(folder).")
    models, targets = contenders(result), _listed(target)
    if not (0 <= run_cost < math.inf and 0 <= sample_cost < math.inf and seed >= 0):
        raise InputError("The cost of a run, the cost of a sample and the seed must each be zero or more.")
    space, listed = Space.of(result, ranges, additions, explore=True), read_prices(prices)
    sampling, stock = Sampling.of(space, duration, samples), _inventory(result, listed, _listed(owned))
    shop = Shop(space, listed, stock, run_cost + sampling.samples * sample_cost, batch, budget)
    rivals = Rivals.of(space, sampling, models[:1] if targets else models)
    aim = _aim(rivals, targets)
    search = RunSearch(rivals, aim, sampling, shop, np.random.default_rng(seed))
    found = list(iter(search.next_run, None))
    if not found:
        raise InputError(f"budget: no run within the ranges costs as little as {budget:g}.")
    bought = shop.batch(search.chosen)
    rows = zip(run_names(result, len(found)), found, bought.charges, bought.purchases)
    runs = tuple(PlannedRun(name, np.array(start), times, *bill) for name, (start, times), *bill in rows)  # type: ignore[arg-type]
    first, sums = aim.terms[0][1], search.evidence.parts[0]
    if isinstance(first, Contrast):
        deviance, precision = first.deviance(sums), pd.DataFrame(columns=Precision.COLUMNS)
        caveats = [*_caveats_of_contrast(result, deviance)]
    else:
        assert isinstance(first, Precision)
        deviance, precision = np.zeros((1, 1)), first.table(sums)
        caveats = [*_caveats_of_precision(result, precision)]
    notes = (*caveats, *_held(space), *space.dosing_notes, *_purchase_notes(shop, runs))
    return Design(rivals, runs, deviance, precision, notes)


def _listed(given: str | Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _aim(rivals: Rivals, targets: list[str]) -> Aim:
    precision = Precision.of(rivals, targets)
    if len(rivals.models) > 1:
        hedge = [(_HEDGE, precision)] if precision and rivals.record.command == "infer" else []
        return Aim(((1.0, Contrast(rivals.probability)), *hedge))
    if precision is None:
        raise InputError("This result has one network, and no fitted parameter that a new run could tighten.")
    return Aim(((1.0, precision),))


def _inventory(record: Record, prices: Mapping[str, float], owned: list[str]) -> list[str]:
    for name in owned:
        if name not in (*record.species, *record.data.conditions):
            raise InputError(f"owned: {name!r} is not a species.{nearest(name, record.species)}")
    if prices and prices.keys().isdisjoint((*record.species, *record.data.conditions)):
        hint = nearest(next(iter(prices)), record.species)
        raise InputError(f"prices: no item is one of the species {', '.join(record.species)}.{hint}")
    return [*in_stock(record), *levels_seen(record), *owned]


def _held(space: Space) -> Iterable[str]:
    seen, low, high = levels_seen(space.record), space.values(space.low), space.values(space.high)
    if held := [
        f"{name} at {low[name]:g}" for name, x in seen.items() if low[name] == high[name] == x[HELD_RUN]
    ]:
        yield f"Hold {', '.join(held)}, as in run {space.record.data.runs[HELD_RUN].name}."


def _caveats_of_precision(record: Record, table: pd.DataFrame) -> Iterable[str]:
    if not record.adequate:
        yield "The model does not fit the earlier data, so narrower intervals may only look more certain."
    if len(record.credible) > 1:
        yield "This takes the best network as true. Without --target, the plan tells the networks apart."
    if stuck := table.quantity[table.after > _SLIGHT * table.now].tolist():
        yield f"This will hardly tighten {', '.join(stuck)}. Wider ranges, more samples or a larger batch may."


def _caveats_of_contrast(record: Record, deviance: np.ndarray) -> Iterable[str]:
    credible = len(record.credible)
    if not record.adequate:
        yield "No network fits the earlier data, so the truth is probably not among these rivals."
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
    if new := [*dict.fromkeys(name for run in runs for name in shop.doubts(run.start))]:
        yield (
            f"No earlier run started with {', '.join(new)}, and no price is given, so this is taken as free. "
            f"Rule out what cannot be had, as with --range '{new[0]}=0'."
        )
