"""Stray points: far from the model, and far from their neighbours, which a wrong model's misses are not."""

import numpy as np
from scipy.special import stdtrit

from crninfer.data.screening import robust_sd
from crninfer.fitting.likelihood.noise import RESOLUTION, Noise

_SUSPECT = 3.5  # robust sds, past which a value is left out of the scale by which it is judged
_FALSE_ALARMS = 0.01  # the chance that clean data lose a value
_RARE = 0.005  # the share of values that are stray, in careful work
_REVERSAL = 8.0  # sds of a value, which is nearly 6 of a step
_MOST = 0.1  # of a column's values; more are a heavy-tailed noise or a wrong model
_PEERS = 12  # values of like signal, at least, from which a local scale is taken


def find_outliers(noise: Noise, predicted: np.ndarray) -> np.ndarray:
    """[value]. Each is judged afresh, so one that a better model explains comes back."""
    samples, found = noise.samples, np.zeros(len(predicted), bool)
    z = noise.standardised(predicted)
    if noise.aliquot and noise.level is not None:
        loading = noise.aliquot * (1.0 if noise.logarithmic else predicted) / noise.sd(predicted)
        z = z / np.hypot(1.0, loading / noise.level[samples.column])
    # A given initial value that was typed into the data has no error, and says nothing of the noise.
    usable = ~(samples.censored | noise.exact) & (z != 0)
    visible = np.abs(predicted - samples.value) > 100 * RESOLUTION * samples.data.scale[samples.column]
    for c in range(len(noise.floor)):
        own = np.flatnonzero(usable & (samples.column == c))
        sizes = np.abs(z[own])
        if len(own) < 6:
            continue
        robust = 1.4826 * np.partition(sizes, len(own) // 2)[len(own) // 2]
        suspects, rest = own[sizes >= _SUSPECT * robust], own[sizes < _SUSPECT * robust]
        if len(rest) < 4 or not len(suspects):
            continue
        limit, typical = -stdtrit(len(rest) - 2, _FALSE_ALARMS / 2 / len(z)), np.sqrt(np.mean(z[rest] ** 2))
        suspects = suspects[visible[suspects] & (np.abs(z[suspects]) > limit * typical)]
        for v in suspects[np.argsort(-np.abs(z[suspects]))][: max(int(_MOST * len(own)), 1)]:
            # Noise that grows with the signal must not pass for outliers.
            peers = rest[np.argsort(np.abs(predicted[rest] - predicted[v]))[: max(_PEERS, len(rest) // 4)]]
            local = np.sqrt(np.mean(z[peers] ** 2))
            found[v] = abs(z[v]) > 0.8 * limit * local and _stands_alone(noise, z, own, v)
    return found | (samples.absurd & (np.abs(predicted - samples.value) > np.abs(samples.value) / 2))


def _stands_alone(noise: Noise, z: np.ndarray, column: np.ndarray, v: int) -> bool:
    """At the start of a series, a fast reaction that the model lacks misses one sample too, but in several columns."""
    samples, at = noise.samples, np.searchsorted(column, v)
    sides = [n for n in column[max(at - 1, 0) : at + 2] if n != v and samples.run[n] == samples.run[v]]
    like = [n for n in sides if z[n] / z[v] > 0.4]
    earlier = (samples.run[column[:at]] == samples.run[v]) & (samples.time[column[:at]] < samples.time[v])
    if like or earlier.any():
        return not like
    mates = (
        (samples.run == samples.run[v])
        & (samples.row == samples.row[v])
        & (samples.column != samples.column[v])
    )
    misses = np.abs(z * noise.sd(noise.signal)) / samples.data.scale[samples.column]
    return samples.time[v] == 0 or not (misses[mates] > 0.5 * misses[v]).any()


def outlier_score(noise: Noise, predicted: np.ndarray) -> float:
    """−2 ln L, with each outlier as a rare draw from anywhere in its column's range, so that choices compare."""
    ranges = noise.samples.data.scale[noise.samples.column][noise.counts == 0]
    return -2 * (noise.log_likelihood(predicted) + float(np.log(_RARE / ranges).sum()))


def zigzags(noise: Noise) -> np.ndarray:
    """[value] Both ends of a step that goes against the steps on either side, by far more than the noise.

    One of them is likely a stray point. A search that saw it might buy a reaction to reach it, and then keep it.
    """
    samples, found = noise.samples, np.zeros(len(noise.counts), bool)
    order = np.argsort(samples.series, kind="stable")
    steps, inside = np.diff(samples.value[order]), np.diff(samples.series[order]) == 0
    against = (
        inside[:-2]
        & inside[1:-1]
        & inside[2:]
        & (steps[:-2] * steps[1:-1] < 0)
        & (steps[1:-1] * steps[2:] < 0)
    )
    column = samples.column[order]
    sd = np.array([robust_sd(samples.value[order][column == c]) for c in range(len(noise.floor))])
    at = 1 + np.flatnonzero(against & (np.abs(steps[1:-1]) > _REVERSAL * sd[column[1:-2]]))
    found[order[at]] = found[order[at + 1]] = True
    return found if found.mean() <= _MOST else np.zeros_like(found)
