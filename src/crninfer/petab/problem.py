"""A PEtab problem as users hold it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError, InputError, nearest
from crninfer.fitting.likelihood.evaluate import Evaluation, Likelihood, evaluate
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.petab.files import Tables
from crninfer.petab.pose import Posed, pose

Values = Mapping[str, float] | None
"""By id, on the linear scale. Parameters that are left out are at their nominal values."""

_MAX_STEPS = 200_000
_UNDO = {None: np.asarray, "ln": np.exp, "log10": lambda x: 10**x}


@dataclass(frozen=True, eq=False)
class PetabProblem:
    """What `read_petab` returns. docs/petab.md describes it."""

    tables: Tables = field(repr=False)
    rtol: float = 1e-8

    @cached_property
    def posed(self) -> Posed:
        return pose(self.tables)

    @cached_property
    def nominal(self) -> dict[str, float]:
        return self.tables.parameters["nominalValue"].astype(float).to_dict()

    @cached_property
    def estimated(self) -> list[str]:
        return self.tables.parameters.query("estimate == 1").index.tolist()

    @cached_property
    def unknowns(self) -> list[str]:
        """The id of each entry of θ. An estimated parameter on which nothing depends has none."""
        ids = {name: key for key, name in self.posed.names.items()}
        return [ids[slot.name] for slot in self.posed.problem.parameters.slots]

    @cached_property
    def _likelihood(self) -> Likelihood:
        whole = Shooting(self.posed.problem, self.posed.noise, self.rtol, _MAX_STEPS).likelihood
        return whole._replace(binding=whole.binding._replace(prior=0 * whole.binding.prior))

    def _evaluate(self, values: Values, derive: bool) -> Evaluation:
        given = self.nominal if values is None else {**self.nominal, **values}
        for key in given.keys() - self.nominal.keys():
            raise InputError(
                f"{self.tables.source} has no parameter {key!r}.{nearest(str(key), self.nominal)}"
            )
        if values is not None and (
            held := {
                key: given[key] for key in given.keys() - {*self.estimated} if given[key] != self.nominal[key]
            }
        ):
            table = self.tables.parameters.assign(nominalValue=pd.Series(self.nominal | held))
            return replace(self, tables=self.tables._replace(parameters=table))._evaluate(values, derive)
        theta, k = np.array([given[key] for key in self.unknowns], float), self._likelihood.table.k
        if not np.isfinite(theta).all():
            raise InputError(f"{self.unknowns[np.isfinite(theta).argmin()]} needs a finite value.")
        found = evaluate(self._likelihood, np.arange(len(k)), k, 0 if derive else -1, theta)
        if found.deviance == np.inf:
            raise ComputationError(
                "At these values the model cannot be integrated or does not come to rest, "
                "or an observable or an sd is undefined."
            )
        return found

    def log_likelihood(self, values: Values = None) -> float:
        """Without the priors."""
        return self.posed.noise.stated_constant - self._evaluate(values, False).deviance / 2

    def gradient(self, values: Values = None) -> dict[str, float]:
        """Of the log-likelihood, by each estimated parameter on the linear scale."""
        slopes = -self._evaluate(values, True).gradient
        return dict.fromkeys(self.estimated, 0.0) | dict(zip(self.unknowns, slopes.tolist()))

    def simulations(self, values: Values = None) -> pd.DataFrame:
        """PEtab's simulation table: the measurement table, with `simulation` in place of `measurement`."""
        predicted, layout = self._evaluate(values, False).predicted, self.posed.layout
        for c, column in enumerate(layout.columns):
            own = self.posed.problem.samples.column == c
            predicted[own] = _UNDO[column.transform](predicted[own])  # type: ignore[operator]
        table = self.tables.measurements.assign(measurement=predicted[layout.order])
        return table.rename(columns={"measurement": "simulation"})
