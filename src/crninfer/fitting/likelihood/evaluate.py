"""The one likelihood: integrate each run, compare it with the data, and form the Gauss-Newton model."""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel, loop
from crninfer.compiled.lanes import LANES, add, aligned, assign, fill, fma, load, padded, splat, store, times
from crninfer.compiled.linalg import add_gram
from crninfer.network.table import Table
from crninfer.ode.control import DONE, Control
from crninfer.ode.solve import solve


class Design(NamedTuple):
    """What was measured, when, and from where each run started."""

    x0: np.ndarray  # [run, species]
    free_start: np.ndarray  # [run + 1]
    free: np.ndarray  # species whose initial value is estimated
    time_start: np.ndarray  # [run + 1]
    times: np.ndarray  # distinct times since each run's start
    value_start: np.ndarray  # [run + 1]
    row: np.ndarray  # [value] index into its run's times
    column: np.ndarray  # [value]
    value: np.ndarray  # [value]
    censored: np.ndarray  # [value]
    entry_start: np.ndarray  # [column + 1] the entries of the observation matrix
    entry_species: np.ndarray
    entry_coefficient: np.ndarray
    entry_scale: np.ndarray
    n_scales: int


class Weights(NamedTuple):
    """The noise, as a filter that turns residuals into independent ones of equal variance in a group.

    A group's deviance is its sum of squares SS if its sd is known (none are counted), and otherwise
    counted · ln((SS + prior) / counted), which profiles the sd out.
    """

    filter: np.ndarray  # [value, 4] 1/sd, then a Kalman filter's decay, gain and normaliser
    group: np.ndarray  # [column]
    counted: np.ndarray  # [group] its values, with the prior's
    prior: np.ndarray  # [group]
    temperature: float  # divides the deviance, where the model is known not to fit


class Evaluation(NamedTuple):
    """Derivatives are those of half the deviance, by the varied constants and then the nuisance."""

    deviance: float  # −2 ln L up to a constant; infinite if a solve failed
    gradient: np.ndarray
    hessian: np.ndarray
    predicted: np.ndarray  # [value]
    variance: np.ndarray  # [group] the profiled multiplier of the variance
    rows: (
        np.ndarray
    )  # [value, ·] whitened: varied constants, the run's initial values, scales; the residual last


@loop
def _compare(
    design: Design,
    weights: Weights,
    run: int,
    out: np.ndarray,
    offset: int,
    width: int,
    first_scale: int,
    scales: np.ndarray,
    predicted: np.ndarray,
    rows: np.ndarray,
    memory: np.ndarray,
) -> None:
    """Fill one run's predictions and whitened rows from its state vectors `out`."""
    size = rows.shape[1]
    fill(memory, 0, memory.size, 0.0)
    for v in range(design.value_start[run], design.value_start[run + 1]):
        row, column, at = design.row[v], design.column[v], v * size
        fill(rows, at, size, 0.0)
        signal = 0.0
        for e in range(design.entry_start[column], design.entry_start[column + 1]):
            species, scale = design.entry_species[e], design.entry_scale[e]
            factor = design.entry_coefficient[e] * (scales[scale] if scale >= 0 else 1.0)
            signal += factor * out[row, species]
            add(rows, at, factor, out, row * out.shape[1] + offset + species * width, width)
            if scale >= 0:
                rows[v, first_scale + scale] += design.entry_coefficient[e] * out[row, species]
        predicted[v], rows[v, size - 1] = signal, signal - design.value[v]
        # A censored value costs nothing while the model stays below its limit.
        precision = 0.0 if design.censored[v] and signal < design.value[v] else weights.filter[v, 0]
        decay, gain, normaliser = weights.filter[v, 1], weights.filter[v, 2], weights.filter[v, 3]
        if gain == 0:
            assign(rows, at, precision * normaliser, rows, at, size)
            continue
        for p in range(0, size, LANES):
            expected = times(splat(decay), load(memory, column * size + p))
            surprise = fma(splat(precision), load(rows, at + p), times(splat(-1.0), expected))
            store(memory, column * size + p, fma(splat(gain), surprise, expected))
            store(rows, at + p, times(splat(normaliser), surprise))


@kernel
def evaluate(
    table: Table,
    design: Design,
    weights: Weights,
    control: Control,
    reactions: np.ndarray,
    k: np.ndarray,
    n_wrt: int,
    nuisance: np.ndarray,
) -> Evaluation:
    """`reactions` at constants `k`, of which the first n_wrt vary. If n_wrt < 0, nothing is differentiated."""
    runs, n = design.x0.shape
    n_values, groups, derive = len(design.value), len(weights.counted), n_wrt >= 0
    n_wrt, most_free = max(n_wrt, 0), 0
    for run in range(runs * derive):
        most_free = max(most_free, design.free_start[run + 1] - design.free_start[run])
    size, unknowns = padded(n_wrt + most_free + design.n_scales + 1), (n_wrt + len(nuisance)) * derive
    rows, memory = aligned(n_values, size), aligned(len(weights.group), size)
    predicted, variance, x0 = np.empty(n_values), np.zeros(groups), np.empty(n)
    gradient, hessian = np.zeros(unknowns), np.zeros((unknowns, unknowns))
    for run in range(runs):
        first, end = design.free_start[run], design.free_start[run + 1]
        for i in range(n):
            x0[i] = design.x0[run, i]
        for f in range(first, end):
            x0[design.free[f]] = nuisance[design.n_scales + f]
        elapsed = design.times[design.time_start[run] : design.time_start[run + 1]]
        free = design.free[first : end if derive else first]
        out, offset, width, position = solve(table, reactions, k, n_wrt, x0, free, elapsed, control)
        if position.status != DONE:
            return Evaluation(np.inf, gradient, hessian, predicted, variance, rows)
        _compare(
            design, weights, run, out, offset, width, n_wrt + len(free), nuisance, predicted, rows, memory
        )

    for v in range(n_values):
        variance[weights.group[design.column[v]]] += rows[v, size - 1] ** 2
    deviance, factor = 0.0, np.empty(groups)
    for g in range(groups):
        squares, count = variance[g], weights.counted[g]
        variance[g] = (squares + weights.prior[g]) / count if count else 1.0
        deviance += (count * np.log(variance[g]) if count else squares) / weights.temperature
        factor[g] = 1 / np.sqrt(variance[g] * weights.temperature)
    for v in range(n_values):
        assign(rows, v * size, factor[weights.group[design.column[v]]], rows, v * size, size)

    gram, place = aligned(size, size), np.empty(size, np.int64)
    for run in range(runs * derive):
        first, n_free = design.free_start[run], design.free_start[run + 1] - design.free_start[run]
        if run == 0 or len(nuisance):
            fill(gram, 0, size * size, 0.0)
        add_gram(gram, rows, design.value_start[run], design.value_start[run + 1])
        if run < runs - 1 and not len(nuisance):
            continue  # the runs share all their unknowns, so they can be added up first
        for a in range(n_wrt + n_free + design.n_scales):
            place[a] = a if a < n_wrt else a + design.n_scales + first if a < n_wrt + n_free else a - n_free
            gradient[place[a]] += gram[a, size - 1]
            hessian[place[a], place[a]] += gram[a, a]
            for b in range(a):
                hessian[place[b], place[a]] += gram[b, a]
                hessian[place[a], place[b]] += gram[b, a]
    return Evaluation(deviance if deviance < np.inf else np.inf, gradient, hessian, predicted, variance, rows)
