"""Test functions for the weak form, as weights on the samples.

For any weights w on the intervals between samples, Σ w·Δx = Σ w·∫f holds exactly, so uneven times and
the ends of a run need no special case. The weights are bumps (1 − u²)⁴.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel

Rule = Literal["best", "trapezoid", "euler"]  # of quadrature
_WIDEST = 30  # half-width, in samples


class Windows(NamedTuple):
    first: np.ndarray  # [window] its first frame, counting through all runs
    end: np.ndarray  # [window]
    difference: np.ndarray  # [window, frame − first] weights that give Σ w·Δx
    integral: np.ndarray  # [window, frame − first] weights that give Σ w·∫f


def _interval_rules(times: np.ndarray, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
    """For each interval, the first frame and the weights of an interpolatory quadrature around it."""
    gaps = np.diff(times)
    if rule == "euler":  # an Euler step takes the rate at its start
        return np.arange(len(gaps)), np.column_stack([gaps, 0 * gaps])
    even = len(times) >= 20 and (np.maximum(gaps[1:] / gaps[:-1], gaps[:-1] / gaps[1:]) < 2.1).all()
    points = 2 if rule == "trapezoid" or not even else 4 if len(times) < 200 else 6
    first = np.clip(np.arange(len(gaps)) + 1 - points // 2, 0, len(times) - points)
    nodes = (times[first[:, None] + np.arange(points)] - times[:-1, None]) / gaps[:, None]
    moments = 1 / np.arange(1.0, points + 1)[:, None]
    weights = np.linalg.solve(nodes[:, None, :] ** np.arange(points)[:, None], moments)[..., 0]
    return first, weights * gaps[:, None]


@kernel
def _fill(
    windows: Windows, at: int, offset: int, half: int, stride: int, first: np.ndarray, rule: np.ndarray
) -> None:
    intervals, points = rule.shape
    for centre in range(0, intervals, stride):
        low, high = max(0, centre - half + 1), min(intervals, centre + half)
        base = first[low]
        windows.first[at], windows.end[at] = offset + base, offset + first[high - 1] + points
        for j in range(low, high):
            weight = (1 - ((j - centre) / half) ** 2) ** 4
            windows.difference[at, j + 1 - base] += weight
            windows.difference[at, j - base] -= weight
            for p in range(points):
                windows.integral[at, first[j] + p - base] += weight * rule[j, p]
        at += 1


def make_windows(runs: Sequence[np.ndarray], rule: Rule = "best") -> Windows:
    """Windows over runs that each have at least two distinct times."""
    halves = [min(max(len(times) // 9, 1), _WIDEST) for times in runs]
    strides = [max(1, (half + 2) // 3) for half in halves]
    counts = [len(range(0, len(times) - 1, stride)) for times, stride in zip(runs, strides)]
    shape = sum(counts), 2 * max(halves) + 6
    windows = Windows(
        np.empty(shape[0], np.int64), np.empty(shape[0], np.int64), np.zeros(shape), np.zeros(shape)
    )
    at = offset = 0
    for times, half, stride, count in zip(runs, halves, strides, counts):
        _fill(windows, at, offset, half, stride, *_interval_rules(times, rule))
        at, offset = at + count, offset + len(times)
    return windows


@kernel
def apply_windows(first: np.ndarray, end: np.ndarray, weights: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """[window, column] from [frame, column]."""
    out = np.zeros((len(first), frames.shape[1]))
    for w in range(len(first)):
        target = out[w]
        for t in range(first[w], end[w]):
            weight, source = weights[w, t - first[w]], frames[t]
            for c in range(len(target)):
                target[c] += weight * source[c]
    return out


@kernel
def whiten(windows: Windows, own: np.ndarray, others: np.ndarray, rows: np.ndarray) -> None:
    """Whiten one species' equations, rows [window, ·], in place, by a banded Cholesky factor.

    Its noise, of unit variance, enters through Δx and through its rate, whose slope is own [frame].
    The noise of other species adds the variance others [frame] to the rate.
    """
    first, end, count = windows.first, windows.end, len(rows)
    band = low = 0
    for w in range(count):
        while end[low] <= first[w]:
            low += 1
        band = max(band, w - low)
    factor = np.zeros((count, band + 1))  # [w, lag] is L[w, w − lag]
    for w in range(count):
        for v in range(max(0, w - band), w + 1):
            value = 0.0
            for t in range(first[w], end[v]):
                a, b = windows.integral[w, t - first[w]], windows.integral[v, t - first[v]]
                mine = windows.difference[w, t - first[w]] - a * own[t]
                value += mine * (windows.difference[v, t - first[v]] - b * own[t]) + a * b * others[t]
            value *= 1 + 1e-4 * (v == w)
            for u in range(max(0, w - band), v):
                value -= factor[w, w - u] * factor[v, v - u]
            factor[w, w - v] = value / factor[v, 0] if v < w else np.sqrt(value)
            target, source, weight = rows[w], rows[v], factor[w, w - v]
            for c in range(len(target)):
                target[c] = target[c] - weight * source[c] if v < w else target[c] / weight
