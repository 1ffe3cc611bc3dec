"""What is plainly no kinetics, whatever the model: absurd values, and jumps such as a dose or a dilution."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crninfer.data.dataset import Dataset, Run

_ABSURD = 30.0  # times the range of all the other values; a sparsely sampled peak stays well under it
_MOST_ABSURD = 0.1  # of a column's values
_WINDOW = 5  # samples on each side of a jump
_SURE = 27.0  # its squared sds beyond 3, over all columns; more in a large table, which has more chances
_MOST_JUMPS = 0.1  # of a run's steps; more are the fast phases of an oscillation


def without_absurd(data: Dataset) -> Dataset:
    """Without codes such as −999 and slips of the decimal point, which would set every scale."""
    values = np.concatenate([run.values for run in data.runs])
    top, bottom = np.fmax.reduce(values), np.fmin.reduce(values)
    high = np.zeros_like(top)
    for c, column in enumerate(values.T):
        sizes = np.sort(np.abs(column[np.isfinite(column)]))
        high[c] = sizes[-1 - max(int(_MOST_ABSURD * len(sizes)), 1)] if len(sizes) >= 5 else np.inf
    high[high == 0] = np.inf
    if not ((top > _ABSURD * high) | (bottom < -3 * high)).any():
        return data

    def screened(run: Run) -> Run:
        x = run.values
        # A true value that large has large neighbours, or opens a fast decay.
        around = np.fmax(np.roll(x, 1, axis=0), np.vstack([x[1:], x[-2:-1]]) if len(x) > 1 else x)
        alone = (x > _ABSURD * np.fmax(high, around)) & (np.arange(len(x)) > 1)[:, None]
        return replace(run, values=np.where(alone | (x < -3 * high), np.nan, x))

    return replace(data, runs=tuple(map(screened, data.runs)))


def robust_sd(series: np.ndarray) -> float:
    """From the smallest third of its third differences, which curvature, jumps and strays leave alone."""
    sizes = np.sort(np.abs(np.diff(series, 3)))
    return float(sizes[len(sizes) // 3] / 1.93) if len(sizes) >= 4 else np.inf


class Jump(NamedTuple):
    run: int
    before: float  # the times of the samples on either side
    after: float
    rises: dict[str, float]  # by column; empty for a dilution
    factor: float  # by which the other columns fall


def _step_in_sds(times: np.ndarray, values: np.ndarray, at: int, noise: float) -> float:
    """How clearly a parabola through the samples on both sides needs a lasting step before position `at`."""
    near = np.arange(max(at - _WINDOW, 0), min(at + _WINDOW, len(times)))
    near = near[np.isfinite(values[near])]
    if len(near) < 6 or not near[0] < at <= near[-1]:
        return 0.0
    t, after = (times[near] - times[at]) / np.ptp(times[near]), near >= at
    best = 0.0
    for bends in (False, True):  # a dose restarts a reaction that had slowed, so the curve may bend there too
        basis = np.column_stack([after, np.ones_like(t), t, t**2, *([after * t] * bends)])
        inverse = np.linalg.pinv(basis)
        left = values[near] - basis @ inverse @ values[near]
        freedom = len(near) - basis.shape[1]
        # The column's own noise counts as three values, unless it is noisier here.
        variance = max((left @ left + 3 * noise**2) / (freedom + 3), left @ left / max(freedom, 1))
        best = max(
            best, abs(inverse[0] @ values[near]) / np.sqrt(variance * inverse[0] @ inverse[0] + 1e-300)
        )
    return best


def _jumps_in(run: Run, index: int, data: Dataset) -> list[Jump]:
    times, first = np.unique(run.times, return_index=True)
    if len(times) < 7:
        return []
    x, gaps = run.measured[first], np.diff(times)[:, None]
    steps = np.diff(x, axis=0)
    slopes, inner = steps / gaps, slice(1, -1)
    before, after, step = slopes[:-2] * gaps[inner], slopes[2:] * gaps[inner], steps[inner]
    excess = step - np.clip(step, np.minimum(before, after), np.maximum(before, after))
    # A step among like steps is a steep phase, and one that is at once undone is a stray point.
    lone = np.all(
        [np.abs(x) < np.where(x * step > 0, 0.5, 0.7) * np.abs(step) for x in (before, after)], axis=0
    )
    sharp = lone & (np.abs(excess) > 0.1 * data.scale)
    if run.additions is not None:  # those that were declared are no surprise
        sharp[np.diff(np.searchsorted(run.additions.knots, times))[inner] > 0] = False
    if not sharp.any():
        return []
    noise = np.array([robust_sd(column[np.isfinite(column)]) for column in x.T])
    found = []
    for i in np.flatnonzero(sharp.any(axis=1)).tolist():
        sureness = np.zeros(len(noise))
        for c in np.flatnonzero(sharp[i]):
            sureness[c] = _step_in_sds(times, x[:, c], i + 2, noise[c])
        sharp[i] &= sureness > 3
        if (sureness[sharp[i]] ** 2 - 9).sum() < _SURE + 8 * np.log(max(x.size / 100, 1)):
            continue
        level, change = x[i + 1], np.nan_to_num(step[i] - after[i])
        rising, present = sharp[i] & (excess[i] > 0), level > np.maximum(0.1 * data.scale, 10 * noise)
        ratios = (1 + change / np.where(present, level, 1.0))[present & ~rising]
        factor = float(np.median(ratios)) if len(ratios) else 1.0
        against = sharp[i] & (before[i] * step[i] < 0) & (after[i] * step[i] < 0)
        # A reaction, however sudden, neither reverses a trend for one step nor scales every column alike.
        alike = len(ratios) >= 2 and np.ptp(ratios) < 0.4 * (1 - factor)
        if alike or against.any() or (rising.any() and len(ratios) and np.abs(ratios - 1).max() < 0.1):
            rises = {
                data.columns[c]: float(step[i, c] - (before[i, c] + after[i, c]) / 2)
                for c in np.flatnonzero(rising)
            }
            found.append(
                Jump(index, times[i + 1], times[i + 2], rises, factor if alike or not rises else 1.0)
            )
    return found if len(found) <= max(_MOST_JUMPS * len(times), 2) else []


def find_jumps(data: Dataset) -> list[Jump]:
    return [jump for index, run in enumerate(data.runs) for jump in _jumps_in(run, index, data)]


def cut_at(data: Dataset, jumps: list[Jump]) -> tuple[Dataset, list[int | None]]:
    """With a run of its own after each jump. Also gives, for each run, the one whose start it has, if any."""
    runs, origins = [], list[int | None]()
    for index, run in enumerate(data.runs):
        times = [jump.after for jump in jumps if jump.run == index]
        edges = [0, *np.searchsorted(run.times, times), len(run.times)]
        for name, rows in zip(
            [run.name, *(f"{run.name} from {t:g}" for t in times)], map(slice, edges, edges[1:])
        ):
            parts = {
                key: x[rows]
                for key in ("times", "values", "censored", "sd")
                if (x := getattr(run, key)) is not None
            }
            runs.append(
                replace(run, name=name, conditions={n: x[rows] for n, x in run.conditions.items()}, **parts)
            )
        origins += [index] + [None] * len(times)
    return replace(data, runs=tuple(runs)), origins
