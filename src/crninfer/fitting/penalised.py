"""Penalised likelihood over a library: minimise deviance/2 + Σ pen(k) from many starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.errors import InputError
from crninfer.fitting.barrier import barrier_bfgs
from crninfer.fitting.levenberg import FAILED, Options
from crninfer.fitting.penalties import LARGEST, SMALLEST, Penalty, penalise
from crninfer.fitting.quadratic import sparse_minimum
from crninfer.fitting.residual import Fit, Residual
from crninfer.fitting.shooting import Shooting
from crninfer.fitting.starts import generator
from crninfer.fitting.weak import WeakForm
from crninfer.parallel import Workers

MAX_BFGS = 1_000  # candidates, since BFGS holds a dense matrix
_WORKING_SET = 40  # candidates that a Gauss-Newton start integrates at first
_GUIDE = 10  # reactions a species, at most, in the fit that whitens a weak form
_SHIFTS = (1.0, 0.3, 0.1, 1e-2, 1e-3, 1e-5, 0.0)


@dataclass(frozen=True, eq=False)
class Objective:
    given: Residual
    penalty: Penalty
    unit: np.ndarray  # [reaction] penalties, bounds, starts and cutoffs all see k / unit
    log_scale: bool = True
    n_kept: int = 0  # the first reactions, which are not penalised

    @cached_property
    def price(self) -> np.ndarray:
        """[reaction] The penalty's weight; infinite for a fixed constant."""
        return np.where(self.given.problem.fixed, np.inf, np.arange(len(self.unit)) >= self.n_kept)

    @cached_property
    def residual(self) -> Residual:
        """A weak form is whitened by an unpenalised fit, or noise in its rates would pass for reactions."""
        weak = self.given
        if not isinstance(weak, WeakForm):
            return weak
        none, most = np.zeros(len(self.unit)), self.n_kept + _GUIDE * len(weak.sd)
        price = np.where(np.isinf(self.price), np.inf, 0.0)
        k = sparse_minimum(weak.quadratic, none, price, self.unit, Penalty(strength=1.0), 1, most)
        return weak.guided(Fit.of(k, weak.problem.nuisance_guess))

    def value(self, fit: Fit) -> float:
        scaled = (fit.dense(len(self.unit)) / self.unit)[self.n_kept :]
        active = scaled[scaled > 0]
        rest = (len(scaled) - len(active)) * penalise(self.penalty, 0.0)[0]
        return fit.deviance / 2 + rest + sum(penalise(self.penalty, k)[0] for k in active)


def bfgs(objective: Objective, start: Fit, rng: np.random.Generator) -> Fit:
    shooting, m = objective.residual, len(start.rows)
    if not isinstance(shooting, Shooting) or m > MAX_BFGS:
        raise InputError(
            f"BFGS needs at most {MAX_BFGS:,} candidates and the shooting residual; use gauss-newton."
        )
    options = Options(objective.log_scale, 300, 1e-8, penalty=objective.penalty)
    for _ in range(8):  # a start that blows up is slowed until it does not
        unknowns = shooting.unknowns(start)
        unit = unknowns.unit[:m] = objective.unit[start.rows]
        unknowns.lower[:m], unknowns.upper[:m] = SMALLEST * unit, LARGEST * unit
        unknowns.price[:m] = start.rows >= objective.n_kept
        fit = shooting.minimise(start, unknowns, options, barrier_bfgs)
        if fit.status != FAILED:
            break
        start = replace(start, k=start.k / 4)
    return fit


def gauss_newton(objective: Objective, start: Fit, rng: np.random.Generator) -> Fit:
    """Sharpen the penalty in stages. Constants that reach zero leave, and the library's slopes bring others in."""
    residual, unit, price, iterations = objective.residual, objective.unit, objective.price, 0
    kept = np.arange(len(unit)) < objective.n_kept
    if isinstance(residual, Shooting):
        start = start.select(kept[start.rows] | (rng.permutation(len(start.rows)) < _WORKING_SET))
    fit = start
    for stage, shift in enumerate(_SHIFTS):
        penalty = objective.penalty._replace(shift=shift)
        options = Options(objective.log_scale, 25 if shift else 100, 1e-3 if shift else 1e-7, penalty=penalty)
        for _ in range(8):
            found = residual.refine(fit, options, unit, price)
            if found.status != FAILED:
                break
            fit = replace(fit, k=fit.k / 4)
        fit, iterations = found, iterations + found.iterations
        if fit.status == FAILED or stage == len(_SHIFTS) - 1:
            break
        k = fit.dense(len(unit))
        k[k < 1e-8 * unit] = 0.0
        room = 2 * len(fit.rows) + _WORKING_SET
        wanted = sparse_minimum(residual.linearise(fit), k, price, unit, penalty, 1, room)
        fit = Fit.of(np.where(k > 0, k, 1e-2 * wanted), fit.nuisance)
    return replace(fit, iterations=iterations)


OPTIMISERS: dict[str, Callable[[Objective, Fit, np.random.Generator], Fit]] = {
    "gauss-newton": gauss_newton,
    "bfgs": bfgs,
}


def penalised_fits(
    objective: Objective, optimiser: str, n_starts: int, seed: int, workers: Workers
) -> list[Fit]:
    """A fit for every start, failed or not. Starts are uniform on (0, 1) in k / unit, as published."""
    problem = objective.residual.problem
    rows, given = np.flatnonzero(~problem.fixed), problem.network.table.k

    def run(index: int) -> Fit:
        rng = generator(seed, index)
        k = objective.unit * rng.uniform(1e-6, 1.0, len(given))
        if index == 0:
            k = np.where(
                np.isnan(given), k, np.clip(given, 1e-6 * objective.unit, 0.9 * LARGEST * objective.unit)
            )
        return OPTIMISERS[optimiser](objective, Fit(rows, k[rows], problem.nuisance_guess), rng)

    return workers.map(run, range(n_starts), "Penalised fits")
