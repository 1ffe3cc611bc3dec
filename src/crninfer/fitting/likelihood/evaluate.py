"""The one likelihood: compare the traced values with the data, and form the Gauss-Newton model."""

import math
from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import inline, kernel, loop
from crninfer.compiled.lanes import add, aligned, assign, fill
from crninfer.compiled.linalg import add_gram
from crninfer.network.table import Table
from crninfer.ode.control import DONE, Control
from crninfer.problem.binding import Binding
from crninfer.problem.priors import PRECISION as PRIOR_PRECISION
from crninfer.problem.priors import absolute_curvature, prior_terms
from crninfer.problem.samples import Timetable
from crninfer.problem.trace import trace

PRECISION, DECAY, GAIN, NORMALISER = range(4)  # of `Weights.filter`: 1/sd, then a Kalman filter in time
GROWTH, EVIDENCE = range(2)  # of `Weights.growth`: sd grows by √(1 + (GROWTH · signal)²)
CARRY, LOADING, SHARE, RESCALE = range(4)  # of `Weights.aliquot`: a Kalman filter over one sample's columns
LOG_FLOOR = 1e-4  # of a value; below that a prediction's logarithm goes on as a line, and so stays finite


class Weights(NamedTuple):
    """The data and their noise, as filters that turn residuals into independent ones of equal variance in a group.

    A group's sd is known if none of its values are counted. Otherwise it is profiled out.
    """

    value: np.ndarray  # [value]
    column: np.ndarray  # [value]
    censored: np.ndarray  # [value]
    filter: np.ndarray  # [value, 4]
    growth: np.ndarray  # [value, 2], or empty
    aliquot: np.ndarray  # [value, 4], or empty
    group: np.ndarray  # [column]
    counted: np.ndarray  # [group] its values, with the prior's
    prior: np.ndarray  # [group] the prior's sum of squares
    laplace: np.ndarray  # [column] whether its noise is Laplace's; empty unless each sd is a formula
    temperature: float  # divides the deviance, where the model is known not to fit
    logarithmic: bool

    def part(self, values: slice) -> Weights:
        """For a stretch of values, at known sds."""
        cut = {name: getattr(self, name)[values] for name in self._fields[:6]}
        return self._replace(**cut, counted=0 * self.counted)


class Likelihood(NamedTuple):
    table: Table
    binding: Binding
    timetable: Timetable
    weights: Weights
    control: Control


class Evaluation(NamedTuple):
    """Derivatives are those of half the deviance. The unknowns are the varied constants and then θ.

    Those before the runs' own are shared. No two runs' own unknowns meet, so their curvature is in blocks.
    """

    deviance: float  # −2 ln L up to a constant, with θ's prior; infinite if a solve failed
    gradient: np.ndarray  # [unknown]
    hessian: np.ndarray  # [shared, shared]
    blocks: np.ndarray  # [run, own, shared and then own], padded with zeros
    own_start: np.ndarray  # [run + 1] among the unknowns
    predicted: np.ndarray  # [value]
    variance: np.ndarray  # [group] the profiled multiplier of the variance
    rows: np.ndarray  # [value, ·] whitened slopes, as `trace` lays them out; the residual last
    spread: np.ndarray  # [value] the sd that its formula gives, or empty


@inline
def _below(u: float) -> tuple[float, float, float]:
    """−ln Φ(u), its slope reversed, and its curvature."""
    if u < -25:
        return u * u / 2 + np.log(-u * np.sqrt(2 * np.pi)), -u - 1 / u, 1.0
    chance = math.erfc(-u / np.sqrt(2.0)) / 2
    hazard = np.exp(-u * u / 2) / (np.sqrt(2 * np.pi) * chance)
    return -np.log(chance), hazard, hazard * (hazard + u)


@inline
def _innovate(rows: np.ndarray, at: int, memory: np.ndarray, start: int, loading: float, gain: float) -> None:
    """Take from a row what the memory foretells of it, and let the memory learn from the rest."""
    add(rows, at, -loading, memory, start, rows.shape[1])
    add(memory, start, gain, rows, at, rows.shape[1])


@loop
def _whiten(
    weights: Weights, first: int, end: int, predicted: np.ndarray, rows: np.ndarray, memory: np.ndarray
) -> float:
    """Turn one run's slopes into whitened rows with their residuals.

    Returns what growing sds add to the deviance. The last row of `memory` then holds half the slope of that.
    """
    size, volume = rows.shape[1], 0.0
    sample, tilt = (len(memory) - 2) * size, (len(memory) - 1) * size
    fill(memory, 0, memory.size, 0.0)
    for v in range(first, end):
        at, signal, precision = v * size, predicted[v], weights.filter[v, PRECISION]
        residual, slope = signal - weights.value[v], 1.0
        if weights.logarithmic:
            level = max(signal, LOG_FLOOR * weights.value[v])
            residual, slope = np.log(level / weights.value[v]) + signal / level - 1, 1 / level
        if len(weights.growth):
            growth = weights.growth[v, GROWTH] ** 2
            wider = 1 + growth * signal**2
            precision, slope = precision / np.sqrt(wider), slope - residual * growth * signal / wider
            volume += weights.growth[v, EVIDENCE] * np.log(wider)
            add(memory, tilt, weights.growth[v, EVIDENCE] * growth * signal / wider, rows, at, size)
        normaliser, gain = weights.filter[v, NORMALISER], weights.filter[v, GAIN]
        if gain == 0 and not len(weights.aliquot):
            precision, normaliser = precision * normaliser, 1.0
        assign(rows, at, precision * slope, rows, at, size)
        rows[v, size - 1] = precision * residual
        if len(weights.aliquot):
            assign(memory, sample, weights.aliquot[v, CARRY], memory, sample, size)
            _innovate(rows, at, memory, sample, weights.aliquot[v, LOADING], weights.aliquot[v, SHARE])
            assign(rows, at, weights.aliquot[v, RESCALE], rows, at, size)
        if gain != 0:
            own = weights.column[v] * size
            assign(memory, own, weights.filter[v, DECAY], memory, own, size)
            _innovate(rows, at, memory, own, 1.0, gain)
        if normaliser != 1:
            assign(rows, at, normaliser, rows, at, size)
    return volume


@loop
def _profile(weights: Weights, rows: np.ndarray, variance: np.ndarray, factor: np.ndarray) -> float:
    """The deviance at each group's best variance. Rows are scaled to it, and censored ones to their likelihood."""
    size, deviance, n_censored = rows.shape[1], 0.0, 0
    for v in range(len(rows)):
        n_censored += weights.censored[v]
        variance[weights.group[weights.column[v]]] += 0.0 if weights.censored[v] else rows[v, size - 1] ** 2
    for g in range(len(variance)):
        count, squares = weights.counted[g], variance[g] + weights.prior[g]
        s = np.sqrt(count / squares) if count else 1.0  # 1/sd, in which the deviance is convex
        for _ in range(30 if count and n_censored else 0):
            slope, curvature = squares * s - count / s, squares + count / s**2
            for v in range(len(rows)):
                if weights.censored[v] and weights.group[weights.column[v]] == g:
                    _, hazard, bend = _below(-rows[v, size - 1] * s)
                    slope += hazard * rows[v, size - 1]
                    curvature += bend * rows[v, size - 1] ** 2
            s = max(s - slope / curvature, s / 10)
            if slope**2 < 1e-14 * curvature:
                break
        deviance += squares * s**2 - count * (1 + 2 * np.log(s)) if count else variance[g]
        variance[g], factor[g] = s**-2, s
    cooling = 1 / np.sqrt(weights.temperature)
    for v in range(len(rows)):
        s = factor[weights.group[weights.column[v]]]
        if weights.censored[v]:
            cost, hazard, bend = _below(-rows[v, size - 1] * s)
            deviance += 2 * cost
            assign(rows, v * size, cooling * s * np.sqrt(bend), rows, v * size, size)
            rows[v, size - 1] = cooling * hazard / np.sqrt(bend) if bend > 0 else 0.0
        else:
            assign(rows, v * size, cooling * s, rows, v * size, size)
    return deviance


@loop
def _standardise(weights: Weights, traced: np.ndarray, rows: np.ndarray) -> float:
    """The deviance where each value's sd is traced too. Its residual and the logarithm of its sd each get a row."""
    count, size, deviance = len(weights.value), rows.shape[1], 0.0
    for v in range(count):
        sd, root, at, other = traced[count + v], weights.filter[v, NORMALISER], v * size, (count + v) * size
        precision = weights.filter[v, PRECISION] / sd
        residual, laplace = precision * (traced[v] - weights.value[v]), weights.laplace[weights.column[v]]
        deviance += root**2 * (2 * np.log(sd) + (2 * abs(residual) if laplace else residual**2))
        bend = np.sqrt(absolute_curvature(residual)) if laplace else 1.0
        assign(rows, at, root * bend * precision, rows, at, size)
        add(rows, at, -root * bend * residual / sd, rows, other, size)
        assign(rows, other, root / sd, rows, other, size)
        rows[v, size - 1], rows[count + v, size - 1] = (
            root * (np.sign(residual) / bend if laplace else residual),
            root,
        )
    return deviance


@kernel
def weigh(
    weights: Weights, value_start: np.ndarray, own_start: np.ndarray, predicted: np.ndarray, rows: np.ndarray
) -> Evaluation:
    """The Gauss-Newton model of traced values, without any prior. It overwrites `rows`."""
    runs, size, shared, most_own = len(value_start) - 1, rows.shape[1], own_start[0], 0
    for run in range(runs):
        most_own = max(most_own, own_start[run + 1] - own_start[run])
    gradient, hessian = np.zeros(own_start[runs]), np.zeros((shared, shared))
    blocks, variance = np.zeros((runs, most_own, shared + most_own)), np.zeros(len(weights.counted))
    memory, deviance = aligned(len(weights.group) + 2, size), 0.0
    count, stated = len(weights.value), len(weights.laplace) > 0
    for run in range(0 if stated else runs):
        deviance += _whiten(weights, value_start[run], value_start[run + 1], predicted, rows, memory)
        for a in range(shared + own_start[run + 1] - own_start[run]):
            gradient[a if a < shared else own_start[run] + a - shared] += memory[-1, a] / weights.temperature
    if stated:
        deviance, variance[:] = _standardise(weights, predicted, rows), 1.0
    else:
        deviance = (
            deviance + _profile(weights, rows, variance, np.empty(len(variance)))
        ) / weights.temperature
    gram = aligned(size, size)
    for run in range(runs if len(gradient) else 0):
        if run == 0 or most_own:
            fill(gram, 0, size * size, 0.0)
        for first in range(0, len(rows), max(count, 1)):
            add_gram(gram, rows, first + value_start[run], first + value_start[run + 1])
        if run < runs - 1 and not most_own:
            continue  # the runs share all their unknowns, so they can be added up first
        for a in range(shared):
            gradient[a] += gram[a, size - 1]
            for b in range(a + 1):
                hessian[a, b] = hessian[b, a] = hessian[a, b] + gram[b, a]
        for a in range(own_start[run + 1] - own_start[run]):
            gradient[own_start[run] + a] += gram[shared + a, size - 1]
            for b in range(shared + own_start[run + 1] - own_start[run]):
                blocks[run, a, b] = gram[min(b, shared + a), max(b, shared + a)]
    deviance = deviance if deviance < np.inf else np.inf
    return Evaluation(
        deviance,
        gradient,
        hessian,
        blocks,
        own_start,
        predicted[:count],
        variance,
        rows[:count],
        predicted[count:],
    )


@kernel
def evaluate(
    model: Likelihood, reactions: np.ndarray, k: np.ndarray, n_wrt: int, theta: np.ndarray
) -> Evaluation:
    """`reactions` at constants `k`, of which the first n_wrt vary. If n_wrt < 0, nothing is differentiated."""
    binding = model.binding
    status, predicted, rows = trace(
        model.table, binding, model.timetable, model.control, reactions, k, n_wrt, theta
    )
    own_start = np.empty(len(binding.own_start), np.int64)
    for run in range(len(own_start)):
        own_start[run] = n_wrt + binding.own_start[run] if n_wrt >= 0 else 0
    if status != DONE:
        fill(rows, 0, rows.size, 0.0)
    found = weigh(model.weights, model.timetable.value_start, own_start, predicted, rows)
    deviance, shared, run = found.deviance if status == DONE else np.inf, own_start[0], 0
    for j in range(len(theta)):
        if not binding.prior[j, PRIOR_PRECISION]:
            continue
        (cost, slope, precision), i = prior_terms(binding.prior, j, theta[j]), n_wrt + j
        deviance += cost
        if n_wrt >= 0:
            found.gradient[i] += slope
            while i >= own_start[run + 1]:
                run += 1
            if i < shared:
                found.hessian[i, i] += precision
            else:
                found.blocks[run, i - own_start[run], shared + i - own_start[run]] += precision
    return Evaluation(
        deviance,
        found.gradient,
        found.hessian,
        found.blocks,
        own_start,
        found.predicted,
        found.variance,
        found.rows,
        found.spread,
    )
