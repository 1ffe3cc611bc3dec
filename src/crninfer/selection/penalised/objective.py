"""Penalised likelihood over a library: minimise deviance/2 + Σ pen(k) from many starts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from crninfer.errors import InputError
from crninfer.fitting.optimisers.barrier import barrier_bfgs
from crninfer.fitting.optimisers.levenberg import FAILED, LOWER, PRICE, UNIT, UPPER, Options
from crninfer.fitting.optimisers.penalties import LARGEST, SMALLEST, Penalty, penalise
from crninfer.fitting.optimisers.starts import generator, slowed_until_stable
from crninfer.fitting.residuals.quadratic import Quadratic, sparse_minimum
from crninfer.fitting.residuals.residual import Fit, Residual
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.parallel import Workers
from crninfer.selection.search.moves import Rules, walk_downhill

MAX_BFGS = 1_000  # candidates, since BFGS holds a dense matrix
BFGS_STEPS = 300  # for each weight of the barrier
MAX_WEAK = 2_000  # candidates on the weak form, where hundreds of them are active at once
_WORKING_SET = 40  # candidates that a Gauss-Newton start integrates at first
_GUIDE = 10  # reactions a species, at most, in the fit that whitens a weak form
_WEAK_WORKING_SET = 1_200
_ABSENT = 1e-6  # of its unit; a smaller constant leaves the fit
_EXCHANGES, _TRADES = 6, 60  # the most linearisations of a start, and the most trades on each
_GAIN = 0.01  # a loss that is lower by less is the same optimum
_STAGES = (
    (0.3, 100.0),
    (0.1, 30.0),
    (0.03, 10.0),
    (1e-2, 4.0),
    (1e-3, 2.0),
    (0.0, 1.0),
)  # shift, and strength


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
        return weak.guided(Fit.of(k, weak.problem.parameters.guess))

    @cached_property
    def sketch(self) -> Quadratic | None:
        """The weak form, on which a start for shooting can do its annealing with fewer local optima."""
        weak = WeakForm.of(self.given.problem) if isinstance(self.given, Shooting) else None
        return weak.quadratic if weak else None

    def value(self, fit: Fit) -> float:
        scaled = (fit.dense(len(self.unit)) / self.unit)[self.n_kept :]
        active = scaled[scaled > 0]
        rest = (len(scaled) - len(active)) * penalise(self.penalty, 0.0)[0]
        return fit.deviance / 2 + rest + sum(penalise(self.penalty, k)[0] for k in active)


def bfgs(objective: Objective, start: Fit, rng: np.random.Generator, restart: bool = False) -> Fit:
    shooting, m = objective.residual, len(start.rows)
    if not isinstance(shooting, Shooting) or m > MAX_BFGS:
        raise InputError(
            f"BFGS needs at most {MAX_BFGS:,} candidates and the shooting residual; use gauss-newton."
        )
    options = Options(objective.log_scale, BFGS_STEPS, 1e-8, penalty=objective.penalty)

    def optimise(fit: Fit) -> Fit:
        unknowns = shooting.unknowns(fit)
        unit = unknowns.limits[UNIT, :m] = objective.unit[fit.rows]
        unknowns.limits[LOWER, :m], unknowns.limits[UPPER, :m] = SMALLEST * unit, LARGEST * unit
        unknowns.limits[PRICE, :m] = objective.price[fit.rows]
        point, deviance, status, steps = barrier_bfgs(
            shooting.likelihood, *shooting.acting(fit), m, unknowns, options, restart
        )
        return Fit(fit.rows, point[:m], point[m:], deviance, status, steps)

    return slowed_until_stable(shooting.problem, optimise, start)


def anneal(objective: Objective, start: Fit, rng: np.random.Generator) -> Fit:
    """Anneal in stages from a strong, rounded, randomly weighted penalty to the true one.

    Constants that reach zero leave, and the library's slopes bring others in.
    """
    residual, unit, iterations = objective.residual, objective.unit, 0
    working = _WORKING_SET if isinstance(residual, Shooting) else _WEAK_WORKING_SET
    fit = start.select((start.rows < objective.n_kept) | (rng.permutation(len(start.rows)) < working))
    stages: tuple[tuple[float, float], ...] = _STAGES
    if objective.sketch is not None and rng.random() < 1 / 3:
        stages, guess = _STAGES[-2:], np.zeros(len(unit))
        for shift, factor in _STAGES[:-2]:
            price = objective.price * factor * rng.lognormal(0.0, 0.5, len(unit))
            rounded = objective.penalty._replace(shift=shift)
            guess = sparse_minimum(
                objective.sketch, guess, price, unit, rounded, 2, objective.n_kept + working
            )
        fit = Fit.of(guess, start.theta)
    for shift, factor in stages:
        penalty = objective.penalty._replace(shift=shift)
        price = objective.price * (factor * rng.lognormal(0.0, 0.5, len(unit)) if shift else 1.0)
        options = Options(objective.log_scale, 25 if shift else 100, 1e-3 if shift else 1e-7, penalty=penalty)
        fit = slowed_until_stable(
            residual.problem, partial(residual.refine, options=options, unit=unit, price=price), fit
        )
        iterations += fit.iterations
        if fit.status == FAILED or not shift:
            break
        k = fit.dense(len(unit))
        k[k < _ABSENT * unit] = 0.0
        most = min(2 * len(fit.rows), int(np.count_nonzero(k)) + working) + _WORKING_SET
        wanted = sparse_minimum(residual.linearise(fit), k, price, unit, penalty, 1, most)
        fit = Fit.of(np.where(k > 0, k, 1e-2 * wanted), fit.theta)
    return replace(fit, iterations=iterations)


def _exchanged(objective: Objective, fit: Fit) -> Iterator[Fit]:
    """Fits that trade whole reactions on the linearised model: from this network, then from none.

    A concave penalty charges about the same for any reaction that is present, so the trades take that as fixed.
    """
    residual, unit, penalty = objective.residual, objective.unit, objective.penalty
    fit = fit.select((fit.k > _ABSENT * unit[fit.rows]) | (fit.rows < objective.n_kept))
    typical = float(np.median(fit.k / unit[fit.rows])) if len(fit.rows) else 1.0
    charge = 2 * (penalise(penalty, typical)[0] - penalise(penalty, 0.0)[0])  # in deviance
    rules = Rules(objective.n_kept, np.zeros(len(unit) + 2), charge * objective.price)
    model, options = residual.linearise(fit), Options(objective.log_scale, 100, 1e-7, penalty=penalty)
    for start in (fit, fit.select(fit.rows < objective.n_kept)):
        k = start.dense(len(unit))
        walk_downhill(model, k, rules, _TRADES)
        if not np.array_equal(np.flatnonzero(k > 0), fit.rows):
            yield residual.refine(Fit.of(k, fit.theta), options, unit, objective.price)


def gauss_newton(objective: Objective, start: Fit, rng: np.random.Generator) -> Fit:
    """Anneal, then exchange reactions for as long as that lowers the loss.

    Annealing can end with one reaction's work shared among several, and no small step leads out of that.
    The weak form's networks have hundreds of reactions, which is too many to exchange.
    """
    fit = anneal(objective, start, rng)
    for _ in range(_EXCHANGES if isinstance(objective.residual, Shooting) and fit.status != FAILED else 0):
        bar = objective.value(fit) - _GAIN
        better = next((other for other in _exchanged(objective, fit) if objective.value(other) < bar), None)
        if better is None:
            break
        fit = replace(better, iterations=fit.iterations + better.iterations)
    return fit


type Optimiser = Callable[[Objective, Fit, np.random.Generator], Fit]
OPTIMISERS: dict[str, Optimiser] = {"gauss-newton": gauss_newton, "bfgs": bfgs}


def penalised_fits(
    objective: Objective, optimiser: Optimiser, n_starts: int, seed: int, workers: Workers
) -> list[Fit]:
    """A fit for every start, failed or not. Starts are uniform on (0, 1) in k / unit, as published."""
    problem = objective.given.problem
    if isinstance(objective.given, WeakForm) and len(problem.network) > MAX_WEAK:
        raise InputError(
            f"On the weak form, a penalised fit takes {MAX_WEAK:,} candidates; leave it to the search."
        )
    rows, given = np.flatnonzero(~problem.fixed), problem.table.k

    def run(index: int) -> Fit:
        rng = generator(seed, index)
        k = objective.unit * rng.uniform(1e-6, 1.0, len(given))
        if index == 0:
            k = np.where(
                np.isnan(given), k, np.clip(given, 1e-6 * objective.unit, 0.9 * LARGEST * objective.unit)
            )
        return optimiser(objective, Fit(rows, k[rows], problem.parameters.guess), rng)

    return workers.map(run, range(n_starts), "Penalised fits")
