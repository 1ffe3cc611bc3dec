"""How far planned measurements would narrow the intervals of one network's parameters, or of formulas of them.

A quantity that moves by g·z has the variance gᵀ (I + JᵀJ)⁻¹ g afterwards. The loss is the mean of its logarithm,
so each quantity counts by the factor that it gains, whatever its unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from crninfer.errors import InputError, nearest
from crninfer.network.expressions import Expression, names, parse, substitute
from crninfer.network.parameters import RESERVED
from crninfer.network.text import unused
from crninfer.ode.formulas import Formulas
from crninfer.planning.kinetics.aim import Sums, with_prior
from crninfer.planning.kinetics.rivals import Forecast, Rivals
from crninfer.planning.runs.earlier import HELD_RUN
from crninfer.results.predict import Z_95, run_setting
from crninfer.results.record import Model


@dataclass(frozen=True, eq=False)
class Precision:
    COLUMNS: ClassVar = ["quantity", "value", "now", "after"]

    quantities: tuple[str, ...]
    values: np.ndarray  # [quantity]
    shifts: np.ndarray  # [direction, quantity] g

    @classmethod
    def of(cls, rivals: Rivals, targets: Sequence[str]) -> Precision | None:
        """Of the best network. Without targets it takes every parameter that the runs share, if there is any."""
        model = rivals.refittable[0]
        values, shifts = _numbers(model)
        known = {p.name: p.value for p in model.network.parameters if p.value is not None} | values
        setting = run_setting(rivals.record, model, HELD_RUN)
        known |= {name: setting[name] for name in rivals.record.data.conditions}
        own = {p.name for p in model.network.parameters if p.by == "run"}
        wanted: dict[str, Expression] = {text: _formula(text, model, known) for text in targets}
        wanted = wanted or {name: name for name, shift in shifts.items() if shift.any() and name not in own}
        if not wanted:
            return None
        formulas = Formulas([*wanted.values()])
        moves = (formulas.slopes(known, [*shifts]) @ np.array([*shifts.values()])).T
        for text, move in zip(wanted, moves.T):
            if not (move.any() and np.isfinite(move).all()):
                raise InputError(
                    f"target: {text!r} is fixed, was fitted as zero or has no finite value, so no run can tighten it."
                )
        return cls(tuple(wanted), formulas.values(known)[0], moves)

    def sums(self, forecast: Forecast) -> Sums:
        slopes = forecast.slopes[:, 0]
        return (slopes @ slopes.swapaxes(1, 2),)

    def _variance(self, sums: Sums) -> np.ndarray:
        """[..., quantity] Further directions are the new run's own errors."""
        shifts = np.pad(self.shifts, ((0, sums[0].shape[-1] - len(self.shifts)), (0, 0)))
        return (np.linalg.solve(with_prior(sums[0]), shifts) * shifts).sum(axis=-2)

    def loss(self, sums: Sums) -> np.ndarray:
        return np.log(self._variance(sums) / (self.shifts**2).sum(axis=0)).mean(axis=-1)

    def table(self, sums: Sums) -> pd.DataFrame:
        now, after = np.linalg.norm(self.shifts, axis=0), np.sqrt(self._variance(sums))
        return pd.DataFrame(dict(zip(self.COLUMNS, (self.quantities, self.values, Z_95 * now, Z_95 * after))))


def _numbers(model: Model) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """The fitted values, and [direction] their shifts. A constant with no name is called by its reaction, as k2."""
    assert model.spread is not None
    values, shifts = {}, {}
    taken = {*model.values, *model.network.declared, *dict(model.network.derived)}
    for number, (estimate, shift) in enumerate(zip(model.estimates, model.spread.constants.T), start=1):
        if estimate.reaction.constant is None and estimate.reaction.rate is None:
            name = unused(f"k{number}", taken)
            values[name], shifts[name] = float(estimate.reaction.k or 0.0), shift
    for (name, by_run), shift in zip(
        model.values.items(), model.spread.runs[:, HELD_RUN].T[len(model.network.species) :]
    ):
        if not name.startswith(RESERVED):
            values[name], shifts[name] = float(by_run[HELD_RUN]), shift
    return values, shifts


def _formula(text: str, model: Model, known: dict[str, float]) -> Expression:
    derived = dict(model.network.derived)
    try:
        formula = substitute(parse(str(text), [*known, *derived]), derived)
    except ValueError as error:
        raise InputError(f"target: {error}.") from None
    for name in (name for name in names(formula) if name not in known):
        hint = nearest(name, [*known, *derived]) or f" There are {', '.join([*known, *derived])}."
        raise InputError(f"target: {name!r} is no parameter or derived quantity of the best network.{hint}")
    return formula
