"""The shooting residual: integrate each run from its start, and compare it with the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.fitting.likelihood.evaluate import Design, Evaluation, evaluate
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.optimisers.levenberg import Options, Unknowns, levenberg_marquardt
from crninfer.fitting.residuals.quadratic import Basis, Quadratic, make_quadratic
from crninfer.fitting.residuals.residual import Fit
from crninfer.network.table import Table
from crninfer.ode.control import AUTO, Control
from crninfer.problem.problem import Problem

MAX_SHOOTING_SIZE = 100_000_000  # values × sensitivities


def design_of(problem: Problem) -> Design:
    samples, seen, free = problem.samples, problem.observation, problem.initial.free
    fresh = np.append(True, (np.diff(samples.time) != 0) | (np.diff(samples.run) != 0))
    before = np.append(0, np.cumsum(fresh))
    time_start = before[samples.start]
    return Design(
        x0=np.where(free, 0.0, problem.initial.values),
        free_start=np.append(0, np.cumsum(free.sum(axis=1))),
        free=np.nonzero(free)[1].copy(),
        time_start=time_start,
        times=samples.time[fresh],
        value_start=samples.start,
        row=before[1:] - 1 - time_start[samples.run],
        column=samples.column,
        value=samples.value,
        censored=samples.censored,
        entry_start=np.searchsorted(seen.column, np.arange(seen.shape[0] + 1)),
        entry_species=seen.species,
        entry_coefficient=seen.coefficient,
        entry_scale=seen.scale,
        n_scales=seen.n_scales,
    )


@dataclass(frozen=True, eq=False)
class _Directions:
    """The fewest sensitivities that cover a library: its own reactions, or one for each entry of M."""

    table: Table  # the library, followed by the directions as reactions
    rows: np.ndarray
    start: np.ndarray  # the map from constants to directions, as in Basis
    entry: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, table: Table) -> "_Directions":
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


@dataclass(frozen=True, eq=False)
class Shooting:
    problem: Problem
    noise: Noise
    rtol: float = 1e-6
    max_steps: int = 20_000  # a candidate that needs more is a bad point, not an error

    @cached_property
    def design(self) -> Design:
        return design_of(self.problem)

    @cached_property
    def control(self) -> Control:
        scale = self.problem.scale
        return Control(self.rtol, 1e-2 * self.rtol * scale, 1e6 * scale.max(), self.max_steps, AUTO)

    @cached_property
    def directions(self) -> _Directions:
        return _Directions.of(self.problem.network.table)

    @cached_property
    def _constant(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.problem.fixed)
        return rows, self.problem.network.table.k[rows]

    @cached_property
    def _limits(self) -> np.ndarray:
        """[unit, lower, upper, price] × [reactions, then nuisance]."""
        problem = self.problem
        unit = np.append(problem.natural_k, problem.nuisance_unit)
        lower = np.zeros(len(unit))
        lower[len(problem.network) :][: problem.observation.n_scales] = -np.inf
        return np.array(
            [unit, lower, np.append(problem.largest_k, 1e9 * problem.nuisance_unit), np.ones(len(unit))]
        )

    @property
    def n_values(self) -> float:
        return self.noise.independent_values

    def with_noise(self, noise: Noise) -> "Shooting":
        return replace(self, noise=noise)

    def acting(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The fit's reactions and constants, followed by the fixed ones."""
        rows, k = self._constant
        return np.concatenate((fit.rows, rows)), np.concatenate((fit.k, k))

    def evaluate(self, fit: Fit, derivatives: bool = True) -> Evaluation:
        rows, k = self.acting(fit)
        n_wrt = len(fit.rows) if derivatives else -1
        table = self.problem.network.table
        return evaluate(table, self.design, self.noise.weights, self.control, rows, k, n_wrt, fit.nuisance)

    def unknowns(self, start: Fit) -> Unknowns:
        columns = start.rows
        if len(start.nuisance):
            columns = np.concatenate((columns, np.arange(len(self.problem.network), self._limits.shape[1])))
        limits = self._limits.take(columns, axis=1)
        return Unknowns(np.concatenate((start.k, start.nuisance)), limits[0], limits[1], limits[2], limits[3])

    def minimise(
        self, start: Fit, unknowns: Unknowns, options: Options, optimiser: Callable = levenberg_marquardt
    ) -> Fit:
        rows, k = self.acting(start)
        m, table = len(start.rows), self.problem.network.table
        point, *outcome = optimiser(
            table, self.design, self.noise.weights, self.control, rows, k, m, unknowns, options
        )
        return Fit(start.rows, point[:m], point[m:], *outcome)

    def refine(
        self, start: Fit, options: Options, unit: np.ndarray | None = None, price: np.ndarray | None = None
    ) -> Fit:
        unknowns, m = self.unknowns(start), len(start.rows)
        if unit is not None and price is not None:
            unknowns.unit[:m], unknowns.price[:m] = unit[start.rows], price[start.rows]
        if options.log_scale:
            unknowns.lower[:m] = 1e-10 * unknowns.unit[:m]
        return self.minimise(start, unknowns, options)

    def information(self, fit: Fit) -> np.ndarray:
        return self.evaluate(fit).hessian

    def linearise(self, fit: Fit) -> Quadratic:
        along, (rows, k) = self.directions, self.acting(fit)
        size = len(along.rows)
        rows, k = np.concatenate((along.rows, rows)), np.concatenate((np.zeros(size), k))
        found = evaluate(
            along.table, self.design, self.noise.weights, self.control, rows, k, size, fit.nuisance
        )
        hessian, gradient = found.hessian, found.gradient
        if not hessian.diagonal().max() < 1e100:  # an absent reaction would explode: there is no model
            hessian, gradient = np.zeros_like(hessian), np.zeros_like(gradient)
        if len(fit.nuisance):
            own = hessian[size:, size:]
            own = own + np.diag(1e-10 * np.diag(own) + 1e-6 / self.problem.nuisance_unit**2)
            solved = np.linalg.solve(own, hessian[size:, :size])
            hessian = hessian[:size, :size] - hessian[:size, size:] @ solved
            gradient = gradient[:size] - gradient[size:] @ solved
        amounts = np.repeat(fit.dense(len(along.start) - 1), np.diff(along.start)) * along.value
        here = np.bincount(along.entry, amounts, size)
        pull = hessian @ here - gradient
        constant = fit.deviance + here @ (pull - gradient)
        return make_quadratic(
            constant, pull, np.array([size]), hessian.ravel(), along.start, along.entry, along.value
        )
