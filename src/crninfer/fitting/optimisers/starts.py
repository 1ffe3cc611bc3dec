"""Starting points that need no guess from the user."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.steps import even_step
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.problem.problem import Problem

_EXACT = 0.01  # a misfit, in units of the data's roughness, that leaves nothing for Euler steps to explain
_CLEARLY = 100.0  # in deviance: on noisy metabolic networks, the right rule leads by thousands
_LEAST_GAIN = 0.05  # as a share of the deviance, since in a long record a slight misfit can be worth more


def generator(seed: int, *purpose: int) -> np.random.Generator:
    """Each start has its own stream, so that none depends on which worker ran what."""
    return np.random.default_rng([seed, *purpose])


def random_start(problem: Problem, rows: np.ndarray, rng: np.random.Generator) -> Fit:
    """Constants log-uniform around their natural sizes, and θ near its guess."""
    # In decades. A reaction that is seen at all turns over its species 1 to 30 times,
    # or more often where early samples resolve fast steps too.
    level, faster = rng.uniform(0.0, 1.5), max(np.log10(problem.samples.resolution) - 2.5, 0.0)
    decades = level + rng.uniform(-1.0, 1.0 + faster * rng.random(), len(rows))
    theta = problem.parameters
    if not len(theta):
        return Fit(rows, problem.natural_k[rows] * 10**decades, theta.guess)
    unsure = np.array([not slot.informed for slot in theta.slots], bool)
    draw = rng.uniform(-1.0, 1.0, len(theta)) * unsure
    (low, high), shaping = theta.bounds, theta.having("rate")
    values = theta.guess * 10 ** np.where(shaping, 1.5 * draw, 0.75 * draw - 0.25 * unsure)
    values = np.where((low < 0) & shaping, theta.guess + draw * theta.size, values)
    inside = np.clip(
        np.nan_to_num(low) + (0.5 + 0.45 * draw) * np.minimum(high - low, theta.size * 1e3), low, high
    )
    values = np.where(
        (low <= values) & (values <= high), values, np.where(np.isfinite(low), inside, theta.guess)
    )
    natural = problem.natural_constants(values) if shaping.any() else problem.natural_k
    return Fit(rows, natural[rows] * 10**decades, values)


def slowed_until_stable(problem: Problem, optimise: Callable[[Fit], Fit], start: Fit) -> Fit:
    """Optimise from a start; while that blows up at once, try again with slower reactions."""
    for _ in range(6):
        if (fit := optimise(start)).status != FAILED:
            break
        named = problem.parameters.positive & problem.parameters.having("rate", "start")
        start = replace(start, k=start.k / 4, theta=np.where(named, start.theta / 4, start.theta))
    return fit


def _rough(weak: WeakForm, rows: np.ndarray) -> Fit:
    return weak.refine(Fit(rows, weak.problem.natural_k[rows], weak.problem.parameters.guess), Options())


def weak_start(weak: WeakForm, rows: np.ndarray) -> tuple[WeakForm, Fit]:
    """The weak form's estimate, refitted once with the noise that its rates pass on."""
    weak = weak.guided(rough := _rough(weak, rows))
    return weak, weak.refine(rough, Options())


def weak_estimate(weak: WeakForm, rows: np.ndarray) -> tuple[WeakForm, Fit]:
    """As `weak_start`, but by Euler steps if the data were clearly made so."""
    weak, fit = weak_start(weak, rows)
    misfit, step = fit.deviance * weak.dispersion / weak.n_values, even_step(weak.problem)
    if misfit < _EXACT or not step or not (other := WeakForm.of(weak.problem, step)):
        return weak, fit
    stepped, found = weak_start(replace(other, sd=weak.sd, signed=weak.signed), rows)
    rival = found.deviance * stepped.dispersion / stepped.n_values
    # A wrong network may lean either way, so the steps must also explain nearly all that noise does not.
    explains = rival < 1 + misfit / 10
    clear = misfit > rival * (1 + max(_CLEARLY / stepped.n_values, _LEAST_GAIN))
    return (stepped, found) if explains and clear else (weak, fit)


def informed_starts(problem: Problem, rows: np.ndarray) -> list[Fit]:
    """The user's constants, where any are given, and the weak form's, where every species is measured."""
    starts, natural = [], problem.natural_k[rows]
    if (weak := WeakForm.of(problem)) is not None:
        rough = _rough(weak, rows)
        starts.append(replace(weak, guide=rough).refine(rough, Options()).k)
    given = problem.table.k[rows]
    if np.isfinite(given).any() or problem.parameters.having("rate").any():
        starts.append(np.where(np.isfinite(given), given, starts[0] if starts else natural))
    return [Fit(rows, np.where(k > 0, k, 1e-3 * natural), problem.parameters.guess) for k in starts]
