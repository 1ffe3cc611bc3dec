"""The conditions that best meet an objective, with limits that are likely to hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from crninfer.data.additions_table import AdditionsLike
from crninfer.errors import ComputationError, InputError
from crninfer.network.expressions import TIME
from crninfer.planning.optimise.caveats import caveats, extrapolations
from crninfer.planning.optimise.goal import Goal, expected
from crninfer.planning.optimise.search import Cube, Search
from crninfer.planning.price_list import PricesLike, read_prices
from crninfer.planning.runs.dosing import frame_of
from crninfer.planning.runs.earlier import HELD_RUN, require_spread
from crninfer.planning.runs.space import RangesLike, Space
from crninfer.results.draws import Draws
from crninfer.results.record import Record

_DRAWS = 1000  # which give a probability of 0.9 to ±0.01
_MOST_CONFIDENCE = 0.99  # beyond which too few of them could fail


@dataclass(frozen=True, eq=False)
class BestRun:
    conditions: dict[str, float]  # every starting value and condition, those of the dosing, and `time`
    predicted: float  # the objective's mean
    interval: tuple[float, float]  # its 95% limits
    probability: float  # that all the limits hold
    limits: (
        pd.DataFrame
    )  # each `limit`, the `value` of its left side with its `low` and `high`, and its `probability`
    cost: float | None
    extrapolated: tuple[str, ...]  # the names in which it leaves the data
    notes: tuple[str, ...]
    goal: Goal
    confidence: float

    def __repr__(self) -> str:
        where = ", ".join(f"{name} = {self.conditions[name]:.4g}" for name in self.chosen)
        odds = f", probability {self.probability:.0%}" * bool(self.goal.limits)
        return f"<BestRun: {self.goal.objective} = {self.predicted:.4g}{f' at {where}' * bool(where)}{odds}>"

    @property
    def chosen(self) -> list[str]:
        """The names that had a range."""
        return [[*self.conditions][i] for i in Cube.of(self.goal.space).free]

    @property
    def point(self) -> np.ndarray:
        return np.array([self.conditions[name] for name in self.goal.space.names])

    @property
    def additions(self) -> pd.DataFrame | None:
        """With a number in every cell."""
        made = self.goal.space.additions(self.point)
        return None if made is None else frame_of(made)


def draws_for(space: Space, count: int, rng: np.random.Generator) -> Draws:
    return Draws.of(space.record, HELD_RUN, space.setting(space.high), count, rng)


def optimise(
    result: Record,
    maximise: str | None = None,
    minimise: str | None = None,
    limits: str | Iterable[str] | None = None,
    ranges: RangesLike = None,
    *,
    additions: AdditionsLike = None,
    prices: PricesLike = None,
    confidence: float = 0.9,
    seed: int = 0,
) -> BestRun:
    """Choose the values that have ranges, and the time. docs/optimise.md describes the arguments."""
    _check(result, confidence, seed)
    space = Space.of(result, ranges, additions, explore=False)
    goal = Goal.of(
        space, maximise, minimise, [limits] if isinstance(limits, str) else limits or (), read_prices(prices)
    )
    cube, rng = Cube.of(space), np.random.default_rng(seed)
    draws = draws_for(space, _DRAWS, rng)
    point, time = cube.run(Search(goal, draws, cube, confidence, rng).best())
    outcomes = goal.outcomes(draws.solved, point, time)[:, 0]
    if not np.isfinite(predicted := float(expected(outcomes[:, 0]))):
        raise ComputationError(
            f"{goal.objective} has no value: the model blows up, or the formula divides by zero."
        )
    holds, conditions = goal.holds(outcomes), space.values(point) | {TIME: float(time[0])}
    probability = float(holds.all(axis=1).mean())
    peaks = expected(draws.linearised(space.setting(point), time * np.linspace(0, 1, 30) ** 2)).max(axis=0)
    beyond, notes = extrapolations(space, conditions, peaks), []
    if probability < confidence:
        notes.append(
            f"No run that was tried meets the limits with probability {confidence:.0%}; this one comes nearest."
        )
    if beyond:
        notes.append(
            f"This extrapolates: {'; '.join(beyond.values())}. The probability assumes that the laws hold there."
        )
    rows = [
        (text, *_described(side), chance)
        for text, side, chance in zip(goal.limits, outcomes.T[1::2], holds.mean(axis=0))
    ]
    return BestRun(
        conditions,
        predicted,
        _described(outcomes[:, 0])[1:],
        probability,
        pd.DataFrame(rows, columns=["limit", "value", "low", "high", "probability"]),
        float(goal.cost(point, time)[0]) if goal.prices else None,
        tuple(beyond),
        (*notes, *caveats(space, conditions)),
        goal,
        confidence,
    )


def _described(values: np.ndarray) -> tuple[float, float, float]:
    """The mean, and the 95% limits."""
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0.025, 0.975]) if len(finite) else (np.nan, np.nan)
    return float(expected(values)), float(low), float(high)


def _check(result: Any, confidence: Any, seed: Any) -> None:
    if not isinstance(result, Record):
        raise InputError("optimise needs a result; open a saved one with crninfer.load(folder).")
    require_spread(result)
    if not (isinstance(confidence, Real) and 0 < float(confidence) <= _MOST_CONFIDENCE):
        raise InputError(f"confidence must be above 0 and at most {_MOST_CONFIDENCE}, not {confidence!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError("seed must be a whole number of zero or more.")
