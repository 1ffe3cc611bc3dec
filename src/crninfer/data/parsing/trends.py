"""What columns of values do over time, which tells species, runs and replicates apart."""

from collections.abc import Iterable

import numpy as np

_unchecked = np.errstate(all="ignore")  # values near overflow are refused later, with their place


@_unchecked
def direction(times: np.ndarray, values: np.ndarray) -> int:
    """1 for values that rise from their start, -1 for those that fall, 0 for those that do neither."""
    known = np.isfinite(times) & np.isfinite(values)
    times, values = times[known], values[known]
    if not known.any() or not np.ptp(times):
        return 0
    first = times == times.min()
    change = values[~first].mean() - values[first].mean()
    # A steady trend moves the mean by half the range; noise of a few percent stays under a tenth of the level.
    clear = abs(change) > 0.2 * np.ptp(values) and np.ptp(values) > 0.1 * np.abs(values).max()
    return int(np.sign(change)) if clear else 0


def opposed(directions: Iterable[int]) -> bool:
    """Whether one rises as another falls, as species do and runs of one species seldom do."""
    return {-1, 1} <= set(directions)


@_unchecked
def agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two columns could be replicates: on three rows or more, mostly within a fifth of their level."""
    both = np.isfinite(first) & np.isfinite(second)
    first, second = first[both], second[both]
    return bool(both.sum() >= 3 and np.abs(first - second).mean() <= 0.2 * np.abs(first).mean())


@_unchecked
def zigzags(times: np.ndarray, values: np.ndarray, series: np.ndarray, parts: np.ndarray) -> bool:
    """Whether values [row, column] travel further as one course than all its parts do together."""

    def travel(groups: np.ndarray) -> float:
        order = np.lexsort((times, groups))
        return np.nansum(np.abs(np.diff(values[order], axis=0))[np.diff(groups[order]) == 0])

    return bool(travel(series) > travel(series * (parts.max() + 1) + parts))
