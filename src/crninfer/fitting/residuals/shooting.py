"""The shooting residual: integrate each run from its start, and compare it with the data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.fitting.likelihood.blocks import Reduced, eliminate
from crninfer.fitting.likelihood.evaluate import Evaluation, Likelihood, evaluate
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.optimisers.levenberg import PRICE, UNIT, Options, Tether, Unknowns, levenberg_marquardt
from crninfer.fitting.residuals.quadratic import Basis, Quadratic, make_quadratic
from crninfer.fitting.residuals.residual import Fit
from crninfer.network.table import Table, gather
from crninfer.problem.problem import Problem
from crninfer.problem.samples import Timetable

MAX_SHOOTING_SIZE = 100_000_000  # values × sensitivities
_SLACK = Tether()


@dataclass(frozen=True, eq=False)
class _Directions:
    """The fewest sensitivities that cover a library: its own reactions, or one for each entry of M."""

    table: Table  # the library, followed by the directions as reactions
    rows: np.ndarray
    start: np.ndarray  # the map from constants to directions, as in Basis
    entry: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, table: Table) -> _Directions:
        basis, count = Basis.of(table), len(table.term)
        size = len(basis.term)
        if size >= count:
            steps = np.arange(count + 1, dtype=np.uint32)
            return cls(table, np.arange(count), steps, steps[:-1], np.ones(count))
        extended = table._replace(
            term=np.append(table.term, basis.term).astype(np.uint32),
            change_start=np.append(table.change_start, len(table.change) + 1 + np.arange(size)).astype(
                np.uint32
            ),
            change_species=np.append(table.change_species, basis.species).astype(np.uint32),
            change=np.append(table.change, np.ones(size)),
        )
        return cls(extended, count + np.arange(size), basis.start, basis.entry, basis.value)

    def among(self, reactions: np.ndarray) -> _Directions:
        """Those that cover these sorted reactions. The others get no entries."""
        counts, entries = np.zeros(len(self.start), np.uint32), gather(self.start, reactions)[1]
        counts[reactions + 1] = np.diff(self.start)[reactions]
        used, entry = np.unique(self.entry[entries], return_inverse=True)
        start = counts.cumsum(dtype=np.uint32)
        return _Directions(self.table, self.rows[used], start, entry.astype(np.uint32), self.value[entries])


@dataclass(frozen=True, eq=False)
class Shooting:
    problem: Problem
    noise: Noise
    rtol: float = 1e-6
    max_steps: int = 20_000  # a candidate that needs more is a bad point, not an error
    timetable: Timetable | None = None  # other times than the problem's

    @cached_property
    def likelihood(self) -> Likelihood:
        problem = self.problem
        control = problem.control(self.rtol, self.max_steps)
        return Likelihood(
            problem.table, problem.binding, self.timetable or problem.timetable, self.noise.weights, control
        )

    @cached_property
    def directions(self) -> _Directions:
        return _Directions.of(self.problem.table)

    @cached_property
    def _constant(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.problem.fixed)
        return rows, self.problem.table.k[rows]

    @cached_property
    def _limits(self) -> np.ndarray:
        """As in Unknowns, for every reaction and then θ."""
        natural, theta = self.problem.natural_k, self.problem.parameters
        own = np.array([natural, *np.full((len(natural), 4), [0.0, np.inf, 1.0, 1.0]).T])
        return np.hstack([own, [theta.size, *theta.bounds, np.ones(len(theta)), theta.positive]])

    @property
    def n_values(self) -> float:
        return self.noise.independent_values

    def with_noise(self, noise: Noise) -> Shooting:
        return replace(self, noise=noise)

    def at(self, fit: Fit) -> Shooting:
        """With the sds of a stated noise as they are at this fit."""
        return self.with_noise(self.noise.at(self.evaluate(fit, False))) if self.noise.stated else self

    def acting(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The fit's reactions and constants, followed by those that always act."""
        rows, k = self._constant
        return np.concatenate((fit.rows, rows)), np.concatenate((fit.k, k))

    def evaluate(self, fit: Fit, derivatives: bool = True) -> Evaluation:
        return evaluate(self.likelihood, *self.acting(fit), len(fit.rows) if derivatives else -1, fit.theta)

    def predicted(self, fit: Fit) -> np.ndarray:
        return self.evaluate(fit, derivatives=False).predicted

    def measure(self, fit: Fit) -> Fit:
        return replace(fit, deviance=self.evaluate(fit, derivatives=False).deviance)

    def unknowns(self, start: Fit) -> Unknowns:
        columns = start.rows
        if len(start.theta):
            columns = np.concatenate((columns, np.arange(len(self.problem.network), self._limits.shape[1])))
        return Unknowns(start.point, self._limits.take(columns, axis=1))

    def minimise(self, start: Fit, unknowns: Unknowns, options: Options, tether: Tether = _SLACK) -> Fit:
        m = len(start.rows)
        point, deviance, status, iterations = levenberg_marquardt(
            self.likelihood, *self.acting(start), m, unknowns, options, tether
        )
        return Fit(start.rows, point[:m], point[m:], deviance, status, iterations)

    def refine(
        self, start: Fit, options: Options, unit: np.ndarray | None = None, price: np.ndarray | None = None
    ) -> Fit:
        unknowns, m = self.unknowns(start), len(start.rows)
        if unit is not None and price is not None:
            unknowns.limits[UNIT, :m], unknowns.limits[PRICE, :m] = unit[start.rows], price[start.rows]
        return self.minimise(start, unknowns, options)

    def reduced(self, found: Evaluation) -> Reduced:
        """Without the runs' own unknowns. One that the data do not see may move by a thousand times its size."""
        size = self.problem.parameters.size
        return eliminate(
            found, np.append(np.zeros(len(found.gradient) - len(size)), 1e-6 / size**2), found.gradient
        )

    def linearise(self, fit: Fit, among: np.ndarray | None = None) -> Quadratic:
        """Over the whole library, or else over the fit's reactions and those `among`."""
        along = self.directions if among is None else self.directions.among(np.union1d(among, fit.rows))
        (rows, k), size = self.acting(fit), len(along.rows)
        rows, k = np.concatenate((along.rows, rows)), np.concatenate((np.zeros(size), k))
        found = evaluate(self.likelihood._replace(table=along.table), rows, k, size, fit.theta)
        model = self.reduced(found) if found.blocks.size else found
        hessian, gradient = model.hessian, model.gradient
        if not hessian.diagonal().max() < 1e100:  # an absent reaction would explode: there is no model
            hessian, gradient = np.zeros_like(hessian), np.zeros_like(gradient)
        if len(hessian) > size:
            shared = hessian[size:, size:]
            ridge = 1e-10 * np.diag(shared) + 1e-6 / self.problem.parameters.size[: len(shared)] ** 2
            solved = np.linalg.solve(shared + np.diag(ridge), hessian[size:, :size])
            hessian = hessian[:size, :size] - hessian[:size, size:] @ solved
            gradient = gradient[:size] - gradient[size:] @ solved
        amounts = np.repeat(fit.dense(len(along.start) - 1), np.diff(along.start)) * along.value
        here = np.bincount(along.entry, amounts, size)
        linear = hessian @ here - gradient
        constant = fit.deviance + here @ (linear - gradient)
        return make_quadratic(
            constant, linear, np.array([size]), hessian.ravel(), along.start, along.entry, along.value
        )
