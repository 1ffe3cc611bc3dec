"""How large each of a laboratory's errors is, by restricted maximum likelihood on a Gauss-Newton model.

Each is absent, or has a size from a broad prior. One that the data do not call for is left out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from crninfer.compiled.jit import kernel
from crninfer.compiled.linalg import cholesky, cholesky_solve
from crninfer.fitting.likelihood.blocks import eliminate
from crninfer.fitting.likelihood.evaluate import Evaluation, evaluate
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.expressions import names
from crninfer.problem.flaws import GAIN, NO_FLAWS, SPEED, Flaws, kind_of
from crninfer.problem.problem import Problem

# What careful work usually shows. The delay is in units of the geometric mean of the first sample and the last.
_USUAL = Flaws(weighed=0.02, speed=0.05, delay=0.05, gain=0.03, offset=0.015)
_LEVELS = 2.0 ** np.arange(-5, 5.5)  # of the usual size
_ABSENT = 1e-4  # a level that changes nothing
_ANY_FLAW = 2 * np.log(5)  # odds against the first; once there is one, others are about as likely as not
_EACH_FLAW = 2 * np.log(1.3)
# Further odds against a lone column's calibration being off by more than a generous size. Only the curves'
# bend tells it from the constants, and chance alone would otherwise move both by a fifth in one fit of 40.
_GROSS_GAIN = 2 * np.log(10)
_GENEROUS = 3.0  # usual sizes, under which a first fit can find errors that are too large for a linear model
_WARY = 1.5  # usual sizes, which cover most errors and still leave the data their say
_QUICK = Options(iterations=8, tolerance=0.05)

type Scores = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _prior(levels: np.ndarray) -> np.ndarray:
    """−2 ln of each level's weight: Student's t in its logarithm, with a scale of e and 4 degrees of freedom."""
    return 5 * np.log1p(np.log(levels) ** 2 / 4) - 2 * np.log(0.375 * np.log(2))


@kernel
def _marginals(
    found: Evaluation,
    values: np.ndarray,
    ridge: np.ndarray,
    kind: np.ndarray,
    sizes: np.ndarray,
    levels: np.ndarray,
) -> np.ndarray:
    """For each row of `levels` [·, kind]: the least change in the penalised squares, and the log-determinant.

    The unknowns are at `values`. Those of a kind have a prior sd of level · size, and the rest only a `ridge`.
    """
    out, precision, gradient = np.zeros((len(levels), 2)), np.empty(len(kind)), np.empty(len(kind))
    for row in range(len(levels)):
        for i in range(len(kind)):
            precision[i], gradient[i] = ridge[i], found.gradient[i]
            if kind[i] >= 0:
                precision[i] = (levels[row, kind[i]] * sizes[i]) ** -2
                gradient[i] += precision[i] * values[i]
                out[row, 0] += precision[i] * values[i] ** 2
                out[row, 1] -= np.log(precision[i])
        hessian, slope, gain, factors, _ = eliminate(found, precision, gradient)
        for i in range(len(slope)):
            hessian[i, i] = hessian[i, i] * (1 + 1e-10) + precision[i]
            gradient[i] = slope[i]
        cholesky(hessian, len(slope))
        cholesky_solve(hessian, gradient, len(slope))
        out[row, 0] -= gain
        for i in range(len(slope)):
            out[row, 0] -= slope[i] * gradient[i]
            out[row, 1] += 2 * np.log(hessian[i, i])
        for run in range(len(factors)):
            for a in range(factors.shape[1]):
                out[row, 1] += 2 * np.log(factors[run, a, a])
    return out


def _share_a_constant(problem: Problem) -> bool:
    """Whether several runs do. Otherwise, a run's speed is just its constants."""
    network = problem.network
    own = {p.name for p in network.parameters if p.by == "run"}
    return len(problem.data.runs) > 1 and any(
        r.plain or own.isdisjoint(names(*network.leading(r))) for r in network.reactions
    )


class Sizes(NamedTuple):
    flaws: Flaws  # widened, so that normal intervals allow for not knowing them well
    doubts: Flaws  # likewise, with those that the data neither call for nor rule out, for intervals
    score: float  # −2 ln of the evidence with all sizes integrated out, comparable among fits under one noise
    fit: Fit  # with θ as `FlawModel.full` lays it out


@dataclass(frozen=True, eq=False)
class FlawModel:
    """One problem and one noise, with every error that they allow."""

    shooting: Shooting

    @cached_property
    def _usual(self) -> np.ndarray:
        samples = self.shooting.problem.samples
        usual = _USUAL._replace(delay=_USUAL.delay * samples.span / np.sqrt(samples.resolution))
        if (
            self.shooting.problem.breaks or samples.data.dosed
        ):  # the clock is then tied to what is done to the run
            usual = usual._replace(delay=0.0)
        usual = usual._replace(speed=usual.speed * _share_a_constant(self.shooting.problem))
        return np.array(usual) * [kind in self.shooting.noise.flaws for kind in Flaws._fields]

    @property
    def wary(self) -> Flaws:
        """Every error, at the size that was learnt or else a little over the usual."""
        return Flaws(*np.maximum(self.shooting.problem.flaws, _WARY * self._usual).tolist())

    @cached_property
    def full(self) -> Shooting:
        return replace(
            self.shooting, problem=self.shooting.problem.with_flaws(Flaws(*_GENEROUS * self._usual))
        )

    @cached_property
    def _kinds(self) -> np.ndarray:
        return np.array(
            [kind_of(slot.name) if slot.role == "flaw" else -1 for slot in self.full.problem.parameters.slots]
        )

    def _unflawed(self, fit: Fit) -> float:
        """The deviance without any flaw. A linear model made far from there cannot be trusted for it."""
        problem = self.shooting.problem
        if not any(problem.flaws):
            return self.shooting.measure(fit).deviance
        plain = problem.with_flaws(NO_FLAWS)
        start = replace(fit, theta=plain.parameters.carried(fit.theta, problem.parameters))
        return replace(self.shooting, problem=plain).refine(start, _QUICK).deviance

    def sizes(self, fit: Fit) -> Sizes:
        problem, full, m, unflawed = self.shooting.problem, self.full, len(fit.rows), self._unflawed(fit)
        theta = full.problem.parameters
        fit = replace(fit, theta=theta.carried(fit.theta, problem.parameters))
        if not any(problem.flaws) and (moved := full.refine(fit, _QUICK)).status != FAILED:
            fit = moved
        prior = full.problem.binding.prior * (self._kinds < 0)[:, None]
        model = full.likelihood._replace(binding=full.problem.binding._replace(prior=prior))
        found = evaluate(model, *full.acting(fit), m, fit.theta)
        if not np.isfinite(found.deviance + found.hessian.sum()):
            return Sizes(problem.flaws, problem.flaws, np.inf, fit)
        kind, size = (
            np.append(np.full(m, -1), self._kinds),
            np.append(problem.natural_k[fit.rows], theta.size),
        )
        ridge, point = 1e-4 / (size + np.abs(fit.point)) ** 2, fit.point
        count = max(full.noise.weights.counted.sum() / full.noise.temperature, 1.0)
        restricted = max(1 - np.count_nonzero(kind < 0) / count, 0.1)  # the share that other unknowns leave

        def scores(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The noise is profiled out as a whole, and the levels move with it."""
            change, volume = _marginals(found, point, ridge, kind, size / _GENEROUS, levels).T
            shrunk = np.maximum(1 + change / count, 1e-6)
            gross = _GROSS_GAIN * (len(problem.data.columns) == 1) * (levels[:, kind_of(GAIN)] > _GENEROUS)
            return restricted * count * np.log(shrunk) + volume + gross, np.sqrt(shrunk / restricted)

        levels = (
            np.array(problem.flaws) / np.maximum(self._usual, 1e-300)
            if any(problem.flaws)
            else np.ones(len(NO_FLAWS))
        )
        kinds = np.unique(kind[kind >= 0])
        levels, widened, with_flaws = _best_levels(scores, np.maximum(levels, _ABSENT), kinds)
        # The volume of the other unknowns is left to the network's own score.
        with_flaws -= _marginals(found, point, ridge, kind, size, np.full((1, len(levels)), _ABSENT))[0, 1]
        with_flaws = found.deviance + with_flaws / restricted
        flaws = Flaws(*(widened * self._usual).tolist()) if with_flaws < unflawed else NO_FLAWS
        if not any(flaws):  # only runs that differ in rate are common enough to be feared even so
            levels, widened = np.full(len(levels), _ABSENT), np.zeros(len(levels))
            kinds = kinds[kinds == kind_of(SPEED)]
        for j in kinds[widened[kinds] == 0]:
            _, _, actual, costs = _tried(scores, levels, j)
            costs[:-1] += 0.0 if any(flaws) else _ANY_FLAW
            weights = np.exp((costs.min() - costs) / 2)
            widened[j] = min(_widened(actual, weights), np.sqrt(actual**2 @ weights / weights.sum()))
        doubts = Flaws(*(widened * self._usual * (widened > _LEVELS[1])).tolist())
        return Sizes(flaws, doubts, -2 * float(np.logaddexp(-with_flaws / 2, -unflawed / 2)), fit)

    def applied(self, sizes: Sizes, flaws: Flaws) -> tuple[Shooting, Fit]:
        problem = self.shooting.problem.with_flaws(flaws)
        theta = problem.parameters.carried(sizes.fit.theta, self.full.problem.parameters)
        return replace(self.shooting, problem=problem), replace(sizes.fit, theta=theta)


def _tried(
    scores: Scores, levels: np.ndarray, kind: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """One kind at each level, and last absent: all levels, the score, its true level, and the score with a prior."""
    tried = np.tile(levels, (len(_LEVELS) + 1, 1))
    tried[:, kind] = np.append(_LEVELS, _ABSENT)
    score, shrunk = scores(tried)
    actual = tried[:, kind] * shrunk
    return tried, score, actual, score + np.append(_prior(actual[:-1]) + _EACH_FLAW, 0.0)


def _best_levels(
    scores: Scores, levels: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each kind in turn is integrated over its levels. Returns the best, the widened, and the score with any flaw."""
    widened, charges, total = np.zeros_like(levels), np.zeros_like(levels), np.inf
    for _ in range(4):
        before = levels
        for j in kinds:
            tried, score, actual, costs = _tried(scores, levels, j)
            weights = np.exp((costs[:-1].min() - costs[:-1]) / 2)
            marginal = costs[:-1].min() - 2 * np.log(weights.sum())
            best = costs[:-1].argmin() if marginal < costs[-1] else -1
            levels, total = tried[best], score[best]
            charges[j], widened[j] = (
                (marginal - total, _widened(actual[:-1], weights)) if best >= 0 else (0.0, 0.0)
            )
        if (levels == before).all() or not widened.any():
            break
    return levels, widened, total + charges.sum() + _ANY_FLAW if widened.any() else np.inf


def _widened(levels: np.ndarray, weights: np.ndarray) -> float:
    """The sd of a normal distribution with the same 95% limits as the mixture over levels."""
    tried = np.geomspace(levels.min(), levels.max(), 81)
    outside = ndtr(-1.96 * tried[:, None] / levels) @ weights / weights.sum()
    return float(np.interp(-0.025, -outside, tried))


def flaws_differ(old: Flaws, new: Flaws) -> bool:
    """By enough to move a fit: a prior's width matters little."""
    return any(not (0.7 * a <= b <= a / 0.7) for a, b in zip(old, new))


def are_unusual(flaws: Flaws) -> bool:
    """Whether some error is so large that it more likely stands in for a reaction that the search has not found."""
    return any(size > 5 * usual for size, usual in zip(flaws._replace(delay=0.0), _USUAL))
