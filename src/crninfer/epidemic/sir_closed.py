"""Shooting in a closed population: one compartment starts with everyone who is in no other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.optimize import minimize

from crninfer.fitting.likelihood.evaluate import Evaluation
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.mechanism import descend
from crninfer.fitting.optimisers.levenberg import CONVERGED, FAILED, STOPPED, Options, Unknowns
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem
from crninfer.results.record import Model

_POLISHED = 3  # starts
_SMALLEST = 1e-12  # of an unknown's typical size


def _starting(problem: Problem, species: int, value: float) -> Problem:
    values = problem.initial.values.copy()
    values[0, species] = value
    return replace(problem, initial=replace(problem.initial, values=values))


@dataclass(frozen=True, eq=False)
class Closed(Shooting):
    """One run, in which the initial value of `rest` is no unknown: it follows the estimated ones exactly.

    `problem` holds it at a first guess, which only `search` uses.
    """

    rest: int = 0
    population: float = 1.0

    @classmethod
    def of(cls, noise: Noise, rest: int, population: float) -> "Closed":
        first = np.nan_to_num(noise.problem.traces[0][1][0])
        guess = np.clip(population - np.delete(first, rest).sum(), 1e-4 * population, population)
        problem = _starting(noise.problem, rest, guess)
        return cls(problem, replace(noise, problem=problem), rest=rest, population=population)

    @cached_property
    def _open(self) -> Shooting:
        return Shooting(_starting(self.problem, self.rest, np.nan), self.noise, self.rtol, self.max_steps)

    def evaluate(self, fit: Fit, derivatives: bool = True) -> Evaluation:
        scales, m = self.problem.observation.n_scales, len(fit.rows)
        place = scales + int(self.problem.initial.free[0, : self.rest].sum())
        left = self.population - fit.nuisance[scales:].sum()
        whole = replace(fit, nuisance=np.insert(fit.nuisance, place, max(left, 0.0)))
        found = self._open.evaluate(whole, derivatives)
        if left < 0:
            found = found._replace(deviance=np.inf)
        if not derivatives:
            return found
        count = m + len(fit.nuisance)
        tie = np.insert(np.eye(count), m + place, -1.0 * (np.arange(count) >= m + scales), axis=0)
        return found._replace(gradient=tie.T @ found.gradient, hessian=tie.T @ found.hessian @ tie)

    def minimise(
        self, start: Fit, unknowns: Unknowns, options: Options, optimiser: Callable | None = None
    ) -> Fit:
        """Gauss-Newton in a trust region, on the logarithms of the unknowns that are not held."""
        m, moving = len(start.rows), unknowns.lower < unknowns.upper
        origin = self._origin(start, unknowns)

        def point(logs: Sequence[float]) -> np.ndarray:
            moved = origin.copy()
            moved[moving] *= np.exp(logs)
            return moved

        @lru_cache(maxsize=4)
        def at(*logs: float) -> tuple[float, np.ndarray, np.ndarray]:
            x = point(logs)
            found = self.evaluate(Fit(start.rows, x[:m], x[m:]))
            hessian = (found.hessian * x * x[:, None])[moving][:, moving] + 1e-9 * np.eye(len(logs))
            return found.deviance / 2, (found.gradient * x)[moving], hessian

        zero = np.zeros(moving.sum())
        if not np.isfinite(at(*zero)[0]):
            return replace(start, deviance=np.inf, status=FAILED)
        found = minimize(
            lambda logs: at(*logs)[:2],
            zero,
            jac=True,
            hess=lambda logs: at(*logs)[2],
            method="trust-exact",
            options={
                "maxiter": options.iterations,
                "gtol": np.sqrt(options.tolerance),
                "max_trust_radius": 3.0,
            },
        )
        x, status = point(found.x), STOPPED if found.status == 1 else CONVERGED
        return Fit(start.rows, x[:m], x[m:], 2 * found.fun, status, found.nit)

    def _origin(self, start: Fit, unknowns: Unknowns) -> np.ndarray:
        """Where a held unknown has moved, the others follow it: early counts fix β − γ, a narrow valley."""
        moving, origin = (
            unknowns.lower < unknowns.upper,
            np.maximum(unknowns.start, _SMALLEST * unknowns.unit),
        )
        if moving.all():
            return origin
        hessian = self.evaluate(start).hessian * origin * origin[:, None]
        push = hessian[moving][:, ~moving] @ (unknowns.lower / origin - 1)[~moving]
        origin[moving] *= np.maximum(1 - np.linalg.lstsq(hessian[moving][:, moving], push)[0], 0.05)
        return np.where(moving, origin, unknowns.lower)

    def search(self, starts: Sequence[Fit], workers: Workers) -> list[Fit]:
        """Descend in compiled code with `rest` held at its guess, then tie it for the best few."""
        held, scales = Shooting(self.problem, self.noise, self.rtol), self.problem.observation.n_scales
        fits = workers.map(lambda start: descend(held, start), starts, "Fitting")
        tied = []
        for fit in sorted(fits, key=lambda fit: fit.deviance)[:_POLISHED]:
            taken = fit.nuisance[scales:].sum() / self.population
            fit.nuisance[scales:] /= max(taken * (1 + 1e-6), 1.0)
            tied.append(self.refine(fit, Options(tolerance=1e-3)))
        return tied

    def completed(self, model: Model) -> Model:
        """The model with the true initial value of `rest`, and its uncertainty."""
        assert model.spread is not None
        initial, spread, m = model.initial.copy(), model.spread.copy(), len(model.estimates)
        initial[0, self.rest] = self.population - np.delete(initial[0], self.rest).sum()
        spread[:, m + self.rest] = -spread[:, m:].sum(axis=1)
        return replace(model, initial=initial, spread=spread)
