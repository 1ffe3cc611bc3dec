"""The objective and the limits, as formulas of a run at the moment when it is stopped."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.data.additions import VOLUME_NAME
from crninfer.errors import InputError, nearest
from crninfer.network.expressions import (
    COMPARISONS,
    TIME,
    Apply,
    Expression,
    names,
    parse,
    product,
    substitute,
    total,
)
from crninfer.ode.formulas import Formulas
from crninfer.planning.runs.dosing import amounts_by, volumes_at
from crninfer.planning.runs.space import Space
from crninfer.results.predict import Setting
from crninfer.results.sums import parts_of

COST = "cost"
Predict = Callable[[Setting, np.ndarray, bool], np.ndarray]
"""`Draws.solved` or `Draws.linearised`."""


@dataclass(frozen=True, eq=False)
class Goal:
    """An outcome's last axis holds the objective, and then the left and the right side of each limit."""

    space: Space
    objective: str
    sign: float  # 1 to maximise, and −1 to minimise
    limits: tuple[str, ...]
    relations: tuple[str, ...]  # [limit]
    formulas: tuple[Expression, ...]
    prices: Mapping[str, float]

    @classmethod
    def of(
        cls,
        space: Space,
        maximise: str | None,
        minimise: str | None,
        limits: Iterable[str],
        prices: Mapping[str, float],
    ) -> Goal:
        if (maximise is None) == (minimise is None):
            raise InputError("Give one formula, either to maximise or to minimise.")
        option, text = ("maximise", maximise) if minimise is None else ("minimise", minimise)
        if prices and prices.keys().isdisjoint([*space.names, TIME]):
            raise InputError(f"prices: no item is part of the run.{nearest(next(iter(prices)), space.names)}")
        formulas, relations, listed = [_formula(option, text, space, bool(prices))], [], tuple(limits)
        for limit in listed:
            found = _formula("limit", limit, space, bool(prices))
            if not (isinstance(found, Apply) and found.op in COMPARISONS):
                raise InputError(f"limit: {limit!r} must be a comparison, such as 'Q < 0.02'.")
            formulas += found.args
            relations.append(found.op)
        sign = 1.0 if minimise is None else -1.0
        return cls(space, str(text), sign, listed, tuple(relations), tuple(formulas), prices)

    @cached_property
    def _formulas(self) -> Formulas:
        return Formulas(self.formulas)

    @cached_property
    def _used(self) -> list[str]:
        return names(*self.formulas)

    def volume(self, point: np.ndarray, times: np.ndarray) -> np.ndarray:
        additions = self.space.additions(point)
        return volumes_at(additions, times) if additions else np.ones(len(times))

    def cost(self, point: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[time] Each price is for a unit of what was charged or added by then, or of time."""
        space, additions = self.space, self.space.additions(point)
        used: dict[str, float | np.ndarray] = {**space.values(point), TIME: times}
        if additions:
            for name in (*space.record.species, *space.record.data.conditions):
                used[name] = space.values(point)[name] * additions.start_volume
            for name, amounts in zip(additions.species, amounts_by(additions, times).T):
                used[name] = used.get(name, 0.0) + amounts
        return np.zeros(len(times)) + sum(price * used.get(name, 0.0) for name, price in self.prices.items())

    def outcomes(self, predict: Predict, point: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[draw, time, formula]."""
        space, record = self.space, self.space.record
        setting, values = space.setting(point), space.values(point)
        amounts = predict(setting, times, False)
        given: dict[str, float | np.ndarray] = {
            VOLUME_NAME: 1.0,
            **_starts(values, space),
            **values,
            TIME: times,
        }
        if COST in self._used and COST not in values:
            given[COST] = self.cost(point, times)
        if space.dosing and VOLUME_NAME not in (*record.species, *record.data.conditions):
            given[VOLUME_NAME] = self.volume(point, times)
        if any(name in record.data.columns and name not in record.species for name in self._used):
            given |= zip(record.data.columns, np.moveaxis(predict(setting, times, True), 2, 0))
        given |= zip(record.species, np.moveaxis(amounts, 2, 0))
        shape = amounts.shape[:2]
        flat = {name: np.broadcast_to(given[name], shape).ravel() for name in self._used}
        found = np.broadcast_to(self._formulas.values(flat), (shape[0] * shape[1], len(self.formulas)))
        return np.where(np.isnan(amounts[..., :1]), np.nan, found.reshape(*shape, -1))

    def slack(self, outcomes: np.ndarray) -> np.ndarray:
        """[..., limit] Positive where it holds, and −∞ where it has no value."""
        sense = np.array([1.0 if "<" in relation else -1.0 for relation in self.relations])
        with np.errstate(invalid="ignore"):
            slack = sense * (outcomes[..., 2::2] - outcomes[..., 1::2])
        return np.where(np.isnan(slack), -np.inf, slack)

    def holds(self, outcomes: np.ndarray) -> np.ndarray:
        """[..., limit]."""
        slack = self.slack(outcomes)
        return (slack > 0) | ((slack == 0) & np.array(["=" in each for each in self.relations], bool))


def expected(values: np.ndarray) -> np.ndarray:
    """The mean over the draws, or NaN unless nearly all of them have a value."""
    finite = np.isfinite(values)
    mean = np.where(finite, values, 0.0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1)
    return np.where(finite.mean(axis=0) >= 0.95, mean, np.nan)


def _starts(values: Mapping[str, float], space: Space) -> dict[str, float]:
    """`A0` is what A starts at."""
    return {f"{name}0": values[name] for name in space.record.species}


def _formula(option: str, text: object, space: Space, priced: bool) -> Expression:
    record = space.record
    sums = {
        name: total(product([float(n), part]) for part, n in parts.items())
        for name, parts in parts_of(record.sums).items()
    }
    known = [
        *space.names,
        *record.data.columns,
        *_starts(space.values(space.low), space),
        *sums,
        TIME,
        VOLUME_NAME,
    ]
    if not isinstance(text, str):
        raise InputError(f"{option}: expected a formula as text, not {text!r}.")
    try:
        formula = parse(text, known)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None
    for name in (name for name in names(formula) if name not in known):
        if name != COST:
            hint = nearest(name, [*known, COST])
            raise InputError(f"{option}: {name!r} is not a species, a column, a condition or time.{hint}")
        if not priced:
            raise InputError(f"{option}: cost needs prices; give them with --prices.")
    return substitute(formula, sums)
